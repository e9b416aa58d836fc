"""Time enclosed and break-outs, from a scripted episode whose answers are known, and from real ones."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from test_report import picture, scripted_log, visit, words  # noqa: F401

import seacordon
from seacordon.episodes import metrics
from seacordon.episodes.arrays import axes
from seacordon.episodes.geojson import tracks_geojson
from seacordon.episodes.log import tracks_csv
from seacordon.planning.assumptions import assumptions
from seacordon.report import figures
from seacordon.report.episode import EpisodeView
from seacordon.report.series import time_series
from seacordon.scenario.load import load
from seacordon.studies.evaluate import Episode

ZIGZAG = {"targets.behaviour": "zigzag"}
LATECOMER = {"boats.count": 5, "targets.each": [{}, {"range_m": 150, "arrival_s": [130, 200]}]}  # it draws boats away


def cordon_log(rows=41, **changes):
    """Two targets with hulls that head east, each with three boats 12 m off. No ring is logged yet."""
    log = scripted_log(rows=rows, gap_rule="enclose")
    scenario = json.loads(str(log["scenario"])) | changes
    scenario["goal"]["hold_s"] = 10
    track = log["target_position"]
    for boat, bearing in enumerate(np.repeat([0, 120, 240], 2)):
        move(log, slice(None), boat, 12, bearing)
    return log | {
        "scenario": np.array(json.dumps(scenario)),
        "success": np.array([False]),
        "ringed_at": np.full((1, 2), np.nan),
        "in_ring": np.zeros((1, rows, 2), bool),
        "target_state": np.concatenate([track, np.full((1, rows, 2, 4), [0, 0.5, 0.25, 0.125])], axis=-1),
        "target_input": np.full((1, rows, 2, 2), [9.0, -3.0]),
        "target_hull_size": np.full((2, 2), [4.0, 1.5]),
    }


def move(log, row, boat, metres, degrees):
    offset = metres * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    log["boat_state"][0, row, boat, :2] = log["target_position"][0, row, boat % 2] + offset


def broken_twice(**changes):
    """Target 1's ring stands in rows 5-9 and 12, then from 20 until it is ringed at 30 s and for a while after."""
    log = cordon_log(**changes)
    log["in_ring"][0, [*range(5, 10), 12, *range(20, 35)], 0] = True
    log["ringed_at"][0, 0] = 30
    move(log, 10, 2, 16, 120)
    move(log, 13, 4, 12, 170)
    return log


def test_each_breakout_has_its_time_its_hold_and_its_cause_and_none_follows_the_ringing():
    episode = Episode(broken_twice())
    assert episode.breakouts == [
        {"target": 1, "time_s": 10, "stood_s": 4, "cause": "range", "boat": 3},
        {"target": 1, "time_s": 13, "stood_s": 0, "cause": "gap", "boat": None},
    ]
    assert episode.enclosed == approx((5 + 1 + 10) / (30 + 40))
    assert json.loads(episode.to_json())["ringed_at_s"] == [30, None]


def test_time_before_a_target_arrives_and_rows_of_padding_do_not_count():
    log = cordon_log()
    log["rows"][0], log["target_present"][0, :10, 1], log["in_ring"][0, 15:25, 1] = 21, False, True
    assert (Episode(log).enclosed, Episode(log).breakouts) == (approx(5 / (20 + 10)), [])


@pytest.mark.parametrize(
    ("orders_from", "cause"),
    [(9, ("reassigned", 2)), (10, ("range", 3))],
    ids=["orders sailed for a step", "orders given in the row itself"],
)
def test_a_reassignment_tells_one_row_after_the_log_shows_it(orders_from, cause):
    log = cordon_log()
    log["in_ring"][0, 5:10, 0], log["assignment"][0, orders_from:, 1] = True, 0
    if cause[0] == "range":
        move(log, 10, 2, 16, 120)
    assert [(one["cause"], one["boat"]) for one in Episode(log).breakouts] == [cause]


def test_a_boat_that_leaves_a_finished_ring_is_blamed_though_the_log_shows_its_old_team():
    log = cordon_log()
    log["in_ring"][0, 5:21, 0] = log["in_ring"][0, 10:21, 1] = True
    log["ringed_at"][0, 1], log["assignment"][0, 21:, 1] = 20, 0
    assert Episode(log).breakouts == [{"target": 1, "time_s": 21, "stood_s": 15, "cause": "reassigned", "boat": 2}]


def test_a_lost_boat_is_the_cause_though_it_has_no_target_in_that_row():
    log = cordon_log()
    log["in_ring"][0, 5:10, 0], log["boat_active"][0, 10:, 4], log["assignment"][0, 10:, 4] = True, False, -1
    assert [(one["cause"], one["boat"]) for one in Episode(log).breakouts] == [("lost", 5)]


def test_nothing_is_claimed_of_a_goal_without_a_hold_or_of_a_log_that_does_not_say():
    stored = seacordon.load_log(Path(__file__).parent / "stored/format-1/episodes.npz")
    unsaid = {name: array for name, array in cordon_log().items() if name != "in_ring"}
    for log in (stored, unsaid, scripted_log() | {"in_ring": np.ones((1, 41, 2), bool)}):
        assert Episode(log).enclosed is Episode(log).breakouts is None
    assert "Break-out" not in words(seacordon.page(unsaid))


def test_the_plots_show_the_widest_gap_and_the_hold():
    log = broken_twice()
    log["assignment"][0, 0, [3, 5]] = -1
    series = time_series(EpisodeView(log))
    assert series["gap"].band == (0, 180)
    assert series["gap"].values[13] == approx([190, 120] * 3)
    assert series["gap"].values[0, 1] == approx(360)
    assert series["hold"].values[[4, 5, 9, 10, 25, 30, 40], 0].tolist() == [0, 0, 4, 0, 5, 10, 10]


def test_the_page_tells_the_goal_the_share_and_each_breakout():
    text = words(seacordon.page(broken_twice()))
    assert "Time enclosed 22.9%" in text and "Break-outs 2" in text
    assert "10 to 15 m, every gap under 180°, for 10 s" in text
    assert "10.0 s Target 1 broke out after 4 s: boat 3 out of range" in text
    assert "13.0 s Target 1 broke out at once: a gap opened" in text


def test_the_figure_marks_where_each_breakout_was():
    (marks,) = (line for line in figures.tracks(broken_twice()).axes[0].lines if line.get_label() == "Break-out")
    assert marks.get_xydata().tolist() == [[5, 100], [6.5, 100]]


def test_tracks_hold_the_state_and_inputs_of_a_target_only_if_it_has_a_hull():
    def second_target(log):
        return tracks_csv(log).splitlines()[8]

    assert second_target(cordon_log()) == "0.0,target,2,0.0,200.0,0.0,0.5,0.25,0.125,9.0,-3.0,"
    assert second_target(scripted_log()) == "0.0,target,2,0.0,200.0,,,,,,,"


def test_geojson_has_headings_rings_and_a_point_for_each_breakout():
    pytest.importorskip("pyproj", reason="needs the geo extra")
    log = broken_twice(place={"origin": {"lon": 10, "lat": 57}})
    target, _, first, second = json.loads(tracks_geojson(log))["features"][6:]
    assert target["properties"]["heading_deg"] == [90] * 41
    assert target["properties"]["in_ring"] == log["in_ring"][0, :, 0].tolist()
    assert first["geometry"] == {"type": "Point", "coordinates": target["geometry"]["coordinates"][10]}
    assert second["properties"] == {"kind": "breakout", **Episode(log).breakouts[1]}


def test_intervals_stay_within_what_is_possible_and_a_count_may_pass_one():
    few = {"enclosed": np.array([0, 0, 0.1, 0.9]), "breakouts": np.array([0, 0, 1, 39])}
    found = metrics.summary(few)
    assert 0 <= found["enclosed"]["low"] < 0.25 < found["enclosed"]["high"] <= 1
    assert 0 <= found["breakouts"]["low"] < found["breakouts"]["value"] == 10 < found["breakouts"]["high"]
    paired = metrics.difference({name: values * 0 for name, values in few.items()}, few)
    assert -1 <= paired["enclosed"]["low"] < -0.25
    assert paired["breakouts"]["low"] < paired["breakouts"]["value"] == -10 < paired["breakouts"]["high"]


def test_the_interval_of_skewed_counts_covers_their_mean():
    samples = np.random.default_rng(0).negative_binomial(0.5, 1 / 7, (500, 30))  # of mean 3
    found = [metrics.summary({"breakouts": counts})["breakouts"] for counts in samples]
    assert np.mean([one["low"] <= 3 <= one["high"] for one in found]) >= 0.94


def test_a_plan_assumes_what_its_scenario_says():
    def assumed(name):
        settings = load(name).settings
        return " ".join(assumptions([settings], "slots"))

    cordon, guard = assumed("cordon-6v2"), assumed("guard-6v2")
    assert all(said in cordon for said in ("drifts", "under 180°", "one of straight, zigzag", "Their hull is patrol"))
    assert all(said in guard and said not in cordon for said in ("stops for good", "evenly", "no inertia"))


def test_the_replay_draws_the_enclosure_the_hold_and_the_bow(visit):  # noqa: F811
    def sea(log):
        page = visit(seacordon.page(log))
        page.get_by_label("Labels").uncheck()
        page.get_by_label("View").select_option(label="Follow target 1")
        return picture(page)

    plain, early, late, turned = (cordon_log() for _ in range(4))
    early["in_ring"][0, 38:, 0] = late["in_ring"][0, 33:, 0] = True
    turned["target_state"][..., 2] = np.pi
    assert len({sea(log) for log in (plain, early, late, turned)}) == 4


def test_many_breakouts_fold_under_their_target_fit_a_phone_and_lead_to_their_time(visit):  # noqa: F811
    log = cordon_log(rows=81)
    log["in_ring"][0, 1::2, 1] = True
    page = visit(seacordon.page(log), width=380)
    assert page.locator(".marks .breakout").count() == 40
    assert page.get_by_role("button", name="broke out").count() == 0
    page.get_by_text("40 break-outs").click()
    assert page.get_by_role("button", name="broke out").count() == 40
    page.get_by_role("button", name="broke out").nth(2).click()
    assert page.locator(".clock").inner_text() == "6.0 s"
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "causes"),
    [
        (ZIGZAG, {"range"}),
        (ZIGZAG | LATECOMER, {"range", "reassigned"}),
    ],
)
def test_an_episodes_breakouts_and_share_are_the_tallys(overrides, causes):
    played = seacordon.evaluate("cordon-6v2", "slots", 64, overrides=overrides, log=True)
    episodes = [
        Episode({name: array[[k]] if axes(name).startswith("E") else array for name, array in played.log.items()})
        for k in range(64)
    ]
    measured = played.measures["slots"]
    assert [len(episode.breakouts) for episode in episodes] == measured["breakouts"].tolist()
    assert [episode.enclosed for episode in episodes] == approx(measured["enclosed"], abs=1e-5)
    assert {one["cause"] for episode in episodes for one in episode.breakouts} >= causes


@pytest.mark.slow
def test_the_commands_report_the_share_and_the_breakouts(tmp_path):
    def said(command, *options):
        often_broken = "--set", "targets.behaviour=zigzag", "--set", "goal.radius_m=23"  # so near the band's edge
        line = [command, "cordon-6v2", "--controller", "slots", *often_broken, *options]
        return subprocess.check_output([sys.executable, "-m", "seacordon", *line], text=True, cwd=tmp_path)

    found, text = json.loads(said("run", "--json")), said("run")
    assert f"with {len(found['breakouts'])} break-outs" in text and text.partition("\n")[2].count("broke out") == 10
    assert (tmp_path / found["report"]).is_file()
    table = said("evaluate", "--controller", "learned", "--episodes", "8", "--out", "both").splitlines()
    for title in ("Time enclosed", "Break-outs per episode"):
        assert ["against slots" in line for line in table if title in line] == [False, True]
    assert "fewer break-outs per episode" in words((tmp_path / "both/report.html").read_text(encoding="utf-8"))
