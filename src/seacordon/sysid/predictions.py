"""Predictions of what a fit never saw, and dead reckoning's of the same.

Both know the track before a prediction begins and nothing of it after. The hull also gets the commands. Each looks
back over whichever of several spans serves it best, since a noisy log needs a long one and a clean log a short one.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from seacordon.errors import InputError
from seacordon.sysid.model import CURRENT, STATE_SPREAD, WANDER, HullParameters, Passages
from seacordon.sysid.multiple_shooting import Noise, Solution, damped
from seacordon.sysid.pool import Pool

NEAR_S, PREDICTED_S = 5.0, 20.0  # the horizon that is judged, and the longest
HULL_LOOKS_BACK_S = (10.0, 3.0, 1.0)
RECKONING_LOOKS_BACK_S = (10.0, 5.0, 3.0, 2.0, 1.0, 0.5, 0.3, 0.0)
LEAST_PAST_S, APART_S = 2.0, 1.0
MOST_TESTS = 256
KNOWN_CURRENT, UNKNOWN_CURRENT = 0.01, 0.1  # its spread, by whether the fit saw other parts of the same run, m/s
ROUNDS = 5
PERSISTENCE = 3.0  # positions come filtered, so neighbouring rows err alike


@dataclass(frozen=True)
class Tests:
    """Arrays are `[row, test, ...]` or `[test]`. Every prediction begins at the row `start`."""

    pool: Pool
    passages: Passages
    fold: np.ndarray
    start: int
    near: np.ndarray  # the row that is judged
    far: np.ndarray  # the last row with a fix

    @classmethod
    def of(cls, pool: Pool, part: np.ndarray, fold: np.ndarray) -> Tests:
        """`part` numbers the unbroken pieces that folds are made of. No prediction leaves its own."""
        start, near = max(pool.rows_in(max(HULL_LOOKS_BACK_S)), 5), int(np.ceil(NEAR_S / pool.step_s - 0.01))
        firsts = np.flatnonzero((part >= 0) & np.isfinite(pool.pose[:, 0]))
        firsts = firsts[np.unique(firsts // pool.rows_in(APART_S), return_index=True)[1]]
        offsets = np.arange(-start, pool.rows_in(PREDICTED_S) + 1)[:, None]
        rows = (firsts + offsets).clip(-1, len(part))
        part, stretch = (np.append(numbers, -1)[rows] for numbers in (part, pool.stretch))
        rows = np.where(np.where(offsets < 0, stretch == stretch[start], part == part[start]), rows, -1)
        fixed = (rows >= 0) & np.isfinite(pool.pose[rows]).all(axis=-1)
        judged = fixed[start + near : start + near + pool.rows_in(1.0)]
        has_past = (rows[start - pool.rows_in(LEAST_PAST_S)] >= 0) & (fixed[: start + 1].sum(axis=0) >= 2)
        usable = np.flatnonzero(judged.any(axis=0) & has_past)
        if not len(usable):
            raise InputError(f"too many gaps: no part of the log has {LEAST_PAST_S + NEAR_S:g} s unbroken, to test on")
        kept = usable[np.unique(np.linspace(0, len(usable) - 1, MOST_TESTS).round().astype(int))]
        far = len(rows) - 1 - fixed[::-1, kept].argmax(axis=0)
        near_rows = start + near + judged[:, kept].argmax(axis=0)
        return cls(pool, Passages.of(pool, rows[:, kept]), fold[firsts[kept]], start, near_rows, far)

    def with_wrong_commands(self) -> Tests:
        """Each prediction gets those of a test far from it."""
        commands = self.passages.commands.copy()
        commands[self.start :] = np.roll(commands[self.start :], len(self.fold) // 2, axis=1)
        return replace(self, passages=self.passages._replace(commands=commands))

    def runs(self) -> np.ndarray:
        return self.pool.run[self.passages.rows[self.start]]

    def misses(self, poses: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """From the logged fix at each test's own row [m]."""
        at = rows, np.arange(len(rows)), slice(2)
        return np.linalg.norm(poses[at] - self.passages.pose[at], axis=-1)

    def mean_misses(self, poses: np.ndarray) -> tuple[float, float]:
        """At the horizon that is judged, and at the predictions' ends."""
        return float(self.misses(poses, self.near).mean()), float(self.misses(poses, self.far).mean())

    def sailed(self) -> np.ndarray:
        """Through each whole prediction, in strides that are long beside the noise [m]."""
        strides = np.arange(self.start, len(self.passages.rows) + self.pool.rows_in(2.0), self.pool.rows_in(2.0))
        rows = np.take_along_axis(self.passages.rows, np.minimum(strides[:, None], self.far), axis=0)
        return np.linalg.norm(np.diff(self.pool.rough[rows, :2], axis=0), axis=-1).sum(axis=0)

    def predicted(self, fits: list[Solution], whole_runs: bool) -> np.ndarray:
        """Each test's poses by the fit that left out its fold. A run that was left out whole has no known current."""
        values = np.array([fit.values for fit in fits])[self.fold].T
        currents = np.array([fit.currents for fit in fits])[self.fold, self.runs()]
        spread = np.tile(STATE_SPREAD, (len(self.fold), 1))
        spread[:, WANDER] = np.array([fit.noise.wander for fit in fits])[self.fold]
        spread[:, CURRENT] = UNKNOWN_CURRENT if whole_runs else KNOWN_CURRENT
        tracks = [self._sailed_on(seconds, values, currents, spread) for seconds in HULL_LOOKS_BACK_S]
        return self._best(tracks)

    def reckoned(self, predicted: np.ndarray) -> np.ndarray:
        """Straight on at the last velocity: that of a line through the last fixes, or that which the hull had."""
        time = (np.arange(len(predicted)) - self.start)[:, None, None] * self.pool.step_s
        now = predicted[self.start, :, :2]
        tracks = [now + time * (now - predicted[self.start - 1, :, :2]) / self.pool.step_s]
        past, ago = self.passages.pose[: self.start + 1, :, :2], time[: self.start + 1]
        for seconds in RECKONING_LOOKS_BACK_S:
            used = self._last(seconds, least=2)[..., None]
            mean_time, mean_place = (np.where(used, each, 0).sum(0) / used.sum(0) for each in (ago, past))
            lever = used * (ago - mean_time)
            velocity = (lever * np.nan_to_num(past)).sum(0) / (lever**2).sum(0)
            tracks.append(mean_place + velocity * (time - mean_time))
        return self._best(tracks)

    def _best(self, tracks: list[np.ndarray]) -> np.ndarray:
        return min(tracks, key=lambda track: self.misses(track, self.near).mean())

    def _last(self, seconds: float, least: int) -> np.ndarray:
        """The past's rows that have a fix and are so recent, or are among the `least` latest."""
        fixed = np.isfinite(self.passages.pose[: self.start + 1]).all(axis=-1)
        recent = np.arange(self.start, -1, -1)[:, None] * self.pool.step_s <= seconds + 1e-6
        return fixed & (recent | (np.cumsum(fixed[::-1], axis=0)[::-1] <= least))

    def _sailed_on(self, seconds: float, values: np.ndarray, currents: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """Find the state that fits the last seconds, by Levenberg-Marquardt on each test, and sail on from it."""
        whole, cut = self.passages, self.start + 1
        first = self._last(seconds, least=3).argmax(axis=0)
        begins = np.arange(len(whole.rows))[:, None] == first
        counted = np.arange(cut)[:, None, None] >= first[:, None]
        past = whole._replace(commands=whole.commands[:cut], pose=np.where(counted, whole.pose[:cut], np.nan))
        guess, noise = self._first_guess(first, currents), Noise(self.pool.scatter, PERSISTENCE, 0.0)
        spreads = np.append(np.zeros(len(HullParameters._fields)), np.ones(len(guess.T)))

        def attempt(offset: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            states = np.broadcast_to(guess + offset * spread, (cut, *guess.shape))
            poses, slopes = past.with_slopes(values, states, begins[:cut], spreads)
            error = past.error(poses)
            weight = np.isfinite(past.pose) * noise.weight(error)
            both = (
                np.concatenate([(slopes * spread[:, None]).clip(-1e6, 1e6), error[..., None]], axis=-1)
                * weight[..., None]
            )
            both = both.swapaxes(0, 1).reshape(len(first), 3 * cut, -1)
            cost = noise.cost(error).sum((0, 2)) + (offset**2).sum(-1)
            return offset, both.swapaxes(1, 2) @ both, cost

        (offset, products, cost), damping = attempt(np.zeros(guess.shape)), np.full(len(first), 1e-4)
        for _ in range(ROUNDS):
            matrix = damped(products[:, :-1, :-1], damping[:, None, None])
            trial = attempt(offset - np.linalg.solve(matrix, products[:, :-1, -1:] + offset[..., None])[..., 0])
            better = trial[2] < cost
            offset[better], products[better], cost[better] = (each[better] for each in trial)
            damping *= np.where(better, 0.1, 100)
        return whole.sail(values, np.broadcast_to(guess + offset * spread, (len(begins), *guess.shape)), begins)

    def _first_guess(self, first: np.ndarray, currents: np.ndarray) -> np.ndarray:
        """From the past alone, since smoothing the whole log would look ahead."""
        tests = np.arange(len(first))
        rows = np.arange(self.start + 1)[:, None]
        fixed = np.isfinite(self.passages.pose[: self.start + 1]).all(axis=-1) & (rows > first)
        later = np.where(fixed, np.abs(rows - first - self.pool.rows_in(2.0)), np.inf).argmin(axis=0)
        pose, then = self.passages.pose[first, tests], self.passages.pose[later, tests]
        east, north, turn = ((then - pose) / ((later - first) * self.pool.step_s)[:, None]).T
        heading = (pose[:, 2] + then[:, 2]) / 2
        ahead = (east - currents[:, 0]) * np.cos(heading) + (north - currents[:, 1]) * np.sin(heading)
        return np.column_stack([pose, ahead, np.zeros(len(first)), turn, np.zeros(len(first)), currents])
