"""Proxies that predict one person from their own words or votes."""
