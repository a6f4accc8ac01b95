"""Files of a public repository, pinned to a commit and checked against their hashes."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from logging import Logger
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from likeus.core.errors import InputError, warn
from likeus.core.progress import track
from likeus.files.atomic import at_home, replacing, sha256_of, write_text
from likeus.files.cache import cache_folder

RETRIES = 2
TIMEOUT_SECONDS = 30
CONNECTIONS = 8


@dataclass(frozen=True)
class File:
    path: str
    sha256: str


@dataclass(frozen=True)
class ReducedFile(File):
    """An upstream file with details that must not be kept: only `reduce`'s result is cached."""

    reduce: Callable[[bytes], bytes]
    local_sha256: str
    """The hash of the reduced copy under LIKEUS_DATA. The upstream file is accepted there too."""


@dataclass(frozen=True)
class LocalFile(File):
    """A file with no address in the data set's repository, so read only through LIKEUS_DATA."""


@dataclass(frozen=True)
class Folder:
    """Many small files under one hash: that of `sha256sum PATH/*`'s output in the C locale."""

    path: str
    sha256: str
    names: Sequence[str]


Pinned = File | Folder


def local_copy(pinned: Pinned, folder: str) -> Path | None:
    """The file under LIKEUS_DATA, or None where that variable is not set."""
    if not (root := os.environ.get("LIKEUS_DATA")):
        return None
    path = at_home(root) / folder / pinned.path
    for member in _members(pinned, path):
        if not member.is_file():
            advice = (
                "It cannot be downloaded: put it there."
                if isinstance(pinned, LocalFile)
                else "LIKEUS_DATA is set, so nothing is downloaded: put the file there, or unset "
                "the variable."
            )
            raise InputError(f"There is no file {member}. {advice}")
    accepted = [pinned.sha256, *([pinned.local_sha256] if isinstance(pinned, ReducedFile) else [])]
    if _digest(pinned, path) not in accepted:
        warn(f"{path} is not the published version (its SHA-256 differs), so results may differ.")
    return path


def cached_copy(pinned: Pinned, folder: str, base_url: str) -> Path:
    """The file in the cache, downloaded first if it is missing or damaged."""
    if isinstance(pinned, LocalFile):
        raise InputError(
            f"{folder} cannot be downloaded, because {pinned.path} has no public address. "
            f"Set LIKEUS_DATA to a folder that holds {folder}/{pinned.path}."
        )
    path, url = cache_folder() / "data" / folder / pinned.path, f"{base_url}/{quote(pinned.path)}"
    if isinstance(pinned, Folder):
        _fetch_folder(pinned, url, path)
    elif isinstance(pinned, ReducedFile):
        _fetch_reduced(pinned, url, path)
    else:
        _fetch(pinned, {path: url}, pinned.sha256)
    return path


def _fetch_folder(pinned: Folder, url: str, path: Path) -> None:
    """Its files have no hashes of their own, so if the whole is wrong all are fetched again."""
    was_cached = path.exists()
    missing = (name for name in pinned.names if not (path / name).is_file())
    _fetch(pinned, {path / name: f"{url}/{quote(name)}" for name in missing}, None)
    if _digest(pinned, path) != pinned.sha256:
        shutil.rmtree(path)
        if not was_cached:
            raise _wrong_hash(url, pinned.sha256)
        _fetch_folder(pinned, url, path)


def _fetch_reduced(pinned: ReducedFile, url: str, path: Path) -> None:
    """Its bytes depend on the reducer, so its hash is noted when it is made."""
    note = path.with_name(f"{path.name}.sha256")
    if (
        path.is_file()
        and note.is_file()
        and note.read_bytes() == f"{pinned.sha256} {sha256_of(path)}".encode()
    ):
        return
    with TemporaryDirectory(prefix="likeus-") as scratch, replacing(path) as reduced:
        _fetch(pinned, {(whole := Path(scratch, "whole")): url}, pinned.sha256)
        reduced.write_bytes(pinned.reduce(whole.read_bytes()))
    write_text(note, f"{pinned.sha256} {sha256_of(path)}")


def _members(pinned: Pinned, path: Path) -> Iterator[Path]:
    if isinstance(pinned, Folder):
        yield from (path / name for name in sorted(pinned.names))
    else:
        yield path


def _digest(pinned: Pinned, path: Path) -> str:
    if isinstance(pinned, File):
        return sha256_of(path)
    lines = (
        f"{sha256_of(member)}  {pinned.path}/{member.name}\n" for member in _members(pinned, path)
    )
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _fetch(pinned: Pinned, urls: Mapping[Path, str], sha256: str | None) -> None:
    """pooch leaves a file that has the hash, and otherwise downloads, checks and retries."""
    import pooch
    from requests import RequestException

    download = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=1 << 16)

    def fetch(path: Path) -> None:
        url = urls[path]
        cache = pooch.Pooch(path.parent, "", {path.name: sha256}, {path.name: url}, RETRIES)
        try:
            cache.fetch(path.name, downloader=download)
        except RequestException as error:
            status = getattr(error.response, "status_code", None)
            cause = f"the server answered {status}" if status else "the connection failed"
            raise InputError(
                f"Cannot download {url}: {cause}. Try again, or set LIKEUS_DATA to a folder "
                "that holds a copy."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
        except ValueError:
            raise _wrong_hash(url, sha256) from None

    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        with _silenced(pooch.get_logger()):
            # A single file stays on this thread, where Ctrl-C can stop it.
            done = pool.map(fetch, urls) if len(urls) > 1 else map(fetch, urls)
            if not all(path.is_file() for path in urls):
                done = iter(track(done, f"Downloading {pinned.path}", len(urls)))
            list(done)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _silenced(logger: Logger) -> Iterator[None]:
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


def _wrong_hash(url: str, sha256: str | None) -> InputError:
    return InputError(f"The SHA-256 of {url} is not {sha256}. Nothing was kept.")
