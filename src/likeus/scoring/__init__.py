"""Metrics, noise floors, splits and estimates."""
