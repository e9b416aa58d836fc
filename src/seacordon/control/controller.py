"""A controller is a chain of stages: guidance, then the helm."""

from typing import Any

import equinox as eqx
from jax import Array

from seacordon.control.autopilot import Trim
from seacordon.control.guidance import AbstractGuidance
from seacordon.control.helm import Helm
from seacordon.sensing.picture import Picture, Setup
from seacordon.world.hull import Inputs
from seacordon.world.noise import Stream

Memory = tuple[Any, Trim]


class Controller(eqx.Module):
    guidance: AbstractGuidance
    helm: Helm

    def init(self, key: Stream, setup: Setup) -> Memory:
        return self.guidance.init(key, setup), self.helm.autopilot.start(key.low.shape)

    def act(self, memory: Memory, picture: Picture) -> tuple[Memory, Inputs, Array]:
        """The new memory, the hull's inputs, and where the safety filter stepped in."""
        guidance_memory, command = self.guidance.act(memory[0], picture)
        trim, inputs, filtered = self.helm(memory[1], picture, command)
        return (guidance_memory, trim), inputs, filtered
