"""What was broadcast lately, and what each boat has kept of it. Vessels are numbered boats first, then targets."""

from __future__ import annotations

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.sensing.picture import Tracks
from seacordon.world.batch import gather, once, reduce_any, reduce_sum, tree_where
from seacordon.world.bodies import NEVER
from seacordon.world.geometry import Number, Vec
from seacordon.world.neighbours import Neighbours

SILENT = -2  # in place of a claim: there is nothing to report
STALE_S = 0.5  # with news older than this, a boat uses its own sighting
STRAYING_M_S = 1.0  # how fast a vessel is thought to leave its reckoned position


class Report(eqx.Module):
    position: Vec
    velocity: Vec
    veer: Array  # of a target's prediction
    claim: Array  # a boat's target; SILENT for a target that has no track

    def reckoned(self, seconds: Number) -> Report:
        return replace(self, position=self.position + self.velocity * seconds)


class Broadcasts(eqx.Module):
    """The last few steps' reports, `[age, vessel, world]`, newest first."""

    reports: Report

    def add(self, newest: Report) -> Broadcasts:
        return Broadcasts(once(jax.tree.map(lambda a, old: jnp.concatenate([a[None], old[:-1]]), newest, self.reports)))

    def as_sent(self, vessels: Neighbours, delay: Array, step_s: Number) -> Report:
        """The reports that left `delay` seconds ago, between two steps, reckoned up to the present."""
        depth = len(self.reports.claim)
        ages, lag = jnp.arange(depth)[:, None, None, None], once(jnp.minimum(delay / step_s, depth - 1))
        history = jax.vmap(vessels.pick)(self.reports)
        between = jax.tree.map(lambda array: reduce_sum(jnp.maximum(1 - jnp.abs(lag - ages), 0.0) * array), history)
        return replace(between, claim=reduce_sum(jnp.where(jnp.ceil(lag) == ages, history.claim, 0))).reckoned(delay)


class TrackTable(eqx.Module):
    """Each boat's last news of some vessels, `[entry, boat, world]`, carried on by dead reckoning."""

    vessels: Neighbours
    reports: Report
    age: Array  # NEVER until the first news

    def later(self, seconds: Number) -> TrackTable:
        return TrackTable(self.vessels, self.reports.reckoned(seconds), self.age + seconds)

    def heard(self, arrives: Array, reports: Report, age: Array) -> TrackTable:
        """A report that newer news has overtaken is dropped, but for its claim, which no sighting gives."""
        age = once(jnp.where(arrives & (reports.claim != SILENT), age, NEVER))
        claim = jnp.where(age < NEVER, reports.claim, self.reports.claim)
        newest = replace(tree_where(age < self.age, reports, self.reports), claim=claim)
        return TrackTable(self.vessels, newest, jnp.minimum(age, self.age))

    def sighted(self, seen: Array, position: Vec, velocity: Vec, position_noise: Number) -> TrackTable:
        """The older the news, the more a sighting moves the position."""
        doubt, kept = (STRAYING_M_S * self.age) ** 2, self.reports
        gain = once(jnp.where(seen & (self.age > STALE_S), doubt / (doubt + position_noise**2 + 1e-9), 0.0))
        zero = jnp.zeros(())
        velocity, veer, age = tree_where(gain > 0, (velocity, zero, zero), (kept.velocity, kept.veer, self.age))
        return TrackTable(
            self.vessels, Report(kept.position * (1 - gain) + position * gain, velocity, veer, kept.claim), age
        )

    def about(self, vessels: Neighbours, first: int = 0) -> TrackTable:
        """The entries for other rows, counted from vessel `first`. Those that the boat has not kept are unknown."""
        table = self.reports, self.age
        if self.vessels.index is None:
            table = jax.tree.map(lambda array: array[first : first + vessels.table_size], table)
            if vessels.index is None:
                return TrackTable(vessels, *table)
            entry, kept = jnp.minimum(vessels.index, len(table[1]) - 1), vessels.index < len(table[1])
        else:
            same = self.vessels.index[:, None] == vessels.ids() + first
            entry, kept = once(jnp.argmax(same, axis=0)), reduce_any(same)
        side_by_side = jax.tree.map(lambda array: array.reshape(len(array), -1), (table, entry))
        reports, age = jax.tree.map(lambda array: array.reshape(entry.shape), gather(*side_by_side))
        return TrackTable(vessels, *once((reports, jnp.where(kept & (vessels.ids() >= 0), age, NEVER))))

    def tracks(self, radius: Number, kept_s: Number = NEVER) -> Tracks:
        known = self.age < kept_s
        radius = jnp.broadcast_to(radius, known.shape)
        return Tracks(self.reports.position, self.reports.velocity, radius, known, jnp.where(known, self.age, 0.0))
