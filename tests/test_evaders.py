"""Targets that try: gap, keeping clear, length, and the learned evader."""

import json
import math
from dataclasses import replace

import golden
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from staging import on_circle, points, staged

import seacordon
from seacordon.assembly.build import build
from seacordon.assembly.controllers import assemble
from seacordon.errors import InputError
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.policies.weights import POLICY_FILE, SHIPPED, save_policy
from seacordon.registry import FEATURES
from seacordon.report.episode import EpisodeView
from seacordon.scenario.load import load
from seacordon.world.bodies import Bodies
from seacordon.world.geometry import Vec
from seacordon.world.rng import Rng

AWAY = on_circle((5000, 0), 100, [0, 120, 240]).tolist()


@jax.jit
def _tracks(behaviour, physics, world):
    """The targets' positions over 60 s, among boats that lie still."""

    def step(carry, _):
        memory, now = carry
        memory, velocity = behaviour.steer(memory, physics, now)
        position = now.targets.position + velocity * physics.step_s
        targets = replace(now.targets, position=position, velocity=velocity, heading=velocity.unit())
        return (memory, replace(now, targets=targets)), now.targets.position.stacked()[:, 0]

    return jax.lax.scan(step, (behaviour.start(physics, world), world), length=300)[1]


def sail(boats, targets, settings, *, asset=False, obstacle=None):
    _, sim = staged(boats, targets)
    task = build(load("encircle-6v2", {"disturbance": False, "asset": asset, "targets": settings}).settings)
    world = sim.world
    if obstacle:
        radius = jnp.full((1, 1), obstacle[2], jnp.float32)
        world = replace(world, obstacles=Bodies(points(obstacle[:2]), Vec.zeros((1, 1)), radius, radius > 0))
    return np.asarray(_tracks(task.behaviour, task.physics, world))


def bearing(offset):
    return math.degrees(math.atan2(offset[1], offset[0]))


@pytest.mark.parametrize("turned", [0, 100, 200])
def test_gap_leaves_through_the_widest_opening_within_its_limits(turned):
    boats = on_circle((0, 0), 30, np.array([80, 180, 280]) + turned).tolist()
    track = sail(boats + AWAY, [(0, 0), (0, 900)], {"behaviour": "gap", "turn_rate_deg_s": 40})[:, 0]
    assert (bearing(track[-1]) - turned + 180) % 360 - 180 == pytest.approx(0, abs=15)
    moves = np.diff(track[:120], axis=0) @ [1, 1j]
    assert np.abs(moves) == pytest.approx(1.5 * 0.2, rel=1e-3)
    assert np.degrees(np.abs(np.angle(moves[1:] / moves[:-1]))).max() <= 40 * 0.2 + 0.01


def test_gap_goes_round_a_screen_to_reach_the_asset():
    screen = [(-40, y) for y in (-25, -15, -5, 5, 15, 25)]
    track = sail(screen, [(-90, 1), (0, 900)], {"behaviour": "gap", "speed_m_s": 3}, asset=True)[:, 0]
    assert np.linalg.norm(track, axis=-1).min() < 10
    assert np.linalg.norm(track[:, None] - screen, axis=-1).min() > 3


@pytest.mark.parametrize("behaviour", ["gap", "learned", "league"])
def test_an_evader_never_rams_its_way_out(behaviour):
    pen = on_circle((0, 0), 3.8, np.arange(6) * 60)
    track = sail(pen, [(0, 0), (0, 900)], {"behaviour": behaviour, "speed_m_s": 10})[:, 0]
    assert np.linalg.norm(track[:, None] - pen, axis=-1).min() > 2.9


def test_potential_evaders_keep_their_berth_only_when_asked():
    sim, obstacle = (AWAY + on_circle((-5000, 0), 100, [0, 120, 240]).tolist(), [(0, 0), (10, -10)]), (40, 35, 10)
    assert build(load("encircle-6v2").settings).behaviour.berth is None
    settings = {"idle_m_s": 1.5, "clear_of_obstacles_m": 20, "clear_of_targets_m": 35}
    tracks = sail(*sim, settings, obstacle=obstacle)
    assert np.linalg.norm(tracks - obstacle[:2], axis=-1).min() > 10 + 20
    assert np.linalg.norm(tracks[-1, 0] - tracks[-1, 1]) > 35
    assert np.linalg.norm(tracks[-1] - tracks[0], axis=-1).min() > 40


def test_a_long_target_has_a_wider_disc_and_ring_and_the_replay_shows_it():
    settings = load("encircle-6v2", {"targets.length_m": 20}).settings
    physics = build(settings).physics
    goal = physics.goal
    assert (physics.target_radius, goal.min_range, goal.radius, goal.max_range) == (11, 20, 22.5, 25)
    log = {"rows": [1], "time": np.zeros(1), "scenario": json.dumps(settings.resolved())}
    log |= {"boat_state": np.zeros((1, 1, 6, 6)), "target_position": np.zeros((1, 1, 2, 2))}
    assert EpisodeView(log).band == (20, 25)


def test_the_large_scenario_keeps_its_density():
    assert load("encircle-80v20").settings.area() == 600
    assert load("encircle-80v20", ["boats.count=800", "targets.count=200"]).settings.area() ** 2 == pytest.approx(36e5)


def constant_evader(folder, action):
    policy = jax.tree.map(
        jnp.zeros_like, PpoPolicy.new(jax.random.key(0), features="evader-1", actions="evasion", widths=[])
    )
    policy = jax.tree.map(lambda leaf: leaf + jnp.array(action) if leaf.ndim == 1 else leaf, policy)
    folder.mkdir()
    save_policy(folder / POLICY_FILE, policy, {}, {})


def test_each_episode_meets_one_of_several_evaders(tmp_path):
    constant_evader(tmp_path / "runs", [0.0, 0.0])
    constant_evader(tmp_path / "stops", [-0.5, 0.0])
    (tmp_path / "league.toml").write_text('[targets]\nbehaviour = "learned"\npolicy = ["runs", "stops"]')
    task = build(load(tmp_path / "league.toml").settings)
    world = jax.tree.map(lambda leaf: np.repeat(leaf, 64, -1), staged(AWAY + AWAY, [(0, 0), (0, 900)])[1].world)
    world = replace(world, rng=Rng.of_episodes(0, np.arange(64), "evaluation"))
    speed = jax.jit(lambda t, w: t.behaviour.steer(t.behaviour.start(t.physics, w), t.physics, w)[1].length())(
        task, world
    )
    assert set(np.round(speed, 2).ravel().tolist()) == {0.0, 1.5}
    assert 16 < (speed[0] > 1).sum() < 48
    assert (speed[0] == speed[1]).all()


@pytest.mark.slow
def test_training_teaches_the_targets_to_stay_free(tmp_path):
    scenario = {"boats": {"hull": "patrol", "contact_m": 4}, "step_s": 1, "time_limit_s": 120}
    settings = {"train": {"against": "slots", "shards": 1, "log_every": 30_000}}
    done = seacordon.train("encircle-6v2", "evader", out=tmp_path, steps=200_000, overrides=scenario | settings)
    assert done.metrics["ringed"][-1] < done.metrics["ringed"][0] / 2
    task = build(load("encircle-6v2", {"targets": {"behaviour": "learned", "policy": done}}).settings)
    assert np.abs(task.behaviour.guidance.guidance.policies[0].network.layers[-1].bias).max() > 0


def test_evaders_and_boat_policies_are_not_mistaken_for_each_other(tmp_path):
    constant_evader(tmp_path / "evader", [0.0, 0.0])
    with pytest.raises(InputError, match="steers targets, not boats"):
        assemble(load("encircle-6v2").settings, tmp_path / "evader")
    for policy, reason in ((SHIPPED / "learned.safetensors", "steers boats"), (tmp_path / "absent", "there is no")):
        with pytest.raises(InputError, match=reason):
            build(load("encircle-6v2", {"targets": {"behaviour": "learned", "policy": policy}}).settings)
    with pytest.raises(InputError, match=r"train\.env\.reward would have no effect"):
        seacordon.train("encircle-6v2", "evader", out=tmp_path / "run", overrides={"train.env.reward": "stage"})


@pytest.mark.slow
def test_an_evader_trains_on_every_scenario_of_a_mix(tmp_path):
    (tmp_path / "mix.toml").write_text('[[family]]\nscenario = "encircle-6v2"\nset = { time_limit_s = 2 }\n')
    settings = {"train.mix": str(tmp_path / "mix.toml"), "train.against": "slots", "train.validate_every": 0}
    small = {
        "time_limit_s": 4,
        "train.worlds": 16,
        "train.rollout": 8,
        "train.env.near_starts": 0,
    }  # eased starts are not counted
    metrics = seacordon.train(
        "encircle-6v2", "evader", steps=1, out=tmp_path / "run", overrides=settings | small
    ).metrics
    assert metrics["scenario-01/episodes"][-1] == 16 * 2
    assert metrics["scenario-02/episodes"][-1] == 16 * 4


@pytest.mark.parametrize("contact_m", [2, 4, 20, 37.3])
def test_a_targets_features_are_finite_at_any_scale(contact_m):
    scale, sizes = contact_m / 2, {"boats.contact_m": contact_m, "targets.behaviour": "league"}
    sizes |= {"goal.min_range_m": 0, "goal.max_range_m": 15 * scale, "targets.apart_m": [30 * scale, 0]}
    sizes |= {"boats.start": "annulus", "boats.range_m": [0, 200 * scale], "boats.spacing_m": 3 * contact_m}
    boats = on_circle((0, 0), 12 * scale, np.arange(6) * 50).tolist()
    task, sim = staged(boats, [(0, 0), (0, 900)], overrides=sizes)
    picture = golden.evaders_picture(task, sim.world, sim.behaviour)
    assert np.isfinite(jax.jit(FEATURES["evader-2"].__call__)(picture)).all()
