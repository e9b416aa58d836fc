"""Least squares through the simulator, by multiple shooting.

Passages are sailed side by side, in windows that each start from a state of their own. Levenberg-Marquardt moves the
hull's numbers, each run's current and every window's start together.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import lsq_linear

from seacordon.sysid.model import CURRENT, MOTION, STATE_SPREAD, Passages
from seacordon.sysid.pool import Pool
from seacordon.sysid.prior import Prior

OUTLIER = 4.0  # in standard deviations; beyond it, a residual counts for less and less
LEAST_NOISE = np.array([0.01, 0.01, 0.002])  # m, m, rad
FASTEST_CURRENT = 5.0  # m/s
MOST_ROUNDS, MOST_TRIES = 15, 8
SETTLED = 2e-3  # a round that gains less than this share of the cost is the last


@dataclass(frozen=True)
class Solution:
    values: np.ndarray
    currents: np.ndarray  # `[run, 2]`
    noise: np.ndarray  # the residuals' spread in x, y and heading
    deviations: np.ndarray  # standard, of the values; 0 for one that is not fitted
    starts: np.ndarray | None = None  # `[window, passage, 6]`


def robust_cost(error: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Cauchy's loss. A window that blew up costs much, and a better fit can still win."""
    return OUTLIER**2 * np.log1p((error / (OUTLIER * noise)) ** 2)


def robust_weight(error: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return 1 / np.sqrt(noise**2 + (error / OUTLIER) ** 2)


def damped(matrix: np.ndarray, damping: float | np.ndarray) -> np.ndarray:
    """A normal matrix in spreads, with the prior and Marquardt's damping."""
    return matrix + np.eye(matrix.shape[-1]) * (1 + damping * matrix)


@dataclass(frozen=True)
class Shooting:
    """One problem: these passages, cut into windows of so many rows."""

    pool: Pool
    passages: Passages
    window: int
    prior: Prior
    possible: Callable[[np.ndarray], bool]  # whether values make a hull
    varied: np.ndarray  # the values whose slopes are sailed. One set for all models is compiled once

    def solve(self, first: Solution) -> Solution:
        """From `first`, whose noise weighs the errors. Its starts are used if they are of these windows."""
        rough = self._rough()
        now = first if first.starts is not None and first.starts.shape == rough.shape else replace(first, starts=rough)
        damping = 1e-3
        for _ in range(MOST_ROUNDS):
            error, matrix, gradient = self._linearised(now)
            cost, gain = self._cost(now, error), 0.0
            for _ in range(MOST_TRIES):
                trial = self._stepped(now, matrix, gradient, damping)
                if self.possible(trial.values):
                    errors = self.passages.error(self.passages.sail(*self._voyage(trial)))
                    gain = cost - self._cost(trial, errors)
                damping *= 0.1 if gain > 0 else 10
                if gain > 0:
                    now, error = trial, errors
                    break
            if gain < SETTLED * cost:
                break
        deviations = self._stepped(now, matrix, gradient, 0.0).deviations * np.sqrt(_persistence(error))
        measured = np.isfinite(self.passages.pose)
        spread = [1.48 * np.median(np.abs(error[..., axis][measured[..., axis]])) for axis in range(3)]
        noise = np.fmax([np.mean(spread[:2]), np.mean(spread[:2]), spread[2]], LEAST_NOISE)
        return replace(now, noise=noise, deviations=deviations)

    def _runs(self) -> np.ndarray:
        return self.pool.run[self.passages.rows[0]]

    def _rough(self) -> np.ndarray:
        rows = self.passages.rows[:: self.window]
        return self.pool.rough[rows] * (rows[..., None] >= 0)

    def _voyage(self, now: Solution) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        assert now.starts is not None
        length, count = self.passages.rows.shape
        rows = np.arange(length)
        currents = np.broadcast_to(now.currents[self._runs()], (length, count, 2))
        states = np.concatenate([now.starts[rows // self.window], currents], axis=-1)
        return np.tile(now.values[:, None], count), states, np.tile(rows[:, None] % self.window == 0, count)

    def _offsets(self, now: Solution) -> tuple[np.ndarray, np.ndarray]:
        """From the first guesses, in spreads: of the free values followed by the currents, and of the starts."""
        values = ((now.values - self.prior.guess) / self.prior.spread)[self.prior.free()]
        shared = np.append(values, now.currents / STATE_SPREAD[CURRENT])
        return shared, (now.starts - self._rough()) / STATE_SPREAD[MOTION]

    def _cost(self, now: Solution, error: np.ndarray) -> float:
        return robust_cost(error, now.noise).sum() + sum((offset**2).sum() for offset in self._offsets(now))

    def _linearised(self, now: Solution) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The errors, and each window's normal matrix and gradient: by its start, the free values and the current."""
        spreads = np.append(self.prior.spread * self.varied, STATE_SPREAD)
        poses, slopes = self.passages.with_slopes(*self._voyage(now), spreads)
        error, state = self.passages.error(poses), self.varied.sum() + np.arange(len(STATE_SPREAD))
        columns = np.concatenate([state[MOTION], np.flatnonzero(self.prior.free()[self.varied]), state[CURRENT]])
        weight = np.isfinite(self.passages.pose) * robust_weight(error, now.noise)
        both = np.concatenate([slopes[..., columns].clip(-1e6, 1e6), error[..., None]], axis=-1) * weight[..., None]
        length, count, _, size = both.shape
        both = both.reshape(length // self.window, self.window, count, 3, size).swapaxes(1, 2)
        both = both.reshape(-1, count, 3 * self.window, size)
        products = both.swapaxes(-1, -2) @ both
        return error, products[..., :-1, :-1], products[..., :-1, -1]

    def _stepped(self, now: Solution, matrix: np.ndarray, gradient: np.ndarray, damping: float) -> Solution:
        """A step within the prior's limits. The starts are eliminated first, which leaves a small dense problem."""
        prior, free = self.prior, self.prior.free()
        shared_off, starts_off = self._offsets(now)
        own, across = damped(matrix[..., :6, :6], damping + 1e-12), matrix[..., :6, 6:]
        pull = (gradient[..., :6] + starts_off)[..., None]
        through = np.linalg.solve(own, across)

        count, size = free.sum(), len(shared_off)
        runs = self._runs()[:, None]
        places = np.hstack([np.tile(np.arange(count), (len(runs), 1)), count + 2 * runs + np.arange(2)])
        whole, taken, slope = np.zeros((size, size)), np.zeros((size, size)), shared_off.copy()
        pairs = places[:, :, None], places[:, None, :]
        np.add.at(whole, pairs, matrix[..., 6:, 6:].sum(0))
        np.add.at(taken, pairs, (across.swapaxes(-1, -2) @ through).sum(0))
        np.add.at(slope, places, (gradient[..., 6:] - (through * pull).sum(-2)).sum(0))
        sizes, axes = np.linalg.eigh(damped(whole - taken, damping))
        root = np.sqrt(np.maximum(sizes, 1.0))  # the prior alone gives 1

        scales = np.append(prior.spread[free], np.broadcast_to(STATE_SPREAD[CURRENT], now.currents.shape))
        room = [
            np.append((limit - now.values)[free], fastest - now.currents) / scales
            for limit, fastest in ((prior.lowest, -FASTEST_CURRENT), (prior.highest, FASTEST_CURRENT))
        ]
        change = lsq_linear(root[:, None] * axes.T, -axes.T @ slope / root, tuple(room), method="bvls").x
        moves = -(np.linalg.solve(own, pull) + through @ change[places][..., None])[..., 0]
        values, deviations = now.values.copy(), np.zeros(len(free))
        values[free] += (change * scales)[:count]
        deviations[free] = (np.linalg.norm(axes / root, axis=1) * scales)[:count]
        return Solution(
            values=values.clip(prior.lowest, prior.highest),
            currents=now.currents + (change * scales)[count:].reshape(-1, 2),
            noise=now.noise,
            deviations=deviations,
            starts=now.starts + moves * STATE_SPREAD[MOTION],
        )


def _persistence(error: np.ndarray) -> float:
    """How many rows carry one row's worth of news, when errors last from row to row."""
    alike = (error[1:] * error[:-1]).sum((0, 1)) / ((error**2).sum((0, 1)) + 1e-12)
    correlation = float(np.clip(alike.max(), 0.0, 0.99))
    return (1 + correlation) / (1 - correlation)
