"""The PettingZoo and Gymnasium environments."""

import pickle
import warnings
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import seacordon
from seacordon import InputError
from seacordon.adapters.packing import Packing
from seacordon.assembly.controllers import assemble
from seacordon.episodes.simulator import sim_observe, sim_reset
from seacordon.registry import FEATURES
from seacordon.scenario.load import load
from seacordon.world.rng import Rng

pytest.importorskip("pettingzoo")
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from pettingzoo.test import parallel_api_test, parallel_seed_test

from seacordon.adapters import as_controller, gym_env, parallel_env, vector_env

SHORT = {"time_limit_s": 4}
LOSING = SHORT | {"boats.lost": 1, "boats.lost_at_s": 1.9}


@pytest.fixture
def no_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


@pytest.mark.parametrize("overrides", [SHORT, LOSING])
def test_pettingzoo_accepts_it(no_warnings, overrides):
    parallel_api_test(parallel_env("encircle-6v2", overrides=overrides), num_cycles=50)
    parallel_seed_test(lambda: parallel_env("encircle-6v2", overrides=overrides))


def test_gymnasium_accepts_it(no_warnings):
    check_env(gym_env("encircle-6v2", overrides=SHORT, render_mode="rgb_array"))


def test_a_lost_boat_terminates_alone_and_the_clock_truncates_the_rest():
    env, endings = parallel_env("encircle-6v2", overrides=LOSING), []
    env.reset(seed=0)
    while env.agents:
        _, _, terminated, truncated, infos = env.step({agent: [0, 0] for agent in env.agents})
        endings.append((sum(terminated.values()), sum(truncated.values())))
    assert endings == [(0, 0)] * 9 + [(1, 0)] + [(0, 0)] * 9 + [(0, 5)]
    assert all(info == {"is_success": False, "ringed": False, "time_s": 4.0} for info in infos.values())
    assert env.state()[: 6 * 9].reshape(6, 9)[:, 7].sum() == 5 and env.state()[-1] == 4.0
    with pytest.raises(InputError, match="reset"):
        env.step({})


@pytest.mark.slow
def test_every_interface_plays_the_same_episode_and_the_vector_keeps_its_last_observation():
    boats, team = parallel_env("encircle-6v2", overrides=SHORT), gym_env("encircle-6v2", overrides=SHORT)
    many = RecordEpisodeStatistics(vector_env("encircle-6v2", 3, overrides=SHORT, render_mode="rgb_array"))
    starts, random = many.reset(seed=4)[0], np.random.default_rng(0)
    np.testing.assert_allclose(team.reset(seed=4)[0], starts[0], atol=1e-4)
    boats.reset(seed=4)
    np.testing.assert_allclose(many.unwrapped.state()[0], boats.state(), atol=1e-4)
    assert starts in many.observation_space and boats.state() in boats.state_space
    for _ in range(20):
        actions = random.uniform(-1, 1, (3, 6, 2)) * 0.2 - [0.7, 0]
        seen, rewards, *_ = boats.step(dict(zip(boats.agents, actions[0], strict=True)))
        observation, reward, *_ = team.step(actions[0].ravel())
        observations, all_rewards, terminated, truncated, info = many.step(actions)
        np.testing.assert_array_equal(np.concatenate(list(seen.values())), observation)
        np.testing.assert_allclose([np.mean(list(rewards.values())), all_rewards[0]], reward, atol=1e-4)
    assert truncated.all() and not terminated.any() and info["episode"]["l"].tolist() == [20] * 3
    np.testing.assert_allclose(info["final_obs"][0], observation, atol=1e-3)
    assert not np.allclose(observations[0], observation, atol=0.1)
    assert [frame.shape for frame in many.render()] == [(480, 480, 3)] * 3


def test_resets_without_a_seed_differ_and_follow_from_the_last_seed():
    env = gym_env("encircle-6v2")
    copy = pickle.loads(pickle.dumps(env))
    first, second = ([own.reset(seed=seed)[0] for seed in (1, None, None)] for own in (env, copy))
    np.testing.assert_array_equal(first, second)
    assert len(np.unique(first, axis=0)) == 3


def test_a_frame_shows_both_teams_and_leaves_the_state_alone():
    env = parallel_env("encircle-6v2", render_mode="rgb_array")
    env.reset(seed=0)
    before, frame = env.state(), env.render()
    assert frame.dtype == np.uint8
    assert all((frame == colour).all(axis=-1).sum() > 50 for colour in [(0, 114, 178), (213, 94, 0)])
    np.testing.assert_array_equal(env.state(), before)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [({"boat_2": [np.nan, 0]}, "NaN"), ({"boat_2": 1.0}, "boat_2 needs"), ({"boat_9": [0, 0]}, "unknown agent")],
)
def test_bad_actions_are_refused(change, complaint):
    env = parallel_env("encircle-6v2")
    env.reset(seed=0)
    with pytest.raises(InputError, match=complaint):
        env.step(dict.fromkeys(env.agents, (0, 0)) | change)


def test_packing_keeps_every_kind_of_array():
    tree = [np.array([True, False]), np.int16(-3), np.uint32(2**32 - 1), np.zeros((0, 2)), np.ones(5000), 1e9]
    packing = Packing.of(tree)
    again = jax.jit(lambda packed: packing.pack(packing.unpack(packed), jnp))(packing.pack(tree, np))
    for found, leaf in zip(packing.unpack(jax.device_get(again)), tree, strict=True):
        np.testing.assert_array_equal(found, leaf, strict=False)


@pytest.mark.parametrize("team", [False, True])
def test_a_policy_is_shown_its_training_observations_and_each_action_reaches_its_own_boat(team):
    def policy(rows):
        return rows.reshape(-1, 36)[:, 2:4].reshape(len(rows), -1)

    task, chain = assemble(load("encircle-6v2").settings, as_controller(policy, "velocity", team=team))
    picture = jax.jit(sim_observe)(task, jax.jit(sim_reset)(task, Rng.of_episodes(0, np.arange(3), "evaluation")))
    view, live = np.asarray(jax.jit(chain.guidance.view)(picture)), np.array([[True, False, True]] * 6)
    given = chain.guidance.decide({}, view, None, live, lambda boat, world: "now")
    expected = np.moveaxis(jax.jit(FEATURES["sight-1"])(picture)[..., 2:4], -1, 0)
    np.testing.assert_allclose(given.values, expected * live, atol=1e-5)
    wrong = replace(chain.guidance, plugin=as_controller(lambda rows: rows).plugin)
    with pytest.raises(InputError, match="Now, the policy <lambda> returned shape"):
        wrong.decide({}, view, None, live, lambda boat, world: "now")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install ".\[adapters\]"'):
        seacordon.adapters.parallel_env  # noqa: B018
