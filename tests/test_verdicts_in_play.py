"""Whole episodes whose verdicts rest on a target's length, a ring's room, obstacles, bursts, rounding or the wind."""

import os
import subprocess
import sys

import numpy as np
import pytest

import seacordon
from seacordon.scenario.hulls import fleet_at
from seacordon.world.geometry import Vec


def test_a_long_target_breaches_with_its_bow():
    episode = seacordon.run("guard-6v2", "slots", overrides={"targets.length_m": 300, "targets.range_m": 300})
    assert episode.log["outcome"] == "breach"
    assert episode.time_s == 94  # the bow has 140 m to go, at 1.5 m/s
    assert episode.log["breached"].all() and "Target 2 breached" in seacordon.page(episode)


def test_stand_off_is_to_the_bow():
    result = seacordon.evaluate("guard-6v2", "slots", 8, overrides={"targets.length_m": 40}, log=True)
    centres = np.linalg.norm(result.log["target_position"][:, -1], axis=-1).mean(axis=-1)
    assert np.allclose(result.measures["slots"]["standoff_m"], centres - 20, atol=1e-3)


def test_a_bow_that_starts_at_the_asset_is_refused():
    with pytest.raises(seacordon.InputError, match=r"counting half of targets\.length_m"):
        seacordon.run(
            "guard-6v2",
            "slots",
            overrides={"targets.length_m": 300, "targets.range_m": 155, "boats.range_m": [300, 400]},
        )


@pytest.mark.parametrize(
    "changes", [{}, {"assignment.every_step": True}, {"control.assignment": "threat"}, {"links.centre": False}], ids=str
)
@pytest.mark.slow
def test_spare_boats_do_not_overfill_a_ring(changes):
    result = seacordon.evaluate(
        "guard-6v2", "slots", 32, overrides={"boats.count": 16, "targets.count": 1} | changes, log=True
    )
    assert result.controllers["slots"]["success"]["value"] >= 0.95
    assert np.median((result.log["assignment"][:, -1] == 0).sum(axis=-1)) == 10


@pytest.mark.parametrize("behaviour", ["feint", "escape-random", "potential", "gap"])
@pytest.mark.slow
def test_targets_go_round_obstacles(behaviour):
    overrides = {"targets.behaviour": behaviour, "obstacles.count": 24, "time_limit_s": 400}
    if behaviour in ("potential", "gap"):  # with an asset, they are ringed on a way that is kept clear
        overrides |= {"asset": False, "targets.range_m": 150, "area_m": 900}
    if behaviour == "potential":
        overrides |= {"targets.speed_m_s": 2.9, "targets.push_m_s": 3}
    log = seacordon.evaluate("guard-6v2", "slots", 32, overrides=overrides, log=True).log
    discs = log["obstacles"][:, None, None]
    water = np.linalg.norm(log["target_position"][..., None, :] - discs[..., :2], axis=-1) - discs[..., 2]
    assert 1.99 < water.min() < 15  # they met obstacles, and their own 2 m discs touched none
    if behaviour in ("feint", "escape-random"):
        speeds = np.linalg.norm(np.diff(log["target_position"], axis=1), axis=-1)
        assert (
            speeds[log["time"][1:, None] <= np.fmin(log["ringed_at"], log["rows"][:, None] - 1)[:, None]].min() > 1.49
        )


@pytest.mark.parametrize(("speed", "burst"), [(1.5, 3.6), (10, 13)])
@pytest.mark.parametrize("behaviour", ["feint", "escape-random"])
def test_a_burst_is_faster_than_the_usual_speed(behaviour, speed, burst):
    overrides = {
        "targets.behaviour": behaviour,
        "targets.speed_m_s": speed,
        "targets.trigger_m": 400,
        "obstacles.count": 24,
    }
    measured = seacordon.evaluate("guard-6v2", "slots", 4, overrides=overrides).measures["slots"]
    assert measured["target_top_speed_m_s"] == pytest.approx(burst, abs=0.01)


def test_slow_bodies_keep_their_speed_far_from_the_origin():
    overrides = {
        "step_s": 0.01,
        "time_limit_s": 10,
        "disturbance": False,
        "boats": {"start": "near", "range_m": [200, 300]},
        "targets": {"behaviour": "straight", "speed_m_s": 0.5, "first_m": [70_000, 70_000]},
    }
    log = seacordon.run("encircle-6v2", "pursuit", overrides=overrides).log
    assert np.linalg.norm(np.ptp(log["target_position"][0], axis=0), axis=-1) == pytest.approx(5, abs=0.02)
    heading, u, v = np.moveaxis(log["boat_state"][0, :-1, :, 2:5], -1, 0)
    east = (u * np.cos(heading) - v * np.sin(heading)).sum(axis=0) * 0.01
    assert np.allclose(log["boat_state"][0, -1, :, 0] - log["boat_state"][0, 0, :, 0], east, atol=0.05)


def load_on(hull, wind, speed, current=(0.0, 0.0)):
    """For a boat that heads east."""
    load = fleet_at(hull, 1, 0.5)[0].wind_load(Vec(*wind), Vec(*current), Vec(1.0, 0.0), Vec(speed, 0.0))
    return float(load.surge), float(load.sway)


def test_the_wind_load_is_that_of_the_apparent_wind():
    assert load_on("rib", (-8.0, 0.0), 15.43) == pytest.approx((-584, 0), abs=0.5)
    assert load_on("rib", (0.0, 0.0), 15.43) == pytest.approx((0, 0), abs=1e-3)  # still air is in the damping
    assert load_on("rib", (6.0, 6.0), 0.0) == pytest.approx((95.6, 95.6), abs=0.1)  # 8.49 m/s, at 45 degrees
    assert load_on("rib", (1.0, 0.0), 0.0, current=(1.0, 0.0)) == (0, 0)


def test_the_patrol_hull_keeps_the_papers_wind_load():
    assert load_on("patrol", (-8.0, 0.0), 3.0) == pytest.approx((-49.5, 0), abs=0.1)
    assert fleet_at(["patrol", "otter"], 3, 1.0)[0].apparent_wind.ravel().tolist() == [0, 1, 0]


def test_an_episode_has_the_same_bits_on_one_device_as_on_two(tmp_path):
    script = "import seacordon; log = seacordon.evaluate('encircle-6v2', 'slots', 100, log=True).log"
    saving = "; import numpy; numpy.save('one.npy', log['boat_state'])"
    alone = os.environ | {"JAX_NUM_CPU_DEVICES": "1"}
    subprocess.run([sys.executable, "-c", script + saving], cwd=tmp_path, env=alone, check=True)
    here = seacordon.evaluate("encircle-6v2", "slots", 100, log=True).log
    assert np.array_equal(np.load(tmp_path / "one.npy"), here["boat_state"])
