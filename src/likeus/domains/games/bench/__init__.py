"""Benchmarks on the games."""
