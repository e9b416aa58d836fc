"""Training a policy into a folder."""

import contextlib
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from seacordon.assembly.controllers import with_stages
from seacordon.errors import InputError, checked_integer, require, unknown
from seacordon.learning import run_directory
from seacordon.learning.checkpoint import checkpoint_header
from seacordon.learning.job import Job
from seacordon.learning.league_table import LeagueTable, read_league
from seacordon.learning.methods import Method, TrainSettings
from seacordon.learning.run_directory import Row
from seacordon.learning.tensorboard import event_writer
from seacordon.learning.trainer import Trainer
from seacordon.policies.weights import weights_at
from seacordon.programs import own_settings
from seacordon.progress import progress_bar
from seacordon.registry import METHODS
from seacordon.report.formatting import percent
from seacordon.report.pages import training_page
from seacordon.report.results import Result
from seacordon.runtime import shards_for
from seacordon.scenario.dotted import flattened, nested
from seacordon.scenario.fields import refuse_idle, validated
from seacordon.scenario.load import Loaded, Overrides, Source, load, parse_overrides
from seacordon.scenario.plugin_settings import plugins_named
from seacordon.storage.folders import locked_folder
from seacordon.studies import tables
from seacordon.world.rng import checked_seed

LEAST_WORLDS_PER_SHARD = 16
RECENT_EPISODES = 100
# Unless they are given, since their defaults differ between releases.
KEPT_ON_RESUMING = ("hold_in_use", "validate_every", "env.near_starts")


@dataclass(frozen=True)
class Training(Result):
    """A training folder. Pass it, or its path, wherever a controller is wanted. It stands for its best weights."""

    folder: Path
    settings: dict[str, Any]
    metrics: dict[str, np.ndarray]

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def weights(self) -> Path:
        """The file that the folder stands for."""
        return weights_at(self.folder)

    def table(self) -> tables.DataFrame:
        """The training log, a row for each time that it was written."""
        return tables.pandas().DataFrame(self.metrics)

    @property
    def league(self) -> LeagueTable | None:
        """Who beats whom, as the last round of self-play ended."""
        if "league" not in self.settings["train"]:
            return None
        saved = checkpoint_header(self.folder) or {"steps": 0}
        return read_league(self.folder, saved["steps"] // self.settings["train"]["validate_every"])

    def page(self) -> str:
        league = self.league
        return training_page(self.settings, self.metrics, league.standings() if league else None)


@own_settings()
def train(
    scenario: Source,
    method: str = "ppo",
    *,
    out: str | os.PathLike[str],
    steps: int | None = None,
    seed: int = 0,
    resume: bool = False,
    overrides: Overrides = None,
    progress: bool = False,
    tensorboard: bool = False,
) -> Training:
    """Train from nothing, or with `resume` from the checkpoint in `out`, until `steps` control steps are done.

    Overrides whose keys start with `train.` set the learner; the others set the scenario.
    """
    request = Request.checked(scenario, method, steps, overrides, tensorboard)
    return request.train(Path(out), seed, resume=resume, progress=progress)


@dataclass(frozen=True)
class Request:
    """What to train, from any seed and on any machine."""

    loaded: Loaded  # the scenario as read from its files
    changes: dict[str, Any]  # all the overrides
    method: str
    steps: int | None
    tensorboard: bool

    @staticmethod
    def checked(scenario: Source, method: str, steps: int | None, overrides: Overrides, tensorboard: bool) -> "Request":
        METHODS.named(method)
        if steps is not None:
            steps = checked_integer("steps", steps, 1)
        if tensorboard:
            require("tensorboard", "writing TensorBoard events", "tensorboardX")
        changes = parse_overrides(overrides)
        plugins = plugins_named(changes)
        changes |= {key: plugin.name for key, plugin in plugins.items()}
        loaded = load(
            scenario, {key: value for key, value in (changes | plugins).items() if not key.startswith("train.")}
        )
        loaded = replace(loaded, settings=loaded.settings.with_plugins(plugins))
        return Request(loaded, changes, method, steps, tensorboard)

    def job(self, folder: Path, seed: int) -> tuple[Job, dict[str, Any]]:
        """The job and its record. It is refused if `folder` holds the training of anything else."""
        method, loaded, stored = METHODS[self.method], self.loaded, run_directory.read_settings(folder)
        own = {key.removeprefix("train."): value for key, value in self.changes.items() if key.startswith("train.")}
        scenario, settings = with_stages(loaded.settings, method.stages), _settings(method, own, stored)
        settings = settings.completed(scenario, flattened(own), stored["train"] if stored else None)
        if settings.validate_every is None:
            settings = settings.model_copy(update={"validate_every": method.validate_every(scenario, settings)})
        steps = self.steps or (stored or {}).get("steps", method.steps)
        arguments = Loaded(loaded.name, {**loaded.overrides, **self.changes}, loaded.settings).arguments()
        command = f"seacordon train {arguments} --method {shlex.quote(self.method)} --steps {steps} --seed {seed}"
        record = {
            "command": command,
            "method": self.method,
            "seed": seed,
            "steps": steps,
            "versions": run_directory.versions(),
        }
        record |= {"train": settings.recorded(), "scenario": scenario.resolved()}
        if stored is not None:
            chosen = {"train": settings.model_dump(exclude_defaults=True)}
            chosen["scenario"] = scenario.model_dump(exclude_defaults=True)
            run_directory.check_same_run(folder, stored, record, chosen)
            saved = checkpoint_header(folder)
            if saved and saved["steps"] >= steps:  # nothing is left to do, so the record of what was done stands
                record = {key: stored.get(key, value) for key, value in record.items()}
        made_by = {"command": record["command"]}
        return Job(method, scenario, settings, seed, steps, folder, made_by, settings.period_s(scenario)), record

    def train(self, folder: Path, seed: int, *, resume: bool, progress: bool) -> Training:
        seed = checked_seed(seed)
        with locked_folder(folder, "train", resume=resume):
            job, record = self.job(folder, seed)
            trainer = Trainer(job)
            with (
                run_directory.recorded(folder, record),
                progress_bar(f"training {self.method}", job.steps, progress) as update,
                event_writer(folder) if self.tensorboard else contextlib.nullcontext(lambda rows: None) as write_events,
            ):

                def report(done: int, rows: list[Row]) -> None:
                    update(done, recent_success(rows))
                    write_events(rows)

                trainer.run(report)
                write_events(run_directory.read_rows(folder))
            return Training(folder, record, run_directory.read_metrics(folder))


def _settings(method: Method, own: Mapping[str, Any], stored: dict[str, Any] | None) -> TrainSettings:
    own = dict(own)
    preset = own.pop("preset", "default")
    if preset != "default" and (not isinstance(preset, str) or preset not in method.presets):
        raise unknown("train.preset", str(preset), ["default", *method.presets])
    kept = {
        key: value for key, value in flattened(stored["train"] if stored else {}).items() if key in KEPT_ON_RESUMING
    }
    settings = validated(
        method.settings, nested({**method.defaults, **method.presets.get(preset, {}), **kept, **own}), "train."
    )
    refuse_idle(settings, own)
    # The shards are part of the arithmetic, so a resumed run keeps its own on any machine.
    shards = settings.shards or (
        stored["train"]["shards"] if stored else shards_for(settings.worlds, LEAST_WORLDS_PER_SHARD)
    )
    if settings.worlds % shards:
        raise InputError(f"train.worlds = {settings.worlds} must be a multiple of train.shards = {shards}")
    return settings.model_copy(update={"shards": shards})


def recent_success(rows: list[Row]) -> str:
    """Over the last hundred or so training episodes, exploration included."""
    episodes = successes = 0.0
    for row in reversed(rows):
        if row["episodes"]:
            episodes, successes = episodes + row["episodes"], successes + row["episodes"] * row["success"]
        if episodes >= RECENT_EPISODES:
            break
    return f"success {percent(successes / episodes)}" if episodes else "no episode has ended yet"
