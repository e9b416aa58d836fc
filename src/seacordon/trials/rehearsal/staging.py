"""The shore's hold on a rehearsal. The boats sail in lock step with it, so a slow machine changes no result."""

from __future__ import annotations

import contextlib
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from seacordon.assembly.build import build, disturbance_of
from seacordon.errors import InputError
from seacordon.formats.geodesy import LocalFrame
from seacordon.scenario.schema import Scenario
from seacordon.trials.rehearsal.script import FAULTS, TICK_S, Fault, Script
from seacordon.trials.wires import Address, Wire

FASTEST = 1000.0


class Rehearsal(contextlib.ExitStack):
    def __init__(
        self,
        s: Scenario,
        seed: int,
        frame: LocalFrame,
        key: bytes | None = None,
        ardurover: str | os.PathLike[str] | None = None,
        speedup: float | None = None,
        faults: Sequence[str] = (),
    ) -> None:
        super().__init__()
        if speedup is not None and not 0.1 <= speedup <= FASTEST:
            raise InputError(f"--speedup must be from 0.1 to {FASTEST:g}, not {speedup}")
        if ardurover is not None and not (Path(ardurover).is_file() and os.access(ardurover, os.X_OK)):
            raise InputError(f"--ardurover: {ardurover} is not a program")
        planned, task = [_fault(text, s.boats.count) for text in faults], build(s)
        gusts = disturbance_of(s, TICK_S)
        loss, program = s.links.loss if s.links else 0.0, Path(ardurover).resolve() if ardurover else None
        self._script = Script(task.physics, task.layout, gusts, seed, frame, key, loss, planned, program)
        self._ticks, self._began, self._tick_wall_s, self._due = 0, False, TICK_S / (speedup or 1.0), 0.0

    def __enter__(self) -> Rehearsal:
        ours, theirs = socket.socketpair()
        with contextlib.ExitStack() as handed_over:
            ends = [handed_over.enter_context(theirs)]
            for _ in range(self._script.layout.boats.number):
                ends.append(handed_over.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM)))
                ends[-1].bind(("127.0.0.1", 0))
            self.addresses = [Address("udpout", *end.getsockname()) for end in ends[1:]]
            descriptors = [end.fileno() for end in ends]
            apart = ["--apart"] * bool(self._script.ardurover)
            command = [sys.executable, "-m", "seacordon.trials.rehearsal", *map(str, descriptors), *apart]
            self.enter_context(subprocess.Popen(command, pass_fds=descriptors, start_new_session=True))
        self._boats = self.enter_context(Connection(ours.detach()))
        self._tell(self._script)
        return self

    def begin(self) -> None:
        """Faults are timed from now, and the clock keeps to its pace."""
        self._began = True

    def now(self) -> float:
        return self._ticks * TICK_S

    def wait(self, wires: Sequence[Wire] = ()) -> None:
        if self._began:
            time.sleep(max(self._due - time.monotonic(), 0.0))
            self._due = max(self._due, time.monotonic() - self._tick_wall_s) + self._tick_wall_s
        self._truth = self._tell(self._began)
        self._ticks += 1

    def truth(self) -> np.ndarray:
        return np.asarray(self._truth)

    def _tell(self, what: object) -> Any:
        try:
            self._boats.send(what)
            answer = self._boats.recv()
        except (EOFError, OSError):
            answer = InputError("the process of the simulated boats has died")
        if isinstance(answer, InputError):
            raise answer
        return answer


def _fault(text: str, boats: int) -> Fault:
    match = re.fullmatch(rf"({'|'.join(FAULTS)}):(\d+)@(\d+\.?\d*)", text.strip().lower())
    if not match or not 1 <= int(match[2]) <= boats:
        raise InputError(
            f"a fault is KIND:BOAT@SECONDS, such as cut:2@60, and not {text!r}. "
            f"The kinds are {', '.join(FAULTS)}, and the boats 1 to {boats}."
        )
    return Fault(match[1], int(match[2]) - 1, float(match[3]))
