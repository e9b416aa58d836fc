"""Senses that are fed with real reports."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.sensing.charted_hazards import with_hazards
from seacordon.sensing.noisy import NoisySenses
from seacordon.sensing.picture import Overview, Picture, Tracks
from seacordon.sensing.prediction import veer
from seacordon.sensing.senses import AbstractSenses, ExactSenses
from seacordon.sensing.tracker import TrackEstimate
from seacordon.world.batch import gather
from seacordon.world.bodies import NEVER
from seacordon.world.geometry import Vec
from seacordon.world.hull import Motion
from seacordon.world.neighbours import Teams
from seacordon.world.state import Physics, World

BOAT = ("x", "y", "vx", "vy", "heading", "turn_rate", "age", "doubt", "steered")
TARGET = ("x", "y", "vx", "vy", "known", "fresh", "new", "chosen")
CONTACT = ("x", "y", "vx", "vy", "radius", "age", "known")


class News(NamedTuple):
    """Tables with a row for each vessel and the columns above, reckoned up to the present."""

    boats: Any  # `doubt` is how far one may be from there; only `x` to `turn_rate` are needed for `motion_of`
    targets: Any  # of simulated ones, only `chosen` counts
    contacts: Any  # the nearest other vessels
    elapsed_s: Any  # since the control step began
    delay_s: Any  # of an order on its way


def columns(table: Array, names: tuple[str, ...]) -> dict[str, Array]:
    """Each `[vessel, world]`, for the one world that there is."""
    return dict(zip(names, table.T[..., None], strict=False))


def motion_of(table: Array, like: Motion, current: Vec) -> Motion:
    boat = columns(table, BOAT)
    heading = Vec.at_angle(boat["heading"])
    speed = (Vec(boat["vx"], boat["vy"]) - current).in_frame(heading)
    return Motion(Vec(boat["x"], boat["y"]), heading, speed.x, speed.y, boat["turn_rate"], like.shafts)


class LiveMemory(eqx.Module):
    tracks: TrackEstimate
    unseen_s: Array
    true_heading: Vec
    reported: Vec
    steered: Array
    chosen: Array


class LiveSenses(AbstractSenses):
    """The shore hears the boats themselves. It tracks real targets by their reports, and others by `simulated`."""

    simulated: NoisySenses
    real_targets: bool = eqx.field(static=True)
    news: Any = None

    def start(self, physics: Physics, world: World) -> LiveMemory:
        measured, seen = self._measured(physics, world, world.targets.course())
        tracks = self.simulated.at_sea(physics, world).tracker().start(measured)
        return self._kept(tracks, jnp.where(seen, 0.0, NEVER).astype(jnp.float32), world)

    def update(self, memory: LiveMemory, physics: Physics, world: World, teams: Teams) -> LiveMemory:
        measured, seen = self._measured(physics, world, memory.true_heading)
        unseen_s = jnp.where(columns(self.news.targets, TARGET)["new"] > 0, NEVER, memory.unseen_s)
        at_sea = self.simulated.at_sea(physics, world)
        return self._kept(*at_sea.tracked(memory.tracks, unseen_s, measured, seen, physics.step_s), world)

    def overview(self, memory: LiveMemory, physics: Physics, world: World) -> Overview:
        at_large = world.at_large(physics) & (memory.unseen_s < NEVER) & memory.chosen
        tracks, ringed = memory.tracks, world.targets.ringed()
        return Overview(memory.reported, memory.steered, tracks.position(), tracks.velocity(), at_large, ringed)

    def picture(self, memory: LiveMemory, physics: Physics, world: World, teams: Teams) -> Picture:
        calm = replace(physics, weather=None, waves=None, disturbance=None)
        believed = self._believed(memory, calm, world)
        picture = ExactSenses(self.simulated.predicts).picture(None, calm, believed, teams)

        boat, contact = columns(self.news.boats, BOAT), columns(self.news.contacts, CONTACT)
        target_age = jnp.minimum(memory.unseen_s + self.news.elapsed_s, self.simulated.links.cache_s)
        age = jnp.concatenate([boat["age"], target_age, 0 * world.obstacles.radius])
        doubt = jnp.concatenate([boat["doubt"], 0 * target_age, 0 * world.obstacles.radius])
        age, doubt = believed.near.pick((age, doubt))
        picture = replace(
            picture,
            target=replace(picture.target, age=gather(target_age, teams.target)),
            target_veer=gather(veer(memory.tracks), teams.target) * self.simulated.predicts,
            hazards=replace(picture.hazards, age=age, radius=picture.hazards.radius + doubt),
        )
        position, velocity = Vec(contact["x"], contact["y"]), Vec(contact["vx"], contact["vy"])
        others = Tracks(position, velocity, contact["radius"], contact["known"] > 0, contact["age"])
        return with_hazards(picture, [jax.tree.map(lambda column: column[:, None], others)])

    def _believed(self, memory: LiveMemory, physics: Physics, world: World) -> World:
        elapsed_s, velocity, obstacles = self.news.elapsed_s, memory.tracks.velocity(), world.obstacles
        targets = replace(
            world.targets,
            position=memory.tracks.position() + velocity * elapsed_s,
            velocity=velocity,
            arrives_at=jnp.where(memory.unseen_s < NEVER, world.targets.arrives_at, NEVER),
        )
        believed = replace(
            world,
            boats=motion_of(self.news.boats, world.boats, Vec.zeros(())),
            targets=targets,
            obstacles=replace(obstacles, position=obstacles.position + obstacles.velocity * elapsed_s),
        )
        return replace(believed, near=believed.find_near(physics))

    def _measured(self, physics: Physics, world: World, last_heading: Vec) -> tuple[Array, Array]:
        """The tracker's five states, and the targets for which they count."""
        if not self.real_targets:
            senses = self.simulated.at_sea(physics, world)
            readings = senses.sensors.read(physics, world, last_heading)
            return readings.targets, senses.seen(physics, world, readings, jnp.ones_like(world.boats.u, bool))
        target = columns(self.news.targets, TARGET)
        velocity = Vec(target["vx"], target["vy"])
        states = target["x"], target["y"], velocity.angle(), 0 * velocity.x, velocity.length()
        return jnp.stack(states), target["fresh"] > 0

    def _kept(self, tracks: TrackEstimate, unseen_s: Array, world: World) -> LiveMemory:
        boat, chosen = columns(self.news.boats, BOAT), columns(self.news.targets, TARGET)["chosen"]
        position = Vec(boat["x"], boat["y"])
        return LiveMemory(tracks, unseen_s, world.targets.course(), position, boat["steered"] > 0, chosen > 0)
