"""A target steered by a network, as a correction to running for the widest opening."""

from __future__ import annotations

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.control.evaders import AbstractEvader, Gap, Seamanship
from seacordon.control.lookout import Lookout
from seacordon.control.networks import Perceptron
from seacordon.world.geometry import Vec, once, share_of_least, total, vec_total
from seacordon.world.state import Physics, World

FEATURES, FEATURE_COUNT = "evader-1", 46  # stored weights name their features, so these never change
SIGHT_RADII = 12.0
BOATS_LISTED = 3


def observe(
    seamanship: Seamanship, physics: Physics, world: World, lookout: Lookout, heading: Vec
) -> tuple[Vec, Array]:
    """The direction of the widest opening, and `[target, world, feature]` in its frame.

    Lengths are in ring radii, and speeds in the boats' cruise speed.
    """
    targets, radius, cruise = world.targets, physics.goal.radius, jnp.mean(jnp.asarray(physics.hull.cruise_speed))
    frame = once(Gap(seamanship, SIGHT_RADII * radius, 0.0).intend(physics, world, lookout, heading)[0])
    toward, velocity = once((lookout.toward.in_frame(frame), lookout.velocity.in_frame(frame) / cruise))
    closeness = once(1 / (1 + jnp.maximum(lookout.clearance, 0.0) / radius))

    def described(weights: Array) -> list[Array | Vec]:
        near = weights * closeness
        return [vec_total(toward * near) * 2, 2 * total(near), vec_total(velocity * near) * 3]

    columns: list[Array | Vec] = []
    left = lookout.is_boat
    for _ in range(BOATS_LISTED):
        weights = share_of_least(lookout.clearance, left)
        columns += [*described(weights), total(weights * jnp.tanh(3 * (lookout.distance / radius - 1)))]
        left &= weights == 0
    crowd, double = closeness**2 * lookout.is_boat, toward.from_frame(toward)
    columns += [vec_total(harmonic * crowd) for harmonic in (toward, double, double.from_frame(toward))]
    columns += [total(crowd), total(crowd * toward.dot(velocity)), total(crowd * toward.cross(velocity))]
    columns += described(share_of_least(lookout.clearance, lookout.is_target))
    columns += described(share_of_least(lookout.clearance, lookout.real & ~lookout.is_boat & ~lookout.is_target))[:2]
    guarded = physics.breach_m is not None
    columns += [
        heading.in_frame(frame),
        targets.velocity.length() / cruise,
        2 * targets.speed / cruise - 1,
        jnp.tanh(seamanship.turn_rate * radius / (3 * cruise)),
        jnp.tanh(physics.goal.hold_s / 10),
        jnp.tanh(targets.ring_steps * physics.step_s),
        targets.ringed(),
        -targets.position.unit().in_frame(frame) * guarded,
        guarded / (1 + targets.position.length() / (10 * radius)),
    ]
    parts = [part for item in columns for part in ((item.x, item.y) if isinstance(item, Vec) else (item,))]
    return frame, jnp.moveaxis(jnp.stack([jnp.broadcast_to(part, frame.x.shape) * 1.0 for part in parts]), 0, -1)


def velocity_of(action: Array, frame: Vec, world: World) -> Vec:
    """An action of zero is full speed for the opening; [-1, 1] reaches every velocity within the target's speed."""
    along, across = jnp.unstack(jnp.clip(action, -1.0, 1.0), axis=-1)
    return Vec(1 + 2 * along, 2 * across).capped(1.0).from_frame(frame) * world.targets.speed


class EvaderPolicy(eqx.Module):
    """One network for all targets. It is stored as the boats' policies are."""

    network: Perceptron

    @classmethod
    def new(cls, key: Array, **design: Any) -> EvaderPolicy:
        if design["features"] != FEATURES:
            raise KeyError(design["features"])
        return cls(Perceptron.new(key, (FEATURE_COUNT, *design["widths"], 2)))

    def design(self) -> dict[str, Any]:
        return {"features": FEATURES, "widths": [layer.out_features for layer in self.network.layers[:-1]]}


class LearnedEvader(AbstractEvader):
    """Each episode draws one of the policies, for all of its targets."""

    seamanship: Seamanship
    policies: tuple[EvaderPolicy, ...]

    def intend(self, physics: Physics, world: World, lookout: Lookout, heading: Vec) -> tuple[Vec, Array]:
        frame, features = observe(self.seamanship, physics, world, lookout, heading)
        drawn = world.stream.fork("evader").uniform()[..., None] * len(self.policies)
        action = self.policies[0].network(features)
        for number, policy in enumerate(self.policies[1:], 1):
            action = jnp.where(drawn >= number, policy.network(features), action)
        velocity = velocity_of(action, frame, world)
        return velocity.unit(), velocity.length()
