"""When each target's ring stood and when it broke, read from the first episode of a log as `Tally` counts it."""

import json
from typing import Literal, TypedDict

import numpy as np

from seacordon.episodes.arrays import Log
from seacordon.scenario.goal_schema import GoalSettings

RANGE_ERROR = 1e-6  # as a share: the engine judged in float32

Cause = Literal["range", "gap", "lost", "reassigned"]


class Breakout(TypedDict):
    """A ring that stood in one row and not in the next. Targets and boats are numbered from 1."""

    target: int
    time_s: float  # of the first row without the ring
    stood_s: float  # from the ring's first row to its last: how far the hold had got
    cause: Cause
    boat: int | None  # the one that was out of range, lost or reassigned


class Holds:
    """Its arrays are `[row, target]`, but for `teams`, which is `[row, boat]`."""

    def __init__(self, log: Log) -> None:
        rows, settings = int(log["rows"][0]), json.loads(str(log["scenario"]))
        self._log, self._time = log, log["time"][:rows].astype(float)
        self._goal = GoalSettings.model_construct(**settings["goal"]).grown(
            settings.get("targets", {}).get("length_m", 0.0)
        )
        self.hold_s = self._goal.hold_s
        self.standing = log["in_ring"][0, :rows]
        ringed = self._time[:, None] >= log["ringed_at"][0] - settings["step_s"] / 2
        self.at_large = log["target_present"][0, :rows] & ~ringed
        self.teams = _judged_teams(log["assignment"][0, :rows], ringed)
        first = np.maximum.accumulate(np.where(self.standing, 0, np.arange(1, rows + 1)[:, None]), axis=0)
        self.stood_s = np.where(self.standing, self._time[:, None] - self._time[np.minimum(first, rows - 1)], np.nan)

    @staticmethod
    def of(log: Log) -> "Holds | None":
        """None where the goal need not be held, and for a log of the first release, which does not say."""
        held = json.loads(str(log["scenario"]))["goal"].get("hold_s", 0) > 0
        return Holds(log) if held and "in_ring" in log else None

    def enclosed(self) -> float:
        """The share of the targets' time at large spent in a ring. No time follows the last row."""
        return float((self.standing & self.at_large)[:-1].sum() / max(self.at_large[:-1].sum(), 1))

    def breakouts(self) -> list[Breakout]:
        """In order of time."""
        found = []
        for last, target in np.argwhere((self.standing & self.at_large)[:-1] & ~self.standing[1:]).tolist():
            cause, boat = self._cause(last + 1, target)
            time_s, stood_s = float(self._time[last + 1]), round(float(self.stood_s[last, target]), 6)
            number = None if boat is None else boat + 1
            found.append(Breakout(target=target + 1, time_s=time_s, stood_s=stood_s, cause=cause, boat=number))
        return found

    def _cause(self, row: int, target: int) -> tuple[Cause, int | None]:
        """A change of team is blamed only if the old team would have kept the ring."""
        before, now = self.teams[row - 1] == target, self.teams[row] == target
        if fault := self._fault(row, target, np.flatnonzero(before)):
            return fault
        moved = np.flatnonzero(before != now)
        return ("reassigned", int(moved[0])) if len(moved) else ("gap", None)

    def _fault(self, row: int, target: int, team: np.ndarray) -> tuple[Cause, int | None] | None:
        """What keeps these boats from being a ring: `Goal.out_of_place` in NumPy."""
        if not len(team):
            return None
        if not (working := self._log["boat_active"][0, row, team]).all():
            return "lost", int(team[working.argmin()])
        east, north = (self._log["boat_state"][0, row, team, :2] - self._log["target_position"][0, row, target]).T
        (least, greatest), ranges = self._goal.band(), np.hypot(east, north)
        beyond = np.maximum(least - ranges, ranges - greatest)
        if beyond.max() > -RANGE_ERROR * greatest:
            return "range", int(team[beyond.argmax()])
        bearings = np.sort(np.degrees(np.arctan2(north, east)))
        return ("gap", None) if self._too_wide(np.diff(bearings, append=bearings[0] + 360)) else None

    def _too_wide(self, gaps: np.ndarray) -> bool:
        if self._goal.kind != "ring":
            return False
        if self._goal.gap_rule == "enclose":
            return bool(gaps.max() >= 180)
        errors = np.abs(gaps - 360 / len(gaps))
        return bool((errors.sum() if self._goal.gap_rule == "sum" else errors.max()) > self._goal.gap_tolerance_deg)


def _judged_teams(assignment: np.ndarray, ringed: np.ndarray) -> np.ndarray:
    """A row is judged with the teams that sailed the step before it, so a reassignment tells one row later.

    Where a target has just been ringed, the log still shows its team, whose new orders are in the next row.
    """
    just_ringed = np.diff(ringed, axis=0, prepend=False)
    outdated = np.take_along_axis(just_ringed, np.maximum(assignment, 0), axis=1) & (assignment >= 0)
    return np.concatenate([assignment[:1], np.where(outdated[:-1], assignment[1:], assignment[:-1])])
