"""Writing a file so that a failure leaves whatever was there before."""

import errno
import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from likeus.core.errors import InputError, RunStopped

PathLike = str | os.PathLike[str]
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    target = at_home(path)
    scratch = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        if target.is_dir():
            raise InputError(f"Cannot write {target}: it is a folder.")
        device = _is_device(target)
        if not device:
            target.parent.mkdir(parents=True, exist_ok=True)
            scratch.touch()
    except OSError as error:
        kind = RunStopped if error.errno in _NO_ROOM else InputError
        raise kind(f"Cannot write {target}: {error.strerror}.") from None
    try:
        yield target if device else scratch
        if not device:
            # A network drive may report a full disk only now.
            with scratch.open("r+b") as file:
                os.fsync(file)
            _move(scratch, target)
    except Exception as error:
        if isinstance(error, InputError | RunStopped) or (cause := _system_error(error)) is None:
            raise
        kept = " The earlier file is unchanged." if target.is_file() else ""
        raise RunStopped(f"Cannot write {target}: {cause}.{kept}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def _is_device(path: Path) -> bool:
    """Such as /dev/null or a pipe, which is written to and never replaced."""
    return path.is_char_device() or path.is_fifo()


def _move(scratch: Path, target: Path) -> None:
    try:
        scratch.replace(target)
    except OSError as error:
        # Windows refuses while a spreadsheet has the file open, and the work is done by then.
        kept = scratch.replace(target.with_stem(f"{target.stem}-{scratch.name[1:7]}"))
        raise RunStopped(
            f"Cannot replace {target}: {error.strerror}. Is it open in another program? "
            f"The result is in {kept}."
        ) from None


def _system_error(error: BaseException | None) -> str | None:
    """What the system said. Polars keeps only its number, and other writers wrap it."""
    if error is None:
        return None
    if number := re.search(r"\(os error (\d+)\)", str(error)):
        return os.strerror(int(number[1]))
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return _system_error(error.__context__)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        # A file name that the system could not decode has no UTF-8 form.
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def sha256_of(path: Path) -> str:
    with at_home(path).open("rb") as file:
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
            if _is_device(at_home(output)):
                continue
            if target.is_dir():
                raise InputError(f"Cannot write {output}: it is a folder.")
            if target.exists() and target in read:
                raise InputError(f"{output} is also an input. Choose another name for the output.")
            if target.exists() and not os.access(target, os.W_OK):
                raise InputError(f"Cannot write {output}: it is read-only.")
            folder = next((parent for parent in target.parents if parent.exists()), target)
        except OSError as error:
            raise InputError(f"Cannot write {output}: {error.strerror}.") from None
        if not folder.is_dir():
            raise InputError(f"Cannot write {output}: {folder.name} is a file, not a folder.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {output}: you may not write in {folder}.")


def at_home(path: PathLike) -> Path:
    """With ~ spelled out. Unlike `Path.expanduser`, this leaves a name such as ~notes alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
