"""Tracks in tables: NOAA's and the Danish Maritime Authority's AIS files, or any with times and positions."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

import pandas as pd

from seacordon.errors import InputError
from seacordon.formats.columns import MISSING, Roles, check_read, find_header, read_cells, title_key
from seacordon.formats.fixes import NOT_A_VESSEL, Fixes
from seacordon.formats.numbers import read_degrees
from seacordon.formats.spelling import Spelling
from seacordon.formats.times import DateOrder, parse_times, with_dates

# Column names for each role, best first, as `title_key` reduces them.
TRACK_TITLES = {
    "lon": "longitude lon long lng londd longitudedd locationlong gpslongitude gpslon positionlongitude",
    "lat": "latitude lat latdd latitudedd locationlat gpslatitude gpslat positionlatitude",
    "time": "basedatetime timestamp datetime time msgtime positiontime gpstime isotime unixtime epoch utc ts t dt",
    "date": "date",
    "id": "mmsi sourcemmsi ssvid userid vesselid shipid boatid trackid craftid targetid deviceid vessel ship boat "
    "id imo callsign track vesselname shipname boatname name",
    "name": "vesselname shipname boatname name",
    "station": "typeofmobile",
}
_ROLES = Roles(
    TRACK_TITLES,
    ({"time", "lon", "lat"},),
    ("lon", "lat"),
    "A table of tracks is UTF-8 text with titles such as time, lon, lat and id.",
)


def read_table(path: Path, dates: DateOrder | None, chosen: Mapping[str, str], spelling: Spelling) -> Fixes:
    """Read only the columns that make a track. `chosen` names columns whose titles are not recognised."""
    header = find_header(path, chosen, _ROLES, spelling)
    cells = read_cells(path, header, _ROLES)
    titles = {role: header.titles[index] for role, index in header.columns.items()}
    danish = "station" in cells
    layout = "Danish Maritime Authority" if danish else "NOAA" if title_key(titles["time"]) == "basedatetime" else None
    notes = ["Columns: " + ", ".join(f"{role} from {title!r}" for role, title in titles.items()) + "."]
    if layout is None:
        notes.append("Times that name no zone are read as UTC.")

    when = with_dates(cells["time"], cells.get("date"))
    # The Danish files are day first, but one saved again by a spreadsheet, which drops the zeros, may not be.
    as_published = danish and when.dropna().head(100).str.match(r"\s*\d\d/\d\d/\d{4}").any()
    rows = pd.DataFrame({"time": parse_times(when, dates, "day-first" if as_published else None, spelling)})
    notes += check_read(when, rows["time"], titles["time"], "a date and time like 2024-01-31T12:00:00Z")
    for role in ("lon", "lat"):
        rows[role] = read_degrees(cells[role])
        notes += check_read(cells[role], rows[role], titles[role], "degrees like -74.0716")

    is_mmsi = "mmsi" in title_key(titles.get("id", ""))
    if "id" in cells:
        rows["id"] = cells["id"].map({text: _identifier(text, is_mmsi) for text in cells["id"].dropna().unique()})
    else:
        rows["id"] = "1"
        notes.append(
            f"No column names the vessel, so all rows are one track. To split them, pass {spelling.column}id=TITLE."
        )

    fixes = Fixes(f"{layout} AIS table" if layout else "table", rows, notes=notes)
    if "name" in cells:
        named = pd.DataFrame({"id": rows["id"], "name": cells["name"]}).dropna().drop_duplicates()
        fixes.names = {key: name for key, name in named.to_numpy() if name.strip().lower() not in MISSING}
    if danish or is_mmsi:
        station = cells["station"].str.contains("base|aton|airborne", case=False, na=False) if danish else _fixed(rows)
        station &= rows["lat"].abs() <= 90  # a row without a position is counted as that
        fixes.rows, fixes.skipped[NOT_A_VESSEL] = rows[~station], int(station.sum())
    return fixes


def _identifier(text: str, is_mmsi: bool) -> str | None:
    """Undo what spreadsheets do to long numbers: `219000734.0`, `219,000,734`, `2.19000734E+08`."""
    text = unicodedata.normalize("NFKC", text).strip()
    if text.lower() in MISSING:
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
