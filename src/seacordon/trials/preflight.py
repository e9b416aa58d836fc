"""Before the start: finding the boats, reading their limits, and refusing those that cannot do the job."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from seacordon.errors import InputError
from seacordon.report.formatting import counted, listed
from seacordon.scenario.autopilot_schema import AutopilotSettings
from seacordon.scenario.hulls import fleet_at
from seacordon.scenario.schema import Scenario
from seacordon.trials.shore import Shore
from seacordon.trials.vehicles import LONGEST_DELAY_S, Vehicle

PATIENCE_S = 15.0
ASKING_S = 0.3
ECHOES = 4
SPEED_IN_HAND = 1.1
ALIKE = 0.99  # a limit within this share of another is the same, but for rounding
# Each setting's parameter, and what stands for a 0 there, which is no limit.
PARAMETERS = {
    "speed_m_s": ("WP_SPEED", 100.0),
    "acceleration_m_s2": ("ATC_ACCEL_MAX", 100.0),
    "deceleration_m_s2": ("ATC_DECEL_MAX", 100.0),
    "turn_rate_deg_s": ("ATC_STR_RAT_MAX", 1000.0),
    "turn_acceleration_deg_s2": ("ATC_STR_ACC_MAX", 1000.0),
    "turn_g": ("ATC_TURN_MAX_G", 10.0),
    "heading_gain_per_s": ("ATC_STR_ANG_P", 10.0),
}
FALLBACKS = {"WP_SPEED": "CRUISE_SPEED", "ATC_DECEL_MAX": "ATC_ACCEL_MAX"}  # which ArduPilot takes in place of a 0
ASKED = (*(name for name, _ in PARAMETERS.values()), "CRUISE_SPEED")


def muster(shore: Shore, count: int) -> None:
    """Wait until so many boats have each given a fix, their limits and the time that they take to answer."""
    began = asked_at = shore.clock.now()
    while problem := next(_missing(shore, count), None):
        if (now := shore.clock.now()) - began > PATIENCE_S or len(shore.boats) > count:
            raise InputError(problem)
        if now - asked_at > ASKING_S:
            asked_at = now
            for boat in shore.boats:
                for name in set(ASKED) - boat.parameters.keys():
                    boat.station.ask_for_parameter(name)
        shore.keep_in_touch()
        shore.listen()
    shore.mustered = True


def _missing(shore: Shore, count: int) -> Iterator[str]:
    if len(shore.boats) != count:
        heard = {boat.station.link for boat in shore.boats}
        quiet = [str(link.wire.address) for link in shore.links if link not in heard]
        unsigned = any(link.codec.refused_signatures() for link in shore.links)
        yield " ".join(
            [
                f"boats.count is {count}, but the links have {counted(len(shore.boats), 'ArduPilot Rover')}.",
                *[f"None was heard on {listed(quiet)}."] * bool(quiet),
                *["Some messages were not signed with this key."] * unsigned,
            ]
        )
    for number, boat in enumerate(shore.boats, 1):
        name = f"boat {number}, on {boat.station.link.wire.address},"
        if unread := [parameter for parameter in ASKED if parameter not in boat.parameters]:
            yield f"{name} did not give {listed(unread)}. If it requires signing, give --key."
        if boat.fix is None:
            yield f"{name} has no position and heading yet"
        if len(boat.round_trips) < ECHOES:
            yield f"{name} does not answer TIMESYNC, so its delay cannot be measured"


def limits_of(boat: Vehicle) -> dict[str, float]:
    """As settings of `[autopilot]`."""
    limits = {}
    for setting, (name, unlimited) in PARAMETERS.items():
        values = [boat.parameters[one] for one in (name, FALLBACKS.get(name, name))]
        if not np.isfinite(values).all():
            raise InputError(f"the boat on {boat.station.link.wire.address} gives {name} as {values[0]}")
        limits[setting] = float(f"{min(next((value for value in values if value > 0), unlimited), unlimited):.4g}")
    return limits


def as_settings(boats: list[Vehicle]) -> dict[str, Any]:
    """The tightest of each limit, and the longest delay."""
    limits, delay_s = [limits_of(boat) for boat in boats], max(boat.delay_s for boat in boats)
    if delay_s > LONGEST_DELAY_S:
        raise InputError(f"a boat takes {delay_s:.1f} s to answer, and the limit is {LONGEST_DELAY_S:g} s")
    tightest = {f"autopilot.{setting}": min(own[setting] for own in limits) for setting in PARAMETERS}
    return tightest | {"autopilot.delay_s": round(delay_s, 2)}


def check_speed(boats: list[Vehicle], s: Scenario) -> None:
    """A cap on speed must leave some in hand on the targets, or else be no cap on this hull."""
    fastest = max(high for _, high in s.targets.spans("speed_m_s"))
    for number, (boat, cruise) in enumerate(zip(boats, _cruise_speeds(s), strict=True), 1):
        if (cap := limits_of(boat)["speed_m_s"]) < min(SPEED_IN_HAND * fastest, ALIKE * cruise):
            raise InputError(
                f"boat {number} is capped at {cap:g} m/s, and the targets make {fastest:g} m/s. "
                f"Raise its WP_SPEED: the hull makes {cruise:.3g} m/s."
            )


def tighter_than_usual(s: Scenario) -> dict[str, float]:
    """The settings of `[autopilot]` that are below their defaults, each with that default."""
    usual = AutopilotSettings(speed_m_s=float(_cruise_speeds(s).min()))
    return {name: value for name in PARAMETERS if getattr(s.autopilot, name) < ALIKE * (value := getattr(usual, name))}


def _cruise_speeds(s: Scenario) -> np.ndarray:
    """Of each boat's hull, with no cap."""
    return np.resize(fleet_at(s.boats.hull, s.boats.count, s.step_s)[0].cruise_speed, s.boats.count)
