"""Outcomes, their words and their measures, from tallies made by hand."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from staging import staged

from seacordon.episodes import metrics
from seacordon.episodes.tally import Tally
from seacordon.episodes.verdict import OUTCOMES, results, verdict
from seacordon.scenario.load import load
from seacordon.world.bodies import NEVER
from seacordon.world.outcome import BREACH, RINGED, RUNNING, STOPPED_AT_CONTACT, TIMEOUT, Outcome

GUARD = load("guard-6v2").settings


@pytest.fixture(scope="module")
def tally():
    """Five episodes: a success, a ring after a contact, a breach, a time-out, and a grounding before a breach."""
    task, sim = staged(np.zeros((6, 2)), np.zeros((2, 2)))
    start = Tally.start(task.physics, sim.world)
    outcome = Outcome(np.array([RINGED, RINGED, BREACH, TIMEOUT, BREACH]), np.array([False, True, False, False, True]))
    own = {
        "steps": [100] * 5,
        "ringed_at": [[50, 50, 50, NEVER, NEVER], [100, 100, NEVER, NEVER, NEVER]],
        "standoff": [[300, 300, 5, 300, 9], [200, 200, 20, 100, 200]],
        "breached": [[False, False, False, False, True], [False, False, True, False, False]],
        "contact_at": [NEVER, 7, NEVER, NEVER, 9],
        "contact_kind": [0, 1, 0, 0, 3],
        "cramped_s": [[0] * 5, [50, 0, 0, 50, 0]],
        "target_sailed": [150] * 5,
        "target_seconds": [125] * 5,
        "target_top_speed": [6] * 5,
    }
    five = jax.tree.map(lambda array: np.repeat(array, 5, axis=-1), start)
    return replace(five, outcome=outcome, **{name: np.array(values) for name, values in own.items()})


def test_a_plan_and_a_verdict_name_the_same_cause_and_culprit(tally):
    found = results(tally, GUARD.step_s)
    assert [OUTCOMES[outcome] for outcome in found["outcome"]] == ["success", "contact", "breach", "timeout", "aground"]
    assert found["culprit"].tolist() == [-1, -1, 1, 1, 0]
    assert found["cramped"].tolist() == [False, False, False, True, False]
    outcomes, words = zip(*(verdict(GUARD, tally, index) for index in range(5)), strict=True)
    assert outcomes == ("success", "contact", "breach", "timeout", "contact")
    assert words[2] == "Target 2 reached the asset at 100.0 s."
    assert all(part in words[3] for part in ("target 2 not ringed", "up to 6.0 m/s", "For 50 s the shore"))


def test_a_contact_spoils_success_and_the_targets_speed_is_the_measured_one(tally):
    found = metrics.summary(metrics.measures(GUARD, tally, False))
    assert (found["success"]["value"], found["ringed"]["value"], found["contact"]["value"]) == (0.2, 0.4, 0.4)
    assert (found["success"]["low"], found["success"]["high"]) == pytest.approx((0.005, 0.716), abs=1e-3)
    assert found["target_speed_m_s"]["value"] == pytest.approx(1.2)


@pytest.mark.parametrize(
    ("happened", "end", "success"),
    [
        ("", RUNNING, False),
        ("contact", RUNNING, False),
        ("contact stop_at_contact late", STOPPED_AT_CONTACT, False),
        ("late", TIMEOUT, False),
        ("ringed late", RINGED, True),
        ("ringed contact", RINGED, False),
        ("ringed breach late", BREACH, False),
    ],
)
def test_what_ends_an_episode_and_nothing_changes_it_afterwards(happened, end, success):
    names = "breach", "ringed", "contact", "stop_at_contact", "late"
    outcome = Outcome.running(()).after(**{name: name in happened.split() for name in names})
    assert (outcome.end, outcome.success()) == (end, success)
    later = outcome.after(**dict.fromkeys(names, True))
    assert (later == outcome) == (end != RUNNING)
