"""Where work is done: in this process, or on the workers of a dask.distributed scheduler."""

from __future__ import annotations

import contextlib
import io
import pickle
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any

import numpy as np

from seacordon.assembly.task import Task
from seacordon.control.controller import Controller
from seacordon.episodes.rollout import Played, play
from seacordon.errors import InputError, WorkerError, require
from seacordon.plugins.plugin import Plugin

CONNECT_S = 10
EPISODES_PER_JOB = 256
LARGE_BYTES = 50_000  # an array of this size travels once, however many cases use it

Scheduler = Any  # an address such as "tcp://127.0.0.1:8786", a `distributed.Client`, or None for this process


class Workers:
    """This process, doing one job after another."""

    episodes_per_job = 2048

    def share(self, value: Any) -> Any:
        """What to pass to jobs in place of a value that many of them need."""
        return value

    def map(self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        """Each job's number and `function(*job)`, as they finish."""
        for number, job in enumerate(jobs):
            yield number, function(*job)

    def play(self, task: Task, controller: Controller, seed: int, episodes: int, record: bool) -> Iterator[Played]:
        """The first `episodes` of a seed, in batches that may come in any order."""
        return play(task, controller, seed, range(episodes), record=record)


class DaskWorkers(Workers):
    """The scheduler holds all that a job needs, so a worker reads no file, and one that dies loses only time."""

    episodes_per_job = EPISODES_PER_JOB

    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[int, tuple[np.ndarray, Any]] = {}  # holding an array keeps its id from being reused

    def share(self, value: Any) -> Any:
        import cloudpickle

        large: list[np.ndarray] = []

        class Packer(cloudpickle.Pickler):
            def persistent_id(self, item: Any) -> int | None:
                if isinstance(item, Plugin):  # the user's own module goes along, since workers cannot import it
                    module = sys.modules.get(getattr(item.code, "__module__", ""))
                    if module and "site-packages" not in (getattr(module, "__file__", None) or "site-packages"):
                        cloudpickle.register_pickle_by_value(module)
                if isinstance(item, np.ndarray) and item.nbytes >= LARGE_BYTES:
                    large.append(item)
                    return len(large) - 1
                return None

        Packer(packed := io.BytesIO()).dump(value)
        for array in large:
            if id(array) not in self._sent:
                self._sent[id(array)] = array, self._submit(_inflate, zlib.compress(pickle.dumps(array), 1))
        return self._submit(_unpack, packed.getvalue(), *(self._sent[id(a)][1] for a in large))

    def map(self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        from distributed import KilledWorker, as_completed

        numbers = {self._submit(function, *job): number for number, job in enumerate(jobs)}
        try:
            for future in as_completed(list(numbers), loop=self._client.loop):
                yield numbers.pop(future), future.result()
        except ModuleNotFoundError as error:
            raise WorkerError(
                f"a worker cannot import {error.name}. Install seacordon where the workers run."
            ) from None
        except KilledWorker:
            raise WorkerError("one job has killed several workers in turn. Do they have enough memory?") from None
        except CancelledError:
            raise WorkerError("the scheduler went away, or cancelled the work") from None

    def play(self, task: Task, controller: Controller, seed: int, episodes: int, record: bool) -> Iterator[Played]:
        assembled, each = self.share((task, controller)), self.episodes_per_job
        jobs = [(assembled, seed, first, min(first + each, episodes), record) for first in range(0, episodes, each)]
        return (batch for _, batches in self.map(_play, jobs) for batch in batches)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Sending large graph"
            )  # data that was scattered would die with its worker
            return self._client.submit(_on_this_release, version("seacordon"), function, *arguments, pure=False)


@contextlib.contextmanager
def workers_at(scheduler: Scheduler) -> Iterator[Workers]:
    """Nothing here listens on any port: it only connects to a scheduler that is running."""
    if scheduler is None:
        yield Workers()
        return
    require("cluster", "working through a scheduler", "distributed")
    from distributed import Client

    with contextlib.ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, Client):
            if not isinstance(scheduler, str) or not scheduler.strip():
                raise InputError(f"a scheduler is an address such as tcp://127.0.0.1:8786, not {scheduler!r}")
            try:
                client = Client(scheduler, timeout=CONNECT_S, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(f"cannot reach a scheduler at {scheduler}: {error}") from None
            stack.callback(client.close)
        if not client.nthreads():
            print("The scheduler has no workers yet. Waiting for one.", file=sys.stderr)
        for theirs in client.run(version, "seacordon", on_error="ignore").values():
            _check_release(version("seacordon"), theirs)
        yield DaskWorkers(client)


def _on_this_release(ours: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Every job checks, since a worker may join at any time."""
    _check_release(ours, version("seacordon"))
    return function(*arguments)


def _check_release(ours: str, theirs: str) -> None:
    if ours != theirs:
        raise WorkerError(f"a worker has seacordon {theirs}, and this machine has {ours}")


def _inflate(packed: bytes) -> np.ndarray:
    return pickle.loads(zlib.decompress(packed))


def _unpack(packed: bytes, *large: np.ndarray) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, number: int) -> np.ndarray:
            return large[number]

    return Unpacker(io.BytesIO(packed)).load()


def _play(assembled: tuple[Task, Controller], seed: int, first: int, last: int, record: bool) -> list[Played]:
    return list(play(*assembled, seed, range(first, last), record=record))
