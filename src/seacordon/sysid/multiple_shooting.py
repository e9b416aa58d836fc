"""Least squares through the simulator, by multiple shooting.

A log is cut into blocks that are sailed side by side, and those into windows that each start from a state of their
own. Levenberg-Marquardt moves the hull's numbers and every window's start together, with exact Jacobians.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.optimize import lsq_linear

import seacordon.runtime  # noqa: F401  (must come before JAX's first use)
from seacordon.sysid.model import Prior, model_of
from seacordon.world.batch import tree_where
from seacordon.world.geometry import Vec
from seacordon.world.hull import Forces, Motion

LONGEST_SUBSTEP_S = 0.05
OUTLIER = 4.0  # in standard deviations; beyond it, a residual counts for less and less
LEAST_NOISE = np.array([0.01, 0.01, 0.002])  # m, m, rad
START_SPREAD = np.array([100.0, 100.0, 3.0, 3.0, 1.0, 0.5])  # of a window's start round its first guess


@dataclass(frozen=True)
class Blocks:
    """Stretches of a log, `[row, block, ...]`. Rows past the end of a stretch last no time and measure nothing."""

    seconds: np.ndarray  # to the next row
    commands: np.ndarray
    pose: np.ndarray  # as measured, NaN where it was not
    rough: np.ndarray  # x, y, heading, u, v, r, from smoothing alone
    shafts: bool


@dataclass(frozen=True)
class Solution:
    values: np.ndarray
    covariance: np.ndarray  # of the free values, as the prior scales them
    sailed: np.ndarray  # poses, `[row, block, 3]`
    noise: np.ndarray  # the residuals' spread in x, y and heading


@functools.partial(jax.jit, static_argnames=("shafts", "substeps"))
def _sail(values: Array, starts: Array, rows: tuple[Array, Array, Array], shafts: bool, substeps: int) -> Any:
    """Poses, and their derivatives by the values and by the start of their own window."""

    def poses(change: Array) -> tuple[Array, Array]:
        model = model_of(values + change[:-6], shafts)
        hull = model.hull

        def one_row(now: Motion, row: tuple[Array, tuple[Array, Array, Array]]) -> tuple[Motion, Array]:
            start, (begins, seconds, commands) = row
            x, y, heading, u, v, r = jnp.unstack(start + change[-6:], axis=-1)
            now = tree_where(begins, Motion(Vec(x, y), Vec.at_angle(heading), u, v, r, now.shafts), now)
            pose = jnp.stack([now.position.x, now.position.y, jnp.arctan2(now.heading.y, now.heading.x)], axis=-1)
            calm = Forces(*jnp.zeros(3))
            return hull.integrate(now, model.inputs(commands), calm, model.current, seconds, substeps), pose

        rest = jnp.zeros(starts.shape[1])
        first = Motion(Vec(rest, rest), Vec(rest, rest), rest, rest, rest, model.settled(rows[2][0]))
        sailed = jax.lax.scan(one_row, first, (starts, rows))[1].at[..., 2].add(model.compass_error)
        return sailed, sailed

    return jax.jacfwd(poses, has_aux=True)(jnp.zeros(len(values) + 6))[::-1]


def shoot(
    blocks: Blocks, counted: np.ndarray, window: int, prior: Prior, values: np.ndarray, noise: np.ndarray, rounds: int
) -> Solution:
    """Fit the `counted` rows (`[row, block]`) with windows of so many rows, from `values`."""
    length, free = len(blocks.seconds), prior.free()
    firsts, of_row = np.arange(0, length, window), np.arange(length) // window
    guess = blocks.rough[firsts]
    rows = (np.arange(length) % window == 0)[:, None], np.float32(blocks.seconds), np.float32(blocks.commands)
    substeps = int(np.ceil(np.median(blocks.seconds[blocks.seconds > 0]) / LONGEST_SUBSTEP_S - 1e-3))
    measured = counted[..., None] & np.isfinite(blocks.pose)

    def attempt(values: np.ndarray, starts: np.ndarray) -> _Attempt:
        sailed, jacobian = _sail(np.float32(values), np.float32(starts[of_row]), rows, blocks.shafts, substeps)
        error = np.asarray(sailed) - blocks.pose
        error[..., 2] = (error[..., 2] + np.pi) % (2 * np.pi) - np.pi
        error = np.where(measured, error, 0.0)
        offsets = ((values - prior.guess) / prior.spread)[free], (starts - guess) / START_SPREAD
        return _Attempt(values, starts, np.asarray(sailed), np.asarray(jacobian), error, *offsets)

    def per_window(array: np.ndarray) -> np.ndarray:
        return np.add.reduceat(array, firsts, axis=0)

    now, damping = attempt(values, guess), 1e-2
    scales = np.concatenate([prior.spread[free], START_SPREAD])
    columns = np.concatenate([free, np.ones(6, bool)])
    for _ in range(rounds):
        weight = measured / (noise * np.sqrt(1 + (now.error / (OUTLIER * noise)) ** 2))
        jacobian = np.nan_to_num(now.jacobian[..., columns] * (weight[..., None] * scales), posinf=0.0, neginf=0.0)
        normal_matrix = per_window(jacobian.swapaxes(-1, -2) @ jacobian)
        gradient = per_window((jacobian * np.nan_to_num(now.error * weight)[..., None]).sum(-2))
        room = [((limit - now.values) / prior.spread)[free] for limit in (prior.lowest, prior.highest)]
        for _ in range(8):
            change, moves, covariance = _step(normal_matrix, gradient, now, room, damping)
            trial = attempt(now.values + prior.scattered(change), now.starts + moves * START_SPREAD)
            gain = now.cost(noise) - trial.cost(noise)
            damping *= 0.1 if gain > 0 else 10
            if gain > 0:
                now = trial
                break
        if not gain > 0.5:
            break
    covariance = _step(normal_matrix, gradient, now, room, 0.0)[2] * _persistence(now.error)
    spread = [1.48 * np.median(np.abs(now.error[..., axis][measured[..., axis]])) for axis in range(3)]
    return Solution(now.values, covariance, now.sailed, np.fmax(spread, LEAST_NOISE))


@dataclass(frozen=True)
class _Attempt:
    values: np.ndarray
    starts: np.ndarray  # `[window, block, 6]`
    sailed: np.ndarray
    jacobian: np.ndarray
    error: np.ndarray
    values_off: np.ndarray  # from their first guesses, in spreads
    starts_off: np.ndarray

    def cost(self, noise: np.ndarray) -> float:
        """Cauchy's loss, with the priors. A window that blew up costs much, and a better fit can still win."""
        error = np.nan_to_num(self.error / (OUTLIER * noise), nan=1e6, posinf=1e6, neginf=1e6)
        return OUTLIER**2 * np.log1p(error**2).sum() + (self.values_off**2).sum() + (self.starts_off**2).sum()


def _step(
    normal_matrix: np.ndarray, gradient: np.ndarray, now: _Attempt, room: list[np.ndarray], damping: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values' change within `room`, the starts' changes, and the covariance. The starts are eliminated first."""

    def damped(matrix: np.ndarray) -> np.ndarray:
        return matrix + np.eye(matrix.shape[-1]) * (1 + damping * matrix)

    own, shared = damped(normal_matrix[..., -6:, -6:]), normal_matrix[..., :-6, -6:]
    pull = (gradient[..., -6:] + now.starts_off)[..., None]
    through = np.linalg.solve(own, shared.swapaxes(-1, -2))
    reduced = damped(normal_matrix[..., :-6, :-6].sum((0, 1))) - (shared @ through).sum((0, 1))
    slope = gradient[..., :-6].sum((0, 1)) + now.values_off - (through * pull).sum((0, 1, 2))
    sizes, axes = np.linalg.eigh(reduced)
    root = np.sqrt(np.maximum(sizes, 1.0))  # the prior alone gives 1
    change = np.zeros(0)
    if len(slope):
        change = lsq_linear(root[:, None] * axes.T, -axes.T @ slope / root, tuple(room), method="bvls").x
    return change, -np.linalg.solve(own, pull)[..., 0] - through @ change, (axes / root**2) @ axes.T


def _persistence(error: np.ndarray) -> float:
    """How many rows carry one row's worth of news, when errors last from row to row."""
    error = np.nan_to_num(error)
    alike = (error[1:] * error[:-1]).sum((0, 1)) / ((error**2).sum((0, 1)) + 1e-12)
    correlation = float(np.clip(alike.max(), 0.0, 0.99))
    return (1 + correlation) / (1 - correlation)
