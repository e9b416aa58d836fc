"""Settings that are each allowed but cannot stand together."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from seacordon.errors import InputError
from seacordon.scenario.fields import listed, validated
from seacordon.scenario.hulls import fleet_at, step_problems
from seacordon.scenario.schema import FORMAT, Scenario
from seacordon.scenario.target_schema import BOLTING, TargetSettings
from seacordon.world.neighbours import ALL_KEPT
from seacordon.world.waves import GRAVITY

MOST_DELAY_STEPS = 60
MOST_BOATS_WITHOUT_CENTRE = 16
MOST_STEPS = 100_000
LONGEST_SLIDE_S = 10.0
STEEPEST = 1 / 7  # height over length, at which a wave breaks
FULLEST = 0.3  # the share of a region that discs may fill; random placing jams at 0.55


def checked_scenario(data: Mapping[str, Any]) -> Scenario:
    scenario = validated(Scenario, data)
    starts = _boat_starts, _target_starts, _obstacles
    tables = _links, _autopilot, _place, _escort, _waves
    for check in (_format, _counts, _hulls, _target_speeds, _goal, _time, *starts, *tables):
        for problem in check(scenario):
            raise InputError(problem)
    return scenario


def _format(s: Scenario) -> Iterator[str]:
    if s.format != FORMAT:
        yield f"format = {s.format}: this release reads scenario format {FORMAT}"


def _counts(s: Scenario) -> Iterator[str]:
    left = s.boats.count - s.boats.lost
    if left < s.team():
        lost = f", less boats.lost = {s.boats.lost}," if s.boats.lost else ""
        yield f"too few boats: boats.count = {s.boats.count}{lost} cannot make a team of {s.team()} (goal.min_boats)"
    if len(s.targets.each) > s.targets.count:
        yield f"targets.each describes {len(s.targets.each)} targets, but targets.count is {s.targets.count}"
    if s.targets.start != "bearing" and any(one.range_m or one.bearing_deg for one in s.targets.each):
        yield "range_m and bearing_deg in targets.each apply only when targets.start is bearing"
    for name, group in (("boats", s.boats), ("targets", s.targets)):
        if group.start == "fixed" and len(group.positions_m) != group.count:
            yield f"{name}.count is {group.count}, but {name}.positions_m has {len(group.positions_m)} positions"


def _hulls(s: Scenario) -> Iterator[str]:
    for side, hulls, count in (("boats", s.boats.hull, s.boats.count), ("targets", s.targets.hull, s.targets.count)):
        if hulls is None:
            continue
        if (kinds := len(listed(hulls))) > count:
            yield f"{side}.hull lists {kinds} hulls, but {side}.count is {count}"
        yield from step_problems(hulls, s.step_s, f"{side}.hull")


def _target_speeds(s: Scenario) -> Iterator[str]:
    targets = s.targets
    if targets.hull is None or targets.behaviour == "track":
        return
    cruise = np.broadcast_to(np.ravel(fleet_at(targets.hull, targets.count, s.step_s)[0].cruise_speed), targets.count)
    own_burst = targets.behaviour in BOLTING and targets.burst_m_s != TargetSettings().burst_m_s
    for makes, span in zip(cruise, targets.spans("speed_m_s"), strict=True):
        usual = "speed_m_s" if span == targets.speed_m_s else "each.speed_m_s"
        for key, wanted in ((usual, span[1]), ("burst_m_s", targets.burst_m_s * own_burst)):
            if wanted > makes + 1e-3:
                yield f"targets.{key} is {wanted:g}, but targets.hull makes {makes:.3g} m/s at step_s = {s.step_s:g}"


def _goal(s: Scenario) -> Iterator[str]:
    goal, contact = s.goal, s.boats.contact_m
    inner = goal.min_range_m if goal.kind == "ring" else 0.0
    if inner >= goal.max_range_m:
        yield f"goal.min_range_m = {inner} must be below goal.max_range_m = {goal.max_range_m}"
    if not inner <= goal.radius() <= goal.max_range_m:
        yield f"goal.radius_m = {goal.radius()} must lie from {inner} to goal.max_range_m = {goal.max_range_m}"
    if goal.radius() <= contact:
        yield f"a ring at {goal.radius()} m (goal.max_range_m) would touch the target: boats.contact_m is {contact}"
    if goal.kind == "ring" and 2 * s.ring().max_range_m * math.sin(math.pi / goal.min_boats) <= contact:
        yield f"goal.min_boats = {goal.min_boats} would touch each other in goal.max_range_m = {goal.max_range_m}"


def _time(s: Scenario) -> Iterator[str]:
    if not 1 <= s.steps() <= MOST_STEPS:
        yield f"time_limit_s = {s.time_limit():g} is {s.steps()} steps of {s.step_s} s; it must be 1 to {MOST_STEPS}"
    if s.boats.lost and s.boats.lost_at_s[0] >= s.time_limit():
        yield f"boats.lost_at_s must start below time_limit_s = {s.time_limit():g}"
    if s.goal.hold_s >= s.time_limit():
        yield f"goal.hold_s = {s.goal.hold_s} must be below time_limit_s = {s.time_limit():g}"
    if max(high for _, high in s.targets.spans("arrival_s")) >= s.time_limit():
        yield f"targets.arrival_s must be below time_limit_s = {s.time_limit():g}"


def _disc(diameter: float) -> float:
    return math.pi * diameter**2 / 4


def _boat_starts(s: Scenario) -> Iterator[str]:
    boats, known_targets, reach = s.boats, s.targets.fixed_points(), s.ring().max_range_m
    if boats.start == "fixed":
        if any(math.dist(a, b) <= boats.contact_m for a, b in itertools.combinations(boats.positions_m, 2)):
            yield f"boats.positions_m puts two boats in contact (boats.contact_m = {boats.contact_m})"
        if any(math.dist(a, b) <= reach for a in boats.positions_m for b in known_targets):
            yield f"boats.positions_m starts a boat within goal.max_range_m = {reach} of a target"
        return
    if boats.spacing_m <= boats.contact_m:
        yield f"boats.spacing_m = {boats.spacing_m} must be above boats.contact_m = {boats.contact_m}"
    low, high = boats.range_m
    if boats.start in ("box", "scatter"):
        key, side = ("boats.box_m", boats.box_m) if boats.start == "box" else ("area_m", s.area())
        room, extent, sharing = (side + boats.spacing_m) ** 2, side / math.sqrt(2), boats.count
    else:
        if boats.start == "near":
            if high <= reach:
                yield f"boats.range_m must reach beyond goal.max_range_m = {reach}, so that no start is already a ring"
            low = max(low, reach)
        key, extent = "boats.range_m", high
        room = _disc(2 * high + boats.spacing_m) - _disc(max(2 * low - boats.spacing_m, 0.0))
        sharing = math.ceil(boats.count / s.targets.count) if boats.start == "near" else boats.count
    if boats.stations and boats.start in ("box", "annulus"):
        sharing = math.ceil(boats.count / len(boats.stations))
    if boats.start != "near":
        room -= _disc(2 * reach) * sum(nearest < extent + reach for nearest in s.nearest_targets())
    if sharing * _disc(boats.spacing_m) > FULLEST * room:
        yield f"no room to start {boats.count} boats {boats.spacing_m} m apart and clear of the targets: enlarge {key}"


def _target_starts(s: Scenario) -> Iterator[str]:
    targets, spacing = s.targets, s.targets.spacing_m + s.targets.length_m
    if s.asset is not None and targets.start != "scatter":
        bow_m = min(s.nearest_targets()) - targets.length_m / 2
        if bow_m <= s.asset.breach_m:
            hint = ", counting half of targets.length_m" if targets.length_m else ""
            yield f"a target starts within asset.breach_m = {s.asset.breach_m} of the asset{hint}"
    if targets.start == "scatter" and targets.count * _disc(spacing) > FULLEST * (s.area() + spacing) ** 2:
        yield f"no room for {targets.count} targets with targets.spacing_m = {targets.spacing_m}: enlarge area_m"
    if targets.start == "bearing" and targets.count > 1 and not targets.each and not targets.sectors_deg:
        (near, far), (first, last) = targets.range_m, targets.bearing_deg
        arc = math.radians(min(last - first, 360)) * (near + far) / 2
        if targets.count * _disc(spacing) > FULLEST * (arc + spacing) * (far - near + spacing):
            yield f"no room for {targets.count} targets {targets.spacing_m} m apart: lower targets.spacing_m"


def _obstacles(s: Scenario) -> Iterator[str]:
    o = s.obstacles
    taken = o.count * _disc(sum(o.radius_m) + o.clearance_m) + o.moving * _disc(sum(o.moving_radius_m) + o.clearance_m)
    if taken > FULLEST * s.area() ** 2:
        yield f"no room for {o.count} fixed and {o.moving} moving obstacles: enlarge area_m from {s.area():g}"


def _place(s: Scenario) -> Iterator[str]:
    place, targets = s.place, s.targets
    if targets.sectors_deg and any(one.bearing_deg for one in targets.each):
        yield "targets.sectors_deg and a bearing_deg in targets.each cannot both be given"
    if targets.behaviour == "track":
        if place is None or not place.traffic:
            yield "targets.behaviour = track needs a file of tracks in place.traffic"
        elif len(set(targets.vessels)) != targets.count or len(targets.vessels) != targets.count:
            yield f"targets.count is {targets.count}, so targets.vessels must name {targets.count} different vessels"
    if place is None:
        return
    if place.zone and s.asset is None:
        yield "place.zone is guarded like an asset, so it needs an [asset] table"
    if place.reach_m is not None and place.reach_m < (needed := s.farthest_start() + 3 * s.ring().max_range_m):
        yield f"place.reach_m = {place.reach_m:g} must be at least {needed:.0f}, to hold every start and a ring"


def _links(s: Scenario) -> Iterator[str]:
    if s.links is None:
        return
    longest = f"links.delay_s lets a message take {s.links.longest_delay_s():g} s"
    if s.links.delay_steps(s.step_s) > MOST_DELAY_STEPS:
        yield f"{longest}; the limit is {MOST_DELAY_STEPS} steps of step_s = {s.step_s}"
    if s.links.cache_s <= s.links.longest_delay_s():
        yield f"{longest}, so links.cache_s = {s.links.cache_s:g} would discard it on arrival"
    if s.links.centre:
        return
    if s.boats.count > MOST_BOATS_WITHOUT_CENTRE or s.boats.count + s.targets.count > ALL_KEPT:
        yield f"links.centre = false allows {MOST_BOATS_WITHOUT_CENTRE} boats, and {ALL_KEPT} vessels in all"
    if s.control.assignment is not None:
        yield "control.assignment would have no effect: with links.centre = false each boat chooses for itself"
    if s.sensors is not None and s.sensors.radars:
        yield "sensors.radars report to the command centre, and links.centre = false does away with it"


def _autopilot(s: Scenario) -> Iterator[str]:
    if s.autopilot is None:
        return
    if s.autopilot.delay_steps(s.step_s) > MOST_DELAY_STEPS:
        yield f"autopilot.delay_s may be {MOST_DELAY_STEPS} steps of step_s = {s.step_s} at most"
    hull = fleet_at(s.boats.hull, s.boats.count, s.step_s)[0]
    if (slide_s := float(np.max(hull.mass_v / hull.damping_v))) > LONGEST_SLIDE_S:
        yield (
            f"an outside autopilot holds a heading, and boats.hull does not go where it points: it slides sideways "
            f"for {slide_s:.0f} s, and the limit is {LONGEST_SLIDE_S:g} s. Choose another hull, such as blueboat"
        )


def _escort(s: Scenario) -> Iterator[str]:
    if s.escort is None:
        return
    release_m, farthest = s.release_m() or 0.0, s.farthest_start()
    if s.asset is None:
        yield "escort leads targets away from an asset, so it needs an [asset] table"
    elif s.targets.behaviour == "track":
        yield "escort cannot turn back a target that follows a recorded track"
    elif s.control.search:
        yield "control.search cannot stand with [escort], whose boats return to their stations"
    elif not s.asset.breach_m < release_m <= farthest:
        yield (
            f"escort.to_m is {release_m:g}, and must lie beyond asset.breach_m = {s.asset.breach_m:g}, "
            f"and within the farthest start at {farthest:g} m"
        )


def _waves(s: Scenario) -> Iterator[str]:
    if s.waves is None or s.waves.period_s is None or (s.place is not None and s.place.waves):
        return
    height, period = s.waves.height_m[1], s.waves.period_s[0]
    if height > STEEPEST * GRAVITY * period**2 / (2 * math.pi):
        yield f"waves of {height:g} m (waves.height_m) would break at waves.period_s = {period:g}"
