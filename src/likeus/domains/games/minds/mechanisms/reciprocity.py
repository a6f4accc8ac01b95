"""A kind move is repaid and a harmful one avenged (Rabin 1993; Falk and Fischbacher 2006)."""

from likeus.domains.games.minds.terms import InitialUtility, trait

TERMS = (
    InitialUtility(
        trait("gratitude", 0.2, 0.3, "unmoved by kindness", "grateful"),
        lambda m: max(m.kindness, 0) * m.other,
    ),
    InitialUtility(
        trait("anger", 0.2, 0.3, "slow to anger", "quick to anger"),
        lambda m: min(m.kindness, 0) * m.other,
    ),
    InitialUtility(
        trait("obligation", 0, 0.3, "slow to feel indebted", "keen to repay a favour"),
        lambda m: -max(m.kindness, 0) * m.ahead,
    ),
    InitialUtility(
        trait("resentment", 0.1, 0.3, "able to swallow a slight", "unable to swallow a slight"),
        lambda m: min(m.kindness, 0) * m.behind,
    ),
)
