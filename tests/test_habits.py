"""Tables, notebooks, figure files and TensorBoard events."""

import html
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import seacordon
from seacordon.learning.tensorboard import event_writer


@pytest.fixture(scope="module")
def result():
    return seacordon.evaluate("encircle-6v2", ["slots", "slots"], episodes=5)


@pytest.fixture(scope="module")
def episode(result):
    return result.replay("slots", 0)


def test_tables_hold_the_results(result, episode):
    pytest.importorskip("pandas")
    summary, each = result.table(), result.table(episodes=True)
    assert summary.loc["slots", "time_s_low":"time_s_high"].size == 2
    assert summary.loc["slots (2)", "time_s_difference"] == 0
    assert len(each) == 10
    assert each.query("controller == 'slots'").time_s.median() == pytest.approx(summary.loc["slots", "time_s"])
    boat = episode.table().query("kind == 'boat' and number == 2")
    np.testing.assert_allclose(boat[["x_m", "y_m"]], episode.log["boat_state"][0, :, 1, :2], atol=1e-3)


def test_numpy_integers_are_whole_numbers_and_booleans_are_not(result):
    again = seacordon.evaluate("encircle-6v2", ["slots", "slots"], np.int64(5), np.uint8(0))
    assert again.to_json() == result.to_json()
    assert seacordon.make("encircle-6v2", np.int32(4)).worlds == 4
    for worlds in (True, np.True_, 4.0, "4", 0):
        with pytest.raises(seacordon.InputError, match="worlds must be a whole number from 1 to"):
            seacordon.make("encircle-6v2", worlds)


def test_results_show_their_pages_in_a_frame(result, episode):
    for shown in (result, episode):
        (inner,) = re.findall(r'srcdoc="([^"<>]*)"', shown._repr_html_())
        assert html.unescape(inner) == seacordon.page(shown)
    assert episode.verdict in seacordon.page(episode)


def test_only_a_result_or_a_log_has_a_page(result, episode, tmp_path):
    assert seacordon.page(episode.log) == seacordon.page(episode)
    for other in (None, "runs/mine", result.summary, episode.log["time"]):
        with pytest.raises(seacordon.InputError, match="expected the result of"):
            seacordon.page(other)
    with pytest.raises(seacordon.InputError, match="not Evaluation"):
        seacordon.save_figure(result, tmp_path / "tracks.png")


def test_figures_are_saved_by_their_names_and_overwrite_nothing(episode, tmp_path):
    for name, magic in {"a.gif": b"GIF89a", "a.PDF": b"%PDF", "a.svg": b"<?xml", "a.png": b"\x89PNG"}.items():
        seacordon.save_figure(episode, tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(magic)
    with Image.open(tmp_path / "a.gif") as animation:
        assert animation.n_frames > 100
    for name, complaint in {"a.gif": "exists already", "a.mp4": "must end in"}.items():
        with pytest.raises(seacordon.InputError, match=complaint):
            seacordon.save_figure(episode, tmp_path / name)


def test_events_hold_each_row_once_even_after_resuming(tmp_path):
    event = pytest.importorskip("tensorboardX.proto.event_pb2").Event
    rows = [{"steps": 10.0, "success": np.nan, "loss/critic": 2.0}, {"steps": 20.0, "success": 0.5}]
    for _ in range(2):
        with event_writer(tmp_path) as write:
            for count in (1, 1, 2):
                write(rows[:count])
    (path,) = (tmp_path / "tensorboard").iterdir()
    data, found = path.read_bytes(), []
    while data:
        (size,) = struct.unpack("<Q", data[:8])
        record, data = event.FromString(data[12 : 12 + size]), data[16 + size :]
        found += [(record.step, value.tag, value.simple_value) for value in record.summary.value]
    assert found == [(10, "loss/critic", 2.0), (20, "success", 0.5)]


def test_training_and_drawing_need_no_display(tmp_path):
    script = f"""
import sys, seacordon
seacordon.train, seacordon.plan
log = seacordon.load_log({str(Path(__file__).parent / "stored/format-1/episodes.npz")!r})
before = log["boat_state"].copy()
seacordon.save_figure(log, "a.png"), seacordon.save_figure(log, "a.gif")
assert (before == log["boat_state"]).all()
assert not {{"matplotlib.pyplot", "tkinter", "OpenGL"}} & set(sys.modules)
"""
    blind = {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | {"MPLBACKEND": "TkAgg"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=blind, check=True)
    for name in ("a.png", "a.gif"):
        with Image.open(tmp_path / name) as picture:
            red, _, blue = np.moveaxis(np.asarray(picture.convert("RGB"), int), -1, 0)
        assert np.sum(blue - red > 100) > 20 < np.sum(red - blue > 100)  # both teams
