"""The `train` command."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from seacordon.cli.options import ScenarioArgument, SchedulerOption, SeedOption, SetOption
from seacordon.errors import InputError


def train(
    scenario: ScenarioArgument,
    out: Annotated[Path, typer.Option(help="The training folder. Afterwards it is a controller.", show_default=False)],
    method: Annotated[str, typer.Option(help="ppo, masac or two-stage; evader trains the targets.")] = "ppo",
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
      seacordon train guard-6v2 --set train.ppo.learning_rate=1e-3 --out runs/guard
    """
    from seacordon.learning.folder import read_rows
    from seacordon.report.pages import training_page
    from seacordon.storage import write_atomic
    from seacordon.studies import train as studies

    if seeds is not None:
        if seed:
            raise InputError("give --seed or --seeds, not both")
        options = {"steps": steps, "resume": resume, "overrides": overrides, "tensorboard": tensorboard}
        return _train_seeds(scenario, method, out, seeds=seeds, scheduler=scheduler, **options)
    if scheduler is not None:
        raise InputError("a scheduler trains each seed on one worker: name them with --seeds, such as --seeds 0..4")
    try:
        done = studies.train(
            scenario,
            method,
            out=out,
            steps=steps,
            seed=seed,
            resume=resume,
            overrides=overrides,
            progress=True,
            tensorboard=tensorboard,
        )
    except KeyboardInterrupt:
        print(f"Stopped, and saved in {out}. Repeat the command with --resume to continue.", file=sys.stderr)
        raise
    write_atomic(out / "report.html", training_page(done.settings, done.metrics))
    steps_done, seconds = done.metrics["steps"][-1], done.metrics["seconds"][-1]
    exploring = studies.recent_success(read_rows(out))
    print(f"Trained for {steps_done:,.0f} steps in {seconds:.0f} s. While exploring: {exploring}.")
    print(f"Curves: {out / 'report.html'}")
    folder = str(out) if len(out.parts) > 1 else f"./{out}"  # a bare name might be a built-in's
    scoring = [*_scenario_words(scenario, overrides), "--controller", done.settings["train"].get("against", folder)]
    if method == "evader":
        print("Success is the boats', so it falls as the targets learn.")
        scoring += ["--set", "targets.behaviour=learned", "--set", f"targets.policy={out}"]
    print(f"Score it: seacordon evaluate {shlex.join(scoring)}")


def _train_seeds(scenario: str, method: str, out: Path, **options: Any) -> None:
    from seacordon.report.pages import training_page
    from seacordon.report.seeds import seeds_page
    from seacordon.storage import write_atomic
    from seacordon.studies.seeds import train_seeds

    trainings = train_seeds(scenario, method, out=out, progress=True, **options)
    for done in trainings:
        write_atomic(done.folder / "report.html", training_page(done.settings, done.metrics))
    write_atomic(out / "report.html", seeds_page(trainings))
    controllers = [word for done in trainings for word in ("--controller", str(done.folder))]
    scoring = [*_scenario_words(scenario, options["overrides"]), *controllers]
    print(f"Curves: {out / 'report.html'}\nScore them: seacordon evaluate {shlex.join(scoring)}")


def _scenario_words(scenario: str, overrides: list[str] | None) -> list[str]:
    """The scenario as it was typed, without the learner's settings."""
    kept = [text for text in overrides or () if not text.strip().lower().startswith("train.")]
    return [scenario, *(word for text in kept for word in ("--set", text))]
