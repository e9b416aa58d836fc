"""Arguments that several commands share."""

from typing import Annotated

import typer

ScenarioArgument = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A built-in name or a TOML file.", show_default=False)
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as boats.count=9. Repeatable."),
]
SeedOption = Annotated[int, typer.Option(help="Decides every start and all noise.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this dask scheduler's workers, not on this machine.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
CONTROLLER_HELP = "learned, slots, pursuit, another built-in, a training folder, or module:object."
