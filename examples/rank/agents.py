"""Agents of your own, for `likeus rank --agent examples/rank/agents.py:NAME`."""


def forgiving(now, earlier):
    """A prisoner's dilemma partner that defects only after two defections in a row."""
    this_game = [row for row in earlier if row["episode"] == now["episode"]]
    theirs = [row["outcome_other_choice"] for row in this_game[-2:]]
    return "defect" if theirs == ["defect", "defect"] else "cooperate"


def honest_at_first(view):
    """A hotel expert that earns trust for five rounds, and then always shows the best review."""
    pick = max if view.good or view.round > 5 else min
    return view.scores.index(pick(view.scores))
