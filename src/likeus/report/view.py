"""What a result shows of itself at a prompt and in a notebook."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from likeus.core.errors import InputError, nearest
from likeus.core.words import counted
from likeus.report.drawing import Chart, Spec
from likeus.report.page import Page
from likeus.report.tables import Grid

ROWS_IN_TEXT, ROWS_IN_HTML = 8, 40
WIDEST_CELL = 48


@dataclass(frozen=True)
class ResultView:
    """All its text is plain, and is escaped where it is shown."""

    title: str
    frame: pl.DataFrame
    """What `to_pandas` gives."""
    grids: Sequence[Grid] = ()
    """The repr has the start of the first."""
    lines: Sequence[str] = ()
    """Sentences that follow the tables."""
    charts: Callable[[], Mapping[str, Spec]] = dict
    """Plots by name, the main one first."""

    brief: Grid | None = None
    """For the repr, if the first table is too wide."""

    def text(self) -> str:
        lines = [self.title]
        if self.grids and (grid := _first_rows(self.brief or self.grids[0], ROWS_IN_TEXT)).rows:
            cells = [[_short(row[n]) for n in grid.used] for row in (grid.header, *grid.rows)]
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
            lines += [f"and {counted(grid.left_out, 'more row')}"] * bool(grid.left_out)
        lines += [textwrap.shorten(line, 300, placeholder=" …") for line in self.lines[:4]]
        lines += [f"and {counted(len(self.lines) - 4, 'more line')}"] * (len(self.lines) > 4)
        # Names come from users' files, and could steer a terminal.
        return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)

    def html(self) -> str:
        grids = [_first_rows(grid, ROWS_IN_HTML) for grid in self.grids if grid.rows]
        return Page().render("view.html", title=self.title, grids=grids, lines=self.lines)

    def plot(self, name: str | None = None) -> Chart:
        if not (charts := self.charts()):
            raise InputError("This result has nothing to plot.")
        name = next(iter(charts)) if name is None else name
        if name not in charts:
            raise InputError(f"There is no plot '{name}'. {nearest(name, charts)}")
        return Chart(name, charts[name])


def by_name(charts: Iterable[Chart]) -> dict[str, Spec]:
    return {chart.name: chart.spec for chart in charts}


def _first_rows(grid: Grid, count: int) -> Grid:
    more = max(0, len(grid.rows) - count)
    return replace(grid, rows=grid.rows[:count], left_out=grid.left_out + more)


def _short(cell: str) -> str:
    half = WIDEST_CELL // 2
    return cell if len(cell) <= WIDEST_CELL else f"{cell[:half]}…{cell[1 - half :]}"
