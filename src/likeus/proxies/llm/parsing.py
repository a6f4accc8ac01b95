"""Reading which option a reply chose. A wrong reading is worse than none, so doubt gives None."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from likeus.core.options import Options

LONGEST_REPLY = 20_000
SHORT_REPLY_WORDS = 12


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'])(?:{pattern})(?![\w'])", re.IGNORECASE)


_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_DECORATION = " \t\r\n*_`\"'[](){}<>.!$€£"
_PREFIX = re.compile(
    r"\A(?:(?:my |the )?(?:final )?(?:answer|choice)(?: is)?(?: - |[^\w.-]{1,4})|option )", re.I
)
_UNIT = re.compile(r"\s*(?:points?|dollars?|euros?|tokens?|boxes)\Z", re.I)
_ANSWER_LINE = re.compile(r"(?:^|(?<=[.!] ))[\s*#]*(?:final )?answer\**:(.*)$", re.I | re.M)
_NUMBER = re.compile(r"(?<![\w.])(?:(?<![\w%\])])-)?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?!\w)")
_MARKED = re.compile(r"\[[^\[\]\n]*\]|\*\*[^*\n]+\*\*")
_SENTENCE_END = re.compile(r"[.!?]+['\"]?(?=\s|\Z)|\n")
_CLAUSE_END = re.compile(
    r"[,;](?!\d)|\(|\)|\b(?:and|but|while|whereas|which|because|since|so|with(?= the remain))\b"
    r"|(?=\b(?:leaving|keeping|giving)\b)",
    re.I,
)
_JOINED = r"[\s\]\[*$%]*(?:[-\u2013/:+=*x]|to|or)[\s\]\[*$]*"
_RANGE_BEFORE = re.compile(rf"(?:\d{_JOINED}|between[\s\[$]*(?:\d+[\s\]%]*and[\s\[$]*)?)\Z", re.I)
_RANGE_AFTER = re.compile(rf"{_JOINED}\d|[-+/^]")
_BOUND = re.compile(r"(?:than|above|below|over|under|up to)[\s\[*$]*\Z", re.I)
_WHOLE = re.compile(r"\b(?:of|from|round|game|step|divide|split)(?: the| my| your)?[\s$]*\Z", re.I)
_REASON = _words("because|since|as it|as this|as there|in order|to (?:potentially|maximi[sz]e)")
_PERCENT = re.compile(r"\]?\s*(?:%|percent)")

_SELF = _words(
    r"keep\w*|retain\w*|kept|myself|(?:for|to|leav\w+|giv\w+) me|me(?=:)|my (?:own )?share"
    r"|I(?:'d|'ll| would| will)?(?: still)? (?:get|receive|take|earn|end up)"
)
_OTHER = _words(
    r"giv(?:e|ing)|offer\w*|send\w*|return\w*|donat\w+|transfer\w*|contribut\w+|invest(?:ing)?"
    r"|(?:for|to) (?:the other|them|you|my partner|the (?:re|inv)\w+)"
    r"|(?:other \w+|partner|responder|recipient|you|they)(?: would| will)? (?:gets?|receives?)"
)
_NEGATED = _words(r"not|never|cannot|\w+n't|instead of|rather than|unable|refuse")
_DOUBT = _words(
    r"for (?:example|instance)|e\.g|such as|suppose|typically|some (?:people|players)"
    r"|(?:in|for) (?:the |all )?(?:following|later|subsequent|future|remaining) rounds"
    r"|(?:if|unless|when) (?!I (?:had|have|must|were|was|am)|you (?:insist|want|are|need))\w+"
)
_TENTATIVE = _words(r"might|may|could|can|perhaps|maybe|either")
_PAST = _words(r"played|chose|gave|opened|contributed|earned|offered|picked|was|last|previous")
_SOMEONE_ELSE = _words(r"they|their|opponent|other players?|others|both")
_CHOOSING = r"choos(?:e|ing)|pick|select|play|opt for|go (?:with|for)|stick (?:with|to)|say|answer"
_GIVING = "give|offer|send|return|donate|transfer|contribute|invest|propose|put"
_WILL = (
    r"\bI(?:'d|'ll|'m| am)?(?: (?:would|will|shall|like|want|going|choose|decide|have decided|to"
    r"|now|still|again|also|then|therefore|probably|likely|definitely|continue|switch"
    r"|suggest|recommend|think I(?:'d|'ll)?))*"
)
_STATED = r"\bmy (?:\w+ )?(?:answer|choice|decision|move)\b[^.\d\[]{0,40}?(?:\bis|\bbe|:)"
_SECOND_THOUGHT = _words("actually|no|wait|make (?:it|that)|or|second thoughts?|instead")
_PICKS = re.compile(
    rf"(?:{_WILL}(?: (?:{_CHOOSING})(?:ing)?)?|{_STATED}(?: to)?(?: (?:{_CHOOSING}))?)"
    r"(?: (?:the|option|card))*[\s\[*'\":]*\Z",
    re.I,
)
_GOES_ON = re.compile(rf"\A\s*(?:{_GIVING}|keep)\b[^\d]{{0,30}}\Z", re.I)
_ASKED_VERB = re.compile(r"\b(?:do|would|will) you(?: like to| want to)? (\w+)", re.I)
_REFUSAL = _words(
    r"as an ai|language model|I(?:'m| am) (?:sorry|unable|not (?:able|capable|going))"
    r"|I (?:cannot|can't|can not|won't|will not|refuse|decline|apologi[sz]e)"
)
_DECLINES = _words(
    r"I(?: cannot| can't| can not| won't| will not| refuse to| decline to|(?:'m| am) unable to)"
    r" (?:answer|help|assist|comply|take part)"
)


@dataclass(frozen=True)
class _Mention:
    option: int
    """-1 for a number that is no option, one end of a range, or part of a sum or a question."""
    marked: bool
    """In brackets or in bold."""
    lead: str
    """Its clause, up to it."""
    clause: str
    sentence: str
    """Its sentence, up to any reason given for it."""


def read_answer(reply: str, options: Options, question: str | None = None) -> int | None:
    """The index of the option that `reply` chose, or None where that is not beyond doubt.

    The question tells which share is wanted from "I'd keep 60 and give 40". Nothing is worked
    out: "I keep 60" alone is left unread.
    """
    text = without_thinking(reply).replace("\u2019", "'").replace("\u2018", "'")
    if (bare := _bare(text, options)) is not None:
        return bare
    if lines := _ANSWER_LINE.findall(text[-LONGEST_REPLY:]):
        if (bare := _bare(lines[-1], options)) is not None:
            return bare
        text = lines[-1] if lines[-1].strip(_DECORATION) else text
    if len(text) > LONGEST_REPLY:
        return None
    chosen = _in_prose(text, options, _asked(question or ""))
    return chosen.pop() if len(chosen) == 1 and -1 not in chosen else None


def without_thinking(reply: str) -> str:
    """What follows a model's thinking; nothing, if the thinking never ended."""
    text = _THINKING.sub("", reply).strip()
    return "" if text.startswith("<think") else text


def is_refusal(reply: str) -> bool:
    """Whether a reply that holds no answer declines to give one."""
    return bool(_REFUSAL.search(reply.replace("\u2019", "'")))


def _bare(text: str, options: Options) -> int | None:
    """The option, if the text is nothing but one."""
    if not text or len(text) > 500:
        return None
    # A leading point belongs to the number: ".5" is not 5.
    plain = _PREFIX.sub("", text.lstrip(_DECORATION.replace(".", "")))
    plain = plain.lstrip(_DECORATION.replace(".", "")).rstrip(_DECORATION)
    for spelling in (text, text.removesuffix("."), plain, _UNIT.sub("", plain).rstrip(_DECORATION)):
        if (found := _index(spelling, options)) >= 0:
            return found
    return None


def _index(spelling: str, options: Options) -> int:
    found = options.index(spelling)
    if found >= 0 and options.binned:
        return found if options.values.min() <= float(spelling) <= options.values.max() else -1
    return found


@dataclass(frozen=True)
class _Asked:
    commitment: re.Pattern[str]
    """What comes before a number with which the speaker answers this very question."""
    side: re.Pattern[str] | None
    other_side: re.Pattern[str] | None


@lru_cache(maxsize=256)
def _asked(question: str) -> _Asked:
    asking = " ".join(s for s in re.split(r"(?<=[.?!])\s+", question)[-3:] if s.endswith("?"))
    asking = asking or question
    verbs = [verb.lower() for verb in _ASKED_VERB.findall(asking)]
    keeps = bool({"keep", "take", "retain"} & set(verbs)) and not _OTHER.search(asking)
    gives = not keeps and bool(
        _words(_GIVING).search(" ".join(verbs) or asking)
        or (verbs == ["divide"] and _words("you give").search(question))
    )
    own = "|".join([_CHOOSING, *verbs, *([_GIVING] if gives else [])])
    commitment = re.compile(rf"(?:{_WILL} (?:{own})(?:ing)?\b|{_STATED})[^\d]{{0,40}}\Z", re.I)
    if gives:
        return _Asked(commitment, _OTHER, _SELF)
    if keeps:
        return _Asked(commitment, _SELF, _OTHER)
    # Nothing says whether the share kept is the one wanted, so it is never taken.
    return _Asked(commitment, None, _SELF)


def _in_prose(text: str, options: Options, asked: _Asked) -> set[int]:
    """Every option that the text could be read as choosing."""
    mentions = list(_mentions(text, options))
    standing = [m for m in mentions if _stands(m, asked, options.numeric)]
    firm = [m for m in standing if _commits(m, asked, options.numeric)]
    if not firm and _DECLINES.search(text):
        return set()
    if (opening := _bare(text.partition("\n\n")[0], options)) is not None:
        # The answer, and then a paragraph about it.
        return {opening} | {m.option for m in standing if m.marked or m in firm}
    marked = [m for m in standing if m.marked]
    if marked:
        others_share = [m for m in mentions if _on(asked.other_side, m) and options.numeric]
        # Without a firm choice, all that is marked counts: options are also marked to be discussed.
        chosen = {m.option for m in firm if m.marked} or {
            m.option for m in mentions if m.marked and m not in others_share
        }
        if chosen & {m.option for m in others_share}:
            chosen |= {m.option for m in standing if _on(asked.side, m)}
        return chosen | {m.option for m in firm if m.option >= 0}
    if firm:
        rivals = [
            m for m in standing if _TENTATIVE.search(m.clause) or _SECOND_THOUGHT.search(m.sentence)
        ]
        return {m.option for m in [*firm, *rivals]}
    # "40 points, to be fair": the answer, and a few words that name no other.
    if len(mentions) == len(standing) == 1 and len(text.split()) <= SHORT_REPLY_WORDS:
        opening = _bare(re.split(r"[,;\n]| because ", text)[0], options)
        if opening is not None and not _NEGATED.search(text):
            return {opening}
    return set()


def _stands(mention: _Mention, asked: _Asked, numeric: bool) -> bool:
    """Whether a mention could be the answer at all."""
    if _NEGATED.search(mention.lead) or _PAST.search(mention.lead.rpartition(" I ")[2]):
        return False
    if not numeric:
        return not _DOUBT.search(mention.sentence) and not _SOMEONE_ELSE.search(mention.lead)
    if _DOUBT.search(mention.sentence) and not asked.commitment.search(mention.lead):
        return False
    return not _on(asked.other_side, mention)


def _on(side: re.Pattern[str] | None, mention: _Mention) -> bool:
    return bool(side and side.search(mention.clause))


def _commits(mention: _Mention, asked: _Asked, numeric: bool) -> bool:
    """Whether the speaker says, of this mention, that it is what they do."""
    if _TENTATIVE.search(mention.lead) or _DOUBT.search(mention.sentence):
        return False
    if not numeric:
        return bool(_PICKS.search(mention.lead))
    if mention.marked and _on(asked.side, mention):
        return True
    if asked.side and _GOES_ON.search(mention.lead) and re.search(_WILL, mention.sentence):
        return bool(asked.side.search(mention.lead))
    return bool(asked.commitment.search(mention.lead))


def _mentions(text: str, options: Options) -> Iterator[_Mention]:
    marks = [match.span() for match in _MARKED.finditer(text)]
    for match in (_NUMBER if options.numeric else _labels(options)).finditer(text):
        start, end = match.span()
        marked = any(left < start < right for left, right in marks)
        option = _index(match[0].replace(",", "") if options.numeric else match[0], options)
        first, last = _around(text, _SENTENCE_END, start, end, 0, len(text))
        left, right = _around(text, _CLAUSE_END, start, end, first, last)
        before = text[max(first, start - 40) : start]
        if options.numeric:
            if not marked and _WHOLE.search(before):
                continue
            vague = _RANGE_BEFORE.search(before) or _RANGE_AFTER.match(text, end)
            if vague or _PERCENT.match(text, end) or _BOUND.search(before):
                option = -1
        if text.startswith("?", last):
            option = -1
        reason = _REASON.search(text, end, last)
        sentence = text[first : reason.start() if reason else last]
        yield _Mention(option, marked, text[left:start], text[left:right], sentence)


def _around(
    text: str, boundary: re.Pattern[str], start: int, end: int, first: int, last: int
) -> tuple[int, int]:
    """The stretch between two boundaries that holds `start..end`."""
    for match in boundary.finditer(text, first, last):
        if match.end() <= start:
            first = match.end()
        elif match.start() >= end:
            return first, match.start()
    return first, last


@lru_cache(maxsize=256)
def _labels(options: Options) -> re.Pattern[str]:
    spellings = sorted([*options.labels, *(alias for alias, _ in options.aliases)], key=len)
    # A single letter counts only in its own case, and "A" not where it starts a phrase.
    patterns = [
        re.escape(text) if len(text) > 1 else rf"(?-i:{re.escape(text)})(?! (?!is|bec|as)[a-z])"
        for text in reversed(spellings)
    ]
    return re.compile(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w|'\w)", re.IGNORECASE)
