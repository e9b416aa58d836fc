"""The optional parts of a hull: nonlinear hydrodynamics, and propellers that lag and reverse."""

from __future__ import annotations

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.world.geometry import Number


class Hydrodynamics(eqx.Module):
    """Sway-yaw coupling of the mass matrix, and damping of (linear + quadratic |speed|) speed on each axis, in SI."""

    mass_vr: Number
    linear_u: Number
    linear_v: Number
    linear_r: Number
    quadratic_u: Number
    quadratic_v: Number
    quadratic_r: Number
    cross_flow: Number  # drag on each metre of the span, N s²/m³
    span: Number  # centred on the origin, m

    def cross_flow_drag(self, v: Array, r: Array) -> tuple[Array, Array]:
        """Strip theory: the integrals of w|w| and x w|w| over the span, with w = v + x r [N, N m].

        They are taken in closed form, in two pieces either side of the point where w changes sign.
        """
        half = self.span / 2
        tip = jnp.abs(r) * half
        pivot = jnp.clip(v / (tip + 1e-6), -1.0, 1.0)  # in half spans
        square = pivot * pivot
        force = v * v * pivot + v * tip * (1 - square) + tip * tip * pivot * square / 3
        moment = v * v * (1 - square) / 2 + 2 / 3 * v * tip * pivot * square + tip * tip * (1 - square * square) / 4
        scale = self.cross_flow * self.span
        return scale * force, scale * half * jnp.sign(r) * moment


class Shafts(eqx.Module):
    """Each propeller's speed, scaled so that its square is the thrust ahead [√N]."""

    port: Array
    starboard: Array


class Propellers(eqx.Module):
    """Thrust k n|n| from each of two shafts, whose speeds n follow their commands with a first-order lag."""

    max_astern: Number  # both together, N
    astern_efficiency: Number  # k astern over k ahead
    arm: Number  # from the centre line to each, m
    lag_s: Number
    twin: Number  # 1 if the moment uses up thrust; 0 for a rudder or a thruster, which has a limit of its own

    def commanded(self, thrust: Array, moment: Array) -> Shafts:
        def speed(force: Array) -> Array:
            return force / jnp.sqrt(jnp.abs(force) * self._efficiency(force) + 1e-9)

        return Shafts(speed((thrust - moment / self.arm) / 2), speed((thrust + moment / self.arm) / 2))

    def after(self, shafts: Shafts, commanded: Shafts, seconds: Number) -> Shafts:
        """The lag is solved exactly, so a short one does not shorten the substeps."""
        left = jnp.where(self.lag_s > 0, jnp.exp(-seconds / jnp.maximum(self.lag_s, 1e-6)), 0.0)
        return Shafts(
            commanded.port + (shafts.port - commanded.port) * left,
            commanded.starboard + (shafts.starboard - commanded.starboard) * left,
        )

    def push(self, shafts: Shafts) -> tuple[Array, Array]:
        """Thrust [N] and moment [N m]."""
        port, starboard = (n * jnp.abs(n) * self._efficiency(n) for n in (shafts.port, shafts.starboard))
        # A hull may be unstable in heading, so rounding must not turn it when the shafts run alike.
        return port + starboard, jnp.where(shafts.port == shafts.starboard, 0.0, self.arm * (starboard - port))

    def _efficiency(self, signed: Array) -> Array:
        return jnp.where(signed < 0, self.astern_efficiency, 1.0)
