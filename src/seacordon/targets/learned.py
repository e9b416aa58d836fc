"""A target steered by a network, as a correction to running for the widest opening."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.errors import InputError
from seacordon.policies.columns import NOTATION, Column, Entry, entries, stacked
from seacordon.policies.memory import Recall
from seacordon.policies.networks import MLP
from seacordon.policies.period import Held
from seacordon.policies.policy import AbstractStored
from seacordon.policies.weights import SHIPPED, load_weights, weights_at
from seacordon.storage.tensors import stored_as
from seacordon.targets.behaviour import AbstractBehaviour, drawn_by_odds
from seacordon.targets.gap import EvaderLimits, Gap
from seacordon.targets.observation import TargetObservation
from seacordon.world.batch import argmin_weights, once, reduce_sum
from seacordon.world.geometry import Vec, vec_sum
from seacordon.world.state import Physics, World

EVADER_FEATURES, FEATURE_COUNT = "evader-1", 46  # stored weights name their features, so these never change
SHIPPED_EVADER = SHIPPED / "targets.learned.safetensors"
SIGHT_RADII = 12.0
BOATS_LISTED = 3
LEGEND = (
    f"{NOTATION} Every vector is in the frame that points at the widest opening. "
    "A body's closeness is 1 / (1 + clearance / R), at most 1. Boats are numbered from the nearest."
)


def evader_features(
    limits: EvaderLimits, physics: Physics, world: World, nearby: TargetObservation, heading: Vec
) -> tuple[Vec, Array]:
    """The direction of the widest opening, and `[target, world, feature]` in its frame."""
    frame = once(Gap(limits, SIGHT_RADII * physics.goal.radius, 0.0).intend(physics, world, nearby, heading)[0])
    return frame, stacked(_columns(limits, physics, world, nearby, heading, frame), frame.x.shape)


def describe(limits: EvaderLimits, physics: Physics, world: World) -> list[Entry]:
    """The table of the features that `observe` gives, which is the same for every world."""
    nearby, heading = eqx.filter_eval_shape(TargetObservation.of, physics, world), world.targets.heading
    return entries(_columns, limits, physics, world, nearby, heading, heading)


def _columns(
    limits: EvaderLimits, physics: Physics, world: World, nearby: TargetObservation, heading: Vec, frame: Vec
) -> Iterator[Column]:
    targets, radius, cruise = world.targets, physics.goal.radius, jnp.mean(jnp.asarray(physics.hull.cruise_speed))
    toward, velocity = once((nearby.toward.in_frame(frame), nearby.velocity.in_frame(frame) / cruise))
    closeness = once(1 / (1 + jnp.maximum(nearby.clearance, 0.0) / radius))

    def body(name: str, which: str, weights: Array) -> list[Column]:
        near = weights * closeness
        return [
            Column(f"{name}_toward", vec_sum(toward * near) * 2, f"Towards {which}, of length 2 closeness"),
            Column(f"{name}_closeness", 2 * reduce_sum(near), "Twice its closeness"),
            Column(f"{name}_velocity", vec_sum(velocity * near) * 3, "Its velocity [V/3], times closeness"),
        ]

    left = nearby.is_boat
    for number in range(1, BOATS_LISTED + 1):
        weights = argmin_weights(nearby.clearance, left)
        error = reduce_sum(weights * jnp.tanh(3 * (nearby.distance / radius - 1)))
        yield from body(f"boat_{number}", f"boat {number}", weights)
        yield Column(f"boat_{number}_range_error", error, "tanh of its range beyond the ring [R/3]")
        left &= weights == 0

    crowd, double = closeness**2 * nearby.is_boat, toward.from_frame(toward)
    for order, harmonic in enumerate((toward, double, double.from_frame(toward)), 1):
        meaning = f"At {order} times each boat's bearing, of length closeness², summed"
        yield Column(f"crowd_harmonic_{order}", vec_sum(harmonic * crowd), meaning)
    opening, circling = reduce_sum(crowd * toward.dot(velocity)), reduce_sum(crowd * toward.cross(velocity))
    yield Column("crowd", reduce_sum(crowd), "Each boat's closeness², summed")
    yield Column("crowd_opening", opening, "Each boat's own speed outward [V], times closeness², summed")
    yield Column("crowd_circling", circling, "Each boat's own speed anticlockwise [V], times closeness², summed")

    is_obstacle = nearby.real & ~nearby.is_boat & ~nearby.is_target
    yield from body("target", "the nearest other target", argmin_weights(nearby.clearance, nearby.is_target))
    yield from body("obstacle", "the nearest obstacle", argmin_weights(nearby.clearance, is_obstacle))[:2]

    agility = jnp.tanh(limits.turn_rate * radius / (3 * cruise))
    yield Column("heading", heading.in_frame(frame), "Unit vector along the bow")
    yield Column("speed", targets.velocity.length() / cruise, "Speed [V]")
    yield Column("top_speed", 2 * targets.speed / cruise - 1, "Top speed [V/2], less 1")
    yield Column("turn_rate", agility, "tanh of the greatest rate of turn [3 V/R]")
    yield Column("hold", jnp.tanh(physics.goal.hold_s / 10), "tanh of the time for which a ring must stand [10 s]")
    yield Column("held", jnp.tanh(targets.ring_steps * physics.step_s), "tanh of the time for which it has stood [s]")
    yield Column("ringed", targets.ringed(), "1 once it has been ringed")

    guarded = physics.breach_m is not None
    nearness = guarded / (1 + targets.position.length() / (10 * radius))
    yield Column("asset_toward", -targets.position.unit().in_frame(frame) * guarded, "Unit vector to the asset, or 0")
    yield Column("asset_nearness", nearness, "1 / (1 + the distance to the asset [10 R]), or 0 if there is none")


def velocity_of(action: Array, frame: Vec, world: World) -> Vec:
    """An action of zero is full speed for the opening; [-1, 1] reaches every velocity within the target's speed."""
    along, across = jnp.unstack(jnp.clip(action, -1.0, 1.0), axis=-1)
    return Vec(1 + 2 * along, 2 * across).capped(1.0).from_frame(frame) * world.targets.speed


class EvaderPolicy(AbstractStored):
    """One network for all targets. With a `recall`, each has a memory of its own."""

    kind: ClassVar = "evader"
    network: MLP = eqx.field(metadata=stored_as("network"))
    recall: Recall | None = eqx.field(default=None, metadata=stored_as("recall"))

    @classmethod
    def new(cls, key: Array, **design: Any) -> EvaderPolicy:
        if design["features"] != EVADER_FEATURES:
            raise KeyError(design["features"])
        network, width = MLP.new(key, (FEATURE_COUNT, *design["widths"], 2)), design.get("memory")
        return cls(network, Recall.new(jax.random.fold_in(key, 1), network, width) if width else None)

    def design(self) -> dict[str, Any]:
        memory = {"memory": self.recall.width()} if self.recall else {}
        return {"features": EVADER_FEATURES, "widths": self.network.widths(), **memory}

    def first_memory(self, shape: tuple[int, ...]) -> Array | None:
        return self.recall.first_memory(shape) if self.recall else None

    def decide(self, memory: Any, features: Array) -> tuple[Any, Array]:
        return self.recall.act(self.network, memory, features) if self.recall else (None, self.network(features))


class LearnedEvader(AbstractBehaviour):
    """Each episode draws one of the policies, for all of its targets."""

    limits: EvaderLimits
    policies: tuple[EvaderPolicy, ...]

    def start(self, physics: Physics, world: World) -> Any:
        """The heading, and beside it the last decision if any policy has a period or a memory."""
        heading, shape = world.targets.heading, world.targets.position.x.shape
        if not self._keeps_decisions():
            return heading
        return heading, Held.first(tuple(policy.first_memory(shape) for policy in self.policies), Vec, shape)

    def steer(self, memory: Any, physics: Physics, world: World) -> tuple[Any, Vec]:
        heading, held = memory if self._keeps_decisions() else (memory, None)
        nearby = TargetObservation.of(physics, world)

        def decide(memories: Sequence[Any]) -> tuple[Any, Vec]:
            frame, features = evader_features(self.limits, physics, world, nearby, heading)
            decisions = [policy.decide(own, features) for policy, own in zip(self.policies, memories, strict=True)]
            memories, actions = zip(*decisions, strict=True)
            return memories, velocity_of(_drawn(world, actions), frame, world)

        if held is None:
            _, wanted = decide([None] * len(self.policies))
        else:
            period_s = _drawn(world, [jnp.full(1, policy.period_s) for policy in self.policies])[..., 0]
            held = held.after_step(decide, period_s, physics.step_s)
            wanted = held.command
        turned, velocity = self.limits.sail(physics, world, nearby, heading, wanted.unit(), wanted.length())
        return turned if held is None else (turned, held), velocity

    def _keeps_decisions(self) -> bool:
        return any(policy.period_s or policy.recall for policy in self.policies)


def _drawn(world: World, options: Sequence[Array]) -> Array:
    """Of one `[..., world, value]` array for each policy, that of each episode's own."""
    return drawn_by_odds(options, jnp.ones(len(options)), world.rng.fork("evader").uniform()[..., None])


def load_evader(path: Path, setting: str = "targets.policy") -> EvaderPolicy:
    """From a training folder, or from its weights file."""
    file = weights_at(path)
    if not file.exists():
        raise InputError(f"{setting}: there is no {file}")
    policy = load_weights(file)[0]
    if not isinstance(policy, EvaderPolicy):
        raise InputError(f"{setting}: {path} steers boats, not targets. Train one with --method evader.")
    return policy
