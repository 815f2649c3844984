"""The report of a text study."""
