"""Minds for the grid."""
