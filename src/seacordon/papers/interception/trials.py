"""The trials behind the interception paper's tables and figures, and those that remove one part at a time."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from seacordon.assembly.controllers import assemble
from seacordon.assembly.task import Task, as_arrays
from seacordon.control.controller import Controller
from seacordon.control.supervisors import SlowDown
from seacordon.episodes import metrics
from seacordon.episodes.arrays import Log
from seacordon.episodes.log import make_log
from seacordon.episodes.rollout import joined, play
from seacordon.episodes.statistics import share_difference
from seacordon.papers.interception.earliest_meeting import earliest_meeting
from seacordon.papers.interception.policy import TwoStagePolicy
from seacordon.policies.weights import POLICY_FILE, SHIPPED, load_policy
from seacordon.progress import progress_bar
from seacordon.runtime import devices, structure_of
from seacordon.scenario.load import Loaded, load
from seacordon.storage.cache import Groups, ResultCache
from seacordon.studies.ablation import OneCompensator, OneGuidance
from seacordon.studies.course_keeping import Passages, course_keeping
from seacordon.studies.fingerprint import fingerprint
from seacordon.studies.train import train
from seacordon.targets.avoidance import RoundObstacles
from seacordon.targets.pipeline import TargetPipeline
from seacordon.targets.scripted import Burst, Escape, Straight
from seacordon.world.batch import FAR

GROUPS, GROUP_RUNS, SEED = 5, 30, 0
RUNS = GROUPS * GROUP_RUNS
COMPILERS = 2  # programs compiled at once; each takes about a gigabyte

NAVIGATE = ("navigate-6v3", "navigate-9v4", "navigate-5v3")
RING = ("ring-3v1", "ring-5v1")
GUARD = ("guard-5v1", "guard-6v2", "guard-9v3")
MAIN, WIDE, WAVES = "guard-6v2", "guard-6v2-5km", "guard-waves"
OURS, LINEAR, LEARNED = "two-stage", "two-stage, linear reward", "learned"
CYCLES = ("limit-cycle", "limit-cycle-bounded")
ESCAPES = ("escape-along", "escape-random")
REMOVALS = ("no predictor", "no compensator", "no slow-down", "no navigation stage", "no ring stage")
CYCLE_REMOVALS = (("no predictor",), ("no compensator",), ("no predictor", "no compensator"))
WEIGHTS = {OURS: SHIPPED / "two-stage.safetensors", LINEAR: SHIPPED / "two-stage.linear-reward.safetensors"}
LOGGED = ("scenario", "time", "rows", "boat_state", "boat_stage", "target_position", "target_present")
_SETTINGS: dict[str, dict[str, Any]] = {
    **{name: {"targets.behaviour": name} for name in ESCAPES},
    "no predictor": {"control.predictor": False},
    "no threat order": {"control.assignment": "in-turn"},
    "safety filter": {"control.safety": True},
}

TrialKey = tuple[str, ...]  # a scenario, a controller, then any changes


@dataclass(frozen=True)
class Trial:
    measures: metrics.Measures
    log: Log | None = None  # the LOGGED arrays of every run, where a figure needs them
    first: Log | None = None  # of the first run, where it is shown


@dataclass(frozen=True)
class InterceptionResults:
    trials: Mapping[TrialKey, Trial]
    passages: Mapping[tuple[str, str], Passages]
    bounds: Mapping[str, tuple[np.ndarray, np.ndarray]]  # the least time and greatest stand-off of each run
    rivals: tuple[str, ...]  # of `two-stage`, in the guard-6v2 family
    retrained: bool

    def values(self, metric: str, *case: str) -> np.ndarray:
        found = self.trials[case].measures[metric]
        assert found is not None
        return found

    def pooled(self, metric: str, cases: Iterable[TrialKey]) -> np.ndarray:
        return np.concatenate([self.values(metric, *case) for case in cases])

    def best_cycle(self, scenario: str, *changes: str) -> TrialKey:
        """The quicker limit cycle, unless it clearly succeeds less often."""
        cycles = [(scenario, cycle, *changes) for cycle in CYCLES]
        quicker, slower = sorted(cycles, key=lambda case: np.nanmean(self.values("time_s", *case)))
        surplus = share_difference(self.values("success", *quicker), self.values("success", *slower))["high"]
        return slower if surplus is not None and surplus < 0 else quicker

    def ring_turning(self, scenario: str, controller: str) -> np.ndarray:
        """Each run's RMS change of heading from step to step, over boats in the ring stage [degrees]."""
        log = self.trials[scenario, controller].log
        assert log is not None
        turns = np.angle(np.exp(1j * np.diff(log["boat_state"][..., 2], axis=1)), deg=True)
        counted = _real_steps(log)[..., None] & (log["boat_stage"][:, :-1] > 0)
        return np.sqrt((turns**2 * counted).sum((1, 2)) / np.maximum(counted.sum((1, 2)), 1))

    def imbalance_changes(self) -> np.ndarray:
        """The size of Eq 41's change in F at every step of the ring scenarios, whose boats are all one team."""
        changes = []
        for scenario in RING:
            log = self.trials[scenario, OURS].log
            assert log is not None
            offsets = log["boat_state"][..., :2] - log["target_position"][:, :, :1]
            resultant = (offsets / np.linalg.norm(offsets, axis=-1, keepdims=True)).sum(2)
            changes.append(np.abs(np.diff((resultant**2).sum(-1) / offsets.shape[2]))[_real_steps(log)])
        return np.concatenate(changes)


def _real_steps(log: Log) -> np.ndarray:
    return np.arange(len(log["time"]) - 1) < log["rows"][:, None] - 1


def cases(rivals: tuple[str, ...]) -> Iterator[TrialKey]:
    yield from ((scenario, OURS) for scenario in (*NAVIGATE, *RING, *GUARD, WIDE, WAVES))
    yield from ((scenario, OURS, escape) for scenario in (*GUARD, WIDE) for escape in ESCAPES)
    yield from ((MAIN, OURS, change) for change in (*REMOVALS, "safety filter"))
    yield WAVES, OURS, "no threat order"
    yield from ((scenario, LINEAR) for scenario in RING)
    yield from ((scenario, cycle) for scenario in GUARD if scenario != MAIN for cycle in CYCLES)
    yield from ((MAIN, cycle, *changes) for cycle in CYCLES for changes in CYCLE_REMOVALS)
    for rival in rivals:
        for scenario in (MAIN, WIDE):
            yield from ((scenario, rival, *escape) for escape in ((), *zip(ESCAPES)))


def measure(folder: Path, *, retrain: bool, progress: bool) -> InterceptionResults:
    """Every case meets the same starts, weather and noise, run by run, and is kept in `folder` once played."""
    weights = _trained(folder, progress) if retrain else WEIGHTS
    rivals = (*CYCLES, LEARNED)
    staged = {case: assembled(case, weights) for case in cases(rivals)}
    programs: dict[Any, list[TrialKey]] = {}
    for case, (_, *parts) in staged.items():
        programs.setdefault(structure_of(parts), []).append(case)

    trials: dict[TrialKey, Trial] = {}
    cache = ResultCache(folder)
    with progress_bar("playing", len(staged), progress) as update:

        def play_all(alike: list[TrialKey]) -> None:
            for case in alike:
                mark = fingerprint(*staged[case], case, SEED, RUNS)
                trials[case] = Trial(**cache.once(mark, functools.partial(_trial, case, *staged[case])))
                update(len(trials), ", ".join(case))

        _in_threads(play_all, sorted(programs.values(), key=len, reverse=True))
    policy = load_policy(weights[OURS])[0]
    assert isinstance(policy, TwoStagePolicy)
    bounds = {scenario: _bound(trials[scenario, OURS], staged[scenario, OURS][1]) for scenario in (*GUARD, WIDE)}
    return InterceptionResults(trials, course_keeping(policy.compensator, RUNS, SEED), bounds, rivals, retrain)


def assembled(case: TrialKey, weights: Mapping[str, Path] = WEIGHTS) -> tuple[Loaded, Task, Controller]:
    """Compiling costs more than playing, so parts are switched off by a number wherever they can be."""
    name, controller, *changes = case
    scenario = load(name, {key: value for change in changes for key, value in _SETTINGS.get(change, {}).items()})
    task, chain = assemble(scenario.settings, weights.get(controller, controller))
    guidance, pipeline = chain.guidance, chain.pipeline
    if isinstance(task.behaviour, Straight):  # an escape that nothing sets off
        escape = Escape(0.0, Burst(0.0, 0.0), 0.0, np.False_)
        avoidance = (RoundObstacles(task.layout.obstacles.number),)
        task = replace(task, behaviour=escape, target_pipeline=TargetPipeline(avoidance, None))
    if controller in CYCLES:
        laws = tuple(assemble(scenario.settings, cycle)[1].guidance for cycle in CYCLES)
        guidance = OneGuidance(laws, CYCLES.index(controller))
    for change, radius in (("no navigation stage", FAR), ("no ring stage", 0.0)):
        if change in changes:
            assert isinstance(guidance, TwoStagePolicy)
            guidance = replace(guidance, switch_at=as_arrays(radius), back_at=as_arrays(radius))  # type: ignore[arg-type]
    if "no slow-down" in changes:
        supervisors = (
            replace(supervisor, within_m=0.0) if isinstance(supervisor, SlowDown) else supervisor
            for supervisor in pipeline.supervisors
        )
        pipeline = replace(pipeline, supervisors=tuple(supervisors))
    if pipeline.compensator is not None:
        pipeline = replace(
            pipeline, compensator=OneCompensator((pipeline.compensator,), int("no compensator" not in changes))
        )
    return scenario, *as_arrays((task, Controller(guidance, pipeline)))


def _trained(folder: Path, progress: bool) -> dict[str, Path]:
    runs = {OURS: ("sigmoid", {}), LINEAR: ("linear", {"train.env.reward": "cordon-linear"})}
    return {
        name: train(MAIN, OURS, out=folder / out, resume=True, overrides=changes, progress=progress).folder
        / POLICY_FILE
        for name, (out, changes) in runs.items()
    }


def _in_threads(work: Callable[[list[TrialKey]], None], groups: list[list[TrialKey]]) -> None:
    pool = ThreadPoolExecutor(min(COMPILERS, len(devices())))
    try:
        list(pool.map(work, groups))
    finally:
        for group in groups:  # after Ctrl-C or an error, each thread stops at the end of its case
            group.clear()
        pool.shutdown(cancel_futures=True)


def _trial(case: TrialKey, scenario: Loaded, task: Task, controller: Controller) -> Groups:
    name, who, *changes = case
    whole = who in (OURS, LINEAR) and not changes and name in (*RING, *GUARD, WIDE)
    shown = (not changes and name in (NAVIGATE[0], *RING, MAIN)) or case == (GUARD[0], OURS, ESCAPES[0])
    batches = list(play(task, controller, SEED, range(RUNS), record=whole))
    first = list(play(task, controller, SEED, [0], record=True)) if shown else None
    tally = joined([batch.tally for batch in batches])
    log = make_log(scenario, task, who, SEED, batches) if whole else None
    return {
        "measures": metrics.measures(scenario.settings, tally, controller.pipeline.safety is not None),
        "log": log and {name: log[name] for name in LOGGED},
        "first": first and make_log(scenario, task, who, SEED, first),
    }


def _bound(trial: Trial, task: Task) -> tuple[np.ndarray, np.ndarray]:
    assert trial.log is not None
    hull = task.physics.hull
    return earliest_meeting(trial.log, float(hull.max_thrust / hull.damping_u))
