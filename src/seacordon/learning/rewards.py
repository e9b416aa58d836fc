"""The interface of rewards, and the dense reward that PPO learns from by default."""

import abc
from collections.abc import Mapping
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool

from seacordon.control.guidance import RING_STAGE_RADII
from seacordon.episodes.simulator import SimState
from seacordon.world.batch import count, gather, reduce_any, reduce_sum
from seacordon.world.geometry import Number
from seacordon.world.hull import Inputs
from seacordon.world.state import Physics
from seacordon.world.step import Events, formation_of

LONG_CHASE_S = 200.0
HERDING_RADII = 8.0


class Transition(eqx.Module):
    """One control step of the truth. `events.formation` is under the assignment of `before`."""

    physics: Physics
    before: SimState
    after: SimState
    events: Events
    previous_inputs: Inputs
    filtered: Bool[Array, "boat world"]

    def of_own_target(self, values: Array) -> Array:
        """A `[target, world]` array read for each boat; zero for a boat without a target."""
        target = self.before.teams.target
        return jnp.where(target >= 0, gather(values, target), jnp.zeros((), values.dtype))

    def chasing(self) -> Array:
        """The boats whose target was at large as the step began."""
        return self.of_own_target(self.before.world.at_large(self.physics))

    def hold_gained(self) -> Array:
        """The change in the time for which each target's ring has stood [s]. A break-out takes it all back."""
        before, after = self.before.world, self.after.world
        return (
            (after.targets.ring_steps - before.targets.ring_steps) * self.physics.step_s * before.at_large(self.physics)
        )

    def team_mean(self, values: Array) -> Array:
        teams = self.before.teams
        return (values + reduce_sum(jnp.where(teams.mates(), teams.members.pick(values), 0.0))) / (
            1 + count(teams.mates())
        )


class AbstractReward(eqx.Module):
    """Named terms, each `[boat, world]`. The environment weights them, sums them and reports each.

    The manual takes a built-in term's meaning from the comment beside its weight, given once in a module.
    """

    default_weights: ClassVar[Mapping[str, float]]

    @abc.abstractmethod
    def terms(self, transition: Transition) -> dict[str, Array]: ...


class DenseReward(AbstractReward):
    """Pays for closing on the ring, and charges for each second out of place."""

    default_weights: ClassVar = {
        "progress": 0.3,  # Pays for each second of sailing saved on the way to the ring.
        "team_progress": 0.0,  # The team's mean of that, within 8 radii. It pays a boat that herds the target.
        "range": 0.1,  # Costs, per second, the logarithm of the range error; half is the team's mean.
        "spread": 0.3,  # Costs, per second, the team's mean move to an even ring, in radians.
        "stagger": 0.0,  # Costs, per second under `enclose`, a long lead on the last mate, more for a fast target.
        "evenness": 0.1,  # As `spread`, but saturating, to sharpen the last degrees.
        "time": 0.05,  # Costs each second until the target is ringed.
        "ring": 0.3,  # Pays for each second in a ring until then.
        "hold": 0.0,  # The same, but a break-out takes it all back.
        "strain": 0.0,  # Costs, per second until then, more as the team nears or passes the goal's limits.
        "ringed": 2.0,  # Pays once, when the target is ringed.
        "near_miss": 0.5,  # Costs, per second, more as clearance falls below 1.5 times `boats.contact_m`.
        "contact": 2.0,  # Costs each second in contact.
        "filtered": 0.1,  # Costs each second in which the safety filter acts.
        "breach": 5.0,  # Costs once, at a breach.
    }

    def terms(self, transition: Transition) -> dict[str, Array]:
        physics, events = transition.physics, transition.events
        formation, goal, seconds = events.formation, physics.goal, physics.step_s
        chasing = transition.chasing()
        assigned = transition.before.teams.target >= 0
        before = formation_of(transition.before.world, transition.before.teams).range
        off_ring = jnp.log1p(3 * jnp.abs(formation.range / goal.radius - 1)) * assigned
        turn = jnp.abs(formation.turn_to_even()) * chasing * (goal.gaps != "any")

        def saved(within: Number) -> Array:
            was, now = (jnp.clip(each, 1.5 * goal.radius, within) for each in (before, formation.range))
            return (was - now) / physics.hull.cruise_speed * chasing

        def shared(cost: Array) -> Array:
            return -seconds * (cost + transition.team_mean(cost)) / 2

        return {
            "progress": saved(jnp.inf),
            "team_progress": transition.team_mean(saved(HERDING_RADII * goal.radius)),
            "range": shared(off_ring),
            "spread": -seconds * transition.team_mean(turn),  # its own alone would have each boat fight for the middle
            "stagger": -seconds * _stagger(transition) * chasing,
            "evenness": -seconds * transition.team_mean(jnp.tanh(3 * turn)),
            "time": -seconds * chasing,
            "ring": seconds * (transition.of_own_target(events.in_ring) & chasing),
            "hold": transition.of_own_target(transition.hold_gained()),
            "strain": shared(goal.strain(formation)) * chasing,
            "ringed": 1.0 * transition.of_own_target(events.newly_ringed),
            "near_miss": -seconds * jnp.clip(1 - events.clearances.least() / (3 * physics.boat_radius), 0.0, 1.0),
            "contact": -seconds * events.clearances.contact(),
            "filtered": -seconds * transition.filtered,
            "breach": -1.0 * (reduce_any(events.breached) & assigned),
        }


class HoldingReward(DenseReward):
    """The same terms, weighted for a ring that must last and for a policy that starts from `slots`."""

    default_weights: ClassVar = {
        "progress": 0.3,
        "team_progress": 1.5,
        "range": 0.03,
        "spread": 0.08,
        "stagger": 1.0,
        "evenness": 0.05,
        "time": 0.2,
        "ring": 0.0,
        "hold": 0.2,
        "strain": 0.15,
        "ringed": 4.0,
        "near_miss": 2.0,
        "contact": 20.0,
        "filtered": 0.0,
        "breach": 25.0,
    }


def _stagger(transition: Transition) -> Array:
    """tanh((lead - R) / ((V - v) T)), for a boat on its way to enclose a target.

    A fast target turns away from the first boat to come near, and the cordon then waits for the last. R is the ring's
    radius, V the boat's cruise speed, v its target's speed, and T is `LONG_CHASE_S`.
    """
    formation, physics = transition.events.formation, transition.physics
    if physics.goal.gaps != "enclose":
        return jnp.zeros_like(formation.range)
    last = formation.farthest_mate()
    on_its_way = formation.range > RING_STAGE_RADII * physics.goal.radius
    lead = jnp.maximum(last - formation.range - physics.goal.radius, 0.0) * on_its_way
    gaining = physics.hull.cruise_speed - transition.of_own_target(transition.after.world.targets.speed)
    return jnp.tanh(lead / (LONG_CHASE_S * jnp.maximum(gaining, 0.05 * physics.hull.cruise_speed)))
