"""What a boat needs to better the advice of `slots`: that advice, the target's recent motion, and the goal's edges."""

from collections.abc import Iterator

import jax.numpy as jnp

from seacordon.control.advice import RECENT, USUAL
from seacordon.policies.columns import Column, FeatureSet, adjacent_mates, sight_frame
from seacordon.policies.relative_features import PLANNING_1
from seacordon.sensing.picture import Picture
from seacordon.world.batch import once, reduce_sum
from seacordon.world.geometry import vec_sum

SIZE = 19


def _columns(picture: Picture) -> Iterator[Column]:
    yield from PLANNING_1.columns(picture)
    assert picture.advice is not None and picture.history is not None
    sight, formation, goal = sight_frame(picture), once(picture.formation()), picture.setup.goal
    velocity, engaged, cruise = picture.target.velocity, picture.target.known, picture.setup.hull.cruise_speed

    yield sight.column("advice", picture.advice, 2 / cruise, "The velocity that `slots` commands [V/2]")
    change = picture.advice - picture.velocity()
    yield sight.column("advised_change", change, 2 / cruise, "That less the boat's velocity [V/2]")
    for name, average, time in (("recent", picture.history.recent, RECENT), ("usual", picture.history.usual, USUAL)):
        meaning = f"Target's velocity less its running average over {time:g} R / V [V/3]"
        yield sight.column(f"target_{name}_change", velocity - average, 3 * engaged / cruise, meaning)
    yield Column("target_speed", 2 * velocity.length() / cruise * engaged, "Target's speed [V/2]")

    half_band = (goal.max_range - goal.min_range) / 2
    in_band = jnp.tanh((formation.range - goal.min_range - half_band) / (2 * half_band)) * engaged
    yield Column("in_band", 2 * in_band, "Twice the tanh of the range beyond the band's middle, in widths of the band")
    yield Column("encloses", jnp.asarray(goal.gaps == "enclose"), "1 if the goal is to enclose")
    yield Column("gap_slack", jnp.tanh(2 * goal.gap_slack(formation)) * engaged, "tanh of the gaps' slack [rad/2]")
    held = picture.ring_held_s * engaged / (goal.hold_s + picture.setup.step_s)
    yield Column("share_held", jnp.minimum(held, 1.0), "Share of the hold that has gone by")

    slack = jnp.tanh(4 * goal.range_slack(formation.mate_offset.length()) / goal.radius)
    for side, weights, _ in adjacent_mates(formation):
        yield Column(f"{side}_slack", reduce_sum(slack * weights), "tanh of how far inside the band the mate is [R/4]")
        outward = vec_sum(formation.mate_offset * weights).unit()
        yield sight.column(f"{side}_bearing", outward, 1, "Unit vector from the target to the mate")


CORRECTION_1 = FeatureSet(PLANNING_1.size + SIZE, _columns, PLANNING_1.legend, "correction")
