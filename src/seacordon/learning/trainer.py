"""The one trainer: it iterates a method's runners in turn, and logs, validates and saves."""

import contextlib
import math
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from seacordon.episodes.metrics import measures
from seacordon.episodes.rollout import joined, play
from seacordon.errors import DivergedError, InputError
from seacordon.learning import run_directory
from seacordon.learning.checkpoint import checkpoint_header, load_checkpoint, save_checkpoint
from seacordon.learning.methods import Method, TrainSettings
from seacordon.learning.run_directory import Row
from seacordon.learning.runner import Runner, RunnerState
from seacordon.plugins.calling import raise_faults
from seacordon.plugins.plugin import plugins_in
from seacordon.policies.policy import AbstractStored
from seacordon.policies.weights import POLICY_FILE, save_policy
from seacordon.scenario.schema import Scenario

SAVE_EVERY_S = 20.0
SAVING_SHARE = 0.03  # of the time at most, which matters once a replay is large
_ITERATIONS = "turns"  # their count's key in a window of sums, which checkpoints store
_COUNTS = ("episodes", "success", "ringed", "time_s", "return")


@dataclass(frozen=True)
class Job:
    method: Method
    scenario: Scenario  # with the method's stages filled in
    settings: TrainSettings
    seed: int
    steps: int
    folder: Path
    made_by: dict[str, Any]
    period_s: float

    def policy(self, parts: Sequence[Any]) -> AbstractStored:
        """From each runner's own."""
        return replace(self.method.policy(parts), period_s=self.period_s)


class Trainer:
    def __init__(self, job: Job) -> None:
        self.job = job
        specs = job.method.runners(job.scenario, job.settings)
        self.runners = [Runner(spec, number, job.seed, job.settings.shards or 1) for number, spec in enumerate(specs)]
        self.plugins = plugins_in([spec.envs for spec in specs])
        self.states: list[RunnerState] = []
        self.steps, self.seconds = 0, 0.0
        self.window: dict[str, float] = defaultdict(float)  # sums since the last row of metrics
        self.rows: list[Row] = []

    def run(self, report: Callable[[int, list[Row]], None]) -> None:
        """Train up to the job's steps. Ctrl-C saves, then raises KeyboardInterrupt."""
        began = time.monotonic()
        self._restore()
        earlier, save_at = self.seconds, began + SAVE_EVERY_S
        with _deferred_interrupt() as interrupted:
            while self.steps < self.job.steps and not interrupted.is_set():
                before = self.steps
                self._iterate()
                self.seconds = earlier + time.monotonic() - began
                self._log(before)
                report(self.steps, self.rows)
                if (now := time.monotonic()) > save_at:
                    self._save()
                    save_at = now + max(SAVE_EVERY_S, (time.monotonic() - now) / SAVING_SHARE)
            self._save()
        if interrupted.is_set():
            raise KeyboardInterrupt

    def policy(self) -> AbstractStored:
        return self.job.policy([runner.policy(state) for runner, state in zip(self.runners, self.states, strict=True)])

    def _iterate(self) -> None:
        for number, runner in enumerate(self.runners):
            self.states[number], sums = runner.iterate(self.states[number])
            raise_faults(self.plugins, sums)
            prefix = f"{runner.spec.name}/".lstrip("/")
            for name, values in sums.items():
                if not np.isfinite(values).all():
                    raise self._diverged(prefix + name)
                self.window[prefix + name] += float(values.sum() if _is_count(name) else values.mean())
            self.steps += runner.spec.steps_per_iteration()
        self.window[_ITERATIONS] += 1

    def _diverged(self, what: str) -> DivergedError:
        return DivergedError(
            f"training stopped at step {self.steps:,}: {what} is not finite. The last checkpoint is untouched. "
            "Lower the learning rate, or check the reward."
        )

    def _log(self, steps_before: int) -> None:
        def due(every: int) -> bool:
            return every > 0 and self.steps // every > steps_before // every

        validating = due(self.job.settings.validate_every)
        if validating or due(self.job.settings.log_every):
            self.rows.append(self._row() | (self._validate() if validating else {}))
            self.window.clear()
        if validating and _merit(self.rows[-1]) > max(map(_merit, self.rows[:-1]), default=_merit({})):
            self._save_policy(run_directory.BEST_FILE)

    def _row(self) -> Row:
        row, window = {"steps": float(self.steps), "seconds": round(self.seconds, 1)}, self.window
        for key, value in sorted(window.items(), key=lambda item: item[0].count("/")):
            name, counted = key.rpartition("/")[2], _is_count(key)
            over = key.removesuffix(name) + ("success" if name == "time_s" else "episodes") if counted else _ITERATIONS
            row[key] = value if counted and name == "episodes" else value / window[over] if window[over] else math.nan
        del row[_ITERATIONS]
        return row

    def _validate(self) -> Row:
        job = self.job
        task, controller = job.method.trial(job.scenario, job.settings, self.policy())
        batches = play(task, controller, 0, range(job.settings.validation_episodes), use="validation")
        measured: Any = measures(job.scenario, joined([batch.tally for batch in batches]), False)
        times = measured["time_s"][measured["success"]]
        return {
            "validation/success": float(measured["success"].mean()),
            "validation/ringed": float(measured["ringed"].mean()),
            "validation/time_s": float(np.median(times)) if len(times) else math.nan,
        }

    def _save_policy(self, name: str) -> None:
        job, policy = self.job, self.policy()
        stages = job.scenario.control.model_dump(exclude_none=True)
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(policy)):
            raise self._diverged("a weight")  # the last update of an iteration shows in no loss until the next
        save_policy(job.folder / name, policy, stages, job.made_by | {"steps": self.steps})

    def _save(self) -> None:
        """The checkpoint goes last, so that whatever it counts is on disk already."""
        job = self.job
        self._save_policy(POLICY_FILE)
        run_directory.write_rows(job.folder, self.rows + ([self._row()] if self.window else []))
        header = {"steps": self.steps, "seconds": self.seconds, "window": self.window, "rows": len(self.rows)}
        save_checkpoint(job.folder, header, self.runners, self.states)

    def _restore(self) -> None:
        if (header := checkpoint_header(self.job.folder)) is None:
            self.states = [runner.start() for runner in self.runners]
            return
        self.states = load_checkpoint(self.job.folder, header, self.runners)
        self.steps, self.seconds = header["steps"], header["seconds"]
        self.window.update(header["window"])
        self.rows = run_directory.read_rows(self.job.folder)[: header["rows"]]
        if len(self.rows) < header["rows"] and self.job.settings.validate_every:
            raise InputError(
                f"{self.job.folder / run_directory.METRICS_FILE} has {len(self.rows)} of its {header['rows']} rows, "
                f"so a worse policy could replace {run_directory.BEST_FILE}. Restore it to resume."
            )


def _is_count(key: str) -> bool:
    """Summed over episodes, where every other figure is averaged over iterations."""
    group, _, name = key.rpartition("/")
    return name in _COUNTS and not group.endswith(("reward", "loss"))


def _merit(row: Row) -> tuple[float, float]:
    """Validation success, then speed. A row without validation has the least."""
    success, time_s = np.nan_to_num([row.get(f"validation/{name}", -1.0) for name in ("success", "time_s")], nan=-1.0)
    return float(f"{success:.6g}"), -float(f"{time_s:.6g}")  # as precisely as a resumed run reads them


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM wait for the iteration to end, since its inputs are being overwritten."""
    interrupted = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda *_: interrupted.set()) for number in signals}
    try:
        yield interrupted
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
