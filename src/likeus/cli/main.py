"""The `likeus` command."""

import importlib
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from likeus.cli import commands
from likeus.core.errors import InputError, LikeusWarning, RunStopped


def build_app() -> App:
    app = App(
        name="likeus",
        help="Stand-ins for human participants, measured against real people.",
        version=lambda: version("likeus"),
        default_parameter=Parameter(negative=()),
        help_format="plaintext",
        result_action="return_value",
    )
    for module in pkgutil.iter_modules(commands.__path__):
        loaded = importlib.import_module(f"{commands.__name__}.{module.name}")
        app.command(getattr(loaded, module.name))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("default", LikeusWarning)
        warnings.showwarning = _show_warning
        try:
            build_app()(arguments, exit_on_error=False, print_error=False)
        except (InputError, CycloptsError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        except RunStopped as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            return 1
        except BrokenPipeError:
            # The reader left, as `head` does. Python would complain again on flushing at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
    return 0


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)
