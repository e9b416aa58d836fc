"""The `scenarios` command."""

from typing import Annotated

import typer

from seacordon.cli.options import SetOption


def scenarios(
    name: Annotated[str | None, typer.Argument(help="A built-in name or a TOML file.", show_default=False)] = None,
    overrides: SetOption = None,
) -> None:
    """List the built-in scenarios, or print one in full to edit.

    \b
    Examples:
      seacordon scenarios
      seacordon scenarios guard-6v2 > mine.toml
    """
    from seacordon.errors import InputError
    from seacordon.scenario.load import as_toml, builtin_names, load

    if name is not None:
        print(as_toml(load(name, overrides).settings), end="")
    elif overrides:
        raise InputError("--set needs a scenario to change: seacordon scenarios NAME --set KEY=VALUE")
    else:
        for builtin in builtin_names():
            print(f"{builtin:20}{load(builtin).settings.description}")
