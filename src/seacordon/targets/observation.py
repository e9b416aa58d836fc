"""What each target sees round it, and how it keeps clear."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.world.batch import argmin_weights, once, reduce_min, reduce_sum, row_index
from seacordon.world.geometry import TURN, Number, Vec, vec_sum, wrap
from seacordon.world.neighbours import Neighbours, nearest
from seacordon.world.state import Physics, World

WATCHED = 12  # the nearest that a target minds, in a large fleet
EASING_S = 5.0  # a target closes on its berth, or regains it, in about this time


def near_boats(world: World) -> tuple[Neighbours, Vec]:
    """The boats near each target, and the way from each to the target, `[boat, target, world]`."""
    boats, points = world.boats.position, jnp.zeros_like(world.boats.u)
    near = nearest(world.targets.position, boats, points, points == 0, WATCHED)
    return near, world.targets.position - near.pick(boats)


class TargetObservation(eqx.Module):
    """The bodies near each target, `[body, target, world]`. Entries count only where `real`."""

    toward: Vec  # a unit vector
    distance: Array  # between centres
    clearance: Array  # the water between the two discs
    velocity: Vec
    real: Array
    is_boat: Array
    is_target: Array

    @staticmethod
    def of(physics: Physics, world: World, *, with_boats: bool = True) -> TargetObservation:
        boats, targets = len(world.boats.u), len(world.targets.speed)
        first = 0 if with_boats else boats
        bodies = jax.tree.map(lambda column: column[first:], world.bodies(physics))
        near = nearest(world.targets.position, bodies.position, bodies.radius, bodies.present, WATCHED)
        seen, row = near.pick(bodies), near.ids() + first
        offset = seen.position - world.targets.position
        real = seen.present & (row >= first) & (row != boats + row_index(targets))
        toward, distance = once((offset.unit(), offset.length()))
        clearance = distance - seen.radius - physics.target_radius
        is_target = (row >= boats) & (row < boats + targets)
        return TargetObservation(
            toward, distance, clearance, seen.velocity, real, real & (row < boats), real & is_target
        )

    def widest_opening(self, counted: Array, reach: Array, heading: Vec, course: Vec, resolve: Number) -> Vec:
        """The direction of the best opening between the `counted` bodies, each of which bars a disc of radius `reach`.

        A target with no `resolve` takes the middle of the widest. One with it gives up that much width for each radian
        nearer to `course`, and keeps to the nearer side. Turning costs a little, so that it does not dither.
        """
        sine = jnp.minimum(reach / self.distance, 1.0)
        half, bearing = once((Vec(jnp.sqrt(1 - sine**2 + 1e-9), sine).angle(), self.toward.in_frame(course).angle()))
        start = bearing + half  # each opening runs anticlockwise from one body's edge
        to_far_edge = TURN - jnp.mod(start - start[:, None] + 1e-5, TURN)
        width = once(reduce_min(jnp.where(counted[:, None], to_far_edge - 2 * half[:, None], TURN)))
        middle = wrap(start + width / 2)
        leeway = jnp.where(resolve > 0, jnp.maximum(width, 0.0) / 2, 0.0)
        aim = middle - jnp.clip(middle, -leeway, leeway)
        turn = jnp.abs(wrap(aim - heading.in_frame(course).angle()))
        cost = resolve * jnp.abs(aim) + 0.25 * turn - jnp.minimum(width, jnp.where(resolve > 0, 0.5, TURN))
        best = argmin_weights(cost + 1e-3 * row_index(len(cost))[:, None], counted)  # a tie must not be split
        return Vec.at_angle(reduce_sum(aim * best)).from_frame(course)


class Berth(eqx.Module):
    """The water that a target leaves between itself and obstacles, and other targets [m]."""

    obstacles_m: Number
    targets_m: Number

    def wanted(self, nearby: TargetObservation) -> Array:
        return jnp.where(nearby.is_boat, 0.0, jnp.where(nearby.is_target, self.targets_m, self.obstacles_m))

    def keep(self, physics: Physics, world: World, velocity: Vec) -> Vec:
        """The velocity, less whatever would close on a berth too quickly, so that the target slides round it."""
        nearby, top = TargetObservation.of(physics, world, with_boats=False), world.targets.speed
        wanted = self.wanted(nearby)
        spare = (nearby.clearance - wanted) / jnp.maximum(EASING_S, 2 * physics.step_s)
        allowed = jnp.where(nearby.real & (wanted > 0), jnp.maximum(spare, -top), top)

        def project(_: Array, now: Vec) -> Vec:
            excess = nearby.toward.dot(now) - allowed
            return (now - vec_sum(nearby.toward * (excess * argmin_weights(-excess, excess > 0)))).capped(top)

        return jax.lax.fori_loop(0, 3, project, velocity)
