"""Readers of published data on beliefs."""
