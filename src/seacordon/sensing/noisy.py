"""Senses through noisy sensors and radio links.

Each boat navigates by its own fixes and broadcasts the result. One tracker for each target runs at the centre or,
where there is none, on the boat nearest to it, and is broadcast from there. A boat's picture is its cache of all this.
"""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.sensing.links import Links
from seacordon.sensing.picture import Overview, Picture, Tracks, Views
from seacordon.sensing.prediction import averaged, horizon, veer
from seacordon.sensing.senses import AbstractSenses, ExactSenses
from seacordon.sensing.sensors import Readings, Sensors, charted
from seacordon.sensing.track_table import SILENT, Broadcasts, Report, TrackTable
from seacordon.sensing.tracker import Tracker, TrackEstimate
from seacordon.world.batch import argmin_weights, once, reduce_any, row_index, tree_where
from seacordon.world.bodies import NEVER, Bodies
from seacordon.world.geometry import Number, Vec, vec_sum
from seacordon.world.neighbours import Neighbours, Teams
from seacordon.world.rng import Rng
from seacordon.world.state import Physics, World


class NoisyMemory(eqx.Module):
    navigation: Bodies  # each boat's estimate of itself
    tracks: TrackEstimate
    unseen_s: Array  # per target; NEVER until it is first sighted
    true_heading: Vec  # of each target, from which the next turn rate is measured
    obstacles: Bodies | None
    broadcasts: Broadcasts
    cache: TrackTable
    in_touch: Array  # the boats whose link with the centre worked in this step
    reported: Vec  # where the centre last heard that each boat was


class NoisySenses(AbstractSenses):
    sensors: Sensors
    links: Links
    process_noise: Any
    predicts: Any  # otherwise a track is its last measurement, and no target is led
    sight_m: Number  # how far a boat makes use of its own sightings of targets
    centre: bool = eqx.field(static=True)
    depth: int = eqx.field(static=True)  # steps of broadcasts that can still be on their way
    largest_team: int | None = eqx.field(static=True)  # None in a small fleet, whose boats keep news of every vessel

    def tracker(self) -> Tracker:
        return Tracker(self.sensors.target_noise(), self.process_noise)

    def start(self, physics: Physics, world: World) -> NoisyMemory:
        return self.at_sea(physics, world)._briefed(physics, world)

    def update(self, memory: NoisyMemory, physics: Physics, world: World, teams: Teams) -> NoisyMemory:
        return self.at_sea(physics, world)._updated(memory, physics, world, teams)

    def at_sea(self, physics: Physics, world: World) -> "NoisySenses":
        return replace(self, sensors=self.sensors.tossed(physics, world))

    def _briefed(self, physics: Physics, world: World) -> NoisyMemory:
        """Boats are briefed before they sail, so all that is known at the start is known to all."""
        readings = self.sensors.read(physics, world, world.targets.course())
        everyone = jnp.ones_like(world.boats.u, bool)
        seen, tracks = self.seen(physics, world, readings, everyone), self.tracker().start(readings.targets)
        nobody = Teams.of(jnp.full(everyone.shape, -1), self.largest_team or 1)
        reports = self._broadcast(readings.boats, tracks, seen, nobody)
        vessels = self._followed(world, nobody)
        shape = (len(vessels.ids()), *everyone.shape)
        told = jax.tree.map(lambda array: jnp.broadcast_to(array, shape), vessels.pick(reports))
        age = jnp.where((told.claim != SILENT) & (vessels.ids() >= 0), 0.0, NEVER)
        return NoisyMemory(
            navigation=readings.boats,
            tracks=tracks,
            unseen_s=jnp.where(seen, 0.0, NEVER).astype(jnp.float32),
            true_heading=world.targets.course(),
            obstacles=readings.obstacles,
            broadcasts=Broadcasts(jax.tree.map(lambda now: jnp.broadcast_to(now, (self.depth, *now.shape)), reports)),
            cache=TrackTable(vessels, told, age.astype(jnp.float32)),
            in_touch=everyone,
            reported=readings.boats.position,
        )

    def _updated(self, memory: NoisyMemory, physics: Physics, world: World, teams: Teams) -> NoisyMemory:
        readings = self.sensors.read(physics, world, memory.true_heading)
        navigation = self.sensors.navigate(memory.navigation, readings.boats, world.steps, physics.step_s)
        vessels, in_touch = self._followed(world, teams), memory.in_touch
        if self.centre:
            rng = world.rng.fork("centre", world.steps, row_index(len(in_touch)))
            in_touch, _ = self._carry(world, vessels, rng, Vec.zeros(()), jnp.array(True))

        seen = self.seen(physics, world, readings, in_touch)
        tracks, unseen_s = self.tracked(memory.tracks, memory.unseen_s, readings.targets, seen, physics.step_s)
        broadcasts = memory.broadcasts.add(self._broadcast(navigation, tracks, unseen_s < NEVER, teams))

        cache = memory.cache if vessels.index is None else memory.cache.about(vessels)
        cache = self._listen(physics, world, cache.later(physics.step_s), broadcasts, unseen_s)
        cache = self._look_out(physics, world, cache, readings)
        reported = tree_where(in_touch, navigation.position, memory.reported)
        heading = world.targets.course()
        return NoisyMemory(
            navigation, tracks, unseen_s, heading, readings.obstacles, broadcasts, cache, in_touch, reported
        )

    def tracked(
        self, tracks: TrackEstimate, unseen_s: Array, measured: Array, seen: Array, step_s: Number
    ) -> tuple[TrackEstimate, Array]:
        """The tracks a step later, and for how long each target has then gone unseen."""
        afresh = (unseen_s >= NEVER) | ~self.predicts
        return self.tracker().step(tracks, measured, seen, afresh, step_s), jnp.where(seen, 0.0, unseen_s + step_s)

    def overview(self, memory: NoisyMemory, physics: Physics, world: World) -> Overview:
        at_large = world.at_large(physics) & (memory.unseen_s < NEVER)
        tracks, working, ringed = memory.tracks, world.working(physics), world.targets.ringed()
        overview = Overview(memory.reported, working, tracks.position(), tracks.velocity(), at_large, ringed)
        if self.centre:
            return replace(overview, in_touch=memory.in_touch)
        boats = len(working)
        views = Views(
            boats=memory.cache.about(Neighbours(None, boats)).tracks(physics.boat_radius, self.links.cache_s),
            claims=memory.cache.reports.claim[:boats],
            targets=memory.cache.about(Neighbours(None, len(ringed)), boats).tracks(physics.target_radius),
            # Boats seldom decide together, so that each has time to hear of another's change.
            deciding=world.rng.fork("turn", world.steps).uniform((boats,)) * (self.depth + 2) < 1,
        )
        return replace(overview, boat_position=memory.navigation.position, views=views)

    def picture(self, memory: NoisyMemory, physics: Physics, world: World, teams: Teams) -> Picture:
        exact = ExactSenses(self.predicts).picture(None, physics, world, teams)  # for what a boat feels or is told
        boats, cache = len(world.boats.u), memory.cache
        own_target = cache.about(Neighbours(teams.target[None], len(memory.unseen_s)), boats)
        mates = cache.about(teams.members).tracks(physics.boat_radius, self.links.cache_s)
        claimed = cache.reports.claim[:boats] == teams.target
        mated = teams.mates() if self.centre else claimed & exact.target.known & teams.members.others(boats)
        return replace(
            exact,
            own=replace(world.boats, position=memory.navigation.position),
            target=jax.tree.map(lambda array: array[0], own_target.tracks(exact.target.radius)),
            target_veer=own_target.reports.veer[0],
            mates=replace(mates, known=mates.known & mated),
            hazards=self._hazards(memory, physics, world, exact.hazards),
        )

    def kept_for_log(self, memory: NoisyMemory) -> tuple[TrackEstimate, Array]:
        return memory.tracks, memory.unseen_s

    def logged(self, kept: tuple[TrackEstimate, Array]) -> dict[str, Any]:
        tracks, unseen_s = kept
        found = averaged(self.tracker(), tracks, horizon(tracks))
        columns = found.position.x, found.position.y, *(found.covariance[at] for at in ((0, 0), (0, 1), (1, 1)))
        shown = (unseen_s < NEVER) & self.predicts
        return {"prediction": tuple(jnp.where(shown, column, jnp.nan) for column in columns)}

    def _followed(self, world: World, teams: Teams) -> Neighbours:
        """The vessels of which each boat keeps news: in a large fleet, its neighbours, teammates and target."""
        boats = len(world.boats.u)
        vessels = boats + len(world.targets.speed)
        if self.largest_team is None:
            return Neighbours(None, vessels)
        near = jnp.where(world.near.ids() < vessels, world.near.ids(), -1)
        own_target = jnp.where(teams.target >= 0, boats + teams.target, -1)[None]
        index = jnp.concatenate([near, jnp.where(teams.mates(), teams.members.ids(), -1), own_target])
        return Neighbours(index, vessels)

    def seen(self, physics: Physics, world: World, readings: Readings, in_touch: Array) -> Array:
        """The targets whose measurement reaches their tracker."""
        reach, targets = self.sensors.range_m, world.targets.position
        if reach is None:
            return readings.targets_present
        watching = (in_touch & world.working(physics))[:, None]
        by_a_boat = reduce_any(((targets - world.boats.position[:, None]).length() <= reach) & watching)
        radars = self.sensors.radars
        by_the_centre = targets.length() <= reach if radars is None else radars.see(targets)
        return readings.targets_present & (by_a_boat | (by_the_centre & self.centre))

    def _broadcast(self, navigation: Bodies, tracks: TrackEstimate, tracked: Array, teams: Teams) -> Report:
        of_boats = Report(navigation.position, navigation.velocity, jnp.zeros_like(navigation.radius), teams.target)
        news = tracks.position() * tracked, tracks.velocity() * tracked, veer(tracks) * (tracked & self.predicts)
        return _joined(of_boats, Report(*news, jnp.where(tracked, -1, SILENT).astype(jnp.int32)))

    def _carry(self, world: World, vessels: Neighbours, rng: Rng, sender: Vec, urgent: Array) -> tuple[Array, Array]:
        """Messages `[..., boat, world]`, which any boat that the receiver follows may relay."""
        boats = world.boats.position
        others = Neighbours(vessels.index, len(boats.x))
        able = (others.ids() >= 0) & (others.ids() < len(boats.x))
        go_betweens = Neighbours(None if vessels.index is None else jnp.where(able, vessels.index, -1), len(boats.x))
        across = (slice(None), *[None] * (rng.low.ndim - 2))
        return self.links.carry(rng, sender, boats, urgent, go_betweens.pick(boats)[across], able[across])

    def _listen(
        self, physics: Physics, world: World, cache: TrackTable, sent: Broadcasts, unseen_s: Array
    ) -> TrackTable:
        boats, targets, vessels = world.boats.position, world.targets.position, cache.vessels
        trackers = Vec.zeros(unseen_s.shape)
        if not self.centre:
            distance = (targets - boats[:, None]).length()
            trackers = vec_sum(boats[:, None] * argmin_weights(distance, world.working(physics)[:, None]))
        number: Any = physics.padding.unpadded if physics.padding else lambda row: row
        pair = number(vessels.ids()) * number(len(boats.x)) + row_index(len(boats.x))
        rng = world.rng.fork("links", world.steps, pair)
        urgent = _distances(world, vessels) < self.links.urgent_m
        arrives, delay = self._carry(world, vessels, rng, vessels.pick(_joined(boats, trackers)), urgent)
        age = delay + vessels.pick(_joined(jnp.zeros_like(boats.x), unseen_s))
        return cache.heard(arrives & (vessels.ids() >= 0), sent.as_sent(vessels, delay, physics.step_s), age)

    def _look_out(self, physics: Physics, world: World, cache: TrackTable, readings: Readings) -> TrackTable:
        vessels, boats, targets = cache.vessels, readings.boats, TrackEstimate(readings.targets, jnp.zeros(()))
        of_targets = targets.position(), targets.velocity(), readings.targets_present
        position, velocity, present = vessels.pick(_joined((boats.position, boats.velocity, boats.present), of_targets))
        reach = jnp.where(vessels.ids() < len(boats.present), self.sensors.lookout_m, self.sight_m)
        seen = present & (_distances(world, vessels) <= reach) & (vessels.ids() >= 0)
        return cache.sighted(seen, position, velocity, self.sensors.position_noise)

    def _hazards(self, memory: NoisyMemory, physics: Physics, world: World, exact: Tracks) -> Tracks:
        near, first = world.near, len(world.boats.u) + len(memory.unseen_s)
        vessels = memory.cache.about(near).tracks(0.0, self.links.cache_s)
        listed = Neighbours(None if near.index is None else near.index - first, len(world.obstacles.radius))
        if listed.table_size:
            truth, discs = listed.pick((world.obstacles, memory.obstacles or world.obstacles))
            known, shape = discs.present, (len(listed.ids()), *world.boats.u.shape)
            if self.sensors.movers:
                gap = (truth.position - world.boats.position).length() - truth.radius
                known &= charted(truth) | (gap <= self.sensors.lookout_m)
            obstacles = Tracks(discs.position, discs.velocity, discs.radius, known, jnp.zeros(()))
            obstacles = jax.tree.map(lambda array: jnp.broadcast_to(array, shape), obstacles)
            vessels = (
                _joined(vessels, obstacles)
                if near.index is None
                else tree_where(near.index < first, vessels, obstacles)
            )
        return replace(vessels, radius=exact.radius, known=vessels.known & exact.known)


def _joined(*groups: Any) -> Any:
    return once(jax.tree.map(lambda *parts: jnp.concatenate(parts), *groups))


def _distances(world: World, vessels: Neighbours) -> Array:
    """From each boat to each vessel that it follows, in truth."""
    return (vessels.pick(_joined(world.boats.position, world.targets.position)) - world.boats.position).length()
