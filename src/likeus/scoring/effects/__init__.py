"""Means, effects between conditions and sample sizes, in the answers' own units."""
