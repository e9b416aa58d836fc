"""Which format a file is in, and how large it may be."""

import re
from pathlib import Path
from typing import Literal, TextIO

from seacordon.errors import InputError

Format = Literal["table", "NMEA", "GPX", "GeoJSON", "NetCDF"]

# NetCDF has no limit because only a window of it is read.
LIMITS_MB: dict[Format, int] = {"table": 4000, "NMEA": 1000, "GPX": 100, "GeoJSON": 300}

_CONVERT_FIRST = {
    b"PK\x03\x04": "a ZIP archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it first",
    b"GRIB": "a GRIB file. Convert it to NetCDF first",
    b"PAR1": "a Parquet file. Save it as CSV first",
    b"\x00\x00\x27\x0a": "a shapefile. Convert it first: ogr2ogr -t_srs EPSG:4326 land.geojson land.shp",
}


def format_of(path: Path) -> Format:
    """Tell the format by the file's first bytes, since logs and exports come under any extension."""
    try:
        with path.open("rb") as file:
            head = file.read(65536)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error
    if not head.strip():
        raise InputError(f"{path} is empty.")
    for magic, advice in _CONVERT_FIRST.items():
        if head.startswith(magic):
            raise InputError(f"{path} is {advice}.")
    found = _recognise(head, path.suffix.lower())
    size_mb = path.stat().st_size / 1e6
    if size_mb > LIMITS_MB.get(found, size_mb):
        raise InputError(
            f"{path} has {size_mb:,.0f} MB, and the limit for this format ({found}) is {LIMITS_MB[found]:,} MB. "
            "Cut it to the area and period that you need."
        )
    return found


def _recognise(head: bytes, suffix: str) -> Format:
    if head.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")) or suffix in (".nc", ".nc4"):
        return "NetCDF"
    if suffix in (".geojson", ".json") or re.match(rb"\W{0,8}\{", head):
        return "GeoJSON"
    if suffix == ".gpx" or re.search(rb"<gpx[\s>]", head):
        return "GPX"
    if suffix == ".nmea" or re.search(rb"![A-Z]{2}VD[MO],\d|\$[A-Z]{2}(RMC|GGA|ZDA),", head):
        return "NMEA"
    return "table"


def open_text(path: Path) -> TextIO:
    """Open as UTF-8. Only names can hold other bytes, and they are not worth refusing a file for."""
    return path.open(encoding="utf-8-sig", errors="replace")
