"""The `live` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from seacordon.cli.episodes import new_folder
from seacordon.cli.options import CONTROLLER_HELP, JsonOption, ScenarioArgument, SeedOption, SetOption
from seacordon.errors import InputError

FORMS = "udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or serial:DEVICE:BAUD"


def live(
    scenario: ScenarioArgument,
    more_links: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="ADDRESS")] = None,
    link: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help=f"Of a boat, or of several: {FORMS}. Give one or more.")
    ] = None,
    fence: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A polygon round the water that the boats may use.")
    ] = None,
    origin: Annotated[
        str | None, typer.Option(metavar="LON,LAT", help="The scenario's origin. By default, the fence's middle.")
    ] = None,
    target_link: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="A MAVLink vehicle as a target. Repeatable.")
    ] = None,
    nmea: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="AIS and radar tracks as targets. Repeatable.")
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Sign MAVLink with the passphrase in it.")] = None,
    rehearse: Annotated[bool, typer.Option("--rehearse", help="Play the boats in another process.")] = False,
    ardurover: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Rehearse with this build of ArduPilot's simulator.")
    ] = None,
    speedup: Annotated[float | None, typer.Option(metavar="N", help="Rehearse up to N times as fast.")] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND:BOAT@SECONDS", help="Rehearse a boat that is silent, deaf, cut or piloted. Repeatable."
        ),
    ] = None,
    controller: Annotated[str, typer.Option(help=CONTROLLER_HELP)] = "learned",
    port: Annotated[int, typer.Option(help="Of the operator's page. By default, any that is free.")] = 0,
    seed: SeedOption = 0,
    out: Annotated[Path | None, typer.Option(help="A new or empty folder. By default, a new one under runs/.")] = None,
    as_json: JsonOption = False,
    overrides: SetOption = None,
) -> None:
    """Steer real boats from the shore over MAVLink, or rehearse that.

    \b
    Examples:
      seacordon live cordon-3v1 --rehearse --speedup 10
      seacordon live cordon-3v1 --rehearse --set links.loss=0.3 --fault cut:2@60
      seacordon live lake.toml --fence lake.kml --link udpin:192.168.2.1:14551 --link ...
    """
    from seacordon.trials import trial as job
    from seacordon.trials.page import expectation

    trial = job.live(
        scenario,
        controller,
        out=out or new_folder(f"{Path(scenario).stem}-live"),
        links=[*(link or ()), *(more_links or ())],  # one --link may be followed by several addresses
        rehearse=rehearse,
        fence=fence,
        origin=None if origin is None else _position(origin),
        target_links=target_link or (),
        feeds=nmea or (),
        key=key,
        ardurover=ardurover,
        speedup=speedup,
        faults=fault or (),
        port=port,
        seed=seed,
        overrides=overrides,
    )
    lines = [
        f"{'Success' if trial.success else 'Failure'}. {trial['verdict']}",
        *(f"  {event['time_s']:6.1f} s  {event['text']}" for event in trial["events"]),
        expectation(trial["predicted"]),
        f"Report: {trial['report']}",
    ]
    print(trial.to_json() if as_json else "\n".join(lines))
    if trial.signal:
        sys.exit(128 + trial.signal)


def _position(text: str) -> tuple[float, float]:
    try:
        lon, lat = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--origin is a longitude and a latitude, such as 10.3151,63.4016, and not {text!r}") from None
    return lon, lat
