"""The interface of assignment, and what its rules share."""

import abc

import equinox as eqx
from jax import Array

from seacordon.sensing.picture import Overview
from seacordon.world.batch import count, once, reduce_any, row_index
from seacordon.world.geometry import Number


class AbstractAssignment(eqx.Module):
    @abc.abstractmethod
    def assign(self, overview: Overview, current: Array, changed: Array) -> Array:
        """Each boat's target or -1, `[boat, world]`.

        `changed` marks the worlds that have just begun, or where a boat was lost or a target came or was ringed.
        """


def threat(overview: Overview, speed_weight: Number, top_speed: Number) -> Array:
    """Eq 2 of the interception paper, for an asset at the origin [1/m]."""
    return (1 + speed_weight * overview.target_velocity.length() / top_speed) / overview.target_position.length()


def rank(values: Array, among: Array | None = None) -> Array:
    """How many of those `among` have a smaller value; ties go by index. `among` may have a column for each value."""
    order = row_index(len(values))
    smaller = (values[:, None] < values) | ((values[:, None] == values) & (order[:, None] < order))
    if among is not None:
        smaller &= among if among.ndim == smaller.ndim else among[:, None]
    return once(count(smaller))


def needs_reassignment(before: Overview, after: Overview) -> Array:
    """The worlds where a boat was lost, or a target came or was ringed."""
    return reduce_any(before.working != after.working) | reduce_any(before.at_large != after.at_large)
