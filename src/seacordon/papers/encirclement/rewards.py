"""The encirclement paper's stage reward, and the traditional reward that it is compared with."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from seacordon.learning.rewards import AbstractReward, Transition
from seacordon.world.batch import argmin_weights, gather, reduce_max
from seacordon.world.formation import Formation
from seacordon.world.geometry import TURN, Vec, vec_sum

SCALE = 0.02  # brings a step's reward to the size of the dense reward's, so that a learner's settings suit either
BEST_STEP = 3.5  # what either reward pays for an even ring

# Eq 14-15, and what both rewards need besides in order to be learned from.
COMMON_WEIGHTS = {
    "near_boat": 100.0,  # Eq 14, k5: costs exp(-metres to the nearest boat).
    "near_target": 100.0,  # Eq 14, k6: the same for the nearest target or obstacle.
    "thrust_change": 0.1,  # Eq 15: costs the change in thrust, as a share of its range.
    "moment_change": 0.1,  # Eq 15: the same for the moment.
    "inside": 1.0,  # Added: costs each metre inside the least range.
    "range": 0.07,  # Added: costs each metre from the ring's radius, or lagging would be free.
    "time": BEST_STEP + 0.5,  # Added: cancels the best step's pay, or a team would earn more by never finishing.
    "ring": 0.5,  # Added: pays for each step in a ring.
}


def _team_sum(transition: Transition, values: Array) -> Array:
    return transition.team_mean(values) * transition.events.formation.size()


def _next_mate(formation: Formation) -> Vec:
    """The offset from the target of the next boat anticlockwise."""
    return vec_sum(formation.mate_offset * argmin_weights(formation.mate_angle, formation.present))


def excess_area(transition: Transition) -> Array:
    """Eq 7 of the encirclement paper: the triangles from the target to each side, less the team's polygon [m²].

    With the boats in order of bearing, only a side that spans more than half a turn counts, and it counts twice.
    """
    formation = transition.events.formation
    return _team_sum(transition, jnp.maximum(-formation.outward.cross(_next_mate(formation)) * formation.range, 0.0))


def stage_terms(transition: Transition, spacing_share: float) -> dict[str, Array]:
    """Eq 7-13 of the encirclement paper, without their coefficients. `spacing_share` is k1, and lengths are in metres.

    A team is capturing if Eq 11 holds, else searching if Eq 7 holds, else besieging.
    """
    formation, world, reach = transition.events.formation, transition.before.world, transition.physics.goal.max_range
    farthest = jnp.maximum(formation.range, reduce_max(formation.mate_offset.length() * formation.present))
    excess, mate, resultant = excess_area(transition), _next_mate(formation), formation.resultant()
    capture = farthest <= reach
    open_sides = transition.team_mean(1.0 * (formation.gap_ahead() >= TURN / 2))  # Eq 7, for boats in line too
    search = ~capture & (open_sides > 0)
    besiege = ~capture & ~search
    range_before = (world.boats.position - gather(world.targets.position, transition.before.teams.target)).length()
    side = (formation.outward * formation.range - mate).length()
    return {
        "past_search": 1.0 * ~search,
        "area": -excess * search,
        "progress": _team_sum(transition, range_before - formation.range) * search,
        "spacing": (spacing_share * (formation.range + mate.length()) - side) * besiege,
        "radius": jnp.exp(-jnp.abs(formation.range - reach)) * besiege,
        "capture": jnp.exp(-resultant.dot(resultant)) * capture,
    }


def traditional_terms(transition: Transition) -> dict[str, Array]:
    """Eq 27 of the encirclement paper, with the gaps' deviation in degrees and the boat's own range as guide."""
    formation = transition.events.formation
    deviation = jnp.degrees(jnp.sqrt(transition.team_mean(formation.gap_error() ** 2)))
    sides = formation.gap_ahead() + formation.gap_behind()
    far = formation.range > transition.physics.goal.max_range
    return {
        "angles": 100 * sides / (2 * TURN) * jnp.exp(-0.03 * deviation) * (formation.size() > 1),
        "guide": 0.5 * jnp.exp(-0.005 * formation.range * far),
    }


def caution_terms(transition: Transition) -> dict[str, Array]:
    """Eq 14-15 of the encirclement paper. Any boat or target counts, and inputs are shares of their full range."""
    physics, events, previous = transition.physics, transition.events, transition.previous_inputs
    vessel_clearance = jnp.minimum(events.clearances.targets, events.clearances.obstacles)
    return {
        "near_boat": -jnp.exp(-events.clearances.boats - 2 * physics.boat_radius),
        "near_target": -jnp.exp(-jnp.maximum(vessel_clearance + physics.boat_radius + physics.target_radius, 0.0)),
        "thrust_change": -jnp.abs(events.inputs.thrust - previous.thrust) / physics.hull.max_thrust,
        "moment_change": -jnp.abs(events.inputs.moment - previous.moment) / (2 * physics.hull.max_moment),
    }


def _amended(transition: Transition, own_terms: dict[str, Array]) -> dict[str, Array]:
    """A reward's own terms, which stop once the target is ringed, with the common ones.

    The time cost takes away what the best step pays. Otherwise a team would earn more by never closing its ring.
    """
    goal, distance, chasing = transition.physics.goal, transition.events.formation.range, transition.chasing()
    assigned = transition.before.teams.target >= 0
    terms = {
        **{name: term * chasing for name, term in own_terms.items()},
        **caution_terms(transition),
        "inside": -jnp.maximum(goal.min_range - distance, 0.0) * assigned,
        "range": -jnp.abs(distance - goal.radius) * assigned,
        "time": -1.0 * chasing,
        "ring": 1.0 * (transition.of_own_target(transition.events.in_ring) & chasing),
    }
    return {name: SCALE * term for name, term in terms.items()}


class StageReward(AbstractReward):
    """Eq 16 of the encirclement paper, amended so that it can be learned from.

    Terms are per step, and are multiplied by 0.02 to match `dense`. `spacing` takes k1 = 0.9, and only charges.
    """

    default_weights: ClassVar = {
        "area": 2e-4,  # Search, Eq 8, k0: costs the area by which the target is outside the team, in m².
        "progress": 1.0,  # Search, Eq 8: pays for the metres that the team has closed.
        "spacing": 0.1,  # Besiege, Eq 10, k2: k1 times two neighbours' summed ranges, less their distance apart.
        "radius": 1.0,  # Besiege, Eq 10, k3: pays for being near the capture radius.
        "capture": 2.0,  # Capture, Eq 12, k4: pays for even bearings.
        "past_search": BEST_STEP - 2.0,  # Added: pays for each step past search, against merely trailing the target.
        **COMMON_WEIGHTS,
    }

    def terms(self, transition: Transition) -> dict[str, Array]:
        terms = stage_terms(transition, spacing_share=0.9)
        return _amended(transition, terms | {"spacing": jnp.minimum(terms["spacing"], 0.0)})


class TraditionalReward(AbstractReward):
    """`stage` with Eq 27 in place of Eq 13, and the gaps' deviation in degrees."""

    default_weights: ClassVar = {
        "angles": (BEST_STEP - 0.5) * 0.03,  # Eq 27: pays for even gaps, as much as `stage` does for an even ring.
        "guide": 1.0,  # Eq 27: pays for being near. The printed term is constant, so this uses the boat's range.
        **COMMON_WEIGHTS,
    }

    def terms(self, transition: Transition) -> dict[str, Array]:
        return _amended(transition, traditional_terms(transition))


class PrintedStageReward(AbstractReward):
    """Eq 16 of the encirclement paper in its own units, with nothing added. The paper omits k2, k3 or k4.

    `area` costs thousands a step, k1 = 10 pays for a wider ring, and input changes in N and N m drown `progress`.
    """

    default_weights: ClassVar = {
        "area": 2.0,
        "progress": 1.0,
        "spacing": 0.1,
        "radius": 1.0,
        "capture": 5.0,
        "near_boat": 100.0,
        "near_target": 100.0,
        # The skiff's ranges, which give newtons and newton metres.
        "thrust_change": 100.0,
        "moment_change": 50.0,
    }

    def terms(self, transition: Transition) -> dict[str, Array]:
        stages = stage_terms(transition, spacing_share=10.0)
        del stages["past_search"]
        return {name: term * transition.chasing() for name, term in stages.items()} | caution_terms(transition)
