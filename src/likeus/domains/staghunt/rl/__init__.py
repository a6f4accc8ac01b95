"""The grid's compiled environments, and training in them."""
