"""Questions whose answer a stand-in has or can look up, so that spreading it would be an error."""

import re

_OWN = (
    r"age|gender|sex|race|ethnic\w*|racial|nationality|religion|education\w*|(?:\w+ ){0,3}income"
    r"|(?:marital|relationship|employment) status|occupation|(?:zip|post\w*) ?code"
    r"|(?:native|first) language|political (?:party|affiliation)"
)
_FACT = re.compile(
    r"\b(?:(?:what(?: is| was|.s)|describes?|indicate|select|enter|specify) your "
    rf"(?:\w+ )?(?:{_OWN})"
    r"|how old are you|year were you born|highest (?:level|degree)|(?:where|state) do you live"
    r"|attention check|(?:show|ensure|sure|confirm) (?:that )?you(?: are|.re) (?:paying|reading)"
    r"|(?:i|do you) (?:consent|agree to (?:participate|take part)))\b"
    rf"|^\W*(?:your )?(?:{_OWN})\W*$",
    re.IGNORECASE,
)


def asks_for_a_fact(wording: str) -> bool:
    """Demographics, consent and attention checks, as they are usually worded in English."""
    return _FACT.search(wording) is not None
