"""Nested JSON values and NumPy arrays in one zip file, with no pickle anywhere."""

import io
import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from likeus.core.errors import InputError
from likeus.files.atomic import PathLike, replacing

MAX_UNPACKED_BYTES = 2**30
MAX_MEMBERS = 10_000
_INDEX = "index.json"
_ARRAY = "$array"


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
            members = archive.infolist()
            if len(members) > MAX_MEMBERS or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over 1 GiB or {MAX_MEMBERS:,} parts")
            unread = {member.filename for member in members}

            def bring_back(node: dict[str, Any]) -> object:
                if _ARRAY not in node:
                    return node
                unread.remove(node[_ARRAY])
                return _array(archive.read(node[_ARRAY]))

            content = json.loads(archive.read(_INDEX), object_hook=bring_back)
        if not isinstance(content, dict):
            raise ValueError("its index is not a table of keys")
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is damaged, or was not written by likeus.") from error
    except ValueError as error:
        raise InputError(f"{name} cannot be opened: {error}.") from None
    return content


def save(path: PathLike, content: dict[str, Any]) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(pack(content))


def _array(data: bytes) -> object:
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    # NumPy allocates what the header claims before it reads anything.
    if math.prod(shape) * dtype.itemsize > len(data):
        raise ValueError("an array is shorter than its header says")
    return np.load(io.BytesIO(data), allow_pickle=False)
