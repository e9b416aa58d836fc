"""Why an episode ended as it did, as numbers and in words."""

import math
from typing import Any

import jax
import numpy as np

from seacordon.episodes.tally import SHORE, TOUCHED, Tally
from seacordon.scenario.hulls import fleet_at
from seacordon.scenario.schema import Scenario
from seacordon.world.bodies import NEVER

OUTCOMES = ("unplayed", "success", "breach", "timeout", "contact", "aground")
RESULT = np.dtype([("outcome", "u1"), ("culprit", "i2"), ("cramped", "?"), ("standoff_m", "f4")])
"""Of one episode. The culprit is the target that got through, or the nearest that was left unringed, or -1."""

CRAMPED_SHARE = 0.1  # of an episode; a shore that stood in the way for less goes unmentioned


def results(tally: Tally, step_s: float, which: slice = slice(None)) -> np.ndarray:
    """A `RESULT` for each episode. A contact counts before a breach, and a breach before the clock."""
    t: Any = jax.tree.map(lambda array: np.asarray(array)[..., which], tally)
    found = np.zeros(len(t.steps), RESULT)
    ending = t.outcome
    causes = {
        "aground": ending.touched & (t.contact_kind == TOUCHED.index(SHORE)),
        "contact": ending.touched,
        "breach": ending.breach(),
        "timeout": ending.truncated(),
    }
    found["outcome"] = np.select([*causes.values()], [*map(OUTCOMES.index, causes)], OUTCOMES.index("success"))
    suspects = np.where(ending.breach(), t.breached, t.ringed_at >= NEVER)
    culprit = np.argmin(np.where(suspects, t.standoff, np.inf), axis=0)
    found["culprit"] = np.where(ending.ringed(), -1, culprit)
    if t.cramped_s is not None:
        cramped = t.cramped_s[culprit, np.arange(len(found))] >= CRAMPED_SHARE * t.steps * step_s
        found["cramped"] = cramped & (found["culprit"] >= 0)
    found["standoff_m"] = t.standoff.mean(axis=0)
    return found


def verdict(scenario: Scenario, tally: Tally, index: int) -> tuple[str, str]:
    """The outcome (success, contact, breach or timeout) and a sentence. Boats and targets are numbered from 1."""
    (result,) = results(tally, scenario.step_s, slice(index, index + 1))
    outcome, culprit = OUTCOMES[result["outcome"]], int(result["culprit"])
    targets, left = len(tally.ringed_at), int(np.sum(np.asarray(tally.ringed_at)[:, index] >= NEVER))
    ended_s = float(tally.steps[index]) * scenario.step_s
    done = "ringed" if scenario.goal.kind == "ring" else "reached"
    if outcome == "success":
        which = {1: "The target was", 2: "Both targets were"}.get(targets, f"All {targets} targets were")
        return outcome, f"{which} {done} by {ended_s:.1f} s, with no contact."
    if outcome in ("contact", "aground"):
        boat, touched = int(tally.contact_boat[index]) + 1, TOUCHED[int(tally.contact_kind[index])]
        after = f"{targets - left} of {targets} targets were {done}"
        return "contact", f"Boat {boat} touched {touched} at {tally.contact_at[index]:.1f} s; {after}."
    shore = ""
    if result["cramped"] and tally.cramped_s is not None:
        shore = f" For {tally.cramped_s[culprit, index]:.0f} s the shore left little or no room for a ring round it."
    if outcome == "breach":
        goal = "the guarded zone" if scenario.place and scenario.place.zone else "the asset"
        broken = f": {_broken(scenario, tally, (culprit, index))}" if tally.breakouts[culprit, index] else ""
        return outcome, f"Target {culprit + 1} reached {goal} at {ended_s:.1f} s{broken}.{shore}"
    others = f" ({left - 1} more likewise not {done})" if left > 1 else ""
    cause = f"{_shortfall(scenario, tally, (culprit, index))}.{_outrun(scenario, tally.target_top_speed[index])}"
    return outcome, f"Time ran out at {ended_s:.0f} s with target {culprit + 1} not {done}{others}: {cause}{shore}"


def _outrun(scenario: Scenario, top_speed: Any) -> str:
    cruise = np.min(fleet_at(scenario.boats.hull, scenario.boats.count, scenario.step_s)[0].cruise_speed)
    if top_speed < cruise + 0.05:
        return ""
    return f" A target sailed at up to {top_speed:.1f} m/s, and the boats make {cruise:.1f}."


def _shortfall(scenario: Scenario, tally: Tally, team: tuple[int, int]) -> str:
    size = int(tally.team_size[team])
    if size < scenario.team():
        return f"it had {size} of the {scenario.team()} boats needed"
    if tally.breakouts[team]:
        return _broken(scenario, tally, team)
    even = scenario.goal.kind == "ring" and not scenario.goal.encloses()
    gaps = f" and {math.degrees(tally.gap_error[team]):.0f}° off even gaps" if even else ""
    return f"its {size} boats were on average {tally.range_error[team]:.1f} m off the ring{gaps}"


def _broken(scenario: Scenario, tally: Tally, team: tuple[int, int]) -> str:
    breakouts = int(tally.breakouts[team])
    times = "once" if breakouts == 1 else f"{breakouts} times"
    return f"it broke out {times}, and was never held for {scenario.goal.hold_s:g} s"
