"""Playing tasks with proxies: one match, a room of people, a whole study."""
