"""ArduPilot's logs as a boat's runs, with the motors' wiring taken from the logged parameters."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seacordon.errors import InputError, require
from seacordon.formats.ardupilot_records import OUTPUTS, ArduPilotFormat, Records, bin_records, tlog_records
from seacordon.formats.boat_log import SLOWEST_ROW_S, BoatLog, CommandKind, has_fix, track_of

LARGEST_MB = 500
_STEERING, _THROTTLE, _PORT, _STARBOARD = 26, 70, 73, 74  # values of SERVOn_FUNCTION
_SETTINGS = ("MIN", "TRIM", "MAX", "REVERSED")
_LEAST_TRAVEL_US = 50  # of an output that drives something
_NO_PULSE = 65535


@dataclass(frozen=True)
class _Wiring:
    outputs: list[int]  # port and starboard, from 1
    settings: np.ndarray | None  # `[setting, side]`, if the log has them all
    note: str

    def kind(self) -> CommandKind:
        return "pulse widths" if self.settings is None else "throttles"

    def commands(self, pulses: np.ndarray) -> np.ndarray:
        """From every output's widths, `[row, output]`."""
        widths = pulses[:, np.subtract(self.outputs, 1)]
        if self.settings is None:
            return widths
        least, trim, most, reversed_ = self.settings
        travel = np.maximum(np.where(widths > trim, most - trim, trim - least), 1)
        shares = np.clip((widths - trim) / travel, -1, 1) * np.where(reversed_, -1, 1)
        return np.where(widths > 0, shares, 0.0)


def read_ardupilot(path: Path, kind: ArduPilotFormat, boat: str | None) -> list[BoatLog]:
    """A run for each time that the autopilot started. What is damaged or cut off is passed over."""
    require("live", "reading ArduPilot's logs", "pymavlink")
    try:
        if path.stat().st_size > LARGEST_MB * 1e6:
            raise InputError(f"an ArduPilot log may have {LARGEST_MB} MB at most.")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.") from error
    boots = [bin_records(data)] if kind == "BIN" else _of_one_boat(tlog_records(data), boat)
    if not any(map(_is_whole, boots)):
        raise InputError(_what_is_missing(boots, kind))
    parameters, since = _parameters(boots)
    sailed = {number: records for number, records in enumerate(boots) if _is_whole(records) and number >= since[0]}
    if not sailed:
        raise InputError("the outputs' parameters were changed after the last run, so its wiring is not known.")
    wiring = _wiring(parameters, np.vstack([_pulses(records)[:, 1:] for records in sailed.values()]))
    logs = []
    for number, records in sailed.items():
        name = f"{path}, boot {number + 1}" if len(boots) > 1 else str(path)
        logs.append(_log(name, records, wiring, since[1] if number == since[0] else 0.0))
    return logs


def _of_one_boat(vehicles: dict[int, list[Records]], boat: str | None) -> list[Records]:
    moving = {str(number): boots for number, boots in sorted(vehicles.items()) if any(map(_is_whole, boots))}
    if not moving:
        return [records for boots in vehicles.values() for records in boots]
    if (boat is None and len(moving) > 1) or (boat is not None and boat not in moving):
        raise InputError(f"the log has the boats {', '.join(moving)}. Choose one with --boat.")
    return moving[boat or next(iter(moving))]


def _is_whole(records: Records) -> bool:
    return min(len(records.pulses), len(records.yaw), len(records.fixes)) >= 2


def _what_is_missing(boots: list[Records], kind: ArduPilotFormat) -> str:
    messages = {
        "pulses": ("RCOU", "SERVO_OUTPUT_RAW"),
        "yaw": ("ATT", "ATTITUDE"),
        "fixes": ("POS or GPS", "GLOBAL_POSITION_INT"),
    }
    absent = [
        names[kind == "tlog"] for part, names in messages.items() if all(len(getattr(r, part)) < 2 for r in boots)
    ]
    if len(absent) in (0, len(messages)):
        return f"found no run in it. It is not ArduPilot's .{kind}, or is damaged or cut short."
    advice = "Check LOG_BITMASK" if kind == "BIN" else "Have the ground station ask for them, or use the boat's .BIN"
    return f"it has no {' and no '.join(absent)} messages. {advice}."


def _parameters(boots: list[Records]) -> tuple[dict[str, float], tuple[int, float]]:
    """The outputs' last parameters, and the boot and time from which those of the motors stood so."""
    values: dict[str, float] = {}
    changes = []
    for number, records in enumerate(boots):
        for seconds, name, value in records.parameters:
            if (output := re.fullmatch(rf"(SERVO\d+)_({'|'.join(_SETTINGS)}|FUNCTION)", name)) and np.isfinite(value):
                if values.get(name, value) != value:
                    changes.append((output[1], (number, seconds)))
                values[name] = value
    of_motors = [when for servo, when in changes if values.get(f"{servo}_FUNCTION") in (_PORT, _STARBOARD)]
    return values, max(of_motors, default=(0, 0.0))


def _wiring(parameters: dict[str, float], pulses: np.ndarray) -> _Wiring:
    functions = {n: parameters.get(f"SERVO{n}_FUNCTION") for n in range(OUTPUTS, 0, -1)}
    output_of = {function: n for n, function in functions.items()}
    if _PORT in output_of and _STARBOARD in output_of:
        outputs = [output_of[_PORT], output_of[_STARBOARD]]
        settings = np.array([[parameters.get(f"SERVO{n}_{key}", np.nan) for n in outputs] for key in _SETTINGS])
        if np.isnan(settings).any():
            return _Wiring(
                outputs, None, "Output {} is port and {} starboard, with parameters missing.".format(*outputs)
            )
        sides = [
            f"{side} is output {n}{', reversed' if reversed_ else ''} ({least:g}, {trim:g} and {most:g} µs)"
            for side, n, (least, trim, most, reversed_) in zip(("port", "starboard"), outputs, settings.T, strict=True)
        ]
        return _Wiring(outputs, settings, f"By the log's parameters, {' and '.join(sides)}.")
    if _STEERING in output_of and _THROTTLE in output_of:
        raise InputError(
            f"this boat has a throttle (output {output_of[_THROTTLE]}) and steering (output {output_of[_STEERING]}). "
            "Only twin screws can be fitted from pulses, since a rudder's moment changes with speed and a hull's "
            "here does not. Describe the boat by four figures, or log its thrust and moment."
        )
    travel = pulses.max(axis=0) - np.where(pulses > 0, pulses, np.inf).min(axis=0)
    moving = [n for n in np.flatnonzero(travel >= _LEAST_TRAVEL_US) + 1 if functions[n] in (None, _PORT, _STARBOARD)]
    if len(moving) != 2:
        raise InputError(
            f"no parameters name twin motors (SERVOn_FUNCTION {_PORT} and {_STARBOARD}), and the outputs that could "
            f"be motors are not two: {', '.join(map(str, moving)) or 'none'}. Use the boat's .BIN, or have the "
            "ground station fetch the parameters."
        )
    note = "No parameters name the motors. Outputs {} and {} move, and are tried as port and starboard."
    return _Wiring(moving, None, note.format(*moving))


def _pulses(records: Records) -> np.ndarray:
    rows = _in_order(records.pulses)
    rows[:, 1:][rows[:, 1:] == _NO_PULSE] = 0
    return rows


def _in_order(rows: list) -> np.ndarray:
    """Without repeats, which a second radio link brings."""
    table = np.array(rows, float)
    table = table[np.isfinite(table).all(axis=1)]
    return table[np.unique(table[:, 0], return_index=True)[1]]


def _log(name: str, records: Records, wiring: _Wiring, since_s: float) -> BoatLog:
    """A row for each message of pulses."""
    pulses, yaw, fixes = _pulses(records), _in_order(records.yaw), _in_order(records.fixes)
    notes = [wiring.note]
    if (earlier := pulses[:, 0] < since_s).any():
        pulses = pulses[~earlier]
        notes.append(f"A motor's parameters were changed {since_s:.0f} s after boot. What came before is left out.")
    fixes = fixes[has_fix(fixes[:, 1:])]
    place, strays = track_of(fixes[:, 1:], in_degrees=True)
    time = pulses[:, 0]
    place = np.column_stack([_at(time, fixes[:, 0], axis) for axis in place.T])
    heading = _at(time, yaw[:, 0], np.pi / 2 - np.unwrap(yaw[:, 1]))
    if np.isfinite(place[:, 0] + heading).sum() < 2:
        raise InputError("under two of its pulses come with a position and a heading.")
    # Pulses are samples of a command that moves between them, so each row holds the mean of its two ends.
    commands = wiring.commands(pulses[:, 1:])
    following = np.vstack([commands[1:], commands[-1:]])
    if wiring.settings is None:
        following = np.where((commands > 0) & (following > 0), following, commands)
    place -= place[np.isfinite(place[:, 0]).argmax()]
    commands = (commands + following) / 2
    return BoatLog(name, time - time[0], place, heading, None, commands, wiring.kind(), (*notes, *strays))


def _at(time: np.ndarray, sampled: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolated, and NaN where the samples either side are too far apart."""
    sampled, values = sampled[np.isfinite(values)], values[np.isfinite(values)]
    if len(sampled) < 2:
        return np.full(len(time), np.nan)
    after = np.clip(np.searchsorted(sampled, time), 1, len(sampled) - 1)
    near = sampled[after] - sampled[after - 1] <= SLOWEST_ROW_S
    return np.where(near, np.interp(time, sampled, values, left=np.nan, right=np.nan), np.nan)
