"""Targets that try to get away, within a speed and a turn limit, and never by ramming."""

import abc

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.targets.behaviour import AbstractBehaviour, on_course
from seacordon.targets.observation import Berth, TargetObservation
from seacordon.world.batch import FAR, reduce_any, reduce_min, tree_where
from seacordon.world.geometry import Number, Vec
from seacordon.world.state import Physics, World

REACTION_S = 1.5  # a target sails no faster than would take this long to use up its room
BARRED_RADII = 0.6  # a boat bars this share of the ring's radius on each side
RESOLVE = 1.5  # the width of opening that an intruder gives up for each radian nearer to the asset


class EvaderLimits(eqx.Module):
    """The limits that every evader sails within."""

    turn_rate: Number  # rad/s
    berth: Berth

    def margin(self, physics: Physics, nearby: TargetObservation) -> Array:
        """The water that is left to each body, half a contact distance at least [m]."""
        return jnp.maximum(self.berth.wanted(nearby), physics.boat_radius)

    def barred(self, physics: Physics, nearby: TargetObservation) -> Array:
        """The radius of the disc round each body that a target does not steer through [m]."""
        return nearby.distance - nearby.clearance + 1.25 * self.margin(physics, nearby)

    def sail(
        self, physics: Physics, world: World, nearby: TargetObservation, heading: Vec, direction: Vec, speed: Array
    ) -> tuple[Vec, Vec]:
        """The new heading and the velocity: it turns towards `direction`, and slows or stops for what lies ahead."""
        rate, hull = self.turn_rate, physics.target_hull
        if hull is not None:  # a command that outran the bow would cost it speed
            rate = jnp.minimum(rate, hull.max_moment / hull.damping_r)
        most_turn = rate * physics.step_s * world.at_large(physics)
        turn = jnp.clip(direction.in_frame(heading).angle(), -most_turn, most_turn)
        heading = Vec.at_angle(turn).from_frame(heading).unit()
        seconds = jnp.maximum(REACTION_S, 1.5 * physics.step_s)
        oncoming = jnp.maximum(-nearby.toward.dot(nearby.velocity), 0.0)
        room = jnp.maximum((nearby.clearance - self.margin(physics, nearby)) / seconds - oncoming, 0.0)
        ahead = nearby.toward.dot(heading)
        safe = reduce_min(jnp.where(nearby.real & (ahead > 1e-3), room / jnp.maximum(ahead, 1e-3), FAR))
        return heading, heading * jnp.minimum(jnp.minimum(speed, world.targets.speed), safe)


class AbstractEvader(AbstractBehaviour):
    """Its memory is its heading, which can turn while it lies stopped."""

    limits: eqx.AbstractVar[EvaderLimits]

    def start(self, physics: Physics, world: World) -> Vec:
        return world.targets.heading

    @abc.abstractmethod
    def intend(self, physics: Physics, world: World, nearby: TargetObservation, heading: Vec) -> tuple[Vec, Array]:
        """The direction and the speed that each target would like."""

    def steer(self, memory: Vec, physics: Physics, world: World) -> tuple[Vec, Vec]:
        nearby = TargetObservation.of(physics, world)
        return self.limits.sail(physics, world, nearby, memory, *self.intend(physics, world, nearby, memory))


class Gap(AbstractEvader):
    """Runs for the widest opening between the boats within `alert_m`. With an asset, for one that leads there."""

    limits: EvaderLimits
    alert_m: Number
    idle_m_s: Number  # with no asset to make for and no boat near

    def intend(self, physics: Physics, world: World, nearby: TargetObservation, heading: Vec) -> tuple[Vec, Array]:
        margin, guarded = self.limits.margin(physics, nearby), physics.breach_m is not None
        counted = nearby.real & (nearby.clearance < jnp.maximum(self.alert_m, 1.5 * margin))
        chased = reduce_any(counted & nearby.is_boat)
        reach = jnp.maximum(self.limits.barred(physics, nearby), nearby.is_boat * BARRED_RADII * physics.goal.radius)
        course = on_course(physics, world) if guarded else heading
        resolve = jnp.where(chased & (not guarded), 0.0, RESOLVE)
        direction = tree_where(
            reduce_any(counted), nearby.widest_opening(counted, reach, heading, course, resolve), course
        )
        return direction, jnp.where(chased | guarded, world.targets.speed, self.idle_m_s)
