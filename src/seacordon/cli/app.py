"""The command line."""

import atexit
import gc
import io
import sys

import typer

from seacordon.cli import benchmark, episodes, export, fit_hull, inspect, live, plan, reproduce, scenarios, training
from seacordon.errors import DivergedError, InputError
from seacordon.program_store import ProgramStore

app = typer.Typer(
    help="Small boats surround moving vessels without touching them.\n\nStart with: seacordon run encircle-6v2",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    episodes.run,
    episodes.evaluate,
    benchmark.benchmark,
    training.train,
    plan.plan,
    reproduce.reproduce,
    export.export,
    fit_hull.fit_hull,
    live.live,
    scenarios.scenarios,
    inspect.inspect,
):
    app.command()(command)


def main() -> None:
    # Importing JAX and tracing make many lasting objects. Searching them for cycles, also at exit, costs half a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    ProgramStore.trusts_the_source = True
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the terminal has not
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="seacordon")
    except (InputError, OSError, DivergedError) as error:
        print(f"seacordon: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, DivergedError) else 2)
