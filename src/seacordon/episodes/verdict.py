"""Why an episode ended as it did, as numbers and in words."""

import math
from typing import Any

import jax
import numpy as np

from seacordon.assembly.autopilot import slowest_cruise_speed
from seacordon.episodes.tally import SHORE, TOUCHED, Tally
from seacordon.scenario.schema import Scenario
from seacordon.world.bodies import NEVER

OUTCOMES = ("unplayed", "success", "breach", "timeout", "contact", "aground", "in port")
_FIGURES = ("standoff_m", "lasted_s", "warning_s", "tied_s", "used_j", "holding_w")
RESULT = np.dtype([("outcome", "u1"), ("culprit", "i2"), ("cramped", "?"), *((name, "f4") for name in _FIGURES)])
"""Of one episode. The culprit is the target that got through, or the nearest that was left unringed, or -1."""

CRAMPED_SHARE = 0.1  # of an episode; a shore that stood in the way for less goes unmentioned


def results(tally: Tally, step_s: float, which: slice = slice(None)) -> np.ndarray:
    """A `RESULT` for each episode. A contact counts before a breach, and a breach before the clock."""
    t: Any = jax.tree.map(lambda array: np.asarray(array)[..., which], tally)
    found = np.zeros(len(t.steps), RESULT)
    ending = t.outcome
    causes = {
        "in port": ending.in_port(),
        "aground": ending.touched & (t.contact_kind == TOUCHED.index(SHORE)),
        "contact": ending.touched,
        "breach": ending.breach(),
        "timeout": ending.truncated(),
    }
    found["outcome"] = np.select([*causes.values()], [*map(OUTCOMES.index, causes)], OUTCOMES.index("success"))
    suspects = np.where(ending.breach(), t.breached, t.ringed_at >= NEVER)
    culprit = np.argmin(np.where(suspects, t.standoff, np.inf), axis=0)
    found["culprit"] = np.where(ending.ringed() | ending.in_port(), -1, culprit)
    if t.cramped_s is not None:
        cramped = t.cramped_s[culprit, np.arange(len(found))] >= CRAMPED_SHARE * t.steps * step_s
        found["cramped"] = cramped & (found["culprit"] >= 0)
    found["standoff_m"], found["lasted_s"] = t.standoff.mean(axis=0), t.steps * step_s
    if t.aftermath is not None:
        found["warning_s"], found["tied_s"] = least_warning(t), t.tied_s
    if t.energy is not None:
        found["used_j"], found["holding_w"] = t.energy.used_j, t.energy.holding_w
    return found


def last_ring_s(tally: Tally, step_s: float) -> np.ndarray:
    """That is the end of a successful episode, unless an escort follows."""
    steps = tally.steps if tally.aftermath is None else np.round(np.max(tally.ringed_at, axis=0) / step_s)
    return np.round(np.asarray(steps, float) * step_s, 6)


def least_warning(tally: Tally) -> np.ndarray:
    """From the end of a cordon until a target that sailed on reached the asset [s]. NaN where none did."""
    aftermath: Any = tally.aftermath
    sailed_on = ~aftermath.complies & (aftermath.gone_at < NEVER)
    return np.fmin.reduce(np.where(sailed_on, aftermath.gone_at - tally.ringed_at, np.nan).astype(float), axis=0)


def verdict(scenario: Scenario, tally: Tally, index: int) -> tuple[str, str]:
    """The outcome (success, contact, breach, timeout or in port) and a sentence. Vessels are numbered from 1."""
    (result,) = results(tally, scenario.step_s, slice(index, index + 1))
    outcome, culprit = OUTCOMES[result["outcome"]], int(result["culprit"])
    targets, left = len(tally.ringed_at), int(np.sum(np.asarray(tally.ringed_at)[:, index] >= NEVER))
    ended_s = float(tally.steps[index]) * scenario.step_s
    done = "ringed" if scenario.goal.kind == "ring" else "reached"
    if outcome == "success":
        which = {1: "The target was", 2: "Both targets were"}.get(targets, f"All {targets} targets were")
        by_s = last_ring_s(tally, scenario.step_s)[index]
        done += " or had fled" if tally.aftermath and tally.aftermath.fled[:, index].any() else ""
        return outcome, f"{which} {done} by {by_s:.1f} s, with no contact.{_afterwards(tally, index)}"
    if outcome == "in port":
        return outcome, f"The boats stayed in port, since the waves were over {scenario.highest_sea_m():g} m."
    if outcome in ("contact", "aground"):
        boat, touched = int(tally.contact_boat[index]) + 1, TOUCHED[int(tally.contact_kind[index])]
        after = f"{targets - left} of {targets} targets were {done}"
        return "contact", f"Boat {boat} touched {touched} at {tally.contact_at[index]:.1f} s; {after}."
    flat = " A boat's battery went flat." if tally.energy and tally.energy.flat[index] else ""
    shore = ""
    if result["cramped"] and tally.cramped_s is not None:
        shore = f" For {tally.cramped_s[culprit, index]:.0f} s the shore left little or no room for a ring round it."
    if outcome == "breach":
        goal = "the guarded zone" if scenario.place and scenario.place.zone else "the asset"
        broken = f": {_broken(scenario, tally, (culprit, index))}" if tally.breakouts[culprit, index] else ""
        return outcome, f"Target {culprit + 1} reached {goal} at {ended_s:.1f} s{broken}.{shore}{flat}"
    others = f" ({left - 1} more likewise not {done})" if left > 1 else ""
    cause = f"{_shortfall(scenario, tally, (culprit, index))}.{_outrun(scenario, tally.target_top_speed[index])}"
    return (
        outcome,
        f"Time ran out at {ended_s:.0f} s with target {culprit + 1} not {done}{others}: {cause}{shore}{flat}",
    )


def _afterwards(tally: Tally, index: int) -> str:
    if tally.aftermath is None:
        return ""
    complies, warning_s = np.asarray(tally.aftermath.complies)[:, index], least_warning(tally)[index]
    warned = "" if np.isnan(warning_s) else f", with at least {warning_s:.0f} s of warning"
    turned = f" Turned back: {complies.sum()}." if complies.any() else ""
    return turned + ("" if complies.all() else f" Sailed on: {np.sum(~complies)}{warned}.")


def _outrun(scenario: Scenario, top_speed: Any) -> str:
    cruise = slowest_cruise_speed(scenario)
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
