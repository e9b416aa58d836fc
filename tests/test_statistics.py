"""Intervals, against published values and by their coverage."""

import numpy as np
import pytest
from scipy import stats

from seacordon.episodes import metrics, statistics


def test_exact_binomial_interval():
    assert statistics.share(np.arange(20) < 5) == pytest.approx(
        {"value": 0.25, "low": 0.0866, "high": 0.4910}, abs=1e-4
    )
    assert statistics.share(np.ones(1000, bool)) == pytest.approx({"value": 1, "low": 0.99632, "high": 1}, abs=1e-5)


def test_median_interval_takes_the_textbook_order_statistics():
    assert statistics.median(np.arange(1.0, 101)) == {"value": 50.5, "low": 40, "high": 61}
    assert statistics.median(np.arange(5.0)) == {"value": 2, "low": None, "high": None}
    assert statistics.median(np.array([])) is None


def test_students_interval():
    assert statistics.mean(np.arange(1.0, 6)) == pytest.approx({"value": 3, "low": 1.0368, "high": 4.9632}, abs=1e-4)


def test_paired_difference_covers_the_truth():
    draws = np.random.default_rng(0).random((1000, 200))
    found = [statistics.share_difference(row < 0.98, (row > 0.01) & (row < 0.96)) for row in draws]
    assert np.mean([estimate["low"] <= 0.03 <= estimate["high"] for estimate in found]) >= 0.94
    same = statistics.share_difference(np.ones(100, bool), np.ones(100, bool))
    assert same["low"] < 0 == same["value"] < same["high"]


def test_a_rate_of_equal_contacts_starts_at_the_exact_poisson_limit():
    shares = 0.01 * (np.arange(100_000) < 16)
    found, unit = statistics.rate(shares), 0.01 / 100_000
    assert found["low"] / unit == pytest.approx(9.145, abs=0.002)  # Garwood's, for a count of 16
    # The missed episode counts 1 + 4 / 16^(1/4) = 3 times: a mean of 16 + 3, and a variance of 16 + 9.
    assert found["high"] / unit == pytest.approx(stats.gamma.ppf(0.975, 19**2 / 25, scale=25 / 19), rel=1e-3)
    change = statistics.rate_difference(shares, np.zeros_like(shares))
    assert change["low"] / unit == pytest.approx(16 - np.hypot(16 - 9.145, 3.689), abs=0.005)
    assert change["high"] == pytest.approx(found["high"])
    back = statistics.rate_difference(np.zeros_like(shares), shares)
    assert (back["low"], back["high"]) == pytest.approx((-change["high"], -change["low"]))


def test_rates_with_no_contact_at_all_have_no_interval():
    none, unknown = {"crbaa": np.zeros(100)}, {"crbaa": {"value": 0, "low": None, "high": None}}
    assert metrics.summary(none) == metrics.difference(none, none) == unknown


@pytest.mark.parametrize("shares", [[0.0, 0.2], [0.1, 0.1, 0.1], [1.0, 0.0, 1.0], [0.3, 0.3 + 1e-16], [0.9, 1.0]])
def test_the_interval_of_a_rate_holds_its_value_however_few_the_episodes(shares):
    shares = np.array(shares)
    for found in (statistics.rate(shares), *(statistics.rate_difference(shares, x * shares[::-1]) for x in (0, 0.5))):
        assert -1 <= found["low"] <= found["value"] <= found["high"] <= 1


def contact_rates(random, expected, trials=600, episodes=400):
    """Lognormal sizes with a mean of 0.001, in `expected` of each trial's episodes."""
    touched = random.random((trials, episodes)) < expected / episodes
    return touched * random.lognormal(-0.5, 1.0, touched.shape) / 1000


def coverage(estimates, truth):
    return np.mean([found["low"] <= truth <= found["high"] for found in estimates if found["low"] is not None])


@pytest.mark.parametrize("expected", [0.5, 2, 5, 20, 100, 400])
def test_rates_and_their_differences_cover_the_truth_however_rare_contact_is(expected):
    random, truth = np.random.default_rng(0), expected / 400 / 1000
    rates = contact_rates(random, expected)
    assert coverage((metrics.summary({"crbaa": own})["crbaa"] for own in rates), truth) >= 0.94
    baselines = {
        0.0: contact_rates(random, expected),
        0.9: contact_rates(random, expected / 10),
        0.2: rates * (random.random(rates.shape) < 0.8),  # the same contacts, but for a fifth
    }
    for gap, baseline in baselines.items():
        pairs = zip(rates, baseline, strict=True)
        found = (metrics.difference({"crbao": own}, {"crbao": other})["crbao"] for own, other in pairs)
        assert coverage(found, gap * truth) >= 0.94


@pytest.mark.parametrize("episodes", [100, 1000])
def test_a_rate_that_every_episode_has_is_about_as_tight_as_students(episodes):
    def width(found):
        return found["high"] - found["low"]

    random = np.random.default_rng(0)
    shares = random.gamma(4, 0.02, episodes)
    assert width(statistics.rate(shares)) < 1.2 * width(statistics.mean(shares))
    for baseline in (shares / 3, shares * random.uniform(0.9, 1.1, episodes), random.permutation(shares)):
        assert width(statistics.rate_difference(shares, baseline)) < 1.25 * width(statistics.mean(shares - baseline))
