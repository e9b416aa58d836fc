"""Other vessels, from a live NMEA 0183 feed of AIS and radar."""

import contextlib
import math
from typing import Any, NamedTuple

import pyais

from seacordon.formats import ais
from seacordon.formats.geodesy import LocalFrame
from seacordon.formats.nmea import UNREADABLE, AisParts, position_of, sentence_in
from seacordon.trials.vehicles import Fix
from seacordon.trials.wires import Wire

KNOT, MILE = 1852 / 3600, 1852.0
AIS_STALE_S, RADAR_STALE_S = 35.0, 10.0  # class B reports every 30 s
LONGEST_LINE = 1000
_FINE_REPORTS = {1, 2, 3, 18, 19}
_UNITS = {"N": MILE, "K": 1000.0, "S": 1609.344}  # of a radar's ranges, and for each hour of its speeds


class Contact(NamedTuple):
    """A vessel that is not of the fleet."""

    label: str
    fix: Fix
    length_m: float
    stale_s: float


class Feed:
    """A radar's ranges are from the position in its feed's own GPS sentences or, with none, from `antenna`."""

    def __init__(self, wire: Wire, frame: LocalFrame, antenna: tuple[float, float] | None) -> None:
        self.wire, self._frame, self._antenna = wire, frame, antenna
        self._rest, self._parts = b"", AisParts()
        self._names: dict[str, str] = {}
        self._lengths: dict[str, float] = {}

    def listen(self, contacts: dict[str, Contact], now: float) -> None:
        for data, _ in self.wire.read():
            ending = b"\n" * self.wire.address.kind.startswith("udp")
            *lines, rest = (self._rest + data + ending).split(b"\n")
            self._rest = rest[-LONGEST_LINE:]
            for line in lines:
                sentence = sentence_in(line.decode("ascii", "replace"))
                if sentence is not None and sentence.checked:
                    with contextlib.suppress(KeyError, *UNREADABLE):
                        self._take(sentence.text, sentence.fields, contacts, now)

    def _take(self, text: str, fields: list[str], contacts: dict[str, Contact], now: float) -> None:
        match fields[0][2:]:
            case "VDM" if parts := self._parts.completed(text, fields):
                self._ais(pyais.decode(*parts), contacts, now)
            case "TTM" if fields[12] != "L" and self._antenna and fields[4] == fields[7] == "T":
                self._ttm(fields, self._antenna, contacts, now)
            case "TLL" if fields[8] != "L":
                self._tll(f"radar {int(fields[1])}", self._metres(*position_of(fields[2:6])), contacts, now)
            case "RMC" if fields[2] == "A":
                self._antenna = self._metres(*position_of(fields[3:7]))
            case "GGA" if fields[6] not in ("", "0"):
                self._antenna = self._metres(*position_of(fields[2:6]))

    def _ttm(self, fields: list[str], antenna: tuple[float, float], contacts: dict[str, Contact], now: float) -> None:
        key, unit = f"radar {int(fields[1])}", _UNITS[fields[10]]
        east, north = _along(float(fields[3]), float(fields[2]) * unit)
        fix = _fix(now, antenna[0] + east, antenna[1] + north, float(fields[6]), float(fields[5]) * unit / 3600)
        _note(contacts, key, Contact(key, fix, 0.0, RADAR_STALE_S))

    def _tll(self, key: str, at: tuple[float, float], contacts: dict[str, Contact], now: float) -> None:
        """It gives no velocity, so that comes from the plot before."""
        last = contacts[key].fix if key in contacts else None
        if last is not None and now - last.time < 1.0:  # the same sweep, perhaps as a TTM
            return
        vx, vy = ((at[0] - last.x) / (now - last.time), (at[1] - last.y) / (now - last.time)) if last else (0.0, 0.0)
        _note(contacts, key, Contact(key, Fix(now, *at, vx, vy, math.atan2(vy, vx)), 0.0, RADAR_STALE_S))

    def _ais(self, message: Any, contacts: dict[str, Contact], now: float) -> None:
        key = f"AIS {message.mmsi}"
        if name := getattr(message, "shipname", None):
            self._names[key] = name
        if size := ais.size_in(message):
            self._lengths[key] = size.length + 2 * abs(size.ahead)  # since the fix is of the antenna
        if message.msg_type in _FINE_REPORTS:
            moving = message.speed < 102 and message.course < 360
            fix = _fix(now, *self._metres(message.lon, message.lat), message.course, message.speed * KNOT * moving)
            label = f"{self._names[key]} ({key})" if key in self._names else key
            _note(contacts, key, Contact(label, fix, self._lengths.get(key, 0.0), AIS_STALE_S))

    def _metres(self, lon: float, lat: float) -> tuple[float, float]:
        if not (abs(lon) <= 180 and abs(lat) <= 90):
            raise ValueError("no position")
        x, y = self._frame.to_metres(lon, lat).tolist()
        return x, y


def _along(compass_deg: float, size: float) -> tuple[float, float]:
    return size * math.sin(math.radians(compass_deg)), size * math.cos(math.radians(compass_deg))


def _fix(now: float, x: float, y: float, course_deg: float, speed: float) -> Fix:
    return Fix(now, x, y, *_along(course_deg, speed), math.radians(90 - course_deg))


def _note(contacts: dict[str, Contact], key: str, contact: Contact) -> None:
    if math.isfinite(sum(contact.fix)):
        contacts[key] = contact
