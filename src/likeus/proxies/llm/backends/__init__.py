"""How a call reaches a model: a server's protocol and faults, or weights in this process."""
