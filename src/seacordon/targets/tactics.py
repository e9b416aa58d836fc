"""Tactics: scripted ways to shake off the boats, within a turn rate. One program plays them all."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from seacordon.targets.avoidance import nearest_limit
from seacordon.targets.behaviour import AbstractBehaviour, drawn_by_odds, on_course
from seacordon.targets.gap import RESOLVE, EvaderLimits
from seacordon.targets.observation import TargetObservation
from seacordon.world.batch import argmin_weights, reduce_any, row_index, tree_where
from seacordon.world.geometry import TURN, Number, Vec, vec_sum
from seacordon.world.spawn import Interval
from seacordon.world.state import Physics, World

FORESIGHT_S = 6.0  # a target steers round whatever it could reach within this time
SHORE_CELLS = 2.0  # of the chart's raster, which it leaves to the shore besides


class Moment(NamedTuple):
    """What a tactic goes by, each `[target, world]`. Angles are in radians to the left of the target's course."""

    periods: Array  # gone by, from a random start
    swing: Array  # to the left or the right, by chance
    lull: Array  # a share of its speed
    chance: Array  # from -1 to 1, drawn anew in each half period
    from_farthest: Array  # the way that leads from the farthest of the boats near it


Manoeuvre = tuple[Number, Number]  # an angle off its course, and a share of its speed

TACTICS: dict[str, Callable[[Moment], Manoeuvre]] = {
    "straight": lambda now: (0.0, 1.0),
    "zigzag": lambda now: (jnp.where(now.periods % 1 < 0.5, now.swing, -now.swing), 1.0),
    "weave": lambda now: (now.swing * jnp.sin(TURN * now.periods), 1.0),
    "surge": lambda now: (0.0, jnp.where(now.periods % 1 < 0.5, 1.0, now.lull)),
    "jink": lambda now: (2 * now.swing * now.chance, 1.0),
    "loop": lambda now: (jnp.copysign(TURN, now.swing) * jnp.minimum(now.periods % 1.5, 1.0), 1.0),
    "double-back": lambda now: (jnp.where(now.periods % 1.5 < 1, 0.0, TURN / 2), 1.0),
    "stretch": lambda now: (now.from_farthest, 1.0),
}


class Tactics(AbstractBehaviour):
    """Each target draws a tactic, its size and its period, and follows it while a boat is within `trigger_m`.

    Its memory is its heading, and its first course, which it keeps where there is no asset.
    """

    limits: EvaderLimits
    odds: ArrayLike  # of each of `TACTICS`
    trigger_m: Number
    swing: Interval  # rad
    period_s: Interval
    lull: Interval

    def start(self, physics: Physics, world: World) -> tuple[Vec, Vec]:
        return world.targets.heading, world.targets.heading

    def steer(self, memory: tuple[Vec, Vec], physics: Physics, world: World) -> tuple[tuple[Vec, Vec], Vec]:
        (heading, first), nearby = memory, TargetObservation.of(physics, world)
        course = first if physics.breach_m is None else on_course(physics, world)
        chasers = nearby.is_boat & (nearby.distance < self.trigger_m)
        manoeuvre = self._manoeuvre(physics, world, nearby, chasers, course)
        angle, share = tree_where(reduce_any(chasers), manoeuvre, (0.0, 1.0))
        wanted = _clear_of_shore(physics, world, heading, course, Vec.at_angle(angle).from_frame(course))
        direction = self._way_clear(physics, world, nearby, heading, wanted)
        heading, velocity = self.limits.sail(physics, world, nearby, heading, direction, share * world.targets.speed)
        return (heading, first), velocity

    def _manoeuvre(
        self, physics: Physics, world: World, nearby: TargetObservation, chasers: Array, course: Vec
    ) -> Manoeuvre:
        shape, rng = (len(world.targets.speed),), world.rng.fork("tactic")

        def draw(name: str, low: Number, high: Number) -> Array:
            return rng.fork(name).uniform(shape, low, high)

        periods = world.time(physics) / draw("period", *self.period_s) + draw("phase", 0.0, 3.0)
        chance = rng.fork("chance", row_index(*shape), jnp.floor(2 * periods).astype(int)).uniform((), -1.0, 1.0)
        farthest = vec_sum(nearby.toward * argmin_weights(-nearby.distance, chasers))
        swing = draw("swing", *self.swing) * jnp.sign(draw("side", -1.0, 1.0))
        now = Moment(periods, swing, draw("lull", *self.lull), chance, (-farthest).in_frame(course).angle())
        return drawn_by_odds([tactic(now) for tactic in TACTICS.values()], self.odds, draw("kind", 0.0, 1.0))

    def _way_clear(self, physics: Physics, world: World, nearby: TargetObservation, heading: Vec, wanted: Vec) -> Vec:
        """The open direction nearest to `wanted`."""
        margin = self.limits.margin(physics, nearby)
        counted = nearby.real & (nearby.clearance < 1.5 * margin + FORESIGHT_S * world.targets.speed)
        reach = self.limits.barred(physics, nearby)
        return tree_where(reduce_any(counted), nearby.widest_opening(counted, reach, heading, wanted, RESOLVE), wanted)


def _clear_of_shore(physics: Physics, world: World, heading: Vec, course: Vec, wanted: Vec) -> Vec:
    """A target that `wanted` would take ashore bears away along it, and so keeps its speed."""
    if physics.place is None or physics.place.waters is None:
        return wanted
    land, reach = physics.place.waters.land, FORESIGHT_S * world.targets.speed + 1e-3
    distance, seaward = nearest_limit(physics, land, world.targets.position)
    inshore = jnp.clip((distance - SHORE_CELLS * land.grid.cell()) / reach - 1, -0.5, 1.0)  # the most, as a sine
    if physics.breach_m is not None:  # the asset may lie at a quay
        inshore = jnp.maximum(inshore, -course.dot(seaward))
    side = jnp.where(seaward.cross(heading + wanted * 0.9) < 0, -1.0, 1.0)  # turning back would cost it speed
    along = Vec(-inshore, side * jnp.sqrt(jnp.maximum(1 - inshore**2, 0.0))).from_frame(seaward)
    return tree_where(-wanted.dot(seaward) > inshore + 1e-3, along, wanted)
