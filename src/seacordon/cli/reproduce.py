"""The `reproduce` command."""

from pathlib import Path
from typing import Annotated

import typer

from seacordon.cli.stopping import resumable
from seacordon.registry import STUDIES


def reproduce(
    study: Annotated[str, typer.Argument(metavar="STUDY", help=" or ".join(STUDIES) + ".", show_default=False)],
    out: Annotated[Path, typer.Option(help="For the report. The same command resumes in it.", show_default=False)],
    retrain: Annotated[bool, typer.Option("--retrain", help="Train every policy anew.")] = False,
) -> None:
    """Set a paper's claims beside our measurements, from the shipped weights and recorded curves.

    \b
    Examples:
      seacordon reproduce encirclement --out runs/encirclement
      seacordon reproduce interception --retrain --out runs/interception
    """
    from seacordon.papers import reproduce as job

    finished = (out / "report.html").exists()
    with resumable(out):
        report = job.reproduce(study, out=out, retrain=retrain, progress=True)
    print(f"It was finished already, and is unchanged: {report}" if finished else f"Report: {report}")
