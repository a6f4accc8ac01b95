"""Statistics on arrays. Nothing here knows of tasks or proxies."""
