"""Where nothing can be gained together, people want to win and feel no guilt (Sheremeta 2013)."""

import numpy as np

from likeus.domains.games.minds.terms import InitialUtility, trait

TERMS = (
    InitialUtility(
        trait("rivalry", 0.2, 0.2, "indifferent to coming first", "keen to come first"),
        lambda m: m.contest * m.expect(lambda p: (p.ahead > p.behind + 1e-9).astype(np.float64)),
    ),
    InitialUtility(
        trait("ruthlessness", 0.2, 0.2, "gentle with rivals", "hard on rivals"),
        lambda m: m.contest * (m.ahead - m.other),
    ),
)
