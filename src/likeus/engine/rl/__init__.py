"""Any task as an environment for reinforcement learning."""
