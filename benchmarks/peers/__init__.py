"""What a user would otherwise run on a table of people's ratings."""
