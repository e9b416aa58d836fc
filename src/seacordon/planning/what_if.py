"""One change at a time to a hard case: what would help where no fleet will do, and what would undo an answer."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from seacordon.episodes import statistics
from seacordon.errors import InputError
from seacordon.places.loading import site_of
from seacordon.planning.sweep import Case, Sweep
from seacordon.scenario.fields import listed
from seacordon.scenario.hulls import coefficients_of
from seacordon.scenario.schema import Scenario

EPISODES = 128
Change = tuple[str, dict[str, Any]]


def remedies(sweep: Sweep, case: Case) -> list[dict[str, Any]]:
    return _tried(sweep, case, "remedy", _helps(case.scenario.settings))


def sensitivities(sweep: Sweep, case: Case) -> list[dict[str, Any]]:
    """The most harmful first."""
    tried = _tried(sweep, case, "change", _harms(case.scenario.settings))
    return sorted(tried, key=lambda one: one["success"]["value"])


def _tried(sweep: Sweep, case: Case, key: str, changes: Iterable[Change]) -> list[dict[str, Any]]:
    """Each one's success on the same episodes as the case's own, and the difference."""
    tried = {}
    for words, overrides in changes:
        with contextlib.suppress(InputError):  # such as a start beyond the chart
            tried[words] = case.changed(overrides)
    sweep.play(dict.fromkeys([case, *tried.values()], EPISODES))
    return [
        {
            key: words,
            "success": statistics.share(other.successes(EPISODES)),
            "difference": statistics.share_difference(other.successes(EPISODES), case.successes(EPISODES)),
        }
        for words, other in tried.items()
    ]


def _helps(s: Scenario) -> Iterator[Change]:
    yield "boats half as fast again", _boats_at(s, 1.5)
    if not _comes_from_afar(s):
        return
    if s.sensors is not None and s.sensors.range_m is not None and _sight_m(s) < s.targets.range_m[1]:
        yield "seeing twice as far", _seeing(s, 2.0)
    else:
        farther = {"targets.range_m": _times(s.targets.range_m, 2), "time_limit_s": 2 * s.time_limit()}
        if s.place is not None and s.place.reach_m is not None:
            farther["place.reach_m"] = s.place.reach_m + s.targets.range_m[1]
        yield "warning at twice the range", farther


def _harms(s: Scenario) -> Iterator[Change]:
    yield "the boats are a fifth slower", _boats_at(s, 0.8)
    yield (
        "one boat is out of action",
        {"boats.lost": s.boats.lost + 1} | ({} if s.boats.lost else {"boats.lost_at_s": 0}),
    )
    if s.targets.behaviour != "track" and not s.targets.each:
        yield "the targets are a fifth faster", {"targets.speed_m_s": _times(s.targets.speed_m_s, 1.2)}
    if _comes_from_afar(s):
        same_chart = {"place.reach_m": site_of(s).reach_m} if s.place else {}
        yield "the targets appear a quarter nearer", {"targets.range_m": _times(s.targets.range_m, 0.75)} | same_chart
    if s.sensors is not None and s.sensors.range_m is not None:
        yield "the targets are seen only half as far off", _seeing(s, 0.5)
    if s.goal.hold_s:
        yield "a ring must be held twice as long", {"goal.hold_s": 2 * s.goal.hold_s}
    if s.has_weather():
        yield "wind and current are half as strong again", dict(_weather_at(s, 1.5))
    if s.waves is not None and not (s.place and s.place.waves):
        yield "the waves are half as high again", {"waves.height_m": _times(s.waves.height_m, 1.5)}


def _times(span: tuple[float, float], factor: float) -> list[float]:
    return [factor * end for end in span]


def _comes_from_afar(s: Scenario) -> bool:
    return (
        s.asset is not None and s.targets.start == "bearing" and not s.targets.each and s.targets.behaviour != "track"
    )


def _sight_m(s: Scenario) -> float:
    assert s.sensors is not None
    return max([s.sensors.range_m or 0.0, *(radar.range_m for radar in s.sensors.radars)])


def _seeing(s: Scenario, factor: float) -> dict[str, Any]:
    assert s.sensors is not None and s.sensors.range_m is not None
    radars = [radar.model_dump() | {"range_m": factor * radar.range_m} for radar in s.sensors.radars]
    return {"sensors.range_m": factor * s.sensors.range_m, "sensors.radars": radars}


def _weather_at(s: Scenario, factor: float) -> Iterator[tuple[str, Any]]:
    for flow in ("wind", "current"):
        if s.place is not None and getattr(s.place, flow):
            yield f"place.{flow}_scale", factor * getattr(s.place, f"{flow}_scale")
        elif s.weather is not None:
            yield f"weather.{flow}_m_s", _times(getattr(s.weather, f"{flow}_m_s"), factor)


def _boats_at(s: Scenario, factor: float) -> dict[str, Any]:
    """Each with the thrust that its drag needs at the other speed."""
    hulls = []
    for hull in map(coefficients_of, listed(s.boats.hull)):
        figures, speed = hull.model_dump(exclude_none=True), factor * hull.top_speed()
        figures["drive"]["max_thrust_n"] = hull.damping.surge * speed + hull.quadratic.surge * speed**2
        hulls.append(figures | ({"cruise_speed_m_s": factor * hull.cruise_speed_m_s} if hull.cruise_speed_m_s else {}))
    cap = s.autopilot and s.autopilot.speed_m_s
    return {"boats.hull": hulls} | ({"autopilot.speed_m_s": factor * cap} if cap else {})
