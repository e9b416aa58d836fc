"""Coloured forces on surge, sway and yaw: Eq 26 of the encirclement paper."""

from __future__ import annotations

import equinox as eqx
import numpy as np
from jax import Array

from seacordon.world.hull import Forces, Hull
from seacordon.world.rng import Padding, Rng

Filter = tuple[Array, ...]  # three states, each [axis, boat, world]; the last is the load per unit of inertia


class Disturbance(eqx.Module):
    """White noise of unit intensity through 0.255 s / (s² + 0.485 s + 0.64) and 1 / (s + alpha), in m/s² or rad/s²."""

    transition: np.ndarray
    gain: np.ndarray
    stationary_root: np.ndarray

    @staticmethod
    def sampled(step_s: float, alpha: float, strength: float) -> Disturbance:
        """Noise is held through a step, and scaled so that the load's variance is the same for any step."""
        rates = np.array([[0.0, 1.0, 0.0], [-0.64, -0.485, 0.0], [0.0, 0.255, -alpha]])
        entry = np.array([[0.0], [1.0], [0.0]])
        # SciPy has these three, but importing it takes longer than a whole episode.
        poles, modes = np.linalg.eig(np.block([[rates, entry], [np.zeros((1, 4))]]))
        held = (modes * np.exp(poles * step_s) @ np.linalg.inv(modes)).real
        transition, gain, one = held[:3, :3], held[:3, 3], np.eye(3)
        covariance = _solved(np.eye(9) - np.kron(transition, transition), np.outer(gain, gain))
        exact = _solved(np.kron(rates, one) + np.kron(one, rates), -entry @ entry.T)
        scale = strength * np.sqrt(exact[2, 2] / covariance[2, 2])
        root = np.linalg.cholesky(covariance + 1e-12 * np.eye(3))
        return Disturbance(*(matrix.astype(np.float32) for matrix in (transition, scale * gain, scale * root)))

    def start(self, rng: Rng, boats: int, padding: Padding | None = None) -> Filter:
        white = rng.normal((3, 3, boats), padding=padding)
        return tuple(
            sum((self.stationary_root[i, j] * white[j] for j in range(1, 3)), self.stationary_root[i, 0] * white[0])
            for i in range(3)
        )

    def step(self, state: Filter, rng: Rng, padding: Padding | None = None) -> Filter:
        white = rng.normal(state[0].shape[:2], padding=padding)
        return tuple(sum((self.transition[i, j] * state[j] for j in range(3)), self.gain[i] * white) for i in range(3))

    def load(self, state: Filter, hull: Hull) -> Forces:
        surge, sway, yaw = state[-1]
        return Forces(hull.mass_u * surge, hull.mass_v * sway, hull.mass_r * yaw)


def _solved(operator: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The matrix that satisfies a Lyapunov equation, given as an operator on its rows laid end to end."""
    return np.linalg.solve(operator, right.ravel()).reshape(right.shape)
