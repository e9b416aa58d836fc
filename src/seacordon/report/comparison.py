"""An evaluation in words, interval bars and tables."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, TypeGuard

import numpy as np

from seacordon.episodes.statistics import Estimate
from seacordon.report import palette, plots
from seacordon.report.formatting import METRICS, Metric, amount, counted, interval, percent, with_interval

MAX_FAILURES = 30

Controllers = Mapping[str, Mapping[str, Any]]


# The metrics that the opening words compare, each with what a lower and a higher value mean.
_COMPARED = {
    "success": ("succeeds {} less often", "succeeds {} more often"),
    "time_s": ("is {} quicker", "is {} slower"),
    "enclosed": ("has targets enclosed for {} less of the time", "has targets enclosed for {} more of the time"),
    "breakouts": ("allows {} fewer break-outs per episode", "allows {} more break-outs per episode"),
    "contact": ("makes contact {} less often", "makes contact {} more often"),
    "standoff_m": ("stops intruders {} nearer in", "stops intruders {} farther out"),
}


def findings(controllers: Controllers, episodes: int) -> Iterator[dict[str, Any]]:
    """For each controller, its result and how it differs from the first, in sentences."""
    first = next(iter(controllers))
    for index, (name, scores) in enumerate(controllers.items()):
        success, time = scores["success"], scores.get("time_s")
        result = f"succeeds in {percent(success['value'])} of {counted(episodes, 'episode')} ({interval(success, '%')})"
        if _is_estimate(time):
            result += f", in a median of {with_interval(time, 's')}"
        if _is_estimate(enclosed := scores.get("enclosed")) and _is_estimate(breakouts := scores.get("breakouts")):
            result += (
                f". Targets are enclosed for {with_interval(enclosed, '%')} of their time at large, "
                f"with {with_interval(breakouts)} break-outs per episode"
            )
        against = " ".join(_differences(scores.get("difference") or {}, first))
        yield {"name": name, "colour": palette.colour(index), "result": f"{result}.", "against": against}


def _differences(difference: Mapping[str, Estimate], first: str) -> Iterator[str]:
    clear, unclear, same = [], [], []
    for key, (lower, higher) in _COMPARED.items():
        if not _is_estimate(difference.get(key)):
            continue
        metric, estimate = METRICS[key], difference[key]
        unit = metric.difference_unit
        if _is_significant(estimate):
            phrase = higher if estimate["value"] > 0 else lower
            size = estimate if estimate["value"] > 0 else _negated(estimate)
            clear.append(f"{phrase.format(amount(size['value'], unit))} ({interval(size, unit)})")
        elif estimate["low"] == estimate["high"] == 0:
            same.append(metric.title.lower())
        else:
            unclear.append(f"{metric.title.lower()} ({interval(estimate, unit, signed=True)})")
    if clear:
        yield f"Against {first} on the same episodes, it {_listed(clear, 'and')}."
    if unclear:
        yield f"It cannot be told from {first} in {_listed(unclear, 'or')}: zero is within the interval."
    if same:
        yield f"It is level with {first} in {_listed(same, 'and')}."


def _negated(estimate: Estimate) -> Estimate:
    low, high = estimate["low"], estimate["high"]
    return Estimate(value=-estimate["value"], low=high and -high, high=low and -low)


def _listed(phrases: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def _is_estimate(entry: Any) -> TypeGuard[Estimate]:
    return isinstance(entry, Mapping) and entry.get("value") is not None and {"low", "high"} <= entry.keys()


def _is_significant(difference: Estimate) -> bool:
    low, high = difference["low"], difference["high"]
    return low is not None and high is not None and (low > 0 or high < 0)


def panels(controllers: Controllers) -> Iterator[dict[str, Any]]:
    """For each metric that applies, the controllers' intervals placed on one axis, and their paired differences."""
    for key in dict.fromkeys([*METRICS, *(key for scores in controllers.values() for key in scores)]):
        known: dict[str, Any] = {
            name: scores[key] for name, scores in controllers.items() if _is_estimate(scores.get(key))
        }
        if not known:
            continue
        metric = METRICS.get(key, Metric(key))
        ends = [e[end] for e in known.values() for end in ("low", "value", "high") if e[end] is not None]
        low, high = min(ends), max(ends)
        rows = []
        for index, (name, scores) in enumerate(controllers.items()):
            row: dict[str, Any] = {"name": name, "colour": palette.colour(index)}
            if name in known:
                row |= {
                    "value": amount(known[name]["value"], metric.unit),
                    "interval": interval(known[name], metric.unit),
                }
                row["at"] = {
                    end: 100 * (known[name][end] - low) / (high - low) if high > low else 50
                    for end in ("low", "value", "high")
                    if known[name][end] is not None
                }
            difference = (scores.get("difference") or {}).get(key)
            if _is_estimate(difference):
                row["difference"] = {
                    "value": amount(difference["value"], metric.difference_unit, signed=True),
                    "interval": interval(difference, metric.difference_unit, signed=True),
                    "significant": _is_significant(difference),
                }
            rows.append(row)
        axis = (amount(low, metric.unit), amount(high, metric.unit)) if high > low else ()
        yield {"metric": metric, "rows": rows, "axis": axis}


def failures(controllers: Controllers, episodes: int) -> Iterator[dict[str, Any]]:
    """For each controller, how often it failed, the causes of the failures that were kept, and a few of each cause."""
    for name, scores in controllers.items():
        failed = scores.get("failures") or []
        causes = Counter(failure["outcome"] for failure in failed).most_common()
        listed = [
            failure
            for cause, _ in causes
            for failure in [f for f in failed if f["outcome"] == cause][: MAX_FAILURES // len(causes)]
        ]
        count = round((1 - scores["success"]["value"]) * episodes)
        yield {"name": name, "count": count, "kept": len(failed), "causes": causes, "listed": listed}


def success_curve(controllers: Controllers, times: Mapping[str, np.ndarray]) -> dict[str, Any] | None:
    """The share of all episodes that have succeeded by each time, or None if none ever does."""
    finished = {name: np.sort(times[name][np.isfinite(times[name])]) for name in controllers if name in times}
    end = max((float(seconds[-1]) for seconds in finished.values() if len(seconds)), default=None)
    if end is None:
        return None
    lines = []
    for index, name in enumerate(controllers):
        if name in finished:
            at = np.unique([0.0, *finished[name], 1.05 * end])
            share = np.searchsorted(finished[name], at, side="right") / len(times[name])
            lines.append(plots.line(name, at, 100 * share, palette.colour(index), steps=True))
    return plots.plot("Episodes that have succeeded", "%", "Time (s)", lines, limits=(0, 100))
