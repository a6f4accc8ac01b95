from pathlib import Path

from likeus.cli.output import tell
from likeus.engine.standin import StandIn


def show(fitted: StandIn, out: Path) -> None:
    for line in fitted.proxy.summary():
        print(line)
    tell(f"Wrote {out}.")
