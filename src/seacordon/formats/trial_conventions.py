"""What a logger leaves unsaid, worked out from how the boat moved: its headings' zero, and the pulse that stops it.

One run may not show these, as when the boat only spins, so each is judged on all runs together.
"""

from collections.abc import Sequence

import numpy as np

from seacordon.errors import InputError
from seacordon.formats.boat_log import BoatLog, rate

USUAL_NEUTRAL_US, _DEAD_BAND_US = 1500, 50
_MEAN_OF_S = 4.0  # long enough for a slow boat to outrun its receiver's noise
_ASTERN = 0.8  # what going astern counts for beside going ahead, which settles a tie
_LEAST_AGREEMENT = 0.1
_STILL = 0.25  # of the boat's usual best, in speed and in rate of turn
_SHORTEST_REST_S = 2.0
_OFF_CENTRE = 0.1  # how unequal the travels either side of neutral may be, if their ends are both full power

_READINGS = {  # the angle anticlockwise from east, as a zero and a scale
    "degrees clockwise from north": (np.pi / 2, -np.pi / 180),
    "degrees anticlockwise from east": (0.0, np.pi / 180),
    "radians clockwise from north": (np.pi / 2, -1.0),
    "radians anticlockwise from east": (0.0, 1.0),
}


def headings_of(logs: Sequence[BoatLog], title: str | None) -> tuple[list[np.ndarray], list[str]]:
    """Unwrapped radians from east, under the convention by which the hull lies along its track."""
    if title is None:
        return [_unwrapped(log.heading) for log in logs], []
    values = np.concatenate([log.heading for log in logs])
    known = np.isfinite(values)
    east, north = np.hstack([log.velocity(_MEAN_OF_S) for log in logs])[:, known]
    squares = (east**2 + north**2).sum()

    def agreement(reading: str) -> float:
        zero, scale = _READINGS[reading]
        angle = zero + scale * values[known]
        along = east * np.cos(angle) + north * np.sin(angle)
        across = north * np.cos(angle) - east * np.sin(angle)
        return float(((along**2 - across**2) * np.where(along < 0, _ASTERN, 1.0)).sum())

    stated = [reading for reading in _READINGS if reading[:3] in title.lower()]
    best = max(stated or _READINGS, key=agreement)
    if agreement(best) <= _LEAST_AGREEMENT * squares:
        raise InputError(
            f"the boat does not go where {title!r} points, whether that is a compass heading or an angle from east. "
            "The log needs the boat under way, well above the noise of its positions."
        )
    zero, scale = _READINGS[best]
    note = f"Headings are read as {best}, which agrees best with the track."
    return [_unwrapped(zero + scale * log.heading) for log in logs], [note]


def _unwrapped(angle: np.ndarray) -> np.ndarray:
    known, whole = np.isfinite(angle), angle.copy()
    whole[known] = np.unwrap(angle[known])
    return whole


def from_pulses(logs: Sequence[BoatLog], headings: Sequence[np.ndarray]) -> tuple[list[np.ndarray], str]:
    """Each log's commands less the widths that stop the boat, and a note of those."""
    neutral = _resting_pulses(logs, headings)
    if neutral is None:
        neutral, why = np.full(2, USUAL_NEUTRAL_US), "That is assumed, since the boat is never seen at rest."
        pulses = np.concatenate([log.commands[log.commands > 0] for log in logs])
        if not pulses.min() - _DEAD_BAND_US <= USUAL_NEUTRAL_US < pulses.max():
            raise InputError("the commands look like pulse widths, but never stop. Subtract the width that does.")
    else:
        why = "They rest there while the boat lies still."
    widths = " and ".join(dict.fromkeys(f"{width:g}" for width in neutral))
    note = f"The commands are read as pulse widths, which stop at {widths} µs. {why}"
    commands = [np.where(log.commands > 0, log.commands - neutral, 0.0) for log in logs]
    up, down = np.vstack(commands).max(axis=0), -np.vstack(commands).min(axis=0)
    # A reversed motor goes ahead on the other side of its neutral, so unequal travels would make the two unequal.
    same_limits = np.ptp(neutral + up) == np.ptp(neutral - down) == 0
    if same_limits and (np.abs(up - down) < _OFF_CENTRE * (up + down)).all():
        commands = [given / np.where(given > 0, up, down) * (up + down) / 2 for given in commands]
        note += f" Both reach {neutral[0] - down[0]:g} and {neutral[0] + up[0]:g} µs, which are taken as full power."
    return commands, note


def _resting_pulses(logs: Sequence[BoatLog], headings: Sequence[np.ndarray]) -> np.ndarray | None:
    """The pair that is held longest while the boat lies still, unless it may be a gentle command like any other."""
    pulses = np.vstack([log.commands for log in logs])
    seconds = np.concatenate([np.full(len(log.time), np.median(np.diff(log.time))) for log in logs])
    speed = np.concatenate([np.hypot(*log.velocity(_MEAN_OF_S)) for log in logs])
    turn = np.concatenate([np.abs(rate(log.time, h, _MEAN_OF_S)) for log, h in zip(logs, headings, strict=True)])
    still = (speed <= _STILL * np.quantile(speed, 0.99)) & (turn <= max(_STILL * np.quantile(turn, 0.99), 0.02))
    still &= pulses.all(axis=1)
    if not still.any():
        return None
    pairs, which = np.unique(pulses[still], axis=0, return_inverse=True)
    held_s = np.bincount(which, seconds[still])
    pair = pairs[held_s.argmax()]
    resting = (pulses == pair).all(axis=1)
    spells = resting[0] + (resting[1:] & ~resting[:-1]).sum()
    convincing = spells > 1 or (pair[0] == pair[1] and (resting[0] or resting[-1]))
    return pair if convincing and held_s.max() >= _SHORTEST_REST_S else None
