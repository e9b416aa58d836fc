"""The shape of each tactic, and how `mixed` draws them."""

import numpy as np
import pytest
from pytest import approx
from voyages import ASTERN, OUT_OF_SIGHT, WORLDS, voyage

from seacordon import InputError
from seacordon.scenario.load import load
from seacordon.scenario.target_schema import TACTICS, TargetSettings

# A point that starts due east at 2 m/s, with nothing in its way.
OPEN_WATER = {"weather": False, "obstacles.count": 0, "targets.count": 1, "targets.hull": False}
QUICK = {"turn_rate_deg_s": 360, "period_s": 20}


def velocities(behaviour, boats=ASTERN, **settings):
    """`[second, world]`, as complex numbers."""
    targets = {
        f"targets.{key}": value for key, value in {"behaviour": behaviour, "heading_deg": 90, **settings}.items()
    }
    return voyage("cordon-6v2-open", OPEN_WATER | targets, boats, shadowing=True).wanted[:, 0]


def degrees(velocity):
    return np.angle(velocity, deg=True)


def turns(velocity):
    return degrees(velocity[1:] / velocity[:-1])


@pytest.mark.parametrize(("swing", "period"), [(60, 20), (35, 50)])
def test_zigzag_holds_each_side_for_half_a_period(swing, period):
    angle = degrees(velocities("zigzag", turn_rate_deg_s=360, swing_deg=swing, period_s=period))
    assert np.abs(angle) == approx(swing, abs=0.1)
    assert np.isclose(angle[period // 2 :], -angle[: -period // 2], atol=0.1).mean() > 0.999
    assert (np.abs(np.diff(angle, axis=0)) > 1).mean() == approx(2 / period, rel=0.03)
    assert (angle[0] > 0).mean() == approx(0.5, abs=0.1)


def test_weave_is_a_sine():
    angle = degrees(velocities("weave", swing_deg=50, **QUICK))
    assert np.hypot(angle[5:], angle[:-5]) == approx(50, abs=0.1)  # a quarter of a period apart
    assert angle[10:] == approx(-angle[:-10], abs=0.1)


@pytest.mark.parametrize("lull", [0.1, 0.6])
def test_surge_keeps_its_course_and_lulls_for_half_of_the_time(lull):
    velocity = velocities("surge", lull=lull, **QUICK)
    assert degrees(velocity) == approx(0, abs=0.1)
    assert np.unique(np.abs(velocity).round(3)) == approx([2 * lull, 2])
    assert np.abs(velocity[10:] + velocity[:-10]).mean() == approx(2 + 2 * lull, abs=0.01)


def test_jink_draws_a_new_angle_of_up_to_twice_the_swing_in_each_half_period():
    angle = degrees(velocities("jink", swing_deg=40, **QUICK))
    assert np.percentile(angle, [0, 25, 50, 75, 100]) == approx([-80, -40, 0, 40, 80], abs=3)
    assert (np.abs(np.diff(angle, axis=0)) > 0.01).mean() == approx(0.1, rel=0.03)
    assert abs(np.corrcoef(angle[10:].ravel(), angle[:-10].ravel())[0, 1]) < 0.05


def test_loop_turns_a_circle_in_a_period_and_runs_on_for_half_of_one():
    turn = turns(velocities("loop", **QUICK))[:180]
    assert np.abs(turn.sum(axis=0)) == approx(6 * 360, abs=1)
    assert np.abs(turn).max() == approx(18, abs=0.1)
    assert (turn.sum(axis=0) > 0).mean() == approx(0.5, abs=0.1)


def test_a_loop_needs_no_swing():
    turn = turns(velocities("mixed", pool=["loop", "weave"], swing_deg=0, **QUICK))
    assert (np.abs(turn).max(axis=0) > 17).mean() == approx(0.5, abs=0.1)


def test_double_back_runs_on_for_a_period_and_back_for_half_of_one():
    velocity = velocities("double-back", **QUICK)[:180]
    assert np.abs(velocity.real) == approx(2, abs=0.01)
    assert (velocity.real < 0).sum(axis=0) == approx(60, abs=1)
    assert (np.abs(turns(velocity)) > 90).sum(axis=0) == approx(12, abs=1)


def test_stretch_runs_from_the_farthest_boat_within_the_trigger():
    boats = [(-30, 0), (0, -50), (0, 80)]
    assert degrees(velocities("stretch", boats)[10:]) == approx(90, abs=0.1)
    assert degrees(velocities("stretch", boats, trigger_m=100)[10:]) == approx(-90, abs=0.1)


@pytest.mark.parametrize("tactic", TACTICS)
def test_a_tactic_keeps_its_speed_and_its_turn_rate_and_waits_for_a_boat(tactic):
    abeam = [(0, 40), *OUT_OF_SIGHT[:2]]
    velocity = velocities(tactic, abeam, turn_rate_deg_s=7)
    assert np.abs(velocity).max() == approx(2, abs=1e-3)
    if tactic != "surge":
        assert np.abs(velocity).min() == approx(2, abs=1e-3)
        assert np.abs(turns(velocity)).max() == approx(7, abs=0.02)
    assert velocities(tactic, abeam, trigger_m=39) == approx(2, abs=1e-3)


def test_sizes_and_periods_are_drawn_for_each_episode():
    angle = degrees(velocities("zigzag", turn_rate_deg_s=360, swing_deg=[20, 70], period_s=[10, 40]))
    swing, period = np.abs(angle[0]), 2 * len(angle) / (np.abs(np.diff(angle, axis=0)) > 1).sum(axis=0)
    assert np.percentile(swing, [0, 50, 100]) == approx([20, 45, 70], abs=4)
    assert np.percentile(period, [0, 50, 100]) == approx([10, 25, 40], abs=5)
    assert abs(np.corrcoef(swing, period)[0, 1]) < 0.2


def test_mixed_plays_one_member_throughout_and_draws_them_by_the_pool():
    members, boats = TargetSettings().pool, [(-20, -25), (-10, 45), OUT_OF_SIGHT[0]]
    alone = np.array([velocities(name, boats)[:60] for name in members])

    def shares(**settings):
        unlike = np.abs(alone - velocities("mixed", boats, **settings)[:60]).max(axis=1)
        assert np.percentile(unlike.min(axis=0), 99) < 0.05
        return dict(zip(members, np.bincount(unlike.argmin(axis=0), minlength=len(members)) / WORLDS, strict=True))

    assert shares() == approx(dict.fromkeys(members, 0.1), abs=0.05)
    odds = {"weave": 0.5, "loop": 1 / 6, "gap": 1 / 6, "learned": 1 / 6}
    found = shares(pool=["weave", "gap", "weave", "loop", "learned", "weave"])
    assert {name: share for name, share in found.items() if share} == approx(odds, abs=0.07)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["behaviour=zigzag", "pool=weave"], "targets.pool would have no effect: .* targets.behaviour is mixed"),
        (["pool=straight", "trigger_m=9"], "targets.trigger_m would have no effect: .* a tactic, alone or mixed"),
        (["behaviour=loop", "swing_deg=9"], "targets.swing_deg would have no effect: .* zigzag or weave or jink"),
        (["behaviour=stretch", "period_s=9"], "targets.period_s would have no effect"),
        (["pool=zigzag", "lull=0.5"], "targets.lull would have no effect: .* surge"),
        (["pool=zigzag", "alert_m=9"], "targets.alert_m would have no effect"),
        (["behaviour=straight", "turn_rate_deg_s=9"], "turn_rate_deg_s would have no effect: .* a tactic or mixed$"),
        (["pool=dash"], "unknown targets.pool 'dash'"),
        (["pool=[]"], "targets.pool"),
    ],
)
def test_a_setting_that_no_behaviour_in_play_reads_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load("cordon-6v2", [f"targets.{change}" for change in changes])


def test_mixed_keeps_even_a_straight_target_within_its_turn_rate():
    velocity = velocities("mixed", [(15, 1), *OUT_OF_SIGHT[:2]], pool="straight", turn_rate_deg_s=4)
    assert np.abs(turns(velocity)).max() == approx(4, abs=0.02)
