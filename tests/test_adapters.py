"""The PettingZoo and Gymnasium environments."""

import copy
import pickle
import subprocess
import sys
import warnings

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
from gymnasium.wrappers.vector import FlattenObservation, NormalizeObservation, RecordEpisodeStatistics
from pettingzoo.test import parallel_api_test, parallel_seed_test

from seacordon.adapters import as_controller, gym_env, one_world, parallel_env, vector_env

SHORT = {"time_limit_s": 4}
LOSING = SHORT | {"boats.lost": 1, "boats.lost_at_s": 1.9}
ROWS = {"features": "neighbours-1", "target_features": "evader-neighbours-1"}


@pytest.fixture
def no_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


CHOICES = [
    {"overrides": SHORT},
    {"overrides": LOSING},
    pytest.param({"overrides": SHORT, "agents": "targets", "against": "slots"}, marks=pytest.mark.slow),
    pytest.param({"overrides": LOSING, "agents": "both"}, marks=pytest.mark.slow),
    pytest.param({"overrides": SHORT, "agents": "both", **ROWS}, marks=pytest.mark.slow),
]


@pytest.mark.parametrize("options", CHOICES)
def test_pettingzoo_accepts_it(no_warnings, options):
    parallel_api_test(parallel_env("encircle-6v2", **options), num_cycles=50)
    parallel_seed_test(lambda: parallel_env("encircle-6v2", **options))
    env = parallel_env("encircle-6v2", **options)
    assert all(seen in env.observation_space(agent) for agent, seen in env.reset()[0].items())


@pytest.mark.parametrize("options", CHOICES)
def test_gymnasium_accepts_it(no_warnings, options):
    check_env(gym_env("encircle-6v2", render_mode="rgb_array", **options))


def test_a_lost_boat_terminates_alone_and_the_clock_truncates_the_rest():
    env, endings = parallel_env("encircle-6v2", overrides=LOSING), []
    env.reset(seed=0)
    while env.agents:
        _, _, terminated, truncated, infos = env.step({agent: [0, 0] for agent in env.agents})
        endings.append((sum(terminated.values()), sum(truncated.values())))
    assert endings == [(0, 0)] * 9 + [(1, 0)] + [(0, 0)] * 9 + [(0, 5)]
    assert all(info == {"is_success": False, "ringed": False, "time_s": 4.0} for info in infos.values())
    assert env.state()[: 6 * 9].reshape(6, 9)[:, 7].sum() == 5 and env.state()[-1] == 4.0
    assert env.step({}) == ({},) * 5  # as SuperSuit's black_death_v3 does
    with pytest.raises(InputError, match="reset"):
        env.step({"boat_0": [0, 0]})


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


@pytest.mark.parametrize("make", [gym_env, parallel_env])
def test_copies_of_an_unseeded_environment_play_different_episodes(make):
    env = make("encircle-6v2")
    env.reset()
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env]
    for each in copies:
        each.reset()
    assert len(np.unique([each.state() for each in copies], axis=0)) == 3


def test_a_copy_in_the_middle_of_an_episode_goes_on_alike():
    env, action = gym_env("encircle-6v2"), np.linspace(-1, 1, 12)
    env.reset(seed=3)
    env.step(action)
    saved = pickle.dumps(env)
    copies = [copy.deepcopy(env)]
    one_world._Programs.cache_clear()  # as in a new process
    copies.append(pickle.loads(saved))
    expected = env.step(action)[0]
    for each in copies:
        np.testing.assert_array_equal(each.step(action)[0], expected)


@pytest.mark.slow
def test_next_step_shows_the_last_state_and_then_spends_a_step_on_the_restart():
    same, waiting = (vector_env(worlds=2, overrides=SHORT, autoreset_mode=mode) for mode in ("SameStep", "NextStep"))
    np.testing.assert_array_equal(same.reset(seed=1)[0], waiting.reset(seed=1)[0])
    actions = np.zeros((2, 12))
    for _ in range(20):
        first, _, _, _, info = same.step(actions)
        last, _, _, truncated, verdicts = waiting.step(actions)
    assert truncated.all() and verdicts["time_s"].tolist() == [4, 4] and waiting.state()[:, -1].tolist() == [4, 4]
    np.testing.assert_allclose(last, np.stack(info["final_obs"]), atol=1e-4)
    again, reward, terminated, truncated, _ = waiting.step(actions)
    np.testing.assert_allclose(again, first, atol=1e-4)
    assert not (reward.any() or terminated.any() or truncated.any())
    wrapped = NormalizeObservation(FlattenObservation(waiting))
    wrapped.reset(seed=[1, None])
    assert np.isfinite(wrapped.step(actions)[0]).all()


@pytest.mark.slow
def test_a_seed_for_each_world_starts_the_episode_of_one_environment_and_a_mask_restarts_only_its_worlds():
    many, one = vector_env(worlds=2, overrides=SHORT), gym_env(overrides=SHORT)
    np.testing.assert_allclose(many.reset(seed=[7, 2])[0], [one.reset(seed=7)[0], one.reset(seed=2)[0]], atol=1e-4)
    stepped = many.step(np.zeros((2, 12)))[0]
    observations, _ = many.reset(options={"reset_mask": np.array([False, True])})
    np.testing.assert_allclose(observations[0], stepped[0], atol=1e-5)
    assert many.state()[:, -1] == pytest.approx([0.2, 0])
    with pytest.raises(InputError, match="one for each of the 2 worlds"):
        many.reset(seed=[1, 2, 3])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_forked_workers_run_if_jax_has_not_started_and_otherwise_say_to_spawn():
    program = """if True:
        import multiprocessing, gymnasium, seacordon

        def workers():
            name = "seacordon.adapters.gym:seacordon/Team-v0"
            return gymnasium.make_vec(name, 2, "async", vector_kwargs={"context": "fork"})

        print(workers().reset(seed=0)[0].shape)
        seacordon.adapters.gym_env().reset()
        pool = multiprocessing.get_context("fork").Pool(1)
        for job in (workers().reset, lambda: pool.apply(seacordon.run, ["ring-3v1"])):
            try:
                job()
            except seacordon.InputError as error:
                print(error)
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=600)
    assert "(2, 216)" in done.stdout and done.stdout.count("Start workers with spawn") == 2, done.stderr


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
    wrong = as_controller(lambda rows: rows, team=team)
    with pytest.raises(InputError, match="Now, the policy <lambda> returned shape"):
        wrong.decide({}, view, None, live, lambda boat, world: "now")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install ".\[adapters\]"'):
        seacordon.adapters.parallel_env  # noqa: B018
