"""The one estimate of a return, which serves every learner."""

import jax
from jax import Array
from jaxtyping import Float


def lambda_returns(
    reward: Float[Array, "time ..."],
    discount: Float[Array, "time ..."],
    next_value: Float[Array, "time ..."],
    lambda_: Float[Array, "time ..."],
) -> Float[Array, "time ..."]:
    """G[t] = r[t] + discount[t] ((1 - λ[t]) V[t+1] + λ[t] G[t+1]), after Sutton and Barto (2018), section 12.8.

    A discount of 0 marks a true end. A λ of 0 marks a step that the next row does not continue, such as a time-out,
    which then bootstraps from its `next_value`. So does the last row. G - V is GAE's advantage, and λ = 1 gives the
    n-step return.
    """

    def back(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        known, weight = now
        return (known + weight * later,) * 2

    known = reward + discount * (1 - lambda_) * next_value
    return jax.lax.scan(back, next_value[-1], (known, discount * lambda_), reverse=True, unroll=8)[1]
