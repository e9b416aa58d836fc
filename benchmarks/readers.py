"""Time `seacordon inspect` on a million AIS rows and on a 1 GB forecast, with its peak memory (Linux).

    python benchmarks/readers.py

The files are made up, written to a temporary folder and deleted afterwards.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

VESSELS, FIXES_EACH = 2000, 500
HOURS, ROWS, COLUMNS = 63, 1000, 2000


def write_ais(path: Path, danish: bool) -> None:
    """A day of random walks in time order, one fix in a thousand thrown far off, in a publisher's full layout."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    seconds = np.sort(random.integers(0, 86400, (VESSELS, FIXES_EACH))).ravel()
    walks = random.uniform(0, 3, (2, VESSELS, 1)) + random.normal(0, 2e-4, (2, VESSELS, FIXES_EACH)).cumsum(axis=2)
    lon, lat = walks.reshape(2, -1) + [[10], [55]] + 5 * (random.random(len(seconds)) < 0.001)
    day = pd.date_range("2024-03-01", periods=86400, freq="s")
    stamps = day.strftime("%d/%m/%Y %H:%M:%S" if danish else "%Y-%m-%dT%H:%M:%S").tolist()
    if danish:
        header = (
            "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,Navigational status,ROT,SOG,COG,Heading,IMO,Callsign,"
            "Name,Ship type,Cargo type,Width,Length,Type of position fixing device,Draught,Destination,ETA,"
            "Data source type,A,B,C,D\n"
        )
        row = "{0},Class A,{1},{2:.6f},{3:.6f},Under way using engine,0.0,9.1,81.5,80,9000000,OX00,SHIP {1},Cargo,,"
        row += "12,80,GPS,4.5,AARHUS,02/03/2024 06:00:00,AIS,60,20,6,6\n"
    else:
        header = "MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselName,IMO,CallSign,VesselType,Status,Length,Width,"
        header += "Draft,Cargo,TransceiverClass\n"
        row = "{1},{0},{2:.5f},{3:.5f},9.1,81.5,80.0,SHIP {1},IMO9000000,WX0000,70,0,80,12,4.5,70,A\n"
    with path.open("w") as file:
        file.write(header)
        for i in np.argsort(seconds, kind="stable").tolist():
            file.write(row.format(stamps[seconds[i]], 219_000_000 + i // FIXES_EACH, lat[i], lon[i]))


def write_forecast(path: Path) -> None:
    """Hourly currents on a turned grid with a longitude and a latitude for each node: the slowest kind to look into."""
    import netCDF4
    import numpy as np

    y, x = np.mgrid[:ROWS, :COLUMNS]
    with netCDF4.Dataset(path, "w") as file:
        for name, size in (("time", HOURS), ("y", ROWS), ("x", COLUMNS)):
            file.createDimension(name, size)
        file.createVariable("time", "f8", ("time",))[:] = np.arange(HOURS)
        file["time"].units = "hours since 2024-03-01"
        file.createVariable("lon", "f8", ("y", "x"))[:] = 5 + 0.005 * x - 0.002 * y
        file.createVariable("lat", "f8", ("y", "x"))[:] = 55 + 0.0005 * x + 0.003 * y
        for axis, values in (("x", np.sin(y / 90)), ("y", np.cos(x / 90))):
            variable = file.createVariable(f"{axis}_current", "f4", ("time", "y", "x"))
            variable.setncatts({"standard_name": f"sea_water_{axis}_velocity", "units": "m s-1"})
            for hour in range(HOURS):
                variable[hour] = values * np.cos(hour / 2)


def measure(label: str, path: Path, *options: str) -> dict:
    command = [sys.executable, "-c", "from seacordon.cli.app import main; main()", "inspect", str(path), "--json"]
    start = time.perf_counter()
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as process:
        document = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    print(
        f"{label:<28}{path.stat().st_size / 1e6:>7,.0f} MB file {time.perf_counter() - start:>6.1f} s "
        f"{usage.ru_utime + usage.ru_stime:>6.1f} CPU-s {usage.ru_maxrss / 1024:>6,.0f} MiB peak"
    )
    path.unlink()
    return document


def main() -> None:
    # The files are written by another process, since a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        for label, danish in (("1,000,000 rows, NOAA", False), ("1,000,000 rows, Danish", True)):
            writer.submit(write_ais, path := Path(folder, "ais.csv"), danish).result()
            assert sum(vessel["fixes"] for vessel in measure(label, path)["vessels"]) == VESSELS * FIXES_EACH
        writer.submit(write_forecast, path := Path(folder, "forecast.nc")).result()
        assert measure("Forecast, with --at", path, "--at", "9,57,2024-03-02T10:30Z")["current"]["coverage"] == 1


if __name__ == "__main__":
    main()
