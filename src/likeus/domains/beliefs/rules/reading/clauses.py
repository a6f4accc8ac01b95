"""English text as words and as whole clauses, by rule and with no model."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

WORD = re.compile(r"\w+(?:['-]\w+)*|[,;:.!?()\u2013\u2014]")
LONG_SENTENCE = 30
"""A shorter one is parted only at "but" and ";", as a wrong cut leaves a fragment."""
LONGEST_QUOTE = 80
Words = tuple[str, ...]

_SENTENCE_END = re.compile(
    r"(?<!\b[A-Za-z]\.[A-Za-z]\.)(?<!\b(?:vs|Dr|Mr|Ms|St|ie|eg|ex)\.)(?<!\bMrs\.)(?<!\.\.)"
    r"(?:(?<=[.!?])(?<!\betc\.)\s+|(?<=[.!?][\"\u201d)])\s+(?=[A-Z])|(?<=[a-z]{2}[.!?])(?=[A-Z]))"
    r"|(?<=\betc\.)\s+(?=[A-Z])"
)
_PRONOUN = r"(?:i|im|ive|we|it|its|they|he|she|you|there|theres|people|nobody|everyone)\b"
_AUXILIARY = (
    r"(?:(?:am|is|are|was|were|has|have|had|do|does|did|will|would|can|could|should|may|might|must)"
    r"(?:n'?t)?|(?:ca|wo)n'?t)\b"
)
_VERB = re.compile(
    rf"\b{_AUXILIARY}|'(?:m|re|ve|d|ll)\b|\b(?:it|that|there)'s|\b{_PRONOUN} \w"
    r"|\w (?:matters|counts|(?:worr|bother|concern|scare)\w* me)\b",
    re.IGNORECASE,
)
_TURN = re.compile(
    r"(?:;|,?(?<!thing)(?<!\ball)\s+(?:but|however,?))\s+"
    rf"(?!(?:also|not|rather|to|for|that and|which)\b|{_AUXILIARY}(?! (?:care|mind)))",
    re.IGNORECASE,
)
_RUN_ON = re.compile(
    rf"(?:,\s+(?:and|so|plus|also)\s+(?={_PRONOUN}|(?:my|our|this)\b)"
    rf"|\s+(?:and|plus|also)\s+(?={_PRONOUN})(?!people|its)|,\s+(?={_PRONOUN}|do\w*n'?t))",
    re.IGNORECASE,
)
_ANY_JOINT = re.compile(r",?\s+and\s+|,\s+", re.IGNORECASE)
_THE_REST = re.compile(r"(?<=\w)(?:,? and|,) (?=the (?:rest|others?)\b)", re.IGNORECASE)
_DEPENDS = re.compile(
    r"\b(?:if|when|whenever|while|although|though|unless|once|since|not only|not just)\b"
    r"|^(?:as|because|with|without|by|for|in|given|instead|rather)\b",
    re.IGNORECASE,
)
_NOT_ONLY = re.compile(r"\bnot (?:\w+ )?(?:only|just)\b", re.IGNORECASE)
_FILLER = r"(?:lol|lmao|haha|tbh|imo|yeah|um+|er+m?|oh|ok|okay)"
_EDGES = re.compile(
    rf"^(?:(?:{_FILLER}|and|but|yet|also|plus|however|additionally|in addition|thus)\b[\s,]+"
    rf"|that (?={_PRONOUN})|because (?!of|.*,)|(?:well|so),\s+|[-*\u2022]\s*)+"
    rf"|(?:[\s,]+{_FILLER})*[\s.,;:!]*$",
    re.IGNORECASE,
)
_NOT = r"(?:n't|nt| not| never)(?: (?:really|much|even|particularly|actually|personally|at all))*"
_START = r"(?:^|, |\bbut )"
_WAVED_AWAY = re.compile(
    "|".join(
        (
            rf"(?:\b(?:i|we)(?: \w+ly| just)? |{_START})(?:(?:do|could){_NOT} mind\b"
            rf"|(?:do|could|would){_NOT} (?:care(?! for)|worry|give a)\b)",
            rf"(?:\bi'?m |\bi am |\bwe'?re |\bwe are |{_START})(?:not|never)"
            r"(?: \w+ly| too| that| at all)* (?:bothered|fussed|worried|concerned|interested)\b",
            rf"(?:do|does|would|wo){_NOT} matter(?! (?:if|how|wh))",
            rf"(?:do|does|would|wo){_NOT} (?:bother|worry|concern|affect|interest) me\b",
            rf"{_NOT} an? (?:big )?(?:issue|concern|factor|worry|problem)",
            rf"{_NOT} important (?:to|for) me",
            r"\b(?:none|neither) of (?:th\w+|it)(?: \w+){0,2} (?:matter|bother|concern|worr)",
            r"\bno (?:strong )?(?:opinion|view|feeling|problem|issue|concern)s? (?:on|about|with)",
            r"\b(?:no difference to me|irrelevant|unimportant|who cares|never mind)\b",
            r"\bneither here nor there\b",
        )
    )
)
_NONE = re.compile(r"\W*(?:no|nope|nah|none|neither|nothing|not really|not at all)\b(?! idea)")
_EMPTY_WORDS = frozenset(
    word
    for line in Path(__file__).with_name("stop_words.txt").read_text(encoding="utf-8").splitlines()
    if not line.startswith("#")
    for word in line.split()
)


def plain(text: str) -> str:
    """As long as it was, so that places in it still hold."""
    text = text.replace("\u2019", "'").replace("\u0130", "I")
    return text.lower() if text.isupper() else text


def words_of(text: str) -> Words:
    return tuple(WORD.findall(plain(text).lower()))


def stem(word: str) -> str:
    """Enough to match a plural. It need not be a word."""
    return re.sub(r"(?<=\w{3})(?:ies|es|s|e|y)$", "", word)


def is_content(word: str) -> bool:
    """Whether it can name a thing, unlike the words of grammar and of mere opinion."""
    word = word.removesuffix("n't").partition("'")[0]
    return bool(re.search(r"[aeiouy]", word)) and _EMPTY_WORDS.isdisjoint((word, word.rstrip("s")))


def content_of(text: str, policy: str = "") -> set[str]:
    """The stems of what a text speaks of, other than the policy."""
    return {stem(w) for w in words_of(text) if is_content(w)} - {*map(stem, words_of(policy))}


def clauses_of(text: str) -> list[str]:
    """Sentences, parted where both sides can stand alone and speak of something."""
    sentences = filter(WORD.search, map(str.strip, _SENTENCE_END.split(text)))
    turns = [part for sentence in sentences for part in _parted(sentence, _TURN)]
    return [part for turn in turns for part in _parted_further(turn)]


def quotable(clause: str) -> str:
    """Without the fillers and punctuation at its ends, or an opening such as "go for it,"."""
    opening, _, rest = clause.partition(", ")
    if not (content_of(opening) or _DEPENDS.search(opening)) and re.match(_PRONOUN, rest.lower()):
        clause = rest
    return _EDGES.sub("", clause)


def waves_away(text: str) -> bool:
    """Whether the speaker says that something does not matter to them."""
    return bool(_WAVED_AWAY.search(plain(text).lower().strip(" ,")))


def says_none(text: str) -> bool:
    """Whether it is a bare "no" or "none of those"."""
    unsure = {"know", "sure", "all"} & {*words_of(re.sub("at all|'s all", "", plain(text)))}
    return bool(_NONE.match(text.lower())) and not content_of(text) and not unsure


def says_all(text: str) -> bool:
    """Whether it is a bare "all of them"."""
    return bool(re.match(r"\W*(?:yes|(?:they )?(?:all|both))\b", text.lower())) and not content_of(
        text
    )


def _parted_further(turn: str) -> Iterable[str]:
    """What is waved away is always kept apart from what is not."""
    if waves_away(turn):
        return [part for piece in _THE_REST.split(turn) for part in _parted(piece, _ANY_JOINT)]
    return _parted(turn, _RUN_ON) if len(turn.split()) > LONG_SENTENCE else [turn]


def _parted(sentence: str, joints: re.Pattern[str]) -> Iterator[str]:
    start, text = 0, plain(sentence)
    for joint in joints.finditer(text):
        left, right = text[start : joint.start()], text[joint.end() :]
        is_open = left.count("(") > left.count(")") or left.count('"') % 2
        if is_open or (_NOT_ONLY if joints is _TURN else _DEPENDS).search(left):
            continue
        opening = " ".join((right.partition(",")[0] if joints is _ANY_JOINT else right).split()[:6])
        stands = _VERB.search(left) and _VERB.search(opening)
        waves, speaks = waves_away(left) or waves_away(right), all(map(content_of, (left, right)))
        # After "I don't care about traffic, but", even a bare list is a reason of its own.
        is_contrast = waves and speaks and joints is _TURN
        if is_contrast or (stands and (waves or (speaks and len(right.split()) > 3))):
            yield sentence[start : joint.start()]
            start = joint.end()
    yield sentence[start:]
