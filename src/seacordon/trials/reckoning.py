"""From the latest reports to the present."""

import math
from collections.abc import Sequence

import numpy as np

from seacordon.scenario.autopilot_schema import AutopilotSettings
from seacordon.trials.feeds import Contact
from seacordon.trials.senses import CONTACT
from seacordon.trials.vehicles import STALE_S, Fix, Vehicle

HELD_S = 3.0  # for which ArduPilot obeys its last order
DRIFT_M_S = 1.0  # that wind and current may give a boat that has stopped
CONTACTS = 12
ECHO_M, ECHO_M_S = 8.0, 1.0  # a contact so like a boat of the fleet is that boat


def boat_row(boat: Vehicle, now: float, steered: bool, autopilot: AutopilotSettings) -> list[float]:
    """A silent boat becomes a disc that holds all that it could have sailed, run on and drifted since."""
    fix, transit = boat.fix, boat.delay_s / 2
    assert fix is not None and autopilot.speed_m_s is not None
    age, turn = now - fix.time, boat.turn_rate if math.isfinite(boat.turn_rate) else 0.0
    ahead, silent_s = min(age, STALE_S) + transit, age - STALE_S
    x, y, heading = fix.x + fix.vx * ahead, fix.y + fix.vy * ahead, fix.heading + turn * ahead
    if silent_s <= 0:
        return [x, y, fix.vx, fix.vy, heading, turn, ahead, 0.0, steered]
    speed = min(math.hypot(fix.vx, fix.vy) + autopilot.acceleration_m_s2 * HELD_S, autopilot.speed_m_s)
    sailed = speed * min(silent_s, HELD_S) + speed**2 / (2 * autopilot.deceleration_m_s2)
    return [x, y, 0.0, 0.0, heading, 0.0, ahead, sailed + DRIFT_M_S * silent_s, False]


def reckoned(contact: Contact, now: float) -> Fix:
    """No further than its news could be trusted."""
    fix = contact.fix
    ahead = min(now - fix.time, contact.stale_s)
    return fix._replace(x=fix.x + fix.vx * ahead, y=fix.y + fix.vy * ahead)


def is_stale(contact: Contact, now: float) -> bool:
    return now - contact.fix.time > contact.stale_s


def is_echo(contact: Contact, now: float, boats: np.ndarray) -> bool:
    """Whether it is a boat of the fleet, as a radar or its own AIS shows it."""
    _, x, y, vx, vy, _ = reckoned(contact, now)
    near, alike = np.hypot(*(boats[:, :2] - (x, y)).T) < ECHO_M, np.hypot(*(boats[:, 2:4] - (vx, vy)).T) < ECHO_M_S
    return bool((near & alike).any())


def contact_rows(contacts: Sequence[Contact], now: float, boats: np.ndarray, radius: float) -> np.ndarray:
    """Those nearest to a boat. The age of a slow feed counts for little, or its margin would forbid a cordon."""
    table = np.zeros((CONTACTS, len(CONTACT)), np.float32)
    if contacts:
        rows = np.array(
            [
                (*reckoned(one, now)[1:5], radius + one.length_m / 2, min(now - one.fix.time, HELD_S), 1)
                for one in contacts
            ]
        )
        water = np.linalg.norm(rows[:, None, :2] - boats[:, :2], axis=-1).min(axis=1) - rows[:, 4]
        nearest = np.argsort(water)[:CONTACTS]
        table[: len(nearest)] = rows[nearest]
    return table
