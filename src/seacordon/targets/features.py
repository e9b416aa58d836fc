"""What a learned target observes. Stored weights name their set, so a released set never changes."""

from collections.abc import Iterator

import jax.numpy as jnp
from jax import Array

from seacordon.policies import neighbour_features
from seacordon.policies.columns import NOTATION, Column, FeatureSet, Frame
from seacordon.targets.evading import EvaderPicture
from seacordon.world.batch import FAR, argmin_weights, once, reduce_any, reduce_max, reduce_sum
from seacordon.world.geometry import Vec, vec_sum

BOATS_LISTED = 3
TEAM_RANGES = 2.0  # boats within this many of the goal's greatest range are taken to be the target's pursuers
LEGEND = (
    f"{NOTATION} Every vector is in the frame that points at the widest opening. "
    "A body's closeness is 1 / (1 + clearance / R), at most 1. Boats are numbered from the nearest."
)


def _frame(picture: EvaderPicture) -> Vec:
    assert picture.advice is not None
    return once(picture.advice.unit())


def _nearest_boats(picture: EvaderPicture) -> Iterator[tuple[int, Array]]:
    """The number of each, and weights over the hazards that pick it."""
    left = picture.hazard_is_boat
    for number in range(1, BOATS_LISTED + 1):
        weights = argmin_weights(picture.clearance, left)
        yield number, weights
        left &= weights == 0


def _surroundings(picture: EvaderPicture) -> Iterator[Column]:
    frame, goal, cruise = _frame(picture), picture.setup.goal, picture.boat_speed
    radius, clearance, is_boat = goal.radius, picture.clearance, picture.hazard_is_boat
    toward, velocity = once((picture.toward.in_frame(frame), picture.hazards.velocity.in_frame(frame) / cruise))
    closeness = once(1 / (1 + jnp.maximum(clearance, 0.0) / radius))

    def body(name: str, which: str, weights: Array) -> list[Column]:
        near = weights * closeness
        return [
            Column(f"{name}_toward", vec_sum(toward * near) * 2, f"Towards {which}, of length 2 closeness"),
            Column(f"{name}_closeness", 2 * reduce_sum(near), "Twice its closeness"),
            Column(f"{name}_velocity", vec_sum(velocity * near) * 3, "Its velocity [V/3], times closeness"),
        ]

    for number, weights in _nearest_boats(picture):
        error = reduce_sum(weights * jnp.tanh(3 * (picture.distance / radius - 1)))
        yield from body(f"boat_{number}", f"boat {number}", weights)
        yield Column(f"boat_{number}_range_error", error, "tanh of its range beyond the ring [R/3]")

    crowd, double = closeness**2 * is_boat, toward.from_frame(toward)
    for order, harmonic in enumerate((toward, double, double.from_frame(toward)), 1):
        meaning = f"At {order} times each boat's bearing, of length closeness², summed"
        yield Column(f"crowd_harmonic_{order}", vec_sum(harmonic * crowd), meaning)
    opening, circling = reduce_sum(crowd * toward.dot(velocity)), reduce_sum(crowd * toward.cross(velocity))
    yield Column("crowd", reduce_sum(crowd), "Each boat's closeness², summed")
    yield Column("crowd_opening", opening, "Each boat's own speed outward [V], times closeness², summed")
    yield Column("crowd_circling", circling, "Each boat's own speed anticlockwise [V], times closeness², summed")

    is_obstacle = picture.hazards.known & ~is_boat & ~picture.mates.known
    yield from body("target", "the nearest other target", argmin_weights(clearance, picture.mates.known))
    yield from body("obstacle", "the nearest obstacle", argmin_weights(clearance, is_obstacle))[:2]

    yield Column("heading", picture.steered.in_frame(frame), "Unit vector along the course last steered")
    yield Column("speed", picture.velocity().length() / cruise, "Speed [V]")
    yield from _limits(picture)
    yield Column("hold", jnp.tanh(goal.hold_s / 10), "tanh of the time for which a ring must stand [10 s]")
    yield Column("held", jnp.tanh(picture.ring_held_s), "tanh of the time for which it has stood [s]")
    yield Column("ringed", picture.target_ringed, "1 once it has been ringed")

    guarded, to_asset = picture.target.known, picture.target.position - picture.own.position
    nearness = guarded / (1 + to_asset.length() / (10 * radius))
    yield Column("asset_toward", to_asset.unit().in_frame(frame) * guarded, "Unit vector to the asset, or 0")
    yield Column("asset_nearness", nearness, "1 / (1 + the distance to the asset [10 R]), or 0 if there is none")


def _with_cordon(picture: EvaderPicture) -> Iterator[Column]:
    """Adds its own hull's motion, how near the cordon is to breaking, and the land."""
    yield from _surroundings(picture)
    frame, goal, own, per_speed = _frame(picture), picture.setup.goal, picture.own, 2 / picture.boat_speed
    yield Column("velocity", picture.velocity().in_frame(frame) * per_speed, "Velocity over ground [V/2]")
    yield Column("bow", own.heading.in_frame(frame), "Unit vector along the bow")
    yield Column("yaw_rate", own.r / picture.turn_rate, "Rate of turn to port, over the greatest; 0 for a point")
    held = picture.ring_held_s / (goal.hold_s + picture.setup.step_s)
    yield Column("share_held", 2 * jnp.minimum(held, 1.0), "Twice the share of the hold that has gone by")

    slack, relative = (
        jnp.tanh(3 * goal.range_slack(picture.distance) / goal.radius),
        picture.hazards.velocity - picture.velocity(),
    )
    for number, weights in _nearest_boats(picture):
        slip = vec_sum(relative * weights).in_frame(frame) * per_speed
        yield Column(f"boat_{number}_slack", reduce_sum(slack * weights), "tanh of how far inside the band it is [R/3]")
        yield Column(f"boat_{number}_slip", slip, "Its velocity less the target's [V/2]")

    pursuers = picture.hazard_is_boat & (picture.distance < TEAM_RANGES * goal.max_range)
    way_out = picture.widest_opening(pursuers, jnp.zeros_like(slack), frame, 0.0) * reduce_any(pursuers)
    depth = reduce_max(jnp.where(pursuers, picture.toward.dot(way_out), -1.0))
    yield Column("way_out", way_out.in_frame(frame), "Unit vector to the middle of the widest gap between near boats")
    yield Column("depth", 2 * depth, "Twice the cosine of half that gap: positive while the target is enclosed")

    yield _shore(picture, frame)


def _limits(picture: EvaderPicture) -> Iterator[Column]:
    agility = jnp.tanh(picture.turn_rate * picture.setup.goal.radius / (3 * picture.boat_speed))
    yield Column("top_speed", 2 * picture.speed / picture.boat_speed - 1, "Top speed [V/2], less 1")
    yield Column("turn_rate", agility, "tanh of the greatest rate of turn [3 V/R]")


def _shore(picture: EvaderPicture, frame: Vec) -> Column:
    room, seaward = picture.shore or (jnp.asarray(FAR), frame)
    nearness = jnp.clip(1 - room / (4 * picture.setup.goal.radius), 0.0, 1.0)
    return Column(
        "shore", -seaward.in_frame(frame) * nearness, "Towards the shore, of length 1 less its distance [4 R]"
    )


def _with_rows(picture: EvaderPicture) -> Iterator[Column]:
    frame, cruise = Frame("opening", _frame(picture)), picture.boat_speed
    yield from neighbour_features.own_columns(picture, frame, cruise)
    yield frame.column("steered", picture.steered, 1, "Unit vector along the course last steered")
    yield from _limits(picture)
    yield _shore(picture, frame.axis)
    yield from neighbour_features.row_columns(picture, frame, cruise)


EVADER_1 = FeatureSet(46, _surroundings, LEGEND, "evasion")
EVADER_2 = FeatureSet(EVADER_1.size + 20, _with_cordon, LEGEND, "evasion")
EVADER_NEIGHBOURS_1 = neighbour_features.RowSet(
    neighbour_features.NEIGHBOURS_1.size + 6,
    _with_rows,
    f"{NOTATION} The opening frame points at the widest opening. W is the hull's greatest moment over its yaw damping. "
    f"{neighbour_features.ROWS_LEGEND}",
    "evasion",
)
