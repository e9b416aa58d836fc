"""The `run` and `evaluate` commands."""

import contextlib
import itertools
import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from seacordon.cli.options import CONTROLLER_HELP, JsonOption, ScenarioArgument, SchedulerOption, SeedOption, SetOption

FAILURES_SHOWN = 5
BREAKOUTS_SHOWN = 10
METRICS_SHOWN = (
    "success",
    "contact",
    "aground",
    "nearest_pass_m",
    "breach",
    "in_port",
    "flat",
    "time_s",
    "warning_s",
    "tied_s",
    "energy_kwh",
    "enclosed",
    "breakouts",
    "standoff_m",
    "distance_m",
    "filtered",
    "target_speed_m_s",
)


def run(
    scenario: ScenarioArgument,
    controller: Annotated[str, typer.Option(help=CONTROLLER_HELP)] = "learned",
    seed: SeedOption = 0,
    episode: Annotated[int, typer.Option(help="Which of the seed's episodes, as `evaluate` numbers them.")] = 0,
    out: Annotated[Path | None, typer.Option(help="A new or empty folder. By default, a new one under runs/.")] = None,
    figure: Annotated[
        list[Path] | None, typer.Option(help="Also save the tracks (.svg, .pdf, .png) or a .gif. Repeatable.")
    ] = None,
    as_json: JsonOption = False,
    overrides: SetOption = None,
) -> None:
    """Play one episode and write its replay page.

    \b
    Examples:
      seacordon run encircle-6v2
      seacordon run guard-6v2 --controller slots --set targets.speed_m_s=2
      seacordon run cordon-6v2 --json
      seacordon run encircle-6v2 --controller mine:ring --figure ring.gif --figure tracks.pdf
    """
    from seacordon.episodes.log import save_episode
    from seacordon.report.results import figure_kind, save_figure
    from seacordon.storage.atomic import write_atomic
    from seacordon.storage.folders import locked_folder
    from seacordon.studies import evaluate as job

    with locked_folder(out or new_folder(scenario), "run") as folder:
        for path in figure or ():
            figure_kind(path)
        played = job.run(scenario, controller, seed=seed, episode=episode, overrides=overrides)
        save_episode(folder, played.log)
        write_atomic(folder / "report.html", played.page())
        for path in dict.fromkeys(figure or ()):
            save_figure(played, path)
    summary = played.summary | {"report": str(folder / "report.html")}
    print(json.dumps(summary, indent=2, allow_nan=False) if as_json else _episode_as_text(summary))


def evaluate(
    scenario: ScenarioArgument,
    controller: Annotated[
        list[str] | None, typer.Option(help=CONTROLLER_HELP + " Repeatable.", show_default="learned")
    ] = None,
    episodes: Annotated[int, typer.Option(help="Every controller plays the same ones.")] = 1000,
    seed: SeedOption = 0,
    log: Annotated[Path | None, typer.Option(metavar="FILE.npz", help="Keep every row of every episode.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new or empty folder for report.html and evaluation.json.")] = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
    overrides: SetOption = None,
) -> None:
    """Score controllers on many paired episodes, with 95% intervals.

    \b
    Examples:
      seacordon evaluate encircle-6v2 --controller learned --controller slots
      seacordon evaluate guard-6v2 --episodes 200 --json
    """
    from seacordon.episodes.log import save_log
    from seacordon.storage.atomic import check_new_file, write_atomic
    from seacordon.storage.folders import locked_folder
    from seacordon.studies import evaluate as job

    with locked_folder(out, "evaluate") if out else contextlib.nullcontext():
        if log:
            check_new_file(log)
        result = job.evaluate(
            scenario,
            controller or ["learned"],
            episodes,
            seed,
            overrides=overrides,
            log=log is not None,
            scheduler=scheduler,
            progress=True,
        )
        if log and result.log:
            check_new_file(log)  # another command may have taken the name meanwhile
            save_log(log, result.log)
        if out:
            write_atomic(out / "evaluation.json", result.to_json() + "\n")
            write_atomic(out / "report.html", result.page(replays=True))
    print(
        result.to_json()
        if as_json
        else _as_text(result.summary) + (f"\n\nReport: {out / 'report.html'}" if out else "")
    )


def new_folder(scenario: str) -> Path:
    stem = re.sub(r"[^\w.-]", "_", Path(scenario).stem)
    return next(path for number in itertools.count(1) if not (path := Path("runs") / f"{stem}-{number:03}").exists())


def _episode_as_text(summary: dict[str, Any]) -> str:
    from seacordon.report.formatting import breakout_text, counted, percent

    lines = [f"{'Success' if summary['success'] else 'Failure'}. {summary['verdict']}"]
    if (breakouts := summary["breakouts"]) is not None:
        count = counted(len(breakouts), "break-out") if breakouts else "no break-out"
        lines.append(f"Targets were enclosed for {percent(summary['enclosed'])} of their time at large, with {count}.")
        lines += [f"  {one['time_s']:6.1f} s  {breakout_text(one)}" for one in breakouts[:BREAKOUTS_SHOWN]]
        if len(breakouts) > BREAKOUTS_SHOWN:
            lines.append("  More break-outs are listed by --json and in the replay.")
    if (water := summary["nearest_pass_m"]) is not None:
        lines.append(f"The nearest pass of a recorded vessel was {water:,.1f} m.")
    return "\n".join([*lines, *notes_as_text(summary["notes"]), f"Replay: {summary['report']}"])


def _as_text(summary: dict[str, Any]) -> str:
    from seacordon.report.formatting import METRICS, for_terminal, with_interval

    first = next(iter(summary["controllers"]))
    played = f"{summary['scenario']}: {summary['episodes']} episodes of seed {summary['seed']}"
    lines = [f"{played}, with 95% intervals. Times are medians."]
    for name, found in summary["controllers"].items():
        lines += ["", name]
        for key in METRICS_SHOWN:
            if found.get(key) is None:
                continue
            metric = METRICS[key]
            line = f"  {metric.title:24}  {with_interval(found[key], metric.unit):32}"
            if paired := found.get("difference", {}).get(key):
                line += f" {with_interval(paired, metric.difference_unit, signed=True)} against {first}"
            lines.append(for_terminal(line.rstrip()))
        for failure in found["failures"][:FAILURES_SHOWN]:
            lines += [f"  Episode {failure['episode']}: {failure['verdict']}", f"    {failure['command']}"]
        if len(found["failures"]) > FAILURES_SHOWN:
            lines.append("  More failures are listed by --json and --out.")
    return "\n".join([*lines, *notes_as_text(summary.get("notes", []))])


def notes_as_text(notes: list[str]) -> list[str]:
    return ["", "From the place's files:", *(f"  {note}" for note in notes)] if notes else []
