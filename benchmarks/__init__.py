"""Our speed beside a plain implementation of the same work."""
