"""The cases of a sweep, and what became of each of their episodes, kept so that none is played twice."""

from __future__ import annotations

import functools
import hashlib
import inspect
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np

from seacordon.control.assignment import MinimumDistance
from seacordon.control.calling import parts_in
from seacordon.control.controller import Controller
from seacordon.episodes.play import joined, play
from seacordon.episodes.tally import Tally
from seacordon.episodes.verdict import CRAMPED_SHARE
from seacordon.errors import InputError
from seacordon.scenario.controllers import Choice, assemble
from seacordon.scenario.load import Loaded
from seacordon.scenario.sensing import searches
from seacordon.scenario.sensing_schema import ALL_KEPT
from seacordon.scenario.task import Task
from seacordon.storage import replacing
from seacordon.studies.workers import Workers
from seacordon.world.geometry import Vec
from seacordon.world.neighbours import SMALL_FLEET
from seacordon.world.noise import Padding
from seacordon.world.state import NEVER

FORMAT = 1
OUTCOMES = ("unplayed", "success", "breach", "timeout", "contact", "aground")
RESULT = np.dtype([("outcome", "u1"), ("culprit", "i2"), ("cramped", "?"), ("standoff_m", "f4")])
"""Of one episode. The culprit is the target that got through or was left unringed, or -1."""


@dataclass(eq=False)
class Case:
    """One fleet under one set of conditions."""

    scenario: Loaded
    task: Task
    controller: Controller
    seed: int
    results: np.ndarray = field(default_factory=lambda: np.zeros(0, RESULT))

    def successes(self, episodes: int) -> np.ndarray:
        return self.results["outcome"][:episodes] == OUTCOMES.index("success")

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with whatever could change a result: settings, files, weights, users' code or the release."""
        numbers = [zlib.crc32(np.asarray(leaf).tobytes()) for leaf in jax.tree.leaves((self.task, self.controller))]
        code = [_source(part.code) for part in _parts(self.task, self.controller)]
        stages = [type(self.controller.guidance).__name__, self.scenario.settings.resolved()]
        text = json.dumps([FORMAT, version("seacordon"), self.seed, numbers, code, stages])
        return hashlib.sha256(text.encode()).hexdigest()[:20]


class CaseMaker:
    """Makes cases that share one compiled program wherever they can."""

    def __init__(self, controller: Choice, largest_fleet: int) -> None:
        self._controller, self._largest = controller, largest_fleet
        self._own_guidance: Any = None

    def __call__(self, scenario: Loaded, seed: int) -> Case:
        settings = scenario.settings
        task, chain = assemble(settings, self._controller)
        if hasattr(chain.guidance, "part"):  # each copy of a user's code would be compiled afresh
            self._own_guidance = self._own_guidance or chain.guidance
            chain = replace(chain, guidance=self._own_guidance)
        # A search shares the sea out by the number of rows, and a user's code might count them too.
        if not (searches(settings) or _parts(task, chain)):
            size = min(self._largest, SMALL_FLEET, ALL_KEPT - settings.targets.count)
            task = padded(task, size) if size >= settings.boats.count else task
        return Case(scenario, task, chain, seed)


def _parts(task: Task, controller: Controller) -> list[Any]:
    own = getattr(controller.guidance, "part", None)
    foreign = not type(controller.guidance).__module__.startswith("seacordon.")
    return [*parts_in(task), *([own] if own else [_Code(controller.guidance)] if foreign else [])]


@dataclass(frozen=True)
class _Code:
    code: Any


def _source(code: Any) -> str:
    try:
        return inspect.getsource(inspect.getmodule(code) or code)
    except (OSError, TypeError):  # typed at a prompt
        return repr(code)


def padded(task: Task, size: int) -> Task:
    """The same episodes with rows for `size` boats. The extra ones lie far away, without power."""
    boats, assignment = task.layout.boats, task.assignment

    def longer(tree: Any) -> Any:
        return jax.tree.map(lambda leaf: np.resize(leaf, (size, 1)) if np.ndim(leaf) == 2 else leaf, tree)

    origin: Any = np.zeros((1, 1), np.float32)
    stations, region = longer((boats.stations or Vec(origin, origin), boats.region))
    boats = replace(boats, number=size, present=np.int32(boats.number), stations=stations, region=region)
    return replace(
        task,
        physics=replace(task.physics, hull=longer(task.physics.hull), padding=Padding(boats.present, size)),
        layout=replace(task.layout, boats=boats),
        assignment=replace(assignment, largest_team=size) if isinstance(assignment, MinimumDistance) else assignment,
        largest_team=size,
    )


class Sweep:
    """Plays cases on `workers`. With a folder, it keeps their results there and takes up those that it finds."""

    def __init__(self, workers: Workers, folder: Path | None, report: Callable[[int], None]) -> None:
        self.workers, self.folder, self.report = workers, folder, report
        self.played = 0
        self._shared: dict[Case, Any] = {}

    def play(self, wanted: Mapping[Case, int]) -> None:
        """See that the first so many episodes of each case have been played."""
        jobs, owners = [], []
        for case, episodes in wanted.items():
            if not len(case.results):
                case.results = self._kept(case)
            case.results = np.concatenate([case.results, np.zeros(max(episodes - len(case.results), 0), RESULT)])
            missing = np.flatnonzero(case.results["outcome"][:episodes] == 0)
            if len(missing) and case not in self._shared:
                self._shared[case] = self.workers.share((case.task, case.controller))
            for numbers in np.split(missing, np.flatnonzero(np.diff(missing // self.workers.episodes_per_job)) + 1):
                if len(numbers):
                    jobs.append((self._shared[case], case.seed, numbers))
                    owners.append(case)
        for number, results in self.workers.map(_play, jobs):
            owners[number].results[jobs[number][2]] = results
            self._keep(owners[number])
            self.played += len(results)
            self.report(self.played)

    def _kept(self, case: Case) -> np.ndarray:
        if self.folder is None or not (path := self.folder / f"{case.fingerprint}.npy").exists():
            return case.results
        try:
            results = np.load(path, allow_pickle=False)
            if results.dtype != RESULT or results.ndim != 1:
                raise ValueError("it holds something else")
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is damaged ({error}). Remove it, and that case is played again.") from None
        return results

    def _keep(self, case: Case) -> None:
        if self.folder is not None:
            self.folder.mkdir(exist_ok=True)
            with replacing(self.folder / f"{case.fingerprint}.npy") as file:
                np.save(file, case.results)


def _play(stages: tuple[Task, Controller], seed: int, episodes: Sequence[int]) -> np.ndarray:
    tally = joined([batch.tally for batch in play(*stages, seed, episodes)])
    return _results(tally, float(stages[0].physics.step_s))


def _results(tally: Tally, step_s: float) -> np.ndarray:
    t: Any = tally
    results, episodes = np.zeros(len(t.steps), RESULT), np.arange(len(t.steps))
    causes = {"aground": t.contact() & (t.contact_kind == 3), "contact": t.contact(), "breach": t.breach}
    causes["timeout"] = ~t.all_ringed()
    results["outcome"] = np.select([*causes.values()], [*map(OUTCOMES.index, causes)], OUTCOMES.index("success"))
    culprit = np.argmin(np.where(t.ringed_at < NEVER, np.inf, t.standoff), axis=0)
    results["culprit"] = np.where(t.breach | ~t.all_ringed(), culprit, -1)
    if t.cramped_s is not None:
        cramped = t.cramped_s[culprit, episodes] >= CRAMPED_SHARE * t.steps * step_s
        results["cramped"] = cramped & (results["culprit"] >= 0)
    results["standoff_m"] = t.standoff.mean(axis=0)
    return results
