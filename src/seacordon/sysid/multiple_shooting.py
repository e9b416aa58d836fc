"""Least squares through the simulator, by multiple shooting.

Passages are sailed side by side, in windows that each start from a state of their own. Levenberg-Marquardt moves the
hull's numbers, each run's current and every window's start together.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from seacordon.sysid.model import CURRENT, START, STATE_SPREAD, WANDER, Passages
from seacordon.sysid.pool import Pool, spread_of
from seacordon.sysid.prior import Prior

OUTLIER = 4.0  # in standard deviations; beyond it, a residual counts for less and less
# A window starts this near the smoothed track, and further in a noisy log. Were it free, its start and not the
# commands would explain the motion, and a hull that barely answers its helm would fit a real log best.
NEAR_ROUGH = np.array([0.3, 0.3, 0.02, 0.1, 0.05, 0.03])
WANDERS = 0.002, 0.2  # the least and the most, rad
FASTEST_CURRENT = 15.0  # in spreads
MOST_ROUNDS = 20
SETTLED = 2e-3  # a round that changes less than this share of the cost is the last
HELD_BACK = 0.05  # unless its step was damped by more than this


class Noise(NamedTuple):
    """What a fit leaves unexplained."""

    spread: np.ndarray  # of x, y and heading
    persistence: float  # how many rows carry one row's worth of news, when errors last from row to row
    wander: float  # the spread of the compass's error from window to window, rad

    def cost(self, error: np.ndarray) -> np.ndarray:
        """Cauchy's loss. A window that blew up costs much, and a better fit can still win."""
        return OUTLIER**2 / self.persistence * np.log1p((error / (OUTLIER * self.spread)) ** 2)

    def weight(self, error: np.ndarray) -> np.ndarray:
        return 1 / np.sqrt(self.persistence * (self.spread**2 + (error / OUTLIER) ** 2))


FIRST_NOISE = Noise(np.array([1.0, 1.0, 0.1]), 1.0, STATE_SPREAD[WANDER])


@dataclass(frozen=True)
class Solution:
    values: np.ndarray
    currents: np.ndarray  # `[run, 2]`
    noise: Noise
    deviations: np.ndarray  # standard, of the values; 0 for one that is not fitted
    starts: np.ndarray | None = None  # `[window, passage, 7]`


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
        damping, (error, matrix, gradient) = 1e-3, self._linearised(now)
        for _ in range(MOST_ROUNDS):
            trial, cost, gain = self._stepped(now, matrix, gradient, damping), self._cost(now, error), 0.0
            if self.possible(trial.values):
                there = self._linearised(trial)
                gain = cost - self._cost(trial, there[0])
            if gain > 0:
                now, (error, matrix, gradient) = trial, there
            if 0 < abs(gain) < SETTLED * cost and damping <= HELD_BACK:
                break
            damping *= 0.1 if gain > 0 else 10
        deviations = self._stepped(now, matrix, gradient, 0.0).deviations
        return replace(now, noise=self._noise(now, error, matrix), deviations=deviations)

    def _noise(self, now: Solution, error: np.ndarray, matrix: np.ndarray) -> Noise:
        assert now.starts is not None
        spread = spread_of(error, np.isfinite(self.passages.pose))
        usual = error.clip(-OUTLIER * spread, OUTLIER * spread)
        alike = (usual[1:] * usual[:-1]).sum((0, 1)) / ((usual**2).sum((0, 1)) + 1e-12)
        correlation = float(np.clip(alike.max(), 0.0, 0.99))
        # MacKay's update: the wanders' squares, over how many of them the log and not the prior decided.
        decided = 1 - np.linalg.inv(damped(matrix[..., START, START], 1e-12))[..., WANDER, WANDER]
        wander = np.sqrt((now.starts[..., WANDER] ** 2).sum() / max(decided.sum(), 1e-9))
        return Noise(spread, (1 + correlation) / (1 - correlation), float(np.clip(wander, *WANDERS)))

    def _runs(self) -> np.ndarray:
        return self.pool.run[self.passages.rows[0]]

    def _spread(self, now: Solution) -> np.ndarray:
        """Of a state about its first guess."""
        motion = np.hypot(NEAR_ROUGH, np.append(self.pool.scatter, self.pool.scatter * [0.5, 0.5, 1.0]))
        return np.concatenate([motion, [now.noise.wander], STATE_SPREAD[CURRENT]])

    def _rough(self) -> np.ndarray:
        rows = self.passages.rows[:: self.window]
        return np.insert(self.pool.rough[rows], WANDER, 0.0, axis=-1) * (rows[..., None] >= 0)

    def _voyage(self, now: Solution) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        assert now.starts is not None
        length, count = self.passages.rows.shape
        rows = np.arange(length)
        currents = np.broadcast_to(now.currents[self._runs()], (length, count, 2))
        states = np.concatenate([now.starts[rows // self.window], currents], axis=-1)
        return np.tile(now.values[:, None], count), states, np.tile(rows[:, None] % self.window == 0, count)

    def _offsets(self, now: Solution) -> tuple[np.ndarray, np.ndarray]:
        """From the first guesses, in spreads: of the free values followed by the currents, and of the starts."""
        values = self.prior.offset(now.values)[self.prior.free()]
        shared = np.append(values, now.currents / STATE_SPREAD[CURRENT])
        return shared, (now.starts - self._rough()) / self._spread(now)[START]

    def _cost(self, now: Solution, error: np.ndarray) -> float:
        return now.noise.cost(error).sum() + sum((offset**2).sum() for offset in self._offsets(now))

    def _linearised(self, now: Solution) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The errors, and each window's normal matrix and gradient: by its start, the free values and the current."""
        spreads = np.append(self.prior.spread(now.values) * self.varied, self._spread(now))
        poses, slopes = self.passages.with_slopes(*self._voyage(now), spreads)
        error, state = self.passages.error(poses), self.varied.sum() + np.arange(len(STATE_SPREAD))
        columns = np.concatenate([state[START], np.flatnonzero(self.prior.free()[self.varied]), state[CURRENT]])
        weight = np.isfinite(self.passages.pose) * now.noise.weight(error)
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
        rest = slice(START.stop, None)
        own, across = damped(matrix[..., START, START], damping * 1e-3 + 1e-12), matrix[..., START, rest]
        pull = (gradient[..., START] + starts_off)[..., None]
        through = np.linalg.solve(own, across)

        count, size = free.sum(), len(shared_off)
        runs = self._runs()[:, None]
        places = np.hstack([np.tile(np.arange(count), (len(runs), 1)), count + 2 * runs + np.arange(2)])
        whole, taken, slope = np.zeros((size, size)), np.zeros((size, size)), shared_off.copy()
        pairs = places[:, :, None], places[:, None, :]
        np.add.at(whole, pairs, matrix[..., rest, rest].sum(0))
        np.add.at(taken, pairs, (across.swapaxes(-1, -2) @ through).sum(0))
        np.add.at(slope, places, (gradient[..., rest] - (through * pull).sum(-2)).sum(0))
        sizes, axes = np.linalg.eigh(damped(whole - taken, damping))
        root = np.sqrt(np.maximum(sizes, 1.0))  # the prior alone gives 1

        room = [
            np.append(prior.offset(limit)[free], np.full(now.currents.size, most)) - shared_off
            for limit, most in ((prior.lowest, -FASTEST_CURRENT), (prior.highest, FASTEST_CURRENT))
        ]
        change = lsq_linear(root[:, None] * axes.T, -axes.T @ slope / root, tuple(room), method="bvls").x
        moves = -(np.linalg.solve(own, pull) + through @ change[places][..., None])[..., 0]
        offset, deviations = prior.offset(now.values), np.zeros(len(free))
        offset[free] += change[:count]
        deviations[free] = np.linalg.norm(axes / root, axis=1)[:count]
        return Solution(
            values=prior.at(offset),
            currents=now.currents + change[count:].reshape(-1, 2) * STATE_SPREAD[CURRENT],
            noise=now.noise,
            deviations=deviations * prior.spread(now.values),
            starts=now.starts + moves * self._spread(now)[START],
        )
