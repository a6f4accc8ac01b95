"""Answers cling to a number at hand (Tversky and Kahneman 1974), and to a default (Samuelson and
Zeckhauser 1988)."""

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.terms import Bias, trait


def _repeats(moment: Moment) -> Floats:
    repeats = np.isin(moment.options.values, moment.seen) & moment.options.numeric
    return np.asarray((1 - moment.aimed) * moment.standing_out * repeats)


def _near_own_value(moment: Moment) -> Floats:
    values, own = moment.options.values, moment.private
    on_scale = moment.options.numeric and len(values) > 2
    if own is None or not (on_scale and values.min() <= own <= values.max()):
        return np.zeros(len(values))
    return np.asarray(-moment.standing_out * np.abs(values - own) / np.ptp(values))


def _default(moment: Moment) -> Floats:
    default = moment.move.default
    place = -1 if default is None else moment.options.index(default)
    return np.asarray(np.arange(len(moment.options)) == place, dtype=np.float64)


TERMS = (
    Bias(trait("anchoring", 0.2, 0.4, "free of anchors", "one to repeat a number seen"), _repeats),
    # No data set here has private values, so this is set by hand, to make bids follow them.
    Bias(
        trait("valuation", 0.6, 0.2, "loose about their own value", "tied to their own value"),
        _near_own_value,
    ),
    Bias(
        trait("status_quo", 0.3, 0.6, "one to leave a default", "one to keep a default"), _default
    ),
)
