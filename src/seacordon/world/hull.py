"""Surge, sway and yaw of a boat, and their integration."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.world.geometry import Number, Vec

AIR_DENSITY = 1.29  # kg/m³
DRAG_COEFFICIENT = 0.8


class Forces(eqx.Module):
    """In the body frame: N ahead, N to port, N m anticlockwise."""

    surge: Array
    sway: Array
    yaw: Array

    def __add__(self, other: Forces) -> Forces:
        return Forces(self.surge + other.surge, self.sway + other.sway, self.yaw + other.yaw)


class Inputs(eqx.Module):
    """What a boat controls: thrust ahead [N] and a yaw moment, anticlockwise [N m]."""

    thrust: Array
    moment: Array


class Motion(eqx.Module):
    """A boat's position [m], heading (a unit vector), speeds through the water [m/s] and yaw rate [rad/s]."""

    position: Vec
    heading: Vec
    u: Array
    v: Array
    r: Array

    def over_ground(self, current: Vec) -> Vec:
        return Vec(self.u, self.v).from_frame(self.heading) + current


class Hull(eqx.Module):
    """Eq 1-2 of the encirclement paper: diagonal inertia [kg, kg m²] and linear damping [N s/m, N m s]."""

    mass_u: Number
    mass_v: Number
    mass_r: Number
    damping_u: Number
    damping_v: Number
    damping_r: Number
    max_thrust: Number
    max_moment: Number
    cruise_speed: Number  # the fastest that the autopilot is asked to go, m/s
    windage: Number  # area that the wind meets, m²
    length: Number
    beam: Number

    def limit(self, inputs: Inputs) -> Inputs:
        return Inputs(
            jnp.clip(inputs.thrust, 0.0, self.max_thrust), jnp.clip(inputs.moment, -self.max_moment, self.max_moment)
        )

    def rates(self, motion: Motion, forces: Forces, current: Vec) -> Motion:
        """The time derivative of each field of `motion`."""
        u, v, r = motion.u, motion.v, motion.r
        return Motion(
            position=motion.over_ground(current),
            heading=motion.heading.left() * r,
            u=(self.mass_v * v * r - self.damping_u * u + forces.surge) * (1 / self.mass_u),
            v=(-self.mass_u * u * r - self.damping_v * v + forces.sway) * (1 / self.mass_v),
            r=((self.mass_u - self.mass_v) * u * v - self.damping_r * r + forces.yaw) * (1 / self.mass_r),
        )

    def wind_load(self, wind: Vec, heading: Vec) -> Forces:
        """Eq 14-16 of the interception paper, on each body axis. `wind` is the air's velocity [m/s]."""
        felt = wind.in_frame(heading)
        drag = 0.5 * AIR_DENSITY * DRAG_COEFFICIENT * self.windage
        return Forces(drag * felt.x * jnp.abs(felt.x), drag * felt.y * jnp.abs(felt.y), jnp.zeros_like(felt.x))

    def sail(
        self, motion: Motion, inputs: Inputs, load: Forces, current: Vec, seconds: Number, substeps: int
    ) -> Motion:
        """Classical RK4, with inputs, load and current held."""
        forces = Forces(load.surge + inputs.thrust, load.sway, load.yaw + inputs.moment)
        h = seconds / substeps

        def substep(_: int, now: Motion) -> Motion:
            def ahead(rate: Motion, by: Number) -> Motion:
                return self.rates(jax.tree.map(lambda value, slope: value + by * slope, now, rate), forces, current)

            k1 = self.rates(now, forces, current)
            k2 = ahead(k1, h / 2)
            k3 = ahead(k2, h / 2)
            k4 = ahead(k3, h)
            return jax.tree.map(lambda value, a, b, c, d: value + h / 6 * (a + d + 2 * (b + c)), now, k1, k2, k3, k4)

        # Summing the displacement from zero keeps float32 precise far from the origin.
        start = Motion(Vec.zeros(motion.u.shape), motion.heading, motion.u, motion.v, motion.r)
        end = jax.lax.fori_loop(0, substeps, substep, start)
        return Motion(motion.position + end.position, end.heading.unit(), end.u, end.v, end.r)
