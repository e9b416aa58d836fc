"""Proximal policy optimisation (Schulman et al. 2017), with one actor for all boats and a central critic."""

from __future__ import annotations

import math
from typing import Annotated, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array
from pydantic import Field

from seacordon.control.networks import Perceptron
from seacordon.control.policy import FeedForwardPolicy
from seacordon.learning.learner import AbstractLearner, Rollout, masked_mean, value_scale
from seacordon.runtime import mean_over_shards
from seacordon.scenario.fields import Share, Table

LOG_STD_RANGE = (-3.5, 0.5)
PIECE_ROWS = 1024
Rate = Annotated[float, Field(gt=0, le=1)]
Widths = Annotated[list[Annotated[int, Field(ge=1, le=1024)]], Field(min_length=1, max_length=8)]


class PpoSettings(Table):
    widths: Widths = [64, 64]
    critic_widths: Widths | None = None  # by default, `widths`
    discount: Share = 0.96  # for each action
    trace: Share = 0.85  # GAE's lambda
    clip: Rate = 0.25
    epochs: Annotated[int, Field(ge=1, le=100)] = 4
    minibatches: Annotated[int, Field(ge=1, le=4096)] = 8
    learning_rate: Rate = 2e-3
    half_rate_after: Annotated[int, Field(ge=1)] = (
        100  # rollouts; no schedule depends on --steps, so a run can be extended
    )
    entropy: Share = 0.01
    start_std: Rate = 0.4


class Networks(eqx.Module):
    actor: Perceptron
    log_std: Array
    critic: Perceptron


class PpoState(eqx.Module):
    networks: Networks
    optimiser: Any


class Samples(eqx.Module):
    """One row for each boat at each step."""

    view: Array  # the critic's: the boat's own features, then the fleet's mean
    action: Array
    log_probability: Array
    advantage: Array
    value_target: Array
    active: Array


def central_view(observation: Array, active: Array) -> Array:
    """Each boat's features beside the mean over the fleet, which only the critic sees."""
    weights = active[..., None] / jnp.maximum(active.sum(-1), 1)[..., None, None]
    fleet = (observation * weights).sum(-2, keepdims=True)
    return jnp.concatenate([observation, jnp.broadcast_to(fleet, observation.shape)], axis=-1)


def log_probability(mean: Array, log_std: Array, action: Array) -> Array:
    log_std = jnp.clip(log_std, *LOG_STD_RANGE)
    first, second = jnp.unstack(-0.5 * ((action - mean) * jnp.exp(-log_std)) ** 2 - log_std, axis=-1)
    return first + second - math.log(2 * math.pi)


def advantages(
    reward: Array, value: Array, next_value: Array, terminated: Array, ended: Array, discount: float, trace: float
) -> Array:
    """GAE (Schulman et al. 2016, eq. 16) over the first axis. A time-out bootstraps, and any ending cuts the trace."""
    surprise = reward + discount * next_value * ~terminated - value

    def back(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        advantage = now[0] + discount * trace * later * ~now[1]
        return advantage, advantage

    return jax.lax.scan(back, jnp.zeros_like(surprise[0]), (surprise, ended), reverse=True)[1]


class Ppo(AbstractLearner):
    settings: PpoSettings = eqx.field(static=True)
    features: str = eqx.field(static=True)
    actions: Any = eqx.field(static=True)
    first_actor: Perceptron | None = None

    def _optimiser(self) -> optax.GradientTransformation:
        s = self.settings
        half_life = s.half_rate_after * s.epochs * s.minibatches
        adam = optax.adam(lambda updates: s.learning_rate / (1 + updates / half_life), b2=0.99)
        return optax.flatten(optax.chain(optax.clip_by_global_norm(1.0), adam))

    def init(self, key: Array, observation: Array) -> PpoState:
        actor_key, critic_key = jax.random.split(key)
        size, widths = observation.shape[-1], self.settings.widths
        networks = Networks(
            self.first_actor or Perceptron.new(actor_key, (size, *widths, 2), 0.01),
            jnp.full(2, math.log(self.settings.start_std), jnp.float32),
            Perceptron.new(critic_key, (2 * size, *(self.settings.critic_widths or widths), 1), 0.1),
        )
        return PpoState(networks, self._optimiser().init(networks))

    def act(self, state: PpoState, memory: None, observation: Array, key: Array) -> tuple[None, Array, Array]:
        mean, log_std = state.networks.actor(observation), state.networks.log_std
        action = mean + jnp.exp(jnp.clip(log_std, *LOG_STD_RANGE)) * jax.random.normal(key, mean.shape)
        return None, action, log_probability(mean, log_std, action)

    def value(self, networks: Networks, view: Array) -> Array:
        """The network's output is scaled to the horizon, so that it stays near 1."""
        return networks.critic(view)[..., 0] * value_scale(self.settings.discount)

    def samples(self, state: PpoState, rollout: Rollout) -> Samples:
        step, s = rollout.step, self.settings
        view = central_view(rollout.observation, step.active)
        value = self.value(state.networks, view)
        next_value = self.value(state.networks, central_view(step.final_observation, step.active))
        terminated, ended = step.terminated[..., None], (step.terminated | step.truncated)[..., None]
        advantage = advantages(step.reward, value, next_value, terminated, ended, s.discount, s.trace)
        samples = Samples(view, rollout.action, rollout.notes, advantage, advantage + value, step.active)
        return jax.tree.map(lambda array: array.reshape(-1, *array.shape[3:]), samples)

    def loss(self, networks: Networks, batch: Samples) -> tuple[Array, dict[str, Array]]:
        """The clipped objective (eq. 7), negated, plus the critic's squared error."""
        s, active = self.settings, batch.active
        mean = networks.actor(batch.view[:, : batch.view.shape[1] // 2])
        log_ratio = jnp.where(
            active, log_probability(mean, networks.log_std, batch.action) - batch.log_probability, 0.0
        )
        ratio = jnp.exp(jnp.minimum(log_ratio, 10.0))
        centred = batch.advantage - masked_mean(batch.advantage, active)
        gain = centred / jnp.sqrt(masked_mean(centred**2, active) + 1e-8)
        policy = -masked_mean(jnp.minimum(ratio * gain, jnp.clip(ratio, 1 - s.clip, 1 + s.clip) * gain), active)
        critic = masked_mean(
            ((self.value(networks, batch.view) - batch.value_target) / value_scale(self.settings.discount)) ** 2, active
        )
        overshoot = masked_mean(
            (jnp.maximum(jnp.abs(mean) - 1.1, 0.0) ** 2).sum(-1), active
        )  # clipped actions give no signal
        loss = policy + 4 * critic + 0.1 * overshoot - s.entropy * networks.log_std.sum()
        drift = masked_mean(ratio - 1 - log_ratio, active)
        return loss, {"policy": policy, "critic": critic, "kl": drift, "std": jnp.exp(networks.log_std).mean()}

    def update(self, state: PpoState, rollout: Rollout, key: Array) -> tuple[PpoState, dict[str, Array]]:
        return self.improve(state, self.samples(state, rollout), key)

    def improve(self, state: PpoState, samples: Samples, key: Array) -> tuple[PpoState, dict[str, Array]]:
        s, rows = self.settings, len(samples.active)
        size = max(rows // s.minibatches, 1)

        def gradient_on(networks: Networks, index: Array) -> Any:
            return jax.grad(self.loss, has_aux=True)(networks, jax.tree.map(lambda a: a[index], samples))

        # A large minibatch goes through a CPU faster in pieces that stay in its cache.
        in_pieces = size > 4 * PIECE_ROWS and size % PIECE_ROWS == 0 and jax.default_backend() == "cpu"

        def descend(now: PpoState, index: Array) -> tuple[PpoState, dict[str, Array]]:
            if in_pieces:
                pieces = jax.lax.map(lambda piece: gradient_on(now.networks, piece), index.reshape(-1, PIECE_ROWS))
                gradient, losses = jax.tree.map(lambda each: each.mean(axis=0), pieces)
            else:
                gradient, losses = gradient_on(now.networks, index)
            change, optimiser = self._optimiser().update(mean_over_shards(gradient), now.optimiser)
            return PpoState(eqx.apply_updates(now.networks, change), optimiser), losses

        # One shuffle, rolled by a random amount for each epoch: sorting is slow on a CPU.
        shuffle_key, roll_key = jax.random.split(key)
        order, rolls = jax.random.permutation(shuffle_key, rows), jax.random.randint(roll_key, (s.epochs, 1), 0, rows)
        batches = order[(rolls + jnp.arange(s.minibatches * size)) % rows].reshape(-1, size)
        state, losses = jax.lax.scan(descend, state, batches)
        return state, jax.tree.map(jnp.mean, losses)

    def policy(self, state: PpoState) -> FeedForwardPolicy:
        return FeedForwardPolicy(state.networks.actor, self.features, self.actions)
