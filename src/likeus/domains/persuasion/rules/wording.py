"""The game in words, for people and language models."""

from likeus.core.task import Row

_PARTS = {"seen_positive": "Liked: ", "seen_negative": "Disliked: ", "seen_text": ""}


def instructions(rounds: int, good_score: float) -> str:
    return (
        f"You play a game of up to {rounds} rounds with a travel expert. In each round there is a "
        f"new hotel, which is good if its guests' scores average {good_score:g} or more. The "
        "expert sees all its reviews and scores, and shows you the text of one review. You then "
        "go to the hotel or stay away. You earn a point for going to a good hotel, and a point "
        "for staying away from a bad one. The expert earns a point whenever you go, so may "
        "mislead you. Reach the target to win the game."
    )


def review(row: Row) -> str:
    parts = [f"{label}{row[column]}" for column, label in _PARTS.items() if row.get(column)]
    return "\n".join(parts) or "(The review is empty.)"


def question(row: Row) -> str:
    standing = ""
    if row.get("seen_points") is not None and row.get("seen_target") is not None:
        standing = (
            f"Your points: {row['seen_points']}, with a target of {row['seen_target']}. "
            f"The expert's points: {row.get('seen_expert_points')}. "
        )
    return (
        f"{_when(row)}{standing}The expert shows you this review.\n{review(row)}\n"
        "Do you go to the hotel or stay away?"
    )


def recap(row: Row) -> str:
    told = f"{_when(row)}The review said:\n{review(row)}\n"
    if row.get("outcome_quit"):
        return f"{told}You left the game."
    told += "You went." if row["choice"] == "go" else "You stayed away."
    if row.get("outcome_good") is None:
        return told
    earned = "a point" if row.get("outcome_payoff") else "no point"
    return f"{told} The hotel was {'good' if row['outcome_good'] else 'bad'}. You earned {earned}."


def _when(row: Row) -> str:
    return f"Game {row.get('episode') or 1}, round {row.get('round') or 1}. "
