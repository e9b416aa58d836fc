"""The picture of a boat that is steered from afar, through an outside autopilot."""

from dataclasses import replace

import jax.numpy as jnp

from seacordon.sensing.picture import Picture, Tracks
from seacordon.world.batch import once
from seacordon.world.geometry import Vec
from seacordon.world.outside_autopilot import Helm


def remote(picture: Picture, helm: Helm) -> Picture:
    """As things will stand when an order sent now is obeyed.

    Such a boat reports its compass heading and its velocity over ground, and knows of no wind or current.
    The delay counts as age of every hazard, which widens the safety filter's margin.
    """
    own, delay, velocity = picture.own, helm.delay_s, picture.velocity()
    speed = once(velocity.in_frame(Vec.at_angle(helm.compass_error).from_frame(own.heading)))
    heading = once(Vec.at_angle(helm.compass_error + own.r * delay).from_frame(own.heading))

    def reckoned(tracks: Tracks) -> Tracks:
        return replace(tracks, position=tracks.position + tracks.velocity * delay)

    calm = Vec.zeros(own.u.shape)
    return replace(
        picture,
        own=replace(own, position=own.position + velocity * delay, heading=heading, u=speed.x, v=speed.y),
        wind=calm,
        current=calm,
        target=reckoned(picture.target),
        mates=reckoned(picture.mates),
        hazards=replace(reckoned(picture.hazards), age=picture.hazards.age + delay * jnp.ones_like(own.u)),
    )
