from pathlib import Path

import likeus
from likeus.cli.output import tell


def demo(*, out: Path = Path("likeus-demo")) -> None:
    """Play the games with 1,000 stand-ins, and report who is like real people.

    Args:
        out: The folder for the report.
    """
    from likeus.api.demo import REPORT
    from likeus.cli.scorecard import show_verdicts

    show_verdicts(likeus.demo(out))
    tell(f"\nWrote {out / REPORT}. Open it in a browser.")
