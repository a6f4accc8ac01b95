from pathlib import Path

import likeus
from likeus.cli.output import tell


def demo(*, out: Path = Path("likeus-demo")) -> None:
    """Play the games with 1,000 stand-ins, and report who is like real people.

    Args:
        out: The folder for the report.
    """
    from likeus.api.demo import REPORT
    from likeus.report.tables import in_words

    for proxy, verdict in in_words(likeus.demo(out)):
        print(proxy, verdict)
    tell(f"Wrote {out / REPORT}. Open it in a browser.")
