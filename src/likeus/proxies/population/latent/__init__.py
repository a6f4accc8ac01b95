"""Latent factors of people, for tasks that have no minds of their own."""
