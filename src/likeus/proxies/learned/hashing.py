from likeus.proxies.keys import find, label_keys, short

__all__ = ["find", "label_keys", "short"]
