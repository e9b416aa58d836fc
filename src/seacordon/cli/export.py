"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer

from seacordon.cli.options import CONTROLLER_HELP, SetOption


def export(
    controller: Annotated[str, typer.Argument(metavar="CONTROLLER", help=CONTROLLER_HELP, show_default=False)],
    onnx: Annotated[Path, typer.Option(metavar="FILE", help="A new file.", show_default=False)],
    scenario: Annotated[
        str | None,
        typer.Option(help="Gives the hull, the ring, the control step and the stages.", show_default="as trained"),
    ] = None,
    boat: Annotated[int, typer.Option(help="Which boat, where hulls or networks differ.")] = 1,
    mates: Annotated[int | None, typer.Option(help="Rows for teammates.", show_default="the scenario's")] = None,
    hazards: Annotated[int | None, typer.Option(help="Rows for hazards.", show_default="the scenario's")] = None,
    overrides: SetOption = None,
) -> None:
    """Write one boat's controller as an ONNX file.

    \b
    Examples:
      seacordon export learned --onnx skiff.onnx
      seacordon export learned --scenario guard-6v2 --hazards 16 --onnx patrol.onnx
      seacordon export runs/mine --onnx mine.onnx
    """
    from seacordon.deploy import export as job

    metadata = job.export(
        controller, onnx, scenario=scenario, overrides=overrides, boat=boat, mates=mates, hazards=hazards
    )
    print(f"Wrote {onnx}", *(f"  {key:18}{value}" for key, value in metadata.items()), sep="\n")
