"""The `benchmark` command."""

from pathlib import Path
from typing import Annotated

import typer

from seacordon.cli.options import CONTROLLER_HELP, JsonOption, SchedulerOption, SeedOption
from seacordon.cli.stopping import resumable


def benchmark(
    controller: Annotated[
        list[str] | None,
        typer.Option(help=CONTROLLER_HELP + " A folder of --seeds is pooled. Repeatable.", show_default="learned"),
    ] = None,
    seed: SeedOption = 0,
    out: Annotated[Path | None, typer.Option(help="For the report and tables. The same command resumes in it.")] = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score controllers on a fixed suite of tasks, from easy to unsolved.

    \b
    Examples:
      seacordon benchmark --controller slots --controller learned --out runs/benchmark
      seacordon benchmark --controller mine:ring --json
    """
    from seacordon.benchmarking import benchmark as job
    from seacordon.benchmarking import tables

    with resumable(out):
        result = job.benchmark(controller or ["learned"], seed, out=out, scheduler=scheduler, progress=True)
    report = f"\n\nReport: {out / job.REPORT_FILE}" if out else ""
    print(result.to_json() if as_json else tables.text(result.summary) + report)
