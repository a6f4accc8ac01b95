"""What a game of your own is built on. docs/games.md has an example."""

from likeus.domains.games.rules.game import Game
from likeus.domains.games.rules.stage import Stage

__all__ = ["Game", "Stage"]
