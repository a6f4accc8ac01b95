"""One command's record of every model that it used, however deep inside other proxies."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from likeus.proxies.llm.elicitation.tally import AnswerTally
from likeus.proxies.llm.spending.usage import Usage

if TYPE_CHECKING:
    from likeus.proxies.llm.backends.local import LocalModel
    from likeus.proxies.llm.backends.servers import ModelServer
    from likeus.proxies.llm.settings import Access
    from likeus.proxies.llm.spending.prices import Price


class LoggedModel(Protocol):
    """What a manifest or a dry run says of a language model."""

    spec: str
    access: "Access"

    @property
    def backend(self) -> "ModelServer | LocalModel": ...

    @property
    def price(self) -> "Price | None": ...


@dataclass
class ModelLog:
    model: LoggedModel
    usage: Usage = field(default_factory=Usage)
    tally: AnswerTally = field(default_factory=AnswerTally)
    design: dict[str, Any] = field(default_factory=dict)
    """How a proxy asked the model: its settings, prompts and personas."""


@dataclass
class Run:
    dry: bool = False
    """No call is made. Answers that the cache lacks are made up, only to let play go on."""
    logs: dict[str, ModelLog] = field(default_factory=dict)

    def log(self, name: str, model: LoggedModel) -> ModelLog:
        if name not in self.logs:
            self.logs[name] = ModelLog(model)
        return self.logs[name]


_current: ContextVar[Run | None] = ContextVar("llm_run", default=None)


def current_run() -> Run | None:
    return _current.get()


@contextmanager
def recording(dry: bool = False) -> Iterator[Run]:
    """Gather what models do inside the block. Inside another such block, it joins that one."""
    outer = _current.get()
    if outer is not None and (outer.dry or not dry):
        yield outer
        return
    with apart(dry) as run:
        yield run


@contextmanager
def apart(dry: bool = False) -> Iterator[Run]:
    """Gather what models do inside the block, and keep it out of any record around it."""
    run = Run(dry)
    token = _current.set(run)
    try:
        yield run
    finally:
        _current.reset(token)
