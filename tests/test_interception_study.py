"""The study of the interception paper, on the shipped weights."""

import json
from dataclasses import replace

import numpy as np
import pytest

import seacordon
from seacordon.episodes.log import make_log
from seacordon.episodes.metrics import measures
from seacordon.episodes.rollout import joined, play
from seacordon.episodes.statistics import relative_change
from seacordon.papers.interception import trials as study
from seacordon.papers.interception.claims import bears_out, claims
from seacordon.papers.interception.earliest_meeting import earliest_meeting
from seacordon.papers.interception.page import page
from seacordon.policies.weights import load_policy
from seacordon.studies.course_keeping import course_keeping

pytestmark = pytest.mark.slow


def trial(*changes, episodes=64):
    scenario, task, controller = study.assembled((study.MAIN, study.OURS, *changes))
    batches = list(play(task, controller, 1, range(episodes), record=True))
    measured = measures(scenario.settings, joined([batch.tally for batch in batches]), False)
    return study.Trial(measured, make_log(scenario, task, study.OURS, 1, batches), None)


@pytest.fixture(scope="module")
def guarded():
    return trial(episodes=study.RUNS)


@pytest.fixture(scope="module")
def passages():
    return course_keeping(load_policy(study.WEIGHTS[study.OURS])[0].compensator, 64, seed=1)


def test_the_shipped_method_guards_the_asset_and_no_run_beats_the_bound(guarded):
    assert guarded.measures["success"].mean() > 0.95
    time, standoff = earliest_meeting(guarded.log, 3.0)
    assert np.nanmin(guarded.measures["time_s"] - time) > 0 > np.max(guarded.measures["standoff_m"] - standoff)


def test_the_referee_finds_no_fault(guarded, referee):
    referee("guard", guarded.log)


@pytest.mark.parametrize("escape", study.ESCAPES)
def test_an_intruder_that_escapes_is_ringed_on_its_return(escape):
    measured = trial(escape).measures
    assert measured["success"].mean() > 0.9 and np.nanmin(measured["time_s"]) > 300


def test_there_is_no_ring_without_the_ring_stage():
    assert trial("no ring stage").measures["success"].mean() < 0.1


def test_the_dqn_holds_a_course_nearly_as_well_as_its_steps_allow(passages):
    error = {name: passages["strong", name].cross_track_m.mean() for name in ("none", "dqn", "best step", "crab")}
    assert error["crab"] < error["dqn"] < min(0.6 * error["none"], 1.15 * error["best step"])
    assert passages["strong", "dqn"].best_share.mean() > 0.88
    assert passages["calm", "none"].cross_track_m.max() < 0.05


def test_the_earliest_meeting_head_on():
    """Boats 400, 450 and 470 m from an intruder close at 4.5 m/s: the last is within 25 m before the first is abeam."""
    targets = {"behaviour": "straight", "length_m": 0}
    goal = {"kind": "ring", "max_range_m": 25, "min_boats": 3, "hold_s": 0}

    def meeting(boats, **changes):
        log = {
            "scenario": json.dumps({"asset": {}, "goal": goal, "targets": targets | changes, "step_s": 1}),
            "target_position": np.array([[[[500, 0]], [[498.5, 0]]]]),
            "target_present": np.ones((1, 2, 1), bool),
            "boat_state": np.array([[[[east, 0.0] for east in boats]]]),
        }
        return np.ravel(earliest_meeting(log, 3.0))

    assert meeting([100, 50, 30]) == pytest.approx([445 / 4.5, 500 - 445 / 3])
    assert meeting([50, 50, 50]) == pytest.approx([100, 350])
    with pytest.raises(seacordon.InputError, match="straight"):
        meeting([50, 50, 50], behaviour="escape-along")


def test_the_interval_of_a_relative_change_covers_the_truth():
    random = np.random.default_rng(0)
    baselines = random.normal(100, 20, (400, 40))
    found = [relative_change(0.8 * baseline + random.normal(0, 5, 40), baseline) for baseline in baselines]
    assert 0.92 < np.mean([each["low"] < -0.2 < each["high"] for each in found]) < 0.98
    assert relative_change(np.array([1, np.nan, 3]), np.array([2, 5, 6]))["value"] == -0.5


@pytest.mark.parametrize(
    ("low", "high", "verdict"), [(-0.3, -0.2, True), (-0.16, -0.1, True), (-0.14, -0.1, False), (-0.3, 0.01, False)]
)
def test_a_claim_needs_a_real_gain_that_reaches_the_papers(low, high, verdict):
    assert bears_out({"value": (low + high) / 2, "low": low, "high": high}, -0.15) == verdict


def test_the_page_judges_claims_by_the_measurements(guarded, passages):
    per_episode = {name: len(values) == study.RUNS for name, values in guarded.log.items() if values.ndim}
    first = {name: values[:1] if per_episode.get(name) else values for name, values in guarded.log.items()}
    bound = earliest_meeting(guarded.log, 3.0)

    def findings(cycle_time):
        slower = {**guarded.measures, "time_s": guarded.measures["time_s"] * cycle_time}
        trials = {
            case: replace(guarded, first=first, measures=slower if case[1] in study.CYCLES else guarded.measures)
            for case in study.cases(study.CYCLES)
        }
        return study.InterceptionResults(
            trials, passages, dict.fromkeys((*study.GUARD, study.WIDE), bound), study.CYCLES, False
        )

    def time_claim(cycle_time):
        return next(claim for claim in claims(findings(cycle_time)) if "(Table 5)" in claim.paper_says)

    assert (time_claim(1.25).status, time_claim(1.05).status) == ("reproduced", "not reproduced")
    assert "\N{MINUS SIGN}20%" in time_claim(1.25).we_measure
    html = page(findings(1.25))
    assert all(f"Counterpart of Table {number}" in html for number in (3, 5, 6, 7, 8, 9))
