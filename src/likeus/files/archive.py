"""Nested JSON values and NumPy arrays in one zip file, with no pickle anywhere."""

import io
import json
import math
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from likeus.core.errors import InputError
from likeus.files.atomic import PathLike, replacing

MAX_UNPACKED_BYTES = 512 * 2**20
MAX_INDEX_BYTES = 64 * 2**20
MAX_DEPTH = 64
MAX_MEMBERS = 10_000
_INDEX = "index.json"
_ARRAY = "$array"
_COLUMN = re.compile(r'(?<!\\)"(?:seen|trait|outcome)_(?:[^"\\]|\\.)*"')


def pack(content: dict[str, Any]) -> bytes:
    arrays: list[bytes] = []

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"Only JSON values and arrays can be saved, not {type(value)}.")
        stream = io.BytesIO()
        np.save(stream, value, allow_pickle=False)
        arrays.append(stream.getvalue())
        return {_ARRAY: f"{len(arrays) - 1}.npy"}

    index = json.dumps(content, default=set_aside).encode()
    if excess := _excess(len(index), [len(array) for array in arrays]):
        raise InputError(f"This cannot be saved: {excess}.")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in [(_INDEX, index), *((f"{i}.npy", a) for i, a in enumerate(arrays))]:
            # A bare ZipInfo has a fixed date, so the same content gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def unpack(source: bytes | Path, name: str) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(
            io.BytesIO(source) if isinstance(source, bytes) else source
        ) as archive:
            sizes = [m.file_size for m in archive.infolist() if m.filename != _INDEX]
            if excess := _excess(archive.getinfo(_INDEX).file_size, sizes):
                raise InputError(f"{name} cannot be opened: {excess}.")
            unread = set(archive.namelist())

            def bring_back(node: dict[str, Any]) -> object:
                if _ARRAY not in node:
                    return node
                unread.remove(node[_ARRAY])
                return _array(_read(archive, node[_ARRAY]))

            index = _read(archive, _INDEX).decode()
            if _depth(index) > MAX_DEPTH:
                raise InputError(f"{name} cannot be opened: it nests over {MAX_DEPTH} levels deep.")
            content = json.loads(index, object_hook=bring_back)
        if not isinstance(content, dict):
            raise ValueError("its index is not a table of keys")
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    except Exception as error:
        # The zip, JSON and NumPy readers raise many kinds of error on bad bytes.
        raise InputError(f"{name} is damaged, or was not written by likeus.") from error
    if content.get("format") == 1 and isinstance(content.get("scales"), list):
        # A proxy of this format lists no spellings, but names each column that it uses.
        used: dict[str, list[str]] = {json.loads(text): [] for text in _COLUMN.findall(index)}
        content["scales"].append({"spellings": used | {"condition": _conditions(content)}})
    return content


def _conditions(content: dict[str, Any]) -> list[str]:
    """Those of its designs and of its base rates. Other models ignore their case."""
    found: list[str] = []
    with suppress(AttributeError, LookupError, TypeError):
        steps = (column for plan in content["designs"].values() for column in plan["steps"])
        found += (v for column in steps if column["name"] == "condition" for v in column["values"])
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        for part in (content["proxy"], *content["proxy"]["state"].get("parts", {}).values()):
            if part["kind"] == "base-rate":
                found += (name for cell, _ in part["state"]["counts"] for name in cell[3:])
    return found


def save(path: PathLike, content: dict[str, Any]) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(pack(content))


def _excess(index: int, arrays: list[int]) -> str | None:
    """The limit that parts of these sizes break, if any."""
    if len(arrays) > MAX_MEMBERS:
        return f"it has over {MAX_MEMBERS:,} parts"
    if index > MAX_INDEX_BYTES:
        return f"its index unpacks to over {MAX_INDEX_BYTES // 2**20} MiB"
    if index + sum(arrays) > MAX_UNPACKED_BYTES:
        return f"it unpacks to over {MAX_UNPACKED_BYTES // 2**20} MiB"
    return None


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than a part claims to hold. Only these two methods can be stopped at that size."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("a part is compressed in an unknown way")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _depth(index: str) -> int:
    """How deep the JSON nests, found without parsing it."""
    bare = re.sub(r'"[^"]*"', "", index.replace("\\\\", "").replace('\\"', ""))
    signs = np.frombuffer(bare.encode(), dtype=np.uint8)
    opens, closes = (np.isin(signs, list(pair)) for pair in (b"[{", b"]}"))
    return int(np.cumsum(opens[opens | closes] * np.int8(2) - 1, dtype=np.int32).max(initial=0))


def _array(data: bytes) -> object:
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    # NumPy allocates what the header claims before it reads anything.
    if math.prod(shape) * max(dtype.itemsize, 1) > len(data) or max(shape, default=0) > 2**31:
        raise ValueError("an array is shorter than its header says")
    return np.load(io.BytesIO(data), allow_pickle=False)
