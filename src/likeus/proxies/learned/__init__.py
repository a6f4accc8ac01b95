"""Gradient boosting over features that are derived from any table."""
