"""The parts of fit_games.py."""

import sys
from pathlib import Path

# They score problems as `benchmarks/` does, which is not installed.
sys.path.append(str(Path(__file__).resolve().parents[2]))
