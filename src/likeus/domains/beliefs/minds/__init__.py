"""Twins of people who were interviewed, and synthetic people to test them on."""
