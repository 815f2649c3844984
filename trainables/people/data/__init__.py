"""What a per-user study reads: corpora, their features, and everyone in them as arrays."""
