"""Multi-agent soft actor-critic with LSTMs: Eq 18-25 of the encirclement paper."""

from __future__ import annotations

import math
from typing import Annotated, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from pydantic import Field

from seacordon.control.features import FEATURES
from seacordon.control.recurrent import Actor, Dense, Head, Lstm, RecurrentPolicy, act_as_fleet, copies_of, only_copy
from seacordon.learning.learner import AbstractLearner, Rollout, masked_mean, value_scale
from seacordon.learning.ppo import Rate, Widths
from seacordon.learning.replay import Replay, Windows
from seacordon.runtime import mean_over_shards
from seacordon.scenario.fields import Share, Table

LOG_STD_RANGE = (-4.0, 1.0)
_ADAM = optax.scale_by_adam(b2=0.99)


class SacSettings(Table):
    recurrent: bool = True  # false puts a plain layer in place of each LSTM
    shared: bool = True  # one actor and one pair of critics for all boats, or their own for each
    lstm_width: Annotated[int, Field(ge=1, le=1024)] = 32
    widths: Widths = [64, 64]
    discount: Share = 0.99  # for each action
    trace: Share = 0.95  # λ of the return along a window; 0 is the one-step target of Eq 22
    window: Annotated[int, Field(ge=1, le=256)] = 8  # steps
    windows: Annotated[int, Field(ge=1, le=4096)] = 8  # in each update, each with every boat
    updates: Annotated[int, Field(ge=1, le=4096)] = 32  # after each rollout
    capacity: Annotated[int, Field(ge=1, le=10**8)] = 200_000  # of the replay, in steps summed over worlds
    critic_rate: Rate = 2e-3
    actor_rate: Rate = 1e-3
    temperature_rate: Rate = 1e-3
    half_rate_after: Annotated[int, Field(ge=0)] = 15_000  # updates; 0 keeps the rates as they are
    soft_update: Rate = 0.03  # of the target critics, in Eq 23
    averaging: Rate = 0.001  # how fast the stored policy follows the actor, whose skill swings from update to update
    start_temperature: Rate = 0.01
    entropy: Annotated[float, Field(ge=-10, le=1)] = -2.0  # H_d


class Critic(eqx.Module):
    """Eq 25. The LSTMs read the whole fleet, so they run once for a world, and only the head runs for each boat.

    `joining` has outputs of its own for each boat that the critic serves, to pick out that boat's history.
    """

    observations: Lstm
    actions: Lstm
    joining: Dense
    head: Head

    @staticmethod
    def new(key: Array, boats: int, features: int, s: SacSettings) -> Critic:
        keys = jax.random.split(key, 4)
        return Critic(
            Lstm.new(keys[0], boats * features, s.lstm_width, s.recurrent),
            Lstm.new(keys[1], boats * 2, s.lstm_width, s.recurrent),
            Dense.new(keys[2], 2 * s.lstm_width, s.widths[0] * (boats if s.shared else 1), 0.1),
            Head.new(keys[3], (features + boats * 2, *s.widths, 1)),
        )

    def context(self, observations: Array, earlier_actions: Array) -> Array:
        """What the fleet has seen up to each step and done before it. The inputs are `[time, window, boat, ...]`."""
        seen, done = (
            lstm(history.reshape(*history.shape[:2], -1))[0]
            for lstm, history in ((self.observations, observations), (self.actions, earlier_actions))
        )
        joined = self.joining(jnp.concatenate([seen, done], axis=-1))
        return joined.reshape(*joined.shape[:2], -1, len(self.head.layers[0].bias))


class Networks(eqx.Module):
    """Arrays lead with the copy: one for all boats, or one for each."""

    actors: Actor
    critics: tuple[Critic, Critic]
    log_temperature: Array


class Learned(eqx.Module):
    networks: Networks
    target_critics: tuple[Critic, Critic]
    averaged_actors: Actor
    optimiser: Any
    updates: Array


class SacState(eqx.Module):
    learned: Learned
    replay: Replay


def squashed_sample(outputs: Array, noise: Array) -> tuple[Array, Array]:
    """Eq 18: an action in [-1, 1]² from an actor's outputs, and its log-density."""
    low, high = LOG_STD_RANGE
    log_std = low + (high - low) * jax.nn.sigmoid(outputs[..., 2:] + 1.0)
    drawn = outputs[..., :2] + jnp.exp(log_std) * noise
    log_slope = 2 * (math.log(2) - drawn - jax.nn.softplus(-2 * drawn))  # of tanh, finite where it saturates
    first, second = jnp.unstack(-0.5 * noise**2 - log_std - log_slope, axis=-1)
    return jnp.tanh(drawn), first + second - math.log(2 * math.pi)


def soft_returns(windows: Windows, next_value: Array, next_bonus: Array, discount: float, trace: float) -> Array:
    """Eq 22, carried along each window as a λ-return. A true end stops it; any other end bootstraps."""
    steps, goes_on = windows.steps, jnp.concatenate([windows.valid[1:], jnp.zeros_like(windows.valid[:1])])
    onward, follow = discount * ~steps.terminated[..., None], trace * goes_on[..., None]

    def back(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        return (now[0] + now[1] * later,) * 2

    known = steps.reward + onward * (next_bonus + (1 - follow) * next_value)
    return jax.lax.scan(back, jnp.zeros_like(known[0]), (known, onward * follow), reverse=True, unroll=8)[1]


def _others(actions: Array) -> Array:
    """For each boat, the actions of the boats after it in turn, `[..., boat, 2 (boats - 1)]`."""
    boats = actions.shape[-2]
    order = (np.arange(boats)[:, None] + np.arange(1, boats)) % boats
    return actions[..., order, :].reshape(*actions.shape[:-1], -1)


def _context(critics: Critic, observations: Array, earlier_actions: Array) -> Array:
    """`[time, window, boat, width]`."""
    if len(critics.joining.bias) == 1:
        return only_copy(critics).context(observations, earlier_actions)
    return jax.vmap(Critic.context, (0, None, None), 2)(critics, observations, earlier_actions)[:, :, :, 0]


def _value(critics: Critic, context: Array, view: Array) -> Array:
    """`[time, window, boat]`."""
    if len(critics.joining.bias) == 1:
        return only_copy(critics).head(view, context)[..., 0]
    return jax.vmap(Head.__call__, (0, 2, 2), 2)(critics.head, view, context)[..., 0]


class Sac(AbstractLearner):
    settings: SacSettings = eqx.field(static=True)
    features: str = eqx.field(static=True)
    actions: Any = eqx.field(static=True)
    slots: int = eqx.field(static=True)  # steps of each world in the replay
    windows: int = eqx.field(static=True)  # on each shard

    def init(self, key: Array, observation: Array) -> SacState:
        s, (_, boats, size), keys = self.settings, observation.shape, jax.random.split(key, 3)
        copies = 1 if s.shared else boats
        actors = copies_of(lambda own: Actor.new(own, size, s.lstm_width, s.widths, s.recurrent), keys[0], copies)
        first, second = (copies_of(lambda own: Critic.new(own, boats, size, s), twin, copies) for twin in keys[1:])
        networks = Networks(actors, (first, second), jnp.full(copies, math.log(s.start_temperature), jnp.float32))
        learned = Learned(networks, networks.critics, actors, _ADAM.init(networks), jnp.int32(0))
        return SacState(learned, self._empty_replay(observation))

    def _empty_replay(self, observation: Array) -> Replay:
        action, memory = jnp.zeros((*observation.shape[:2], 2)), self.memory(observation)
        return Replay.new(self.slots, observation.astype(jnp.float16), action, memory.astype(jnp.float16))

    def check_size(self, worlds: int, boats: int) -> None:
        """Refuse a replay that is too large, before anything is compiled or written."""
        jax.eval_shape(lambda: self._empty_replay(jnp.zeros((worlds, boats, FEATURES[self.features].size))))

    def memory(self, observation: Array) -> Array:
        return jnp.zeros((*observation.shape[:2], 2 * self.settings.lstm_width * self.settings.recurrent))

    def act(self, state: SacState, memory: Array, observation: Array, key: Array) -> tuple[Array, Array, Array]:
        """The note is the memory from before the step, which a replayed window starts from."""
        outputs, after = act_as_fleet(state.learned.networks.actors, observation[None], memory)
        action, _ = squashed_sample(outputs[0], jax.random.normal(key, (*observation.shape[:2], 2)))
        return after, action, memory

    def loss(
        self, networks: Networks, target_critics: tuple[Critic, Critic], windows: Windows, key: Array
    ) -> tuple[Array, dict[str, Array]]:
        """The sum of Eq 19 (negated), 20 and 21. Each reaches only its own networks."""
        s, steps, frozen = self.settings, windows.steps, jax.lax.stop_gradient
        scale = value_scale(s.discount)
        counted = windows.valid[..., None] & steps.active
        observations = jnp.concatenate([steps.observation[:1], steps.next_observation])
        earlier_actions = jnp.concatenate([jnp.zeros_like(steps.action[:1]), steps.action])
        outputs, _ = act_as_fleet(networks.actors, observations, steps.notes[0])
        actions, log_density = squashed_sample(outputs, jax.random.normal(key, earlier_actions.shape))
        temperature = frozen(jnp.exp(networks.log_temperature))

        def values(critics: tuple[Critic, Critic], contexts: list[Array], seen: Array, own: Array) -> list[Array]:
            view = jnp.concatenate([seen, own, _others(frozen(own))], axis=-1)
            return [scale * _value(critic, context, view) for critic, context in zip(critics, contexts, strict=True)]

        later = [_context(critic, observations, earlier_actions)[1:] for critic in target_critics]
        next_value = jnp.minimum(*values(target_critics, later, observations[1:], frozen(actions[1:])))
        wanted = frozen(soft_returns(windows, next_value, -temperature * log_density[1:], s.discount, s.trace))

        contexts = [_context(critic, observations[:-1], earlier_actions[:-1]) for critic in networks.critics]
        first, second = values(networks.critics, contexts, observations[:-1], steps.action)
        critic = masked_mean(((first - wanted) ** 2 + (second - wanted) ** 2) / 2, counted)
        value = jnp.minimum(*values(frozen(networks.critics), frozen(contexts), observations[:-1], actions[:-1]))
        actor = masked_mean(temperature * log_density[:-1] - value, counted)
        surplus = frozen(-log_density[:-1] - s.entropy)
        return critic + actor + masked_mean(networks.log_temperature * surplus, counted), {
            "critic": critic,
            "value": masked_mean(value, counted),
            "entropy": masked_mean(-log_density[:-1], counted),
            "temperature": temperature.mean(),
        }

    def improve(self, learned: Learned, replay: Replay, key: Array) -> tuple[Learned, dict[str, Array]]:
        """One update: a sample of the replay, a step for the critics, actors and temperature, and Eq 23."""
        s, (sample_key, noise_key) = self.settings, jax.random.split(key)
        windows = replay.sample(sample_key, self.windows, s.window)
        gradient, losses = jax.grad(self.loss, has_aux=True)(
            learned.networks, learned.target_critics, windows, noise_key
        )
        direction, optimiser = _ADAM.update(mean_over_shards(gradient), learned.optimiser)
        pace = 1 / (1 + learned.updates / s.half_rate_after) if s.half_rate_after else 1.0

        def descend(part: str, rate: float) -> Any:
            now, change = getattr(learned.networks, part), getattr(direction, part)
            return jax.tree.map(lambda array, step: array - rate * pace * step, now, change)

        networks = Networks(
            descend("actors", s.actor_rate),
            descend("critics", s.critic_rate),
            descend("log_temperature", s.temperature_rate),
        )
        targets = optax.incremental_update(networks.critics, learned.target_critics, s.soft_update)
        averaged = optax.incremental_update(networks.actors, learned.averaged_actors, s.averaging)
        return Learned(networks, targets, averaged, optimiser, learned.updates + 1), losses

    def update(self, state: SacState, rollout: Rollout, key: Array) -> tuple[SacState, dict[str, Array]]:
        replay = state.replay.add(rollout)
        learned, losses = jax.lax.scan(
            lambda now, own: self.improve(now, replay, own), state.learned, jax.random.split(key, self.settings.updates)
        )
        return SacState(learned, replay), jax.tree.map(jnp.mean, losses)

    def policy(self, state: SacState) -> RecurrentPolicy:
        return RecurrentPolicy(state.learned.averaged_actors, self.features, self.actions)
