import polars as pl

from likeus.cli.output import plain, show_table
from likeus.report.plan import PlannedQuestion, preregistration


def show(plans: pl.DataFrame) -> None:
    for own in PlannedQuestion.all_in(plans):
        grid, first = own.grid(), own.first
        print(plain(f"{grid.title}: {grid.about}"))
        rows = [[*row] for row in grid.rows]
        for row, earlier in zip(rows[1:], grid.rows, strict=False):
            row[0] *= row[0] != earlier[0]
        show_table(pl.DataFrame(rows, [*grid.header], orient="row"))
        for line in own.notes:
            print(plain(line))
        if first["curve"] and len(own.plans) == 1:
            points = (
                f"{p['power']:.0%} with {p['people_per_condition']:,}" for p in first["curve"]
            )
            print(f"Power by people per condition ({first['scenario']}): {', '.join(points)}.")
        print()
    if paragraph := preregistration(plans):
        print(plain(f"For the preregistration: {paragraph}"))
