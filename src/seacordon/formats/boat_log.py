"""A boat's log as its logger wrote it, before its conventions are worked out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from seacordon.errors import InputError, require

SLOWEST_ROW_S = 2.0
_STRAY_M = 50.0

# Throttles are shares of full power, from -1 to 1. Shaft speeds are in any unit that is 0 when stopped.
CommandKind = Literal["thrust and moment", "shaft speeds", "pulse widths", "throttles"]


@dataclass(frozen=True)
class BoatLog:
    """Rows in order of time. What a row lacks of position or heading is NaN."""

    name: str
    time: np.ndarray  # s
    place: np.ndarray  # [row, 2]: east and north of the first fix [m]
    heading: np.ndarray
    heading_title: str | None  # None where the format fixes it as radians anticlockwise from east
    commands: np.ndarray  # [row, 2]
    kind: CommandKind
    notes: tuple[str, ...]

    def velocity(self, seconds: float) -> np.ndarray:
        """Over the ground, `[2, row]`, as the mean of so many seconds about each row."""
        return np.array([rate(self.time, axis, seconds) for axis in self.place.T])


def filled(time: np.ndarray, values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """A column interpolated between the rows that have it."""
    known = np.isfinite(values)
    return np.interp(at, time[known], values[known])


def rate(time: np.ndarray, values: np.ndarray, seconds: float) -> np.ndarray:
    return (filled(time, values, time + seconds / 2) - filled(time, values, time - seconds / 2)) / seconds


def has_fix(degrees: np.ndarray) -> np.ndarray:
    """Which rows of longitude and latitude are positions. A receiver without a fix gives 0, 0 or 181, 91."""
    return degrees.any(axis=1) & (np.abs(degrees) <= [360, 90]).all(axis=1)


def track_of(place: np.ndarray, *, in_degrees: bool) -> tuple[np.ndarray, list[str]]:
    """Metres from the first fix, without the strays, and a note if there were any."""
    fixed = has_fix(place) if in_degrees else (np.abs(place) < 1e9).all(axis=1)
    if fixed.sum() < 2:
        raise InputError("under two rows have a position.")
    metres = np.full(place.shape, np.nan)
    if in_degrees:
        require("geo", "reading longitudes and latitudes", "pyproj")
        from seacordon.formats.geodesy import LocalFrame

        metres[fixed] = LocalFrame(*place[fixed][fixed.sum() // 2]).to_metres(*place[fixed].T)
    else:
        metres[fixed] = place[fixed]
    stray = _strays(metres)
    metres[stray] = np.nan
    if np.isfinite(metres[:, 0]).sum() < 2:
        raise InputError("the positions are too scattered to be a track.")
    notes = [f"Positions far off the rest of the track are left out: {stray.sum():,}."] if stray.any() else []
    return metres - metres[np.isfinite(metres[:, 0]).argmax()], notes


def _strays(place: np.ndarray) -> np.ndarray:
    """The rows whose fix lies far from the median of its neighbours, as when a receiver glitches."""
    fixes, stray = pd.DataFrame(place).dropna(), np.zeros(len(place), bool)
    usual_step = np.median(np.linalg.norm(np.diff(fixes, axis=0), axis=1))
    off = np.linalg.norm(fixes - fixes.rolling(9, center=True, min_periods=1).median(), axis=1)
    stray[fixes.index] = off > _STRAY_M + 10 * usual_step
    return stray
