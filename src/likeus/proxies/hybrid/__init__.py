"""Moved to `likeus.proxies.stack`."""
