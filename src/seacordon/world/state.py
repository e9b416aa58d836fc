"""What a world holds, and what stays the same through an episode."""

from __future__ import annotations

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float, Int

from seacordon.world.batch import once
from seacordon.world.battery import Battery
from seacordon.world.bodies import NEVER, Aftermath, Bodies, Escort, Targets
from seacordon.world.disturbance import Disturbance, Filter
from seacordon.world.formation import Goal
from seacordon.world.geometry import Number, Vec
from seacordon.world.hull import Forces, Hull, Motion
from seacordon.world.neighbours import Neighbours, nearest
from seacordon.world.outcome import Outcome
from seacordon.world.outside_autopilot import Helm, OutsideAutopilot
from seacordon.world.place import Place
from seacordon.world.rng import Padding, Rng
from seacordon.world.ships import Ships
from seacordon.world.waves import Waves
from seacordon.world.weather import AbstractWeather


class Physics(eqx.Module):
    """A scenario's laws. Numbers are leaves, so changing one compiles nothing; a part that is None costs nothing."""

    step_s: Number
    max_steps: ArrayLike
    hull: Hull
    boat_radius: Number  # two bodies touch when their discs do
    target_radius: Number
    goal: Goal
    breach_m: Number | None  # the guarded asset is at the origin
    disturbance: Disturbance | None
    weather: AbstractWeather | None
    substeps: ArrayLike
    place: Place | None = None
    padding: Padding | None = None  # among the boats
    target_hull: Hull | None = None  # None for points
    target_substeps: ArrayLike | None = None
    waves: Waves | None = None
    battery: Battery | None = None
    escort: Escort | None = None
    autopilot: OutsideAutopilot | None = None
    stationed: bool = eqx.field(static=True, default=False)  # whether idle boats go back to where they started
    stop_at_contact: bool = eqx.field(static=True, default=False)
    compensated: bool = eqx.field(static=True, default=False)  # whether steps are so short that rounding would tell

    def half_length(self) -> Number:
        """Of a target [m]."""
        return self.target_radius - self.boat_radius


class Surroundings(eqx.Module):
    """What acts on each vessel of a fleet through the coming step."""

    wind: Float[Vec, "vessel world"]
    current: Float[Vec, "vessel world"]
    load: Forces


class World(eqx.Module):
    rng: Rng
    steps: Int[Array, " world"]
    step_limit: Float[Array, " world"]
    outcome: Outcome
    boats: Motion
    fails_at: Float[Array, "boat world"]  # when each boat loses power and starts to drift
    targets: Targets
    obstacles: Bodies
    disturbance: Filter | None
    near: Neighbours  # rows of `bodies`
    unrounded: tuple[Vec, Vec, Vec] | None = None  # what the positions of boats, targets and obstacles have yet to gain
    ships: Ships | None = None
    stations: Float[Vec, "boat world"] | None = None
    charge_j: Float[Array, "boat world"] | None = None
    aftermath: Aftermath | None = None
    helm: Helm | None = None

    def time(self, physics: Physics) -> Array:
        return self.steps * physics.step_s

    def working(self, physics: Physics) -> Array:
        return self.time(physics) < self.fails_at

    def present(self, physics: Physics) -> Array:
        """The targets that have come, and have not gone."""
        arrived = self.time(physics) >= self.targets.arrives_at
        return arrived if self.aftermath is None else arrived & (self.aftermath.gone_at == NEVER)

    def under_way(self, physics: Physics) -> Array:
        return self.at_large(physics) if self.aftermath is None else self.present(physics)

    def at_large(self, physics: Physics) -> Array:
        return self.present(physics) & ~self.targets.ringed()

    def surroundings(self, physics: Physics) -> Surroundings:
        return self._around(physics, physics.hull, self.boats, self.disturbance)

    def target_surroundings(self, physics: Physics) -> Surroundings:
        assert physics.target_hull is not None and self.targets.motion is not None
        return self._around(physics, physics.target_hull, self.targets.motion, self.targets.disturbance)

    def _around(self, physics: Physics, hull: Hull, fleet: Motion, disturbance: Filter | None) -> Surroundings:
        nothing = jnp.zeros_like(fleet.u)
        wind = current = Vec(nothing, nothing)
        load = Forces(nothing, nothing, nothing)
        if physics.weather is not None:
            wind, current = physics.weather.at(fleet.position, self.time(physics), self.rng)
            load = hull.wind_load(wind, current, fleet.heading, fleet.speed())
        if physics.waves is not None:
            sea = physics.waves.at(fleet.position, self.time(physics), self.rng)
            current, load = current + sea.drift(), load + Forces(-sea.resistance(hull, fleet), nothing, nothing)
        if physics.disturbance is not None and disturbance is not None:
            load += physics.disturbance.load(disturbance, hull)
        return Surroundings(wind, current, load)

    def bodies(self, physics: Physics) -> Bodies:
        """Boats, then targets, then obstacles, as one table."""
        ones, targets = jnp.ones_like(self.boats.u), self.targets
        velocity = self.boats.over_ground(self.surroundings(physics).current)
        boats = Bodies(self.boats.position, velocity, ones * physics.boat_radius, ones > 0)
        radius = jnp.ones_like(targets.speed) * physics.target_radius
        vessels = Bodies(targets.position, targets.velocity, radius, self.present(physics))
        return once(jax.tree.map(lambda *parts: jnp.concatenate(parts), boats, vessels, self.obstacles))

    def with_traffic(self, physics: Physics, *, joining: bool = False) -> World:
        """With the recorded vessels of the moment as its last obstacles."""
        if physics.place is None or physics.place.traffic is None:
            return self
        ships = physics.place.ships(self.rng, self.time(physics), physics.step_s)
        others = len(self.obstacles.radius) - (0 if joining else len(ships.radius))
        obstacles = jax.tree.map(lambda old, new: jnp.concatenate([old[:others], new]), self.obstacles, ships.discs())
        return replace(self, obstacles=obstacles, ships=ships)

    def find_near(self, physics: Physics) -> Neighbours:
        bodies = self.bodies(physics)
        return nearest(self.boats.position, bodies.position, bodies.radius, bodies.present)
