"""A boat's picture of the world, and the centre's overview of it."""

from __future__ import annotations

import equinox as eqx
from jax import Array

from seacordon.world.formation import Formation, Goal
from seacordon.world.geometry import Number, Vec
from seacordon.world.hull import Hull, Motion


class Setup(eqx.Module):
    """What a boat knows before it sails."""

    hull: Hull
    goal: Goal
    step_s: Number
    radius: Number  # of its own contact disc, m


class Tracks(eqx.Module):
    """Things that a boat knows of, brought up to the present. Entries count only where `known`."""

    position: Vec
    velocity: Vec  # over ground
    radius: Array
    known: Array
    age: Array  # seconds since the last news of it


class Picture(eqx.Module):
    """All that guidance may use.

    Write guidance for one boat: `own.u` is a number, and `mates` and `hazards` have one axis, the first, over their
    entries. The engine adds boat and world axes at the end, where they broadcast.
    """

    setup: Setup
    time: Array
    own: Motion
    wind: Vec
    current: Vec
    target: Tracks  # not `known` when the boat has none
    target_ringed: Array
    ring_held_s: Array
    mates: Tracks  # the other boats with this target
    hazards: Tracks  # the nearest boats, targets and obstacles
    hazard_is_boat: Array

    def velocity(self) -> Vec:
        return self.own.over_ground(self.current)

    def formation(self) -> Formation:
        return Formation.round(self.target.position, self.own.position, self.mates.position, self.mates.known)

    def clearances(self) -> tuple[Array, Vec]:
        """The water between this boat and each hazard [m], and the unit vector away from it."""
        away = self.own.position - self.hazards.position
        return away.length() - self.hazards.radius - self.setup.radius, away.unit()


class Overview(eqx.Module):
    """What assignment works from: arrays over all boats, and over all targets."""

    boat_position: Vec
    working: Array
    target_position: Vec
    target_velocity: Vec
    at_large: Array
    ringed: Array
