"""The hotel game, its experts and its hotels."""
