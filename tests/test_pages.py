"""The pages as a reader meets them: on a phone, on paper, and in what they say."""

import shlex

import numpy as np
import pytest
from page_checks import LAPTOP, PHONE, above_the_fold, copied, phone_faults, print_faults, resize, swipe
from pytest import approx
from test_report import HOSTILE, estimate, evaluation, scripted_log, visit, words  # noqa: F401

import seacordon
from seacordon.errors import InputError
from seacordon.report import figures, pages
from seacordon.report.areas import distance_to
from seacordon.report.blocks import scored_title
from seacordon.report.episode import EpisodeView, events
from seacordon.report.pages import Chart, Claim, Command, Paper, Replay, Section, Table

COMMAND = "seacordon run guard-6v2 --set boats.count=9 --set 'targets.behaviour=\"dash\"' --controller slots --seed 0"
GAP = [np.nan, np.nan]
# Notes the words that each canvas was last drawn with, and where.
SPY = """
const { fillText, scale } = CanvasRenderingContext2D.prototype;
Object.assign(CanvasRenderingContext2D.prototype, {
  scale(...values) { this.canvas.written = {}; scale.apply(this, values); },
  fillText(words, x, y, ...rest) { this.canvas.written[words] = [x, y]; fillText.call(this, words, x, y, ...rest); },
});
"""


def place_log(ferry_y=300.0):
    """The zone reaches 400 m west and ends 40 m south of target 1. A ferry of unknown size passes to the north."""
    log = scripted_log(guarded=True)
    ferry = np.stack(np.broadcast_arrays(np.linspace(-100, 0, 41), ferry_y, 15.0), axis=-1)
    return log | {
        "zone": np.array([[-400, -20], [30, -20], [30, 60], [-400, 60], [-400, -20], GAP]),
        "movers": ferry[None, :, None],
        "ships": np.zeros((1, 41, 1, 4)),
        "ship_names": np.array(["FERRY"]),
        "command": np.array([COMMAND]),
    }


def crowded_pages():
    """Every template, with more in it than a phone or a sheet is wide."""
    log = place_log()
    log["assignment"][0, 1:39:2, 0] = 1  # a long list of events
    steps = np.arange(1.0, 4)
    chart = Chart(figures.curves({"a": (steps, steps)}, "x", "y"), "A figure.")
    wide = Table([f"Column {n}" for n in range(14)], [["98.5% (97 to 99%)"] * 14] * 3, "A wide table.")
    long = Table(["Case", "Command"], [[n, COMMAND] for n in range(20)], "A long table.")
    blocks = [chart], [wide], [long], [Replay(log, COMMAND)], [Command(COMMAND, "A command.")], [chart, chart]
    sections = [Section(f"Part {n}", "Some words. " * 9 * n, own) for n, own in enumerate(blocks * 2)]
    claims = [Claim("A claim. " * 9, "A measure. " * 9, "not reproduced", "A reason. " * 20)] * 4
    compared = evaluation()
    compared["controllers"] |= {f"runs/policy-{n}": compared["controllers"]["second"] for n in range(5)}
    rounds = [str(n) for n in range(24)]
    league = {"boats": rounds, "evaders": rounds, "scripted": [], "best_boats": "1", "best_evader": "2"}
    league["success"] = dict.fromkeys(rounds, dict.fromkeys(rounds, 0.555))
    settings = {"method": "self-play", "command": COMMAND, "train": {"validation_episodes": 9}}
    return {
        "run": pages.run_page(log),
        "evaluation": pages.evaluation_page(compared, {"first": log, "second": log}, {"first": steps}),
        "training": pages.training_page(settings, {"steps": steps, "success": steps / 4, "loss/a": steps}, league),
        "study": pages.study_page("A study", "Its lead.", claims, sections),
    }


@pytest.fixture(scope="module")
def crowded():
    return crowded_pages()


@pytest.mark.parametrize("name", ["run", "evaluation", "training", "study"])
def test_a_crowded_page_prints_cleanly_and_hides_nothing_on_a_phone(visit, crowded, name):  # noqa: F811
    page = visit(crowded[name])
    assert print_faults(page) == []
    assert phone_faults(page) == []
    assert print_faults(page) == []  # from the phone


def test_the_checks_find_the_faults_that_they_are_for(visit, crowded):  # noqa: F811
    page = visit(crowded["study"])
    spoilt = """
        .block img { min-width: 800px !important; }
        * { break-after: auto !important; }
        @media print { .sea { height: 500px !important; } main .zoom { display: grid !important; } }
    """
    page.add_style_tag(content=spoilt)
    faults = " ".join(print_faults(page))
    assert all(fault in faults for fault in ("runs off", "another shape", "is printed", "stranded"))
    assert "hides its right side" in " ".join(phone_faults(page))


def test_play_is_on_the_first_screen(visit):  # noqa: F811
    page = visit(pages.run_page(place_log()))
    assert page.locator("h1").inner_text().endswith('with boats.count=9 and targets.behaviour="dash"')
    assert all(above_the_fold(page, page.get_by_role("button", name="Play"), size) for size in (LAPTOP, PHONE))


def test_a_finger_scrolls_past_the_player_and_seeks_only_by_a_tap_or_a_sideways_drag(visit):  # noqa: F811
    page = visit(pages.run_page(scripted_log()))
    resize(page, PHONE)
    plot, clock = page.locator(".plot canvas").first, page.locator(".clock")
    for passed in (page.get_by_role("slider"), page.locator(".sea canvas"), plot):
        passed.scroll_into_view_if_needed()
        before = page.evaluate("scrollY")
        swipe(page, passed, 3, -80)
        assert page.evaluate("scrollY") > before
        assert (clock.inner_text(), page.get_by_label("View").input_value()) == ("40.0 s", "fit")
    swipe(page, page.get_by_role("slider"), 40, 2)
    assert 22 < float(clock.inner_text().split()[0]) < 35
    swipe(page, plot, -100, 2)
    assert 3 < float(clock.inner_text().split()[0]) < 9
    swipe(page, plot, 0, 0)
    assert 16 < float(clock.inner_text().split()[0]) < 20


def spied_on(visit, log):  # noqa: F811
    """The page, its sea, and a function that gives the words on the sea with their places."""
    page = visit(pages.run_page(log).replace("<main>", f"<script>{SPY}</script><main>"))
    sea = page.locator(".sea canvas")
    return page, sea, lambda: sea.evaluate("canvas => canvas.written")


def test_a_click_follows_a_boat_and_another_lets_it_go(visit):  # noqa: F811
    page, sea, written = spied_on(visit, scripted_log())
    view = page.get_by_label("View").locator("option:checked")
    x, y = written()["1"]
    sea.click(position={"x": x - 15, "y": y})  # boat 1 is east of its target, and its label is east of it
    assert view.inner_text() == "Follow boat 1"
    page.get_by_role("slider").fill("10")
    assert "Boat 1 is 42 m from target 1" in written()
    sea.click()  # the boat is still in the middle
    assert view.inner_text() == "Whole episode"


def test_zooming_in_keeps_the_action_in_view(visit):  # noqa: F811
    log = place_log()
    log["ringed_at"][0] = (20, 40)
    page, _, written = spied_on(visit, log)
    for _ in range(7):
        page.get_by_role("button", name="Zoom in").click()
    assert "T2" in written() and "T1" not in written()


def test_traffic_is_named_in_the_opening_view_or_else_at_its_edge(visit):  # noqa: F811
    assert "FERRY" in spied_on(visit, place_log())[2]()
    assert "FERRY \N{UPWARDS ARROW}" in spied_on(visit, place_log(ferry_y=3000))[2]()


def test_a_command_as_a_caption_a_cell_or_a_block_can_be_copied(visit):  # noqa: F811
    line = f"{COMMAND} {HOSTILE}"
    for block in (Replay(scripted_log(), line), Table(["Command"], [[line]], "seacordon made it."), Command(line, "")):
        page = visit(pages.study_page("Title", "Lead", [], [Section("Part", "", [block])]))
        assert copied(page, page.get_by_role("button", name="Copy")) == line


@pytest.mark.slow
def test_a_command_copied_from_an_evaluation_replays_that_failure(visit, cli, tmp_path):  # noqa: F811
    overrides = {"time_limit_s": 50, "targets.speed_m_s": 1.1}
    result = seacordon.evaluate("encircle-6v2", ["slots", "slots"], 20, seed=3, overrides=overrides)
    page = visit(result.page())
    assert page.locator("h1").inner_text().endswith("with time_limit_s=50 and targets.speed_m_s=1.1")
    page.locator("summary", has_text="slots (2)").click()
    failure = page.locator(".failures li").last
    cli(*shlex.split(copied(page, failure.get_by_role("button", name="Copy")))[1:], "--out", "again")
    log = seacordon.load_log(tmp_path / "again/episodes.npz")
    episode = int(log["episode"][0])
    assert f"Episode {episode}. {log['verdict'][0]}" in failure.inner_text()
    sailed = np.linalg.norm(np.diff(log["boat_state"][0, ..., :2], axis=0), axis=-1).sum()
    assert sailed == approx(result.measures["slots (2)"]["distance_m"][episode], rel=1e-4)


def test_a_rings_event_names_the_boats_that_made_it():
    log = scripted_log(bearings=(0, 90, 180, 270))
    log["boat_state"][0, :, 7, 0] += 100  # a spare of target 2, still on its way
    assert [event.text for event in events(EpisodeView(log))] == [
        "Target 1 ringed by boats 1, 3, 5 and 7",
        "Target 2 ringed by boats 2, 4 and 6",
    ]


def test_a_place_has_its_zone_in_the_breach_rule_and_whole_in_the_figure():
    log = place_log()
    text = words(pages.run_page(log))
    assert "Nearest to the zone 40 m to enter is a breach" in text
    assert "Wind, up to 8 m/s" in text and "Current, up to 4 m/s" in text
    figure = figures.tracks(log)
    assert b"FERRY" in figures.svg(figure)
    assert figure.axes[0].get_xlim()[0] < -400 and figure.axes[0].get_ylim()[1] > 300


def test_the_distance_to_an_area_is_zero_inside_it_but_not_in_its_hole():
    outer, hole = [[0, 0], [9, 0], [9, 9], [0, 9], [0, 0]], [[3, 3], [3, 7], [7, 7], [7, 3], [3, 3]]
    places = np.array([[1, 1], [4, 5], [12, 13], [5, -2]])
    assert distance_to(np.array([*outer, GAP, *hole, GAP]), places) == approx([0, 1, 5, 2])


def test_an_evaluation_says_only_what_was_measured():
    speed, none = estimate(3.6, 3.599999, 3.600001), estimate(0, None, None)
    first = {"success": estimate(0.9, 0.8, 1), "standoff_m": estimate(248, 240, 256), "target_speed_m_s": speed}
    first |= {"enclosed": estimate(0.3, 0.2, 0.4), "breakouts": estimate(2, 1, 3)}
    idle = {"success": estimate(0, 0, 0.1), "standoff_m": estimate(10, 9, 11), "target_speed_m_s": speed}
    idle |= {"enclosed": none, "breakouts": none, "filtered": estimate(0.1, np.nan, np.nan)}
    idle["difference"] = {
        "standoff_m": estimate(-238, -246, -230),
        "breakouts": estimate(-2, -3, -1),
        "target_speed_m_s": estimate(4e-7, 3e-7, 5e-7),
        "time_s": estimate(5, None, None),
    }
    html = pages.evaluation_page(evaluation() | {"controllers": {"first": first, "idle": idle}})
    text = words(html)
    assert "it ends with intruders 238 m nearer in (230 to 246 m)." in text
    assert "no interval for a difference from first in time to success" in text
    assert "Target speed negligible" in text
    assert not any(untrue in text for untrue in ("stops", "fewer break-outs", "unknown", "zero is within"))
    assert "nan%" not in html


def test_a_study_cites_its_paper_and_counts_what_was_reproduced():
    claims = [Claim("a", "b", status, "c") for status in ("reproduced", "not reproduced", "not comparable")]
    paper = Paper(HOSTILE, "A journal, 2025", "https://example.org/paper")
    html = pages.study_page(scored_title("The paper", claims), "", claims, [], paper=paper)
    assert "The paper: 1 of 3 claims reproduced" in html and 'href="https://example.org/paper"' in html
    assert "<img id=injected" not in html
    with pytest.raises(InputError, match="https://"):
        Paper("a", "b", "example.org")
