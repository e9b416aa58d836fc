"""A hull from a boat's log: the fit, its test on a held-out part, and what the log could not determine."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import tomli_w
from scipy.signal import savgol_filter

from seacordon.errors import InputError, require
from seacordon.scenario.dotted import nested
from seacordon.scenario.fields import validated
from seacordon.scenario.hull_settings import Coefficients
from seacordon.sysid.model import HullParameters, KnownFigures, Prior, prior_of, response
from seacordon.sysid.multiple_shooting import Blocks, Solution, shoot

if TYPE_CHECKING:
    from seacordon.formats.sea_trial import SeaTrial
    from seacordon.formats.times import DateOrder

SETTLING_S, PREDICTED_S = 10.0, 20.0  # a test finds its start from the first stretch, and predicts the second
HELD_OUT = 0.2  # the share at the end of the log that the fit never sees
SHORTEST_S, LONGEST_S, SLOWEST_ROW_S = 100.0, 4 * 3600.0, 2.0
WINDOWS_S = (3.0, 3.0, 10.0, 10.0)  # short ones first, since they forgive a poor guess
LEAST_TURN = 0.35  # rad
DETERMINED, NEGLIGIBLE = 0.25, 0.1  # 95% bounds, as shares of the value and of what it stands beside
KEYS = {
    "mass_u": "mass.surge_kg",
    "mass_v": "mass.sway_kg",
    "mass_r": "mass.yaw_kg_m2",
    "mass_vr": "mass.sway_yaw_kg_m",
    "linear_u": "damping.surge",
    "linear_v": "damping.sway",
    "linear_r": "damping.yaw",
    "quadratic_u": "quadratic.surge",
    "quadratic_v": "quadratic.sway",
    "quadratic_r": "quadratic.yaw",
    "cross_flow": "cross_flow.drag",
    "span": "length_m",
    "max_thrust": "drive.max_thrust_n",
    "arm": "drive.twin_arm_m",
    "lag_s": "drive.lag_s",
    "astern_efficiency": "drive.astern_efficiency",
}

Identifiability = Literal["determined", "negligible", "not determined", "given", "assumed", "largest in the log"]


class ParameterEstimate(NamedTuple):
    key: str  # in the hull file
    value: float
    within: float | None  # 95%
    finding: Identifiability


@dataclass(frozen=True)
class HullFit:
    hull: Coefficients
    estimates: list[ParameterEstimate]
    current: tuple[float, float]  # steady, east and north [m/s]
    compass_error: float  # rad, anticlockwise
    noise: tuple[float, float]  # left in positions [m] and headings [rad]
    notes: list[str]
    duration_s: float
    time: np.ndarray  # of the held-out tests, `[test, row]`; each prediction begins at `settled`
    measured: np.ndarray  # `[test, row, 3]`: x, y, heading
    predicted: np.ndarray
    settled: int
    misses: np.ndarray  # of each prediction at its end [m]
    sailed: np.ndarray  # through each prediction [m]

    def error(self) -> float:
        """Of the held-out predictions, as a share of the distance sailed."""
        return float(self.misses.sum() / max(self.sailed.sum(), 1.0))

    def undetermined(self) -> list[str]:
        return [estimate.key for estimate in self.estimates if estimate.finding in ("not determined", "assumed")]

    def toml(self) -> str:
        remarks = {e.key: e.finding for e in self.estimates if e.finding != "determined"}
        lines = [f"# {key}: {finding}\n" for key, finding in remarks.items()]
        return "".join(lines) + "\n" + tomli_w.dumps(self.hull.model_dump(exclude_none=True, exclude={"description"}))


def fit_hull(
    log: str | os.PathLike[str],
    *,
    length_m: float | None = None,
    mass_kg: float | None = None,
    twin_arm_m: float | None = None,
    boat: str | None = None,
    columns: Mapping[str, str] | None = None,
    dates: DateOrder | None = None,
) -> HullFit:
    """Fit a hull to a log of time, position, heading and commands, by gradients through the simulator."""
    require("tables", "reading a boat's log", "pandas")
    from seacordon.formats.sea_trial import read_sea_trial

    known = KnownFigures(length_m, mass_kg, twin_arm_m)
    for option, value, most in zip(("--length", "--mass", "--twin-arm"), known, (200, 1e8, 100), strict=True):
        if value is not None and not 0.1 <= value <= most:
            raise InputError(f"{option} must be from 0.1 to {most:g}, not {value}")
    trial = _under_way(read_sea_trial(Path(log), columns, boat, dates))
    if mass_kg is not None and not trial.shafts:
        raise InputError("--mass would have no effect: this log has thrust in newtons, from which the mass is fitted")
    step_s, duration_s = float(np.median(np.diff(trial.time))), float(np.ptp(trial.time))
    if step_s > SLOWEST_ROW_S or not SHORTEST_S <= duration_s <= LONGEST_S:
        raise InputError(
            f"{log} has {duration_s:.4g} s under way, with a row every {step_s:.3g} s. A fit needs {SHORTEST_S:g} s to "
            f"{LONGEST_S / 3600:g} hours, and a row every {SLOWEST_ROW_S:g} s or oftener."
        )
    rough, notes = _smoothed(trial, step_s), list(trial.notes)
    if trial.shafts and mass_kg is None:
        notes.append("Shaft speeds do not show the mass. Without --mass, motion is right but forces are only in scale.")
    commands, prior = _first_guess(trial, rough, step_s, known, notes)
    rows, testing = _cut(trial.time, step_s)
    blocks = _blocks(trial, commands, rough, rows)

    values, noise = prior.guess, np.array([1.0, 1.0, 0.1])
    for seconds in WINDOWS_S:
        window = max(round(seconds / step_s), 6)
        fit = shoot(blocks, (rows >= 0) & ~testing, window, prior, values, noise, rounds=15)
        values, noise = fit.values, fit.noise
    settled = round(SETTLING_S / step_s)
    predicted = _predict(blocks, testing, settled, prior.fixed_at(values), noise)

    found, tests = HullParameters(*values), rows[:, testing].T
    estimates = _estimates(fit, prior, commands, trial.shafts, known)
    origin = np.append(rough[tests[:, 0], :2], np.zeros((len(tests), 1)), axis=1)[:, None]
    track, predicted = rough[tests, :2], predicted[:, testing].swapaxes(0, 1) + origin
    return HullFit(
        hull=_hull(estimates),
        estimates=estimates,
        current=(found.current_x, found.current_y),
        compass_error=found.compass_error,
        noise=(noise[:2].mean(), noise[2]),
        notes=notes,
        duration_s=duration_s,
        time=trial.time[tests],
        measured=trial.pose[tests],
        predicted=predicted,
        settled=settled,
        misses=np.linalg.norm(predicted[:, -1, :2] - track[:, -1], axis=-1),
        sailed=np.linalg.norm(np.diff(track[:, settled :: max(round(2 / step_s), 1)], axis=1), axis=-1).sum(axis=1),
    )


def _under_way(trial: SeaTrial) -> SeaTrial:
    """Without the ends in which the boat has no fix or no command, as when it lies tied up."""
    sailing = np.flatnonzero(np.isfinite(trial.pose[:, 0]) & trial.commands.any(axis=1))
    if len(sailing) < 2:
        raise InputError("under two rows of the log have both a position and a command other than 0")
    kept, notes = slice(sailing[0], sailing[-1] + 1), trial.notes
    first_s, last_s = trial.time[sailing[[0, -1]]]
    if last_s - first_s < trial.time[-1] - SETTLING_S:
        notes = (*notes, f"The boat has a fix and commands from {first_s:.0f} to {last_s:.0f} s. The rest is left out.")
    return replace(trial, time=trial.time[kept], pose=trial.pose[kept], commands=trial.commands[kept], notes=notes)


def _smoothed(trial: SeaTrial, step_s: float) -> np.ndarray:
    """Each row's x, y, heading, u, v and r, from local parabolas."""
    from seacordon.formats.sea_trial import filled

    spacing = max(step_s, 0.02)
    even = np.arange(trial.time[0], trial.time[-1] + step_s, spacing)

    def parabola(axis: int, seconds: float, derivative: int) -> np.ndarray:
        rows = max(2 * round(seconds / spacing / 2) + 1, 5)
        column = filled(trial.time, trial.pose[:, axis], even)
        return np.interp(trial.time, even, savgol_filter(column, rows, 2, derivative, spacing))

    heading, east, north = parabola(2, 2.0, 0), parabola(0, 4.0, 1), parabola(1, 4.0, 1)
    cos, sin = np.cos(heading), np.sin(heading)
    speeds = east * cos + north * sin, north * cos - east * sin, parabola(2, 2.0, 1)
    return np.column_stack([parabola(0, 4.0, 0), parabola(1, 4.0, 0), heading, *speeds])


def _first_guess(
    trial: SeaTrial, rough: np.ndarray, step_s: float, known: KnownFigures, notes: list[str]
) -> tuple[np.ndarray, Prior]:
    """The commands as the model takes them, and the prior."""
    commands = forces = trial.commands
    if trial.shafts:
        commands = commands / max(commands.max(), 1e-9)
        port, starboard = (commands * np.abs(commands)).T
        forces = np.column_stack([port + starboard, starboard - port]) / 2
    surge, yaw = response(forces[:, 0], rough[:, 3], step_s), response(forces[:, 1], rough[:, 5], step_s)
    if surge is None or surge.gain <= 0 or forces[:, 0].max() <= 0:
        raise InputError("the boat's speed does not follow its commands, which must be 0 stopped and positive ahead")
    if yaw is not None and yaw.gain < 0:
        commands = commands[:, ::-1] if trial.shafts else commands * [1, -1]
        notes.append("The boat turns against its commands, as when x is north and y is east, so they are mirrored.")
    prior = prior_of(surge, yaw, forces, rough[:, 3:], trial.shafts, known)
    if np.ptp(rough[: round((1 - HELD_OUT) * len(rough)), 2]) < LEAST_TURN:
        notes.append("The boat hardly turns, so its sway and yaw are guessed from its size.")
        return commands, prior.without_turning()
    return commands, prior


def _cut(time: np.ndarray, step_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers `[row, block]`, -1 past an end, and which blocks are tests. No block spans a gap in the log."""
    length = round((SETTLING_S + PREDICTED_S) / step_s) + 1
    split = len(time) - max(round(HELD_OUT * len(time)), length)
    edges = np.unique([0, max(split, 0), len(time), *np.flatnonzero(np.diff(time) > 3.5 * step_s) + 1])
    fitted, tests = [], []
    for first, last in itertools.pairwise(edges):
        if first < split:
            fitted += [(row, last) for row in range(first, last - 5, length)]
        else:
            tests += [(row, last) for row in range(first, last - length + 1, length // 6)]
    if not tests or not fitted:
        raise InputError(
            f"too many gaps: the log's last fifth needs {SETTLING_S + PREDICTED_S:g} s without one, to test on"
        )
    firsts, lasts = np.array(fitted + tests[:: -(-len(tests) // 24)]).T
    rows = firsts + np.arange(length)[:, None]
    return np.where(rows < lasts, rows, -1), firsts >= split


def _blocks(trial: SeaTrial, commands: np.ndarray, rough: np.ndarray, rows: np.ndarray) -> Blocks:
    """Positions are from each block's start, which keeps float32 precise."""
    origin = rough[rows[0]] * [1, 1, 0, 0, 0, 0]
    lasting = np.vstack([rows[1:] >= 0, np.zeros(rows.shape[1], bool)])
    return Blocks(
        seconds=np.diff(trial.time, append=trial.time[-1])[rows] * lasting,
        commands=commands[rows],
        pose=np.where(rows[..., None] >= 0, trial.pose[rows] - origin[:, :3], np.nan),
        rough=(rough[rows] - origin) * (rows[..., None] >= 0),
        shafts=trial.shafts,
    )


def _predict(blocks: Blocks, testing: np.ndarray, settled: int, prior: Prior, noise: np.ndarray) -> np.ndarray:
    """Each test sails on from the state that its first rows show. What comes after them is not looked at."""
    counted = testing & (np.arange(len(blocks.seconds)) <= settled)[:, None]
    return shoot(blocks, counted, len(blocks.seconds), prior, prior.guess, noise, rounds=25).sailed


def _estimates(
    fit: Solution, prior: Prior, commands: np.ndarray, shafts: bool, known: KnownFigures
) -> list[ParameterEstimate]:
    within = HullParameters(*prior.scattered(1.96 * np.sqrt(np.diag(fit.covariance))))
    found, sizes, estimates = HullParameters(*fit.values), HullParameters(*prior.size), {}
    for name, key in KEYS.items():
        value, margin, size = (float(getattr(numbers, name)) for numbers in (found, within, sizes))
        finding: Identifiability = "determined" if margin < DETERMINED * abs(value) else "not determined"
        if finding != "determined" and abs(value) + margin < NEGLIGIBLE * size:
            finding = "negligible"
        estimates[name] = ParameterEstimate(key, value, margin or None, finding if margin else "assumed")
    for name, given in (("span", known.length_m), ("mass_u", known.mass_kg), ("arm", known.twin_arm_m)):
        if given is not None:
            estimates[name] = estimates[name]._replace(finding="given")

    def seen(key: str, value: Any) -> ParameterEstimate:
        return ParameterEstimate(f"drive.{key}", float(value), None, "largest in the log")

    if shafts:
        astern = found.max_thrust * found.astern_efficiency * min(commands.min(), 0.0) ** 2
        return [*estimates.values(), seen("max_astern_n", astern)]
    del estimates["astern_efficiency"]
    thrust, moment = commands[:, 0], np.abs(commands[:, 1])
    used = 0.0 if known.twin_arm_m is None else moment / known.twin_arm_m
    estimates["max_thrust"] = seen("max_thrust_n", (thrust + used).max())
    if known.twin_arm_m is None:
        unturned = ParameterEstimate("drive.max_moment_n_m", found.max_thrust * found.arm, None, "assumed")
        estimates["arm"] = seen("max_moment_n_m", moment.max()) if moment.any() else unturned
    return [*estimates.values(), seen("max_astern_n", max((used - thrust).max(), 0.0))]


def _hull(estimates: list[ParameterEstimate]) -> Coefficients:
    try:
        return validated(Coefficients, nested({e.key: float(f"{e.value:.5g}") for e in estimates}))
    except InputError as error:
        raise InputError(
            f"the best fit is not a possible hull: {error}. Check the log's units and --length, and that it has "
            "turns both ways and changes of speed."
        ) from None
