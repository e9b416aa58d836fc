"""A picture as a fixed number of features, however many neighbours it holds.

Stored weights name the set that they were trained on, so a released set never changes: add a new one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from seacordon.control import direct_features, planning_features, stage_features
from seacordon.sensing.picture import Picture
from seacordon.world.geometry import TURN, Vec, share_of_least, total, vec_total


@dataclass(frozen=True)
class FeatureSet:
    size: int
    columns: Callable[[Picture], list[Array | Vec]]

    def __call__(self, picture: Picture) -> Array:
        """`[..., feature]`, with the picture's own axes in front."""
        parts = [
            part for item in self.columns(picture) for part in ((item.x, item.y) if isinstance(item, Vec) else (item,))
        ]
        stacked = jnp.stack([jnp.broadcast_to(part, picture.own.u.shape).astype(jnp.float32) for part in parts])
        return jnp.moveaxis(stacked, 0, -1)  # stacking on the last axis is far slower


def line_of_sight(picture: Picture) -> Vec:
    """The unit vector to the boat's target or, without one, its heading."""
    to_target = (picture.target.position - picture.own.position) * picture.target.known
    return (to_target + picture.own.heading * 1e-4).unit()


def _relative(picture: Picture, frame: Vec) -> list[Array | Vec]:
    """Lengths are in ring radii and speeds in cruise speeds. Vectors are given along `frame` and to its left."""
    hull, goal, own, target = picture.setup.hull, picture.setup.goal, picture.own, picture.target
    formation, engaged = picture.formation(), target.known
    per_speed, size, velocity = 2 / hull.cruise_speed, formation.size(), picture.velocity()

    def range_error(distance: Array) -> Array:
        error = (distance - goal.radius) / goal.radius
        return error / (1 + 0.4 * jnp.abs(error))

    def mate(weights: Array, gap: Array) -> list[Array | Vec]:
        relative_velocity = vec_total((picture.mates.velocity - target.velocity) * weights)
        return [gap - TURN / size, total(mate_errors * weights), relative_velocity.in_frame(frame) * per_speed]

    mate_errors = range_error(formation.mate_offset.length())
    clearance, away = picture.clearances()
    closeness = jnp.where(picture.hazards.known, jnp.clip(1 - clearance / goal.radius, 0.0, 1.0), 0.0)
    nearest = share_of_least(clearance, picture.hazards.known) * closeness
    sight, turn = line_of_sight(picture), formation.turn_to_even()
    error = (formation.range - goal.radius) / goal.radius * engaged
    load = hull.true_wind_load(picture.wind, own.heading)
    return [
        jnp.tanh(3 * error),
        jnp.minimum(jnp.log(formation.range / goal.radius + 0.1), 3.0) * engaged,
        own.heading.in_frame(sight),
        velocity.in_frame(frame) * per_speed,
        own.v * per_speed,
        own.r * (hull.damping_r / hull.max_moment),
        (target.velocity * engaged).in_frame(frame) * (2 * per_speed),
        turn,
        jnp.tanh(4 * turn),
        formation.resultant().in_frame(frame) * (engaged / size),
        *mate(share_of_least(formation.mate_angle, formation.present), formation.gap_ahead()),
        *mate(share_of_least(-formation.mate_angle, formation.present), formation.gap_behind()),
        3 / size - 1,
        vec_total(away * nearest).in_frame(frame) * 2,
        vec_total((picture.hazards.velocity - velocity) * nearest).in_frame(frame) * (2 * per_speed),
        vec_total(away * closeness**2).in_frame(frame) * 2,
        picture.current.in_frame(frame) * per_speed,
        Vec(load.surge, load.sway).from_frame(own.heading).in_frame(frame) * (2 / hull.max_thrust),
        picture.target_ringed | ~engaged,
        jnp.tanh(hull.mass_u / hull.damping_u * hull.cruise_speed / goal.radius),  # how far it coasts
        jnp.tanh(hull.damping_r / hull.max_moment * hull.cruise_speed / goal.radius),  # how wide it turns
    ]


def _with_planning(picture: Picture) -> list[Array | Vec]:
    sight = line_of_sight(picture)
    return [*_relative(picture, sight), *planning_features.columns(picture, sight)]


FEATURES = {
    "sight-1": FeatureSet(36, lambda picture: _relative(picture, line_of_sight(picture))),
    "planning-1": FeatureSet(36 + planning_features.SIZE, _with_planning),
    "body-1": FeatureSet(36, lambda picture: _relative(picture, picture.own.heading)),
    "steering-1": FeatureSet(32, direct_features.steering),
    "positions-1": FeatureSet(8, direct_features.positions),
    "approach-1": FeatureSet(23, lambda picture: stage_features.approach(picture, picture.own.heading)),
    "approach-sight-1": FeatureSet(23, lambda picture: stage_features.approach(picture, line_of_sight(picture))),
    "cordon-1": FeatureSet(34, lambda picture: stage_features.cordon(picture, picture.own.heading)),
    "cordon-sight-1": FeatureSet(34, lambda picture: stage_features.cordon(picture, line_of_sight(picture))),
    "maps-2": FeatureSet(stage_features.MAPS_SIZE, stage_features.maps),
}
