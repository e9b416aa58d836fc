"""Tracks in tables: NOAA's and the Danish Maritime Authority's AIS files, or any with times and positions."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Mapping
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from seacordon.errors import InputError, unknown
from seacordon.formats.files import open_text
from seacordon.formats.fixes import NOT_A_VESSEL, Fixes
from seacordon.formats.times import DateOrder, parse_times

# Column names for each role, best first, as `_key` reduces them.
_NAMES = {
    "lon": "longitude lon long lng londd longitudedd locationlong gpslongitude gpslon positionlongitude",
    "lat": "latitude lat latdd latitudedd locationlat gpslatitude gpslat positionlatitude",
    "time": "basedatetime timestamp datetime time msgtime positiontime gpstime isotime unixtime epoch utc ts t dt",
    "date": "date",
    "id": "mmsi sourcemmsi ssvid userid vesselid shipid boatid trackid craftid targetid deviceid vessel ship boat "
    "id imo callsign track vesselname shipname boatname name",
    "name": "vesselname shipname boatname name",
    "station": "typeofmobile",
}
_HEADER_WITHIN = 50
_MISSING = {"", "unknown", "undefined", "n/a", "na", "nan", "null", "none", "-"}
_DEGREES_MINUTES = re.compile(r"(-?\d{1,3}(?:\.\d+)?)(?:[°\s]+(\d\d?(?:\.\d+)?)(?:['\s]+(\d\d?(?:\.\d+)?))?)?[°'\"\s]*")
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{PRIME}": "'", "\N{RIGHT SINGLE QUOTATION MARK}": "'", ",": "."})


class _Header(NamedTuple):
    line: int
    separator: str
    titles: list[str]
    columns: dict[str, int]


def read_table(path: Path, dates: DateOrder | None, chosen: Mapping[str, str]) -> Fixes:
    """Read only the columns that make a track. `chosen` names columns whose titles are not recognised."""
    header = _find_header(path, chosen)
    cells = _read_cells(path, header)
    titles = {role: header.titles[index] for role, index in header.columns.items()}
    danish = "station" in cells
    layout = "Danish Maritime Authority" if danish else "NOAA" if _key(titles["time"]) == "basedatetime" else None
    notes = ["Columns: " + ", ".join(f"{role} from {title!r}" for role, title in titles.items()) + "."]
    if layout is None:
        notes.append("Times that name no zone are read as UTC.")

    when = cells["time"]
    if "date" in cells and when.dropna().head(100).str.match(r"\s*\d\d?:\d\d").any():
        when = cells["date"].str.strip() + " " + when.str.strip()
    # The Danish files are day first, but one saved again by a spreadsheet, which drops the zeros, may not be.
    as_published = danish and when.dropna().head(100).str.match(r"\s*\d\d/\d\d/\d{4}").any()
    rows = pd.DataFrame({"time": parse_times(when, dates, "day-first" if as_published else None)})
    notes += _check_read(when, rows["time"], titles["time"], "a date and time like 2024-01-31T12:00:00Z")
    for role in ("lon", "lat"):
        rows[role] = _degrees(cells[role])
        notes += _check_read(cells[role], rows[role], titles[role], "degrees like -74.0716")

    is_mmsi = "mmsi" in _key(titles.get("id", ""))
    if "id" in cells:
        rows["id"] = cells["id"].map({text: _identifier(text, is_mmsi) for text in cells["id"].dropna().unique()})
    else:
        rows["id"] = "1"
        notes.append("No column names the vessel, so all rows are one track. To split them, pass --column id=TITLE.")

    fixes = Fixes(f"{layout} AIS table" if layout else "table", rows, notes=notes)
    if "name" in cells:
        named = pd.DataFrame({"id": rows["id"], "name": cells["name"]}).dropna().drop_duplicates()
        fixes.names = {key: name for key, name in named.to_numpy() if name.strip().lower() not in _MISSING}
    if danish or is_mmsi:
        station = cells["station"].str.contains("base|aton|airborne", case=False, na=False) if danish else _fixed(rows)
        station &= rows["lat"].abs() <= 90  # a row without a position is counted as that
        fixes.rows, fixes.skipped[NOT_A_VESSEL] = rows[~station], int(station.sum())
    return fixes


def _key(title: str) -> str:
    """A title without its case, punctuation, units or zone: `Latitude (deg)` and `latitude_deg` give `latitude`."""
    bare = re.sub(r"[^a-z0-9]", "", re.sub(r"\(.*?\)|\[.*?\]", "", title.lower()))
    return re.sub(r"(?<=.)(utc|gmt|degrees|deg|wgs84|number)$", "", bare)


def _match_columns(titles: list[str], chosen: Mapping[str, str]) -> dict[str, int]:
    keys, lowered = [_key(title) for title in titles], [title.lower() for title in titles]
    columns = {}
    for role, names in _NAMES.items():
        if role in chosen:
            found = [index for index, title in enumerate(lowered) if title == chosen[role].strip().lower()]
        else:
            found = [keys.index(name) for name in names.split() if name in keys]
        if found:
            columns[role] = found[0]
    if "time" not in columns and "time" not in chosen:
        timely = [index for index, key in enumerate(keys) if "time" in key and "zone" not in key]
        if len(timely) == 1:
            columns["time"] = timely[0]
        elif "date" in columns:
            columns["time"] = columns.pop("date")
    return columns


def _find_header(path: Path, chosen: Mapping[str, str]) -> _Header:
    """The first line that names a time and a position, under whichever separator makes it do so."""
    for role in chosen.keys() - _NAMES.keys():
        raise unknown("column role", role, _NAMES)
    with open_text(path) as file:
        lines = [file.readline(10_000).replace("\0", "\ufffd") for _ in range(2 * _HEADER_WITHIN)]
    needed = {"time", "lon", "lat", *chosen}
    candidates = []
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in ",;\t| ":
            titles = [title.strip() for title in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            header = _Header(number, separator, titles, _match_columns(titles, chosen))
            if needed <= header.columns.keys() and _fits(header, lines[number + 1 :]):
                return header
            candidates.append(header)
    best = max(candidates, key=lambda header: len(needed & header.columns.keys()))
    missing = sorted(needed - best.columns.keys())
    if not missing:
        raise InputError(
            f"the rows do not match the {len(best.titles)} titles in line {best.line + 1}. "
            "If values hold the separator, as decimal commas do, quote them or separate with semicolons."
        )
    raise InputError(
        f"found no column for {', '.join(missing)}; line {best.line + 1} has {', '.join(best.titles)[:300]!r}. "
        f"A table of tracks is UTF-8 text with titles such as time, lon, lat and id. "
        f"Name other titles like this: --column {missing[0]}=TITLE."
    )


def _fits(header: _Header, lines: list[str]) -> bool:
    """Whether most rows reach the needed columns and stay within the titles, so that the columns line up."""
    rows = csv.reader([line for line in lines if line.strip()], delimiter=header.separator, skipinitialspace=True)
    last = max(header.columns[role] for role in ("time", "lon", "lat"))
    fit = [len(row) > last and not "".join(row[len(header.titles) :]).strip() for row in rows]
    return 2 * sum(fit) >= len(fit)


def _read_cells(path: Path, header: _Header) -> dict[str, pd.Series]:
    used = sorted(set(header.columns.values()))
    as_text = {index: str for role, index in header.columns.items() if role not in ("lon", "lat")}
    with open_text(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # text among the numbers is dealt with later
        for _ in islice(file, header.line):
            pass
        try:
            table = pd.read_csv(
                file,
                sep=header.separator,
                header=0,
                usecols=used,
                dtype=as_text,
                index_col=False,
                skipinitialspace=True,
            )
        except IndexError:  # pandas, on numbered columns with no rows
            table = pd.DataFrame()
        except ValueError as error:
            raise InputError(f"the table is damaged: {error}") from error
    table = table.dropna(how="all").reset_index(drop=True)
    if table.empty:
        raise InputError("the table has titles but no rows.")
    return {role: table.iloc[:, used.index(index)] for role, index in header.columns.items()}


def _check_read(cells: pd.Series, values: pd.Series, title: str, expected: str) -> list[str]:
    """A few unreadable values are left out with a note. Many mean a spelling that is not understood."""
    unread = cells[values.isna()].dropna().astype(str)
    unread = unread[~unread.str.strip().str.lower().isin(_MISSING)]
    if unread.empty:
        return []
    problem = f"{len(unread):,} of {len(cells):,} values under {title!r} cannot be read, first {unread.iloc[0][:60]!r}"
    if len(unread) > max(2, 0.05 * len(cells)) or values.isna().all():
        raise InputError(f"{problem} in data row {unread.index[0] + 1}. Expected {expected}.")
    return [f"{problem} in data row {unread.index[0] + 1}. Those rows are left out."]


def _degrees(cells: pd.Series) -> pd.Series:
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    spelt = values.isna() & cells.notna()
    values[spelt] = np.array([_spelt_degrees(text) for text in cells[spelt]], float)
    return values


def _spelt_degrees(text: str) -> float:
    """Degrees with a decimal comma, a hemisphere, or minutes and seconds: `-74,07`, `74.07 W`, `74°04'12"W`."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).translate(_SIGNS).strip().upper()
    match = _DEGREES_MINUTES.fullmatch(text.strip("NSEW+ "))
    if not match:
        return np.nan
    size = sum(abs(float(part or 0)) / 60**place for place, part in enumerate(match.groups()))
    return -size if set(text) & set("-SW") else size


def _identifier(text: str, is_mmsi: bool) -> str | None:
    """Undo what spreadsheets do to long numbers: `219000734.0`, `219,000,734`, `2.19000734E+08`."""
    text = unicodedata.normalize("NFKC", text).strip()
    if text.lower() in _MISSING:
        return None
    if is_mmsi and re.fullmatch(r"\d{1,3}([,. ']\d{3}){2}", text):
        return re.sub(r"\D", "", text)
    if re.fullmatch(r"\d[.,]\d+[eE]\+?\d\d?", text):
        number = Decimal(text.replace(",", "."))
        if len(number.as_tuple().digits) < min(7, number.adjusted() + 1):
            raise InputError(f"a spreadsheet has rounded the ids, as in {text!r}. Export them again as text.")
        return str(int(number))
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def _fixed(rows: pd.DataFrame) -> pd.Series:
    """Rows of base stations (MMSI 00MIDxxxx) and aids to navigation (99MIDxxxx), by ITU-R M.585.

    Some vessels send such numbers by mistake, so whatever moves is kept.
    """
    ids = [key for key in rows["id"].dropna().unique() if re.fullmatch(r"(00|99)?[2-7]\d{6}", key)]
    places = rows[rows["id"].isin(ids) & (rows["lat"].abs() <= 90)].groupby("id")[["lon", "lat"]]
    spread = (places.max() - places.min()).max(axis=1)
    return rows["id"].isin(spread.index[spread < 0.002])
