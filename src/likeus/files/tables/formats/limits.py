"""Refusing a huge cell, where possible before it is in memory."""

from typing import IO

import polars as pl

from likeus.core.errors import InputError
from likeus.files.tables.sheet import Sheet, is_coded, texts_of

MAX_CELL_BYTES = 2**24
_BLOCK = 2**20


def check_stretches(file: IO[bytes], name: str, ends: bytes, quotes: bool = True) -> None:
    """No long stretch may lack one of the bytes that end a cell, or lie within double quotes."""
    unbroken, unquoted, opened = 0, 0, False
    while block := file.read(_BLOCK):
        unbroken = 0 if any(end in block for end in ends) else unbroken + len(block)
        if quotes and (quote := block.rfind(b'"')) >= 0:
            before, after = block[quote - 1 : quote], block[quote + 1 : quote + 2]
            unquoted, opened = 0, before in b",;:\t\n" and after not in b",;\t\r\n"
        elif opened:
            unquoted += len(block)
        if max(unbroken, unquoted) > MAX_CELL_BYTES:
            raise _too_long(name, "a cell or row")


def check_cells(sheet: Sheet) -> None:
    for column in sheet.cells:
        texts = texts_of(column) if is_coded(column) else column
        # No cell is longer than its whole column.
        large = texts.dtype == pl.String and texts.estimated_size() > MAX_CELL_BYTES
        if large and (texts.str.len_bytes() > MAX_CELL_BYTES).any():
            raise _too_long(sheet.name, f"a cell in '{column.name}'")


def _too_long(name: str, what: str) -> InputError:
    return InputError(f"{name} has {what} over the limit of {MAX_CELL_BYTES // 2**20} MiB.")
