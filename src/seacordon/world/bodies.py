"""The things that move in a world besides its boats."""

import equinox as eqx
from jax import Array
from jaxtyping import Bool, Float, Int

from seacordon.world.geometry import Vec

NEVER = 1e9  # a time that no episode reaches, s


class Bodies(eqx.Module):
    """Discs that can be touched."""

    position: Float[Vec, "body world"]
    velocity: Float[Vec, "body world"]
    radius: Float[Array, "body world"]
    present: Bool[Array, "body world"]


class Targets(eqx.Module):
    position: Float[Vec, "target world"]
    velocity: Float[Vec, "target world"]  # held through the last step
    heading: Float[Vec, "target world"]  # kept when the target stops
    speed: Float[Array, "target world"]  # an intruder's speed, or an evader's cap
    arrives_at: Float[Array, "target world"]
    ring_steps: Int[Array, "target world"]  # rows in a row for which its ring has stood
    ringed_at: Float[Array, "target world"]

    def ringed(self) -> Array:
        return self.ringed_at < NEVER
