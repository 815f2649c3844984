"""The MetaDACNN paper's networks, and the trainer that fits many of them in one pass."""
