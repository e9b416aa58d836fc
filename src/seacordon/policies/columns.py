"""What feature sets are made of: named columns, the frames of their vectors, and the facts that several share.

Stored weights depend on every bit of these values, so the order of the arithmetic is as fixed as its result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.sensing.picture import Picture
from seacordon.world.batch import argmin_weights
from seacordon.world.formation import Formation
from seacordon.world.geometry import TURN, Number, Vec

NOTATION = (
    "A unit in brackets is that of the quantity before any tanh or weighting: a speed of V in [V/2] reads 2. "
    "R is the ring's radius and V the boats' cruise speed. A vector is two features: along its frame, and to the left."
)
BOAT_NOTATION = (
    f"{NOTATION} W is the hull's greatest moment over its yaw damping. "
    "The body frame points along the bow, and the sight frame at the target, or along the bow if there is none. "
    "Range is measured from the target. The mate ahead is the next anticlockwise round it."
)


class Column(NamedTuple):
    """One feature, or a vector's two, or a list of them. The meaning gives the scale and the frame."""

    name: str
    value: Array | Vec | list[Array]
    meaning: str


class Entry(NamedTuple):
    """A row of a feature set's table."""

    indices: range
    name: str
    meaning: str


def stacked(columns: Iterable[Column], shape: tuple[int, ...]) -> Array:
    """`[*shape, feature]`."""
    parts = jax.tree.leaves([column.value for column in columns])
    features = jnp.stack([jnp.broadcast_to(part, shape).astype(jnp.float32) for part in parts])
    return jnp.moveaxis(features, 0, -1)  # stacking on the last axis is far slower


def entries(columns: Callable[..., Iterable[Column]], *arguments: Any) -> list[Entry]:
    """Where `stacked` puts each of `columns(*arguments)`. Nothing is computed, so the arguments may be only shapes."""
    table, start = [], 0
    for name, value, meaning in eqx.filter_eval_shape(lambda *given: list(columns(*given)), *arguments):
        stop = start + len(jax.tree.leaves(value))
        table.append(Entry(range(start, stop), name, meaning))
        start = stop
    return table


@dataclass(frozen=True)
class FeatureSet:
    size: int
    columns: Callable[[Any], Iterable[Column]]
    legend: str  # the terms and symbols that the meanings use
    actions: str | None = None  # the only kind that it goes with, if it needs that kind's advice

    def __call__(self, picture: Picture) -> Array:
        """`[..., feature]`, with the picture's own axes in front."""
        return stacked(self.columns(picture), picture.own.u.shape)

    def shaped(self, flat: Any) -> Any:
        """As a user's learner is shown them."""
        return flat

    def describe(self, picture: Picture) -> list[Entry]:
        """The set's table, which is the same for every picture."""
        return entries(self.columns, picture)


class Frame(NamedTuple):
    name: str
    axis: Vec

    def column(self, name: str, vector: Vec, gain: Number, meaning: str) -> Column:
        return Column(name, vector.in_frame(self.axis) * gain, f"{meaning}; {self.name} frame")


def line_of_sight(picture: Picture) -> Vec:
    """The unit vector to the boat's target or, without one, its heading."""
    to_target = (picture.target.position - picture.own.position) * picture.target.known
    return (to_target + picture.own.heading * 1e-4).unit()


def sight_frame(picture: Picture) -> Frame:
    return Frame("sight", line_of_sight(picture))


def body_frame(picture: Picture) -> Frame:
    return Frame("body", picture.own.heading)


def adjacent_mates(formation: Formation) -> Iterator[tuple[str, Array, Array]]:
    """For the mates ahead and behind: the side, weights that pick the mate, and its gap less an even share [rad]."""
    angle, present, even = formation.mate_angle, formation.present, TURN / formation.size()
    yield "ahead", argmin_weights(angle, present), formation.gap_ahead() - even
    yield "behind", argmin_weights(-angle, present), formation.gap_behind() - even


def closeness(picture: Picture, clearance: Array, reach: Number, cap: float = 1.0) -> Array:
    """For each hazard: 0 at a clearance of `reach` or if unknown, and 1 at contact."""
    return jnp.where(picture.hazards.known, jnp.clip(1 - clearance / reach, 0.0, cap), 0.0)


def of_nearest(picture: Picture, clearance: Array, strength: Array) -> Array:
    """Weights over the hazards: `strength` for the one with the least clearance, and 0 for the rest."""
    return argmin_weights(clearance, picture.hazards.known) * strength


def log_range(picture: Picture, formation: Formation) -> Column:
    value = jnp.minimum(jnp.log(formation.range / picture.setup.goal.radius + 0.1), 3.0) * picture.target.known
    return Column("log_range", value, "ln(range / R + 0.1), at most 3")


def turn_to_even(turn: Array) -> Iterator[Column]:
    yield Column("turn_to_even", turn, "Anticlockwise move round the target that evens the ring [rad]")
    yield Column("turn_to_even_fine", jnp.tanh(4 * turn), "tanh of the move that evens the ring [rad/4]")


def done(picture: Picture) -> Column:
    return Column("done", picture.target_ringed | ~picture.target.known, "1 if the target is ringed or there is none")
