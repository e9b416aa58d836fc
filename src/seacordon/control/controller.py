"""A controller is a chain of stages: guidance, then the pipeline."""

from typing import Any

import equinox as eqx
from jax import Array

from seacordon.control.autopilot import LoadObserver
from seacordon.control.guidance import AbstractGuidance
from seacordon.control.pipeline import Pipeline
from seacordon.sensing.picture import Picture, Setup
from seacordon.world.hull import Inputs
from seacordon.world.outside_autopilot import Order
from seacordon.world.rng import Rng

Memory = tuple[Any, LoadObserver]


class Controller(eqx.Module):
    guidance: AbstractGuidance
    pipeline: Pipeline

    def init(self, key: Rng, setup: Setup) -> Memory:
        return self.guidance.init(key, setup), self.pipeline.autopilot.start(key.low.shape)

    def act(self, memory: Memory, picture: Picture) -> tuple[Memory, Inputs | Order, Array]:
        """The new memory, what the boat is given, and where the safety filter stepped in."""
        guidance_memory, command = self.guidance.act(memory[0], picture)
        observer, inputs, filtered = self.pipeline(memory[1], picture, command)
        return (guidance_memory, observer), inputs, filtered
