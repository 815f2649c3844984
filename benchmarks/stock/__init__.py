"""The peers: the same work on the same data, written the usual way."""
