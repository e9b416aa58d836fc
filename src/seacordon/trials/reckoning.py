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


def boat_row(boat: Vehicle, now: float, steered: bool, autopilot: AutopilotSettings) -> list[float]:
    """A silent boat becomes a disc that holds all that it could have sailed, run on and drifted since."""
    fix, transit = boat.fix, boat.delay_s / 2
    assert fix is not None and autopilot.speed_m_s is not None
    age, turn = now - fix.time, boat.turn_rate if math.isfinite(boat.turn_rate) else 0.0
    ahead, silent_s = min(age, STALE_S) + transit, age - STALE_S
    x, y, heading = fix.x + fix.vx * ahead, fix.y + fix.vy * ahead, fix.heading + turn * ahead
    if silent_s <= 0:
        return [x, y, fix.vx, fix.vy, heading, turn, ahead, 0.0, steered]
    reported = math.hypot(fix.vx, fix.vy)
    speed = max(min(reported + autopilot.acceleration_m_s2 * HELD_S, autopilot.speed_m_s), reported)
    under_way_s = min(silent_s, HELD_S) if boat.is_guided() else silent_s  # in another mode, nothing stops it
    sailed = speed * under_way_s + speed**2 / (2 * autopilot.deceleration_m_s2)
    return [x, y, 0.0, 0.0, heading, 0.0, ahead, sailed + DRIFT_M_S * silent_s, False]


def reckoned(contact: Contact, now: float) -> Fix:
    """No further than its news could be trusted."""
    fix = contact.fix
    ahead = min(now - fix.time, contact.stale_s)
    return fix._replace(x=fix.x + fix.vx * ahead, y=fix.y + fix.vy * ahead)


def is_stale(contact: Contact, now: float) -> bool:
    return now - contact.fix.time > contact.stale_s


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
