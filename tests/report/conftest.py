import base64
import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def words_in():
    """All the text in an SVG picture, with its lines joined."""
    return lambda svg: " ".join(" ".join(ElementTree.fromstring(svg).itertext()).split())


@pytest.fixture(scope="session")
def saved_plots():
    """The pictures that a page offers for download, by name."""

    def found(page):
        links = re.findall(r'download="([^"]+)\.svg" href="[^,]+,([^"]+)"', page)
        return {name: base64.b64decode(content).decode() for name, content in links}

    return found


@pytest.fixture(scope="session")
def contributions():
    """Ten rounds. In control, the mean starts at `start` + 1 and falls by 1 in each round."""

    def rows(source, start):
        return pl.DataFrame(
            {"person": p, "source": source, "task": "public-goods", "round": r, "seen_rounds": 10}
            | {"condition": ("control", "a chat before each round")[p % 2]}
            | {"choice": start - (r - 1) + 3 * (p % 2) + p // 2 % 3}
            for p in range(24)
            for r in range(1, 11)
        )

    return rows


@pytest.fixture(scope="session")
def survey():
    """Forty ratings, of which `shift` moves only the eighth, and three questions with no order."""

    def rows(source, shift):
        random = np.random.default_rng(shift)
        items = {
            f"q{i}_trust_in_the_local_government_and_in_its_services": random.integers(1, 5, 40)
            + 2 * (shift if i == 7 else i % 2)
            for i in range(40)
        }
        parties = ["The Conservative and Unionist Party", "Labour", "I would rather not say"]
        items |= {f"party{i}": random.choice(parties, 40) for i in range(3)}
        return pl.DataFrame(
            {
                "person": p,
                "source": source,
                "task": "attitudes",
                "item": item,
                "choice": str(answer),
            }
            for item, answers in items.items()
            for p, answer in enumerate(answers)
        )

    return rows
