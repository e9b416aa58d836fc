"""The `inspect` command."""

import json
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("xarray", reason="needs the geo extra")

import xarray as xr

from seacordon.cli.inspect import inspect
from seacordon.errors import InputError

NAME = "<script>[bold]$x^$\x1b[2J\N{CJK UNIFIED IDEOGRAPH-4E38}"


@pytest.fixture
def folder(tmp_path):
    rows = [f"2024-03-14T12:0{minute},{lon},0.0,7,{NAME}" for minute, lon in enumerate([179.99, -179.99, 20, -179.97])]
    (tmp_path / "track.csv").write_text("\n".join(["time,lon,lat,id,name", *rows]))
    (tmp_path / "chart.json").write_text('{"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [0, 2], [0, 0]]]}')
    wind = {
        name: (("lat", "lon"), np.full((2, 2), value), {"units": "m/s"}) for name, value in (("u10", 5), ("v10", 0))
    }
    xr.Dataset(wind, {"lat": [0, 1], "lon": [0, 1]}).to_netcdf(tmp_path / "field.nc")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "at", "expected", "words"),
    [
        ("track.csv", None, {"kind": "track", "cleaning_drops": {"jump": 1}}, "1 vessel with 4 fixes"),
        ("chart.json", "0.5,0.5", {"kind": "chart", "polygons": 1, "bbox": [0, 0, 2, 2], "land": True}, "is land"),
        ("field.nc", "0.5,0.5", {"kind": "field", "wind": {"east_m_s": 5, "north_m_s": 0, "coverage": 1}}, "from 270"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_each_kind_as_json_words_and_a_page(folder, capsys, name, at, expected, words):
    inspect(folder / name, at, json=True, out=folder / "out")
    assert expected.items() <= json.loads(capsys.readouterr().out).items()
    page = (folder / "out" / "report.html").read_text(encoding="utf-8")
    assert words in page and "image/svg+xml" in page and "<script>[bold]" not in page
    inspect(folder / name, at)
    printed = capsys.readouterr().out
    assert words in printed and "\x1b[2J" not in printed
    assert ("<script>[bold]$x^$" in printed) == (name == "track.csv")


@pytest.mark.parametrize(
    ("name", "at", "cause"),
    [
        ("nothing.csv", None, "cannot read"),
        (".", None, "cannot read"),
        ("field.nc", "0.5", "LON,LAT,TIME"),
        ("field.nc", "0.5,nan", "latitude"),
        ("field.nc", "0.5,0.5,01/02/2024", "not a time"),
        ("field.nc", "3,0.5", "outside"),
        ("track.csv", "0,0", "forecast or a chart"),
    ],
)
def test_bad_arguments_name_the_cause_and_write_nothing(folder, name, at, cause):
    with pytest.raises(InputError, match=cause):
        inspect(folder / name, at, out=folder / "out")
    assert not (folder / "out").exists()


def test_a_missing_extra_says_how_to_install_it():
    code = "import sys; sys.modules['pandas'] = sys.modules['pyproj'] = None; import seacordon.studies.inspect"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.splitlines()[-1]
    assert "InputError" in error and 'pip install ".[geo]"' in error
