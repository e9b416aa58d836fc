"""A picture as a fixed number of features, however many neighbours it holds.

Stored weights name the set that they were trained on, so a released set never changes: add a new one.
"""

from collections.abc import Iterator

import jax.numpy as jnp
from jax import Array

from seacordon.policies import columns as parts
from seacordon.policies import planning_features
from seacordon.policies.columns import Column, FeatureSet, Frame, body_frame, line_of_sight, sight_frame
from seacordon.sensing.picture import Picture
from seacordon.world.batch import reduce_sum
from seacordon.world.geometry import Vec, vec_sum

LEGEND = (
    f"{parts.BOAT_NOTATION} A hazard's closeness is 1 - clearance / R, within 0 and 1. "
    "A softened e is e / (1 + 0.4 abs(e)). With no target, its range and velocity read 0."
)


def _relative(picture: Picture, frame: Frame) -> Iterator[Column]:
    hull, radius, own, target = picture.setup.hull, picture.setup.goal.radius, picture.own, picture.target
    formation, engaged = picture.formation(), target.known
    per_speed, size, velocity = 2 / hull.cruise_speed, formation.size(), picture.velocity()

    def range_error(distance: Array) -> Array:
        return (distance - radius) / radius

    error = range_error(formation.range) * engaged
    yield Column("range_error", jnp.tanh(3 * error), "tanh of the range beyond the ring [R/3]")
    yield parts.log_range(picture, formation)
    yield Column("heading", own.heading.in_frame(line_of_sight(picture)), "Unit vector along the bow; sight frame")
    yield frame.column("velocity", velocity, per_speed, "Velocity over ground [V/2]")
    yield Column("sway", own.v * per_speed, "Speed to port through the water [V/2]")
    yield Column("yaw_rate", own.r * (hull.damping_r / hull.max_moment), "Rate of turn to port [W]")
    yield frame.column("target_velocity", target.velocity * engaged, 2 * per_speed, "Target's velocity [V/4]")
    yield from parts.turn_to_even(formation.turn_to_even())
    yield frame.column("imbalance", formation.resultant(), engaged / size, "Mean unit vector from target to team")

    mate_errors = range_error(formation.mate_offset.length())
    softened = mate_errors / (1 + 0.4 * jnp.abs(mate_errors))
    for side, weights, gap_error in parts.adjacent_mates(formation):
        relative = vec_sum((picture.mates.velocity - target.velocity) * weights)
        yield Column(f"{side}_gap", gap_error, f"Gap to the mate {side}, less an even share [rad]")
        yield Column(
            f"{side}_range_error", reduce_sum(softened * weights), "Mate's range beyond the ring [R], softened"
        )
        yield frame.column(f"{side}_velocity", relative, per_speed, "Mate's velocity less the target's [V/2]")
    yield Column("team_size", 3 / size - 1, "3 / boats in the team - 1")

    clearance, away = picture.clearances()
    closeness = parts.closeness(picture, clearance, radius)
    nearest = parts.of_nearest(picture, clearance, closeness)
    escape, crowd = vec_sum(away * nearest), vec_sum(away * closeness**2)
    closing = vec_sum((picture.hazards.velocity - velocity) * nearest)
    yield frame.column("hazard_away", escape, 2, "Away from the nearest hazard, of length 2 closeness")
    yield frame.column("hazard_velocity", closing, 2 * per_speed, "Its relative velocity [V/4], times closeness")
    yield frame.column("hazards_away", crowd, 2, "Away from each hazard, of length 2 closeness², summed")

    load = hull.true_wind_load(picture.wind, own.heading)
    force = Vec(load.surge, load.sway).from_frame(own.heading)
    yield frame.column("current", picture.current, per_speed, "Current [V/2]")
    yield frame.column("wind_load", force, 2 / hull.max_thrust, "Wind's force on the hull [greatest thrust / 2]")
    yield parts.done(picture)

    coasting = hull.mass_u / hull.damping_u * hull.cruise_speed / radius
    turning = hull.damping_r / hull.max_moment * hull.cruise_speed / radius
    yield Column("coasting", jnp.tanh(coasting), "tanh of how far the hull coasts from V [R]")
    yield Column("turning_radius", jnp.tanh(turning), "tanh of the turning radius V / W [R]")


def _with_planning(picture: Picture) -> Iterator[Column]:
    sight = sight_frame(picture)
    yield from _relative(picture, sight)
    yield from planning_features.columns(picture, sight)


SIGHT_1 = FeatureSet(36, lambda picture: _relative(picture, sight_frame(picture)), LEGEND)
BODY_1 = FeatureSet(36, lambda picture: _relative(picture, body_frame(picture)), LEGEND)
PLANNING_1 = FeatureSet(SIGHT_1.size + planning_features.SIZE, _with_planning, f"{LEGEND} {planning_features.LEGEND}")
