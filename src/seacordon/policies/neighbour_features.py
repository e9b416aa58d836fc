"""Observations with a row for each neighbour and a mask, for attention and graph networks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from seacordon.policies import columns as parts
from seacordon.policies.columns import Column, FeatureSet, Frame
from seacordon.sensing.picture import Picture, Tracks
from seacordon.world.batch import FAR, reduce_any
from seacordon.world.geometry import Number, Vec

ROWS, WIDTH, OWN = 16, 12, 22
SAME_M = 0.01  # two tracks this near are of one vessel
ROWS_LEGEND = (
    f"There are {ROWS} rows: the target, every hazard that is known, nearest first, then the nearest other mates. "
    "Nothing has two rows, and a row that is masked out is all zeros."
)


@dataclass(frozen=True)
class RowSet(FeatureSet):
    """Flat, it is the agent's own features, then each column of the rows in turn, then the mask."""

    def shaped(self, flat: Any) -> dict[str, Any]:
        own = self.size - ROWS * (WIDTH + 1)
        by_column = flat[..., own:-ROWS].reshape(*flat.shape[:-1], WIDTH, ROWS)
        return {"own": flat[..., :own], "neighbours": by_column.swapaxes(-1, -2), "mask": flat[..., -ROWS:] > 0}


def own_columns(picture: Picture, frame: Frame, cruise: Number) -> Iterator[Column]:
    hull, goal, own, per_speed = picture.setup.hull, picture.setup.goal, picture.own, 2 / cruise
    load = hull.true_wind_load(picture.wind, own.heading)
    force = Vec(load.surge, load.sway).from_frame(own.heading)
    yield frame.column("bow", own.heading, 1, "Unit vector along the bow")
    yield frame.column("velocity", picture.velocity(), per_speed, "Velocity over ground [V/2]")
    yield Column("yaw_rate", own.r * (hull.damping_r / hull.max_moment), "Rate of turn to port [W]")
    yield frame.column("current", picture.current, per_speed, "Current [V/2]")
    yield frame.column("wind_load", force, 2 / hull.max_thrust, "Wind's force on the hull [greatest thrust / 2]")
    stride = cruise / goal.radius
    yield Column("coasting", jnp.tanh(hull.mass_u / hull.damping_u * stride), "tanh of how far the hull coasts [R]")
    yield Column("turning_radius", jnp.tanh(hull.damping_r / hull.max_moment * stride), "tanh of V / W [R]")
    yield Column("stride", jnp.asarray(4 * picture.setup.step_s * stride), "Distance sailed in a step at V [R/4]")
    yield Column("own_radius", jnp.asarray(6 * picture.setup.radius / goal.radius), "Radius of the contact disc [R/6]")
    yield Column("min_range", jnp.asarray(goal.min_range / goal.radius), "Goal's least range [R]")
    yield Column("max_range", jnp.asarray(goal.max_range / goal.radius), "Goal's greatest range [R]")
    for rule in ("each", "sum", "enclose"):
        yield Column(f"rule_{rule}", jnp.asarray(goal.gaps == rule), f"1 if `goal.gap_rule` is {rule}")
    tolerance = jnp.tanh(goal.gap_tolerance) * (goal.gaps in ("each", "sum"))
    yield Column("gap_tolerance", tolerance, "tanh of the gaps' tolerance [rad], or 0 if there is none")
    yield Column("hold", jnp.tanh(goal.hold_s * stride / 4), "tanh of the time for which a ring must stand [4 R/V]")
    held = jnp.minimum(picture.ring_held_s / (goal.hold_s + picture.setup.step_s), 1.0)
    yield Column("share_held", held, "Share of the hold that has gone by")
    yield Column("ringed", picture.target_ringed, "1 once the target has been ringed")


def row_columns(picture: Picture, frame: Frame, cruise: Number) -> Iterator[Column]:
    rows, is_target, is_mate, is_boat = _rows(picture)
    radius, offset = picture.setup.goal.radius, rows.position - picture.own.position
    clearance = offset.length() - rows.radius - picture.setup.radius
    squashed = offset * (2 / (radius + offset.length()))
    columns = [
        frame.column("offset", squashed, 1, "Towards it, of length 2d / (1 + d) at a distance d [R]"),
        Column("log_distance", jnp.log(offset.length() / radius + 0.1), "ln(distance / R + 0.1)"),
        Column("closeness", jnp.clip(1 - clearance / radius, 0.0, 1.0), "1 - clearance / R, within 0 and 1"),
        frame.column("relative_velocity", rows.velocity - picture.velocity(), 1 / cruise, "Less the agent's own [V]"),
        Column("speed", rows.velocity.length() / cruise, "Its speed [V]"),
        Column("radius", jnp.tanh(rows.radius / radius), "tanh of its radius [R]"),
        Column("age", jnp.tanh(rows.age / 4), "tanh of the time since the last news of it [4 s]"),
        Column("is_target", is_target, "1 for a boat's own target, and for the asset that a target makes for"),
        Column("is_mate", is_mate, "1 for a boat of the same team, and for a target's fellow target"),
        Column("is_boat", is_boat, "1 for any boat"),
        Column("mask", rows.known, "Whether the row stands for anything"),
    ]
    for name, value, meaning in columns:
        masked = [jnp.where(rows.known, part, 0.0) for part in jax.tree.leaves(value)]
        yield Column(name, [row for part in masked for row in jnp.unstack(part)], meaning)


def _rows(picture: Picture) -> tuple[Tracks, Array, Array, Array]:
    """`ROWS` tracks, and which of them are the target, a mate, and a boat."""
    batch, hazards, mates = picture.own.u.shape, picture.hazards, picture.mates
    target = jax.tree.map(lambda part: jnp.broadcast_to(part, (1, *batch)), picture.target)

    def among(tracks: Tracks, others: Tracks) -> Array:
        apart = (others.position[:, None] - tracks.position).length()
        return reduce_any(others.known[:, None] & (apart < SAME_M))

    def listed(tracks: Tracks, rank: int, wanted: Any, *kinds: Any) -> Any:
        distance = (tracks.position - picture.own.position).length()
        known = tracks.known & wanted
        order = jnp.where(known, rank + distance / (distance + 100 * picture.setup.goal.radius), FAR)
        entry = order, Tracks(tracks.position, tracks.velocity, tracks.radius, known, tracks.age), *kinds
        return jax.tree.map(lambda part: jnp.broadcast_to(part, (len(order), *batch)), entry)

    groups = (
        listed(target, 0, True, True, False, False),
        listed(hazards, 1, ~among(hazards, target), False, among(hazards, mates), picture.hazard_is_boat),
        listed(mates, 2, ~among(mates, hazards), False, True, True),  # only a boat has mates beyond its hazards
    )
    order, *entries = jax.tree.map(lambda *pieces: jnp.concatenate(pieces), *groups)
    first = jnp.argsort(order, axis=0)[:ROWS]
    padding = [(0, ROWS - len(first))] + [(0, 0)] * len(batch)
    return jax.tree.map(lambda part: jnp.pad(jnp.take_along_axis(part, first, 0), padding), tuple(entries))


def _of_boat(picture: Picture) -> Iterator[Column]:
    given = picture, parts.sight_frame(picture), picture.setup.hull.cruise_speed
    yield from own_columns(*given)
    yield from row_columns(*given)


NEIGHBOURS_1 = RowSet(OWN + ROWS * (WIDTH + 1), _of_boat, f"{parts.BOAT_NOTATION} {ROWS_LEGEND}")
