"""The transportation problem, solved exactly in every world at once: give each target the boats it needs, cheaply.

The method is successive shortest paths (Ahuja, Magnanti and Orlin, Network Flows, section 9.7), with Dijkstra's search
over targets and not over their slots. Searching and handing boats along the path share one loop, in which each world
goes at its own pace. Nested loops would make every world wait for the slowest at each level.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from seacordon.world.batch import FAR, gather, once, row_index
from seacordon.world.neighbours import per_target


class _Search(NamedTuple):
    """Every boat is always at the target whose cost less its price is least, which makes the end optimal."""

    choice: Array  # per boat
    net_cost: Array  # of its choice
    predecessor: Array  # the searched target that comes nearest to winning it
    slack: Array  # and by how much that one fails
    reached: Array  # its own target has been searched
    leaving: Array  # it is on a shortest path
    short: Array  # per target: how many boats it lacks, or minus how many it can spare
    price: Array
    searched: Array
    at: Array  # per world: the target to search or hand on from, or -1 between paths
    steps_left: Array  # a bound that only costs that are not numbers can reach


def min_cost_flow(cost: Array, start: Array, need: Array, working: Array) -> Array:
    """Each boat's target, at the least total `cost` (`[target, boat, world]`, not negative) that meets every `need`.

    `start` is a choice that costs each boat nothing, or -1. A boat that is not needed elsewhere keeps it.
    """
    targets, boats, worlds = cost.shape
    target, boat = row_index(targets), row_index(boats)

    def step(now: _Search) -> _Search:
        fresh = now.at < 0
        at = once(jnp.where(fresh, jnp.argmax(now.short, axis=0), now.at))
        going = ~fresh | (gather(now.short, at) > 0)
        handing, own = gather(now.short, at) < 0, now.choice == at
        searched, reached = (now.searched & ~fresh) | (target == at), (now.reached & ~fresh) | own

        offer = jax.vmap(gather, (1, None))(cost, at) - gather(now.price, at) - now.net_cost
        better = fresh | (~handing & ~reached & (offer < now.slack))
        slack, predecessor = once((jnp.where(better, offer, now.slack), jnp.where(better, at, now.predecessor)))
        eligible = jnp.where(handing, own & now.leaving, working & ~reached)
        won = once(jnp.argmin(jnp.where(eligible, slack, FAR), axis=0))
        rise = once(jnp.where(going & ~handing, gather(slack, won), 0.0))

        giver, taker = once(gather((now.choice, predecessor), won))
        moves = going & ((giver < 0) | (gather(now.short, giver) < 0))
        return _Search(
            choice=jnp.where(moves & (boat == won), taker, now.choice),
            net_cost=now.net_cost - rise * reached,
            predecessor=predecessor,
            slack=slack - rise,
            reached=reached,
            leaving=jnp.where(boat == won, ~moves, now.leaving & ~fresh),
            short=now.short + moves * ((target == giver).astype(float) - (target == taker)),
            price=now.price + rise * searched,
            searched=searched,
            at=jnp.where(moves, jnp.where(gather(now.short, taker) > 0, -1, taker), jnp.where(going, giver, -1)),
            steps_left=now.steps_left - 1,
        )

    zeros, none = jnp.zeros((boats, worlds)), jnp.zeros((boats, worlds), bool)
    short = need - per_target(working, start, targets)
    idle, bound = jnp.full(worlds, -1), jnp.array(2 * boats * targets)
    first = _Search(start, zeros, start, zeros, none, none, short, 0 * short, jnp.zeros(short.shape, bool), idle, bound)
    return jax.lax.while_loop(lambda now: (now.short > 0).any() & (now.steps_left > 0), step, first).choice
