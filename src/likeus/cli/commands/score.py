from likeus.cli.scorecard import show_scorecard
from likeus.scoring.scorecard import Scorecard


def show(card: Scorecard) -> None:
    show_scorecard(card)
