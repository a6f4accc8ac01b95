"""Proxies that only games have: fixed strategies, and the textbook theories."""
