"""The filter and the predictor, against known answers, FilterPy and their own stated uncertainty."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from filterpy.kalman import ExtendedKalmanFilter
from scipy.stats import chi2

from seacordon.sensing.prediction import averaged, horizon
from seacordon.sensing.tracker import PROCESS_NOISE, Tracker, TrackEstimate, jacobian, transition

MEASURED, PROCESS = np.array([2, 2, 0.05, 0.02, 0.1]), np.array(PROCESS_NOISE)
STATE = np.array([10, 20, np.pi / 6, 0.1, 2])


def columns(states):
    """`[..., track, state]` as `[..., state, 1, track]`."""
    return jnp.asarray(np.swapaxes(np.atleast_2d(states), -1, -2)[..., None, :], jnp.float32)


PAPERS = Tracker(columns(MEASURED), columns(PROCESS))


def wrapped(states):
    states = np.array(states)
    states[..., 2] = (states[..., 2] + np.pi) % (2 * np.pi) - np.pi
    return states


def ahead(states):
    x, y, heading, rate, speed = np.moveaxis(states, -1, 0)
    return np.stack([x + speed * np.cos(heading), y + speed * np.sin(heading), heading + rate, rate, speed], -1)


def wander(start, steps, random, process=PROCESS):
    path = [start]
    for _ in range(steps):
        path.append(ahead(path[-1]) + random.normal(size=start.shape) * process)
    return np.array(path)


@jax.jit
def _follow(tracker, measured, seen):
    def step(estimate, reading):
        estimate = tracker.step(estimate, *reading, False, 1.0)
        return estimate, estimate

    return jax.lax.scan(step, tracker.start(measured[0]), (measured[1:], seen[1:]))[1]


def follow(measured, seen=None, tracker=PAPERS):
    """Means `[step, track, state]` and covariances, from the second measurement on."""
    seen = np.ones(measured.shape[:2], bool) if seen is None else seen
    found = _follow(tracker, columns(wrapped(measured)), seen[:, None])
    return (np.moveaxis(np.asarray(part, float)[..., 0, :], -1, 1) for part in (found.mean, found.covariance))


def in_band(errors, covariances):
    score = np.einsum("ni,ni", errors, np.linalg.solve(covariances, errors[..., None])[..., 0])
    low, high = chi2.interval(0.999, errors.size)
    return low < score < high


def test_the_model_and_its_jacobian_give_the_known_answers():
    assert np.ravel(transition(columns(STATE), 1.0)) == pytest.approx([11.73205, 21, 0.62360, 0.1, 2], abs=1e-5)
    expected = [[1, 0, -1, 0, 0.86603], [0, 1, 1.73205, 0, 0.5], [0, 0, 1, 1, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]]
    np.testing.assert_allclose(jacobian(columns(STATE), 1.0)[..., 0, 0], expected, atol=1e-5)


def test_the_filter_agrees_with_filterpy():
    class Reference(ExtendedKalmanFilter):
        def predict_x(self, u=0):
            self.F = np.array([(ahead(self.x + h) - ahead(self.x - h)) / 2e-6 for h in 1e-6 * np.eye(5)]).T
            self.x = ahead(self.x)

    random = np.random.default_rng(0)
    measured = wander(STATE, 150, random) + random.normal(size=(151, 5)) * MEASURED
    reference = Reference(5, 5)
    reference.x, reference.Q = measured[0], np.diag(PROCESS**2)
    reference.P, reference.R = np.diag(MEASURED**2), np.diag(MEASURED**2)
    for reading, mean, covariance in zip(measured[1:], *follow(measured[:, None]), strict=True):
        reference.predict()
        reference.update(reading, lambda _: np.eye(5), lambda state: state)
        np.testing.assert_allclose(wrapped(mean[0] - reference.x), 0, atol=1e-3)
        np.testing.assert_allclose(covariance[0], reference.P, atol=1e-5)


@pytest.fixture(scope="module")
def tracked():
    """2,000 targets that obey the model, half of them sailing along the cut at 180 degrees, seen 70% of the time."""
    random = np.random.default_rng(1)
    start = np.zeros((2000, 5)) + np.array([0, 0, 0, 0, 3])
    start[1000:, 2] = np.pi
    truth = wander(start, 30, random)
    means, covariances = follow(truth + random.normal(size=truth.shape) * MEASURED, random.random((31, 2000)) < 0.7)
    return truth[1:], means, covariances


@pytest.mark.parametrize("step", [2, 29])
@pytest.mark.parametrize("half", [slice(1000), slice(1000, None)], ids=["east", "across the cut"])
def test_nees_lies_in_its_band(tracked, half, step):
    truth, means, covariances = (part[step, half] for part in tracked)
    assert in_band(wrapped(means - truth), covariances)


def test_the_averaged_prediction_is_as_uncertain_as_it_says(tracked):
    truth, means, covariances = (part[-1] for part in tracked)
    future = wander(truth, 6, np.random.default_rng(2))[1:, :, :2].mean(axis=0)
    estimate = TrackEstimate(columns(means), jnp.asarray(np.moveaxis(covariances, 0, -1)[:, :, None], jnp.float32))
    found = averaged(PAPERS, estimate, jnp.full((1, 2000), 6.0))
    position = np.asarray(found.position.stacked()[0])
    np.testing.assert_allclose(position, wander(means, 6, np.random.default_rng(), 0)[1:, :, :2].mean(0), atol=1e-3)
    assert in_band(position - future, np.moveaxis(np.asarray(found.covariance[:, :, 0], float), -1, 0))


def test_the_average_of_a_random_walk_counts_the_cross_terms():
    walk = Tracker(columns(MEASURED), columns([1, 0, 0, 0, 0]))
    found = averaged(walk, TrackEstimate(jnp.zeros((5, 1, 2)), jnp.zeros((5, 5, 1, 2))), jnp.array([[5.0, 1.0]]))
    assert np.ravel(found.covariance[0, 0]) == pytest.approx([2.2, 1.0])


def test_the_horizon_doubles_in_a_manoeuvre():
    states = columns([[0, 0, 0, 0, 1.5], [0, 0, 0, -0.03, 1.5], [0, 0, 0, 0, 0]])
    assert np.ravel(horizon(TrackEstimate(states, None))).tolist() == [3, 6, 1]


def test_a_target_that_bolts_is_followed_at_once():
    random = np.random.default_rng(3)
    before = wander(np.zeros((200, 5)) + np.array([0, 0, 0, 0, 1.5]), 40, random, 0)
    after = wander(before[-1] * [1, 1, 0, 0, 0] + [0, 0, 2.8, 0, 3.6], 10, random, 0)
    truth = np.concatenate([before, after[1:]])
    means, _ = follow(truth + random.normal(size=truth.shape) * MEASURED)
    error = np.sqrt((wrapped(means - truth[1:]) ** 2).mean(axis=1))[40:]
    assert (error < 1.15 * MEASURED).all()


def test_the_covariance_stays_positive_definite_through_long_dropouts_and_precise_fixes():
    random, steps = np.random.default_rng(4), 100_000
    truth = wander(np.array([[0, 0, 0.7, 0.02, 1.5]]), steps, random, 0)
    spells = random.choice([1, 2, 10, 40, 70, 400], steps // 20)
    seen = np.repeat(np.arange(len(spells)) % 2 == 0, spells)[: steps + 1, None]
    _, covariances = follow(truth, seen, Tracker(columns(np.full(5, 1e-4)), columns(PROCESS)))
    assert (covariances == covariances.swapaxes(-1, -2)).all()
    assert np.isfinite(np.linalg.cholesky(covariances)).all()
