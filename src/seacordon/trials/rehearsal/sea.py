"""The hulls of a rehearsal, in the wind and current of the scenario's episode."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from seacordon.assembly.task import as_arrays
from seacordon.programs import Program
from seacordon.trials.rehearsal.script import TICK_S, Script
from seacordon.world.batch import tree_where
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs
from seacordon.world.outside_autopilot import REACTION_S, Order
from seacordon.world.rng import Rng
from seacordon.world.spawn import Layout
from seacordon.world.state import World

SETTLING_S = 1.0  # of a change of current, which an inertial sensor could not follow if it came at once


class Sea:
    """`truth` has a row for each boat: x, y, the velocity over ground, the heading and the rate of turn."""

    def __init__(self, script: Script, seconds: float) -> None:
        """Each call sails for so many `seconds`."""
        physics = script.physics
        world = Program(Layout.start)(script.layout, physics, Rng.of_episodes(script.seed, np.zeros(1), "evaluation"))
        self._substeps = math.ceil(seconds * np.asarray(physics.substeps) / float(physics.step_s))
        self._physics = as_arrays(replace(physics, step_s=seconds, disturbance=script.disturbance))
        self._seconds, self._world = seconds, replace(world, steps=0.0 * world.steps)
        self.compass_error, self.delay_s = np.ravel(world.helm.compass_error), float(world.helm.delay_s[0]) - REACTION_S

        moving = world.boats, world.helm, world.disturbance, Vec.zeros(world.boats.u.shape)
        self._state, self._unravel = ravel_pytree(moving)
        self.truth, self._calls = np.asarray(_table(world.boats, moving[-1])), 0
        self._steered, self._driven = Program(self._steer), Program(self._drive)

    def steer(self, orders: np.ndarray) -> None:
        """By the model of the autopilot. Each row is a speed, a heading, and 1 to hold the present heading instead."""
        self._sail(self._steered, orders)

    def drive(self, inputs: np.ndarray) -> None:
        """Each row is a thrust and a moment."""
        self._sail(self._driven, inputs)

    def _sail(self, program: Any, table: np.ndarray) -> None:
        self._state, truth = program(self._state, np.int32(self._calls), table.astype(np.float32))
        self.truth, self._calls = np.asarray(truth), self._calls + 1

    def _steer(self, state: Array, calls: Array, orders: Array) -> tuple[Array, Array]:
        (world, current), physics = self._now(state, calls), self._physics
        speed, heading, holding = orders.T[..., None]
        assert world.helm is not None and physics.autopilot is not None
        order = Order(speed, jnp.where(holding > 0, world.boats.heading.angle() + world.helm.compass_error, heading))
        helm, inputs = physics.autopilot.tick(world.helm, physics.hull, world.boats, current, order, self._seconds)
        return self._sailed(replace(world, helm=helm), current, inputs)

    def _drive(self, state: Array, calls: Array, inputs: Array) -> tuple[Array, Array]:
        return self._sailed(*self._now(state, calls), self._physics.hull.limit(Inputs(*inputs.T[..., None])))

    def _now(self, state: Array, calls: Array) -> tuple[World, Vec]:
        boats, helm, disturbance, current = self._unravel(state)
        return replace(self._world, boats=boats, helm=helm, disturbance=disturbance, steps=calls[None]), current

    def _sailed(self, world: World, current: Vec, inputs: Inputs) -> tuple[Array, Array]:
        physics, gusts = self._physics, world.disturbance
        around, powered = world.surroundings(physics), world.working(physics)
        current += (around.current - current) * (self._seconds / SETTLING_S)
        inputs = jax.tree.map(lambda value: value * powered, inputs)
        boats = physics.hull.integrate(world.boats, inputs, around.load, current, self._seconds, self._substeps)
        if physics.disturbance is not None and gusts is not None:
            later = physics.disturbance.step(gusts, world.rng.fork("disturbance", world.steps), None)
            gusts = tree_where(world.steps % round(TICK_S / self._seconds) == 0, later, gusts)
        return ravel_pytree((boats, world.helm, gusts, current))[0], _table(boats, current)


def _table(boats: Any, current: Vec) -> Array:
    at, velocity = boats.position, boats.over_ground(current)
    return jnp.hstack([at.x, at.y, velocity.x, velocity.y, boats.heading.angle(), boats.r])
