"""Features for policies that give thrust and moment themselves."""

from collections.abc import Iterator

import jax.numpy as jnp
from jax import Array

from seacordon.policies import columns as parts
from seacordon.policies.columns import Column, FeatureSet, body_frame
from seacordon.sensing.picture import Picture
from seacordon.world.batch import reduce_sum
from seacordon.world.geometry import TURN, vec_sum

CHART_M = 100.0
STEERING_LEGEND = (
    f"{parts.BOAT_NOTATION} A hazard's closeness is 1 - clearance / R, within 0 and 1. "
    "A softened e is e / (1 + 0.5 abs(e)). With no target, its range, direction and velocity read 0."
)


def steering(picture: Picture) -> Iterator[Column]:
    """Where the boat is out of place and how that is changing."""
    hull, radius, own, target = picture.setup.hull, picture.setup.goal.radius, picture.own, picture.target
    formation, engaged, per_speed = picture.formation(), target.known, 2 / hull.cruise_speed
    outward, velocity, body = formation.outward * engaged, picture.velocity(), body_frame(picture)

    def range_error(distance: Array) -> Array:
        error = 3 * (distance / radius - 1)
        return error / (1 + 0.5 * jnp.abs(error))

    yield Column("surge", own.u * per_speed, "Speed ahead through the water [V/2]")
    yield Column("sway", own.v * per_speed, "Speed to port through the water [V/2]")
    yield Column("yaw_rate", own.r * (2 * hull.damping_r / hull.max_moment), "Rate of turn to port [W/2]")

    error, turn = range_error(formation.range) * engaged, formation.turn_to_even()
    way_round = outward.left() * (1.5 * jnp.tanh(2 * turn))
    slip = (velocity - target.velocity * engaged) * per_speed
    imbalance = formation.resultant().length() * engaged * (2 / formation.size())
    yield Column("range_error", error, "Range beyond the ring [R/3], softened")
    yield parts.log_range(picture, formation)
    yield from parts.turn_to_even(turn)
    yield body.column("outward", outward, 1, "Unit vector away from the target")
    yield body.column("outward_error", outward * error, 1, "Unit vector away from the target, times range_error")
    yield body.column("way_round", way_round, 1, "Anticlockwise round the target, times 1.5 tanh(2 turn_to_even)")
    yield body.column("slip", slip, 1, "Velocity less the target's [V/2]")
    yield Column("slip_polar", slip.in_frame(outward), "Velocity less the target's [V/2]; outward and anticlockwise")
    yield Column("imbalance", imbalance, "Twice the length of the mean unit vector from target to team")

    errors = range_error(formation.mate_offset.length())
    circling = formation.mate_offset.unit().cross(picture.mates.velocity - target.velocity)
    for side, weights, gap_error in parts.adjacent_mates(formation):
        gap, speed = jnp.tanh(2 * gap_error), reduce_sum(circling * weights) * per_speed
        yield Column(f"{side}_gap", gap, f"tanh of the gap to the mate {side}, less an even share [rad/2]")
        yield Column(
            f"{side}_range_error", reduce_sum(errors * weights), "Mate's range beyond the ring [R/3], softened"
        )
        yield Column(f"{side}_circling", speed, "Mate's speed anticlockwise round the target [V/2]")

    clearance, away = picture.clearances()
    closeness = parts.closeness(picture, clearance, radius)
    nearest = parts.of_nearest(picture, clearance, closeness)
    crowd, closing = vec_sum(away * closeness**2), vec_sum((picture.hazards.velocity - velocity) * nearest)
    closing_speed = closing.dot(vec_sum(away * nearest)) * (3 * per_speed)
    yield body.column("hazards_away", crowd, 3, "Away from each hazard, of length 3 closeness², summed")
    yield body.column(
        "hazard_velocity", closing, 2 * per_speed, "Nearest hazard's relative velocity [V/4], times closeness"
    )
    yield Column("hazard_closeness", reduce_sum(nearest) * 2, "Twice the nearest hazard's closeness")
    yield Column("hazard_closing", closing_speed, "Speed at which it closes [V/6], times closeness²")
    yield Column("target_speed", (target.velocity * engaged).length() * per_speed, "Target's speed [V/2]")
    yield parts.done(picture)


def positions(picture: Picture) -> Iterator[Column]:
    """Eq 17 of the encirclement paper, scaled. Its two targets are the first two hazards that are not boats."""
    own, hazards, chart = picture.own, picture.hazards, f"[{CHART_M:g} m]; world frame"
    vessel = hazards.known & ~picture.hazard_is_boat
    number = jnp.cumsum(vessel, axis=0) * vessel
    yield Column("position", own.position / CHART_M, f"Position {chart}")
    yield Column("surge", own.u / picture.setup.hull.cruise_speed, "Speed ahead through the water [V]")
    yield Column("heading", own.heading.angle() * (2 / TURN), "Heading, anticlockwise from the x axis [π rad]")
    for wanted, ordinal in enumerate(("first", "second"), 1):
        place = vec_sum(hazards.position * (number == wanted)) / CHART_M
        yield Column(f"target_{wanted}", place, f"Position of the {ordinal} hazard that is not a boat, or 0 {chart}")


STEERING_1 = FeatureSet(32, steering, STEERING_LEGEND)
POSITIONS_1 = FeatureSet(8, positions, f"{parts.NOTATION} The world frame points along the x axis.")
