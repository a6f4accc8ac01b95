"""Classic effects: the published figure beside the stand-ins'.

docs/benchmarks/games.md says where each figure was read.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from likeus import games
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import stand_in
from likeus.files.study import Study
from likeus.stats.resampling import NORMAL

PEOPLE, PEOPLE_WHEN_REPEATED = 4_000, 1_200
CHOICE, ROUND = pl.col("choice"), pl.col("round")
AMOUNT = CHOICE.cast(pl.Float64, strict=False)
FIRST_MOVE = pl.col("item").is_null()
KT = "Kahneman and Tversky 1979"


@dataclass(frozen=True)
class Measure:
    """The mean of `value` over the rows of a simulation where it is not null."""

    game: games.Game
    value: pl.Expr


@dataclass(frozen=True)
class Effect:
    """One measure less another, or less a benchmark."""

    name: str
    source: str
    published: float | None
    """None where only the direction, upwards, was found."""
    more: Measure
    less: Measure | float
    use: Literal["in view", "tuned", "fitted"] = "in view"
    """Tuned: a parameter was set by hand with it. Fitted: the very data was in the fit."""


def _percent(event: pl.Expr, among: pl.Expr | None = None) -> pl.Expr:
    return 100 * (event if among is None else pl.when(among).then(event)).cast(pl.Float64)


def _takes(gamble: list[tuple[float, float]], instead: list[tuple[float, float]]) -> Measure:
    a, b = ([*pairs, (round(1 - sum(p for p, _ in pairs), 6), 0)] for pairs in (gamble, instead))
    lists: dict[str, Any] = {"a": [p for p in a if p[0]], "b": [p for p in b if p[0]]}
    return Measure(games.Lottery(**lists), _percent(CHOICE == "A"))


def _top(payoff: float) -> Measure:
    game = games.Matrix.parse({"row": [[payoff, 40], [40, 80]], "column": [[40, 80], [80, 40]]}, "")
    return Measure(game, _percent(CHOICE == "A", pl.col("role") == "row"))


def _in(game: games.Game, where: pl.Expr, scale: float = 1) -> Measure:
    return Measure(game, pl.when(where).then(AMOUNT * scale))


def _mean(game: games.Game, scale: float = 1) -> Measure:
    return _in(game, FIRST_MOVE, scale)


def _pair(make: Callable[[float], Measure], more: float, less: float) -> tuple[Measure, Measure]:
    return make(more), make(less)


def effects() -> list[Effect]:
    return [*_alone(), *_strategic(), *_social()]


def _alone() -> list[Effect]:
    def sooner(days: float) -> Measure:
        game = games.SoonerLater(sooner=100, later=110, sooner_days=days, later_days=days + 28)
        return Measure(game, _percent(CHOICE == "sooner"))

    gain = _takes([(0.8, 4000)], [(1, 3000)])
    return [
        Effect("Reflection, % who gamble", KT, 72, _takes([(0.8, -4000)], [(1, -3000)]), gain),
        Effect("Common ratio, %", KT, 45, _takes([(0.2, 4000)], [(0.25, 3000)]), gain),
        Effect(
            "Allais, %",
            KT,
            65,
            _takes([(0.33, 2500)], [(0.34, 2400)]),
            _takes([(0.33, 2500), (0.66, 2400)], [(1, 2400)]),
        ),
        Effect(
            "Long shots, % who gamble for gains less for losses",
            KT,
            55,
            *_pair(lambda sign: _takes([(0.001, sign * 5000)], [(1, sign * 5)]), 1, -1),
        ),
        Effect(
            "Loss aversion, % who refuse an even bet, above 50",
            "Erev and others 2017",
            15,
            _takes([(1, 0)], [(0.5, 50), (0.5, -50)]),
            50,
            use="fitted",
        ),
        Effect(
            "Safe choices, above the risk-neutral 4",
            "Holt and Laury 2002",
            1.2,
            Measure(games.HoltLaury(), _percent(CHOICE == "A") / 10),
            4,
        ),
        Effect("Present bias, % sooner", "Keren and Roelofsma 1995", 45, *_pair(sooner, 0, 182)),
    ]


def _strategic() -> list[Effect]:
    def claim(bonus: float) -> Measure:
        return _mean(games.TravellersDilemma(low=180, high=300, bonus=bonus))

    def effort(cost: float) -> Measure:
        return _mean(
            games.MinimumEffort(low=110, high=170, base=0, benefit=1, cost=cost, group_size=2)
        )

    def guess(multiplier: float) -> Measure:
        return _mean(games.BeautyContest(multiplier=multiplier, group_size=16))

    holt, huyck, nagel = "Goeree and Holt 2001", "Van Huyck and others 1990", "Nagel 1995"
    crowd, pairs = (games.MinimumEffort(group_size=size, rounds=10) for size in (14, 2))
    contest = games.BeautyContest(group_size=16, rounds=4)
    second, margin = (
        games.SecondPriceAuction(group_size=5, bid_limit=150),
        AMOUNT - pl.col("seen_value"),
    )
    first = games.FirstPriceAuction(rounds=10, matching="stranger")
    winning = AMOUNT.max().over("group", "round")
    return [
        Effect("Asymmetric pennies, % top", holt, 88, *_pair(_top, 320, 44), use="fitted"),
        Effect("Traveller's claim, by bonus", holt, 79, *_pair(claim, 5, 180), use="fitted"),
        Effect("Minimum effort, by cost", holt, 26.6, *_pair(effort, 0.1, 0.9), use="fitted"),
        Effect("Minimum effort, groups of 2 less 14", huyck, None, _mean(pairs), _mean(crowd)),
        Effect(
            "Minimum effort of 14, round 1 less 10",
            huyck,
            3.49,
            *_pair(lambda n: _in(crowd, ROUND.eq(n)), 1, 10),
        ),
        Effect("Beauty contest, target 4/3 less 1/2", nagel, 33.1, *_pair(guess, 4 / 3, 1 / 2)),
        Effect(
            "Beauty contest, round 1 less 4",
            nagel,
            23,
            *_pair(lambda n: _in(contest, ROUND.eq(n)), 1, 4),
        ),
        Effect(
            "11-20, % asking 17 to 19, above equilibrium",
            "Arad and Rubinstein 2012",
            29,
            Measure(games.ElevenTwenty(), _percent(AMOUNT.is_between(17, 19))),
            45,
            use="fitted",
        ),
        Effect(
            "Second price, % bidding above value less below",
            "Kagel and Levin 1993",
            61.5,
            Measure(second, 100 * margin.sign()),
            0,
        ),
        Effect(
            "First price, revenue above equilibrium",
            "Pezanis-Christou and Sadrieh",
            9.07,
            Measure(first, winning),
            33.4,
            use="tuned",
        ),
        Effect(
            "Lottery contest, bid above equilibrium",
            "Sheremeta 2013",
            18,
            _mean(games.LotteryContest(rounds=10, matching="stranger")),
            25,
        ),
    ]


def _social() -> list[Effect]:
    def pot(rate: float) -> games.Game:
        return games.PublicGoods(multiplier=4 * rate, rounds=10)

    def punished(effect: float) -> Measure:
        return _mean(
            games.PublicGoods(multiplier=1.6, rounds=10, matching="stranger", punishment=effect)
        )

    def taken(node: float) -> Measure:
        here = pl.col("seen_node") == node
        return Measure(games.Centipede(episodes=10), _percent(CHOICE == "take", here))

    def cooperation(chance: float) -> Measure:
        payoffs = {"reward": 40, "sucker": 12, "temptation": 50, "punishment": 25}
        game = games.PrisonersDilemma.parse(payoffs | {"continuation": chance, "episodes": 20}, "")
        return Measure(game, _percent(CHOICE == "cooperate", pl.col("episode") > 10))

    gifts, wage = games.GiftExchange(), pl.col("seen_wage")
    return [
        Effect(
            "Public goods, % given in round 1 less 10",
            "Ledyard 1995; Andreoni 1995",
            30,
            *_pair(lambda n: _in(pot(0.4), ROUND.eq(n), 5), 1, 10),
            use="tuned",
        ),
        Effect(
            "Public goods, % given last, return 0.75 less 0.3",
            "Isaac and Walker 1988",
            22.7,
            *_pair(lambda rate: _in(pot(rate), ROUND == 10, 5), 0.75, 0.3),
            use="tuned",
        ),
        Effect(
            "Public goods, with punishment",
            "Fehr and Gächter 2000",
            7.8,
            *_pair(punished, 3, 0),
            use="tuned",
        ),
        Effect(
            "Dictator, dollars given without and with taking",
            "List 2007",
            1.24,
            *_pair(
                lambda take: _mean(games.Dictator(stakes=10, endowment=10, take=int(take)), 0.5),
                0,
                2,
            ),
        ),
        Effect(
            "Ultimatum offer less dictator's, %",
            "Forsythe and others 1994",
            24.8,
            _in(games.Ultimatum(stakes=20, response="answer"), pl.col("role") == "proposer", 5),
            _mean(games.Dictator(stakes=20), 5),
        ),
        Effect(
            "Centipede, % taking at turn 4 less turn 1",
            "McKelvey and Palfrey 1992",
            68.6,
            *_pair(taken, 4, 1),
        ),
        Effect(
            "Effort after a high wage less a low one",
            "Fehr and others 1993",
            None,
            _in(gifts, wage >= 60),
            _in(gifts, wage < 60),
        ),
        Effect(
            "Dilemma, % cooperating, continuation 0.75 less 0.5",
            "Dal Bó and Fréchette 2011",
            48.3,
            *_pair(cooperation, 0.75, 0.5),
            use="fitted",
        ),
    ]


def classic_effects(request: BenchRequest, proxy: Any = "population") -> Section:
    standin, played = stand_in(proxy), dict[object, pl.DataFrame]()

    def estimate(measure: Measure | float) -> tuple[float, float]:
        """The mean and its variance, with each pool of players as one draw."""
        if not isinstance(measure, Measure):
            return measure, 0
        game = measure.game
        if game.key not in played:
            people = PEOPLE_WHEN_REPEATED if game.rounds * game.episodes > 1 else PEOPLE
            run = Simulation(Study.of(game), standin, 60 if request.quick else people, request.seed)
            played[game.key] = run.run()
        pool = pl.col("person").cast(pl.String).rle_id() // len(game.seats)
        rows = played[game.key].select(pool=pool, value=measure.value).drop_nulls()
        mean = float(rows["value"].to_numpy().mean()) if rows.height else np.nan
        gaps = rows.group_by("pool").agg((pl.col("value") - mean).sum())["value"].to_numpy()
        return mean, float(gaps @ gaps) / max(rows.height, 1) ** 2

    figures, signs, sizes = [], 0, 0
    for effect in track(effects(), "Playing classic designs"):
        (more, first), (less, second) = estimate(effect.more), estimate(effect.less)
        ours, margin = more - less, NORMAL * float(np.sqrt(first + second))
        published = effect.published
        near = published is not None and published / 2 <= ours <= 2 * published
        signs, sizes = signs + (ours - margin > 0), sizes + near
        name = f"{effect.name} ({effect.source}; {effect.use})"
        beside = {} if published is None else {"published": published}
        figures.append(Figure(name, ours, ours - margin, ours + margin, beside=beside))
    counts = [
        Figure(f"Of {len(figures)}, with the right sign", signs).at_least(18),
        Figure("Within a factor of two", sizes).at_least(15),
    ]
    return Section(
        "Classic effects",
        "Each is written so that the published effect is positive, and a sign is right only if the "
        "whole interval has it. The intervals hold the simulation's own noise and nothing else. "
        "Every effect was in view while the minds were designed, so none is a blind test.",
        [*counts, *figures],
    )
