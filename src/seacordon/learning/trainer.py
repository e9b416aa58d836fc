"""The one trainer: it iterates a method's runners in turn, and logs, validates and saves."""

import contextlib
import math
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from seacordon.errors import DivergedError
from seacordon.learning import run_directory
from seacordon.learning.checkpoint import checkpoint_header, load_checkpoint, save_checkpoint
from seacordon.learning.job import Job
from seacordon.learning.run_directory import Row
from seacordon.learning.runner import Runner, RunnerState
from seacordon.learning.validation import AbstractCoach, BestWeights
from seacordon.plugins.calling import raise_faults
from seacordon.plugins.plugin import plugins_in
from seacordon.policies.weights import POLICY_FILE

SAVE_EVERY_S = 20.0
SAVING_SHARE = 0.03  # of the time at most, which matters once a replay is large
_ITERATIONS = "turns"  # their count's key in a window of sums, which checkpoints store
_COUNTS = ("episodes", "success", "ringed", "time_s", "return")


class Trainer:
    def __init__(self, job: Job) -> None:
        self.job = job
        self._saved = checkpoint_header(job.folder)
        specs = job.method.runners(job.scenario, job.settings.resumed() if self._saved else job.settings)
        self.runners = [Runner(spec, number, job.seed, job.settings.shards or 1) for number, spec in enumerate(specs)]
        self.plugins = plugins_in([spec.envs for spec in specs])
        self.states: list[RunnerState] = []
        self.steps, self.seconds = 0, 0.0
        self.window: dict[str, float] = defaultdict(float)  # sums since the last row of metrics
        self.rows: list[Row] = []
        self.coach: AbstractCoach = job.method.coach(job, self.runners) if job.method.coach else BestWeights(job)

    def run(self, report: Callable[[int, list[Row]], None]) -> None:
        """Train up to the job's steps. Ctrl-C saves, then raises KeyboardInterrupt."""
        began = time.monotonic()
        self._restore()
        self.coach.begin(self.parts(), self.steps)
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
        if self.job.settings.validate_every:  # all is saved, so Ctrl-C need not wait for this
            self.coach.offer_last(self.parts(), self.steps)
        if interrupted.is_set():
            raise KeyboardInterrupt

    def parts(self) -> list[Any]:
        """Each runner's policy."""
        parts = [runner.policy(state) for runner, state in zip(self.runners, self.states, strict=True)]
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(parts)):
            raise self._diverged("a weight")  # the last update of an iteration shows in no loss until the next
        return parts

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

        validating = due(self.job.settings.validate_every or 0)
        if validating or due(self.job.settings.log_every):
            scores = self.coach.offer_scheduled(self.parts(), self.steps) if validating else {}
            self.rows.append(self._row() | {f"validation/{name}": score for name, score in scores.items()})
            self.window.clear()
        if validating:
            self.states = self.coach.carried_on(self.states, self.steps)

    def _row(self) -> Row:
        row, window = {"steps": float(self.steps), "seconds": round(self.seconds, 1)}, self.window
        for key, value in sorted(window.items(), key=lambda item: item[0].count("/")):
            name, counted = key.rpartition("/")[2], _is_count(key)
            over = key.removesuffix(name) + ("success" if name == "time_s" else "episodes") if counted else _ITERATIONS
            row[key] = value if counted and name == "episodes" else value / window[over] if window[over] else math.nan
        del row[_ITERATIONS]
        return row

    def _save(self) -> None:
        """The checkpoint goes last, so that whatever it counts is on disk already."""
        job = self.job
        job.save(job.folder / POLICY_FILE, job.policy(self.parts()), {"steps": self.steps})
        run_directory.write_rows(job.folder, self.rows + ([self._row()] if self.window else []))
        header = {"steps": self.steps, "seconds": self.seconds, "window": self.window, "rows": len(self.rows)}
        save_checkpoint(job.folder, header, self.runners, self.states)

    def _restore(self) -> None:
        if (header := self._saved) is None:
            self.states = [runner.start() for runner in self.runners]
            return
        self.states = load_checkpoint(self.job.folder, header, self.runners)
        self.steps, self.seconds = header["steps"], header["seconds"]
        self.window.update(header["window"])
        self.rows = run_directory.read_rows(self.job.folder)[: header["rows"]]


def _is_count(key: str) -> bool:
    """Summed over episodes, where every other figure is averaged over iterations."""
    group, _, name = key.rpartition("/")
    return name in _COUNTS and not group.endswith(("reward", "loss"))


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
