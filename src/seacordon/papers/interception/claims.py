"""The interception paper's claims, each judged by our measurements."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from seacordon.episodes.statistics import Estimate, rate, relative_change, share
from seacordon.papers.interception.trials import (
    ESCAPES,
    GUARD,
    LINEAR,
    MAIN,
    NAVIGATE,
    OURS,
    RING,
    WAVES,
    WIDE,
    InterceptionResults,
    TrialKey,
)
from seacordon.report.blocks import Claim, Status
from seacordon.report.formatting import number, percent, with_interval

_BARE = ("no predictor", "no compensator")


as_share = functools.partial(with_interval, unit="%")
as_change = functools.partial(with_interval, unit="%", signed=True)


def bears_out(estimate: Estimate | None, claimed: float) -> bool:
    """Whether the interval leaves out no change, and reaches as far as the claimed one."""
    if estimate is None or estimate["low"] is None or estimate["high"] is None:
        return False
    least, most = sorted((estimate["low"] / claimed, estimate["high"] / claimed))
    return least > 0 and most >= 1


def claims(found: InterceptionResults) -> Iterator[Claim]:
    yield from _course_keeping(found)
    yield from _stages(found)
    yield from _against_the_limit_cycle(found)
    yield from _escapes(found)
    yield from _asides(found)


def passage_change(found: InterceptionResults, measure: str, weather: str, compensation: str) -> Estimate | None:
    """Against no compensation in the same weather."""
    return relative_change(*(getattr(found.passages[weather, name], measure) for name in (compensation, "none")))


def _status(*borne_out: bool) -> Status:
    return "reproduced" if all(borne_out) else "not reproduced"


def _course_keeping(found: InterceptionResults) -> Iterator[Claim]:
    def change(measure: str, weather: str = "strong", compensation: str = "dqn") -> Estimate | None:
        return passage_change(found, measure, weather, compensation)

    yield Claim(
        "The DQN cuts the deviation from the track by 40% (Figure 8).",
        f"RMS cross-track error {as_change(change('cross_track_m'))} in 8 m/s of wind and up to 1 m/s of current.",
        _status(bears_out(change("cross_track_m"), -0.4)),
        f"The paper gives the wind but no current. In the scenarios' milder weather the change is "
        f"{as_change(change('cross_track_m', 'default'))}, where a perfect choice among the 9 degree steps gives "
        f"{as_change(change('cross_track_m', 'default', 'best step'))} and the calculated crab angle "
        f"{as_change(change('cross_track_m', 'default', 'crab'))}.",
    )
    yield Claim(
        "It halves the fluctuation of the course (Figure 8).",
        f"RMS deviation of the course over ground {as_change(change('course_deg'))}.",
        _status(bears_out(change("course_deg"), -0.5)),
        f"A perfect choice among the steps gives {as_change(change('course_deg', compensation='best step'))}. This is "
        "Eq 24's deviation, which the conclusion calls course and the abstract heading. The bow itself has to swing "
        f"to hold a course: its fluctuation rises from {_bow(found, 'none')} to {_bow(found, 'dqn')} degrees.",
    )


def _bow(found: InterceptionResults, compensation: str) -> str:
    return number(found.passages["strong", compensation].heading_deg.mean(), digits=2)


def _worst_rate(found: InterceptionResults, cases: Sequence[TrialKey]) -> Estimate:
    rates = [rate(found.values(metric, *case)) for case in cases for metric in ("crbaa", "crbao")]
    return max(rates, key=lambda estimate: estimate["value"])


def _runs(found: InterceptionResults, metric: str, cases: Sequence[TrialKey]) -> str:
    flags = found.pooled(metric, cases)
    return f"{flags.sum():,} of {len(flags):,} runs, {as_share(share(flags))}"


def _stages(found: InterceptionResults) -> Iterator[Claim]:
    cases: list[TrialKey] = [(scenario, OURS) for scenario in NAVIGATE]
    worst = _worst_rate(found, cases)
    yield Claim(
        "Navigation brings every boat within R_L, with collision rates of 0.25% at most (Figure 10, Table 3).",
        f"All arrive in {_runs(found, 'ringed', cases)}. The worst collision rate is {as_share(worst)}.",
        _status(found.pooled("ringed", cases).mean() >= 0.95, worst["value"] <= 0.0025),
        "The paper gives no success rate, so we ask for 95%. Its rates are per step, and allow several collisions "
        f"in a run; here there is contact in {_runs(found, 'contact', cases)}.",
    )
    cases = [(scenario, OURS) for scenario in RING]
    yield Claim(
        "Teams of three and five close a ring without collision (Figure 11).",
        f"A ring with no contact in {_runs(found, 'success', cases)}.",
        _status(found.pooled("success", cases).mean() >= 0.95),
        "The paper shows one run of each, so we ask for 95%. It takes amended rewards: the printed distance term pays "
        "a boat as much for standing still as for closing.",
    )


def _change(found: InterceptionResults, metric: str, ours: Sequence[TrialKey], *handicaps: str) -> Estimate | None:
    """Against the better limit cycle in each case."""
    theirs = [found.best_cycle(scenario, *changes, *handicaps) for scenario, _, *changes in ours]
    return relative_change(found.pooled(metric, ours), found.pooled(metric, theirs))


def _room(found: InterceptionResults, metric: str, scenarios: Sequence[str]) -> str:
    """How far the bound is from the better limit cycle."""
    bound = np.concatenate([found.bounds[scenario][metric == "standoff_m"] for scenario in scenarios])
    return as_change(relative_change(bound, found.pooled(metric, map(found.best_cycle, scenarios))))


def _against_the_limit_cycle(found: InterceptionResults) -> Iterator[Claim]:
    cases: list[TrialKey] = [(scenario, OURS) for scenario in GUARD]
    for metric, claimed, says, name in (
        ("time_s", -0.15, "Interception takes 15% less time than with a limit cycle (Table 5).", "Time"),
        ("standoff_m", 0.2, "Intruders are stopped 20% farther from the asset (Table 7).", "Stand-off"),
    ):
        change, bare = _change(found, metric, cases), _change(found, metric, [(MAIN, OURS)], *_BARE)
        yield Claim(
            says,
            f"{name} {as_change(change)} against the better tuned limit cycle, over scenarios 6 to 8.",
            _status(bears_out(change, claimed)),
            f"The earliest possible meeting would give {_room(found, metric, GUARD)}. Against a limit cycle with no "
            f"predictor and no compensator, as the paper's probably was, scenario 7 gives {as_change(bare)}.",
        )
    sailed, cycles = _change(found, "distance_m", cases), [found.best_cycle(scenario) for scenario in GUARD]
    yield Claim(
        "The boats sail 7% to 16% less than with a limit cycle, and collide less (Table 7).",
        f"Distance {as_change(sailed)}. Contact in {_runs(found, 'contact', cases)}, against "
        f"{_runs(found, 'contact', cycles)}.",
        _status(bears_out(sailed, -0.07), found.pooled("contact", cases).sum() < found.pooled("contact", cycles).sum()),
        "Both must hold. The limit cycles run with the safety filter, and two-stage, like the paper's, without it.",
    )
    time, standoff = (_change(found, metric, [(WIDE, OURS)]) for metric in ("time_s", "standoff_m"))
    yield Claim(
        "In a 5 km area, time is still 15.5% less and stand-off 19.2% more (Table 6).",
        f"Time {as_change(time)}; stand-off {as_change(standoff)}.",
        _status(bears_out(time, -0.155), bears_out(standoff, 0.192)),
        f"Nearly all of such a run is a straight passage. The earliest possible meeting would give "
        f"{_room(found, 'time_s', [WIDE])} and {_room(found, 'standoff_m', [WIDE])}.",
    )


def _escapes(found: InterceptionResults) -> Iterator[Claim]:
    cases: list[TrialKey] = [(scenario, OURS, escape) for scenario in GUARD for escape in ESCAPES]
    worst = _worst_rate(found, cases)
    yield Claim(
        "Neither escape strategy defeats the interception (Figures 14 and 15, Table 8).",
        f"Every intruder is ringed in {_runs(found, 'ringed', cases)}.",
        _status(bool(found.pooled("ringed", cases).all())),
        "An escaping intruder is faster than the boats, and is ringed only because it escapes once and comes back. "
        f"With contact as a failure, success is {_runs(found, 'success', cases)}.",
    )
    yield Claim(
        "With escapes, collision rates stay below 0.3% (Table 9).",
        f"The worst of the twelve rates is {as_share(worst)}.",
        _status((worst["high"] or worst["value"]) < 0.003),
        "Three entries of the paper's own table are above 0.3%.",
    )
    wide: list[TrialKey] = [(WIDE, OURS, escape) for escape in ESCAPES]
    time, standoff = (_change(found, metric, wide) for metric in ("time_s", "standoff_m"))
    yield Claim(
        "With escapes in a 5 km area, time is 14.8% less and stand-off 18.5% more (section 5.3).",
        f"Time {as_change(time)}; stand-off {as_change(standoff)}.",
        _status(bears_out(time, -0.148), bears_out(standoff, 0.185)),
        "The paper does not say against what; we take the better limit cycle. No controller can shorten the passage "
        "out or the five minutes of the escape.",
    )


def _asides(found: InterceptionResults) -> Iterator[Claim]:
    turning = relative_change(*(np.concatenate([found.ring_turning(s, who) for s in RING]) for who in (OURS, LINEAR)))
    usual = float(np.quantile(found.imbalance_changes(), 0.99))
    yield Claim(
        "The sigmoid reward gives 30% less heading fluctuation than a linear one (section 4.2.1).",
        f"RMS change of heading in the ring stage {as_change(turning)}.",
        _status(bears_out(turning, -0.3)),
        f"In 99% of steps F changes by under {number(usual, digits=2)}, where the sigmoid is within "
        f"{percent(1 - np.tanh(usual / 2) / (usual / 2))} of its tangent. Each reward has one training run, so the "
        "interval leaves out the luck of training.",
    )
    time, standoff = (np.nanmean(found.values(metric, MAIN, OURS)) for metric in ("time_s", "standoff_m"))
    yield Claim(
        "An interception in a 1 km area takes 30 minutes, and ends 26 m from the asset (Tables 5 and 7).",
        f"{number(time / 60, digits=2)} minutes and {number(standoff)} m in scenario 7.",
        "not comparable",
        "The paper gives no starts and no intruder speed, and its 3 m/s boats would cross the area in 5.6 minutes. "
        "Only ratios can be compared.",
    )
    ordered, blind = [(WAVES, OURS)], [(WAVES, OURS, "no threat order")]
    yield Claim(
        "High threats are stopped 20% sooner, and resource use rises from 65% to 88% (section 4.2.1).",
        f"Against waves of unequal threats, success in {_runs(found, 'success', ordered)} with the threat order, and "
        f"in {_runs(found, 'success', blind)} without it.",
        "not comparable",
        "The paper describes no such experiment and does not define resource use. In its own scenarios every "
        "intruder has a full team from the start, so the order hardly matters.",
    )
