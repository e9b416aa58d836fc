"""Validating a policy, and keeping the best one in the training folder.

Validations fall on a schedule, and the last weights get one more. A longer run never has those, so the best of the
schedule is kept in a file of its own, and a resumed run ends with the same best weights as an unbroken one.
"""

import abc
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seacordon.assembly.task import Task
from seacordon.control.controller import Controller
from seacordon.episodes.metrics import measures
from seacordon.episodes.rollout import joined, play
from seacordon.errors import InputError
from seacordon.learning.job import Job
from seacordon.learning.run_directory import Row
from seacordon.learning.runner import RunnerState
from seacordon.policies.policy import AbstractPolicy
from seacordon.policies.weights import BEST_FILE, load_weights, made_by
from seacordon.scenario.schema import Scenario
from seacordon.storage.atomic import write_atomic

SCHEDULED_FILE = "best-scheduled.safetensors"
_SCORES = ("success", "ringed", "time_s")


def validate(job: Job, policy: AbstractPolicy) -> Row:
    """The boats' scores, over the same episodes each time, in every scenario that the policy trains in."""
    scenarios, episodes = job.settings.scenarios(job.scenario), job.settings.validation_episodes
    return scores_of([trial(each, *job.method.trial(each, job.settings, policy), episodes) for each in scenarios])


def trial(scenario: Scenario, task: Task, controller: Controller, episodes: int, seed: int = 0) -> dict[str, Any]:
    """The measures of each of some episodes that neither training nor evaluation plays."""
    batches = play(task, controller, seed, range(episodes), use="validation")
    return measures(scenario, joined([batch.tally for batch in batches]), False)


def scores_of(found: Sequence[dict[str, Any]]) -> Row:
    success, ringed, time_s = (np.concatenate([each[name] for each in found]) for name in _SCORES)
    median = float(np.median(time_s[success])) if success.any() else math.nan
    return {"success": float(success.mean()), "ringed": float(ringed.mean()), "time_s": median}


def merit(scores: Row, for_targets: bool) -> tuple[float, ...]:
    """Greater is better: the boats' success, then their speed, then their rings. The targets want the opposite."""
    boats = scores["success"], -scores["time_s"] if scores["success"] else 0.0, scores["ringed"]
    return tuple(-score for score in boats) if for_targets else boats


class AbstractCoach(abc.ABC):
    """Judges the policies as they learn, and keeps the best. `parts` has each runner's own."""

    def begin(self, parts: Sequence[Any], steps: int) -> None:
        """Before the first iteration, of a new run or a resumed one."""
        return

    @abc.abstractmethod
    def offer_scheduled(self, parts: Sequence[Any], steps: int) -> Row:
        """The scores, for the log."""

    def carried_on(self, states: list[RunnerState], steps: int) -> list[RunnerState]:
        """What the runners go on from, after a scheduled validation."""
        return states

    @abc.abstractmethod
    def offer_last(self, parts: Sequence[Any], steps: int) -> None:
        """After the last iteration. It must not change what a resumed run does."""


class BestWeights(AbstractCoach):
    """Each file records its own scores, so it is right whenever the run is stopped. A tie goes to the newer."""

    def __init__(self, job: Job) -> None:
        self._job, self._best, self._scheduled = job, job.folder / BEST_FILE, job.folder / SCHEDULED_FILE

    def offer_scheduled(self, parts: Sequence[Any], steps: int) -> Row:
        policy = self._job.policy(parts)
        scores = validate(self._job, policy)
        if self._is_best(scores):
            self._save(self._scheduled, policy, steps, scores)
            write_atomic(self._best, self._scheduled.read_bytes())
        return scores

    def offer_last(self, parts: Sequence[Any], steps: int) -> None:
        """Before the first validation there is nothing to compare, and the folder stands for its last weights."""
        if not (self._best.exists() or self._scheduled.exists()):
            return
        policy = self._job.policy(parts)
        if self._is_best(scores := validate(self._job, policy)):
            self._save(self._best, policy, steps, scores)
        else:
            write_atomic(self._best, self._scheduled.read_bytes())

    def _is_best(self, scores: Row) -> bool:
        if not self._scheduled.exists():
            if not self._best.exists():
                return True
            earlier = load_weights(self._best)[0]  # the first release recorded no scores with it
            self._save(self._scheduled, earlier, made_by(self._best).get("steps", 0), validate(self._job, earlier))
            write_atomic(self._best, self._scheduled.read_bytes())
        for_targets = self._job.method.for_targets
        try:
            return merit(scores, for_targets) >= merit(made_by(self._scheduled)["validation"], for_targets)
        except (KeyError, TypeError):
            raise InputError(f"{self._scheduled} records no validation. Remove it to resume.") from None

    def _save(self, path: Path, policy: AbstractPolicy, steps: int, scores: Row) -> None:
        known = {name: score for name, score in scores.items() if not math.isnan(score)}  # JSON has no NaN
        self._job.save(path, policy, {"steps": steps, "validation": known})
