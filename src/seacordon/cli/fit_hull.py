"""The `fit-hull` command."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from seacordon.cli.episodes import new_folder
from seacordon.cli.inspect import Dates, column_titles

_ROLES = "time, date, x, y, lon, lat, heading, thrust, moment, port, starboard or boat"
_USUAL_STEP_S, _SHORT_STEP_S = 1.0, 0.2  # guard-6v2's, and one for a hull that is too lively for that


def fit_hull(
    logs: Annotated[
        list[Path],
        typer.Argument(metavar="LOG...", help="One boat's runs: ArduPilot's .BIN or .tlog, or CSV. They are pooled."),
    ],
    out: Annotated[Path | None, typer.Option(help="A new or empty folder. By default, a new one under runs/.")] = None,
    length: Annotated[float | None, typer.Option(metavar="M", help="The hull's length.")] = None,
    mass: Annotated[
        float | None, typer.Option(metavar="KG", help="The boat's mass, unless the log has thrust in newtons.")
    ] = None,
    twin_arm: Annotated[
        float | None, typer.Option(metavar="M", help="From the centre line to each of twin propellers.")
    ] = None,
    boat: Annotated[
        str | None, typer.Option(help="Which boat, in a log of several. In a .tlog, its system number.")
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=TITLE", help=f"The column for {_ROLES}. Repeatable.")
    ] = None,
    dates: Annotated[Dates | None, typer.Option(help="How to read dates like 01/06/2018.")] = None,
) -> None:
    """Fit a hull file to a boat's logs, and test it against dead reckoning.

    \b
    Examples:
      seacordon fit-hull 00000012.BIN --length 1.2 --mass 20 --out runs/boat
      seacordon fit-hull run1.csv run2.csv run3.csv --length 2 --mass 80
      seacordon fit-hull trial.csv --mass 80 --column port=Motor1 --column starboard=Motor2
    """
    from seacordon.scenario.hulls import step_problems
    from seacordon.storage.atomic import write_atomic
    from seacordon.storage.folders import locked_folder
    from seacordon.sysid import fit as job
    from seacordon.sysid.page import hull_fit_page, summary

    with locked_folder(out or new_folder(f"{logs[0].stem}-hull"), "fit-hull") as folder:
        known = {"length_m": length, "mass_kg": mass, "twin_arm_m": twin_arm}
        titles = column_titles(column)
        fit = job.fit_hull(logs, **known, boat=boat, columns=titles, dates=dates.value if dates else None)
        page = hull_fit_page(fit, logs[0].name if len(logs) == 1 else f"{len(logs)} logs")
        write_atomic(folder / "hull.toml", fit.toml())
        write_atomic(folder / "report.html", page)
    print(*fit.notes, *summary(fit), f"Report: {folder / 'report.html'}", sep="\n")
    setting = shlex.quote(f"boats.hull={folder / 'hull.toml'}")
    if any(step_problems(fit.hull, _USUAL_STEP_S)):
        setting += f" --set step_s={_SHORT_STEP_S}"
    print(f"Sail it: seacordon run guard-6v2 --set {setting}")
