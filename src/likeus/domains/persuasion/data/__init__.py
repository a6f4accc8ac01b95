"""People's decisions in the hotel game."""
