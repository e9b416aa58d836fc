"""Why an episode ended as it did, in words."""

import math

import numpy as np

from seacordon.episodes.tally import Tally
from seacordon.scenario.schema import Scenario
from seacordon.world.state import NEVER

_TOUCHED = ("another boat", "a target", "an obstacle", "land or a no-go area")
CRAMPED_SHARE = 0.1  # of an episode; a shore that stood in the way for less goes unmentioned


def verdict(scenario: Scenario, tally: Tally, index: int) -> tuple[str, str]:
    """The outcome (success, contact, breach or timeout) and a sentence. Boats and targets are numbered from 1."""
    ringed_at = np.asarray(tally.ringed_at)[:, index]
    ended_s = float(tally.steps[index]) * scenario.step_s
    done = "ringed" if scenario.goal.kind == "ring" else "reached"
    left = np.flatnonzero(ringed_at >= NEVER)
    if tally.contact_at[index] < NEVER:
        touched = _TOUCHED[int(tally.contact_kind[index])]
        after = f"{len(ringed_at) - len(left)} of {len(ringed_at)} targets were {done}"
        return (
            "contact",
            f"Boat {int(tally.contact_boat[index]) + 1} touched {touched} at {tally.contact_at[index]:.1f} s; {after}.",
        )
    if tally.breach[index]:
        intruder = int(
            left[np.argmin(tally.standoff[left, index])] if len(left) else np.argmin(tally.standoff[:, index])
        )
        goal = "the guarded zone" if scenario.place and scenario.place.zone else "the asset"
        return (
            "breach",
            f"Target {intruder + 1} reached {goal} at {ended_s:.1f} s.{_shore(tally, intruder, index, ended_s)}",
        )
    if len(left) == 0:
        which = {1: "The target was", 2: "Both targets were"}.get(len(ringed_at), f"All {len(ringed_at)} targets were")
        return "success", f"{which} {done} by {ended_s:.1f} s, with no contact."
    first = (left[0], index)
    size = int(tally.team_size[first])
    if size < scenario.team():
        cause = f"it had {size} of the {scenario.team()} boats needed"
    else:
        cause = f"its {size} boats were on average {tally.range_error[first]:.1f} m off the ring"
        if scenario.goal.kind == "ring":
            cause += f" and {math.degrees(tally.gap_error[first]):.0f}° off even gaps"
    shore = _shore(tally, left[0], index, ended_s)
    others = f" ({len(left) - 1} more likewise not {done})" if len(left) > 1 else ""
    return "timeout", f"Time ran out at {ended_s:.0f} s with target {left[0] + 1} not {done}{others}: {cause}.{shore}"


def _shore(tally: Tally, target: int, index: int, ended_s: float) -> str:
    if tally.cramped_s is None or tally.cramped_s[target, index] < CRAMPED_SHARE * ended_s:
        return ""
    return f" For {tally.cramped_s[target, index]:.0f} s the shore left little or no room for a ring round it."
