"""Playing the suite with some methods, and keeping each result so that a stopped benchmark goes on."""

import contextlib
import json
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from seacordon.assembly.build import build
from seacordon.assembly.controllers import Choice, assemble, check_choice
from seacordon.benchmarking import scores, suite, tables
from seacordon.benchmarking.page import benchmark_page
from seacordon.episodes import metrics
from seacordon.episodes.rollout import joined
from seacordon.errors import InputError, WorkerError, require
from seacordon.programs import own_settings
from seacordon.progress import progress_bar
from seacordon.report.formatting import percent
from seacordon.report.results import Result
from seacordon.scenario.load import Loaded, load
from seacordon.storage.atomic import write_atomic
from seacordon.storage.folders import locked_folder
from seacordon.studies.evaluate import named
from seacordon.studies.fingerprint import fingerprint, users_code
from seacordon.studies.workers import Scheduler, workers_at
from seacordon.world.rng import checked_seed

REPORT_FILE, PLAYED_FOLDER = "report.html", "played"
Methods = Choice | Sequence[Choice] | Mapping[str, Choice | Sequence[Choice]]


@dataclass(frozen=True)
class Benchmark(Result):
    """`summary` is the JSON document."""

    summary: dict[str, Any]

    @property
    def controllers(self) -> dict[str, Any]:
        return dict(self.summary["controllers"])

    def to_json(self) -> str:
        return json.dumps(self.summary, indent=2, allow_nan=False)

    def markdown(self) -> str:
        return tables.markdown(self.summary)

    def latex(self) -> str:
        return tables.latex(self.summary)

    def page(self) -> str:
        return benchmark_page(self.summary)

    def __repr__(self) -> str:
        found = ", ".join(f"{name} {percent(own['score']['value'])}" for name, own in self.controllers.items())
        return f"Benchmark(suite {self.summary['suite']}, score: {found})"


class Played(BaseModel):
    """One run on one task."""

    success: list[bool]
    refused: str | None = None  # why it could not play
    trace: int = 0  # a checksum of how it sailed


@own_settings()
def benchmark(
    controllers: Methods = "learned",
    seed: int = 0,
    *,
    out: str | os.PathLike[str] | None = None,
    scheduler: Scheduler = None,
    progress: bool = False,
) -> Benchmark:
    """Play the suite with each controller. Those after the first are also compared with it, episode by episode.

    A folder of `train --seeds` is pooled as one method, and so is each list in a mapping from names to controllers.
    `out` gets the report and the tables, and the same call resumes in it.
    """
    seed, methods = checked_seed(seed), _methods(controllers)
    require("geo", "the benchmark's harbour", "shapely", "pyproj", "pandas")
    folder = None if out is None else Path(out)
    with locked_folder(folder, "benchmark", resume=True) if folder else contextlib.nullcontext():
        if folder and (folder / REPORT_FILE).exists():
            raise InputError(f"{folder} already holds a finished benchmark. Choose another --out folder.")
        result = Benchmark(_summary(_play(methods, seed, folder, scheduler, progress), seed))
        if folder:
            write_atomic(folder / "benchmark.json", result.to_json() + "\n")
            write_atomic(folder / "table.md", result.markdown())
            write_atomic(folder / "table.tex", result.latex())
            write_atomic(folder / REPORT_FILE, result.page())  # last, since it marks the end
    return result


def _methods(controllers: Methods) -> dict[str, list[Choice]]:
    """Each method's runs."""
    given: Mapping[str, Any] = controllers if isinstance(controllers, Mapping) else named(controllers)
    methods = {str(name): _runs(own) for name, own in given.items()}
    if not (methods and all(methods.values())):
        raise InputError("give at least one controller for each method")
    for runs in methods.values():
        for choice in runs:
            check_choice(choice)
    return methods


def _runs(given: Any) -> list[Choice]:
    if isinstance(given, list | tuple):
        return list(given)
    seeds = sorted(Path(given).glob("seed-*")) if isinstance(given, str | os.PathLike) else []
    return [*seeds] or [given]


def _play(
    methods: dict[str, list[Choice]], seed: int, folder: Path | None, scheduler: Scheduler, progress: bool
) -> dict[str, list[list[Played]]]:
    """For each method, each task's runs."""
    played: dict[str, list[list[Played]]] = {name: [] for name in methods}
    total, done = len(suite.TASKS) * sum(map(len, methods.values())), 0
    with workers_at(scheduler) as workers, progress_bar("playing", total, progress) as update:
        for task in suite.TASKS:
            scenario = load(task.scenario)
            build(scenario.settings)  # a fault of the task's own is no controller's zero
            for name, runs in methods.items():
                played[name].append([])
                for number, choice in enumerate(runs):
                    first = None if task is suite.TASKS[0] else played[name][0][number]
                    played[name][-1].append(_one(task, scenario, choice, seed, folder, workers, first))
                    update(done := done + 1, f"{task.name}, {name}")
    return played


def _one(
    task: suite.SuiteTask,
    scenario: Loaded,
    choice: Choice,
    seed: int,
    folder: Path | None,
    workers: Any,
    first: Played | None,
) -> Played:
    """A user's code may hold weights that no fingerprint sees, so it plays the `first` task anew to show them."""
    try:
        assembled = assemble(scenario.settings, choice)
        key = fingerprint(scenario, *assembled, seed, task.episodes, first and first.trace)
        file = folder and folder / PLAYED_FOLDER / f"{task.name}-{key}.json"
        if file and (first or not users_code(*assembled)) and (kept := _kept(file, task.episodes)):
            return kept
        batches = sorted(workers.play(*assembled, seed, task.episodes, False), key=lambda batch: batch.episodes[0])
    except WorkerError:
        raise
    except InputError as error:
        return Played(success=[False] * task.episodes, refused=str(error))
    found: Any = metrics.measures(scenario.settings, joined([batch.tally for batch in batches]), False)
    played = Played(success=found["success"].tolist(), trace=zlib.crc32(found["distance_m"].tobytes()))
    if file:
        file.parent.mkdir(exist_ok=True)
        write_atomic(file, played.model_dump_json())
    return played


def _kept(file: Path, episodes: int) -> Played | None:
    """None for a file that is missing or damaged, which only costs playing again."""
    try:
        kept = Played.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return None
    return kept if len(kept.success) == episodes else None


def _summary(played: dict[str, list[list[Played]]], seed: int) -> dict[str, Any]:
    results = {name: [np.array([run.success for run in runs]) for runs in tasks] for name, tasks in played.items()}
    names, baseline = [task.name for task in suite.TASKS], next(iter(results))

    def scored(each: list[Any]) -> dict[str, Any]:
        return {"score": scores.mean_of_tasks(each), "tasks": dict(zip(names, each, strict=True))}

    controllers = {}
    for name, own in results.items():
        refusals = ((task, run.refused) for task, runs in zip(names, played[name], strict=True) for run in runs)
        found = scored([*map(scores.task_success, own)])
        found |= {"runs": len(own[0]), "refused": {task: reason for task, reason in refusals if reason}}
        if found["runs"] > 1:
            found["iqm"] = scores.interquartile_mean(own)
        if name != baseline:
            found["difference"] = scored([*map(scores.task_difference, own, results[baseline])])
        controllers[name] = found
    tasks = {
        task.name: {"scenario": task.scenario, "description": load(task.scenario).settings.description} | task._asdict()
        for task in suite.TASKS
    }
    return {"format": 1, "suite": suite.VERSION, "seed": seed, "tasks": tasks, "controllers": controllers}
