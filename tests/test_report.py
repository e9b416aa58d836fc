"""The reports, made from a scripted episode whose every figure is known, and driven in Chromium."""

import json
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pytest

import seacordon
from seacordon.cli.episodes import _as_text
from seacordon.errors import InputError
from seacordon.report import figures, pages
from seacordon.report import formatting as wording
from seacordon.report.episode import EpisodeView, events
from seacordon.report.pages import Chart, Claim, Replay, Section, Table
from seacordon.report.series import plotted_boats, time_series

HOSTILE = "</script></title><img id=injected src=x onerror=alert(1)>\"'{{ 7*7 }} $\\frac$"


def scripted_log(bearings=(0, 120, 240), targets=2, rows=41, text="plain", gap_rule="each", guarded=False):
    """Targets sail east at 0.5 m/s, 100 m apart. Boats head north and close from 52 m to 12 m on fixed bearings."""
    time = np.arange(rows) * 1.0
    boats = targets * len(bearings)
    teams = np.arange(boats) % targets
    angles = np.radians(np.repeat(bearings, targets))
    track = np.stack(np.broadcast_arrays(0.5 * time[:, None], 100.0 * np.arange(1, targets + 1)), axis=-1)
    state = np.zeros((rows, boats, 6))
    offsets = np.linspace(52, 12, rows)[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    state[..., :2], state[..., 2:4] = track[:, teams] + offsets, (np.pi / 2, 3.0)
    scenario = {
        "description": text,
        "step_s": 1.0,
        "time_limit_s": 2000,
        "goal": {"kind": "ring", "min_range_m": 10, "max_range_m": 15, "gap_rule": gap_rule, "gap_tolerance_deg": 10},
        "asset": {"breach_m": 10} if guarded else None,
    }
    episode = {
        "rows": rows,
        "boat_state": state,
        "boat_input": np.full((rows, boats, 2), [7.0, -2.0]),
        "boat_current": np.full((rows, boats, 2), [4.0, 0.0]),
        "boat_wind": np.full((rows, boats, 2), [0.0, 8.0]),
        "boat_active": np.ones((rows, boats), bool),
        "boat_stage": (np.linalg.norm(offsets, axis=-1) < 25).astype(int),
        "contact": np.zeros((rows, boats), bool),
        "filtered": np.tile(time[:, None] < 10, boats),
        "assignment": np.tile(teams, (rows, 1)),
        "target_position": track,
        "target_present": np.ones((rows, targets), bool),
        "obstacles": np.array([[70.0, 150.0, 5.0]]),
        "ringed_at": np.full(targets, time[-1]),
        "episode": 0,
        "outcome": "success",
        "verdict": text,
        "command": text,
    }
    if guarded:
        episode |= {
            "movers": np.full((rows, 1, 3), [-40.0, 50.0, 6.0]),
            "prediction": np.concatenate([track + 20, np.full((rows, targets, 3), [30.0, 5.0, 10.0])], axis=-1),
            "weather": np.array([[x, y, 0, 8, 4, 0] for x in (-50, 0, 50) for y in (50, 100, 150)], float),
        }
    shared = {"time": time, "scenario": json.dumps(scenario), "name": text, "controller": text, "seed": 0}
    return {
        "hull_size": np.full((boats, 2), [2.0, 1.0]),
        **{name: np.array(value) for name, value in shared.items()},
        **{name: np.array(value)[None] for name, value in episode.items()},
    }


def estimate(value, low, high):
    return {"value": value, "low": low, "high": high}


def evaluation(second="second", text="plain"):
    failures = [{"episode": k, "outcome": "timeout", "verdict": text, "command": f"again {k}"} for k in range(2000)]
    failures[-1]["outcome"] = "contact"
    first = {"success": estimate(0.62, 0.6, 0.64), "time_s": estimate(60, 59, 61), "standoff_m": None}
    first["failures"] = failures[:1000]
    other = {
        "success": estimate(0.6, 0.58, 0.62),
        "time_s": estimate(90, 88, 93),
        f"own {text}": estimate(1234.5, 1200, 1300),
        "failures": failures,
        "difference": {"success": estimate(-0.02, -0.05, 0.01), "time_s": estimate(30, 28, 33), "standoff_m": None},
    }
    controllers = {"first": first, second: other}
    return {"scenario": text, "episodes": 5000, "seed": 0, "settings": {text: text}, "controllers": controllers}


def every_page(text):
    log = scripted_log(text=text, guarded=True)
    steps = np.array([1e3, 2e3, 3e3])
    metrics = {
        "steps": steps,
        "seconds": steps,
        "success": steps / 4e3,
        "time_s": steps * np.nan,
        f"loss/{text}": steps,
    }
    chart = figures.curves({text: (steps, [steps, 2 * steps])}, text, text, title=text)
    section = Section(text, text, [Chart(chart, text), Table([text], [[text]], text), Replay(log, text)])
    return {
        "run": pages.run_page(log),
        "evaluation": pages.evaluation_page(evaluation(text, text), {text: log}, {text: np.array([5.0, np.nan])}),
        "training": pages.training_page({"method": text, "learner": {text: text}}, metrics),
        "study": pages.study_page(text, text, [Claim(text, text, "reproduced", text)], [section]),
    }


def words(html):
    return " ".join(re.sub(r"<(script|style).*?</\1>|<[^>]+>", " ", html, flags=re.DOTALL).split())


def test_series_have_their_known_values():
    series = time_series(EpisodeView(scripted_log()))
    np.testing.assert_allclose(series["range"].values[[0, -1]], [[52] * 6, [12] * 6])
    np.testing.assert_allclose(series["speed"].values, 5)  # 3 m/s north through water that runs east at 4
    np.testing.assert_allclose(series["speed"].targets[:-1], 0.5)
    np.testing.assert_allclose(series["heading"].values, 0, atol=1e-9)
    assert (series["thrust"].values[0, 0], series["moment"].values[0, 0]) == (7, -2)


def test_gaps_are_measured_within_a_team_and_across_the_bearing_cut():
    uneven = {"bearings": (170, -170, 10)}  # gaps anticlockwise of 20, 180 and 160 degrees
    each = time_series(EpisodeView(scripted_log(**uneven)))["gap"].values
    np.testing.assert_allclose(each, np.tile(np.repeat([-100, 60, 40], 2), (41, 1)), atol=1e-6)
    np.testing.assert_allclose(time_series(EpisodeView(scripted_log(**uneven, gap_rule="sum")))["gap"].values, 200)


def test_a_boat_without_a_target_has_no_range_and_leaves_a_smaller_team():
    log = scripted_log()
    log["assignment"][0, :, 0] = -1
    series = time_series(EpisodeView(log))
    assert np.isnan(series["range"].values[:, 0]).all()
    np.testing.assert_allclose(series["gap"].values[0], [np.nan, 0, -60, 0, 60, 0], atol=1e-6)


def test_each_event_is_told_once_and_padding_is_ignored():
    log = scripted_log(guarded=True)
    log["breached"] = np.array([[True, False]])
    log["rows"][0] = 30
    log["contact"][0, 5:9, :2] = log["contact"][0, 35:] = True
    log["boat_active"][0, 12:, 5] = False
    log["assignment"][0, 20:, 2] = 1
    log["target_position"][0, 28, 0], log["target_position"][0, 29:, 0] = (5, 30), (5, -30)  # inside between rows
    log["ringed_at"][0] = (np.nan, 25)
    log["target_present"][0, :3, 1] = False
    assert [(event.row, event.text) for event in events(EpisodeView(log))] == [
        (29, "Target 1 breached"),
        (5, "Boats 1 and 2 made contact"),
        (12, "Boat 6 lost"),
        (25, "Target 2 ringed"),
        (3, "Target 2 arrived"),
        (20, "Boat 3 reassigned"),
    ]


def test_run_page_measures_target_speed_only_while_the_target_is_free():
    log = scripted_log()
    log["ringed_at"][0, 0] = 20
    log["target_position"][0, 20:, 0] = log["target_position"][0, 20, 0]
    log["target_present"][0, :10, 1] = False
    log["target_position"][0, :10, 1] = log["target_position"][0, 10, 1]
    text = words(pages.run_page(log))
    assert "Measured target speed 0.5 m/s" in text
    assert "Safety filter stepped in 25% of 240 commands" in text


def test_a_log_of_several_episodes_is_refused():
    with pytest.raises(InputError, match="holds 2"):
        pages.run_page(scripted_log() | {"rows": np.array([41, 41])})


def test_a_thousand_boats_are_thinned_and_the_team_that_failed_is_plotted():
    log = scripted_log(bearings=(0, 90, 180, 270), targets=250, rows=400)
    log["ringed_at"][0, 200] = np.nan
    assert {200, 450, 700, 950} <= set(plotted_boats(EpisodeView(log)))
    html = pages.run_page(log)
    assert len(html) < 6e6
    assert re.search(r"keeps 1\d\d of the log&#39;s 400 rows", html)
    assert "12 of the 1,000 boats" in html


def test_evaluation_tells_a_real_difference_from_one_within_its_interval():
    html = pages.evaluation_page(evaluation(), {}, {})
    text = words(html)
    assert "it is 30 s slower (28 to 33 s)" in text
    assert "cannot be told from first in success (\N{MINUS SIGN}5 to +1 points)" in text
    assert re.findall(r'class="significant">([^<]+)', html) == ["+30 s"]
    assert "own plain" in text and "1,200 to 1,300" in text
    assert "Stand-off" not in text


@pytest.mark.parametrize(
    ("ends", "style", "text"),
    [
        ((30, 28, 33), ("s",), "30 s (28 to 33 s)"),
        ((104.31, 104.12, 104.44), ("s",), "104.3 s (104.1 to 104.4 s)"),
        ((0.99999, 0.9996, 1), ("%",), "99.99% (99.96 to 100%)"),
        ((-0.99999, -1, 0.012), ("points", True), "-99.99 points (-100 to +1.2 points)"),
        ((0, None, None), ("%",), "0%"),
    ],
)
def test_an_estimate_is_written_with_its_interval_and_never_rounds_up_to_all(ends, style, text):
    assert wording.for_terminal(wording.with_interval(estimate(*ends), *style)) == text


def test_the_terminal_has_the_pages_labels_in_cp1252():
    text = _as_text(evaluation()).encode("cp1252").decode("cp1252")
    assert re.search(r"Success +60% \(58 to 62%\) +-2 points \(-5 to \+1 points\) against first", text)


def test_evaluation_counts_all_failures_and_lists_some_of_each_cause():
    text = words(pages.evaluation_page(evaluation(), {}, {}))
    assert "failed 2,000 episodes: 1,999 by timeout, 1 by contact" in text
    assert "failed 1,900 episodes; of the first 1,000: 1,000 by timeout" in text
    assert "again 1999" in text and "again 0" in text
    assert text.count("again ") <= 2 * 30


def test_a_training_page_can_be_made_before_anything_is_logged():
    empty = dict.fromkeys(("steps", "seconds", "success", "time_s"), np.array([]))
    assert "Nothing has been logged yet" in pages.training_page({"method": "ppo"}, empty)


def test_a_claim_needs_a_known_status():
    with pytest.raises(InputError, match="Did you mean 'reproduced'"):
        Claim("a", "b", "reproducd", "c")


def test_figures_draw_the_data_and_leave_matplotlib_alone():
    before = dict(matplotlib.rcParams)
    log = scripted_log(guarded=True)
    ranges = figures.time_series(log, "range")
    np.testing.assert_allclose(ranges.axes[0].lines[0].get_ydata(), np.linspace(52, 12, 41))
    history = figures.assignment_history(log)
    np.testing.assert_array_equal(history.axes[0].images[0].get_array(), log["assignment"][0].T)
    curve = figures.curves({"a": ([0, 1], [[0, 2], [2, 6]])}, "x", "y")
    np.testing.assert_allclose(curve.axes[0].lines[0].get_ydata(), [1, 4])
    assert all(name in figures.svg(figures.tracks(log)) for name in (b"T1", b"T2", b"Asset"))
    assert dict(matplotlib.rcParams) == before
    with pytest.raises(InputError, match="Did you mean 'range'"):
        figures.time_series(log, "ranges")


def test_a_real_run_tells_the_same_story_as_its_verdict():
    log = seacordon.run("encircle-6v2", "slots").log
    episode = EpisodeView(log)
    series = time_series(episode)
    assert log["success"][0]
    for target, seconds in enumerate(episode["ringed_at"]):
        row = episode.row_at(seconds)
        for name in ("range", "gap"):
            low, high = series[name].band
            team = series[name].values[row, episode["assignment"][row] == target]
            assert len(team) == 3 and (low - 0.01 <= team).all() and (team <= high + 0.01).all()
    assert "Targets ringed 2 of 2" in words(pages.run_page(log))


def test_pages_import_neither_jax_nor_matplotlib():
    code = "import sys, seacordon.report.pages; print({'jax', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file. The test fails if the page logs anything, throws, or asks for another resource."""
    path, page, trouble = tmp_path / "report.html", browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or trouble.append(sent.url))

    def open_page(html, width=1200):
        path.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return page

    yield open_page
    page.close()
    assert trouble == []


def picture(page, canvas=".sea canvas"):
    return page.locator(canvas).first.evaluate("canvas => canvas.toDataURL()")


def test_every_page_draws_fits_a_phone_and_keeps_hostile_names_as_text(visit):
    colours = "canvas => new Set(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data).size"
    for name, html in every_page(HOSTILE).items():
        page = visit(html, width=380)
        assert page.locator("#injected").count() == 0, name
        assert HOSTILE in page.locator("h1").inner_text(), name
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, name
        assert min(canvas.evaluate(colours) for canvas in page.locator("canvas").all()) > 20, name
        assert all(image.evaluate("image => image.naturalWidth") for image in page.locator("img").all()), name


def test_play_starts_over_advances_and_pauses(visit):
    page = visit(pages.run_page(scripted_log()))
    slider = page.get_by_role("slider", name="Time")
    assert float(slider.input_value()) == 40
    page.get_by_role("button", name="Play").click()
    page.locator(".clock", has_text=re.compile(r"^[1-9]\.\d s")).wait_for()
    page.get_by_role("button", name="Pause").click()
    paused = float(slider.input_value())
    page.wait_for_timeout(100)
    assert 0 < float(slider.input_value()) == paused < 40


def test_every_control_changes_the_picture(visit):
    page = visit(pages.run_page(scripted_log(guarded=True)))
    sea = page.locator(".sea canvas")
    actions = {
        "scrub": lambda: page.get_by_role("slider", name="Time").fill("20"),
        "weather": page.get_by_label("Weather").uncheck,
        "prediction": page.get_by_label("Prediction").uncheck,
        "trails": page.get_by_label("Trails").uncheck,
        "zoom": page.get_by_role("button", name="Zoom in").click,
        "drag": lambda: sea.drag_to(sea, target_position={"x": 300, "y": 250}),
        "zoom by key": lambda: sea.press("-"),
        "pan by key": lambda: sea.press("ArrowUp"),
        "step by key": lambda: sea.press("."),
        "follow": lambda: page.get_by_label("View").select_option(label="Follow target 2"),
        "pick": page.get_by_role("button", name="2", exact=True).click,
        "press on a plot": page.locator(".plot canvas").first.click,
        "event": page.get_by_role("button", name="Target 1 ringed").click,
    }
    for name, act in actions.items():
        before = picture(page)
        act()
        assert picture(page) != before, name
    assert page.locator(".clock").inner_text() == "40.0 s"


def test_a_plot_reads_out_the_logged_values(visit):
    page = visit(pages.run_page(scripted_log()))
    page.locator(".plot canvas").first.hover(position={"x": 1, "y": 20})
    assert "Boat 6: 52 m" in page.locator(".readout").first.inner_text()
