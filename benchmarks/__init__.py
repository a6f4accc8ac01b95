"""Figures about likeus itself. They run in a checkout, and are not installed."""
