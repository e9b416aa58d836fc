"""What a plan's answer rests on, in words."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from seacordon.assembly.task import Task
from seacordon.places.loading import site_of
from seacordon.planning import words
from seacordon.report import formatting
from seacordon.report.formatting import counted, percent
from seacordon.scenario.craft import craft_of
from seacordon.scenario.fields import listed
from seacordon.scenario.hulls import coefficients_of
from seacordon.scenario.schema import Scenario
from seacordon.scenario.target_schema import TACTICS

Lines = Iterator[str]


class _Told:
    """The settings of all the plan's columns."""

    def __init__(self, every: Sequence[Scenario]) -> None:
        self.every, self._resolved, self._said = every, {id(s): s.resolved() for s in every}, dict[Any, str]()

    def __call__(self, key: str, unit: str = "", scenarios: Sequence[Scenario] = ()) -> str:
        """A setting's value, or all the values that it takes."""
        asked = key, tuple(map(id, scenarios))
        if asked not in self._said:
            self._said[asked] = self._values(key, scenarios or self.every)
        return f"{self._said[asked]} {unit}".strip()

    def _values(self, key: str, scenarios: Sequence[Scenario]) -> str:
        values = []
        for s in scenarios:
            value: Any = self._resolved[id(s)]
            for name in key.split("."):
                value = value and value[name]
            if value is not None:
                values.append(
                    " to ".join(
                        f"{round(x, 2 if abs(x) < 100 else 0):g}" if isinstance(x, float) else str(x)
                        for x in listed(value)
                    )
                )
        return formatting.listed([*dict.fromkeys(values)], "or")

    @functools.cached_property
    def by_craft(self) -> Mapping[str, list[Scenario]]:
        groups: dict[str, list[Scenario]] = {}
        for s in self.every:
            groups.setdefault(craft_of(s.targets.craft).name if s.targets.craft else "", []).append(s)
        return groups


def assumptions(every: Sequence[Scenario], controller: str) -> list[str]:
    """A setting that only some of the scenarios have is described for each kind."""
    told, lines = _Told(every), []
    for part in (_boats, _energy, _targets, _approach, _goal, _escort, _sensing, _weather, _place):
        lines += [line for s in every for line in part(s, told)]
    return [f"The boats are steered by {words.CONTROLLERS.get(controller, controller)}.", *dict.fromkeys(lines)]


def _boats(s: Scenario, told: _Told) -> Lines:
    for hull in listed(s.boats.hull):
        c = coefficients_of(hull)
        name = hull if isinstance(hull, str) else c.description or "your own"
        yield f"Boats: {name}, {c.length_m:g} m long, at up to {c.cruise_speed_m_s or c.top_speed():.1f} m/s."
    if s.autopilot is not None:
        cap = f", and cap their speed at {told('autopilot.speed_m_s', 'm/s')}" if s.autopilot.speed_m_s else ""
        yield f"Their own autopilots take a speed and a heading, {told('autopilot.delay_s', 's')} late{cap}."
    if s.searches():
        yield "Boats that have no target search along spirals, and do not wait at their stations."
    else:
        back = ", and go back there when they have no target" if s.keeps_stations() else ""
        yield f"The boats are at their stations when an episode begins{back}."
    if s.boats.lost:
        yield f"Boats that lose power in each episode: {told('boats.lost')}."


def _energy(s: Scenario, told: _Told) -> Lines:
    if s.energy is None:
        yield "There is no limit to a boat's endurance. To learn how many boats to own, give an [energy] table."
        return
    often = "without pause" if s.energy.craft_per_day is None else f"{told('energy.craft_per_day')} times a day"
    yield (
        f"Each battery holds {told('energy.battery_kwh', 'kWh')}, feeds {told('energy.hotel_w', 'W')} besides the "
        f"drive, and charges at {told('energy.charge_kw', 'kW')}. A boat is relieved at {percent(s.energy.reserve)}. "
        f"Targets come {often}. Every boat has a charger, and none is kept spare for repairs."
    )


def _targets(s: Scenario, told: _Told) -> Lines:
    if s.targets.behaviour == "track":
        yield f"The targets sail the recorded tracks of {', '.join(s.targets.vessels)} whatever the boats do."
        return
    for name, own in told.by_craft.items():
        size = f"{told('targets.length_m', 'm', own)} long" if any(o.targets.length_m for o in own) else "of no length"
        yield (
            f"{f'Craft ({name})' if name else 'Targets'}: {size}, at {told('targets.speed_m_s', 'm/s', own)}. "
            f"A ring counts within {told('goal.max_range_m', 'm', own)}, a boat touches within "
            f"{told('boats.contact_m', 'm', own)}, and the time allowed is {told('time_limit_s', 's', own)}."
        )
    if s.targets.hull is None:
        yield "Wind and current do not move the targets, and they turn with no inertia."
    else:
        kinds = " and ".join(hull for hull in listed(s.targets.hull) if isinstance(hull, str))
        lead = f"Their hull is {kinds}, so they" if kinds else "The targets"
        yield f"{lead} take time to turn, and wind and current move them. Their speed is through the water."
    yield f"Behaviours: {told('targets.behaviour')}."
    if s.targets.behaviour == "mixed":
        yield f"A mixed target draws one of {', '.join(dict.fromkeys(s.targets.pool))}."
    if set(TACTICS) & set(s.targets.in_play()):
        yield f"A target follows its tactic only while a boat is within {told('targets.trigger_m', 'm')}."


def _approach(s: Scenario, told: _Told) -> Lines:
    targets = s.targets
    when = f"within {told('targets.arrival_s', 's')} of its start" if targets.arrival_s[1] else "there from its start"
    yield f"Targets in an episode: {told('targets.count')}, {when}."
    if targets.each:
        yield "Some targets have a start, speed or time of their own, as the scenario gives."
    if targets.start == "bearing" and targets.behaviour != "track":
        arcs = formatting.listed(
            [f"{first:03g}° to {last:03g}°" for first, last in targets.sectors_deg or [targets.bearing_deg]]
        )
        yield f"They appear {told('targets.range_m', 'm')} off, on bearings of {arcs}."


def _goal(s: Scenario, told: _Told) -> Lines:
    hulled = s.targets.hull is not None
    if s.goal.kind == "ring":
        way = "round it with every gap under 180°" if s.goal.encloses() else "evenly round it"
        hold = f"for {s.goal.hold_s:g} s" if s.goal.hold_s else "for one instant"
        then = "is cordoned" if s.escort else "gives up and drifts" if hulled else "stops for good"
        yield f"A target {then} once at least {told('goal.min_boats')} boats have stood {way} {hold}."
    zone = " or into the guarded zone" if s.place and s.place.zone else ""
    breach = "" if s.asset is None else f", before it gets within {told('asset.breach_m', 'm')} of the asset{zone}"
    yield f"Success is every target {'ringed' if s.goal.kind == 'ring' else 'reached'} in time{breach}, and no contact."


def _escort(s: Scenario, told: _Told) -> Lines:
    if s.escort is not None:
        yield (
            f"Of the cordoned, {percent(s.escort.comply)} turn back, and are escorted to {s.release_m():g} m out. The "
            f"rest sail on, and are shadowed. Each ties up {counted(s.escort.boats or s.team(), 'boat')} until they "
            "are back on station. One that runs off to beyond where it appeared counts as turned away."
        )


def _sensing(s: Scenario, told: _Told) -> Lines:
    if s.sensors is None:
        yield "Targets are seen at any range" + ("." if s.has_waves() else ", and every position is known exactly.")
    else:
        reach = "at any range" if s.sensors.range_m is None else f"within {told('sensors.range_m', 'm')} of a boat"
        centre = "" if s.sensors.range_m is None or s.sensors.radars else " or of the origin"
        yield f"Targets are seen {reach}{centre}, with a position noise of {told('sensors.position_noise_m', 'm')}."
        for radar in s.sensors.radars:
            where = "{:g} m east and {:g} m north".format(*radar.position)
            yield f"A radar at {where} sees every target within {radar.range_m:g} m that no land hides."
    if s.links is None:
        yield "Radio links are instant and never fail."
    else:
        yield f"Messages take {told('links.delay_s', 's')}, and the share that is lost is {told('links.loss')}."


def _weather(s: Scenario, told: _Told) -> Lines:
    for flow in ("wind", "current"):
        if not (s.place and getattr(s.place, flow)):
            drawn = f"The {flow} is drawn at random: {told(f'weather.{flow}_m_s', 'm/s')}."
            yield f"There is no {flow}." if s.weather is None else drawn
    if not s.has_waves():
        yield "There are no waves."
    elif not (s.place and s.place.waves):
        yield f"Waves are {told('waves.height_m', 'm')} high, and no land shelters from them."


def _place(s: Scenario, told: _Told) -> Lines:
    if s.place is None:
        yield "The water is open, with no shore and no other traffic."
        return
    if s.place.start is not None:
        window = f", or up to {s.place.window_s / 3600:.3g} hours later" if s.place.window_s else ""
        yield f"Episodes begin at {s.place.start:%Y-%m-%d %H:%M} UTC{window}."
    if s is told.every[0]:
        yield from site_of(s).notes
    if s.place.chart:
        yield (
            f"Intruders take the shortest way that keeps "
            f"{told('place.offing_m', 'm')} off the land where it can; one that hugs the shore cannot be ringed."
        )
    if s.place.traffic:
        radius = told("place.traffic_radius_m", "m")
        yield f"Other vessels are known to the boats, and never give way. One of unknown size has radius {radius}."


def cruise_speed(task: Task) -> float:
    """Of the slowest boat [m/s]."""
    return float(min(task.physics.hull.cruise_speed.flat))  # type: ignore[union-attr]
