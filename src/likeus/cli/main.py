"""The `likeus` command."""

import atexit
import gc
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version

from cyclopts import (
    App,
    CycloptsError,
    MissingArgumentError,
    Parameter,
    UnknownOptionError,
    UnusedCliTokensError,
)

from likeus.cli.commands import run
from likeus.cli.flags import COMMANDS, command
from likeus.cli.output import tell, use_unicode
from likeus.cli.signatures import summary
from likeus.core.errors import LOGGER, InputError, LikeusWarning, RunStopped


def build_app(arguments: Sequence[str] = ()) -> App:
    """Only the command that `arguments` name gets its flags, which keeps the start quick."""
    app = App(
        name="likeus",
        help="Stand-ins for human participants, measured against real people.",
        version=lambda: version("likeus"),
        default_parameter=Parameter(negative=()),
        help_format="plaintext",
        result_action="return_value",
    )
    if named := next((word for word in arguments if word in COMMANDS), None):
        app.command(command(named, run))
    if named is None or named != arguments[0]:
        for name in sorted(COMMANDS.keys() - {named}):
            app.command(App(name=name, help=summary(f"api.{name}", name)))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        arguments = sys.argv[1:]
        # The process is ours. Python would spend a quarter of a short one looking for garbage
        # among the modules that it imports, and again on leaving.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    use_unicode()
    with warnings.catch_warnings(), _showing_notes():
        warnings.simplefilter("always", LikeusWarning)
        warnings.showwarning = partial(_show_warning, set())
        try:
            build_app(arguments)(arguments, exit_on_error=False, print_error=False)
            sys.stdout.flush()
        except CycloptsError as error:
            tell(f"error: {_misuse(error)}")
            return 2
        except InputError as error:
            tell(f"error: {error}")
            return 2
        except RunStopped as error:
            tell(f"error: {error}")
            return 1
        except KeyboardInterrupt:
            tell("Interrupted.")
            return 1
        except MemoryError:
            tell("error: there is not enough memory for this.")
            return 1
        except OSError as error:
            _stop_at(error)
            return 1
    return 0


def _stop_at(error: OSError) -> None:
    # A broken pipe is a reader that left, as `head` does.
    if not isinstance(error, BrokenPipeError):
        tell(f"error: {error}")
    try:
        sys.stdout.flush()
    except OSError:
        # Python would complain again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _misuse(error: CycloptsError) -> str:
    typed = " ".join(("likeus", *(error.command_chain or ())))
    if isinstance(error, MissingArgumentError) and error.argument is not None:
        return f"{error.argument.name} is needed, with a value. See {typed} --help."
    if isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        return f"'{error.unused_tokens[0]}' is one argument too many. See {typed} --help."
    flag = error.token.keyword or error.token.value if isinstance(error, UnknownOptionError) else ""
    if flag.partition("=")[0] in ("--workers", "--cluster"):
        return f"{typed} runs in one process. Only simulate, score, rank and plan have workers."
    return str(error)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def _showing_notes() -> Iterator[None]:
    handler, level = _Notes(), LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(level)


def _show_warning(shown: set[str], message: Warning | str, *_: object, **__: object) -> None:
    # Python forgets what it has shown whenever a library changes the filters.
    if str(message) not in shown:
        shown.add(str(message))
        tell(f"warning: {message}")
