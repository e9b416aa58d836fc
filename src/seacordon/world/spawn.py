"""Drawing the start of an episode."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.world.batch import gather, reduce_any, reduce_sum, row_index, tree_where
from seacordon.world.bodies import NEVER, Bodies, Targets
from seacordon.world.escort import first_aftermath
from seacordon.world.geometry import TURN, Number, Vec, cpa_time
from seacordon.world.hull import Motion
from seacordon.world.neighbours import Neighbours
from seacordon.world.outcome import Outcome
from seacordon.world.rng import Rng
from seacordon.world.state import Physics, World

Interval = tuple[Number, Number]  # drawn uniformly; each end is one number, or a column with one for each body
AWAY_M = 1e6  # absent boats lie this far from everything
MOST_REDRAWS = 2000  # the schema refuses crowded layouts, so this only bounds the loop


class Box(eqx.Module):
    """Uniform in a rectangle. A rectangle of no size is a fixed point."""

    east: Interval
    north: Interval

    def draw(self, rng: Rng, number: int) -> Vec:
        return Vec(rng.fork("x").uniform((number,), *self.east), rng.fork("y").uniform((number,), *self.north))


class Sector(eqx.Module):
    """Uniform in range and in angle round the origin."""

    range: Interval
    angle: Interval

    def draw(self, rng: Rng, number: int) -> Vec:
        direction = Vec.at_angle(rng.fork("angle").uniform((number,), *self.angle))
        return direction * rng.fork("range").uniform((number,), *self.range)


class Sectors(eqx.Module):
    """Uniform in range, and in angle over several arcs."""

    range: tuple[Number, Number]
    first: Array  # each arc's clockwise end and its width [rad], as [arc, 1, 1]
    width: Array

    @staticmethod
    def between(range_m: tuple[Number, Number], compass_deg: list[tuple[float, float]]) -> Sectors:
        """Each arc runs clockwise from its first compass bearing to its second, through north if need be."""
        first, last = np.array(compass_deg, np.float32).T[:, :, None, None]
        width = np.where(last < first, (last - first) % 360, np.clip(last - first, 1e-3, 360))
        return Sectors(range_m, np.radians(90 - first - width), np.radians(width))

    def draw(self, rng: Rng, number: int) -> Vec:
        along = rng.fork("angle").uniform((number,), 0.0, self.width.sum())
        before = jnp.cumsum(self.width, axis=0) - self.width
        arc = jnp.arange(len(before))[:, None, None] == reduce_sum((before <= along).astype(int)) - 1
        direction = Vec.at_angle(reduce_sum(jnp.where(arc, self.first - before + along, 0.0)))
        return direction * rng.fork("range").uniform((number,), *self.range)


Region = Box | Sector | Sectors


class TargetLayout(eqx.Module):
    region: Region
    spacing: Number
    heading: Interval | None  # None points it at the asset
    speed: Interval
    arrival: Interval
    number: int = eqx.field(static=True)


class BoatLayout(eqx.Module):
    region: Region
    round_targets: Any  # whether the region is centred on the targets, taken in turn, and not on the origin
    spacing: Number
    keep_off: Number  # from every target, so that no start is already a ring
    heading: Interval
    lost: Any  # how many fail, each at a time drawn from `lost_at`
    lost_at: Interval
    number: int = eqx.field(static=True)
    stations: Vec | None = None  # the centre of each boat's region, as a column
    present: Any = None  # if only the first so many take part, so that fleets of several sizes share one program

    def absent(self) -> Array:
        return row_index(self.number) >= self.present


class ObstacleLayout(eqx.Module):
    region: Region
    radius: Interval
    speed: Interval
    clearance: Number  # from each start, and from each intruder's straight track
    number: int = eqx.field(static=True)
    fixed: int = eqx.field(static=True)  # the first so many


class Layout(eqx.Module):
    boats: BoatLayout
    targets: TargetLayout
    obstacles: ObstacleLayout
    near_share: Number = 0.0  # for training: the share of episodes whose boats start just outside their rings
    near_steps: Number = NEVER  # a shorter time limit for those

    def starts_near(self, rng: Rng) -> Array:
        return rng.fork("near").uniform() < self.near_share

    def start(self, physics: Physics, rng: Rng) -> World:
        place, targets = physics.place, self._targets(physics, rng.fork("targets"))
        if place is not None:
            targets = place.on_their_tracks(targets, rng)
        near = self.starts_near(rng)
        boats = self._boats(physics, targets.position, rng, near)
        disturbance = physics.disturbance
        world = World(
            rng=rng,
            steps=jnp.zeros(rng.low.shape, jnp.int32),
            step_limit=jnp.minimum(physics.max_steps, jnp.where(near, self.near_steps, NEVER)),
            outcome=Outcome.running(near.shape),
            boats=boats,
            fails_at=self._failures(rng.fork("failures")),
            targets=targets,
            obstacles=self._obstacles(physics, boats.position, targets.position, rng.fork("obstacles")),
            disturbance=disturbance.start(rng.fork("start"), self.boats.number, physics.padding)
            if disturbance
            else None,
            near=Neighbours(None, 0),
        )
        world = replace(
            world.with_traffic(physics, joining=True),
            stations=boats.position if physics.stationed else None,
            charge_j=physics.battery.start(rng, self.boats.number, physics.padding) if physics.battery else None,
            aftermath=first_aftermath(physics.escort, world) if physics.escort else None,
            helm=physics.autopilot.start(rng, boats, physics.padding) if physics.autopilot else None,
        )
        if physics.compensated:
            positions = boats.position, targets.position, world.obstacles.position
            world = replace(world, unrounded=jax.tree.map(jnp.zeros_like, positions))
        return replace(world, near=world.find_near(physics))

    def _targets(self, physics: Physics, rng: Rng) -> Targets:
        plan, shape = self.targets, (self.targets.number,)

        def refused(at: Vec) -> Array:
            unfit = _crowded(at, plan.spacing)
            if physics.breach_m is not None and (physics.place is None or physics.place.vessels is None):
                unfit |= at.length() < physics.breach_m + physics.half_length()
            return unfit if physics.place is None else unfit | physics.place.refuses_target(at)

        position = _redraw(rng, lambda s: plan.region.draw(s, plan.number), refused)
        if plan.heading is None:
            heading = -position.unit()
        else:
            heading = Vec.at_angle(rng.fork("heading").uniform(shape, *plan.heading))
        speed = rng.fork("speed").uniform(shape, *plan.speed)
        arrives_at = rng.fork("arrival").uniform(shape, *plan.arrival)
        never = jnp.full_like(speed, NEVER)
        points = Targets(
            position, Vec.zeros(speed.shape), heading, speed, arrives_at, jnp.zeros_like(speed, int), never
        )
        if physics.target_hull is None:
            return points
        motion = physics.target_hull.at_rest(position, heading)
        if plan.heading is None:  # an intruder is under way when it appears
            motion = replace(motion, u=speed)
        disturbance = physics.disturbance.start(rng.fork("start"), plan.number) if physics.disturbance else None
        return replace(points, motion=motion, disturbance=disturbance)

    def _boats(self, physics: Physics, targets: Vec, episode: Rng, near: Array) -> Motion:
        plan, rng = self.boats, episode.fork("boats")
        turn = jnp.broadcast_to(row_index(plan.number) % self.targets.number, (plan.number, *near.shape))
        own_target = gather(targets, turn)
        reach = physics.goal.max_range
        close_by = Sector((reach, 1.6 * reach + 0.5 * plan.spacing * plan.number / self.targets.number), (0.0, TURN))

        def draw(attempt: Rng) -> Vec:
            usual = plan.region.draw(attempt, plan.number) + own_target * plan.round_targets
            if plan.stations is not None:
                usual += plan.stations
            return tree_where(near, close_by.draw(attempt, plan.number) + own_target, usual)

        def refused(at: Vec) -> Array:
            unfit = _crowded(at, plan.spacing) | reduce_any((targets[:, None] - at).length() < plan.keep_off)
            if physics.place is not None:
                unfit |= physics.place.refuses_boat(physics.boat_radius, episode, at)
            return unfit if plan.present is None else unfit & ~plan.absent()

        position = _redraw(rng, draw, refused)
        if plan.present is not None:
            position = tree_where(plan.absent(), Vec(AWAY_M * row_index(plan.number), jnp.array(AWAY_M)), position)
        heading = Vec.at_angle(rng.fork("heading").uniform((plan.number,), *plan.heading))
        return physics.hull.at_rest(position, heading)

    def _failures(self, rng: Rng) -> Array:
        plan = self.boats
        fleet = plan.number if plan.present is None else plan.present
        first = jnp.floor(rng.fork("first").uniform() * fleet).astype(int)
        lost = (row_index(plan.number) + first) % fleet < plan.lost  # starts are random, so a run of boats is too
        fails_at = jnp.where(lost, rng.uniform((plan.number,), *plan.lost_at), NEVER)
        return fails_at if plan.present is None else jnp.where(plan.absent(), -1.0, fails_at)

    def _obstacles(self, physics: Physics, boats: Vec, targets: Vec, rng: Rng) -> Bodies:
        plan, shape = self.obstacles, (self.obstacles.number,)
        radius = rng.fork("radius").uniform(shape, *plan.radius)
        course = Vec.at_angle(rng.fork("course").uniform(shape, 0.0, TURN))

        def refused(at: Vec) -> Array:
            room = radius + plan.clearance
            track = targets[:, None]
            if physics.breach_m is not None:
                track = track * cpa_time(-at, track)
            on_a_track = reduce_any((track - at).length() < room)
            return on_a_track | reduce_any((boats[:, None] - at).length() < room) | _crowded(at, radius[:, None] + room)

        position = _redraw(rng, lambda s: plan.region.draw(s, plan.number), refused) if plan.number else course
        return Bodies(position, course * rng.fork("speed").uniform(shape, *plan.speed), radius, radius > 0)


def _crowded(at: Vec, spacing: Number) -> Array:
    """Which points are too near an earlier one."""
    order = row_index(len(at.x))
    return reduce_any(((at[:, None] - at).length() < spacing) & (order[:, None] < order))


def _redraw(rng: Rng, draw: Callable[[Rng], Vec], refused: Callable[[Vec], Array]) -> Vec:
    """Draw each point again until it is accepted."""

    def again(state: tuple[Any, Vec, Array]) -> tuple[Any, Vec, Array]:
        attempt, points, pending = state
        points = tree_where(pending, draw(rng.fork(attempt)), points)
        return attempt + 1, points, refused(points)

    shape = jax.eval_shape(draw, rng).x.shape
    first = 0, Vec.zeros(shape), jnp.ones(shape, bool)
    return jax.lax.while_loop(lambda state: state[2].any() & (state[0] < MOST_REDRAWS), again, first)[1]
