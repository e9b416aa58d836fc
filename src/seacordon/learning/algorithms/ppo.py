"""Proximal policy optimisation (Schulman et al. 2017), with one actor for all boats and a central critic."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Annotated, Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float
from pydantic import Field

from seacordon.learning.algorithms.learner import (
    AbstractLearner,
    Losses,
    Rate,
    Rollout,
    Widths,
    masked_mean,
    value_scale,
)
from seacordon.learning.algorithms.optimiser import Adam, AdamState
from seacordon.learning.algorithms.returns import lambda_returns
from seacordon.policies.memory import Recall
from seacordon.policies.networks import MLP, Dense
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.scenario.fields import Settings, Share
from seacordon.storage.tensors import stored_as

LOG_STD_RANGE = (-3.5, 0.5)
PIECE_ROWS = 1024


class PpoSettings(Settings):
    widths: Widths = [64, 64]
    """The actor's hidden layers."""
    critic_widths: Widths | None = None
    """The critic's hidden layers. Unset: `widths`."""
    memory: Annotated[int, Field(ge=0, le=1024)] = 0
    """Width of an LSTM that the actor and the critic both read; 0 is none. It learns along each rollout."""
    discount: Share = 0.96
    """Discount for each action."""
    trace: Share = 0.85
    """GAE's λ."""
    clip: Rate = 0.25
    """How far the probability ratio may leave 1."""
    epochs: Annotated[int, Field(ge=1, le=100)] = 4
    """Passes over each rollout."""
    minibatches: Annotated[int, Field(ge=1, le=4096)] = 8
    """Updates in each pass."""
    learning_rate: Rate = 2e-3
    """Initial learning rate."""
    half_rate_after: Annotated[int, Field(ge=1)] = 100
    """The rate falls as 1 / (1 + rollouts / this). No schedule depends on `--steps`."""
    entropy: Share = 0.01
    """Weight of the entropy bonus."""
    action_cost: Share = 0.0
    """Weight of the mean action's square, which keeps a correction at zero where it gains nothing."""
    start_std: Rate = 0.4
    """Initial standard deviation of the actions."""


class PpoNetworks(eqx.Module):
    actor: MLP = eqx.field(metadata=stored_as("actor"))
    log_std: Array = eqx.field(metadata=stored_as("log_std"))
    critic: MLP = eqx.field(metadata=stored_as("critic"))
    recall: Recall | None = eqx.field(default=None, metadata=stored_as("recall"))
    critic_readout: Dense | None = eqx.field(default=None, metadata=stored_as("critic_readout"))


class PpoState(eqx.Module):
    networks: PpoNetworks = eqx.field(metadata=stored_as("networks"))
    adam: AdamState = eqx.field(metadata=stored_as("adam"))


class Samples(eqx.Module):
    """One row for each boat at each step or, with a memory, for each boat's whole rollout."""

    view: Float[Array, "row *sequence view"]  # the critic's: the boat's own features, then the fleet's mean
    action: Float[Array, "row *sequence 2"]
    log_probability: Float[Array, " row *sequence"]
    advantage: Float[Array, " row *sequence"]
    value_target: Float[Array, " row *sequence"]
    active: Bool[Array, " row *sequence"]
    first_memory: Float[Array, "row memory"] | None = None
    kept: Bool[Array, "row sequence"] | None = None  # false where an episode begins within the rollout


def central_view(observation: Array, active: Array) -> Array:
    """Each boat's features beside the mean over the fleet, which only the critic sees."""
    weights = active[..., None] / jnp.maximum(active.sum(-1), 1)[..., None, None]
    fleet = (observation * weights).sum(-2, keepdims=True)
    return jnp.concatenate([observation, jnp.broadcast_to(fleet, observation.shape)], axis=-1)


def log_probability(mean: Array, log_std: Array, action: Array) -> Array:
    log_std = jnp.clip(log_std, *LOG_STD_RANGE)
    first, second = jnp.unstack(-0.5 * ((action - mean) * jnp.exp(-log_std)) ** 2 - log_std, axis=-1)
    return first + second - math.log(2 * math.pi)


def _one_step(networks: PpoNetworks, memory: Any, features: Array) -> tuple[Any, Any]:
    """The LSTM's output and its new memory, if there is one."""
    if networks.recall is None:
        return None, None
    outputs, memory = networks.recall.lstm(features[None], memory)
    return outputs[0], memory


def _mean(networks: PpoNetworks, features: Array, remembered: Any) -> Array:
    return networks.actor(features, networks.recall.readout(remembered) if networks.recall else None)


class Ppo(AbstractLearner):
    settings: PpoSettings = eqx.field(static=True)
    features: str = eqx.field(static=True)
    actions: Any = eqx.field(static=True)
    shards: int = eqx.field(static=True, default=1)
    start: PpoPolicy | None = None

    def init(self, key: Array, observation: Array) -> PpoState:
        actor_key, critic_key = jax.random.split(key)
        size, widths = observation.shape[-1], self.settings.widths
        networks = PpoNetworks(
            self.start.network if self.start else MLP.new(actor_key, (size, *widths, 2), 0.01),
            jnp.full(2, math.log(self.settings.start_std), jnp.float32),
            MLP.new(critic_key, (2 * size, *(self.settings.critic_widths or widths), 1), 0.1),
        )
        if width := self.settings.memory:
            recall_key, readout_key = jax.random.split(jax.random.fold_in(key, 2))
            scale = 0.0 if self.start else 1.0  # a starting policy ignores a new memory, and so acts as it did
            recall = (self.start and self.start.recall) or Recall.new(recall_key, networks.actor, width, scale)
            readout = Dense.new(readout_key, width, len(networks.critic.layers[0].bias))
            networks = replace(networks, recall=recall, critic_readout=readout)
        return PpoState(networks, AdamState.new(networks))

    def untrained(self) -> Self:
        return replace(self, start=None)

    def memory(self, observation: Array) -> Array | None:
        return jnp.zeros((*observation.shape[:2], 2 * self.settings.memory)) if self.settings.memory else None

    def act(self, state: PpoState, memory: Any, observation: Array, key: Array) -> tuple[Any, Array, Any]:
        """The extra is the log-probability, and beside it any memory from before the step."""
        remembered, after = _one_step(state.networks, memory, observation)
        mean, log_std = _mean(state.networks, observation, remembered), state.networks.log_std
        action = mean + jnp.exp(jnp.clip(log_std, *LOG_STD_RANGE)) * jax.random.normal(key, mean.shape)
        likelihood = log_probability(mean, log_std, action)
        return after, action, likelihood if memory is None else (likelihood, memory)

    def value(self, networks: PpoNetworks, view: Array, remembered: Any = None) -> Array:
        """The network's output is scaled to the horizon, so that it stays near 1."""
        context = networks.critic_readout(remembered) if networks.critic_readout else None
        return networks.critic(view, context)[..., 0] * value_scale(self.settings.discount)

    def experience(self, state: PpoState, rollout: Rollout) -> Samples:
        """With the advantages of GAE (Schulman et al. 2016, eq. 16)."""
        step, s = rollout.step, self.settings
        likelihood, memories = rollout.extras if s.memory else (rollout.extras, None)
        remembered, after = _one_step(state.networks, memories, rollout.observation)
        next_remembered, _ = _one_step(state.networks, after, step.final_observation)  # before any reset
        view = central_view(rollout.observation, step.active)
        value = self.value(state.networks, view, remembered)
        next_value = self.value(state.networks, central_view(step.final_observation, step.active), next_remembered)
        discount = s.discount * ~step.terminated[..., None]
        gae_lambda = s.trace * ~(step.terminated | step.truncated)[..., None]
        returns = lambda_returns(step.reward, discount, next_value, gae_lambda)
        samples = Samples(view, rollout.action, likelihood, returns - value, returns, step.active)
        if memories is None:
            return jax.tree.map(lambda array: array.reshape(-1, *array.shape[3:]), samples)
        kept = jnp.roll(~(step.terminated | step.truncated), 1, axis=0).at[0].set(True)
        samples = replace(samples, kept=jnp.broadcast_to(kept[..., None], step.active.shape))
        samples = replace(jax.tree.map(lambda array: jnp.moveaxis(array, 0, 2), samples), first_memory=memories[0])
        return jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), samples)

    def loss(self, networks: PpoNetworks, batch: Samples) -> tuple[Array, Losses]:
        """The clipped objective (eq. 7), negated, plus the critic's squared error."""
        if networks.recall:  # whose LSTM wants time in front
            first_memory, sequences = batch.first_memory, replace(batch, first_memory=None)
            batch = jax.tree.map(lambda array: jnp.swapaxes(array, 0, 1), sequences)
        s, active, features = self.settings, batch.active, batch.view[..., : batch.view.shape[-1] // 2]
        remembered = networks.recall.lstm(features, first_memory, batch.kept)[0] if networks.recall else None
        mean = _mean(networks, features, remembered)
        log_ratio = jnp.where(
            active, log_probability(mean, networks.log_std, batch.action) - batch.log_probability, 0.0
        )
        ratio = jnp.exp(jnp.minimum(log_ratio, 10.0))
        centred = batch.advantage - masked_mean(batch.advantage, active)
        gain = centred / jnp.sqrt(masked_mean(centred**2, active) + 1e-8)
        policy = -masked_mean(jnp.minimum(ratio * gain, jnp.clip(ratio, 1 - s.clip, 1 + s.clip) * gain), active)
        error = self.value(networks, batch.view, remembered) - batch.value_target
        critic = masked_mean((error / value_scale(s.discount)) ** 2, active)
        overshoot = masked_mean(
            (jnp.maximum(jnp.abs(mean) - 1.1, 0.0) ** 2).sum(-1), active
        )  # clipped actions give no signal
        loss = policy + 4 * critic + 0.1 * overshoot - s.entropy * networks.log_std.sum()
        loss += s.action_cost * masked_mean((mean**2).sum(-1), active)
        approximate_kl = masked_mean(ratio - 1 - log_ratio, active)
        return loss, {"policy": policy, "critic": critic, "kl": approximate_kl, "std": jnp.exp(networks.log_std).mean()}

    def update(self, state: PpoState, samples: Samples, key: Array) -> tuple[PpoState, Losses]:
        s, rows = self.settings, len(samples.active)
        size = max(rows // s.minibatches, 1)
        adam = Adam(s.learning_rate, s.half_rate_after * s.epochs * s.minibatches, self.shards, largest_norm=1.0)

        def gradient_on(networks: PpoNetworks, index: Array) -> Any:
            return jax.grad(self.loss, has_aux=True)(networks, jax.tree.map(lambda a: a[index], samples))

        # A large minibatch goes through a CPU faster in pieces that stay in its cache.
        piece_rows = max(PIECE_ROWS // math.prod(samples.active.shape[1:]), 1)
        pieces = math.ceil(size / piece_rows) if size > 4 * piece_rows and jax.default_backend() == "cpu" else 1
        size -= size % pieces

        def descend(now: PpoState, index: Array) -> tuple[PpoState, Losses]:
            if pieces > 1:
                found = jax.lax.map(lambda piece: gradient_on(now.networks, piece), index.reshape(pieces, -1))
                gradient, losses = jax.tree.map(lambda each: each.mean(axis=0), found)
            else:
                gradient, losses = gradient_on(now.networks, index)
            return PpoState(*adam.step(now.networks, gradient, now.adam)), losses

        # One shuffle, rolled by a random amount for each epoch: sorting is slow on a CPU.
        shuffle_key, roll_key = jax.random.split(key)
        order, rolls = jax.random.permutation(shuffle_key, rows), jax.random.randint(roll_key, (s.epochs, 1), 0, rows)
        batches = order[(rolls + jnp.arange(s.minibatches * size)) % rows].reshape(-1, size)
        state, losses = jax.lax.scan(descend, replace(state, adam=state.adam.flat()), batches)
        return replace(state, adam=state.adam.shaped_as(state.networks)), jax.tree.map(jnp.mean, losses)

    def policy(self, state: PpoState) -> PpoPolicy:
        return PpoPolicy(state.networks.actor, self.features, self.actions, state.networks.recall)
