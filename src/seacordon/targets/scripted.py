"""Scripted behaviours that change velocity at once, and may run into a boat."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.sensing.target_picture import WATCHED
from seacordon.targets.avoidance import Berth
from seacordon.targets.behaviour import AbstractBehaviour, on_course
from seacordon.world.batch import argmin_weights, reduce_any, tree_where
from seacordon.world.bodies import NEVER
from seacordon.world.geometry import TURN, Number, Vec, vec_sum
from seacordon.world.neighbours import Neighbours, nearest
from seacordon.world.state import Physics, World

WIDE_OF_ASSET_M = 50.0  # a random escape passes no nearer


def near_boats(world: World) -> tuple[Neighbours, Vec]:
    """The boats near each target, and the way from each to the target, `[boat, target, world]`."""
    boats, points = world.boats.position, jnp.zeros_like(world.boats.u)
    near = nearest(world.targets.position, boats, points, points == 0, WATCHED)
    return near, world.targets.position - near.pick(boats)


class Potential(AbstractBehaviour):
    """Eq 4 of the encirclement paper: a push away from each boat within `alert_m`, up to the target's speed."""

    push_m_s: Number
    alert_m: Number
    idle_m_s: Number  # on its last heading, with no boat near
    berth: Berth | None = None

    def steer(self, memory: None, physics: Physics, world: World) -> tuple[None, Vec]:
        targets, away = world.targets, near_boats(world)[1]
        distance = away.length()
        alerts = distance < self.alert_m
        push = vec_sum(away * jnp.where(alerts, self.push_m_s / distance, 0.0))
        velocity = tree_where(reduce_any(alerts), push, targets.heading * self.idle_m_s).capped(targets.speed)
        return None, velocity if self.berth is None else self.berth.keep(physics, world, velocity)


class Straight(AbstractBehaviour):
    """Straight at the asset or, where there is none, on its first heading. It never gives way."""

    def steer(self, memory: None, physics: Physics, world: World) -> tuple[None, Vec]:
        return None, on_course(physics, world) * world.targets.speed


class Burst(eqx.Module):
    """How fast a target runs when it is startled."""

    least_m_s: Number
    ratio: Number  # to its usual speed

    def speed(self, world: World) -> Array:
        return jnp.maximum(self.least_m_s, self.ratio * world.targets.speed)


class Alarm(eqx.Module):
    """When a boat first came near each target, and the direction that the target then chose."""

    since: Array
    direction: Vec

    @staticmethod
    def unraised(world: World) -> "Alarm":
        return Alarm(jnp.full_like(world.targets.speed, NEVER), world.targets.heading)

    def watch(self, physics: Physics, world: World, near: Array, direction: Vec) -> "Alarm":
        """`near` is `[boat, target, world]`. An alarm is raised once."""
        raised = reduce_any(near) & world.at_large(physics) & (self.since == NEVER)
        return tree_where(raised, Alarm(world.time(physics), direction), self)

    def within(self, physics: Physics, world: World, seconds: Number) -> Array:
        return (self.since < NEVER) & (world.time(physics) - self.since < seconds - 1e-3)


class Escape(AbstractBehaviour):
    """Section 5.3 of the interception paper: one run from the first boat within `trigger_m`, then on as before."""

    trigger_m: Number
    burst: Burst
    seconds: Number
    along: Any  # whether it runs along that boat's heading, or in a random direction

    def start(self, physics: Physics, world: World) -> Alarm:
        return Alarm.unraised(world)

    def steer(self, memory: Alarm, physics: Physics, world: World) -> tuple[Alarm, Vec]:
        boats, away = near_boats(world)
        distance, course = away.length(), on_course(physics, world)
        near = distance < self.trigger_m
        boat_heading = vec_sum(boats.pick(world.boats.heading) * argmin_weights(distance, near)).unit()
        barred: Number = 0.0
        if physics.breach_m is not None:
            barred = jnp.arcsin(
                jnp.minimum((WIDE_OF_ASSET_M + physics.half_length()) / world.targets.position.length(), 1.0)
            )
        turn = world.rng.fork("escape").uniform((len(course.x),), barred, TURN - barred)
        direction = tree_where(self.along, boat_heading, Vec.at_angle(turn).from_frame(course))
        alarm = memory.watch(physics, world, near, direction)
        running = alarm.within(physics, world, self.seconds)
        return alarm, tree_where(running, alarm.direction * self.burst.speed(world), course * world.targets.speed)


class Dash(AbstractBehaviour):
    """One burst of speed when a boat comes within `trigger_m`.

    A feint comes first: it bears off to a random side at its usual speed, and the burst then goes to the other side.
    """

    trigger_m: Number
    burst: Burst
    seconds: Number
    feint_s: Number
    feint_angle: Number  # off its course, rad

    def start(self, physics: Physics, world: World) -> Alarm:
        return Alarm.unraised(world)

    def steer(self, memory: Alarm, physics: Physics, world: World) -> tuple[Alarm, Vec]:
        course, usual = on_course(physics, world), world.targets.speed
        alarm = memory.watch(physics, world, near_boats(world)[1].length() < self.trigger_m, course)
        side = jnp.sign(world.rng.fork("feint").uniform((len(usual),), -1.0, 1.0))
        ahead, aside = alarm.direction * jnp.cos(self.feint_angle), alarm.direction.left() * jnp.sin(self.feint_angle)
        dashing = alarm.within(physics, world, self.feint_s + self.seconds)
        velocity = tree_where(dashing, (ahead - aside * side) * self.burst.speed(world), course * usual)
        return alarm, tree_where(alarm.within(physics, world, self.feint_s), (ahead + aside * side) * usual, velocity)


class Recorded(AbstractBehaviour):
    """Each target sails its recorded track whatever the boats do, and lies still after its last fix."""

    def steer(self, memory: None, physics: Physics, world: World) -> tuple[None, Vec]:
        place = physics.place
        assert place is not None and place.vessels is not None
        later, _ = place.recorded(place.vessels, world.rng, world.time(physics) + physics.step_s)
        return None, (later - world.targets.position) / physics.step_s
