"""Tracks in NMEA 0183 logs: other vessels from AIS, and the own ship from AIS or GPS."""

import re
from collections import Counter
from datetime import UTC, datetime
from functools import reduce
from operator import xor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyais
from pyais.exceptions import AISBaseException

from seacordon.errors import InputError
from seacordon.formats.files import open_text
from seacordon.formats.fixes import COLUMNS, NOT_A_VESSEL, Fixes
from seacordon.formats.times import from_unix

_SENTENCE = re.compile(r"[$!]([A-Z]{4,5},[^*$!\\]*)(?:\*([0-9A-Fa-f]{2}))?")
_UNIX_STAMP = re.compile(r"(?:\bc:|^|[,;\s])(\d{10}(?:\.\d+|\d{3})?)(?![\w.])")
_ISO_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_VESSEL_REPORTS = {1, 2, 3, 18, 19, 27}
_STATION_REPORTS = {4, 9, 21}  # base stations, aircraft, aids to navigation
_NAME_REPORTS = {5, 19, 24}
_DAY_S = 86400

Row = tuple[str, float, float, float]


def read_nmea(path: Path) -> Fixes:
    """An AIS message has no date, so it takes its line's stamp or else the latest GPS time, in whole seconds."""
    log = _Log()
    with open_text(path) as file:
        for line in file:
            log.read(line.strip())
    own = log.own_ais or log.own_rmc or log.own_gga
    own_id = own[0][0] if own else None
    rows = pd.DataFrame([row for row in log.others if row[0] != own_id] + own, columns=COLUMNS)
    if len(rows) and rows["time"].isna().all():
        raise InputError(
            "the log has positions but no dates. It needs RMC or ZDA sentences, tag blocks with c:, "
            "or a Unix or ISO 8601 time on each line."
        )
    rows["time"] = from_unix(rows["time"].to_numpy(float))
    return Fixes("NMEA 0183 log", rows, log.names, log.skipped, own_id=own_id)


class _Log:
    """The state that sentences leave for later ones: the clock, and messages still in parts."""

    def __init__(self) -> None:
        self.clock = np.nan
        self.parts: dict[tuple[str, ...], list[str]] = {}
        self.others: list[Row] = []
        self.own_ais: list[Row] = []
        self.own_rmc: list[Row] = []
        self.own_gga: list[Row] = []
        self.names: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()

    def read(self, line: str) -> None:
        if not (match := _SENTENCE.search(line)):
            self.skipped["unreadable"] += bool(line)
            return
        body, checksum = match.groups()
        if checksum and reduce(xor, body.encode()) != int(checksum, 16):
            self.skipped["bad_checksum"] += 1
            return
        fields = body.split(",")
        kind = fields[0][2:]
        try:
            stamp = _stamp(f"{line[: match.start()]} {line[match.end() :]}".strip())
            if kind in ("VDM", "VDO"):
                if not checksum:
                    raise ValueError("cut short")
                self.clock = stamp or self.clock
                self._ais(match.group(), fields)
            elif fields[0] == "PGHP":  # Gatehouse's time of the next AIS sentence
                self.clock = _date(*fields[2:5]) + _seconds("".join(part.zfill(2) for part in fields[5:8]))
            elif not fields[0].startswith("P"):
                self.clock = stamp or self.clock
                self._gps(kind, fields)
        except (ValueError, IndexError, TypeError, OverflowError, AISBaseException):
            self.skipped["unreadable"] += 1

    def _gps(self, kind: str, fields: list[str]) -> None:
        if kind == "RMC" and fields[1] and fields[9]:
            year = int(fields[9][4:])
            time = _date(str(year + (2000 if year < 80 else 1900)), fields[9][2:4], fields[9][:2]) + _seconds(fields[1])
            if fields[2] == "A":
                self.own_rmc.append(("own", time, *_position(fields[3:7])))
            if fields[2] == "A" or year < 80:  # a receiver without a fix may count from 1980
                self.clock = time // 1
        elif kind == "ZDA" and fields[1] and fields[4]:
            self.clock = (_date(fields[4], fields[3], fields[2]) + _seconds(fields[1])) // 1
        elif kind == "GGA" and fields[6] not in ("", "0"):
            since_clock = (_seconds(fields[1]) - self.clock + _DAY_S / 2) % _DAY_S - _DAY_S / 2
            self.own_gga.append(("own", self.clock + since_clock, *_position(fields[2:6])))

    def _ais(self, sentence: str, fields: list[str]) -> None:
        total, number, key = int(fields[1]), int(fields[2]), (fields[0], fields[1], fields[3], fields[4])
        earlier = self.parts.pop(key, [])
        parts = [sentence] if number == 1 else [*earlier, sentence]
        if len(parts) != number:
            raise ValueError("a part is missing")
        if number < total:
            self.parts[key] = parts
            return
        kind = ord(parts[0].split(",")[5][0]) - ord("0")
        self.skipped[NOT_A_VESSEL] += kind in _STATION_REPORTS
        if kind not in _VESSEL_REPORTS | _NAME_REPORTS:
            return
        message: Any = pyais.decode(*parts)
        if name := getattr(message, "shipname", None):
            self.names[str(message.mmsi)] = name
        if kind in _VESSEL_REPORTS:
            row = (str(message.mmsi), self.clock, float(message.lon), float(message.lat))
            (self.own_ais if fields[0].endswith("O") else self.others).append(row)


def _stamp(text: str) -> float | None:
    """The Unix time in a tag block, or in what a logger wrote before or after the sentence."""
    if match := _ISO_STAMP.search(text):
        time = datetime.fromisoformat(match.group())
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    if match := _UNIX_STAMP.search(re.sub(r"\\[^\\]*?(c:[\d.]+)[^\\]*\\", r" \1 ", text)):
        number = float(match.group(1))
        return number / 1000 if number > 1e11 else number
    return None


def _date(year: str, month: str, day: str) -> float:
    return datetime(int(year), int(month), int(day), tzinfo=UTC).timestamp()


def _seconds(hhmmss: str) -> float:
    return 3600 * int(hhmmss[:2]) + 60 * int(hhmmss[2:4]) + float(hhmmss[4:])


def _position(fields: list[str]) -> tuple[float, float]:
    """Longitude and latitude from `ddmm.mmm,N,dddmm.mmm,E`."""
    lat, lon = (float(text) // 100 + float(text) % 100 / 60 for text in fields[::2])
    return {"E": lon, "W": -lon}.get(fields[3], np.nan), {"N": lat, "S": -lat}.get(fields[1], np.nan)
