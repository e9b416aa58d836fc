"""What is counted through an episode, and the verdict that follows from it."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.episodes.scene import Scene
from seacordon.world.geometry import FAR, choose, count, least, most, total
from seacordon.world.state import NEVER, Physics
from seacordon.world.step import Events, all_ringed


class Tally(eqx.Module):
    """Arrays over worlds, or `[target, world]`. They stop changing when the episode ends."""

    ended: Array
    steps: Array
    breach: Array
    ringed_at: Array  # per target
    standoff: Array  # per target: its range from the origin
    team_size: Array  # per target, with the team's mean range error [m] and mean gap error [rad]
    range_error: Array
    gap_error: Array
    contact_at: Array  # the first contact: when, which boat, and with what (0 boat, 1 target, 2 obstacle, 3 shore)
    contact_boat: Array
    contact_kind: Array
    least_clearance: Array  # tuning counts near misses by it
    boat_steps: Array
    vessel_contacts: Array  # boat-steps in contact with a boat or a target
    obstacle_contacts: Array
    filtered: Array  # boat-steps in which the safety filter stepped in
    sailed: Array
    target_sailed: Array
    target_seconds: Array
    target_top_speed: Array
    aground: Array | None = None  # at a place only
    cramped_s: Array | None = None  # per target: its time at large too near a shore for a ring

    @staticmethod
    def start(scene: Scene, at_place: bool = False) -> Tally:
        targets, zero = scene.world.targets, jnp.zeros_like(scene.world.steps, float)
        counts = dict.fromkeys(Tally.__dataclass_fields__, zero)
        per_target = dict.fromkeys(("standoff", "team_size", "range_error", "gap_error"), jnp.zeros_like(targets.speed))
        rest = {"ended": zero > 0, "breach": zero > 0, "contact_at": zero + NEVER, "least_clearance": zero + FAR}
        shore = {"aground": zero > 0, "cramped_s": jnp.zeros_like(targets.speed)}
        counts |= shore if at_place else dict.fromkeys(shore)  # type: ignore[arg-type]
        return Tally(**counts | per_target | rest | {"ringed_at": targets.ringed_at})

    def after(self, physics: Physics, before: Scene, scene: Scene, events: Events, filtered: Array) -> Tally:
        world, targets = scene.world, scene.world.targets
        working, moving = before.world.working(physics), before.world.at_large(physics)
        clearance = events.clearance()
        nearest = least(clearance)
        first = (nearest < 0) & (self.contact_at == NEVER)
        kind = jnp.where(least(events.boat_clearance) < 0, 0, jnp.where(least(events.target_clearance) < 0, 1, 2))
        target_moves = (targets.position - before.world.targets.position).length() * moving

        def per_team(values: Array) -> Array:
            return before.teams.per_target(values, len(targets.speed))

        size = per_team(jnp.ones_like(clearance))
        now = Tally(
            ended=all_ringed(world) | events.breach | (world.steps >= physics.max_steps),
            steps=self.steps + 1,
            breach=events.breach,
            ringed_at=targets.ringed_at,
            standoff=targets.position.length(),
            team_size=size,
            range_error=per_team(jnp.abs(events.formation.range - physics.goal.radius)) / jnp.maximum(size, 1),
            gap_error=per_team(events.formation.gap_error()) / jnp.maximum(size, 1),
            contact_at=jnp.where(first, world.time(physics), self.contact_at),
            contact_boat=jnp.where(first, jnp.argmin(clearance, axis=0), self.contact_boat),
            contact_kind=jnp.where(first, kind, self.contact_kind),
            least_clearance=jnp.minimum(self.least_clearance, nearest),
            boat_steps=self.boat_steps + count(working),
            vessel_contacts=self.vessel_contacts + count((events.boat_clearance < 0) | (events.target_clearance < 0)),
            obstacle_contacts=self.obstacle_contacts + count(events.obstacle_clearance < 0),
            filtered=self.filtered + count(filtered & working),
            sailed=self.sailed + total((world.boats.position - before.world.boats.position).length() * working),
            target_sailed=self.target_sailed + total(target_moves),
            target_seconds=self.target_seconds + count(moving) * physics.step_s,
            target_top_speed=jnp.maximum(self.target_top_speed, most(target_moves) / physics.step_s),
        )
        if physics.place is not None and events.aground is not None and self.aground is not None:
            aground = events.aground.any(axis=0)
            now = replace(
                now,
                contact_kind=jnp.where(first & aground, 3, now.contact_kind),
                standoff=physics.place.standoff(targets.position),
                aground=self.aground | aground,
                cramped_s=(moving & physics.place.cramped(physics, targets.position)) * physics.step_s
                + cast(Array, self.cramped_s),
            )
        return choose(self.ended, self, now)

    def all_ringed(self) -> Array:
        return (self.ringed_at < NEVER).all(axis=0)

    def contact(self) -> Array:
        return self.contact_at < NEVER

    def success(self) -> Array:
        return self.all_ringed() & ~self.contact() & ~self.breach
