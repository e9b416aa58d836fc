"""Assignment when knowledge is short: with no centre to decide, or with targets still to be found."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.control.assignment import AbstractAssignment, threat
from seacordon.sensing.picture import Overview
from seacordon.world.geometry import FAR, Number, count, most, some
from seacordon.world.neighbours import Teams, numbered, rows


def unfound(overview: Overview) -> Array:
    return some(~overview.at_large & ~overview.ringed)


class Claims(AbstractAssignment):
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
        boats, targets = numbered(len(current)), numbered(len(overview.ringed))[:, None]
        # Arrays are [other boat, target, boat, world], or the last of those axes.
        others = views.boats.known & overview.working[:, None] & (boats[:, None] != boats)
        claiming = others[:, None] & (views.claims[:, None] == targets)
        live = views.targets.known & ~overview.ringed[:, None]
        distance = (views.targets.position - overview.boat_position).length()
        nearer = (views.targets.position - views.boats.position[:, None]).length() < distance
        size, own = count(claiming), live & (current == targets)
        short, engaged = live & (size < self.team), some(own)
        spare = some(own & (count(claiming & nearer) >= self.team))

        surplus = some(own & (count(claiming & nearer) >= self.largest_team))
        roomy = live & (size < self.largest_team)
        scarce = count(others) + 1 < self.team * count(live)
        as_seen = Overview(overview.boat_position, others, views.targets.position, views.targets.velocity, live, ~live)
        danger = jnp.where(live, threat(as_seen, self.speed_weight, self.top_speed), 0.0)
        merit = jnp.where(scarce, size + 0.9 * danger / (most(danger) + 1e-12), -distance)
        best = jnp.argmax(jnp.where(jnp.where(some(short), short, roomy), merit, -FAR), axis=0)

        moves = some(short) & (spare | (scarce & some(own & short)))
        searching = unfound(overview) & self.spares_search & ~some(short)
        joins = ~engaged & some(roomy) & (some(short) | ((current < 0) & ~searching))
        choice = jnp.where(moves | joins, best, jnp.where(surplus | (spare & searching), -1, current))
        deciding = views.deciding | (changed & ~engaged)
        return jnp.where(overview.working, jnp.where(deciding, choice, current), -1)


class SparesSearch(AbstractAssignment):
    """Another assignment, except that a team keeps only its nearest boats while any target is unfound."""

    inner: AbstractAssignment
    team: Number
    largest_team: int = eqx.field(static=True)

    def assign(self, overview: Overview, current: Array, changed: Array) -> Array:
        teams = Teams.of(self.inner.assign(overview, current, changed), self.largest_team)
        distance = (rows(overview.target_position, teams.target) - overview.boat_position).length()
        nearer = count(teams.mates() & (teams.members.pick(distance) < distance))
        return jnp.where(unfound(overview) & (nearer >= self.team), -1, teams.target)
