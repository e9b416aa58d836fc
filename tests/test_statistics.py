"""Intervals, against published values and by their coverage."""

import numpy as np
import pytest

from seacordon.episodes import statistics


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
