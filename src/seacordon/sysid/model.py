"""The numbers that are fitted to a boat's log, and the tracks that the simulator sails with them."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.programs import Program
from seacordon.sysid.pool import Pool
from seacordon.world.batch import once, tree_where
from seacordon.world.geometry import Vec
from seacordon.world.hull import Forces, Hull, Inputs, Motion
from seacordon.world.hull_parts import Hydrodynamics, Propellers, Shafts

LONGEST_SUBSTEP_S = 0.1
NUDGE = 1e-6  # of a number's spread, for its derivative
# A state is x, y, heading, u, v, r, how far the compass has wandered, and the current east and north.
STATE_SPREAD = np.array([100.0, 100.0, 3.0, 3.0, 1.0, 0.5, 0.1, 0.3, 0.3])  # about a first guess
WANDER = 6
START, CURRENT = slice(0, 7), slice(7, 9)


class HullParameters(NamedTuple):
    """In SI. From `curve` on they belong to one boat's motors and instruments, and are not in a hull file."""

    mass_u: Any
    added_v: Any  # the mass sideways less the mass ahead, which no hull has below 0
    mass_r: Any
    mass_vr: Any
    linear_u: Any
    linear_v: Any
    linear_r: Any
    quadratic_u: Any
    quadratic_v: Any
    quadratic_r: Any
    cross_flow: Any
    span: Any
    max_thrust: Any
    arm: Any
    lag_s: Any
    astern_efficiency: Any
    curve: Any  # the power of a command that thrust goes by
    imbalance: Any  # starboard's shaft runs this share faster than commanded, and port's slower
    antenna: Any  # ahead of the hull's centre, m
    compass_error: Any  # anticlockwise, rad


class Passages(NamedTuple):
    """Stretches of a pool that are sailed side by side, `[row, passage, ...]`."""

    rows: np.ndarray  # in the pool, and -1 where a passage has none
    commands: np.ndarray
    pose: np.ndarray  # as measured, NaN where it was not
    step_s: float
    shafts: bool

    @classmethod
    def of(cls, pool: Pool, rows: np.ndarray) -> Passages:
        absent = rows[..., None] < 0
        commands, pose = np.where(absent, 0.0, pool.commands[rows]), np.where(absent, np.nan, pool.pose[rows])
        return cls(rows, commands, pose, pool.step_s, pool.shafts)

    def sail(self, values: np.ndarray, states: np.ndarray, begins: np.ndarray) -> np.ndarray:
        """The poses that instruments would show, `[row, passage, 3]`.

        `values` are `[number, passage]`. Where `begins` is true, `[row, passage]`, a boat is put in its state anew.
        """
        return self._sail(values, states, begins, np.zeros((1, len(values) + len(STATE_SPREAD))))[0]

    def with_slopes(
        self, values: np.ndarray, states: np.ndarray, begins: np.ndarray, spreads: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Also the poses' derivatives by each value and each part of the state whose spread is not 0, in spreads.

        They are differences in double precision, which compile several times sooner than JAX's own derivatives.
        """
        nudges = np.vstack([np.zeros(len(spreads)), NUDGE * np.diag(spreads)[spreads > 0]])
        poses = self._sail(values, states, begins, nudges)
        slopes = np.moveaxis(poses[1:] - poses[0], 0, -1)
        slopes[..., 2, :] = wrapped(slopes[..., 2, :])
        return poses[0], slopes / NUDGE

    def error(self, poses: np.ndarray) -> np.ndarray:
        """0 where nothing was measured, and huge where the integration blew up."""
        error = np.nan_to_num(poses, nan=1e6, posinf=1e6, neginf=1e6).clip(-1e9, 1e9) - self.pose
        error[..., 2] = wrapped(error[..., 2])
        return np.nan_to_num(error)

    def _sail(self, values: np.ndarray, states: np.ndarray, begins: np.ndarray, nudges: np.ndarray) -> np.ndarray:
        substeps = math.ceil(self.step_s / LONGEST_SUBSTEP_S - 0.05)
        poses = _sailing(self.shafts, substeps)(values, nudges, (states, begins, self.commands), self.step_s)
        return np.clip(np.nan_to_num(np.asarray(poses), nan=1e9), -1e9, 1e9)


def wrapped(angle: np.ndarray) -> np.ndarray:
    return angle - 2 * np.pi * np.round(angle / (2 * np.pi))


class _StagedHull(Hull):
    """XLA would compute each stage of RK4 again within every later one, which here takes four times as long."""

    def rates(self, motion: Motion, forces: Forces, current: Vec) -> Motion:
        return super().rates(once(motion), once(forces), current)


def _hull_of(n: HullParameters) -> Hull:
    """Sailing reads none of the figures that are left at zero."""
    water = Hydrodynamics(
        n.mass_vr, n.linear_u, n.linear_v, n.linear_r, n.quadratic_u, n.quadratic_v, n.quadratic_r, n.cross_flow, n.span
    )
    propellers = Propellers(0.0, n.astern_efficiency, n.arm, n.lag_s, 1.0)
    unread = dict.fromkeys(("damping_u", "damping_v", "damping_r", "max_moment", "cruise_speed"), 0.0)
    unread |= dict.fromkeys(("windage", "length", "beam"), 0.0)
    masses = n.mass_u, n.mass_u + n.added_v, n.mass_r
    return _StagedHull(*masses, max_thrust=n.max_thrust, water=water, propellers=propellers, **unread)


@functools.cache
def _sailing(shafts: bool, substeps: int) -> Program:
    return Program(functools.partial(_sail, shafts=shafts, substeps=substeps), f"fit {shafts} {substeps}", double=True)


def _sail(
    values: Array, nudges: Array, rows: tuple[Array, Array, Array], step_s: float, shafts: bool, substeps: int
) -> Array:
    """Poses, `[nudge, row, passage, 3]`."""
    n = HullParameters(*(values[:, None] + nudges.T[: len(values), :, None]))
    hull = _hull_of(n)
    propellers = hull.propellers
    assert propellers is not None

    def inputs_of(commands: Array) -> Inputs:
        if not shafts:
            return Inputs(*(jnp.broadcast_to(command, n.arm.shape) for command in commands.T))
        # A power by way of exp, which XLA vectorises.
        sizes = jnp.exp(once(jnp.log(jnp.abs(commands.T) + 1e-30))[:, None] * (n.curve / 2))
        port, starboard = jnp.sign(commands.T)[:, None] * sizes * jnp.sqrt(n.max_thrust / 2)
        return Inputs(*propellers.push(Shafts(port * (1 - n.imbalance), starboard * (1 + n.imbalance))))

    def one_row(now: Motion, row: tuple[Array, Array, Array, Inputs]) -> tuple[Motion, Motion]:
        state, facing, begins, inputs = row
        x, y, _, u, v, r, _, east, north = state.T[:, None] + nudges.T[len(values) :, :, None]
        heading = Vec(*facing) + Vec(*facing).left() * nudges[:, len(values) + 2, None]
        now = tree_where(begins, Motion(Vec(x, y), heading, u, v, r, now.shafts), now)
        calm = Forces(*jnp.zeros(3))
        return hull.integrate(now, inputs, calm, Vec(east, north), step_s, substeps), now

    states, begins, commands = rows
    inputs = jax.vmap(inputs_of)(commands)
    facing = jnp.stack([jnp.cos(states[..., 2]), jnp.sin(states[..., 2])], axis=1)
    rest = jnp.zeros(n.arm.shape)
    turning = propellers.commanded(inputs.thrust[0], inputs.moment[0])
    first = Motion(Vec(rest, rest), Vec(rest + 1, rest), rest, rest, rest, turning)
    track = jax.lax.scan(one_row, first, (states, facing, begins, inputs))[1]
    antenna = track.position + track.heading * n.antenna
    wander = states[:, None, :, WANDER] + nudges[:, len(values) + WANDER, None]
    compass = track.heading.angle() + n.compass_error + wander
    return jnp.stack([antenna.x, antenna.y, compass], axis=-1).swapaxes(0, 1)
