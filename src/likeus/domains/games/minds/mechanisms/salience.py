"""What stands out before any thought of what others will do (Wright and Leyton-Brown 2019)."""

from likeus.core.arrays import Floats
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.prospects import best_of
from likeus.domains.games.minds.terms import InitialBias, InitialUtility, trait


def _first_in(moment: Moment, values: Floats) -> Floats:
    return moment.strategic * moment.standing_out * best_of(values)


TERMS = (
    InitialUtility(
        trait("optimism", 0.1, 0.3, "wary", "hopeful"),
        lambda m: (1 - m.alone) * (m.best - m.usual),
    ),
    InitialUtility(
        trait("prudence", 0.1, 0.3, "careless of the worst case", "mindful of the worst case"),
        lambda m: (1 - m.alone) * (m.worst - m.usual),
    ),
    InitialBias(
        trait("ambition", 0, 0.4, "cool to the top prize", "drawn to the top prize"),
        lambda m: m.calculating * _first_in(m, m.best),
    ),
    InitialBias(
        trait("safety", 0, 0.4, "cool to the safest option", "drawn to the safest option"),
        lambda m: m.calculating * _first_in(m, m.worst),
    ),
    InitialBias(
        trait("fairness", 0, 0.4, "cool to the fairest case", "drawn to the fairest case"),
        lambda m: _first_in(m, -m.possible.lowest(m.possible.ahead + m.possible.behind)),
    ),
)
