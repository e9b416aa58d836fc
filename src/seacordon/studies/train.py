"""Training a policy into a folder."""

import contextlib
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seacordon.errors import InputError, require, unknown
from seacordon.learning import folder as files
from seacordon.learning.folder import Row
from seacordon.learning.methods import METHODS, Method, TrainSettings
from seacordon.learning.tensorboard import events
from seacordon.learning.trainer import Job, Trainer
from seacordon.notebook import Shown
from seacordon.progress import progress_bar
from seacordon.runtime import shards_for
from seacordon.scenario.controllers import with_stages
from seacordon.scenario.fields import refuse_idle, validated
from seacordon.scenario.load import Loaded, Overrides, Source, load, nested, parse_overrides
from seacordon.scenario.own import own_parts
from seacordon.storage import claim
from seacordon.studies import tables
from seacordon.world.noise import checked_seed

LEAST_WORLDS_PER_SHARD = 16
RECENT_EPISODES = 100


@dataclass(frozen=True)
class Training(Shown):
    """A training folder. Pass it, or its path, wherever a controller is wanted."""

    folder: Path
    settings: dict[str, Any]
    metrics: dict[str, np.ndarray]

    def __fspath__(self) -> str:
        return str(self.folder)

    def table(self) -> tables.Table:
        """The training log, a row for each time that it was written."""
        return tables.pandas().DataFrame(self.metrics)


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
    loaded, changes = checked_request(scenario, method, steps, overrides, tensorboard)
    return train_loaded(
        loaded,
        changes,
        method,
        out=out,
        steps=steps,
        seed=seed,
        resume=resume,
        progress=progress,
        tensorboard=tensorboard,
    )


def checked_request(
    scenario: Source, method: str, steps: int | None, overrides: Overrides, tensorboard: bool
) -> tuple[Loaded, dict[str, Any]]:
    """The scenario as read from its files, and all the overrides."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if steps is not None and (isinstance(steps, bool) or not isinstance(steps, int) or steps < 1):
        raise InputError(f"steps must be a whole number above 0, not {steps!r}")
    if tensorboard:
        require("tensorboard", "writing TensorBoard events", "tensorboardX")
    changes = parse_overrides(overrides)
    parts = own_parts(changes)
    changes |= {key: part.name for key, part in parts.items()}
    loaded = load(scenario, {key: value for key, value in changes.items() if not key.startswith("train.")} | parts)
    return loaded, changes


def train_loaded(
    loaded: Loaded,
    changes: dict[str, Any],
    method: str,
    *,
    out: str | os.PathLike[str],
    steps: int | None,
    seed: int,
    resume: bool,
    progress: bool,
    tensorboard: bool,
) -> Training:
    chosen, folder = METHODS[method], Path(out)
    own = {key.removeprefix("train."): value for key, value in changes.items() if key.startswith("train.")}
    staged, seed = with_stages(loaded.settings, chosen.stages), checked_seed(seed)

    with claim(folder, "train", resume=resume):
        stored = files.read_settings(folder)
        settings = _settings(chosen, own, stored)
        steps = steps or (stored or {}).get("steps", chosen.steps)
        arguments = Loaded(loaded.name, {**loaded.overrides, **changes}, loaded.settings).arguments()
        command = f"seacordon train {arguments} --method {shlex.quote(method)} --steps {steps} --seed {seed}"
        record = {"command": command, "method": method, "seed": seed, "steps": steps, "versions": files.versions()}
        record |= {"train": settings.model_dump(mode="json"), "scenario": staged.resolved()}
        if stored is not None:
            files.check_same_run(folder, stored, record)
        trainer = Trainer(Job(chosen, staged, settings, seed, steps, folder, {"command": command}))
        files.write_settings(folder, record)
        with (
            progress_bar(f"training {method}", steps, progress) as update,
            events(folder) if tensorboard else contextlib.nullcontext(lambda rows: None) as write_events,
        ):

            def report(done: int, rows: list[Row]) -> None:
                update(done, recent_success(rows))
                write_events(rows)

            trainer.run(report)
            write_events(files.read_rows(folder))
    return Training(folder, record, files.read_metrics(folder))


def _settings(method: Method, own: Mapping[str, Any], stored: dict[str, Any] | None) -> TrainSettings:
    own = dict(own)
    preset = own.pop("preset", "default")
    if preset != "default" and (not isinstance(preset, str) or preset not in method.presets):
        raise unknown("train.preset", str(preset), ["default", *method.presets])
    settings = validated(
        method.settings, nested({**method.defaults, **method.presets.get(preset, {}), **own}), "train."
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
    return f"success {successes / episodes:.0%}" if episodes else "no episode has ended yet"
