"""Assignment by threat level: Eq 2-4 of the interception paper."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from seacordon.assignment.base import AbstractAssignment, rank, threat
from seacordon.sensing.picture import Overview
from seacordon.world.batch import FAR, count, gather, reduce_max, reduce_min, reduce_sum, row_index
from seacordon.world.geometry import Number, vec_sum
from seacordon.world.neighbours import SMALL_FLEET

LOYALTY_M = 1e5  # a team keeps its own boats, and takes from another only when no boat is free


def threat_level(values: Array, among: Array, levels: Number) -> Array:
    """Eq 3: from 1 to `levels`, in equal intervals from the least threat `among` the targets to the greatest."""
    low, high = reduce_min(jnp.where(among, values, FAR)), reduce_max(jnp.where(among, values, -FAR))
    share = jnp.where(high > low, (values - low) / jnp.maximum(high - low, 1e-12), 1.0)
    return jnp.clip(1 + jnp.floor(levels * share), 1, levels)


class WorstThreatFirst(AbstractAssignment):
    """Each target in turn takes its nearest boats, leaving one for each target after it.

    A team too short for a ring shadows its target until boats are freed. The first in turn always gets a ring's worth.
    A team that can ring is not enlarged, and gives way only to a higher level.
    """

    speed_weight: Number
    top_speed: Number
    min_boats: Number
    largest_team: Number
    by_threat: Any = True  # otherwise targets are served in the order of their numbers, to measure what threat gains

    def assign(self, overview: Overview, current: Array, changed: Array) -> Array:
        return jax.lax.cond(
            changed.any(), lambda: jnp.where(changed, self._share_out(overview, current), current), lambda: current
        )

    def _share_out(self, overview: Overview, current: Array) -> Array:
        at_large, working = overview.at_large, overview.working
        targets = row_index(len(at_large))
        full = jnp.clip(jnp.ceil(count(working) / len(at_large)), self.min_boats, self.largest_team)
        size = count((current[:, None] == targets) & working[:, None])
        able = size >= self.min_boats
        wanted = jnp.where(able, jnp.minimum(size, full), full)

        values = threat(overview, self.speed_weight, self.top_speed)
        level = threat_level(values, at_large, jnp.ceil(count(working) / full))
        urgency = 2 * (2 * level + able) + values / reduce_max(values)
        queue = rank(jnp.where(self.by_threat, -urgency, targets), at_large)
        engaged = gather(at_large, current) & (current >= 0)

        def serve(turn: Array, chosen: Array) -> Array:
            served = at_large & (queue == turn)
            target, free = reduce_sum(served * targets), working & (chosen < 0)
            at_least = jnp.where(turn == 0, self.min_boats, 1)
            spare = jnp.maximum(count(free) - (count(at_large) - turn - 1), at_least)
            distance = (vec_sum(overview.target_position * served) - overview.boat_position).length()
            cost = distance + LOYALTY_M * engaged * jnp.where(current == target, -1, 1)
            taken = free & (_place(cost, free) < jnp.minimum(reduce_sum(wanted * served), spare))
            return jnp.where(taken, target, chosen)

        chosen = jax.lax.fori_loop(0, count(at_large).max().astype(int), serve, jnp.full_like(current, -1))
        stays = (chosen < 0) & working & gather(overview.ringed, current)
        return jnp.where(stays, current, chosen)


def _place(cost: Array, among: Array) -> Array:
    if len(cost) <= SMALL_FLEET:
        return rank(cost, among)
    return jnp.argsort(jnp.argsort(jnp.where(among, cost, FAR), axis=0), axis=0)
