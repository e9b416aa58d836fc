"""Assignment by the least total distance."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.assignment.base import AbstractAssignment, rank, threat
from seacordon.assignment.min_cost_flow import min_cost_flow
from seacordon.sensing.picture import Overview
from seacordon.world.batch import count, gather, once, reduce_any, reduce_min, reduce_sum, row_index
from seacordon.world.geometry import Number
from seacordon.world.neighbours import SMALL_FLEET, per_target

BARRED = 1e6  # the cost of a pairing that must not be made, m
LEAVING_A_RING = 2e4  # the cost of taking a boat from a finished ring, so that only a short team does it, m


class MinimumDistance(AbstractAssignment):
    """Eq 5-6 of the encirclement paper: the least total distance that gives every target a full team.

    With too few boats the worst threats are served first. Boats stay by a target that they have ringed unless another
    is short of boats. A spare boat joins its nearest target while that ring has room.
    """

    saving_m: Number  # a change must save this much, since near-ties are common
    speed_weight: Number
    top_speed: Number
    largest_team: Number
    team: int = eqx.field(static=True)
    every_step: bool = eqx.field(static=True)
    overfills: bool = eqx.field(static=True, default=False)  # whether the fleet is more than one ring has room for

    def assign(self, overview: Overview, current: Array, changed: Array) -> Array:
        if self.every_step:
            return self._improve(overview, current, changed)
        if len(current) > SMALL_FLEET:  # solving is cubic, so it waits until some target is short of boats
            current = jnp.where(overview.working, current, -1)
            sizes = per_target(jnp.ones(current.shape), current, len(overview.ringed))
            changed &= reduce_any(overview.at_large & (sizes < self.team))
        return jax.lax.cond(
            changed.any(),
            lambda: jnp.where(changed, self._improve(overview, current, changed), current),
            lambda: current,
        )

    def _improve(self, overview: Overview, current: Array, changed: Array) -> Array:
        boats, targets = len(current), len(overview.ringed)
        holding = gather(overview.ringed, current) & (current >= 0) & overview.working
        distance = (overview.target_position[:, None] - overview.boat_position).length()
        staying = holding & (row_index(targets)[:, None] == current)
        cost = jnp.where(overview.at_large[:, None], distance + LEAVING_A_RING * holding, BARRED)
        cost = once(jnp.where(staying, 0.0, cost))  # [target, boat, world]

        queue = rank(-threat(overview, self.speed_weight, self.top_speed), overview.at_large)
        need = once(jnp.clip(count(overview.working) - self.team * queue, 0, self.team) * overview.at_large)
        asked = changed | self.every_step
        if boats > SMALL_FLEET:  # spares are shared out evenly, which bounds a team's size
            spare = count(overview.working & ~holding) - reduce_sum(need)
            share = jnp.ceil((spare - queue) / jnp.maximum(count(overview.at_large), 1))
            need += jnp.clip(share, 0, self.largest_team - self.team) * overview.at_large
            best = min_cost_flow(cost, jnp.full_like(current, -1), need * asked, overview.working)
            best = jnp.where(holding & (best < 0), current, best)
        elif targets == 2:
            best = _split_in_two(cost, need, overview.working)
        else:
            best = jnp.argmin(cost, axis=0)
            if targets > 1:
                best = min_cost_flow(cost - reduce_min(cost), best, need * asked, overview.working)

        def cost_of(choice: Array) -> Array:
            return reduce_sum(jnp.where(row_index(targets)[:, None] == choice, cost, 0.0))

        best = jnp.where(overview.working & (cost_of(best) < BARRED), best, -1)
        if self.overfills and boats <= SMALL_FLEET:
            place = cost_of(best) + LEAVING_A_RING * (best != current)  # a team keeps its own boats first
            ahead = rank(place, among=best[:, None] == best)
            best = jnp.where(ahead < self.largest_team, best, -1)
        worth_it = once(reduce_sum(cost_of(current) - cost_of(best))) > self.saving_m
        return jnp.where(changed | worth_it, best, current)


def _split_in_two(cost: Array, need: Array, working: Array) -> Array:
    """With two targets, the optimum is a cut in the boats sorted by which they prefer."""
    preference = once(jnp.where(working, cost[0] - cost[1], 2 * BARRED))
    first_team = once(jnp.clip(count(preference < 0), need[0], count(working) - need[1]))
    return jnp.where(rank(preference) < first_team, 0, 1)
