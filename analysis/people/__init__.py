"""The report of a per-user study."""
