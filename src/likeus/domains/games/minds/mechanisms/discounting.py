"""Quasi-hyperbolic discounting (Laibson 1997).

No data set here has delays, so fitting leaves these parameters at the values below.
"""

import numpy as np

from likeus.domains.games.minds.terms import OutcomeUtility, share

TERMS = (
    OutcomeUtility(
        share("present_bias", -2, 1, "even-handed about today", "biased to the present"),
        lambda p: -p.own * (p.delay > 0),
    ),
    OutcomeUtility(
        share("impatience", -0.7, 1, "patient", "impatient"),
        lambda p: p.own * np.expm1(-p.delay / 365),
    ),
)
