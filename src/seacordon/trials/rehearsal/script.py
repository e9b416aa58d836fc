"""What the simulated boats are told before they sail."""

from pathlib import Path
from typing import NamedTuple

from seacordon.formats.geodesy import LocalFrame
from seacordon.world.disturbance import Disturbance
from seacordon.world.spawn import Layout
from seacordon.world.state import Physics

TICK_S = 0.05
FAULTS = ("silent", "deaf", "cut", "piloted")  # it is not heard; it does not hear; both; its pilot puts it in HOLD


class Fault(NamedTuple):
    kind: str
    boat: int
    at_s: float


class Script(NamedTuple):
    physics: Physics
    layout: Layout
    disturbance: Disturbance | None  # sampled at each tick
    seed: int
    frame: LocalFrame
    key: bytes | None
    loss: float
    faults: list[Fault]
    ardurover: Path | None
