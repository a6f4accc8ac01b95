"""Reading which option a reply chose. A wrong reading is worse than none, so doubt gives None.

Only forms that cannot be misread are read. Prose is not.
"""

import json
import re

from likeus.core.options import Options, number_in
from likeus.proxies.llm.brackets import bracketed

LONGEST_ANSWER = 2000
_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_FENCE = re.compile(r"\A```\w*|```\Z")
_OPENING = " \t\r\n*_`\"'[](){}$€£"
"""Without the marks that belong to a number: ".5" and "<5" are not 5."""
_ANGLED = re.compile(r"<([^<>]*)>")
_CLOSING = f"{_OPENING}.!"
_PREFIX = re.compile(
    r"\A(?:(?:my |the )?(?:final )?(?:answer|choice)(?: is)?(?: - |[\s:=*\"'`]{1,4})|option )", re.I
)
_UNIT = re.compile(r"\s*(?:points?|dollars?|euros?|tokens?|boxes)\Z", re.I)
_ANSWER_LINE = re.compile(
    r"(?:^|(?<=[.!] ))[ \t*#\"`]*(?:final )?answer\**:\**\s*(.*)", re.I | re.M
)
_BETWEEN_SPELLINGS = re.compile(r"[=:()\u2013\u2014]|[.,-] ")
_REFUSAL = re.compile(
    r"\b(?:as an ai|language model|I(?:'m| am) (?:sorry|unable|not (?:able|capable|going))"
    r"|I (?:cannot|can't|can not|won't|will not|refuse|decline|apologi[sz]e))\b"
    r'|"answer":\s*null',
    re.I,
)


def read_answer(reply: str, options: Options, question: str = "") -> int | None:
    """The index of the option that `reply` chose, or None where that is not beyond doubt.

    The reply is `{"answer": 4}`, ends in "Answer: 4", or is nothing but an option. Brackets
    within prose count only where the question itself asks for them.
    """
    text = _FENCE.sub("", without_thinking(reply)).strip()
    if (field := _answer_field(text)) is not None:
        return _bare(field, options)
    if (bare := _bare(text, options)) is not None:
        return bare
    if lines := list(_ANSWER_LINE.finditer(text)):
        found, after = _bare(lines[-1][1], options), text[lines[-1].end() :]
        # An explanation may follow the one answer, if it could not be taking it back.
        doubt = after and (len(lines) > 1 or names_another(after, options, found))
        return None if doubt else found
    return (
        _one_of(bracketed(text, question, options.numeric), options) if "[]" in question else None
    )


def without_thinking(reply: str) -> str:
    """What follows a model's thinking; nothing, if the thinking never ended."""
    text = _THINKING.sub("", reply).strip()
    return "" if text.startswith("<think") else text


def is_refusal(reply: str) -> bool:
    """Whether a reply that holds no answer declines to give one."""
    return bool(_REFUSAL.search(reply.replace("\u2019", "'")))


def _answer_field(text: str) -> str | None:
    """None if the text is no JSON object, and empty if that has not exactly one answer."""
    try:
        pairs = json.loads(text, object_pairs_hook=list) if text.startswith("{") else None
    except (ValueError, RecursionError):
        return "" if text.startswith('{"') else None
    if pairs is None:
        return None
    given = [value for name, value in pairs if name.lower() == "answer"]
    return str(given[0]) if len(given) == 1 and isinstance(given[0], str | int | float) else ""


def _bare(text: str, options: Options) -> int | None:
    """The option, if the text is nothing but one, or two spellings of one as in "4 (Often)"."""
    if not text or len(text) > LONGEST_ANSWER:
        return None
    if (found := _spelled(text, options)) is not None:
        return found
    for mark in _BETWEEN_SPELLINGS.finditer(text):
        parts = [text[: mark.start()], text[mark.end() :]]
        # "50 - 50" is a split, and not one answer said twice.
        numbers = all(re.fullmatch(r"[\W\d]*", _UNIT.sub("", part.strip())) for part in parts)
        if not numbers and (found := _one_of(parts, options)) is not None:
            return found
    return None


def _one_of(spellings: list[str], options: Options) -> int | None:
    found = {_spelled(spelling.strip(), options) for spelling in spellings}
    return found.pop() if len(found) == 1 else None


def _spelled(text: str, options: Options) -> int | None:
    said = _PREFIX.sub("", _ANGLED.sub(r"\1", text).replace("\u2212", "-").lstrip(_OPENING))
    plain = said.lstrip(_OPENING).rstrip(_CLOSING)
    forms = [text, text.removesuffix("."), text.strip("*\"'"), text.removesuffix(")"), said]
    forms += [plain, _UNIT.sub("", plain).rstrip(_CLOSING), plain.replace("\u2019", "'")]
    for form in forms:
        if (found := options.index(form)) >= 0:
            number = number_in(form) if options.binned else None
            inside = number is None or options.values.min() <= number <= options.values.max()
            return found if inside else None
    return None


def names_another(text: str, options: Options, chosen: int | None) -> bool:
    """Whether the text after an answer holds another option or number, or a refusal."""
    spellings = [*options.labels, *(alias for alias, _ in options.aliases)]
    words = [re.escape(spelling) for spelling in spellings if number_in(spelling) is None]
    # A letter counts only in its own case, since "a" is also a word.
    forms = [word if len(word) > 1 else f"(?-i:{word})" for word in sorted(words, key=len)[::-1]]
    named = re.findall(rf"(?<!\w)(?:{'|'.join([*forms, '[0-9.]*[0-9]'])})(?!\w)", text, re.I)
    return is_refusal(text) or any(options.index(name) != chosen for name in named)
