"""The `train` command."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seacordon.cli.options import ScenarioArgument, SchedulerOption, SeedOption, SetOption
from seacordon.cli.stopping import resumable
from seacordon.errors import InputError

if TYPE_CHECKING:
    from seacordon.learning.league_table import LeagueTable


def train(
    scenario: ScenarioArgument,
    out: Annotated[Path, typer.Option(help="The training folder. Afterwards it is a controller.", show_default=False)],
    method: Annotated[
        str, typer.Option(help="ppo, masac or two-stage; evader trains the targets, and self-play both sides.")
    ] = "ppo",
    steps: Annotated[
        int | None, typer.Option(help="Control steps, summed over worlds.", show_default="the method's")
    ] = None,
    seed: SeedOption = 0,
    seeds: Annotated[
        str | None, typer.Option(metavar="0..4", help="Train from each of these seeds, into --out/seed-N.")
    ] = None,
    scheduler: SchedulerOption = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue from the checkpoint in --out, if there is one.")
    ] = False,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Write events to --out too.")] = False,
    overrides: SetOption = None,
) -> None:
    """Train a policy from nothing. Ctrl-C saves; --resume continues exactly.

    \b
    Examples:
      seacordon train encircle-6v2 --out runs/mine
      seacordon train encircle-6v2 --out runs/mine --resume --steps 3000000
      seacordon train cordon-3v1 --method self-play --out runs/league
      seacordon train guard-6v2 --set train.ppo.learning_rate=1e-3 --out runs/guard
    """
    if seeds is not None and seed:
        raise InputError("give --seed or --seeds, not both")
    if seeds is None and scheduler is not None:
        raise InputError("a scheduler trains each seed on one worker: name them with --seeds, such as --seeds 0..4")
    from seacordon.learning.run_directory import read_rows
    from seacordon.policies.weights import made_by
    from seacordon.report.formatting import percent
    from seacordon.storage.atomic import write_atomic
    from seacordon.storage.folders import locked_folder
    from seacordon.studies import train as job

    options: dict[str, Any] = {"out": out, "steps": steps, "resume": resume, "overrides": overrides}
    options |= {"progress": True, "tensorboard": tensorboard}
    with resumable(out, "--resume"), locked_folder(out, "train" if seeds is None else "train seeds", resume=resume):
        if seeds is None:
            trainings = [job.train(scenario, method, seed=seed, **options)]
        else:
            from seacordon.studies.seeds import train_seeds
            from seacordon.studies.seeds_page import seeds_page

            trainings = train_seeds(scenario, method, seeds=seeds, scheduler=scheduler, **options)
            by_folder = {each.folder.name: (each.settings, each.metrics) for each in trainings}
            write_atomic(out / "report.html", seeds_page(by_folder))
        for done in trainings:
            write_atomic(done.folder / "report.html", done.page())

    if seeds is None:
        steps_done, seconds = done.metrics["steps"][-1], done.metrics["seconds"][-1]
        exploring = job.recent_success(read_rows(out))
        print(f"Trained for {steps_done:,.0f} steps in {seconds:.0f} s. While exploring: {exploring}.")
        if "validation" in (best := made_by(done.weights)):
            success = percent(best["validation"]["success"])
            print(f"The folder stands for its best weights, of step {best['steps']:,}. Validation: success {success}.")
        if (league := done.league) is not None:
            print(_who_beats_whom(league))
            print(f"Its best evader: --set targets.behaviour=learned --set {shlex.quote(f'targets.policy={out}')}")
    print(f"Curves: {out / 'report.html'}")
    if method == "evader":
        print("Success is the boats', so it falls as the targets learn.")
        against = ["--controller", done.settings["train"]["against"], "--set", "targets.behaviour=learned"]
        scorings = [[*against, "--set", f"targets.policy={each.folder}"] for each in trainings]
    else:  # a bare name might be a built-in's
        folders = [str(each.folder) if len(each.folder.parts) > 1 else f"./{each.folder}" for each in trainings]
        scorings = [[word for folder in folders for word in ("--controller", folder)]]
    for words in scorings:
        print(f"Score it: seacordon evaluate {shlex.join([*_scenario_words(scenario, overrides), *words])}")


def _who_beats_whom(league: "LeagueTable") -> str:
    rows = [["The boats' success", *(f"round {name}" for name in league.boats)]]
    for targets in league.targets():
        label = f"evader of round {targets}" if targets in league.evaders else targets
        rows.append([label, *(f"{league.success[boats][targets]:.0%}" for boats in league.boats)])
    return "\n".join(f"{label:<20}" + "".join(f"{cell:>10}" for cell in cells) for label, *cells in rows)


def _scenario_words(scenario: str, overrides: list[str] | None) -> list[str]:
    """The scenario as it was typed, without the learner's settings."""
    kept = [text for text in overrides or () if not text.strip().lower().startswith("train.")]
    return [scenario, *(word for text in kept for word in ("--set", text))]
