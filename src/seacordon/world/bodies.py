"""The things that move in a world besides its boats."""

import equinox as eqx
from jax import Array

from seacordon.world.geometry import Vec

NEVER = 1e9  # a time that no episode reaches, s


class Bodies(eqx.Module):
    """Discs that can be touched."""

    position: Vec
    velocity: Vec
    radius: Array
    present: Array


class Targets(eqx.Module):
    position: Vec
    velocity: Vec  # held through the last step
    heading: Vec  # kept when the target stops
    speed: Array  # an intruder's speed, or an evader's cap
    arrives_at: Array
    ring_steps: Array  # rows in a row for which its ring has stood
    ringed_at: Array

    def ringed(self) -> Array:
        return self.ringed_at < NEVER
