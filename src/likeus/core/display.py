"""What every result can do at a prompt or in a notebook."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from likeus.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class Displayed:
    """A result with a short repr, an HTML display, plots and a pandas frame."""

    view: ClassVar[str]
    """A function from the result to its `ResultView`, as "module:name". Like the registry's
    entries, it is imported on first use, so a result depends on no code that draws."""

    def _view(self) -> Any:
        return resolve_name(self.view)(self)

    def __repr__(self) -> str:
        return str(self._view().text())

    def _repr_html_(self) -> str:
        return str(self._view().html())

    def plot(self, name: str | None = None) -> Any:
        """The main plot, or the one with this name. A notebook shows it, and `save` writes it."""
        return self._view().plot(name)

    @property
    def plots(self) -> list[str]:
        """The names that `plot` takes."""
        return [*self._view().charts()]

    def to_pandas(self) -> "pd.DataFrame":
        """The main table. It needs pandas, and not pyarrow."""
        return to_pandas(self._view().frame)


class ResultTable(Displayed, pl.DataFrame):  # type: ignore[misc]
    """A Polars table that is a result. Any table made from it is a plain one."""

    @classmethod
    def _from_pydf(cls, py_df: Any) -> pl.DataFrame:
        return pl.DataFrame._from_pydf(py_df)

    def to_pandas(self, **arguments: Any) -> "pd.DataFrame":
        return pl.DataFrame.to_pandas(self, **arguments) if arguments else to_pandas(self)


def to_pandas(result: pl.DataFrame | Displayed) -> "pd.DataFrame":
    """Any result of likeus, or any Polars table, as a pandas frame. It does not need pyarrow."""
    if not isinstance(result, pl.DataFrame | Displayed):
        raise InputError(f"to_pandas takes a table or a result, not {type(result).__name__}.")
    if not isinstance(result, pl.DataFrame):
        return result.to_pandas()
    try:
        import pandas as pd
    except ModuleNotFoundError:
        raise InputError("This needs pandas. Run: pip install pandas") from None

    def converted(column: pl.Series) -> Any:
        if column.dtype.is_integer() and column.has_nulls():
            # As floats, long identifiers would lose their last digits.
            return pd.array(column.to_list(), dtype=str(column.dtype))
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return column.to_numpy()
        if column.dtype == pl.Enum:
            return pd.Categorical(column.to_list(), column.dtype.categories.to_list())  # type: ignore[attr-defined]
        return pd.Series(column.to_list(), dtype=object if column.dtype.is_nested() else None)

    return pd.DataFrame({column.name: converted(column) for column in result})
