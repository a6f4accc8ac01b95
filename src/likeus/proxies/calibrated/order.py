"""Which of a question's options lie on a scale, and in what order."""

import re
from functools import lru_cache

import numpy as np

from likeus.core.arrays import Ints
from likeus.core.options import Options, stays_last

_DEGREE = re.compile(
    r"\d|\b(?:very|somewhat|slightly|extremely|moderately|strongly|quite|fairly|mostly|completely"
    r"|definitely|probably|a (?:lot|little|bit)|great deal|fair amount|not (?:too|at all)|some|much"
    r"|never|rarely|seldom|sometimes|often|always|daily|weekly|monthly|neutral|neither|(?:dis)?agree"
    r"|(?:un)?likely|more|less|same|better|worse|excellent|good|fair|poor|major|minor|too|high|low)\b",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def ranks_of(options: Options) -> Ints | None:
    """Each option's place on the scale, or -1 for one like "Don't know". None if there is no scale.

    Words must be graded: a survey tool numbers a list of brands just as it does a scale.
    """
    words = options.words or (() if options.numeric else options.labels)
    graded = len(options) - len(stays_last(words))
    ranks = np.full(len(options), -1)
    if len(options) <= 2 or not words:
        graded = len(options)
    elif graded < 2 or (options.learned and not options.ordered):
        return None
    elif graded > 2 and (options.numeric or not options.ordered):
        if 2 * sum(_DEGREE.search(word) is not None for word in words[:graded]) < graded:
            return None
        ranks[:graded] = np.arange(graded)
        return ranks
    ranks[:graded] = np.argsort(np.argsort(options.values[:graded]))
    return ranks
