"""`seacordon.make`: shapes, resets, time-outs and batch invariance."""

import subprocess
import sys
from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from staging import on_circle, staged

import seacordon
from seacordon.episodes.simulator import sim_step
from seacordon.episodes.tally import Tally
from seacordon.episodes.verdict import verdict
from seacordon.scenario.load import load
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs

SHORT = {"time_limit_s": 4}


def roll(worlds, steps, seed=0, overrides=None, action=(-0.95, 0.2)):
    env = seacordon.make("encircle-6v2", worlds=worlds, overrides=overrides, stop_at_contact=True)
    state, first = env.reset(seed=seed)
    taken = []
    for _ in range(steps):
        state, step = env.step(state, jnp.broadcast_to(jnp.array(action), (worlds, 6, 2)))
        taken.append(step)
    return first, jax.tree.map(lambda *parts: np.stack(parts), *taken)


def test_shapes_and_named_terms():
    first, steps = roll(7, 2)
    assert first.shape == steps.observation.shape[1:] == steps.final_observation.shape[1:] == (7, 6, 36)
    assert steps.reward.shape == steps.active.shape == (2, 7, 6)
    assert steps.terminated.shape == steps.truncated.shape == (2, 7)
    assert np.allclose(sum(steps.terms.values()), steps.reward, atol=1e-6)


def test_a_time_out_truncates_and_keeps_the_final_observation():
    (first, short), (_, long) = roll(7, 61, overrides=SHORT), roll(7, 20)
    assert np.flatnonzero(short.truncated.all(axis=1)).tolist() == [19, 39, 59]
    assert not short.terminated.any()
    assert np.array_equal(short.final_observation[:20], long.final_observation)
    assert np.allclose(long.observation, long.final_observation, atol=1e-5)
    starts = np.stack([first, *short.observation[19::20]])
    assert not starts[..., 4:8].any()  # at rest again
    assert len(np.unique(starts[:, :, 0, 1])) == 4 * 7


def test_a_seed_decides_everything_through_resets():
    once, again, other = (roll(7, 45, seed, SHORT)[1].observation for seed in (3, 3, 4))
    assert np.array_equal(once, again)
    assert not np.isclose(once[-1], other[-1])[..., 1].any()


@pytest.mark.slow
def test_a_world_is_the_same_in_any_batch_whatever_the_others_do():
    rush = {"action": (0.0, 0.0), "overrides": {"boats.box_m": 25.0}}
    (few_first, few), (many_first, many) = roll(7, 25, **rush), roll(128, 25, **rush)
    assert 0 < many.terminated.any(axis=0).sum() < 128
    assert np.allclose(few_first, many_first[:7], atol=1e-5)
    assert np.array_equal(few.terminated, many.terminated[:, :7])
    assert np.allclose(few.observation, many.observation[:, :7], atol=2e-3)


def with_world(state, **changes):
    return eqx.tree_at(lambda state: state.env.sim.world, state, replace(state.env.sim.world, **changes))


def test_a_world_is_the_same_at_any_place_in_its_batch():
    env = seacordon.make("encircle-6v2", worlds=7, stop_at_contact=True)
    state, actions = env.reset(seed=0)[0], np.full((7, 6, 2), -0.9)
    moved = jax.tree.map(lambda array: np.roll(array, 3, axis=-1), state)
    for _ in range(50):
        (state, step), (moved, other) = env.step(state, actions), env.step(moved, actions)
    assert np.allclose(np.roll(step.observation, 3, axis=0), other.observation, atol=1e-3)


def test_a_ring_in_the_last_step_terminates():
    env = seacordon.make("encircle-6v2", worlds=7, overrides=SHORT, stop_at_contact=True)
    state = env.reset(seed=0)[0]
    world, teams = state.env.sim.world, np.asarray(state.env.sim.teams.target)[0, :, 0]
    places, targets = np.array(world.boats.position.stacked()), world.targets.position.stacked()[0, :, 0]
    for target in (0, 1):
        places[0, teams == target, 0] = on_circle(targets[target], 12.5, [0, 120, 240])
    boats = replace(world.boats, position=Vec(*np.moveaxis(places, -1, 0)))
    step = env.step(with_world(state, boats=boats, steps=world.steps + 19), np.full((7, 6, 2), -1.0))[1]
    assert step.terminated.tolist() == step.ending.success.tolist() == [True] + [False] * 6
    assert step.truncated.tolist() == [False] + [True] * 6


def test_a_breach_in_the_step_of_the_last_ring_is_a_failure_for_training_and_evaluation_alike():
    overrides = {"asset.breach_m": 10, "disturbance": False}
    boats = np.concatenate([on_circle(centre, 12.5, [0, 120, 240]) for centre in ((9, 0), (200, 0))])
    task, sim = staged(boats, [(9, 0), (200, 0)], overrides=overrides)
    env = seacordon.make("encircle-6v2", worlds=1, overrides=overrides)
    state = eqx.tree_at(lambda state: state.env.sim, env.reset(0)[0], jax.tree.map(lambda array: array[None], sim))
    step = env.step(state, np.broadcast_to([-1.0, 0.0], (1, 6, 2)))[1]
    assert step.terminated and (step.terms["ringed"] > 0).all() and (step.terms["breach"] < 0).all()
    assert not step.ending.success and not step.ending.ringed

    rest = jnp.zeros((6, 1))
    after, events = jax.jit(sim_step)(task, sim, Inputs(rest, rest))
    tally = Tally.start(task.physics, sim.world).after(task.physics, sim, after, events, rest > 0)
    assert verdict(load("encircle-6v2", overrides).settings, tally, 0) == (
        "breach",
        "Target 1 reached the asset at 0.2 s.",
    )


@pytest.mark.slow
def test_a_repeated_action_earns_what_its_steps_do_and_stops_at_the_end():
    """Episodes last 7 control steps, so the second action of 5 is cut short."""
    actions = np.full((7, 6, 2), -0.9)
    envs = [seacordon.make("encircle-6v2", 7, overrides={"time_limit_s": 1.4}, hold_s=hold) for hold in (0.0, 1.0)]
    single, repeated = (
        jax.lax.scan(lambda state, _, env=env: env.step(state, actions), env.reset(0)[0], length=length)[1]
        for env, length in zip(envs, (7, 2), strict=True)
    )
    assert np.allclose(repeated.reward, [single.reward[:5].sum(0), single.reward[5:].sum(0)], atol=1e-4)
    assert np.allclose(repeated.ending.time_s.T, [1.0, 1.4]) and repeated.truncated.T.tolist() == [[False, True]] * 7
    assert np.allclose(repeated.final_observation[1], single.final_observation[6], atol=1e-3)


NOISY = """
import numpy as np, seacordon
env = seacordon.make("guard-6v2", worlds=3, actions="velocity", overrides={"time_limit_s": 4})
def seen(seed):
    state, observations = env.reset(seed=seed)[0], []
    for _ in range(14):
        state, step = env.step(state, np.full((3, 6, 2), 0.5))
        observations.append(step.observation)
    return np.array(observations)
"""


@pytest.fixture(scope="module")
def noisy():
    """With wind, current, sensor noise and trackers, and a reset after every four steps."""
    exec(NOISY, names := {})
    return names


@pytest.mark.slow
def test_another_process_meets_the_same_weather_and_noise_through_resets(noisy, tmp_path):
    subprocess.run([sys.executable, "-c", NOISY + "np.save('seen.npy', seen(3))"], cwd=tmp_path, check=True)
    assert np.array_equal(np.load(tmp_path / "seen.npy"), noisy["seen"](3))
    assert (noisy["seen"](3) != noisy["seen"](4)).any(axis=-1).all()


def test_a_world_that_ends_early_starts_afresh_and_disturbs_no_other(noisy):
    env, actions = noisy["env"], np.full((3, 6, 2), 0.5)
    states = [env.reset(seed=0)[0]]
    for _ in range(4):
        states.append(env.step(states[-1], actions)[0])
    early, step = env.step(with_world(states[1], steps=states[1].env.sim.world.steps.at[..., 1].set(3)), actions)
    assert step.truncated.tolist() == [False, True, False]
    for found, undisturbed, restarted in zip(*map(jax.tree.leaves, (early, states[2], states[4])), strict=True):
        assert np.array_equal(np.asarray(found)[..., ::2], np.asarray(undisturbed)[..., ::2])
        assert np.allclose(np.asarray(found)[..., 1], np.asarray(restarted)[..., 1], atol=1e-4)


def test_a_lost_boat_is_inactive_and_unrewarded():
    _, steps = roll(7, 12, overrides={"boats.lost": 1, "boats.lost_at_s": 1})
    assert steps.active[0].all() and (steps.active[-1].sum(axis=1) == 5).all()
    assert not steps.reward[~steps.active].any()


@pytest.mark.slow
def test_velocity_actions_under_scan():
    env = seacordon.make("encircle-6v2", worlds=4, actions="velocity", hold_s=1.0, overrides={"disturbance": False})
    towards = jnp.broadcast_to(jnp.array([0.5, 0.0]), (4, 6, 2))
    steps = jax.jit(lambda: jax.lax.scan(lambda state, _: env.step(state, towards), env.reset(0)[0], length=20)[1])()
    assert steps.ending.time_s[-1] == pytest.approx(20)
    assert steps.observation[10:, ..., 4].mean() * 2.5 == pytest.approx(5 * 0.5 * 0.75, rel=0.005)


def test_bad_arguments():
    with pytest.raises(seacordon.InputError, match="Did you mean 'thrust'"):
        seacordon.make("encircle-6v2", actions="trust")
    with pytest.raises(seacordon.InputError, match="worlds"):
        seacordon.make("encircle-6v2", worlds=0)
    with pytest.raises(seacordon.InputError, match=r"\(7, 6, 2\), not \(6, 7, 2\)"):
        seacordon.make("encircle-6v2", worlds=7).step(None, np.zeros((6, 7, 2)))
