"""The few messages that a fit needs, from ArduPilot's on-board log (.BIN) or a ground station's (.tlog).

pymavlink decodes them, but the frames are found here. Its own readers decode every message, print at each damaged
byte, and can loop for ever on a damaged definition.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

ArduPilotFormat = Literal["BIN", "tlog"]
OUTPUTS = 16

_BIN_HEAD, _DEFINITION = b"\xa3\x95", 0x80
_BIN_WANTED = ("FMT", "PARM", "RCOU", "ATT", "POS", "GPS")
_STAMP_BYTES = 8  # before each frame of a .tlog: microseconds since 1970, whose first two bytes hardly change
_FRAME = re.compile(rb"\x00[\x00-\x0f].{6}[\xfd\xfe]", re.DOTALL)
_PARAM_VALUE, _ATTITUDE, _GLOBAL_POSITION_INT, _SERVO_OUTPUT_RAW = 22, 30, 33, 36
_RESTART_S = 5.0  # a clock that goes back by less has only had its messages reordered


@dataclass
class Records:
    """Of one boot of one vehicle. Each row begins with the seconds since boot."""

    pulses: list[tuple[float, ...]] = field(default_factory=list)  # of outputs 1 to 16 [µs]
    yaw: list[tuple[float, float]] = field(default_factory=list)  # clockwise from north [rad]
    fixes: list[tuple[float, float, float]] = field(default_factory=list)  # longitude, latitude
    parameters: list[tuple[float, str, float]] = field(default_factory=list)


def ardupilot_format(path: Path) -> ArduPilotFormat | None:
    """By the first bytes or, for a damaged file, the suffix."""
    try:
        with path.open("rb") as file:
            head = file.read(16)
    except OSError:
        return None  # the reader of tables says why
    if head.startswith(_BIN_HEAD):
        return "BIN"
    if _FRAME.match(head):
        return "tlog"
    by_suffix: dict[str, ArduPilotFormat] = {".bin": "BIN", ".tlog": "tlog"}
    return by_suffix.get(path.suffix.lower())


def bin_records(data: bytes) -> Records:
    """Positions are the autopilot's estimate or, failing that, its first receiver's."""
    records, received = Records(), []
    for name, fields in _bin_messages(data):
        try:
            seconds = fields["TimeUS"] / 1e6
            if name == "RCOU":
                records.pulses.append((seconds, *(float(fields.get(f"C{n + 1}", 0)) for n in range(OUTPUTS))))
            elif name == "ATT":
                records.yaw.append((seconds, np.radians(float(fields["Yaw"]))))
            elif name == "POS":
                records.fixes.append((seconds, float(fields["Lng"]), float(fields["Lat"])))
            elif name == "GPS" and fields["Status"] >= 3 and not fields.get("I"):
                received.append((seconds, float(fields["Lng"]), float(fields["Lat"])))
            elif name == "PARM":
                records.parameters.append((seconds, str(fields["Name"]), float(fields["Value"])))
        except (KeyError, TypeError, ValueError):  # its definition is damaged
            continue
    records.fixes = records.fixes or received
    return records


def _bin_messages(data: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    from pymavlink.DFReader import FORMAT_TO_STRUCT, DFFormat, DFMessage

    wanted = {_DEFINITION: DFFormat(_DEFINITION, "FMT", 89, "BBnNZ", "Type,Length,Name,Format,Columns")}
    lengths, end = {_DEFINITION: 89}, 0
    while 0 <= (start := data.find(_BIN_HEAD, end)) < len(data) - 2:
        kind = data[start + 2]
        end = start + lengths.get(kind, 0)
        # There is no checksum, so a message is trusted only if the next begins where it ends.
        if end < start + 3 or end > len(data) or not _BIN_HEAD.startswith(data[end : end + 2]):
            end = start + 1
            continue
        if (form := wanted.get(kind)) is None:
            continue
        try:
            values = struct.unpack(form.msg_struct, data[start + 3 : end])
            fields = DFMessage(form, values, True, None).to_dict()
        except (struct.error, IndexError, TypeError, ValueError):
            continue
        if kind != _DEFINITION:
            yield form.name, fields
        elif (defined := fields["Type"]) != _DEFINITION:
            lengths[defined] = fields["Length"]
            if fields["Name"] in _BIN_WANTED and set(fields["Format"]) <= FORMAT_TO_STRUCT.keys():
                wanted[defined] = DFFormat(defined, *(fields[key] for key in ("Name", "Length", "Format", "Columns")))


def tlog_records(data: bytes) -> dict[int, list[Records]]:
    """Each vehicle's boots, by its system number."""
    boots: dict[int, list[Records]] = defaultdict(lambda: [Records()])
    clocks: dict[int, float] = {}
    for message in _tlog_messages(data):
        vehicle, kind = message.get_srcSystem(), message.get_msgId()
        if kind in (_ATTITUDE, _GLOBAL_POSITION_INT):
            if message.time_boot_ms / 1e3 < clocks.get(vehicle, 0.0) - _RESTART_S:
                boots[vehicle].append(Records())
            clocks[vehicle] = message.time_boot_ms / 1e3
        records, seconds = boots[vehicle][-1], clocks.get(vehicle, 0.0)
        if kind == _ATTITUDE:
            records.yaw.append((seconds, message.yaw))
        elif kind == _GLOBAL_POSITION_INT:
            records.fixes.append((seconds, message.lon / 1e7, message.lat / 1e7))
        elif kind == _PARAM_VALUE:
            records.parameters.append((seconds, message.param_id, message.param_value))
        elif message.port == 0 and vehicle in clocks:
            ahead_us = (message.time_usec - seconds * 1e6 + 2**31) % 2**32 - 2**31  # its clock wraps in 72 minutes
            widths = (getattr(message, f"servo{n + 1}_raw") for n in range(OUTPUTS))
            records.pulses.append((seconds + ahead_us / 1e6, *widths))
    return dict(boots)


def _tlog_messages(data: bytes) -> Iterator[Any]:
    """Those of autopilots. A gimbal or a camera sends the same messages with a clock of its own."""
    from pymavlink.dialects.v20 import common

    decoder, end = common.MAVLink(None), 0
    while (found := _FRAME.search(data, end)) and (start := found.start() + _STAMP_BYTES) + 10 <= len(data):
        if data[start] == common.PROTOCOL_MARKER_V1:
            component, kind, overhead = data[start + 4], data[start + 5], 8
        else:
            signature = common.MAVLINK_SIGNATURE_BLOCK_LEN * (data[start + 2] & common.MAVLINK_IFLAG_SIGNED)
            component, kind = data[start + 6], int.from_bytes(data[start + 7 : start + 10], "little")
            overhead = 12 + signature
        end = start + data[start + 1] + overhead
        if component == 1 and kind in (_PARAM_VALUE, _ATTITUDE, _GLOBAL_POSITION_INT, _SERVO_OUTPUT_RAW):
            try:
                yield decoder.decode(bytearray(data[start:end]))
            except common.MAVError:
                end = start
        elif not _FRAME.match(data, end):
            end = start
