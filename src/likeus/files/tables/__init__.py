"""Reading and writing decisions tables, in the format that a file's extension names."""

from likeus.files.tables.formats.opening import READABLE
from likeus.files.tables.formats.writing import FORMATS, check_format, csv_text, write_table
from likeus.files.tables.meaning import check_meaning
from likeus.files.tables.names import ColumnNames
from likeus.files.tables.reading import LoadedTable, TableLike, read_frame, read_table

__all__ = [
    "FORMATS",
    "READABLE",
    "ColumnNames",
    "LoadedTable",
    "TableLike",
    "check_format",
    "check_meaning",
    "csv_text",
    "read_frame",
    "read_table",
    "write_table",
]
