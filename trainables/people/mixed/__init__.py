"""A mixed model: a label is a function that everyone shares, plus a user's own, plus noise."""
