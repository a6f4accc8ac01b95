"""The grid, its tasks, their wording and their pictures."""
