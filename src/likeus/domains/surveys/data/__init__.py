"""Readers of published surveys."""
