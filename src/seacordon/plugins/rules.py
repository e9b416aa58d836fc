"""A user's target behaviour and assignment rule as stages of the engine."""

from dataclasses import replace
from typing import Any, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.assignment.base import AbstractAssignment
from seacordon.plugins import calling
from seacordon.plugins.plugin import AbstractPluginStage, Plugin, UnfitError
from seacordon.plugins.views import FleetView, TargetView, spread
from seacordon.programs import named_program
from seacordon.sensing.picture import Overview
from seacordon.sensing.senses import AbstractSenses
from seacordon.targets.behaviour import AbstractBehaviour, on_course
from seacordon.world.batch import FAR, reduce_any, row_index, tree_where
from seacordon.world.geometry import Vec
from seacordon.world.raster import Outline
from seacordon.world.rng import example_rng
from seacordon.world.spawn import Layout
from seacordon.world.state import Physics, World


@named_program
def _first_target_view(physics: Physics, layout: Layout) -> tuple[Array, TargetView, Array]:
    world = layout.start(physics, example_rng())
    return _keys(world), _target_view(physics, world), world.at_large(physics)


@named_program
def _first_fleet_view(physics: Physics, layout: Layout, senses: AbstractSenses) -> FleetView:
    world = layout.start(physics, example_rng())
    return _fleet_view(
        senses.overview(senses.start(physics, world), physics, world), jnp.full(world.fails_at.shape, -1)
    )


class PluginBehaviour(AbstractBehaviour, AbstractPluginStage):
    """`init` is given the target's first view. The velocity is cut to the target's top speed."""

    plugin: Plugin = eqx.field(static=True)

    def tried(self, physics: Physics, layout: Layout) -> Self:
        keys, view, at_large = _first_target_view(physics, layout)
        memory = calling.try_out(self.plugin, (keys, view), view, at_large)
        with calling.blaming(self.plugin, "in `init`"):
            self.plugin.memory_like = calling.initial_memory(memory, np)
        return replace(self, plugin=calling.compiled_before(self.plugin, (keys, view), view, at_large))

    def start(self, physics: Physics, world: World) -> Any:
        def init(arrays: Any, key: Any, view: TargetView) -> Any:
            return calling.initial_memory(self.plugin.init(key, view), arrays)

        if not self.plugin.traced and self.plugin.memory_like is None:
            return None
        arguments, everyone = (_keys(world), _target_view(physics, world)), jnp.ones_like(world.targets.speed, bool)
        return calling.call(self.plugin, init, arguments, self.plugin.memory_like, everyone, world.time(physics))

    def steer(self, memory: Any, physics: Physics, world: World) -> tuple[Any, Vec]:
        def act(arrays: Any, before: Any, view: TargetView) -> tuple[Any, Any]:
            kept, velocity = self.plugin.act(before, view)
            velocity = calling.as_numbers(velocity, (2,), "a velocity [east, north]", arrays)
            return calling.next_memory(kept, before, arrays), velocity.astype(np.float32)

        live, time = world.at_large(physics) & ~world.outcome.ended(), world.time(physics)
        like = self.plugin.memory_like, np.zeros(2, np.float32)
        kept, velocity = calling.call(self.plugin, act, (memory, _target_view(physics, world)), like, live, time)
        finite = jnp.isfinite(velocity).all(axis=0)
        calling.report_faults(self.plugin, live & ~finite, time, calling.not_finite("a velocity"))
        steered = Vec(*jnp.where(live & finite, velocity, 0.0)).capped(world.targets.speed)
        return tree_where(live, kept, memory), steered


def _keys(world: World) -> Array:
    return calling.keys_of(world.rng.fork("behaviour", row_index(len(world.targets.speed))))


def _target_view(physics: Physics, world: World) -> TargetView:
    targets, boats = world.targets, world.boats
    velocity, batch = boats.over_ground(world.surroundings(physics).current), targets.speed.shape
    waters = physics.place and physics.place.waters

    def way_to(outline: Outline | None) -> list[Array]:
        distance, outward = (FAR, Vec.zeros(())) if outline is None else outline.gauge(targets.position)
        return spread(batch, distance, -outward)

    return TargetView(
        *spread(batch, world.time(physics), targets.position, targets.velocity, targets.speed),
        *spread(batch, boats.position[:, None], velocity[:, None], world.working(physics)[:, None]),
        *spread(batch, on_course(physics, world)),
        *way_to(waters.land if waters else None),
        *way_to(waters.zone if waters else None),
    )


def _fleet_view(overview: Overview, current: Array) -> FleetView:
    batch = current.shape[1:]
    return FleetView(
        *spread(batch, overview.boat_position, overview.working, current),
        *spread(batch, overview.target_position, overview.target_velocity, overview.at_large, overview.ringed),
    )


class PluginAssignment(AbstractAssignment, AbstractPluginStage):
    plugin: Plugin = eqx.field(static=True)
    largest_team: int = eqx.field(static=True)
    every_step: bool = eqx.field(static=True)

    def tried(self, physics: Physics, layout: Layout, senses: AbstractSenses) -> Self:
        first = None, _first_fleet_view(physics, layout, senses), jnp.ones(1, bool)
        calling.try_out(self.plugin, *first)
        return replace(self, plugin=calling.compiled_before(self.plugin, *first))

    def assign(self, overview: Overview, current: Array, changed: Array) -> Array:
        boats, targets, view = len(current), len(overview.ringed), _fleet_view(overview, current)

        def rule(arrays: Any, view: FleetView) -> Any:
            wanted = f"a whole number for each of the {boats} boats"
            chosen = calling.as_numbers(self.plugin.act(None, view)[1], (boats,), wanted, arrays)
            if chosen.dtype.kind not in "iu":
                raise UnfitError(f"returned {chosen.dtype}, where {wanted} is expected")
            return chosen.astype(np.int32)

        asked = (changed | self.every_step) & reduce_any(overview.at_large)
        chosen = calling.call(self.plugin, rule, (view,), np.zeros(boats, np.int32), asked, None)
        unknown = reduce_any((chosen < -1) | (chosen >= targets))
        calling.report_faults(self.plugin, asked & unknown, None, f"named a target outside -1 to {targets - 1}")
        chosen = jnp.where(overview.working, jnp.where(asked & ~unknown, chosen, current), -1)
        if self.largest_team < boats:
            crowded = reduce_any((chosen[:, None] == row_index(targets)).sum(axis=0) > self.largest_team)
            calling.report_faults(
                self.plugin, crowded, None, f"gave a target over {self.largest_team} boats, the limit"
            )
        return chosen
