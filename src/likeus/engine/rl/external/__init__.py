"""A user's own PettingZoo environment: as a task, and with stand-ins in its seats."""
