"""The shadow of the future (Dal Bó 2005): rounds to come make mutual gain worth more."""

from likeus.domains.games.minds.terms import HistoryUtility, trait

TERMS = (
    HistoryUtility(
        trait("foresight", 0.8, 1, "short-sighted", "far-sighted"),
        lambda r: r.future * r.mutual,
    ),
    HistoryUtility(
        trait("reputation", 0.2, 0.5, "heedless of reputation", "careful of reputation"),
        lambda r: r.future * r.other,
    ),
    HistoryUtility(
        trait("endgame", 0, 0.4, "loyal to the end", "one to cash in at the end"),
        lambda r: r.partners * (r.future == 0) * -r.mutual,
    ),
)
