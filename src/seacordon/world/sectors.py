"""Several sectors as one region in which targets start."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.world.geometry import Number, Vec, total
from seacordon.world.noise import Stream


class Sectors(eqx.Module):
    """Uniform in range, and in angle over several arcs."""

    range: tuple[Number, Number]
    first: Array  # each arc's clockwise end and its width [rad], as [arc, 1, 1]
    width: Array

    @staticmethod
    def between(range_m: tuple[Number, Number], compass_deg: list[tuple[float, float]]) -> "Sectors":
        """Each arc runs clockwise from its first compass bearing to its second, through north if need be."""
        first, last = np.array(compass_deg, np.float32).T[:, :, None, None]
        width = np.where(last < first, (last - first) % 360, np.clip(last - first, 1e-3, 360))
        return Sectors(range_m, np.radians(90 - first - width), np.radians(width))

    def draw(self, stream: Stream, number: int) -> Vec:
        along = stream.fork("angle").uniform((number,), 0.0, self.width.sum())
        before = jnp.cumsum(self.width, axis=0) - self.width
        arc = jnp.arange(len(before))[:, None, None] == total((before <= along).astype(int)) - 1
        direction = Vec.at_angle(total(jnp.where(arc, self.first - before + along, 0.0)))
        return direction * stream.fork("range").uniform((number,), *self.range)
