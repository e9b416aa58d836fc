"""Guidance without learning: pursuit and slots."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp

from seacordon.control.guidance import AbstractGuidance
from seacordon.sensing.picture import Picture, Setup, TargetHistory
from seacordon.world.batch import once, reduce_max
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
        last = reduce_max(jnp.where(formation.present, formation.mate_offset.length(), 0.0))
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
    """

    reach: Number = 1.0  # the radius aimed for, as a share of the goal's
    recent: Number = 0.47  # the time of that average, in ring radii at cruise speed
    usual: Number = 2.0
    following: Number = 0.4
    doubting: Number = 0.4

    def init(self, key: Rng, setup: Setup) -> TargetHistory:
        return TargetHistory.empty(key.low.shape)

    def act(self, memory: Any, picture: Picture) -> tuple[Any, Vec]:
        target, setup, velocity = picture.target, picture.setup, picture.target.velocity
        history = memory.after(picture, self.recent, self.usual)
        expected = velocity + (velocity - history.recent) * self.following - (velocity - history.usual) * self.doubting
        setup = replace(setup, goal=replace(setup.goal, radius=self.reach * setup.goal.radius))
        _, command = super().act(None, replace(picture, target=replace(target, velocity=once(expected)), setup=setup))
        return history, command
