"""The `fit-hull` command."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from seacordon.cli.episodes import new_folder
from seacordon.cli.inspect import Dates, column_titles

_ROLES = "time, date, x, y, lon, lat, heading, thrust, moment, port, starboard or boat"


def fit_hull(
    log: Annotated[Path, typer.Argument(metavar="LOG.csv", help="Time, position, heading and commands.")],
    out: Annotated[Path | None, typer.Option(help="A new or empty folder. By default, a new one under runs/.")] = None,
    length: Annotated[float | None, typer.Option(metavar="M", help="The hull's length.")] = None,
    mass: Annotated[
        float | None, typer.Option(metavar="KG", help="The boat's mass, for a log of shaft speeds.")
    ] = None,
    twin_arm: Annotated[
        float | None, typer.Option(metavar="M", help="From the centre line to each of twin propellers.")
    ] = None,
    boat: Annotated[str | None, typer.Option(help="Which boat, in a log of several.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=TITLE", help=f"The column for {_ROLES}. Repeatable.")
    ] = None,
    dates: Annotated[Dates | None, typer.Option(help="How to read dates like 01/06/2018.")] = None,
) -> None:
    """Fit a hull file to a boat's log, and test it on a held-out part.

    \b
    Examples:
      seacordon fit-hull trial.csv --length 2 --out runs/boat
      seacordon fit-hull trial.csv --mass 80 --column port=Motor1 --column starboard=Motor2
    """
    from seacordon.storage.atomic import write_atomic
    from seacordon.storage.folders import locked_folder
    from seacordon.sysid import fit as job
    from seacordon.sysid.page import hull_fit_page, summary

    with locked_folder(out or new_folder(f"{log.stem}-hull"), "fit-hull") as folder:
        known = {"length_m": length, "mass_kg": mass, "twin_arm_m": twin_arm}
        fit = job.fit_hull(log, **known, boat=boat, columns=column_titles(column), dates=dates.value if dates else None)
        write_atomic(folder / "hull.toml", fit.toml())
        write_atomic(folder / "report.html", hull_fit_page(fit, log.name))
    print(*fit.notes, *summary(fit), f"Report: {folder / 'report.html'}", sep="\n")
    print(f"Sail it: seacordon run guard-6v2 --set {shlex.quote('boats.hull=' + str(folder / 'hull.toml'))}")
