"""Which way each command pushes and turns the boat, worked out from how it moved."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from seacordon.errors import InputError
from seacordon.sysid.pool import Pool

SURGE, YAW = 3, 5  # columns of `Pool.rough`
LEAST_EXPLAINED = 0.2
NEARLY_FULL = 0.9
CLEAR_LEAD = 0.1  # in the shares of speed and of turning that a wiring explains
_REVERSED = {
    (1, 1): None,
    (-1, 1): "The command logged as port drives the boat astern, so it is read as reversed.",
    (1, -1): "The command logged as starboard drives the boat astern, so it is read as reversed.",
    (-1, -1): "Both commands drive the boat astern, so they are read as reversed. A compass fitted backwards "
    "would look the same.",
}


class Response(NamedTuple):
    """A first-order lag from a command to a speed."""

    gain: float
    seconds: float
    explained: float  # its share of the speed's square


def response(pool: Pool, command: np.ndarray, axis: int) -> Response:
    """The lag that explains a speed best."""
    rows = pool.under_way()
    speed, found = pool.rough[rows, axis], []
    for seconds in np.geomspace(0.2, 30, 16):
        left = np.exp(-pool.step_s / seconds)
        lagged = lfilter([0, 1 - left], [1, -left], command)[rows]
        gain = lagged @ speed / (lagged @ lagged + 1e-12)
        found.append(Response(gain, seconds, gain * lagged @ speed / (speed @ speed + 1e-12)))
    return max(found, key=lambda one: one.explained)


def responses(pool: Pool) -> tuple[Response, Response]:
    """Of speed to thrust, and of turning to moment."""
    thrust, moment = forces_of(pool).T
    return response(pool, thrust, SURGE), response(pool, moment, YAW)


def forces_of(pool: Pool) -> np.ndarray:
    """Thrust and moment or, for shafts, their shares of full thrust and of full thrust times the arm."""
    if not pool.shafts:
        return pool.commands
    port, starboard = (pool.commands * np.abs(pool.commands)).T
    return np.column_stack([port + starboard, starboard - port]) / 2


def rewired(pool: Pool, full: float | None, notes: list[str]) -> Pool:
    """With commands that are positive ahead and to port. Shafts' become shares of the largest ahead.

    `full` is the command of full power, where that is known.
    """
    if pool.shafts:
        pool = replace(pool, commands=pool.commands / (full or np.abs(pool.commands).max()))
        pool = replace(pool, commands=pool.commands * _signs(pool, notes))
    surge, yaw = responses(pool)
    if surge.explained < LEAST_EXPLAINED or surge.gain <= 0:
        raise InputError("the boat's speed does not follow its commands, which must be 0 stopped and positive ahead")
    ahead = pool.commands[pool.under_way()] if pool.shafts else pool.commands[pool.under_way(), 0]
    if ahead.max() <= 0:
        raise InputError("the boat is never driven ahead. Add a run in which it is.")
    if pool.shafts and ahead.max() < NEARLY_FULL:
        notes.append(f"Commands ahead reach only {ahead.max():.0%} of full. The hull's top speed is the speed at that.")
    commands = pool.commands / ahead.max() if pool.shafts else pool.commands
    if yaw.explained >= LEAST_EXPLAINED and yaw.gain < 0:
        commands = commands[:, ::-1] if pool.shafts else commands * [1, -1]
        remedy = "port and starboard are swapped" if pool.shafts else "the moment's sign is changed"
        notes.append(f"The boat turns against its commands, so {remedy}. Labels or axes are the other way round.")
    return replace(pool, commands=commands)


def _signs(pool: Pool, notes: list[str]) -> tuple[int, int]:
    """Twin screws drive the boat by their sum and turn it by their difference, which holds for one pair of signs."""
    scores = {}
    for signs in _REVERSED:
        surge, yaw = responses(replace(pool, commands=pool.commands * signs))
        if surge.gain > 0:
            scores[signs] = surge.explained + yaw.explained
    best = max(scores.values(), default=0.0)
    if best < 2 * LEAST_EXPLAINED:
        return 1, 1
    _refuse_a_rudder(pool, best)
    likely = [signs for signs, score in scores.items() if score > best - CLEAR_LEAD]
    if (1, 1) in likely:
        return 1, 1
    if len(likely) > 1:
        raise InputError(
            "a motor seems to be reversed, but the motion does not show which. "
            "Add a run that goes straight ahead and turns both ways."
        )
    notes.append(str(_REVERSED[likely[0]]))
    return likely[0]


def _refuse_a_rudder(pool: Pool, as_twins: float) -> None:
    for throttle, steering in (pool.commands.T, pool.commands.T[::-1]):
        if response(pool, throttle, SURGE).explained + response(pool, steering, YAW).explained > as_twins + CLEAR_LEAD:
            raise InputError(
                "one command sets the speed and the other the turn, like a throttle and a rudder. Only twin screws "
                "can be fitted from such commands. Describe the boat by four figures, or log its thrust and moment."
            )
