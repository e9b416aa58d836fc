"""A boat's log that is a table of time, position, heading and commands."""

import re
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from seacordon.errors import InputError, naming
from seacordon.formats.boat_log import SLOWEST_ROW_S, BoatLog, CommandKind, filled, track_of
from seacordon.formats.columns import Roles, check_read, find_header, read_cells
from seacordon.formats.files import format_of
from seacordon.formats.numbers import has_decimal_commas, read_numbers
from seacordon.formats.table import TRACK_TITLES, signed_degrees
from seacordon.formats.times import (
    DAY_S,
    DateOrder,
    are_times_of_day,
    parse_times,
    stamps_in_seconds,
    unix_seconds,
    with_dates,
)
from seacordon.formats.titles import METRES, unit_of

LARGEST_MB, MOST_ROWS = 100, 200_000
_PULSES_US = 800, 2200
_FASTEST_M_S = 60.0
_LARGEST_NUMBER = 1e20
_TICKS = {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}


def _shaft_titles(*sides: str) -> str:
    forms = "{} {}rpm {}rads {}throttle {}cmd {}command n{} n{}rads rpm{} throttle{}"
    forms += " thr{} {}thr pwm{} {}pwm {}pwmus {}us motor{} {}motor"
    return " ".join(forms.replace("{}", side) for side in sides)


_ROLES = Roles(
    {
        **{role: TRACK_TITLES[role] for role in ("date", "lon", "lat")},
        "time": f"times {TRACK_TITLES['time']} seconds elapsed timeus timems timebootms uptime millis micros",
        "x": "east eastm easting eastingm x xm posx",
        "y": "north northm northing northingm y ym posy",
        "heading": "heading headingrad hdg yaw yawrad psi psirad",
        "thrust": "thrust thrustn force forcen taux",
        "moment": "moment momentnm yawmoment yawmomentnm torque torquenm taun",
        "port": _shaft_titles("port", "left"),
        "starboard": _shaft_titles("starboard", "stbd", "right"),
        "boat": "boat boatid",
        "kind": "kind",
        "number": "number",
    },
    tuple(
        {"time", "heading", *position, *commands}
        for position, commands in product((("x", "y"), ("lon", "lat")), (("thrust", "moment"), ("port", "starboard")))
    ),
    (),
    "A boat's log is ArduPilot's .BIN or .tlog, or UTF-8 text with the titles time_s, x_m and y_m "
    "(or lon and lat), heading, and thrust_n and moment_n_m (or port and starboard).",
)
_UNITS = {
    "time": {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0},
    "x": METRES,
    "y": METRES,
    "thrust": {"n": 1.0, "kn": 1e3},
    "moment": {"nm": 1.0, "knm": 1e3},
}


def read_table(path: Path, columns: Mapping[str, str], boat: str | None, dates: DateOrder | None) -> BoatLog:
    if (kind := format_of(path)) != "table":
        raise InputError(f"{path} is {kind}, which holds no commands. {_ROLES.usual}")
    with naming(path):
        if path.stat().st_size > LARGEST_MB * 1e6:
            raise InputError(f"a boat's log may have {LARGEST_MB} MB at most. Cut it to the manoeuvres.")
        header = find_header(path, columns, _ROLES)
        cells = _of_one_boat(read_cells(path, header, _ROLES), boat)
        if len(cells["time"]) > MOST_ROWS:
            raise InputError(f"a boat's log may have {MOST_ROWS:,} rows at most. Cut it to the manoeuvres.")
        titles = {role: header.titles[index] for role, index in header.columns.items()}
        return _log(str(path), cells, titles, dates, has_decimal_commas(header.separator, cells.values()))


def _of_one_boat(cells: dict[str, pd.Series], boat: str | None) -> dict[str, pd.Series]:
    table = pd.DataFrame(cells)
    if "kind" in table:  # the tracks.csv of a run
        table = table[table["kind"].str.strip().str.lower() != "target"]
    column = "number" if "kind" in table and "boat" not in table else "boat"
    names = table[column].str.strip() if column in table else pd.Series("1", table.index)
    known = list(names.dropna().unique())
    if (boat is None and len(known) > 1) or (boat is not None and boat not in known):
        raise InputError(f"the log has the boats {', '.join(known[:12])}. Choose one with --boat.")
    return dict((table if boat is None else table[names == boat]).items())


def _log(
    name: str, cells: dict[str, pd.Series], titles: dict[str, str], dates: DateOrder | None, decimal_commas: bool
) -> BoatLog:
    position = ("x", "y") if {"x", "y"} <= cells.keys() else ("lon", "lat")
    commands = ("thrust", "moment") if {"thrust", "moment"} <= cells.keys() else ("port", "starboard")
    roles = ("time", *position, "heading", *commands)
    notes = ["Columns: " + ", ".join(f"{role} from {titles[role]!r}" for role in roles) + "."]
    times, in_seconds = _times(cells, titles["time"], dates, decimal_commas)
    rows = pd.DataFrame({"time": times}, cells["time"].index)
    for role in roles[1:]:
        if role in ("lon", "lat"):
            rows[role] = signed_degrees(cells[role], role, titles[role])
        else:
            rows[role] = read_numbers(cells[role], decimal_commas=decimal_commas) * _scale(role, titles[role])
    rows = rows.where(rows.abs() < _LARGEST_NUMBER)
    for role in roles:
        notes += check_read(
            cells[role], rows[role], titles[role], "seconds, or a time" if role == "time" else "numbers"
        )
        if rows[role][rows["time"].notna()].count() < 2:
            raise InputError(f"there are under two values beneath {titles[role]!r}.")

    rows = rows.dropna(subset="time").drop_duplicates().sort_values("time")
    if (repeated := rows["time"].duplicated()).any():
        raise InputError(
            f"data row {repeated.idxmax() + 1} has the time of another row, with other values. "
            "Were the times rounded, or two runs joined?"
        )
    if len(rows) < 2:
        raise InputError("all rows are the same.")
    rows[list(commands)] = rows[list(commands)].ffill().bfill()
    time = rows["time"].to_numpy() - rows["time"].iloc[0]
    place, strays = track_of(rows[list(position)].to_numpy(), in_degrees=position == ("lon", "lat"))
    if not in_seconds and (unit := _unit_of_time(time, place)):
        time = time * _TICKS[unit]
        notes.append(
            f"{titles['time']!r} names no unit. It is read as {unit}, which fits the rows' rate and the track."
        )
    values = rows[list(commands)].to_numpy()
    kind = _kind_of_shafts(values, titles) if commands[0] == "port" else "thrust and moment"
    return BoatLog(name, time, place, rows["heading"].to_numpy(), titles["heading"], values, kind, (*notes, *strays))


def _scale(role: str, title: str) -> float:
    return (unit_of(title, _UNITS[role]) if role in _UNITS else None) or 1.0


def _kind_of_shafts(values: np.ndarray, titles: dict[str, str]) -> CommandKind:
    pulses = values[values != 0]  # an output that is switched off has none
    if re.search("(?i)rpm|rad", titles["port"] + titles["starboard"]) or not len(pulses):
        return "shaft speeds"
    return "pulse widths" if _PULSES_US[0] <= pulses.min() <= pulses.max() <= _PULSES_US[1] else "shaft speeds"


def _times(
    cells: dict[str, pd.Series], title: str, dates: DateOrder | None, decimal_commas: bool
) -> tuple[np.ndarray, bool]:
    """From any origin, so a time of day or the time elapsed will do, and whether they are known to be seconds."""
    text = with_dates(cells["time"], cells.get("date"))
    if are_times_of_day(text):
        clock = pd.to_timedelta(text.str.strip().str.replace(",", "."), errors="coerce").dt.total_seconds()
        midnights = (clock.ffill().diff() < -DAY_S / 2).cumsum()
        return (clock + DAY_S * midnights).to_numpy(), True
    if text.str.contains(":", na=False).any():
        return unix_seconds(parse_times(text, dates)), True
    numbers = read_numbers(text, decimal_commas=decimal_commas)
    stamps = stamps_in_seconds(numbers)
    unit = unit_of(title, _UNITS["time"]) if stamps is None or not re.search(r"(?i)utc|gmt|unix", title) else None
    # Microseconds since boot can pass for a Unix time, whose rows would then be days apart.
    if stamps is not None and unit in (None, 1.0) and pd.Series(stamps).sort_values().diff().median() < 60:
        return stamps, True
    return numbers.to_numpy() * (unit or 1.0), unit is not None


def _unit_of_time(time: np.ndarray, place: np.ndarray) -> str | None:
    """The unit that brings rows often enough, where seconds do not. None too if no boat could go as fast as that."""
    step = np.median(np.diff(time))
    unit = next((name for name, seconds in _TICKS.items() if step * seconds <= SLOWEST_ROW_S), None)
    if step <= SLOWEST_ROW_S or unit is None:
        return None
    seconds = time * _TICKS[unit]
    later = np.column_stack([filled(seconds, axis, seconds + 1) for axis in place.T])
    covered = np.nanmedian(np.linalg.norm(later - place, axis=1))
    return unit if covered <= _FASTEST_M_S * min(seconds[-1] / 2, 1.0) else None
