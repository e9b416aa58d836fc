"""Small logs as ArduPilot and a ground station write them. Rows are seconds, lon, lat, compass degrees and pulses."""

import math
import struct

from pymavlink.dialects.v20 import common


def wired(output, function, reversed_=0, least=1100, trim=1510, most=1900):
    values = {"FUNCTION": function, "REVERSED": reversed_, "MIN": least, "TRIM": trim, "MAX": most}
    return {f"SERVO{output}_{key}": value for key, value in values.items()}


BLUEBOAT = wired(1, 74) | wired(3, 73, reversed_=1)
_FORMATS = {
    "PARM": (1, "QNf", "<Q16sf", "TimeUS,Name,Value"),
    "RCOU": (2, "QHHHH", "<Q4H", "TimeUS,C1,C2,C3,C4"),
    "ATT": (3, "QC", "<QH", "TimeUS,Yaw"),
    "POS": (4, "QLL", "<Qii", "TimeUS,Lat,Lng"),
    "GPS": (5, "QBBLL", "<QBBii", "TimeUS,I,Status,Lat,Lng"),
}


def northwards(pulses=(1705, 0, 1100, 0), count=20, first_s=50.0):
    """At 1 m/s on the equator."""
    return [(first_s + n / 2, 10.0, n / 2 / 110574.3, 0.0, pulses) for n in range(count)]


def bin_message(name, *values):
    kind, _, layout, _ = _FORMATS[name]
    return b"\xa3\x95" + bytes([kind]) + struct.pack(layout, *values)


def bin_log(rows, parameters=BLUEBOAT, without=()):
    parts = [
        b"\xa3\x95\x80"
        + struct.pack("<BB4s16s64s", kind, 3 + struct.calcsize(layout), *map(str.encode, (name, letters, columns)))
        for name, (kind, letters, layout, columns) in _FORMATS.items()
    ]
    parts += [bin_message("PARM", 0, name.encode(), value) for name, value in parameters.items()]
    for seconds, lon, lat, yaw, pulses in rows:
        fix = round(lat * 1e7), round(lon * 1e7)
        messages = {"ATT": [round(yaw % 360 * 100)], "POS": fix, "GPS": (0, 3, *fix), "RCOU": pulses}
        parts += [bin_message(k, round(seconds * 1e6), *v) for k, v in messages.items() if k not in without]
    return b"".join(parts)


def tlog(rows, parameters=BLUEBOAT, vehicle=1, mavlink1=False):
    link = common.MAVLink(None, vehicle, 1)
    messages = [link.heartbeat_encode(11, 3, 0, 0, 4)]
    messages += [link.param_value_encode(name.encode(), value, 9, 0, 0) for name, value in parameters.items()]
    for seconds, lon, lat, yaw, pulses in rows:
        ms = round(seconds * 1e3)
        messages += [
            link.attitude_encode(ms, 0, 0, math.radians((yaw + 180) % 360 - 180), 0, 0, 0),
            link.global_position_int_encode(ms, round(lat * 1e7), round(lon * 1e7), 0, 0, 0, 0, 0, 0),
            link.servo_output_raw_encode(ms * 1000 % 2**32, 0, *pulses, 0, 0, 0, 0),
        ]
    stamp = struct.pack(">Q", 1_740_000_000_000_000)
    return b"".join(stamp + message.pack(link, force_mavlink1=mavlink1) for message in messages)
