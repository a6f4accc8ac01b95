"""The power of a test, by formula or by simulation, and the size that reaches it."""
