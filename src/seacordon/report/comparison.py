"""An evaluation in words, interval bars and tables."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np

from seacordon.report import palette, plots
from seacordon.report.wording import counted, number, percent, points

MAX_FAILURES = 30

Estimate = Mapping[str, Any]  # value, low, high
Controllers = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Metric:
    """How a metric is named and written. A share has the unit "%"."""

    title: str
    unit: str = ""
    note: str = ""

    def amount(self, value: float | None) -> str:
        if value is None:
            return "unknown"
        return percent(value) if self.unit == "%" else f"{number(value)} {self.unit}".strip()

    def change(self, value: float | None, signed: bool = True) -> str:
        """A difference; that of two shares is in percentage points."""
        if value is None:
            return "unknown"
        write, unit = (points, "points") if self.unit == "%" else (number, self.unit)
        return f"{write(value if signed else abs(value), signed)} {unit}".strip()

    def interval(self, estimate: Estimate, of_change: bool = False) -> str:
        write = self.change if of_change else self.amount
        return _span(write(estimate["low"]), write(estimate["high"]))


METRICS = {
    "success": Metric("Success", "%", "All ringed in time, with no contact or breach"),
    "time_s": Metric("Time to success", "s", "Median over the successes"),
    "contact": Metric("Contact", "%", "Episodes with any"),
    "aground": Metric("Aground", "%", "Episodes in which a boat touched land or a no-go area"),
    "breach": Metric("Breach", "%", "Episodes in which an intruder reached the guarded zone"),
    "ringed": Metric("Ringed", "%", "Every target ringed, with or without contact"),
    "standoff_m": Metric("Stand-off", "m", "How far from the asset intruders were stopped"),
    "distance_m": Metric("Distance sailed", "m", "By all the boats"),
    "crbaa": Metric("Collision rate with vessels", "%", "CRBAA, per boat and step"),
    "crbao": Metric("Collision rate with obstacles", "%", "CRBAO, per boat and step"),
    "filtered": Metric("Safety filter stepped in", "%", "Share of commands that it changed"),
    "target_speed_m_s": Metric("Target speed", "m/s", "As measured until ringed"),
    "target_top_speed_m_s": Metric("Target top speed", "m/s", "Mean of each episode's greatest"),
}
# The metrics that the opening words compare, each with what a lower and a higher value mean.
_COMPARED = {
    "success": ("succeeds {} less often", "succeeds {} more often"),
    "time_s": ("is {} quicker", "is {} slower"),
    "contact": ("makes contact {} less often", "makes contact {} more often"),
    "standoff_m": ("stops intruders {} nearer in", "stops intruders {} farther out"),
}


def findings(controllers: Controllers, episodes: int) -> Iterator[dict[str, Any]]:
    """For each controller, its result and how it differs from the first, in sentences."""
    first = next(iter(controllers))
    for index, (name, scores) in enumerate(controllers.items()):
        success, time = scores["success"], scores.get("time_s")
        result = (
            f"succeeds in {percent(success['value'])} of {counted(episodes, 'episode')} "
            f"({METRICS['success'].interval(success)})"
        )
        if _is_estimate(time):
            result += f", in a median of {METRICS['time_s'].amount(time['value'])} ({METRICS['time_s'].interval(time)})"
        against = " ".join(_differences(scores.get("difference") or {}, first))
        yield {"name": name, "colour": palette.colour(index), "result": f"{result}.", "against": against}


def _differences(difference: Mapping[str, Estimate], first: str) -> Iterator[str]:
    clear, unclear, same = [], [], []
    for key, (lower, higher) in _COMPARED.items():
        if not _is_estimate(difference.get(key)):
            continue
        metric, estimate = METRICS[key], difference[key]
        if _is_significant(estimate):
            phrase = higher if estimate["value"] > 0 else lower
            low, high = sorted((estimate["low"], estimate["high"]), key=abs)
            interval = _span(metric.change(low, signed=False), metric.change(high, signed=False))
            clear.append(f"{phrase.format(metric.change(estimate['value'], signed=False))} ({interval})")
        elif estimate["low"] == estimate["high"] == 0:
            same.append(metric.title.lower())
        else:
            unclear.append(f"{metric.title.lower()} ({metric.interval(estimate, of_change=True)})")
    if clear:
        yield f"Against {first} on the same episodes, it {_listed(clear, 'and')}."
    if unclear:
        yield f"It cannot be told from {first} in {_listed(unclear, 'or')}: zero is within the interval."
    if same:
        yield f"It is level with {first} in {_listed(same, 'and')}."


def _span(low: str, high: str) -> str:
    """Two amounts as a range, with the unit written once."""
    return f"{low.split()[0].rstrip('%')} to {high}"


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
        known = {name: scores[key] for name, scores in controllers.items() if _is_estimate(scores.get(key))}
        if not known:
            continue
        metric = METRICS.get(key, Metric(key))
        ends = [e[end] for e in known.values() for end in ("low", "value", "high") if e[end] is not None]
        low, high = min(ends), max(ends)
        rows = []
        for index, (name, scores) in enumerate(controllers.items()):
            row: dict[str, Any] = {"name": name, "colour": palette.colour(index)}
            if name in known:
                row |= {"value": metric.amount(known[name]["value"]), "interval": metric.interval(known[name])}
                row["at"] = {
                    end: 100 * (known[name][end] - low) / (high - low) if high > low else 50
                    for end in ("low", "value", "high")
                    if known[name][end] is not None
                }
            difference = (scores.get("difference") or {}).get(key)
            if _is_estimate(difference):
                row["difference"] = {
                    "value": metric.change(difference["value"]),
                    "interval": metric.interval(difference, of_change=True),
                    "significant": _is_significant(difference),
                }
            rows.append(row)
        yield {"metric": metric, "rows": rows, "axis": (metric.amount(low), metric.amount(high)) if high > low else ()}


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
