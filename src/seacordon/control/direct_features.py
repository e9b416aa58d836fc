"""Features for policies that give thrust and moment themselves."""

import jax.numpy as jnp
from jax import Array

from seacordon.sensing.picture import Picture
from seacordon.world.geometry import TURN, Vec, share_of_least, total, vec_total

CHART_M = 100.0


def steering(picture: Picture) -> list[Array | Vec]:
    """Where the boat is out of place and how that is changing, as vectors along its bow and to port.

    Lengths are in ring radii and speeds in cruise speeds.
    """
    hull, radius, own, target = picture.setup.hull, picture.setup.goal.radius, picture.own, picture.target
    formation, engaged, per_speed = picture.formation(), target.known, 2 / hull.cruise_speed
    outward, size, velocity = formation.outward * engaged, formation.size(), picture.velocity()

    def aboard(vector: Vec) -> Vec:
        return vector.in_frame(own.heading)

    def range_error(distance: Array) -> Array:
        error = 3 * (distance / radius - 1)
        return error / (1 + 0.5 * jnp.abs(error))

    def mate(weights: Array, gap: Array) -> list[Array | Vec]:
        circling = formation.mate_offset.unit().cross(picture.mates.velocity - target.velocity)
        return [
            jnp.tanh(2 * (gap - TURN / size)),
            total(range_error(formation.mate_offset.length()) * weights),
            total(circling * weights) * per_speed,
        ]

    clearance, away = picture.clearances()
    closeness = jnp.where(picture.hazards.known, jnp.clip(1 - clearance / radius, 0.0, 1.0), 0.0)
    nearest = share_of_least(clearance, picture.hazards.known) * closeness
    closing = vec_total((picture.hazards.velocity - velocity) * nearest)
    error, turn = range_error(formation.range) * engaged, formation.turn_to_even()
    slip = (velocity - target.velocity * engaged) * per_speed
    return [
        own.u * per_speed,
        own.v * per_speed,
        own.r * (2 * hull.damping_r / hull.max_moment),
        error,
        jnp.minimum(jnp.log(formation.range / radius + 0.1), 3.0) * engaged,
        turn,
        jnp.tanh(4 * turn),
        aboard(outward),
        aboard(outward * error),
        aboard(outward.left() * (1.5 * jnp.tanh(2 * turn))),
        aboard(slip),
        slip.in_frame(outward),
        formation.resultant().length() * engaged * (2 / size),
        *mate(share_of_least(formation.mate_angle, formation.present), formation.gap_ahead()),
        *mate(share_of_least(-formation.mate_angle, formation.present), formation.gap_behind()),
        aboard(vec_total(away * closeness**2)) * 3,
        aboard(closing) * (2 * per_speed),
        total(nearest) * 2,
        closing.dot(vec_total(away * nearest)) * (3 * per_speed),
        (target.velocity * engaged).length() * per_speed,
        picture.target_ringed | ~engaged,
    ]


def positions(picture: Picture) -> list[Array | Vec]:
    """Eq 17 of the encirclement paper, scaled: the boat's position, surge speed and heading, and where two targets are.

    The targets are the first two hazards that are not boats.
    """
    own, hazards = picture.own, picture.hazards
    vessel = hazards.known & ~picture.hazard_is_boat
    number = jnp.cumsum(vessel, axis=0) * vessel
    return [
        own.position / CHART_M,
        own.u / picture.setup.hull.cruise_speed,
        own.heading.angle() * (2 / TURN),
        *(vec_total(hazards.position * (number == wanted)) / CHART_M for wanted in (1, 2)),
    ]
