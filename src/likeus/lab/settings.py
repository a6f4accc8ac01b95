"""The `[lab]` table of a study file."""

from typing import Literal, Self
from urllib.parse import quote, urlencode

from pydantic import Field, model_validator

from likeus.core.options import label_of
from likeus.core.settings import Settings

_PROLIFIC = "https://app.prolific.com/submissions/complete"
DEFAULT_CONSENT = (
    "This is a research study. Your answers, and how long you take over them, are recorded under "
    "a number. Taking part is voluntary, and you may leave at any time."
)


class Check(Settings):
    """A question about the instructions, which must be answered rightly before play."""

    question: str = Field(min_length=1)
    answer: str | float
    options: tuple[str | float, ...] = ()
    """Without them, the answer is typed."""
    hint: str = ""
    """Shown after a wrong answer."""
    task: str | None = None
    role: str | None = None
    condition: str | None = None

    @model_validator(mode="after")
    def _can_be_passed(self) -> Self:
        if self.options and not any(map(self.accepts, self.options)):
            raise ValueError(f"The answer '{label_of(self.answer)}' is not among its options")
        return self

    def accepts(self, answer: str | float) -> bool:
        return label_of(answer).casefold() == label_of(self.answer).casefold()


class LabSettings(Settings):
    title: str = "Research study"
    """What participants see. The study's own title may give away its hypothesis."""
    consent: str = Field(DEFAULT_CONSENT, min_length=1)
    debrief: str = ""
    contact: str = ""
    places: int = Field(1000, ge=1, le=100_000)
    """The most people who can get a completion code."""
    partners: Literal["people", "proxy"] = "people"
    wait_seconds: float = Field(120, ge=0)
    """The longest stay in the waiting room, after which the proxy takes the empty seats."""
    answer_seconds: float = Field(90, gt=0)
    """How long someone may keep other people waiting before the proxy takes their seat."""
    idle_seconds: float = Field(900, gt=0)
    """After this long with no answer, a newcomer to a full study may take someone's place."""
    payoffs: Literal["all", "own", "none"] = "all"
    """Whose payoffs a game's table or calculator shows."""
    checks: tuple[Check, ...] = ()
    completion_code: str | None = Field(None, pattern=r"^[\w-]{1,64}$")
    return_url: str | None = Field(None, pattern=r"^https?://\S+$")
    """Where people go at the end. `{code}` and `{id}` stand for their code and identifier."""

    def return_link(self, code: str, identifier: str | None, from_prolific: bool) -> str | None:
        if self.return_url is None:
            on_prolific = from_prolific and self.completion_code is not None
            return f"{_PROLIFIC}?{urlencode({'cc': code})}" if on_prolific else None
        escaped = quote(identifier or "", safe="")
        return self.return_url.replace("{code}", code).replace("{id}", escaped)
