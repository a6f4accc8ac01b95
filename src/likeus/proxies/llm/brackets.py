"""Replies to a question that asks for the answer in brackets, as published studies have done."""

import re

_BRACKETS = re.compile(r"\[([^\[\]\n]*\](?:[-/]\$?\d)?)")
"""With the start of a range or a split that follows, so that it spells no option."""
_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n")
_CLAUSES = re.compile(r"[,;](?!\d)|\b(?:and|while|with)\b|(?=\b(?:leaving|keeping|giving)\b)")
_KEPT = re.compile(r"\b(?:keep\w*|retain\w*|myself|me|I(?: would| will)? (?:get|receive|take))\b")
_EXAMPLE = re.compile(r"\b(?:for (?:example|instance)|such as|like this|e\.g)\b.*\[|\?", re.I)
_DENIED = re.compile(r"(?:\bnot|n't|\bnever|\b[Ii]f|\bplayed)\b[^\[]*\[")


def bracketed(reply: str, question: str) -> list[str]:
    """What is in brackets, all of which must agree. Nothing, if it is never said as a choice.

    A model that divides a sum often brackets both shares. The one that it keeps is left out,
    unless the question is what it would accept.
    """
    found, chosen = [], False
    for sentence in _SENTENCES.split(reply):
        for clause in _CLAUSES.split(sentence):
            if "[" in clause and ("accept?" in question or not _KEPT.search(clause)):
                found += _BRACKETS.findall(clause)
                chosen |= not (_EXAMPLE.search(sentence) or _DENIED.search(clause))
    return found if chosen else []
