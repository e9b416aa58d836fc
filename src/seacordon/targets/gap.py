"""Running for the widest opening between the boats."""

import jax.numpy as jnp

from seacordon.targets.evading import AbstractEvader, EvaderPicture
from seacordon.world.batch import reduce_any, tree_where
from seacordon.world.geometry import Number, Vec

BARRED_RADII = 0.6  # a boat bars this share of the ring's radius on each side
RESOLVE = 1.5  # the width of opening that an intruder gives up for each radian nearer to the asset


class Gap(AbstractEvader):
    """Minds the boats within `alert_m`. With an asset, it takes an opening that leads there."""

    alert_m: Number
    idle_m_s: Number  # with no asset to make for and no boat near

    def evade(self, memory: None, picture: EvaderPicture) -> tuple[None, Vec]:
        guarded, is_boat = picture.target.known, picture.hazard_is_boat
        counted = picture.hazards.known & (picture.clearance < jnp.maximum(self.alert_m, 1.5 * picture.margin))
        chased = reduce_any(counted & is_boat)
        reach = jnp.maximum(picture.barred(), is_boat * BARRED_RADII * picture.setup.goal.radius)
        opening = picture.widest_opening(counted, reach, picture.course, jnp.where(chased & ~guarded, 0.0, RESOLVE))
        speed = jnp.where(chased | guarded, picture.speed, jnp.minimum(self.idle_m_s, picture.speed))
        return None, tree_where(reduce_any(counted), opening, picture.course) * speed
