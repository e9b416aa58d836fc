"""What the benchmarks share."""

import json
import resource
import sys
import time


def repeat(step, state, seconds, wait=lambda state: state):
    """Calls of `state = step(state)` per second after a first one, and how long that first one took."""
    began = time.perf_counter()
    state = wait(step(state))
    first_s, calls, began = time.perf_counter() - began, 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        state, calls = wait(step(state)), calls + 1
    return calls / elapsed, first_s


def scanned_rate(step, state, action_shape, seconds, length=100):
    """Steps per second of `step(key, state, actions) -> (state, outputs)` under scan, with random actions in [0, 1].

    Every output is summed into the result, so that none can be compiled away.
    """
    import jax

    def one(carry, key):
        state, outputs = step(key, carry[0], jax.random.uniform(key, action_shape))
        return (state, jax.tree.map(jax.numpy.add, carry[1], outputs)), None

    @jax.jit
    def many(carry):
        key, now = jax.random.split(carry[0])
        return key, jax.lax.scan(one, carry[1], jax.random.split(now, length))[0]

    key = jax.random.key(0)
    shapes = jax.eval_shape(step, key, state, jax.numpy.zeros(action_shape))[1]
    carry = many((key, (state, jax.tree.map(lambda s: jax.numpy.zeros(s.shape, s.dtype), shapes))))
    return length * repeat(many, carry, seconds, jax.block_until_ready)[0]


def peak_mib(usage=None):
    """Of this process so far, or of the one whose `usage` is given."""
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def report(**figures):
    print(json.dumps({name: round(value, 2) if isinstance(value, float) else value for name, value in figures.items()}))
