"""Guidance without learning: pursuit and slots."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
from jax import Array

from seacordon.control.guidance import AbstractGuidance
from seacordon.sensing.picture import Picture, Setup, TargetHistory
from seacordon.world.batch import once, reduce_any
from seacordon.world.geometry import Number, Vec, speed_along
from seacordon.world.rng import Rng


class Pursuit(AbstractGuidance):
    """Close to the ring's radius and stay there, with no thought for teammates."""

    gain: Number = 0.2  # 1/s

    def act(self, memory: None, picture: Picture) -> tuple[None, Vec]:
        offset = picture.target.position - picture.own.position
        closing = offset.unit() * (self.gain * (offset.length() - picture.setup.goal.radius))
        return None, (picture.target.velocity + closing) * picture.target.known


class Slots(AbstractGuidance):
    """Each boat makes for its place on the even ring nearest to the team, leading the target and passing clear of it.

    Lengths are in ring radii and speeds in cruise speeds, so that one tuning serves hulls of a kind.
    """

    gain: Number = 1.35  # closing speed per radius to go, close in
    approach: Number = 0.68  # closing speed one radius out; it grows with the square root of the distance
    speed: Number = 1.0
    passing: Number = 0.82  # the nearest that the way to a slot passes the target
    widening: Number = 0.13  # the ring aimed at grows by this share of the way still to go
    waiting: Number = 0.15  # a boat hangs back by this share of its lead on the last teammate
    lead: Number = 1.0  # the share of the target's velocity that is matched

    def act(self, memory: None, picture: Picture) -> tuple[None, Vec]:
        formation, target = picture.formation(), picture.target
        radius, cruise = picture.setup.goal.radius, picture.setup.hull.cruise_speed
        turn = formation.turn_to_even()
        bearing = Vec.at_angle(turn).from_frame(formation.outward)
        own = formation.outward * formation.range

        # Boats with slots on the near side would otherwise arrive first, and drive the target on.
        last = formation.farthest_mate()
        near_side = jnp.maximum(jnp.cos(turn), 0.0)
        to_go = (bearing * radius - own).length()
        waiting = self.waiting * near_side * jnp.maximum(last - radius, 0.0) * ~picture.target_ringed
        way = bearing * (radius + self.widening * to_go * (1 - near_side) + waiting) - own

        # Steer no nearer to the target than along the tangent of the passing circle.
        inward = -formation.outward
        sine = jnp.minimum(self.passing * radius / formation.range, 1.0)
        tangent = Vec(jnp.sqrt(1 - sine**2 + 1e-6), -jnp.sign(turn) * sine)
        straight = way.unit().in_frame(inward)
        cuts = (straight.x > tangent.x) & (way.length() > formation.range * tangent.x)
        direction = Vec(jnp.where(cuts, tangent.x, straight.x), jnp.where(cuts, tangent.y, straight.y)).from_frame(
            inward
        )

        distance = way.length() / radius
        carried = target.velocity * self.lead
        closing = cruise * jnp.minimum(self.gain * distance, self.approach * jnp.sqrt(distance))
        closing = jnp.minimum(closing, speed_along(direction, carried, self.speed * cruise))
        return None, (carried + direction * closing) * target.known


class AnticipatingSlots(Slots):
    """Slots for an enclosure that must last, round a target that manoeuvres.

    It matches the target's next velocity, taken as v + following (v - recent) - doubting (v - usual): a turn that has
    just begun goes on, and a long swerve is undone. `recent` and `usual` are running averages of the velocity v.
    No ring fits round a target that circles a rock, so after a while the boats stand off, to let it leave.
    """

    reach: Number = 1.0  # the radius aimed for, as a share of the goal's
    recent: Number = 0.47  # the time of that average, in ring radii at cruise speed
    usual: Number = 2.0
    following: Number = 0.4
    doubting: Number = 0.4
    patience: Number = 7.0  # with a target that keeps to an obstacle, in ring radii at cruise speed
    standing_off: Number = 4.0  # for so long, at twice the radius

    def init(self, key: Rng, setup: Setup) -> tuple[TargetHistory, Array]:
        return TargetHistory.empty(key.low.shape), jnp.zeros(key.low.shape)

    def act(self, memory: Any, picture: Picture) -> tuple[Any, Vec]:
        target, setup, velocity = picture.target, picture.setup, picture.target.velocity
        history, thwarted = memory[0].after(picture, self.recent, self.usual), self._thwarted(memory[1], picture)
        expected = velocity + (velocity - history.recent) * self.following - (velocity - history.usual) * self.doubting
        radius = self.reach * setup.goal.radius * jnp.where(thwarted > self.patience, 2.0, 1.0)
        setup = replace(setup, goal=replace(setup.goal, radius=radius))
        _, command = super().act(None, replace(picture, target=replace(target, velocity=once(expected)), setup=setup))
        return (history, thwarted), command

    def _thwarted(self, so_far: Array, picture: Picture) -> Array:
        """For how long the target has kept within half a radius of a fixed obstacle, with this boat close by."""
        hazards, target, setup, radius = picture.hazards, picture.target, picture.setup, picture.setup.goal.radius
        fixed = hazards.known & ~picture.hazard_is_boat & (hazards.velocity.length() < 1e-3)
        water = (hazards.position - target.position).length() - hazards.radius - target.radius
        beside = reduce_any(fixed & (water < radius / 2) & (water > -target.radius))  # and not the target itself
        close = (target.position - picture.own.position).length() < 2 * radius
        goes_on = (beside & close) | (so_far > self.patience)
        goes_on &= (picture.ring_held_s == 0) & ~picture.target_ringed & (so_far < self.patience + self.standing_off)
        return once(goes_on * (so_far + setup.step_s * setup.hull.cruise_speed / radius))
