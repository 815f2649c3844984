"""The two replications: each paper's own tables and figures, for its data sets alone."""
