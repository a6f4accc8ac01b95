"""Benchmarks of one person's beliefs."""
