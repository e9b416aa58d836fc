"""The `reproduce` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from seacordon.report import reproduce as studies


def reproduce(
    study: Annotated[str, typer.Argument(metavar="STUDY", help=" or ".join(studies.STUDIES) + ".", show_default=False)],
    out: Annotated[Path, typer.Option(help="A new folder for the report.", show_default=False)],
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Train every policy anew. Repeat the command to continue after a stop.")
    ] = False,
) -> None:
    """Set a paper's claims beside our measurements, from the shipped weights and recorded curves.

    \b
    Examples:
      seacordon reproduce encirclement --out runs/encirclement
      seacordon reproduce interception --retrain --out runs/interception
    """
    try:
        report = studies.reproduce(study, out=out, retrain=retrain, progress=True)
    except KeyboardInterrupt:
        if retrain:
            print(f"Stopped, and saved in {out}. Repeat the command to continue.", file=sys.stderr)
        raise
    print(f"Report: {report}")
