"""Playing tasks with proxies."""
