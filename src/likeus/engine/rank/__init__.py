"""Ranking agents against stand-ins that were fitted to a log."""
