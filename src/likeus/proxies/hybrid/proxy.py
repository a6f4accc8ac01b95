from likeus.proxies.stack.auto import Auto

__all__ = ["Auto"]
