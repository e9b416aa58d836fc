"""A geofence, which boats keep inside as they keep off a shore."""

from __future__ import annotations

import equinox as eqx
import jax.numpy as jnp
import numpy as np

from seacordon.sensing.picture import Tracks
from seacordon.world.geometry import Vec, cpa_time


class Fence(eqx.Module):
    """Straight edges, `[edge, 1, 1]`."""

    start: Vec
    along: Vec

    @staticmethod
    def of_edges(edges: np.ndarray) -> Fence:
        """From `[edge, end, 2]`, east and north [m]."""
        start, end = edges.astype(np.float32).transpose(1, 2, 0)[..., None, None]
        return Fence(Vec(*start), Vec(*(end - start)))

    def hazards(self, own: Vec) -> Tracks:
        """The nearest point of each edge."""
        nearest = self.start + self.along * cpa_time(self.start - own, self.along)
        nothing = jnp.zeros(nearest.shape)
        return Tracks(nearest, Vec(nothing, nothing), nothing, nothing == 0, nothing)
