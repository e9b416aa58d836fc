"""A plan's answer in words: the headline, the evidence for it, and where it stops holding."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from seacordon.episodes.verdict import OUTCOMES
from seacordon.planning import words
from seacordon.planning.assumptions import cruise_speed
from seacordon.planning.option import Option
from seacordon.planning.sweep import Case
from seacordon.report import formatting
from seacordon.report.formatting import counted, interval, number, percent, with_interval
from seacordon.scenario.schema import Scenario

Summary = Mapping[str, Any]
MOST_NAMED = 4  # conditions in one sentence


def headline(plan: Summary) -> str:
    return " ".join([*_fleet(plan), *_behaviours(plan["held"] or plan), *_owning(plan["held"] or plan)])


def _fleet(plan: Summary) -> Iterator[str]:
    goal, fleets = f"{100 * plan['goal']:g}%", plan["boats"]
    every = " in every case" if len(plan["conditions"]) > 1 or plan["behaviours"] else ""
    sizes = f"{fleets[0]} to {fleets[-1]}" if len(fleets) > 1 else fleets[0]
    if plan["held"] is None:
        yield f"No fleet of {sizes} boats is shown to succeed in {goal} of episodes{every}."
        return
    fleet = plan["held"]["fleet"]
    fewest = f"{counted(fleet, 'boat')} {'is' if fleet == 1 else 'are'} the fewest shown to succeed in at least {goal}"
    if plan["fleet"] is not None:
        yield f"{fewest} of episodes{every}."
    else:
        yield f"No fleet of {sizes} boats will do for {_named(plan, held=False)}."
        yield f"For {_named(plan, held=True)}, {fewest} of episodes."


def _named(plan: Summary, *, held: bool) -> str:
    chosen = [one["settings"] for one in plan["conditions"] if (one["fleet"] is not None) == held]
    if len(chosen) > MOST_NAMED:
        return f"{len(chosen)} of the {len(plan['conditions'])} conditions"
    article = "a " if list(plan["vary"]) == ["targets.craft"] else ""
    names = [article + words.condition(settings) for settings in chosen]
    return "; ".join(names) if len(plan["vary"]) > 1 else formatting.listed(names, "or")


def _behaviours(answer: Summary) -> Iterator[str]:
    if (worst := answer["worst_behaviour"]) is None:
        return
    if worst == "straight":
        yield "The worst behaviour that was found is to sail straight."
        return
    yield f"The worst behaviour is {worst}: a target that {words.manner(worst)}."
    if answer["docile_fleet"] is not None:
        yield f"A target that sails straight would need {counted(answer['docile_fleet'], 'boat')}."


def _owning(answer: Summary) -> Iterator[str]:
    if answer["to_own"] is not None:
        yield f"To keep {answer['fleet']} on station round the clock, own {answer['to_own']}."
    elif answer["roster"] is not None:
        yield "No number of boats can keep the watch, since a battery does not last the way to its station and back."


def explained(option: Option, case: Case) -> str:
    found, settings = option.decision.findings[case], case.scenario.settings
    results, success, condition = case.results[: found.episodes], found.success, option.label(case)["settings"]
    when = f" at worst ({words.condition(condition)})" if condition else ""
    text = (
        f"{case.boats} boats succeed{when} in {percent(success['value'])} of {found.episodes:,} episodes "
        f"({interval(success, '%')})."
    )
    if found.status == "meets":
        return text
    counts = [(np.sum(results["outcome"] == OUTCOMES.index(cause)), said) for cause, said in words.CAUSES.items()]
    if failures := sum(count for count, _ in counts):
        causes = "; ".join(f"in {count}, {said}" for count, said in sorted(counts, reverse=True) if count)
        text += f" Of {counted(failures, 'failure')}: {causes}."
    if cramped := results["cramped"][~case.successes(found.episodes)].sum():
        text += f" In {cramped} of these, the shore left little or no room for a ring."
    fastest = max(high for _, high in settings.targets.spans("speed_m_s"))
    if settings.targets.behaviour != "track" and fastest >= 0.75 * (cruise := cruise_speed(case.task)):
        text += f" Boats of {cruise:.1f} m/s have little or no speed in hand on a target of {fastest:g} m/s."
    if found.status == "unsettled" and success["value"] >= option.decision.rule.goal:
        text += " That is too near the goal to tell; more --episodes may settle it."
    return text


def asides(plan: Summary) -> Iterator[str]:
    if len(plan["boats"]) > 1 and plan["fleet"] == plan["boats"][0]:
        yield "No smaller fleet was tried."
    for one in plan["remedies"]:
        helps = one["difference"] and one["difference"]["low"] > 0
        effect = f"raise that to {percent(one['success']['value'])}" if helps else "not clearly help"
        yield f"{one['remedy'].capitalize()} would {effect}."
    first, *other = plan["controllers_tried"]
    if other and plan["controller"] == first:
        yield f"The figures are for {first}. No fleet does with {other[0]} either."
    elif other:
        yield f"The boats are steered by {other[0]}, which does better here than {first}."


def limits(plan: Summary, s: Scenario) -> Iterator[str]:
    """Where the answer stops holding."""
    if plan["held"] is None:
        return
    below = [one for one in plan["sensitivities"] if one["success"]["value"] < plan["goal"]]
    for one in below:
        yield f"If {one['change']}, success falls to {percent(one['success']['value'])}."
    if plan["sensitivities"] and not below:
        change, success = (plan["sensitivities"][0][key] for key in ("change", "success"))
        clearly = "clearly " * (success["low"] < plan["goal"])
        at_worst = f"At worst, if {change}, success is {with_interval(success, '%')}."
        yield f"No change that was tried {clearly}breaks it. {at_worst}"
    most = max(plan["vary"].get("targets.count", [s.targets.count]))
    yield f"More than {counted(most, 'target')} at a time was not tried."
    if s.has_waves():
        yield f"In waves over {s.highest_sea_m():g} m, the boats stay in port."
    if warning := plan["held"]["warning_s"]:
        usual, short = number(round(warning["value"])), number(round(warning["short"]))
        yield (
            f"Nothing forces a craft to stop. One that sails on after its cordon reaches the asset in about {usual} s, "
            f"and 1 in 20 within {short} s."
        )
    else:
        yield "Nothing forces a real vessel to stop."


def station_advice(found: Summary) -> Iterator[str]:
    def record(measured: Summary) -> str:
        standoff = number(measured["standoff_m"]["value"])
        return f"succeed in {with_interval(measured['success'], '%')}, with a mean stand-off of {standoff} m"

    case = ", ".join(filter(None, [counted(found["boats"], "boat"), words.condition(found["settings"])]))
    yield (
        f"{counted(found['tried'], 'layout')} of stations were tried ({case}). "
        f"On {found['episodes']} new episodes, the stations as set {record(found['as_set'])}."
    )
    if found["moved"] is None:
        yield "No other layout did better, so they stay."
        return
    yield f"The best of the others {record(found['moved'])}."
    if not found["move"]:
        yield "That saves no boat, so the stations stay as set."
        return
    saved = (found.get("fleet_as_set") or 0) - (found.get("fleet") or 0)
    if "fleet" in found:
        yield (
            f"They save at least {counted(saved, 'boat')}."
            if saved > 0
            else "They meet a condition that no fleet met before."
        )


def stations_option(found: Summary) -> str:
    points = json.dumps([[round(s["east_m"]), round(s["north_m"])] for s in found["best"]], separators=(",", ":"))
    return f"--set 'boats.stations={points}'"
