"""Learning from what one earned and what one would have earned (Camerer and Ho 1999).

The plain terms move utility from first beliefs to hindsight. Reinforcement follows Erev and Roth
(1998).
"""

from likeus.domains.games.minds.terms import (
    Coefficient,
    HistoryBias,
    HistoryUtility,
    share,
    strength,
    trait,
)

TERMS = (
    Coefficient(strength("learning", -0.5, 1, "slow to learn", "quick to learn")),
    Coefficient(share("recency", 0, 1.2, "long of memory", "swayed by the last round")),
    HistoryBias(
        trait("habit", 0.7, 0.8, "restless", "habitual"), lambda r: r.standing_out * r.chose(0)
    ),
    HistoryBias(
        trait("rhythm", 0.2, 0.5, "one to leave old moves", "one to return to a move"),
        lambda r: r.standing_out * r.partners * r.chose(1),
    ),
    HistoryBias(
        trait("routine", 1, 1, "changeable", "set in their ways"),
        lambda r: r.standing_out * r.usually_chose,
    ),
    HistoryBias(
        trait("opening", 0.5, 0.8, "one to vary how they begin", "one to begin the same way"),
        lambda r: r.standing_out * (1 - r.partners) * r.usually_chose,
    ),
    HistoryBias(
        trait("inertia", 1, 1, "one to jump about", "one to move in small steps"),
        lambda r: -r.standing_out * r.step,
    ),
    # Selten and Stoecker (1986): move towards what would have been best.
    HistoryBias(
        trait(
            "direction", 1, 0.7, "heedless of what would have won", "drawn to what would have won"
        ),
        lambda r: -r.standing_out * r.calculating * max(r.others, 1) ** 0.5 * r.from_best,
    ),
    HistoryBias(
        trait("reinforcement", 0.3, 0.6, "unmoved by success", "one to repeat a success"),
        lambda r: r.standing_out * r.earned * r.chose(0),
    ),
    # Where a table leaves out the earlier rounds, these stand in for what they taught.
    HistoryUtility(
        trait("practice", 0, 0.4, "unchanged by practice", "sharpened by practice"),
        lambda r: r.skipped * r.shrewd,
    ),
)
