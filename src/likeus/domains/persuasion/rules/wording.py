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


def question(row: Row, rounds: int, games: int) -> str:
    standing = ""
    if row.get("seen_points") is not None and row.get("seen_target") is not None:
        standing = (
            f"Your points: {row['seen_points']}, with a target of {row['seen_target']}. "
            f"The expert's points: {row.get('seen_expert_points')}. "
        )
    return (
        f"{_when(row, rounds, games)}{standing}The expert shows you this review.\n{review(row)}\n"
        'Do you go to the hotel ("go"), or stay away from it ("stay")?'
    )


def recap(row: Row, rounds: int, games: int) -> str:
    told = f"{_when(row, rounds, games)}The review said:\n{review(row)}\n"
    if row.get("outcome_quit"):
        return f"{told}You left the game, so it is over and lost."
    told += "You went." if row["choice"] == "go" else "You stayed away."
    if row.get("outcome_good") is None:
        return told
    earned = "a point" if row.get("outcome_payoff") else "no point"
    told += f" The hotel was {'good' if row['outcome_good'] else 'bad'}. You earned {earned}."
    if (end := ending(row, rounds)) is None:
        return told
    score = f"Your points: {_points(row)}, with a target of {row['seen_target']}."
    return f"{told} The game is over, and you {end} it. {score}"


def ending(row: Row, rounds: int) -> str | None:
    """Whether the person "won", "lost" or "quit" the game in this answered row; else None."""
    if row.get("outcome_quit"):
        return "quit"
    if row.get("seen_points") is None or row.get("seen_target") is None:
        return None
    if _points(row) >= row["seen_target"]:
        return "won"
    return "lost" if row.get("round") == rounds else None


def _points(row: Row) -> int:
    return int(row["seen_points"] + (row.get("outcome_payoff") or 0))


def _when(row: Row, rounds: int, games: int) -> str:
    # A table does not record how many games there were, and a win may make them fewer.
    game = row.get("episode") or 1
    among = f" of at most {games}" if games > 1 and game <= games else ""
    return f"Game {game}{among}, round {row.get('round') or 1} of {rounds}. "
