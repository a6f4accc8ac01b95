"""The default stand-in: a weighted set of minds."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, nearest
from likeus.core.extent import Background, Extent, extents_from_json, extents_to_json
from likeus.core.minds import MindModel
from likeus.core.proxy import Answers, NeedsData, Players, Proxy, ProxyRequest
from likeus.core.registry import registry
from likeus.core.roster import Roster
from likeus.core.seeding import pick, uniform
from likeus.core.situations import Situations
from likeus.core.task import Task
from likeus.engine.standin import StandIn
from likeus.minds.effects.fitting import fit_with_effects
from likeus.minds.fitter import SIZE
from likeus.minds.mixture import MOST_SCORE, Mixture
from likeus.minds.portrait import outline, portraits

if TYPE_CHECKING:
    from likeus.proxies.population.latent.proxy import Latent

_LATENT = ""


class Population(Proxy):
    """Cognitive minds for the tasks that have a model of them, and latent people for the rest."""

    kind = "population"

    def __init__(self, shipped: bool = True, seed: int = 0, effort: float = 1) -> None:
        self.shipped, self.seed, self.effort = shipped, seed, effort
        self.mixtures: dict[str, Mixture] = {}
        """By model: what was fitted here or taken from a prior."""
        self.latent: Latent | None = None
        self.only_predicts = False
        """It will not play, so rough effects will do."""
        self.sized_like: Population | None = None
        """A fitted population whose numbers of latent factors and types this one takes."""
        self._prior_has_seen: tuple[Roster, ...] = ()
        self._backgrounds: dict[str, Background] = {}
        """By model, and for the latent people: wherever it is not the shipped population's."""

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        population = cls(request.shipped, request.seed)
        if request.prior is not None:
            prior = population_in(request.prior)
            population.shipped, population.mixtures = prior.shipped, dict(prior.mixtures)
            population.latent, population._backgrounds = prior.latent, dict(prior._backgrounds)
            population._prior_has_seen = request.prior_rosters
        if request.argument is not None:
            population._join(request.argument)
        return population

    def _join(self, pool: str) -> None:
        """Stand for the people of one data set, in place of the usual ones."""
        mixtures = [self.mixture(registry().minds[name]) for name in registry().minds.summaries]
        pools = {name: mixture for mixture in mixtures for name in mixture.model.pool_shifts()}
        if pool not in pools:
            raise InputError(f"The population has no pool '{pool}'. {nearest(pool, pools)}")
        mixture, name = pools[pool], pools[pool].model.name
        scores = (mixture.scores + mixture.model.pool_shifts()[pool]).clip(-MOST_SCORE, MOST_SCORE)
        self._backgrounds[name] = replace(self._background(name), extents=())
        self.mixtures[name] = replace(mixture, scores=scores)

    def mixture(self, model: MindModel) -> Mixture:
        if model.name in self.mixtures:
            return self.mixtures[model.name]
        if self.shipped and (shipped := _shipped(model)) is not None:
            assert isinstance(shipped.proxy, Population)
            return shipped.proxy.mixtures[model.name]
        return _before_data(model)

    def fit(self, decisions: Decisions) -> None:
        for model, part in _by_model(decisions):
            if model is None:
                self.latent = _latent().create(ProxyRequest(seed=self.seed))
                self.latent.fit(part, self.sized_like.latent if self.sized_like else None)
            else:
                start = self.mixture(model)
                start = replace(start, model=start.model.learn(part.rows))
                self.mixtures[model.name] = fit_with_effects(
                    start, part, self.seed, self.effort, self.only_predicts
                )

    def predict(self, situations: Situations) -> Floats:
        if (model := situations.task.minds) is None:
            return self.latent_for(situations.task.label).predict(situations)
        return self.mixture(model).predict(situations)

    def players(self, keys: Keys) -> Players:
        return _MindPlayers(self, keys)

    def describe(self, decisions: Decisions) -> pl.DataFrame:
        """What each person's answers say of them: person, trait, value, low, high and words."""
        parts = []
        for model, part in _by_model(decisions):
            task = part.rows["task"][0]
            if model is not None:
                parts.append(portraits(self.mixture(model), part))
            elif self.latent is not None and task in self.latent.tasks:
                parts.append(self.latent.describe(part))
            else:
                raise NeedsData(
                    f"The population has no data on '{task}'. Fit it first (likeus fit TABLE "
                    "--proxy population --out fitted.likeus), then pass --proxy fitted.likeus. "
                    "If the table is of a built-in task, name that with --task."
                )
        return pl.concat(parts, how="diagonal_relaxed")

    def latent_for(self, task: str) -> "Latent":
        if self.latent is None or task not in self.latent.tasks:
            raise NeedsData(
                f"The population has no data on '{task}'. It cannot read a stimulus, so it would "
                "show no effect even where there is one. Use a language model (--proxy "
                "calibrated:openai:MODEL), or fit on a small pilot (likeus fit PILOT.csv)."
            )
        return self.latent

    @property
    def has_seen(self) -> tuple[Roster, ...]:
        models = (registry().minds[name] for name in registry().minds.summaries if self.shipped)
        shipped = filter(None, map(_shipped, models))
        return (*self._prior_has_seen, *(roster for fit in shipped for roster in fit.rosters))

    def remember(self, extents: tuple[Extent, ...]) -> None:
        """Minds go on from where they were. Latent people are fitted afresh."""
        for name in dict.fromkeys(extent.minds for extent in extents):
            start = self._background(name) if name else Background()
            own = (extent for extent in extents if extent.minds == name)
            self._backgrounds[name or _LATENT] = replace(start, extents=(*start.extents, *own))

    def background(self, task: Task) -> Background:
        return self._background(task.minds.name if task.minds else _LATENT)

    def _background(self, name: str) -> Background:
        if name in self._backgrounds:
            return self._backgrounds[name]
        known = self.shipped and name in registry().minds
        if not known or (shipped := _shipped(registry().minds[name])) is None:
            return Background()
        return replace(population_in(shipped.proxy)._background(name), from_shipped=True)

    def summary(self) -> list[str]:
        lines = [line for mixture in self.mixtures.values() for line in outline(mixture)]
        return lines + (self.latent.summary() if self.latent else [])

    def state(self) -> dict[str, Any]:
        behind = {name: self._background(name) for name in (*self.mixtures, _LATENT)}
        return {
            "shipped": self.shipped,
            "mixtures": {name: mixture.state() for name, mixture in self.mixtures.items()},
            "latent": self.latent and self.latent.state(),
            "backgrounds": {
                name: {"extents": extents_to_json(own.extents), "from_shipped": own.from_shipped}
                for name, own in behind.items()
            },
        }

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        population = cls(bool(state["shipped"]), request.seed)
        for name, mixture in state["mixtures"].items():
            population.mixtures[name] = Mixture.restore(registry().minds[name], mixture)
            # Saved with no record, these minds are not those that ship today.
            population._backgrounds[name] = Background()
        for name, own in state.get("backgrounds", {}).items():
            extents = extents_from_json(own["extents"])
            population._backgrounds[name] = Background(extents, own["from_shipped"] is True)
        if state["latent"] is not None:
            population.latent = _latent().restore(state["latent"], request)
        return population


def population_in(proxy: Proxy) -> Population:
    """The proxy itself, or the population that a stack holds."""
    population = getattr(proxy, "population", proxy)
    if not isinstance(population, Population):
        raise InputError(f"A '{proxy.kind}' proxy holds no population. Fit population or auto.")
    return population


class _MindPlayers(Players):
    """Each person's key picks one mind, the same in every game and round."""

    def __init__(self, population: Population, keys: Keys) -> None:
        super().__init__(population)
        self._population, self._keys = population, keys
        self._actors: dict[MindModel, tuple[Mixture, Ints, Callable[..., Floats]]] = {}
        self._latest: tuple[Task | None, MindModel | None] = None, None
        self._latent = population.latent.players(keys) if population.latent else None

    def act(self, situations: Situations) -> Answers:
        assert situations.seats is not None
        assert situations.keys is not None
        if (task := situations.task) is not self._latest[0]:
            self._latest = task, task.minds
        if (model := self._latest[1]) is None:
            self._population.latent_for(situations.task.label)
            assert self._latent is not None
            return self._latent.act(situations)
        if model not in self._actors:
            mixture = self._population.mixture(model)
            self._actors[model] = mixture, mixture.draw(self._keys), mixture.actor(len(self._keys))
        mixture, minds, actor = self._actors[model]
        mind_of_row = minds[situations.seats]
        chosen = pick(actor(situations, mind_of_row), uniform(situations.keys))
        return Answers(chosen, model.notes(situations, mixture.minds, mind_of_row, chosen))


def _latent() -> "type[Latent]":
    """It needs SciPy and Numba, which take longer to import than a game takes to play."""
    from likeus.proxies.population.latent.proxy import Latent

    return Latent


def _by_model(decisions: Decisions) -> list[tuple[MindModel | None, Decisions]]:
    tasks: dict[MindModel | None, list[str]] = {}
    for name in decisions.rows["task"].unique(maintain_order=True):
        tasks.setdefault(decisions.rulebook.task(name).minds, []).append(name)
    return [
        (model, decisions.filter(pl.col("task").is_in(names))) for model, names in tasks.items()
    ]


@cache
def _shipped(model: MindModel) -> StandIn | None:
    return StandIn.load(model.shipped) if model.shipped and model.shipped.exists() else None


@cache
def _before_data(model: MindModel) -> Mixture:
    return Mixture.before_data(model, SIZE)
