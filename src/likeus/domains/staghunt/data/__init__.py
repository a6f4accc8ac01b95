"""People's games on the grid."""
