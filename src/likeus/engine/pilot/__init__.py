"""What a fit keeps of the table that it was given: aggregates, and nobody's own row."""
