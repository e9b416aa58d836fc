"""PPO with a memory. `test_period.py` shows that its policies act in use as they did in training."""

import functools
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy
from probes import CUE, LENGTH, TIME_OUT

import seacordon
from seacordon.learning import trainer
from seacordon.learning.algorithms.learner import Collector, collect
from seacordon.learning.algorithms.ppo import Ppo, PpoSettings
from seacordon.learning.runner import Runner
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.policies.recurrent import Lstm
from seacordon.policies.weights import SHIPPED, load_policy, save_policy
from seacordon.studies.train import Request
from seacordon.targets.learned import load_evader

KEY = jax.random.key(0)
ROLLOUT = 4 * LENGTH + 1  # so that rollouts begin at every point of an episode


@functools.cache
def trained(probe, memory):
    settings = PpoSettings(widths=[16], memory=memory, discount=0.9, epochs=2, minibatches=2, learning_rate=0.01)
    ppo = Ppo(settings, "sight-1", "velocity")

    def turn(carry, key):
        state, collector = carry
        collector, rollout = collect(probe, ppo, state, collector, key, ROLLOUT)
        cue_repeated = jnp.sign(rollout.step.reward).mean() * LENGTH
        return (ppo.update(state, ppo.experience(state, rollout), key)[0], collector), cue_repeated

    env, observation = probe.reset(0, None)
    start = ppo.init(KEY, observation), Collector(env, observation, ppo.memory(observation))
    (state, collector), scores = jax.lax.scan(turn, start, jax.random.split(KEY, 301))
    return ppo, state, collector, scores[-60:].mean()


@pytest.mark.slow
def test_a_cue_is_recalled_with_a_memory_and_not_without():
    assert trained(CUE, 8)[3] > 0.9
    assert abs(trained(CUE, 0)[3]) < 0.1


@pytest.mark.slow
def test_a_time_out_bootstraps_from_the_memory_before_the_reset():
    ppo, state, collector, _ = trained(TIME_OUT, 8)
    samples = ppo.experience(state, collect(TIME_OUT, ppo, state, collector, KEY, ROLLOUT)[1])
    assert np.allclose(samples.value_target, 10, rtol=0.03)


@pytest.mark.slow
def test_a_replayed_rollout_gives_the_probabilities_and_values_that_were_found():
    ppo, state, collector, _ = trained(CUE, 8)
    assert np.abs(collector.memory).max() > 0.1  # it starts in the middle of an episode
    samples = ppo.experience(state, collect(CUE, ppo, state, collector, KEY, ROLLOUT)[1])
    losses = ppo.loss(state.networks, replace(samples, value_target=samples.value_target - samples.advantage))[1]
    assert losses["kl"] < 1e-7 and losses["critic"] < 1e-10


def test_the_gradient_through_resets_is_that_of_single_steps():
    lstm, inputs, first = Lstm.new(KEY, 3, 4, True), jax.random.normal(KEY, (6, 5, 3)), jax.random.normal(KEY, (5, 8))
    kept = jax.random.bernoulli(KEY, 0.6, (6, 5))

    def stepwise(lstm, inputs, memory, kept):
        def step(memory, now):
            output, memory = lstm(now[0][None], memory * now[1][:, None])
            return memory, output[0]

        return jax.lax.scan(step, memory, (inputs, kept))[::-1]

    def found(run):
        def score(*arguments):
            return sum(jnp.sin(3 * part).sum() for part in run(*arguments, kept))

        return jax.tree.leaves(jax.jit(jax.value_and_grad(score, (0, 1, 2)))(lstm, inputs, first))

    for whole, single in zip(found(Lstm.__call__), found(stepwise), strict=True):
        np.testing.assert_allclose(whole, single, atol=1e-4)


def job_of(folder, **settings):
    return Request.checked("encircle-6v2", "ppo", None, {"train": settings}, False).job(folder, 0)[0]


def test_a_memory_that_is_added_changes_no_action_at_first(tmp_path):
    job = job_of(tmp_path, start="learned", ppo={"memory": 8})
    learner = job.method.runners(job.scenario, job.settings)[0].learner
    before = load_policy(SHIPPED / "learned.skiff.safetensors")[0].network
    features = jax.random.normal(KEY, (6, 2, before.layers[0].weight.shape[1]))
    policy = learner.policy(learner.init(KEY, features))
    memory, action = policy.recall.act(policy.network, policy.first_memory((6, 2)) + 0.5, features)
    assert np.array_equal(action, before(features)) and not np.allclose(memory, 0.5)


def test_an_evader_goes_on_from_another_and_gains_a_memory(tmp_path):
    overrides = {"train": {"start": "learned", "against": "pursuit", "ppo.memory": 8}}
    job = Request.checked("encircle-6v2", "evader", None, overrides, False).job(tmp_path, 0)[0]
    learner, features = job.method.runners(job.scenario, job.settings)[0].learner, jax.random.normal(KEY, (2, 3, 46))
    policy = job.policy([learner.policy(learner.init(KEY, features))])
    action = policy.action(policy.first_memory((2, 3)) + 0.5, features)[1]
    assert np.array_equal(action, load_evader(SHIPPED / "targets.learned.safetensors").network(features))
    with pytest.raises(seacordon.InputError, match=r"train\.start: .* steers boats"):
        seacordon.train(
            "encircle-6v2", "evader", out=tmp_path, overrides={"train.start": str(SHIPPED / "learned.safetensors")}
        )


def test_a_starting_policy_brings_its_memory(tmp_path):
    policy = PpoPolicy.new(KEY, features="sight-1", actions="velocity", widths=[8], memory=4)
    save_policy(path := tmp_path / "start", policy, {}, {})
    job = job_of(tmp_path, start=str(path))
    learner = job.method.runners(job.scenario, job.settings)[0].learner
    assert jax.tree.all(jax.tree.map(np.array_equal, learner.policy(learner.init(KEY, jnp.zeros((2, 6, 36)))), policy))
    for width in (0, 8):
        with pytest.raises(seacordon.InputError, match=rf"train\.ppo\.memory is {width}, but .* has 4"):
            job_of(tmp_path, start=str(path), ppo={"memory": width})


@pytest.mark.parametrize("method", ["ppo", "evader"])
@pytest.mark.slow
def test_training_resumes_exactly_and_its_policy_plays(method, tmp_path, monkeypatch):
    """The boats train in a mix, whose fleets differ in size."""
    compiled = {}  # the three runs share their programs, which hold no state
    monkeypatch.setattr(trainer, "Runner", lambda spec, n, *rest: compiled.setdefault(n, Runner(spec, n, *rest)))
    (mix := tmp_path / "mix.toml").write_text('[[family]]\nscenario = "encircle-6v2"\nset.boats.count = 7')
    settings = {"worlds": 4, "rollout": 4, "shards": 1, "ppo": {"widths": [8], "memory": 4, "minibatches": 2}}
    settings |= {"mix": str(mix)} if method == "ppo" else {"against": "pursuit"}
    short = {"time_limit_s": 7}

    def train(name, steps):
        overrides = short | {"train": settings}
        return seacordon.train(
            "encircle-6v2", method, out=tmp_path / name, steps=steps, resume=True, overrides=overrides
        )

    train("halves", 320)
    halves, whole = train("halves", 640), train("whole", 640)
    first, second = (safetensors.numpy.load_file(run.folder / "checkpoint.safetensors") for run in (halves, whole))
    assert first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)
    assert first["learners.main.adam.variance.recall.lstm.feedback"].any()
    if method == "ppo":
        episode = seacordon.run("encircle-6v2", whole, overrides=short)
    else:
        assert load_evader(whole.folder).design()["memory"] == 4
        targets = {"behaviour": "learned", "policy": [whole, SHIPPED / "targets.learned.safetensors"]}
        episode = seacordon.run("encircle-6v2", "pursuit", overrides=short | {"targets": targets})
    assert np.isfinite(episode.log["boat_state"]).all() and np.isfinite(episode.log["target_position"]).all()
