"""Tracks in NMEA 0183 logs: other vessels from AIS, and the own ship from AIS or GPS."""

import re
from collections import Counter
from functools import reduce
from operator import xor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyais
from pyais.exceptions import AISBaseException

from seacordon.errors import InputError
from seacordon.formats import ais
from seacordon.formats.files import open_text
from seacordon.formats.fixes import COLUMNS, NOT_A_VESSEL, Fixes
from seacordon.formats.nmea_clock import Clock, midnight, seconds_of_day
from seacordon.formats.times import from_unix

_SENTENCE = re.compile(r"[$!]([A-Z]{4,5},[^*$!\\]*)(?:\*([0-9A-Fa-f]{2}))?")
UNREADABLE = (ValueError, IndexError, TypeError, OverflowError, AISBaseException)
_VESSEL_REPORTS = {1, 2, 3, 18, 19, 27}
_STATION_REPORTS = {4, 9, 21}  # base stations, aircraft, aids to navigation
_NAME_REPORTS = {5, 19, 24}
_LONG_RANGE_REPORT = 27  # to a tenth of a minute, which is 185 m
_PRECISE_WITHIN_S = 600

Row = tuple[str, float, float, float, float]


class Sentence(NamedTuple):
    text: str
    fields: list[str]
    checked: bool | None  # whether its checksum is right; None if it has none
    around: str  # the rest of its line


def sentence_in(line: str) -> Sentence | None:
    if not (match := _SENTENCE.search(line)):
        return None
    body, checksum = match.groups()
    checked = reduce(xor, body.encode()) == int(checksum, 16) if checksum else None
    return Sentence(match.group(), body.split(","), checked, f"{line[: match.start()]} {line[match.end() :]}".strip())


class AisParts:
    """Messages of which some sentences are still to come."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[str, ...], list[str]] = {}

    def completed(self, sentence: str, fields: list[str]) -> list[str] | None:
        """All the sentences of a message, if this was its last."""
        total, number, key = int(fields[1]), int(fields[2]), (fields[0], fields[1], fields[3], fields[4])
        earlier = self._waiting.pop(key, [])
        parts = [sentence] if number == 1 else [*earlier, sentence]
        if len(parts) != number:
            raise ValueError("a part is missing")
        if number < total:
            self._waiting[key] = parts
            return None
        return parts


def read_nmea(path: Path) -> Fixes:
    """An AIS message has no date, so it takes its line's stamp or else the latest GPS time, in whole seconds."""
    log = _Log()
    with open_text(path) as file:
        for line in file:
            log.read(line.strip())
    log.clock.check()
    log.add_coarse_fixes()
    own = log.own_ais or log.own_rmc or log.own_gga
    own_id = own[0][0] if own else None
    rows = pd.DataFrame([row for row in log.others if row[0] != own_id] + own, columns=COLUMNS)
    if len(rows) and rows["time"].isna().all():
        raise InputError(
            "the log has positions but no dates. It needs RMC or ZDA sentences, tag blocks with c:, "
            "or a Unix or ISO 8601 time on each line."
        )
    rows["time"] = from_unix(rows["time"].to_numpy(float))
    return Fixes("NMEA 0183 log", rows, log.names, log.skipped, log.clock.notes, own_id, log.sizes, log.kinds)


class _Log:
    """The state that sentences leave for later ones: the clock, and messages still in parts."""

    def __init__(self) -> None:
        self.clock = Clock()
        self.parts = AisParts()
        self.others: list[Row] = []
        self.coarse: list[Row] = []
        self.own_ais: list[Row] = []
        self.own_rmc: list[Row] = []
        self.own_gga: list[Row] = []
        self.names: dict[str, str] = {}
        self.sizes: dict[str, ais.Size | None] = {}
        self.kinds: dict[str, str | None] = {}
        self.skipped: Counter[str] = Counter()

    def read(self, line: str) -> None:
        if not (sentence := sentence_in(line)):
            self.skipped["unreadable"] += bool(line)
            return
        if sentence.checked is False:
            self.skipped["bad_checksum"] += 1
            return
        fields = sentence.fields
        kind = fields[0][2:]
        try:
            self.clock.stamped(sentence.around)
            if kind in ("VDM", "VDO"):
                if not sentence.checked:
                    raise ValueError("cut short")
                self._ais(sentence.text, fields)
            elif fields[0] == "PGHP":  # Gatehouse's time of the next AIS sentence
                self.clock.now = midnight(*fields[2:5]) + seconds_of_day("".join(part.zfill(2) for part in fields[5:8]))
            elif not fields[0].startswith("P"):
                self._gps(kind, fields)
        except InputError:
            raise
        except UNREADABLE:
            self.skipped["unreadable"] += 1

    def add_coarse_fixes(self) -> None:
        """Only where a vessel has no better one near that time, or it would seem to leap to and fro."""
        precise = {(row[0], row[1] // _PRECISE_WITHIN_S) for row in self.others} if self.coarse else set()
        for row in self.coarse:
            if any((row[0], row[1] // _PRECISE_WITHIN_S + step) in precise for step in (-1, 0, 1)):
                self.skipped["coarse"] += 1
            else:
                self.others.append(row)

    def _gps(self, kind: str, fields: list[str]) -> None:
        """A receiver without a fix may have any date."""
        if kind == "RMC" and fields[2] == "A" and fields[1] and fields[9]:
            date = fields[9]
            time = self.clock.from_gps(midnight(date[4:], date[2:4], date[:2]) + seconds_of_day(fields[1]))
            self.own_rmc.append(("own", time, *position_of(fields[3:7]), np.nan))
        elif kind == "ZDA" and fields[1] and fields[4]:
            self.clock.from_gps(midnight(fields[4], fields[3], fields[2]) + seconds_of_day(fields[1]))
        elif kind == "GGA" and fields[6] not in ("", "0"):
            time = self.clock.from_time_of_day(seconds_of_day(fields[1]))
            self.own_gga.append(("own", time, *position_of(fields[2:6]), np.nan))
        elif kind == "GLL" and fields[6:7] == ["A"] and fields[5]:
            self.clock.from_time_of_day(seconds_of_day(fields[5]))

    def _ais(self, sentence: str, fields: list[str]) -> None:
        if not (parts := self.parts.completed(sentence, fields)):
            return
        kind = ord(parts[0].split(",")[5][0]) - ord("0")
        self.skipped[NOT_A_VESSEL] += kind in _STATION_REPORTS
        if kind not in _VESSEL_REPORTS | _NAME_REPORTS:
            return
        message: Any = pyais.decode(*parts)
        mmsi = str(message.mmsi)
        if ais.is_no_vessel(mmsi):
            self.skipped[NOT_A_VESSEL] += kind in _VESSEL_REPORTS
            return
        if kind in _NAME_REPORTS:
            self._particulars(mmsi, message)
        if kind in _VESSEL_REPORTS:
            row = (mmsi, self.clock.now, float(message.lon), float(message.lat), getattr(message, "heading", np.nan))
            others = self.coarse if kind == _LONG_RANGE_REPORT else self.others
            (self.own_ais if fields[0].endswith("O") else others).append(row)

    def _particulars(self, mmsi: str, message: Any) -> None:
        if name := getattr(message, "shipname", None):
            self.names[mmsi] = name
        if code := getattr(message, "ship_type", None):
            self.kinds[mmsi] = ais.kind_of(str(int(code)))
        if size := ais.size_in(message):
            self.sizes[mmsi] = size


def position_of(fields: list[str]) -> tuple[float, float]:
    """Longitude and latitude from `ddmm.mmm,N,dddmm.mmm,E`."""
    lat, lon = (float(text) // 100 + float(text) % 100 / 60 for text in fields[::2])
    return {"E": lon, "W": -lon}.get(fields[3], np.nan), {"N": lat, "S": -lat}.get(fields[1], np.nan)
