"""Replies to a question that asks for the answer in brackets, as published studies have done."""

import re

_BRACKETS = re.compile(r"\[([^\[\]\n]*\](?:[-/]\$?\d)?)")
"""With the start of a range or a split that follows, so that it spells no option."""
_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n")
_CLAUSES = re.compile(
    r"[,;](?!\d)|\b(?:and|while|(?<!me )with)\b|(?=\b(?:leaving|keeping|giving)\b)"
)
_I = r"\bI(?: would| will|'d|'ll)"
_KEPT = re.compile(
    rf"\b(?:keep\w*|retain\w*|myself|(?<!let )me|(?:I|{_I}) (?:get|receive|take))\b", re.I
)
_GIVEN = re.compile(r"\bgiv(?:e|ing)\b(?! me)")
_ASKS_OWN_SHARE = re.compile(
    r"accept\?|(?:do|would|will) you (?:\w+ to )?(?:keep|retain|take|claim|demand)\b[^.]*\?"
)
_PLAYS = re.compile(
    rf"{_I}(?: (?:still|again|also|definitely|(?:choose|continue|like) to))*"
    r" (?:play|choose|pick|select)(?: the)? (\[[^\[\]\n]*\])"
)
_CONDITION = re.compile(
    r"\b(?:if|unless|when|whether|otherwise|later|future|subsequent)\b|\?", re.I
)
_EXAMPLE = re.compile(r"\b(?:for (?:example|instance)|such as|like this|e\.g)\b.*\[|\?", re.I)
_DENIED = re.compile(r"(?:\bnot|n't|\bnever|\b[Ii]f|\bplayed)\b[^\[]*\[")


def bracketed(reply: str, question: str, amounts: bool) -> list[str]:
    """What is in brackets, all of which must agree. Nothing, if it is never said as a choice.

    A model that divides a sum often brackets both shares. The one that was not asked for is left
    out. Moves are also bracketed to be discussed, so a plain "I would play [X]" outweighs those.
    """
    if not amounts and (played := _played(reply)):
        return played
    unasked = _GIVEN if _ASKS_OWN_SHARE.search(question) else _KEPT
    found, chosen = [], False
    for sentence in _SENTENCES.split(reply):
        for clause in _CLAUSES.split(sentence):
            if "[" in clause and not (amounts and unasked.search(clause)):
                found += _BRACKETS.findall(clause)
                chosen |= not (_EXAMPLE.search(sentence) or _DENIED.search(clause))
    return found if chosen else []


def _played(reply: str) -> list[str]:
    """Each move that it says it would play, if one is said outright and none follows as another."""
    found: list[str] = []
    for sentence in _SENTENCES.split(reply):
        moves = _PLAYS.findall(sentence)
        outright = moves and not (_CONDITION.search(sentence) or _EXAMPLE.search(sentence))
        if outright or (found and not _CONDITION.search(sentence)):
            found += _BRACKETS.findall(sentence[sentence.find(moves[0]) if moves else 0 :])
    return found and found + _PLAYS.findall(reply)
