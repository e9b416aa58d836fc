"""A user's target behaviour and assignment rule as stages of the engine."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.control import calling
from seacordon.control.assignment import AbstractAssignment
from seacordon.control.targets import AbstractBehaviour
from seacordon.control.views import FleetView, TargetView, spread
from seacordon.parts import Part, UnfitError
from seacordon.sensing.picture import Overview
from seacordon.world.geometry import Vec, some
from seacordon.world.neighbours import numbered
from seacordon.world.state import Physics, World


class Steering(eqx.Module):
    kept: Any

    compiled: bool = eqx.field(static=True)


class OwnBehaviour(AbstractBehaviour):
    """`init` is given the target's first view. The velocity is cut to the target's top speed."""

    part: Part = eqx.field(static=True)

    def start(self, physics: Physics, world: World) -> Steering:
        view, everyone = _target_view(physics, world), jnp.ones_like(world.targets.speed, bool)
        arguments = calling.keys_of(world.stream.fork("behaviour", numbered(len(everyone)))), view
        example = calling.made_up(arguments, 2)
        compiled = calling.is_jax(lambda key, view: self.part.act(self.part.init(key, view), view), example)

        def init(arrays: Any, key: Any, view: TargetView) -> Any:
            return calling.first_memory(self.part.init(key, view), arrays)

        try:
            with jax.ensure_compile_time_eval():
                like = None if compiled else init(np, *example)
        except Exception as error:
            raise self.part.blame(error, "in `init`")  # noqa: B904  (blame sets the cause)
        kept = None
        if compiled or like is not None:
            kept = calling.call_each(self.part, init, arguments, like, everyone, world.time(physics), compiled)
        return Steering(kept, compiled)

    def steer(self, memory: Steering, physics: Physics, world: World) -> tuple[Steering, Vec]:
        def act(arrays: Any, before: Any, view: TargetView) -> tuple[Any, Any]:
            kept, velocity = self.part.act(before, view)
            velocity = calling.as_numbers(velocity, (2,), "a velocity [east, north]", arrays)
            return calling.next_memory(kept, before, arrays), velocity.astype(np.float32)

        live, time, view = (
            world.at_large(physics) & ~world.outcome.ended(),
            world.time(physics),
            _target_view(physics, world),
        )
        like = calling.made_up((memory.kept, view.velocity), 2)
        kept, velocity = calling.call_each(self.part, act, (memory.kept, view), like, live, time, memory.compiled)
        finite = jnp.isfinite(velocity).all(axis=0)
        calling.report_faults(self.part, live & ~finite, time, "returned a velocity that is NaN or infinite")
        kept = jax.tree.map(lambda new, old: jnp.where(live, new, old), kept, memory.kept)
        steered = Vec(*jnp.where(live & finite, velocity, 0.0)).capped(world.targets.speed)
        return Steering(kept, memory.compiled), steered


def _target_view(physics: Physics, world: World) -> TargetView:
    targets, boats = world.targets, world.boats
    velocity, batch = boats.over_ground(world.surroundings(physics).current), targets.speed.shape
    return TargetView(
        *spread(batch, world.time(physics), targets.position, targets.velocity, targets.speed),
        *spread(batch, boats.position[:, None], velocity[:, None], world.working(physics)[:, None]),
    )


class OwnAssignment(AbstractAssignment):
    part: Part = eqx.field(static=True)
    largest_team: int = eqx.field(static=True)
    every_step: bool = eqx.field(static=True)

    def assign(self, overview: Overview, current: Array, changed: Array) -> Array:
        boats, targets, batch = len(current), len(overview.ringed), changed.shape
        view = FleetView(
            *spread(batch, overview.boat_position, overview.working, current),
            *spread(batch, overview.target_position, overview.target_velocity, overview.at_large, overview.ringed),
        )

        def rule(arrays: Any, view: FleetView) -> Any:
            wanted = f"a whole number for each of the {boats} boats"
            chosen = calling.as_numbers(self.part.act(None, view)[1], (boats,), wanted, arrays)
            if chosen.dtype.kind not in "iu":
                raise UnfitError(f"returned {chosen.dtype}, where {wanted} is expected")
            return chosen.astype(np.int32)

        asked = (changed | self.every_step) & some(overview.at_large)
        compiled = calling.is_jax(lambda view: self.part.act(None, view), calling.made_up((view,), 1))
        chosen = calling.call_each(self.part, rule, (view,), np.zeros(boats, np.int32), asked, None, compiled)
        unknown = some((chosen < -1) | (chosen >= targets))
        calling.report_faults(self.part, asked & unknown, None, f"named a target outside -1 to {targets - 1}")
        chosen = jnp.where(overview.working, jnp.where(asked & ~unknown, chosen, current), -1)
        if self.largest_team < boats:
            crowded = some((chosen[:, None] == numbered(targets)).sum(axis=0) > self.largest_team)
            calling.report_faults(self.part, crowded, None, f"gave a target over {self.largest_team} boats, the limit")
        return chosen
