"""The rewards of the interception paper's two stages, amended where the printed forms cannot teach their task."""

from dataclasses import replace
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from seacordon.learning.rewards import AbstractReward, Transition
from seacordon.papers.interception.features import WAITING, interception_radius, is_fixed, waypoint
from seacordon.sensing.picture import Picture
from seacordon.sensing.senses import ExactSenses
from seacordon.world.batch import once, reduce_any, reduce_max, reduce_sum
from seacordon.world.formation import Formation

AVOIDANCE = 0.2  # R_acollision and r_size, in R_L
DISTANCE_WEIGHT, AVOIDANCE_WEIGHT, DISTRIBUTION_WEIGHT = 0.55, 0.78, 0.62  # Tables 2 and 4


def progress(before: Array, after: Array, longest_step: Array | float, cap: float = 1.0) -> Array:
    """In place of Eq 31-33: the fall in the distance to go, as a share of a step at cruise speed.

    Losses count beyond -1. If they did not, a boat would gain by dropping back and catching up again.
    """
    return jnp.clip((before - after) / longest_step, -4.0, cap)


def imbalance(formation: Formation) -> Array:
    """F of Eq 39, over the team: 0 for an even ring, and the team's size when all are on one bearing."""
    resultant = formation.resultant()
    return resultant.dot(resultant) / formation.size()


def sigmoid_gain(change: Array) -> Array:
    """Eq 42."""
    return -jnp.tanh(change / 2)


def _pictures(transition: Transition) -> tuple[Picture, Picture]:
    """The truth before and after a step, under one assignment and one velocity of the target."""
    before, after = (
        ExactSenses().picture(None, transition.physics, sim.world, transition.before.teams)
        for sim in (transition.before, transition.after)
    )
    return replace(before, target=replace(before.target, velocity=after.target.velocity)), after


def _common_terms(transition: Transition, after: Picture) -> dict[str, Array]:
    """Eq 34-36, each zero when the boat is clear, and what ends an episode."""
    events, fixed = transition.events, is_fixed(after)
    reach = AVOIDANCE * interception_radius(after.setup.goal)
    danger = once(jnp.clip(1 - after.clearances()[0] / reach, 0.0, 1.0) * after.hazards.known)
    return {
        "boats": 1 - jnp.exp(reduce_sum(danger * ~fixed)),
        "obstacles": -reduce_max(danger * fixed),
        "success": 1.0 * transition.of_own_target(events.newly_ringed),
        "contact": -1.0 * events.clearances.contact(),
        "breach": -1.0 * (reduce_any(events.breached) & after.target.known),
    }


class ApproachReward(AbstractReward):
    """Eq 37 of the interception paper: close on the predicted point, and wait just inside R_L (2.5 ring radii).

    A hazard's danger is 1 - clearance / (0.2 R_L), and at least 0.
    """

    default_weights: ClassVar = {
        "distance": DISTANCE_WEIGHT,  # Eq 31-33: pays for progress, as a share of a step at cruise speed.
        "boats": AVOIDANCE_WEIGHT,  # Eq 34: 1 - exp(the summed danger of everything that moves).
        "obstacles": AVOIDANCE_WEIGHT,  # Eq 35: costs the danger of the nearest fixed thing.
        "success": 0.0,  # Pays once, when the target is ringed.
        "contact": 6.0,  # Costs each step in contact.
        "breach": 0.0,  # Costs once, at a breach.
    }

    def terms(self, transition: Transition) -> dict[str, Array]:
        physics, (before, after) = transition.physics, _pictures(transition)
        waiting = WAITING * interception_radius(physics.goal)
        to_go = (jnp.abs(waypoint(picture).length() - waiting) for picture in (before, after))
        # A distant target's own approach counts too, so a cap of 1 would be reached at half thrust.
        closed = progress(next(to_go), next(to_go), physics.hull.cruise_speed * physics.step_s, cap=4.0)
        return {"distance": closed * after.target.known, **_common_terms(transition, after)}


class CordonReward(AbstractReward):
    """Eq 43: close on the ring and spread round it."""

    default_weights: ClassVar = {
        "distance": DISTANCE_WEIGHT,
        "distribution": DISTRIBUTION_WEIGHT,  # Eq 39-42: -tanh(change in F / 2), where F is the team's imbalance.
        "gaps": DISTRIBUTION_WEIGHT,  # The same on Eq 1's gap error, which F can miss with four boats or more.
        "boats": AVOIDANCE_WEIGHT,
        "obstacles": AVOIDANCE_WEIGHT,
        "success": 20.0,
        "contact": 20.0,
        "breach": 20.0,
    }

    def gain(self, change: Array) -> Array:
        return sigmoid_gain(change)

    def terms(self, transition: Transition) -> dict[str, Array]:
        physics, (earlier, picture) = transition.physics, _pictures(transition)
        before, after, radius = earlier.formation(), transition.events.formation, physics.goal.radius
        chasing = transition.chasing()
        longest_step = physics.hull.cruise_speed * physics.step_s
        gap_change = transition.team_mean(once(after.gap_error() - before.gap_error())) * after.size()
        return {
            "distance": progress(jnp.abs(before.range - radius), jnp.abs(after.range - radius), longest_step) * chasing,
            "distribution": self.gain(imbalance(after) - imbalance(before)) * chasing,
            "gaps": self.gain(gap_change) * chasing * (after.size() >= 4),
            **_common_terms(transition, picture),
        }


class LinearCordonReward(CordonReward):
    """The same with Eq 42's tangent at zero in place of its sigmoid."""

    def gain(self, change: Array) -> Array:
        return -change / 2
