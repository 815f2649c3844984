"""Where a study's data comes from. What only one corpus or paper has lives here, with it."""
