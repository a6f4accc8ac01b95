"""Human play of the games. catalogue.toml lists the data sets, and the modules read them."""

import tomllib
from pathlib import Path

from likeus.core.registry import Registry

CATALOGUE = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text("utf-8"))


def register(registry: Registry) -> None:
    for name, entry in CATALOGUE.items():
        registry.data.add(name, f"{__name__}.catalogue:{name}", entry["summary"])
    registry.norms.add("games", f"{__name__}.norms:norms", "First answers in eight games")
