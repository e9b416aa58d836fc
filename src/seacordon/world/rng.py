"""Random numbers as a hash of episode, purpose, step and index.

Nothing is carried from draw to draw, so an episode meets the same start and the same weather whatever the controller,
the batch or the machine, and drawing costs a few integer operations.
"""

from __future__ import annotations

import math
import zlib
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from seacordon.errors import checked_integer
from seacordon.world.batch import once
from seacordon.world.geometry import Number

Use = Literal["evaluation", "validation", "training"]
_USES: tuple[Use, ...] = ("evaluation", "validation", "training")
_GOLDEN = np.uint32(0x9E3779B9)
EPISODES_PER_USE = 2**30
MOST_REHASHED = 16  # for so few draws, hashing the rng again for each is cheaper than keeping it


@jax.jit  # traced once for each shape, not at every use
def _mix(word: Array) -> Array:
    """A one-to-one scramble of 32 bits (Wellons's lowbias32 constants)."""
    word = (word ^ (word >> 16)) * np.uint32(0x7FEB352D)
    word = (word ^ (word >> 15)) * np.uint32(0x846CA68B)
    return word ^ (word >> 16)


def checked_seed(seed: int) -> int:
    return checked_integer("the seed", seed, 0, 2**32 - 1)


class Padding(eqx.Module):
    """Rows from `first` up to `end` that take no part, so that fleets of several sizes share one program."""

    first: Array
    end: int = eqx.field(static=True)

    def unpadded(self, row: ArrayLike) -> Array:
        """The number that a row would have without them."""
        return jnp.where(jnp.asarray(row) >= self.end, row - (self.end - self.first), row)


class Rng(eqx.Module):
    """A source of random numbers for each element of its two `uint32` arrays."""

    high: Array
    low: Array

    @staticmethod
    def of_episodes(seed: ArrayLike, episode: ArrayLike, use: Use) -> Rng:
        """One-to-one in seed, episode and use, so that training never meets an evaluation episode."""
        tagged = jnp.asarray(episode, jnp.uint32) + np.uint32(_USES.index(use) * EPISODES_PER_USE)
        high = _mix(jnp.asarray(seed, jnp.uint32) + _mix(tagged + _GOLDEN))
        return Rng(high, _mix(tagged + high))

    def fork(self, *labels: str | ArrayLike) -> Rng:
        """An independent rng for each name or integer. Arrays broadcast against the rng's shape."""
        rng = self
        for label in labels:
            word = jnp.asarray(np.uint32(zlib.crc32(label.encode())) if isinstance(label, str) else label)
            rng = Rng(rng.low, _mix(rng.high + _mix(rng.low + word.astype(jnp.uint32) * _GOLDEN)))
        return rng

    def for_each(self, shape: tuple[int, ...]) -> Rng:
        """From one for each world, one for each vessel of `[vessel, world]`."""
        return jax.tree.map(lambda words: jnp.broadcast_to(words, shape), self.fork(jnp.arange(shape[0])[:, None]))

    def uniform(
        self, shape: tuple[int, ...] = (), low: Number = 0.0, high: Number = 1.0, *, padding: Padding | None = None
    ) -> Array:
        """Draws with `shape` in front of the rng's own shape. `padding` in its last axis changes no other row."""
        own_axes = max(self.low.ndim, self.high.ndim)
        index = jnp.arange(1, math.prod(shape) + 1, dtype=jnp.uint32).reshape(shape + (1,) * own_axes)
        if padding is not None:
            outer, row = np.divmod(np.arange(index.size).reshape(index.shape), shape[-1])
            index = (1 + outer * padding.unpadded(shape[-1]) + padding.unpadded(row)).astype(jnp.uint32)
        own = once(self) if math.prod(shape) > MOST_REHASHED else self
        bits = _mix(_mix(own.low + index * _GOLDEN) ^ own.high)
        return once(low + (high - low) * (((bits >> 9).astype(jnp.int32) + 0.5) * 2.0**-23))

    def normal(self, shape: tuple[int, ...] = (), *, padding: Padding | None = None) -> Array:
        return once(math.sqrt(2) * jax.lax.erf_inv(self.uniform(shape, -1.0, 1.0, padding=padding)))


def example_rng() -> Rng:
    """Of one episode that no evaluation plays, for looking at what a scenario holds."""
    return Rng.of_episodes(0, np.zeros(1), "validation")
