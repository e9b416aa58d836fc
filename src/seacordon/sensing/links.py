"""Radio links: sections 2.1 and 4.1.1 of the interception paper.

A message's fate is a hash of its sender, receiver and step, so no link has any state.
"""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.world.batch import count, once
from seacordon.world.geometry import Number, Vec
from seacordon.world.rng import Rng

URGENT_COPIES = 3


class Links(eqx.Module):
    delay_s: tuple[Number, Number]  # of one hop, drawn uniformly
    loss: Number  # of one hop
    urgent_m: Number  # news of a vessel this near the receiver has priority
    cache_s: Number  # how long a boat reckons on a neighbour of which it has no news
    range_m: Number | None
    relays: Number  # how many boats may each pass a message on: 2 is a relay and its backup

    def carry(
        self, rng: Rng, sender: Vec, receiver: Vec, urgent: Array, go_betweens: Vec, able: Array
    ) -> tuple[Array, Array]:
        """Whether each message arrives, and its delay [s]. `rng` has an element for each message.

        Beyond range it takes two hops, through one of the `able` `go_betweens`, which have one more axis in front.
        An urgent message is repeated, and is lost only if every copy is.
        """
        luck, first, second = rng.uniform((3,))
        low, high = self.delay_s
        hop = 1 - jnp.where(urgent, self.loss**URGENT_COPIES, self.loss)
        delay = once(low + first * (high - low))
        if (range_m := self.range_m) is None:
            return luck < hop, delay

        def in_range(offset: Vec) -> Array:
            return offset.dot(offset) <= jnp.square(range_m)

        direct = in_range(sender - receiver)
        routes = count(able & in_range(go_betweens - sender) & in_range(go_betweens - receiver))
        routes = jnp.minimum(routes, self.relays)
        relayed = hop**2 * ((routes >= 1) + (routes >= 2) * (1 - hop**2))
        return luck < jnp.where(direct, hop, relayed), jnp.where(direct, delay, delay + low + second * (high - low))
