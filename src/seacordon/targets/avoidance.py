"""Keeping any behaviour from sailing a target through an obstacle or over land."""

import abc

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.sensing.picture import Picture
from seacordon.sensing.target_picture import target_picture
from seacordon.world.batch import argmin_weights, once, reduce_any, reduce_sum, row_index, tree_where
from seacordon.world.geometry import Number, Vec, cpa_time, speed_along, vec_sum
from seacordon.world.neighbours import nearest
from seacordon.world.raster import Outline
from seacordon.world.state import Physics, World

EDGE_RINGS = 3.0  # targets stay this many ring radii inside the edge of the charted square
FORESIGHT_S = 10.0  # a target bears away from an obstacle that it would reach within this time
BERTH_RADII = 2.0  # the water that it then leaves, in the boats' radii
EASING_S = 5.0  # a target closes on its berth, or regains it, in about this time


class AbstractAvoidance(eqx.Module):
    @abc.abstractmethod
    def __call__(self, physics: Physics, world: World, wanted: Vec) -> Vec:
        """The velocity to sail in place of a behaviour's."""


class RoundObstacles(AbstractAvoidance):
    """A target steers along the tangent of an obstacle in its way, at the same speed.

    Hemmed in between obstacles, it stops. Recorded traffic is no obstacle to it.
    """

    obstacles: int = eqx.field(static=True)

    def __call__(self, physics: Physics, world: World, wanted: Vec) -> Vec:
        at, wanted = world.targets.position, once(wanted)
        every_disc = jax.tree.map(lambda column: column[: self.obstacles], world.obstacles)
        discs = nearest(at, every_disc.position, every_disc.radius, every_disc.present).pick(every_disc)
        offset, touching = discs.position - at, discs.radius + physics.target_radius
        reach = touching + BERTH_RADII * physics.boat_radius

        def comes_within(radius: Array, velocity: Vec, seconds: Number) -> Array:
            closing = discs.velocity - velocity
            time = cpa_time(offset, closing, seconds)
            return (time > 0) & ((offset + closing * time).length() < radius)

        in_the_way = comes_within(reach, wanted, jnp.maximum(FORESIGHT_S, 2 * physics.step_s))
        tie_break = 1e-3 * row_index(len(in_the_way))[:, None]
        first = argmin_weights(offset.length() - reach + tie_break, in_the_way)
        centre, carried = once((vec_sum(offset * first), vec_sum(discs.velocity * first)))
        sine = jnp.minimum(reduce_sum(reach * first) / centre.length(), 1.0)
        side = jnp.where(centre.cross(wanted - carried) < 0, -1.0, 1.0)
        tangent = Vec(jnp.sqrt(1 - sine**2), side * sine).from_frame(centre.unit())
        round_it = carried + tangent * speed_along(tangent, carried, wanted.length())
        velocity = once(tree_where(reduce_any(in_the_way), round_it.capped(wanted.length()), wanted))
        fixed = discs.velocity.dot(discs.velocity) == 0
        return velocity * ~reduce_any(fixed & comes_within(touching, velocity, physics.step_s))


class AlongShore(AbstractAvoidance):
    """A target slides along the shore, or stops, where it would have run aground."""

    def __call__(self, physics: Physics, world: World, wanted: Vec) -> Vec:
        assert physics.place is not None and physics.place.waters is not None
        land, at, step_s = physics.place.waters.land, world.targets.position, physics.step_s
        distance, seaward = land.gauge(at)
        spare = jnp.maximum(distance - 2 * land.grid.cell() - wanted.length() * step_s / 2, 0.0)
        velocity = wanted + seaward * jnp.maximum(-wanted.dot(seaward) - spare / step_s, 0.0)
        edge = _edge(physics, land)
        velocity = Vec(
            *(jnp.where((jnp.abs(p) > edge) & (p * v > 0), 0.0, v) for p, v in ((at.x, velocity.x), (at.y, velocity.y)))
        )
        return velocity * (land.along(at, at + velocity * step_s) > 0)


def _edge(physics: Physics, land: Outline) -> Number:
    return land.grid.reach - EDGE_RINGS * physics.goal.radius


def nearest_limit(physics: Physics, land: Outline, at: Vec) -> tuple[Array, Vec]:
    """The distance to the shore or to the chart's edge, whichever is less, and the direction in which it grows."""
    shore, sideways = land.gauge(at), jnp.abs(at.x) > jnp.abs(at.y)
    inward = -Vec(jnp.sign(at.x) * sideways, jnp.sign(at.y) * ~sideways)
    to_edge = _edge(physics, land) + at.dot(inward)
    return tree_where(to_edge < shore[0], (to_edge, inward), shore)


class Berth(eqx.Module):
    """The water that a target leaves between itself and obstacles, and other targets [m]."""

    obstacles_m: Number
    targets_m: Number

    def wanted(self, picture: Picture) -> Array:
        return jnp.where(picture.hazard_is_boat, 0.0, jnp.where(picture.mates.known, self.targets_m, self.obstacles_m))

    def keep(self, physics: Physics, world: World, velocity: Vec) -> Vec:
        """The velocity, less whatever would close on a berth too quickly, so that the target slides round it."""
        picture, top = target_picture(physics, world, with_boats=False), world.targets.speed
        wanted, (clearance, away) = self.wanted(picture), picture.clearances()
        spare = (clearance - wanted) / jnp.maximum(EASING_S, 2 * physics.step_s)
        allowed = jnp.where(picture.hazards.known & (wanted > 0), jnp.maximum(spare, -top), top)

        def project(_: Array, now: Vec) -> Vec:
            excess = -away.dot(now) - allowed
            return (now + vec_sum(away * (excess * argmin_weights(-excess, excess > 0)))).capped(top)

        return jax.lax.fori_loop(0, 3, project, velocity)
