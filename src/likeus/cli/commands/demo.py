from pathlib import Path

from likeus.api.demo import REPORT, demos
from likeus.cli.findings import show_briefly
from likeus.cli.output import tell
from likeus.cli.scorecard import show_verdicts
from likeus.files.atomic import PathLike
from likeus.scoring.scorecard import Scorecard


def show(card: Scorecard, out: PathLike) -> None:
    for demo in demos():
        for section in demo.left_out:
            show_briefly(section)
    print("\nKnown games, with people who were left out of the fit")
    show_verdicts(card)
    tell(f"\nWrote {Path(out, REPORT)}. Open it in a browser.")
