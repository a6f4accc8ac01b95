"""What a participant's link says about them."""

import unicodedata
from collections.abc import Mapping

IDENTIFIERS = ("PROLIFIC_PID", "id")
PARAMETERS = (*IDENTIFIERS, "STUDY_ID", "SESSION_ID")
LONGEST = 100
_SIGNS = " ._@-'\u2019"


def recruitment_in(query: Mapping[str, str]) -> dict[str, str]:
    """An accent may arrive as a character of its own, and is the same name."""
    given = {name: unicodedata.normalize("NFC", query.get(name, "")).strip() for name in PARAMETERS}
    return {name: value for name, value in given.items() if value}


def identifier_in(recruitment: Mapping[str, str]) -> str | None:
    return next((recruitment[name] for name in IDENTIFIERS if name in recruitment), None)


def fault_in(recruitment: Mapping[str, str]) -> str | None:
    for name, value in recruitment.items():
        plain = all(c in _SIGNS or unicodedata.category(c)[0] in "LMN" for c in value)
        if not plain or len(value) > LONGEST:
            return (
                f"The {name} in your link is not valid. It may have up to {LONGEST} letters, "
                "digits, spaces and the signs . _ @ - '. Please ask the researcher for a new link."
            )
    return None
