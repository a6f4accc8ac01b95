"""A proxy with all that goes with it: its name, the scales it learned, and who it has seen."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, Origin, nearest
from likeus.core.proxy import Proxy, ProxyRequest, checked_predict
from likeus.core.questionnaire import Questionnaire
from likeus.core.registry import registry
from likeus.core.roster import Roster
from likeus.core.rulebook import Rulebook
from likeus.core.scales import Scales
from likeus.files import archive
from likeus.files.atomic import PathLike
from likeus.files.study import load_attribute

FORMAT = 1
SUFFIX = ".likeus"


@dataclass(frozen=True)
class StandIn:
    name: str
    """What the `source` column and the scorecard call it."""
    proxy: Proxy
    rulebook: Rulebook = field(default_factory=Rulebook)
    rosters: tuple[Roster, ...] = ()
    fitted: bool = False

    def fit(self, decisions: Decisions) -> "StandIn":
        """Fit the proxy in place, on the rows that people answered."""
        human = (pl.col("source") == columns.HUMAN) & pl.col("choice").is_not_null()
        training = decisions.filter(human)
        if not len(training):
            raise InputError("There are no human answers to fit on.")
        self.proxy.fit(training)
        rosters = (*self.rosters, Roster.of(training))
        return replace(self, rulebook=decisions.rulebook, rosters=rosters, fitted=True)

    def read(
        self, rows: pl.DataFrame, rulebook: Rulebook | None = None, origin: Origin | None = None
    ) -> Decisions:
        """A table under this stand-in's scales. Only tasks new to it take options from `rows`."""
        rules = self.rulebook | (rulebook or Rulebook())
        rules = replace(rules, scales=rules.scales | self.rulebook.scales)
        return Decisions.of(rows, rules.learn(columns.complete(rows)), origin)

    def predict(self, decisions: Decisions) -> pl.DataFrame:
        """`options` (labels) and `probs` for each row, in the rows' order."""
        parts, order = [], []
        for positions, situations in decisions.situations():
            probabilities = pl.Series("probs", checked_predict(self.proxy, situations))
            parts.append(probabilities.arr.to_list())
            order.append(positions)
        if not parts:
            return pl.DataFrame(
                schema={"options": pl.List(pl.String), "probs": pl.List(pl.Float64)}
            )
        labels = pl.Series("options", [list(o.labels) for o in decisions.option_sets])
        probs = pl.concat(parts).gather(np.argsort(np.concatenate(order)))
        return pl.DataFrame([labels.gather(decisions.option_set), probs])

    def share_seen(self, decisions: Decisions) -> float:
        """Roughly what share of these people it was fitted on."""
        rosters = (*self.rosters, *self.proxy.has_seen)
        return max((roster.share_seen(decisions) for roster in rosters), default=0.0)

    def save(self, path: PathLike) -> None:
        rules = self.rulebook
        surveys = [((name, None), task) for name, task in rules.tasks.items()]
        content = {
            "format": FORMAT,
            "likeus": version("likeus"),
            "proxy": proxy_to_json(self.proxy),
            "scales": rules.scales.to_json(),
            "questionnaires": [
                {"condition": condition, "task": task.model_dump(mode="json", exclude_unset=True)}
                for (_, condition), task in [*surveys, *rules.conditions.items()]
                if isinstance(task, Questionnaire)
            ],
            "rosters": [roster.bits for roster in (*self.rosters, *self.proxy.has_seen)],
        }
        archive.save(path, content)

    @classmethod
    def load(cls, path: PathLike, request: ProxyRequest | None = None) -> "StandIn":
        content = archive.unpack(Path(path), str(path))
        if content.get("format") != FORMAT:
            raise InputError(
                f"{path} has format {content.get('format')}, and this likeus reads format "
                f"{FORMAT}. Upgrade likeus to open it."
            )
        try:
            surveys = [
                (entry["condition"], Questionnaire.parse(entry["task"], str(path)))
                for entry in content["questionnaires"]
            ]
            rulebook = Rulebook(
                {task.label: task for condition, task in surveys if condition is None},
                {(task.label, condition): task for condition, task in surveys if condition},
                Scales.from_json(content["scales"]),
            )
            proxy = proxy_from_json(content["proxy"], request or ProxyRequest())
            rosters = tuple(Roster(np.asarray(b, dtype=np.uint8)) for b in content["rosters"])
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
            raise InputError(f"{path} is damaged: {error!r}.") from None
        return cls(Path(path).stem, proxy, rulebook, rosters, fitted=True)


ProxyLike = str | os.PathLike[str] | Proxy | StandIn


def stand_in(spec: ProxyLike, request: ProxyRequest | None = None) -> StandIn:
    """What a user means by a proxy: a name, NAME:ARGUMENT, FILE.likeus, FILE.py:CLASS or object."""
    request = request or ProxyRequest()
    if isinstance(spec, StandIn):
        return spec
    if isinstance(spec, Proxy):
        return StandIn(type(spec).__name__, spec)
    text = os.fspath(spec)
    if text.lower().endswith(SUFFIX):
        return StandIn.load(text, request)
    if ".py:" in text:
        kind = load_attribute(text)
        if not (isinstance(kind, type) and issubclass(kind, Proxy)):
            raise InputError(f"{text} is not a subclass of likeus.Proxy.")
        return StandIn(kind.__name__, kind.create(request))
    name, colon, argument = text.partition(":")
    if name not in registry().proxies:
        hint = nearest(name, registry().proxies.summaries)
        raise InputError(f"There is no proxy '{name}'. {hint} A fitted one ends in {SUFFIX}.")
    request = replace(request, argument=argument if colon else None)
    return StandIn(text, registry().proxies[name].create(request))


def proxy_to_json(proxy: Proxy) -> dict[str, Any]:
    """A proxy under its registered name, since a file must never name code to import."""
    if proxy.kind not in registry().proxies or registry().proxies[proxy.kind] is not type(proxy):
        raise InputError(f"{type(proxy).__name__} must be registered under its `kind` to be saved.")
    return {"kind": proxy.kind, "state": proxy.state()}


def proxy_from_json(saved: Mapping[str, Any], request: ProxyRequest) -> Proxy:
    proxy: Proxy = registry().proxies[saved["kind"]].restore(saved["state"], request)
    return proxy
