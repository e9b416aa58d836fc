"""Other vessels, from a live NMEA 0183 feed of AIS and radar."""

import contextlib
import math
from collections import Counter
from typing import Any, NamedTuple

import pyais

from seacordon.formats import ais
from seacordon.formats.geodesy import LocalFrame
from seacordon.formats.nmea import UNREADABLE, AisParts, position_of, sentence_in
from seacordon.trials.vehicles import Fix
from seacordon.trials.wires import Wire

KNOT, MILE = 1852 / 3600, 1852.0
AIS_STALE_S, RADAR_STALE_S = 35.0, 10.0  # class B reports every 30 s
AIS_KEPT_S, RADAR_KEPT_S = 600.0, 60.0  # and a vessel that is slow or moored, every 3 minutes
SAME_SWEEP_S = 1.0
LONGEST_LINE = 1000
_FINE_REPORTS = {1, 2, 3, 18, 19}
_UNITS = {"N": MILE, "K": 1000.0, "S": 1609.344}  # of a radar's ranges, and for each hour of its speeds


Point = tuple[float, float]


class Contact(NamedTuple):
    """A vessel that is not of the fleet. Its key stands for that one vessel for ever."""

    label: str
    fix: Fix
    length_m: float
    stale_s: float  # the age beyond which it is not approached
    kept_s: float  # and beyond which it is forgotten
    may_be_ours: bool = True  # a boat of the fleet, as a radar or its own AIS shows it


class Feed:
    """A radar's ranges are from the position in its feed's own GPS sentences or, with none, from `antenna`."""

    def __init__(self, wire: Wire, frame: LocalFrame, antenna: Point | None, radar: str = "radar") -> None:
        self.wire, self._frame, self._antenna, self._radar = wire, frame, antenna, radar
        self.complaint: str | None = None
        self._rest, self._parts = b"", AisParts()
        self._names: dict[str, str] = {}
        self._sizes: dict[str, ais.Size] = {}
        self._uses: Counter[int] = Counter()  # of each of the radar's track numbers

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
        if not self.wire.is_open:
            self.complaint = f"The feed at {self.wire.address} has closed."

    def _take(self, text: str, fields: list[str], contacts: dict[str, Contact], now: float) -> None:
        match fields[0][2:]:
            case "VDM" if parts := self._parts.completed(text, fields):
                self._ais(pyais.decode(*parts), contacts, now)
            case "TTM" | "TLL" as kind if fields[12 if kind == "TTM" else 8] == "L":
                key = self._key(int(fields[1]))
                contacts[key] = contacts[key]._replace(stale_s=0.0)
            case "TTM" if self._antenna is None or fields[4] != "T":
                self.complaint = (
                    f"Tracks from {self.wire.address} are left out: they need true bearings, and the radar's position."
                )
            case "TTM" if self._antenna:
                self._ttm(fields, self._antenna, contacts, now)
            case "TLL":
                self._plot(int(fields[1]), self._metres(*position_of(fields[2:6])), None, contacts, now)
            case "RMC" if fields[2] == "A":
                self._antenna = self._metres(*position_of(fields[3:7]))
            case "GGA" if fields[6] not in ("", "0"):
                self._antenna = self._metres(*position_of(fields[2:6]))

    def _ttm(self, fields: list[str], antenna: Point, contacts: dict[str, Contact], now: float) -> None:
        unit, has_velocity = _UNITS[fields[10]], fields[5] and fields[6] and fields[7] == "T"
        east, north = _along(float(fields[3]), float(fields[2]) * unit)
        velocity = _along(float(fields[6]), float(fields[5]) * unit / 3600) if has_velocity else None
        self._plot(int(fields[1]), (antenna[0] + east, antenna[1] + north), velocity, contacts, now)

    def _plot(self, number: int, at: Point, velocity: Point | None, contacts: dict[str, Contact], now: float) -> None:
        """A radar gives the number of a lost track to another vessel. With no velocity, the plot before gives it."""
        last = contacts.get(self._key(number))
        if last is None or now - last.fix.time >= last.stale_s:
            self._uses[number] += 1
        elif velocity is None:
            if (seconds := now - last.fix.time) < SAME_SWEEP_S:
                return
            velocity = (at[0] - last.fix.x) / seconds, (at[1] - last.fix.y) / seconds
        key = self._key(number)
        _note(contacts, key, Contact(key, _fix(now, at, velocity or (0.0, 0.0)), 0.0, RADAR_STALE_S, RADAR_KEPT_S))

    def _key(self, number: int) -> str:
        uses = self._uses[number]
        return f"{self._radar} {number}" + f" (use {uses})" * (uses > 1)

    def _ais(self, message: Any, contacts: dict[str, Contact], now: float) -> None:
        key = f"AIS {message.mmsi}"
        if name := getattr(message, "shipname", None):
            self._names[key] = name
        if size := ais.size_in(message):
            self._sizes[key] = size
        if message.msg_type not in _FINE_REPORTS:
            return
        size, (x, y) = self._sizes.get(key, ais.Size(0.0, 0.0)), self._metres(message.lon, message.lat)
        # The fix is of the antenna. With no heading, the hull may lie any way round it.
        east, north = _along(message.heading, size.ahead * (message.heading < 360))
        length_m = size.length + 2 * abs(size.ahead) * (message.heading >= 360)
        velocity = _along(message.course, message.speed * KNOT * (message.speed < 102 and message.course < 360))
        label = f"{self._names[key]} ({key})" if key in self._names else key
        _note(
            contacts, key, Contact(label, _fix(now, (x + east, y + north), velocity), length_m, AIS_STALE_S, AIS_KEPT_S)
        )

    def _metres(self, lon: float, lat: float) -> Point:
        if not (abs(lon) <= 180 and abs(lat) <= 90):
            raise ValueError("no position")
        x, y = self._frame.to_metres(lon, lat).tolist()
        return x, y


def _along(compass_deg: float, size: float) -> Point:
    return size * math.sin(math.radians(compass_deg)), size * math.cos(math.radians(compass_deg))


def _fix(now: float, at: Point, velocity: Point) -> Fix:
    return Fix(now, *at, *velocity, math.atan2(velocity[1], velocity[0]))


def _note(contacts: dict[str, Contact], key: str, contact: Contact) -> None:
    if math.isfinite(sum(contact.fix)):
        contacts[key] = contact
