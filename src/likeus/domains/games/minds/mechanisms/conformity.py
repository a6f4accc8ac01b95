"""Doing as the others did: the conditional cooperators of Fischbacher and Gächter (2010).

They follow the others down more readily than up, unless they can be punished for lagging.
"""

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.games.minds.recall import Recall
from likeus.domains.games.minds.terms import HistoryBias, HistoryUtility, trait


def _worn(recall: Recall) -> Floats:
    """Patience lasts a few rounds, and is gone when memory is full."""
    return np.asarray(recall.known.mean(axis=1, keepdims=True) ** 2)


TERMS = (
    HistoryBias(
        trait("conformity", 0.3, 0.8, "contrary", "one to follow the others"),
        lambda r: -r.standing_out * r.unlike * r.cooperative,
    ),
    HistoryBias(
        trait("imitation", 0.1, 0.6, "one to differ from rivals", "one to copy rivals"),
        lambda r: -r.standing_out * r.unlike * (1 - r.cooperative),
    ),
    # No laboratory data here has many rounds without punishment, so this is set by hand, to give
    # about the decay that Ledyard (1995) reports.
    HistoryBias(
        trait("wariness", 9, 4.5, "willing to give more than others", "loath to give more"),
        lambda r: -r.standing_out * (1 - r.exposed) * _worn(r) * np.maximum(r.lead, 0),
    ),
    HistoryBias(
        trait("shame", 0.5, 0.8, "unafraid to lag behind", "afraid to lag behind"),
        lambda r: r.standing_out * r.exposed * np.minimum(r.lead, 0),
    ),
    HistoryUtility(
        trait("deterrence", 0.1, 0.3, "defiant under threat", "compliant under threat"),
        lambda r: r.exposed * r.experienced * r.other,
    ),
)
