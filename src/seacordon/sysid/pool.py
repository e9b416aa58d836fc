"""A boat's runs laid end to end at one rate, with the rows that are worth fitting marked."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter

from seacordon.errors import InputError
from seacordon.formats.boat_log import SLOWEST_ROW_S, filled
from seacordon.formats.sea_trial import SeaTrial

SHORTEST_S, LONGEST_S = 30.0, 4 * 3600.0  # under way, in all runs together
LONGEST_LOGGED_S = 48 * 3600.0
QUICKEST_ROW_S = 0.1
LEAD_S, COAST_S = 5.0, 10.0  # kept before and after a command; beyond them, the boat may be tied up or carried
SHORTEST_STRETCH_S = 3.0
LEAST_NOISE = np.array([0.01, 0.01, 0.002])  # m, m, rad


@dataclass(frozen=True)
class Pool:
    """Arrays are `[row, ...]`."""

    names: list[str]  # of the runs
    step_s: float
    shafts: bool  # whether commands are port and starboard, and not thrust and moment
    run: np.ndarray
    time: np.ndarray  # in its own run
    pose: np.ndarray  # as measured, NaN where it was not
    commands: np.ndarray
    rough: np.ndarray  # x, y, heading, u, v, r, from smoothing alone
    stretch: np.ndarray  # a number for each unbroken spell under way, and -1 outside them

    def rows_in(self, seconds: float) -> int:
        return max(round(seconds / self.step_s), 1)

    def under_way(self) -> np.ndarray:
        return self.stretch >= 0

    @functools.cached_property
    def scatter(self) -> np.ndarray:
        """Of the measured x, y and heading about the smoothed."""
        off = np.abs(self.pose - self.rough[:, :3])[self.under_way()]
        return spread_of(off, np.isfinite(off))

    def seconds_under_way(self) -> np.ndarray:
        """Of each run."""
        return np.bincount(self.run, self.under_way()) * self.step_s


def spread_of(error: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Of x, y and heading, by the ninth decile. The median would be that of a boat at rest, which tells nothing."""
    place, heading = (np.quantile(np.abs(error[..., a][measured[..., a]]), 0.9) / 1.645 for a in (slice(2), 2))
    return np.fmax([place, place, heading], LEAST_NOISE)


def pooled(trials: Sequence[SeaTrial], notes: list[str]) -> Pool:
    if (logged_s := sum(trial.time[-1] for trial in trials)) > LONGEST_LOGGED_S:
        raise InputError(
            f"the times span {logged_s / 3600:.4g} hours, and may span {LONGEST_LOGGED_S / 3600:g}. "
            "Is one of them wrong, or are several days in one file?"
        )
    for trial in trials:
        if _row_s(trial) > SLOWEST_ROW_S:
            raise InputError(
                f"{trial.name} has a row every {_row_s(trial):.3g} s. A fit needs one every {SLOWEST_ROW_S:g} s or "
                "oftener."
            )
    step_s = max(round(min(map(_row_s, trials)), 4), QUICKEST_ROW_S)
    runs = {trial.name: _resampled(trial, step_s) for trial in trials}
    idle = [name for name, columns in runs.items() if not (columns["stretch"] >= 0).any()]
    notes += [f"{name} is left out: the boat is never under way with a position and a heading." for name in idle]
    runs = {name: columns for name, columns in runs.items() if name not in idle}
    seconds = sum((columns["stretch"] >= 0).sum() for columns in runs.values()) * step_s
    if not SHORTEST_S <= seconds <= LONGEST_S:
        raise InputError(
            f"the boat is under way, with positions and commands other than 0, for {int(seconds):,} s. "
            f"A fit needs {SHORTEST_S:g} s to {LONGEST_S / 3600:g} hours, in one log or several."
        )
    if seconds < logged_s - LEAD_S - COAST_S:
        notes.append(f"The boat is under way for {seconds:,.0f} of {logged_s:,.0f} s. The rest is left out.")
    run = np.concatenate([np.full(len(columns["time"]), number) for number, columns in enumerate(runs.values())])
    joined = {key: np.concatenate([columns[key] for columns in runs.values()]) for key in next(iter(runs.values()))}
    joined["stretch"] = np.where(joined["stretch"] >= 0, joined["stretch"] * len(runs) + run, -1)
    return Pool(list(runs), step_s, trials[0].kind != "thrust and moment", run, **joined)


def _row_s(trial: SeaTrial) -> float:
    return float(np.median(np.diff(trial.time)))


def _resampled(trial: SeaTrial, step_s: float) -> dict[str, np.ndarray]:
    nearest = np.round(trial.time / step_s).astype(int)
    time = np.arange(nearest[-1] + 1) * step_s
    whole = np.column_stack([filled(trial.time, axis, time) for axis in trial.pose.T])
    measured = np.column_stack([np.bincount(nearest, np.isfinite(axis)) > 0 for axis in trial.pose.T])
    # The mean of each step keeps the impulse of commands that change within it.
    impulse = np.cumsum(trial.commands * np.diff(trial.time, append=trial.time[-1] + 2 * step_s)[:, None], axis=0)
    ends, edges = np.append(trial.time, trial.time[-1] + 2 * step_s), np.append(time, time[-1] + step_s)
    commands = np.column_stack([np.diff(np.interp(edges, ends, np.append(0, axis))) for axis in impulse.T]) / step_s

    before = np.searchsorted(trial.time, time + step_s / 2) - 1
    in_gap = np.diff(trial.time, append=trial.time[-1])[before] > max(3.5 * _row_s(trial), 0.75)
    driven = _near(commands.any(axis=1) & ~in_gap, COAST_S / step_s, LEAD_S / step_s)
    seen = [_near(axis, SLOWEST_ROW_S / step_s, 0) for axis in measured.T]
    measured[:, 2] |= measured[:, 0] & seen[2]  # a receiver and a compass may each have rows of their own
    return {
        "time": time,
        "pose": np.where(measured, whole, np.nan),
        "commands": commands,
        "rough": _smoothed(whole, step_s, _smoothing_s(trial)),
        "stretch": _stretches(driven & np.all(seen, axis=0) & ~in_gap, SHORTEST_STRETCH_S / step_s),
    }


def _near(marked: np.ndarray, after: float, before: float) -> np.ndarray:
    """The rows within so many of a marked one."""
    rows = np.arange(len(marked))
    latest = pd.Series(np.where(marked, rows, np.nan))
    return ((rows - latest.ffill() <= after) | (latest.bfill() - rows <= before)).to_numpy()


def _stretches(usable: np.ndarray, least_rows: float) -> np.ndarray:
    numbers = np.cumsum(~usable)
    return np.where(usable & (np.bincount(numbers, usable)[numbers] >= least_rows), numbers, -1)


def _smoothing_s(trial: SeaTrial) -> float:
    """Long where positions are noisy. Third differences hold little of the motion, and √20 times the noise."""
    fixes = trial.pose[np.isfinite(trial.pose[:, 0]), :2]
    noise_m = np.quantile(np.abs(np.diff(fixes, 3, axis=0)), 0.9) / 1.645 / np.sqrt(20) if len(fixes) > 3 else 1.0
    return float(np.clip(5 * noise_m**0.4, 1.0, 4.0))


def _smoothed(pose: np.ndarray, step_s: float, span_s: float) -> np.ndarray:
    """Each row's x, y, heading, u, v and r, from local parabolas."""

    def parabola(axis: int, seconds: float, derivative: int) -> np.ndarray:
        rows = max(2 * round(seconds / step_s / 2) + 1, 5)
        ends = "interp" if len(pose) >= rows else "nearest"
        return savgol_filter(pose[:, axis], rows, 2, derivative, step_s, mode=ends)

    heading, east, north = parabola(2, span_s / 2, 0), parabola(0, span_s, 1), parabola(1, span_s, 1)
    cos, sin = np.cos(heading), np.sin(heading)
    speeds = east * cos + north * sin, north * cos - east * sin, parabola(2, span_s / 2, 1)
    return np.column_stack([parabola(0, span_s, 0), parabola(1, span_s, 0), heading, *speeds])
