"""Read a user's table, and check it for whatever would raise a score for no good reason."""
