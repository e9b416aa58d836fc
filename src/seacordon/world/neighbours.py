"""Who is near whom, and who is in whose team, at a cost that follows the neighbours and not the fleet."""

from __future__ import annotations

from typing import TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.world.geometry import FAR, Vec, total

T = TypeVar("T")
SMALL_FLEET = 16  # up to here, looking at everyone is cheaper than looking anyone up
NEAREST = 10


def rows(table: T, index: Array) -> T:
    """`table[index[..., w], w]` for each `[row, world]` array of a pytree. An index of -1 reads row 0."""
    flat = jnp.maximum(index, 0).reshape(-1, index.shape[-1])

    def read(array: Array) -> Array:
        array = jnp.broadcast_to(array, (len(array), index.shape[-1]))
        if len(array) > 4:
            return jnp.take_along_axis(array, flat, axis=0, mode="promise_in_bounds").reshape(index.shape)
        picked = jnp.broadcast_to(array[0], index.shape)
        for row in range(1, len(array)):  # a few selects vectorise; a gather does not
            picked = jnp.where(index == row, array[row], picked)
        return picked

    return jax.tree.map(read, table)


def numbered(size: int) -> Array:
    """0, 1, ... as a column that broadcasts over worlds."""
    return jnp.arange(size)[:, None]


class Neighbours(eqx.Module):
    """For each boat, some rows of a table: `index` is `[k, boat, world]` with -1 for none, or None for every row."""

    index: Array | None
    table_size: int = eqx.field(static=True)

    def ids(self) -> Array:
        return numbered(self.table_size)[:, None] if self.index is None else self.index

    def pick(self, table: T) -> T:
        """`[row, world]` arrays as arrays that broadcast to `[k, boat, world]`."""
        return jax.tree.map(lambda array: array[:, None], table) if self.index is None else rows(table, self.index)

    def others(self, boats: int) -> Array:
        """The entries that are real and not the boat itself, in a table that starts with the boats."""
        return (self.ids() >= 0) & (self.ids() != numbered(boats))


def nearest(points: Vec, centres: Vec, radius: Array, present: Array, k: int = NEAREST) -> Neighbours:
    """The `k` discs whose edges are nearest to each point, or all of them if they are few."""
    size = len(centres.x)
    if size <= max(k, SMALL_FLEET + 8):
        return Neighbours(None, size)
    gap = (centres[:, None] - points).length() - radius[:, None]
    closeness = jnp.where(present[:, None], -gap, -FAR)
    index = jax.lax.top_k(jnp.moveaxis(closeness, 0, -1), k)[1]
    return Neighbours(jnp.moveaxis(index, -1, 0), size)


class Teams(eqx.Module):
    """Each boat's target (`[boat, world]`, -1 for none), and where to find its teammates."""

    target: Array
    members: Neighbours

    @staticmethod
    def of(target: Array, largest_team: int) -> Teams:
        boats = len(target)
        if boats <= SMALL_FLEET:
            return Teams(target, Neighbours(None, boats))
        order = jnp.argsort(target, axis=0)
        first = jax.vmap(jnp.searchsorted, 1, 1)(rows(target, order), target)
        place = first + numbered(largest_team)[:, None]
        return Teams(
            target, Neighbours(jnp.where(place < boats, rows(order, jnp.minimum(place, boats - 1)), -1), boats)
        )

    def mates(self) -> Array:
        """Which entries of `members` are other boats with the same target."""
        same = self.members.pick(self.target) == self.target
        return same & (self.target >= 0) & self.members.others(len(self.target))

    def per_target(self, values: Array, targets: int) -> Array:
        """The sum of a `[boat, world]` array over each target's team."""
        values = values.astype(float)
        if len(values) <= SMALL_FLEET:
            return total(jnp.where(self.target[:, None] == numbered(targets), values[:, None], 0.0))
        return jax.vmap(lambda value, team: jax.ops.segment_sum(value, team, targets), 1, 1)(values, self.target)
