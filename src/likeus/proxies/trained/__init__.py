"""Agents that are trained by reinforcement learning, and the network that they are saved as."""
