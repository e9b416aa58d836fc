"""Assignment with no centre to decide."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.assignment.base import AbstractAssignment, threat
from seacordon.assignment.search import unfound
from seacordon.sensing.picture import Overview
from seacordon.world.batch import FAR, count, reduce_any, reduce_max, row_index
from seacordon.world.geometry import Number


class Decentralised(AbstractAssignment):
    """Each boat chooses from its own picture, and broadcasts its claim.

    A boat moves only to a team that it believes short, and only if it is free or is its own team's farthest spare.
    With too few boats, a short team also yields to a fuller one, or to an equal one at a worse threat. No move
    shortens a full team, so boats that disagree settle once their claims are heard.
    """

    speed_weight: Number
    top_speed: Number
    team: Number
    largest_team: Number
    spares_search: bool = eqx.field(static=True)

    def assign(self, overview: Overview, current: Array, changed: Array) -> Array:
        views = overview.views
        assert views is not None
        boats, targets = row_index(len(current)), row_index(len(overview.ringed))[:, None]
        # Arrays are [other boat, target, boat, world], or the last of those axes.
        others = views.boats.known & overview.working[:, None] & (boats[:, None] != boats)
        claiming = others[:, None] & (views.claims[:, None] == targets)
        live = views.targets.known & ~overview.ringed[:, None]
        distance = (views.targets.position - overview.boat_position).length()
        nearer = (views.targets.position - views.boats.position[:, None]).length() < distance
        size, own = count(claiming), live & (current == targets)
        short, engaged = live & (size < self.team), reduce_any(own)
        spare = reduce_any(own & (count(claiming & nearer) >= self.team))

        surplus = reduce_any(own & (count(claiming & nearer) >= self.largest_team))
        roomy = live & (size < self.largest_team)
        scarce = count(others) + 1 < self.team * count(live)
        as_seen = Overview(overview.boat_position, others, views.targets.position, views.targets.velocity, live, ~live)
        danger = jnp.where(live, threat(as_seen, self.speed_weight, self.top_speed), 0.0)
        merit = jnp.where(scarce, size + 0.9 * danger / (reduce_max(danger) + 1e-12), -distance)
        best = jnp.argmax(jnp.where(jnp.where(reduce_any(short), short, roomy), merit, -FAR), axis=0)

        moves = reduce_any(short) & (spare | (scarce & reduce_any(own & short)))
        searching = unfound(overview) & self.spares_search & ~reduce_any(short)
        joins = ~engaged & reduce_any(roomy) & (reduce_any(short) | ((current < 0) & ~searching))
        choice = jnp.where(moves | joins, best, jnp.where(surplus | (spare & searching), -1, current))
        deciding = views.deciding | (changed & ~engaged)
        return jnp.where(overview.working, jnp.where(deciding, choice, current), -1)
