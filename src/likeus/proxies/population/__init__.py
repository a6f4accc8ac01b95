"""A weighted set of minds."""
