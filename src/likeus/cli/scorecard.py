"""A scorecard in the terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from likeus.report import tables
from likeus.scoring.scorecard import Scorecard

_STYLES = {"like": "green", "unlike": "red"}


def show_scorecard(card: Scorecard) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console = Console(highlight=False, width=200)
    prose = min(console.width, 100)
    for grid in tables.grids(card):
        console.print(Text(grid.title, "bold"))
        console.print(Text(grid.about, "dim"), width=prose)
        console.print(_table(grid))
        if grid.left_out:
            console.print(f"... and {grid.left_out:,} more, which --json has.")
        console.print()
    for line in (*tables.notes(card.scores), *card.methods):
        console.print(Text(_plain(line), "dim"), width=prose)
    console.print()
    for name, sentence in tables.in_words(card):
        console.print(Text.assemble((_plain(name), "bold"), f": {sentence}"), width=prose)


def _table(grid: tables.Grid) -> Table:
    used = grid.used
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 1))
    for place in used:
        figures = all(row[place][:1] in "-0123456789" for row in grid.rows) and place > 1
        table.add_column(
            grid.header[place], justify="right" if figures else "left", overflow="fold"
        )
    above = None
    for row in grid.rows:
        cells = ["" if row[0] == above else row[0], *row[1:]]
        styles = [_STYLES.get(grid.tone(cell), "") for cell in cells]
        table.add_row(*(Text(_plain(cells[place]), styles[place]) for place in used))
        above = row[0]
    return table


def _plain(text: str) -> str:
    """Without characters that would steer the terminal, since names come from users' files."""
    return "".join(c if c.isprintable() else " " for c in text)
