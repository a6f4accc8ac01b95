"""What calls cost, the budget that they share, and the cache that spares them."""
