"""How partners have treated a person colours what the person wants for them.

After Cox, Friedman and Gjerstad (2007), and the strategies in Fudenberg, Rand and Dreber (2012).
"""

from likeus.domains.games.minds.terms import HistoryUtility, trait

TERMS = (
    HistoryUtility(
        trait("temper", 0.3, 0.5, "even-tempered", "one to pay back at once"),
        lambda r: r.partners * r.treated(0) * r.other,
    ),
    HistoryUtility(
        trait("lingering", 0.1, 0.3, "forgiving", "slow to forget"),
        lambda r: r.partners * r.treated(1) * r.other,
    ),
    HistoryUtility(
        trait(
            "attachment", 0.2, 0.4, "unmoved by a partner's record", "moved by a partner's record"
        ),
        lambda r: r.partners * r.usually_treated * r.other,
    ),
    HistoryUtility(
        trait("carry_over", 0.1, 0.3, "fresh with each partner", "shaped by earlier partners"),
        lambda r: (1 - r.partners) * r.usually_treated * r.other,
    ),
    HistoryUtility(
        trait("commitment", 0, 0.5, "one to drift from a team", "one to stay with a team"),
        lambda r: r.experienced * r.mutual,
    ),
)
