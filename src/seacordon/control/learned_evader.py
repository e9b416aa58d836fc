"""A target steered by a network, as a correction to running for the widest opening."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.control.evaders import AbstractEvader, Gap, Seamanship
from seacordon.control.feature_parts import NOTATION, Column, Entry, entries, stacked
from seacordon.control.lookout import Lookout
from seacordon.control.networks import MLP
from seacordon.control.tensors import stored_as
from seacordon.world.geometry import Vec, once, share_of_least, total, vec_total
from seacordon.world.state import Physics, World

FEATURES, FEATURE_COUNT = "evader-1", 46  # stored weights name their features, so these never change
SIGHT_RADII = 12.0
BOATS_LISTED = 3
LEGEND = (
    f"{NOTATION} Every vector is in the frame that points at the widest opening. "
    "A body's closeness is 1 / (1 + clearance / R), at most 1. Boats are numbered from the nearest."
)


def observe(
    seamanship: Seamanship, physics: Physics, world: World, lookout: Lookout, heading: Vec
) -> tuple[Vec, Array]:
    """The direction of the widest opening, and `[target, world, feature]` in its frame."""
    frame = once(Gap(seamanship, SIGHT_RADII * physics.goal.radius, 0.0).intend(physics, world, lookout, heading)[0])
    return frame, stacked(_columns(seamanship, physics, world, lookout, heading, frame), frame.x.shape)


def describe(seamanship: Seamanship, physics: Physics, world: World) -> list[Entry]:
    """The table of the features that `observe` gives, which is the same for every world."""
    lookout, heading = eqx.filter_eval_shape(Lookout.of, physics, world), world.targets.heading
    return entries(_columns, seamanship, physics, world, lookout, heading, heading)


def _columns(
    seamanship: Seamanship, physics: Physics, world: World, lookout: Lookout, heading: Vec, frame: Vec
) -> Iterator[Column]:
    targets, radius, cruise = world.targets, physics.goal.radius, jnp.mean(jnp.asarray(physics.hull.cruise_speed))
    toward, velocity = once((lookout.toward.in_frame(frame), lookout.velocity.in_frame(frame) / cruise))
    closeness = once(1 / (1 + jnp.maximum(lookout.clearance, 0.0) / radius))

    def body(name: str, which: str, weights: Array) -> list[Column]:
        near = weights * closeness
        return [
            Column(f"{name}_toward", vec_total(toward * near) * 2, f"Towards {which}, of length 2 closeness"),
            Column(f"{name}_closeness", 2 * total(near), "Twice its closeness"),
            Column(f"{name}_velocity", vec_total(velocity * near) * 3, "Its velocity [V/3], times closeness"),
        ]

    left = lookout.is_boat
    for number in range(1, BOATS_LISTED + 1):
        weights = share_of_least(lookout.clearance, left)
        error = total(weights * jnp.tanh(3 * (lookout.distance / radius - 1)))
        yield from body(f"boat_{number}", f"boat {number}", weights)
        yield Column(f"boat_{number}_range_error", error, "tanh of its range beyond the ring [R/3]")
        left &= weights == 0

    crowd, double = closeness**2 * lookout.is_boat, toward.from_frame(toward)
    for order, harmonic in enumerate((toward, double, double.from_frame(toward)), 1):
        meaning = f"At {order} times each boat's bearing, of length closeness², summed"
        yield Column(f"crowd_harmonic_{order}", vec_total(harmonic * crowd), meaning)
    opening, circling = total(crowd * toward.dot(velocity)), total(crowd * toward.cross(velocity))
    yield Column("crowd", total(crowd), "Each boat's closeness², summed")
    yield Column("crowd_opening", opening, "Each boat's own speed outward [V], times closeness², summed")
    yield Column("crowd_circling", circling, "Each boat's own speed anticlockwise [V], times closeness², summed")

    is_obstacle = lookout.real & ~lookout.is_boat & ~lookout.is_target
    yield from body("target", "the nearest other target", share_of_least(lookout.clearance, lookout.is_target))
    yield from body("obstacle", "the nearest obstacle", share_of_least(lookout.clearance, is_obstacle))[:2]

    agility = jnp.tanh(seamanship.turn_rate * radius / (3 * cruise))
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


class EvaderPolicy(eqx.Module):
    """One network for all targets. It is stored as the boats' policies are."""

    network: MLP = eqx.field(metadata=stored_as("network"))

    @classmethod
    def new(cls, key: Array, **design: Any) -> EvaderPolicy:
        if design["features"] != FEATURES:
            raise KeyError(design["features"])
        return cls(MLP.new(key, (FEATURE_COUNT, *design["widths"], 2)))

    def design(self) -> dict[str, Any]:
        return {"features": FEATURES, "widths": self.network.widths()}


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
