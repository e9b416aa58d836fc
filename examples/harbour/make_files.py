"""Writes the files of a made-up harbour beside this script: its chart, a shoal, a guarded berth, a tide and a ferry."""

import csv
import json
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import xarray as xr

from seacordon.formats import LocalFrame

HERE = Path(__file__).parent
FRAME = LocalFrame(lon=-20.0, lat=50.0)  # open Atlantic, so that nobody takes it for a real harbour
START = datetime(2024, 6, 1, 6)
TIDE_S = 12.42 * 3600

# Metres east and north of the berth.
COAST = [
    (-1800, -1800), (-700, -1800), (-620, -900), (-420, -560), (-150, -430), (60, -420), (150, -350), (90, -290),
    (-110, -250), (-190, -120), (-190, 150), (-120, 270), (190, 270), (190, 282), (-130, 282), (-260, 480),
    (-330, 900), (-250, 1800), (-1800, 1800),
]  # fmt: skip
ISLAND = [(400, -20), (450, -70), (520, -50), (540, 30), (490, 90), (420, 60)]
SHOAL = [(240, -470), (330, -450), (350, -380), (270, -350), (220, -400)]
BERTH = [(-190, -50), (20, -50), (20, 50), (-190, 50)]
FERRY = [(-60, 400), (320, 380), (680, 160), (800, -300), (900, -1500)]
FERRY_M_S, FERRY_EVERY_S, AIS_EVERY_S = 6.0, 1800, 60


def write_polygons(name: str, rings: list[list[tuple[int, int]]]) -> None:
    polygons = [[np.stack(FRAME.to_degrees([*ring, ring[0]]), -1).round(6).tolist()] for ring in rings]
    (HERE / name).write_text(json.dumps({"type": "MultiPolygon", "coordinates": polygons}) + "\n", encoding="utf-8")


def write_tide() -> None:
    """A stream along the coast that turns with the tide, and slackens towards the shore."""
    lon, lat, hours = np.linspace(-20.03, -19.97, 13), np.linspace(49.98, 50.02, 5), np.arange(15)
    offshore = np.clip((FRAME.to_metres(lon, FRAME.lat)[:, 0] + 300) / 900, 0, 1)
    north = 0.6 * np.sin(2 * np.pi * hours * 3600 / TIDE_S)[:, None, None] * np.ones((len(lat), 1)) * offshore
    components = {"uo": ("eastward", 0.15 * north), "vo": ("northward", north)}
    xr.Dataset(
        {
            name: (
                ("time", "lat", "lon"),
                values.astype("f4"),
                {"standard_name": f"{way}_sea_water_velocity", "units": "m s-1"},
            )
            for name, (way, values) in components.items()
        },
        {
            "time": ("time", hours.astype("f8"), {"units": f"hours since {START}"}),
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": ("lon", lon, {"units": "degrees_east"}),
        },
    ).to_netcdf(HERE / "tide.nc", format="NETCDF3_CLASSIC")


def write_ferry() -> None:
    """It leaves and returns in turn, every half hour. Between crossings it reports every five minutes."""
    way = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(FERRY, axis=0).T))])
    with (HERE / "ais.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["time", "mmsi", "name", "lon", "lat"])
        for second in range(0, 14 * 3600, AIS_EVERY_S):
            crossing, since = divmod(second, FERRY_EVERY_S)
            if FERRY_M_S * (since - AIS_EVERY_S) < way[-1] or since % 300 == 0:
                along = way[-1] - FERRY_M_S * since if crossing % 2 else FERRY_M_S * since
                lon, lat = FRAME.to_degrees([np.interp(along, way, axis) for axis in np.transpose(FERRY)])
                table.writerow(
                    [f"{START + timedelta(seconds=second):%FT%TZ}", 999000001, "FERRY", f"{lon:.5f}", f"{lat:.5f}"]
                )


if __name__ == "__main__":
    write_polygons("land.geojson", [COAST, ISLAND])
    write_polygons("shoal.geojson", [SHOAL])
    write_polygons("berth.geojson", [BERTH])
    write_tide()
    write_ferry()
