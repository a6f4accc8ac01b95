"""Topics and wording for synthetic people that the reader was not developed on."""

from pathlib import Path

from likeus.domains.beliefs.minds.synthetic.speech import Wording
from likeus.domains.beliefs.rules.topic import Topic, read_topic
from likeus.files.toml import read_toml

FOLDER = Path(__file__).parent


def wording() -> Wording:
    return read_toml(FOLDER / "wording.toml")


def topics() -> list[Topic]:
    return [read_topic(FOLDER / f"{name}.toml") for name in ("school-week", "reactor", "festival")]
