"""An episode's time series, computed once for the pages and the figures."""

from dataclasses import dataclass

import numpy as np

from seacordon.report.episode import EpisodeView

MAX_LINES = 12


@dataclass(frozen=True)
class Series:
    """One quantity for every boat: `values` is (row, boat), and NaN where it does not apply."""

    title: str
    unit: str
    values: np.ndarray
    band: tuple[float, float] | None = None  # what the goal asks for
    targets: np.ndarray | None = None  # the same quantity for the targets, (row, target)
    period: float | None = None  # where the values wrap round
    limits: tuple[float, float] | None = None  # of a linear axis


def time_series(episode: EpisodeView) -> dict[str, Series]:
    """The series named range, speed and heading, then thrust and moment or else order. Also gap and hold, if any."""
    teams, state = episode["assignment"], episode["boat_state"]
    own_target: np.ndarray = np.take_along_axis(episode["target_position"], np.maximum(teams, 0)[..., None], axis=1)
    east, north = np.moveaxis(state[..., :2] - own_target, -1, 0)
    found = {
        "range": Series("Range to own target", "m", np.where(teams < 0, np.nan, np.hypot(east, north)), episode.band)
    }
    if episode.goal["kind"] == "ring":
        found["gap"] = _gap_series(episode, np.degrees(np.arctan2(north, east)))
    if holds := episode.holds:
        stood = np.minimum(np.nan_to_num(holds.stood_s), holds.hold_s)
        stood = np.where(holds.at_large | ~episode["target_present"], stood, holds.hold_s)
        own = np.where(teams < 0, np.nan, np.take_along_axis(stood, np.maximum(teams, 0), axis=1))
        found["hold"] = Series("Hold on own target", "s", own, limits=(0.0, holds.hold_s))
    found["speed"] = Series("Speed over ground", "m/s", _ground_speeds(episode), targets=target_speeds(episode))
    found["heading"] = Series("Compass heading", "degrees", (90 - np.degrees(state[..., 2])) % 360, period=360)
    if "boat_order" in episode:
        return found | {"order": Series("Ordered speed", "m/s", _through_steps(episode["boat_order"])[..., 0])}
    thrust, moment = np.moveaxis(_through_steps(episode["boat_input"]), -1, 0)
    return found | {"thrust": Series("Thrust", "N", thrust), "moment": Series("Yaw moment", "N m", moment)}


def _through_steps(values: np.ndarray) -> np.ndarray:
    """With NaN in the last row, which no step follows."""
    return np.concatenate([values[:-1], np.full_like(values[-1:], np.nan)]).astype(float)


def target_speeds(episode: EpisodeView) -> np.ndarray:
    """Each target's speed over the step that follows each row [m/s]; NaN unless it is at large, and in the last row."""
    moves = np.linalg.norm(np.diff(episode["target_position"], axis=0), axis=-1)
    speeds = np.concatenate([moves / np.diff(episode.time)[:, None], np.full((1, episode.targets), np.nan)])
    stopped = episode.time[:, None] >= episode["ringed_at"] - episode.settings["step_s"] / 2
    return np.where(stopped | ~episode["target_present"], np.nan, speeds)


def plotted_boats(episode: EpisodeView) -> np.ndarray:
    """The boats that get a line: all of a small fleet, else the teams of the targets ringed last or never."""
    if episode.boats <= MAX_LINES:
        return np.arange(episode.boats)
    ringed_at = np.nan_to_num(episode["ringed_at"], nan=episode.time[-1] + 1)
    teams = [
        np.flatnonzero(episode["assignment"][episode.row_at(ringed_at[target])] == target)
        for target in np.argsort(-ringed_at, kind="stable")
    ]
    in_order = dict.fromkeys(np.concatenate([*teams, np.arange(episode.boats)]).tolist())
    return np.sort(list(in_order)[:MAX_LINES])


def _ground_speeds(episode: EpisodeView) -> np.ndarray:
    heading, surge, sway = np.moveaxis(episode["boat_state"][..., 2:5], -1, 0)
    east, north = np.moveaxis(episode["boat_current"], -1, 0)
    cos, sin = np.cos(heading), np.sin(heading)
    return np.hypot(surge * cos - sway * sin + east, surge * sin + sway * cos + north)


def _gap_series(episode: EpisodeView, bearings: np.ndarray) -> Series:
    """How far each boat's gap to the next teammate anticlockwise is from 360/K, or its team's sum of those.

    Under the rule `enclose`, it is the team's widest gap.
    """
    rows, boats = np.nonzero(episode["assignment"] >= 0)
    ring = rows * episode.targets + episode["assignment"][rows, boats]  # one number for each team in each row
    order = np.argsort(ring * 720.0 + bearings[rows, boats])
    rows, boats, ring = rows[order], boats[order], ring[order]
    bearing = bearings[rows, boats].astype(float)
    sizes = np.bincount(ring)
    size, first = sizes[ring], (np.cumsum(sizes) - sizes)[ring]
    following = first + (np.arange(len(ring)) - first + 1) % size
    values = np.full(bearings.shape, np.nan)
    if episode.encloses:
        widest = np.zeros(len(sizes))
        np.maximum.at(widest, ring, bearing[following] - bearing + 360 * (following == first))
        values[rows, boats] = widest[ring]
        return Series("Widest gap in own team", "degrees", values, (0.0, 180.0), limits=(0.0, 360.0))
    error = np.where(size > 1, (bearing[following] - bearing) % 360 - 360 / size, np.nan)
    tolerance = episode.goal["gap_tolerance_deg"]
    if episode.goal["gap_rule"] == "sum":
        values[rows, boats] = np.bincount(ring, np.abs(error))[ring]
        return Series("Ring gap errors, summed", "degrees", values, (0.0, tolerance))
    values[rows, boats] = error
    return Series("Ring gap error", "degrees", values, (-tolerance, tolerance))
