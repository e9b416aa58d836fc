"""The encirclement paper's claims, each judged by a rule that is fixed here and stated on the page."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from seacordon.episodes import statistics
from seacordon.episodes.arrays import Log
from seacordon.papers.encirclement.trials import GOAL, Curve, Curves, EncirclementResults
from seacordon.report.blocks import Claim, Status
from seacordon.report.episode import EpisodeView, events
from seacordon.report.formatting import number, percent, with_interval
from seacordon.report.series import time_series
from seacordon.studies.evaluate import Evaluation

PAPER_STEPS = 10_000_000
PAPER_TEAMS = [[1, 4, 5], [2, 3, 6]]
MINOR_CHANGE = 0.25  # of an input's range, within a second


def claims(found: EncirclementResults) -> list[Claim]:
    return [*learning_claims(found.curves), _success(found), _assignment(found), *_test_claims(found)]


def millions(steps: float) -> str:
    return f"{number(steps / 1e6, digits=2)}\N{NO-BREAK SPACE}M" if math.isfinite(steps) else "never"


def only_result(result: Evaluation) -> dict[str, Any]:
    return dict(next(iter(result.controllers.values())))


def episodes_in(log: Log) -> Iterator[EpisodeView]:
    for index in range(len(log["rows"])):
        own = {name: log[name][index : index + 1] for name in log if name != "time" and np.ndim(log[name])}
        yield EpisodeView({**log, **own})


def range_came_first(episode: EpisodeView) -> list[bool]:
    """For each ring, whether its boats were all in the band of range before their gaps were ever all even."""
    series, firsts = time_series(episode), []
    for target in np.flatnonzero(np.isfinite(episode["ringed_at"])):
        last = episode.row_at(episode["ringed_at"][target])
        others, met = episode["assignment"][:last] != target, []
        for shown in (series["range"], series["gap"]):
            assert shown.band is not None
            within = (shown.values[:last] >= shown.band[0]) & (shown.values[:last] <= shown.band[1])
            met.append(np.append((within | others).all(axis=1), True).argmax())
        firsts.append(bool(met[0] < met[1]))
    return firsts


def _status(borne_out: bool) -> Status:
    return "reproduced" if borne_out else "not reproduced"


def _listed(curves: Sequence[Curve], ringed: float = GOAL) -> str:
    return ", ".join(millions(curve.first("steps", ringed)) for curve in curves)


def _worse_than_every_seed(ablation: Curve, seeds: Sequence[Curve]) -> bool:
    """Later to the goal, and with a lower success rate or slower rings at the end."""
    return all(
        ablation.first("steps") > seed.first("steps")
        and (
            ablation.final("validation/success") < seed.final("validation/success")
            or ablation.final("validation/time_s") > seed.final("validation/time_s")
        )
        for seed in seeds
    )


def learning_claims(curves: Curves) -> Iterator[Claim]:
    stage, traditional, (printed,), (plain,) = (curves[name] for name in ("stage", "traditional", "printed", "no-lstm"))
    learned = math.isfinite(printed.first("steps"))
    stage_steps, traditional_steps = ([curve.first("steps") for curve in seeds] for seeds in (stage, traditional))
    yield Claim(
        "With the stage reward, success approaches 90% in 10,000 episodes, which is up to 10 M steps (Fig 5).",
        f"Steps to 90% ringed, for each seed: {_listed(stage)}.",
        _status(math.isfinite(np.median(stage_steps))),
        "The median seed must get there. Our default preset amends the observation, the reward and the schedule.",
    )
    yield Claim(
        "The method does this as printed: Eq 17's observation, Eq 16's reward, Table 1 and Algorithm 2.",
        f"At best {percent(printed.columns['validation/ringed'].max())} ringed, in "
        f"{millions(printed.columns['steps'][-1])} steps.",
        _status(learned) if learned or printed.columns["steps"][-1] >= PAPER_STEPS else "not comparable",
        "One seed. Only a run of the paper's whole 10 M steps can refute it, since its own curve is flat for 2 M. "
        "Eq 17 shows a boat neither its teammates nor its own target, and the area term drowns the rest of the reward.",
    )
    yield Claim(
        "The stage reward learns faster than the traditional reward (Fig 4, 5).",
        f"Steps to 90% ringed: stage {_listed(stage)}; traditional {_listed(traditional)}.",
        _status(max(stage_steps) < min(traditional_steps)),
        "Every stage seed must get there before every traditional seed, which chance does once in 20 with three of "
        "each. Both have the same learner and the same best step, but only the stage reward has our bonus for being "
        "past its search stage, so this tests the idea of stages and not Eq 13 as printed.",
    )
    returns = (number(float(np.mean([curve.final("return") for curve in seeds]))) for seeds in (stage, traditional))
    yield Claim(
        "The stage reward reaches higher returns (Fig 4).",
        "Final return: stage {}, traditional {}.".format(*returns),
        "not comparable",
        "They are sums of different rewards. A constant added to either would change the order.",
    )
    yield Claim(
        "Success stays near zero for the first 2,000 episodes, about 2 M steps (Fig 5).",
        f"Steps to 5% ringed: {_listed(stage, 0.05)}.",
        "not comparable",
        "Our curves have the same flat start, but we update every 32 steps where the paper does every 1,000.",
    )
    times = ", ".join(number(curve.final("validation/time_s")) for curve in stage)
    yield Claim(
        "LSTMs make the manoeuvres more efficient and stable. The paper shows no experiment.",
        f"Without them: 90% at {_listed([plain])} steps, and rings in {number(plain.final('validation/time_s'))} s. "
        f"With them: {_listed(stage)} steps, and {times} s.",
        _status(_worse_than_every_seed(plain, stage)),
        "The one seed without them must learn later, and end worse, than all three with them. Our features already "
        "hold the velocities that a memory could work out.",
    )


def _success(found: EncirclementResults) -> Claim:
    result = only_result(found.random_starts)
    return Claim(
        "The trained policy rings both targets in about 90% of episodes. Contact is not counted.",
        f"{percent(result['ringed']['value'])} of {found.random_starts['episodes']:,} unseen episodes, and "
        f"{percent(result['success']['value'])} with no contact.",
        _status(result["ringed"]["value"] >= GOAL),
        "The mean action, with no autopilot and no safety filter. The paper omits the targets' speed and the "
        "tolerance on the gaps, so its task may be easier or harder than ours.",
    )


def _assignment(found: EncirclementResults) -> Claim:
    dynamic, fixed = (next(iter(result.measures.values())) for result in (found.random_starts, found.fixed_assignment))
    before: Any = dynamic
    after: Any = fixed
    change = statistics.share_difference(after["success"], before["success"])
    delays = after["time_s"] - before["time_s"]
    delay = statistics.mean(delays[np.isfinite(delays)])
    slower = delay is not None and (delay["low"] or 0) > 0
    timing = "" if delay is None else f", and changes the mean time by {with_interval(delay, 's', signed=True)}"
    return Claim(
        "Assigning targets at every step improves the encirclement. The paper shows no experiment.",
        f"Keeping the first assignment takes success from {percent(before['success'].mean())} to "
        f"{percent(after['success'].mean())}{timing}.",
        _status(slower or (change["high"] or 0) < 0),
        "The same policy plays the same episodes both ways, and a 95% interval must show a gain in success or time. "
        "It was trained with reassignment; the ablations have one that was not.",
    )


def _test_claims(found: EncirclementResults) -> Iterator[Claim]:
    assert found.test_starts.log is not None
    test, repeats = EpisodeView(found.test), list(episodes_in(found.test_starts.log))
    ringed_at = test["ringed_at"]
    times = " and ".join(f"{number(time)} s" if np.isfinite(time) else "never" for time in ringed_at)
    yield Claim(
        "From the fixed start, two teams of three ring both targets, at different times (Fig 6, 8-11).",
        f"Ringed at: {times}. Over {len(repeats)} repeats, success is "
        f"{percent(only_result(found.test_starts)['success']['value'])}.",
        _status(bool(np.isfinite(ringed_at).all() and np.ptp(ringed_at) > 0)),
        "The first episode of seed 0. Repeats differ in their headings and disturbances.",
    )
    teams = [(np.flatnonzero(test["assignment"][-1] == target) + 1).tolist() for target in range(test.targets)]
    swaps = [
        f"{event.text} at {number(test.time[event.row])} s" for event in events(test) if event.kind == "reassigned"
    ]
    yield Claim(
        "Boats 2 and 5 swap targets at about 40 s, which leaves the teams 1, 4, 5 and 2, 3, 6 (Fig 7).",
        "; ".join(swaps or ["No boat is reassigned"])
        + f". The teams end as {' and '.join(', '.join(map(str, team)) for team in teams)}.",
        "reproduced" if teams == PAPER_TEAMS and any("2 and 5" in swap for swap in swaps) else "not comparable",
        "Eq 5 gives the paper's final teams at the start already, by 1.5 m in 694 m. Any later swap depends on the "
        "policy and the disturbances.",
    )
    firsts = [first for episode in repeats for first in range_came_first(episode)]
    yield Claim(
        "The boats meet the condition on range first, and then the one on angles (Fig 8-11).",
        f"In {sum(firsts)} of {len(firsts)} rings from the fixed start.",
        _status(2 * sum(firsts) > len(firsts)),
        "It must hold in most rings. Each condition counts from when the whole team first meets it.",
    )
    lag, inputs = round(1 / test.settings["step_s"]), [episode["boat_input"][:-1] for episode in repeats]
    changes = np.concatenate([np.abs(own[lag:] - own[:-lag]) for own in inputs])
    thrust, moment = np.quantile(changes, 0.95, axis=(0, 1)).tolist()
    yield Claim(
        "Thrust and yaw moment stay within their limits, with minor fluctuations (Fig 14, 15).",
        f"In one second of every 20, thrust changes by over {number(thrust, digits=2)} N; likewise the moment, by over "
        f"{number(moment, digits=2)} N m.",
        _status(max(thrust / 100, moment / 50) < MINOR_CHANGE),
        "We take minor to mean under a quarter of each range, 100 N and 50 N m. The limits hold by construction.",
    )
