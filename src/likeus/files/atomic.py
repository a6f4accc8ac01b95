"""Writing a file so that a failure leaves whatever was there before."""

import hashlib
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from likeus.core.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    target = at_home(path)
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from None
    try:
        yield scratch
        if target.is_dir():
            raise InputError(f"Cannot write {target}: it is a folder.")
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def protect_inputs(inputs: Iterable[object], outputs: Iterable[PathLike | None]) -> None:
    """Refuse, before any work, an output that is being read, named twice or not writable."""
    read = {at_home(given).resolve() for given in inputs if isinstance(given, str | os.PathLike)}
    written: set[Path] = set()
    for output in filter(None, outputs):
        target = at_home(output).resolve()
        if target in written:
            raise InputError(f"Two outputs are both {output}. Give each its own file.")
        written.add(target)
        try:
            if target.is_dir():
                raise InputError(f"Cannot write {output}: it is a folder.")
            if target.exists() and target in read:
                raise InputError(f"{output} is also an input. Choose another name for the output.")
            folder = next(parent for parent in target.parents if parent.exists())
        except OSError as error:
            raise InputError(f"Cannot write {output}: {error.strerror}.") from None
        if not folder.is_dir():
            raise InputError(f"Cannot write {output}: {folder.name} is a file, not a folder.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {output}: you may not write in {folder}.")


def at_home(path: PathLike) -> Path:
    """With ~ spelled out. Unlike `Path.expanduser`, this leaves a name such as ~notes alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
