"""The games: options, payoffs and wording."""
