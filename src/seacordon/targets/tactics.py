"""Tactics: scripted ways to shake off the boats, within a turn rate. One program plays them all."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from seacordon.sensing.picture import Setup
from seacordon.targets.evading import AbstractEvader, EvaderPicture, chosen, drawn_by_odds
from seacordon.targets.gap import RESOLVE
from seacordon.world.batch import argmin_weights, reduce_any, tree_where
from seacordon.world.geometry import TURN, Number, Vec, vec_sum
from seacordon.world.rng import Rng
from seacordon.world.spawn import Interval

FORESIGHT_S = 6.0  # a target steers round whatever it could reach within this time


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


class Plan(eqx.Module):
    """What each target drew for its episode, and its first course, which it keeps where there is no asset."""

    tactic: Array  # its place in `TACTICS`
    period_s: Array
    phase: Array  # in periods
    swing: Array
    lull: Array
    key: Rng
    first_course: Vec  # zero before the first step


class Tactics(AbstractEvader):
    """Each target draws a tactic, its size and its period, and follows it while a boat is within `trigger_m`."""

    odds: ArrayLike  # of each of `TACTICS`
    trigger_m: Number
    swing: Interval  # rad
    period_s: Interval
    lull: Interval

    def init(self, key: Rng, setup: Setup) -> Plan:
        def draw(name: str, low: Number, high: Number) -> Array:
            return key.fork(name).uniform((), low, high)

        return Plan(
            tactic=drawn_by_odds(self.odds, key.fork("tactic")),
            period_s=draw("period", *self.period_s),
            phase=draw("phase", 0.0, 3.0),
            swing=draw("swing", *self.swing) * jnp.sign(draw("side", -1.0, 1.0)),
            lull=draw("lull", *self.lull),
            key=key.fork("chance"),
            first_course=Vec.zeros(key.low.shape),
        )

    def evade(self, memory: Plan, picture: EvaderPicture) -> tuple[Plan, Vec]:
        keeps_first = ~picture.target.known & (memory.first_course.length() > 0.5)
        course = tree_where(keeps_first, memory.first_course, picture.course)
        chasers = picture.hazard_is_boat & (picture.distance < self.trigger_m)
        angle, share = tree_where(reduce_any(chasers), _manoeuvre(memory, picture, chasers, course), (0.0, 1.0))
        wanted = _clear_of_shore(picture, course, Vec.at_angle(angle).from_frame(course))
        return replace(memory, first_course=course), _way_clear(picture, wanted) * (share * picture.speed)


def _manoeuvre(plan: Plan, picture: EvaderPicture, chasers: Array, course: Vec) -> Manoeuvre:
    periods = picture.time / plan.period_s + plan.phase
    chance = plan.key.fork(jnp.floor(2 * periods).astype(int)).uniform((), -1.0, 1.0)
    farthest = vec_sum(picture.toward * argmin_weights(-picture.distance, chasers))
    now = Moment(periods, plan.swing, plan.lull, chance, (-farthest).in_frame(course).angle())
    return chosen([tactic(now) for tactic in TACTICS.values()], plan.tactic)


def _way_clear(picture: EvaderPicture, wanted: Vec) -> Vec:
    """The open direction nearest to `wanted`."""
    counted = picture.hazards.known & (picture.clearance < 1.5 * picture.margin + FORESIGHT_S * picture.speed)
    return tree_where(reduce_any(counted), picture.widest_opening(counted, picture.barred(), wanted, RESOLVE), wanted)


def _clear_of_shore(picture: EvaderPicture, course: Vec, wanted: Vec) -> Vec:
    """A target that `wanted` would take ashore bears away along it, and so keeps its speed."""
    if picture.shore is None:
        return wanted
    room, seaward = picture.shore
    inshore = jnp.clip(room / (FORESIGHT_S * picture.speed + 1e-3) - 1, -0.5, 1.0)  # the most, as a sine
    # The asset may lie at a quay.
    inshore = jnp.where(picture.target.known, jnp.maximum(inshore, -course.dot(seaward)), inshore)
    side = jnp.where(seaward.cross(picture.steered + wanted * 0.9) < 0, -1.0, 1.0)  # turning back would cost it speed
    along = Vec(-inshore, side * jnp.sqrt(jnp.maximum(1 - inshore**2, 0.0))).from_frame(seaward)
    return tree_where(-wanted.dot(seaward) > inshore + 1e-3, along, wanted)
