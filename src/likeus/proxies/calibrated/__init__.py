"""From a model's guesses, and any real answers, to stand-ins with people's spread."""
