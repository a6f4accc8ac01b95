"""Minds that can play any game from its payoffs."""
