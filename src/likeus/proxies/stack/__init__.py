"""Proxies mixed as parts, with weights that are found on held-out answers."""
