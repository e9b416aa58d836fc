"""Draw random scenarios, and list those in which a controller falls behind `slots`.

python scripts/compare.py [CONTROLLER] [--scenarios 200] [--seed 0]

It exits with 1 unless the controller is within 5 points of `slots` in 98% of them, and never under half of it.
"""

import argparse
import json
import shlex
import sys

import numpy as np

import seacordon
from seacordon.scenario.hulls import fleet_at
from seacordon.scenario.load import load

BASE = "guard-6v2"
ALIKE = 10  # scenarios in a row that differ only in their numbers, since each new shape must be compiled
HULLS = {"skiff": (0.2, 2), "patrol": (1, 4), "otter": (0.5, 3), "rib": (0.5, 20)}  # the step, and the contact distance
BEHAVIOURS = ["straight", "potential", "dash", "feint", "gap", "mixed"]
NEAR, SHARE_NEAR = 0.05, 0.98


def pick(random, choices):
    return choices[random.integers(len(choices))]


def shape(random):
    """The settings that choose a compiled program."""
    hull, targets, team = pick(random, list(HULLS)), pick(random, [1, 1, 2, 2, 3]), pick(random, [3, 3, 3, 4, 5, 6, 8])
    behaviour = pick(random, BEHAVIOURS)
    return {
        "step_s": HULLS[hull][0],
        "boats.hull": hull,
        "boats.contact_m": HULLS[hull][1],
        "boats.count": targets * team + pick(random, [0, 0, 1]),
        "targets.count": targets,
        "targets.behaviour": behaviour,
        "targets.hull": pick(random, [False, "rib" if hull == "rib" else "patrol"]),
        "goal.gap_rule": pick(random, ["each", "sum", "enclose"]),
        **dict.fromkeys(pick(random, [(), ("weather",), ("sensors", "links"), ("weather", "sensors", "links")]), False),
    }


def numbers(random, given):
    """Lengths are drawn in contact distances, and speeds as shares of 3 m/s or of a rib's speed."""
    contact = given["boats.contact_m"]
    cruise = float(fleet_at(given["boats.hull"], 1, given["step_s"])[0].cruise_speed)
    speed = cruise if given["boats.hull"] == "rib" else min(cruise, 3.0)
    reach = contact * np.exp(random.uniform(np.log(5), np.log(25)))
    length = pick(random, [0, 0, 1]) * contact * np.exp(random.uniform(0, np.log(25)))
    drawn = {
        "boats.range_m": [8 * contact, 25 * contact],
        "boats.spacing_m": 2.5 * contact,
        "targets.range_m": 150 * speed + 4 * (reach + length),
        "targets.spacing_m": 3 * reach,
        "targets.speed_m_s": random.uniform(0.2, 0.67) * speed,
        "targets.length_m": length,
        "goal.max_range_m": reach,
        "goal.min_range_m": pick(random, [0, 1]) * random.uniform(0.4, 0.9) * reach,
        "goal.hold_s": pick(random, [0, 10, 30]),
        "obstacles.clearance_m": reach,
    }
    if given["goal.gap_rule"] != "enclose":
        drawn["goal.gap_tolerance_deg"] = random.uniform(10, 30) * (3 if given["goal.gap_rule"] == "sum" else 1)
    if given["targets.behaviour"] in ("dash", "feint", "mixed"):
        drawn["targets.trigger_m"] = 2.5 * reach + length / 2
    return {key: np.round(value, 2).tolist() for key, value in drawn.items()}


def scenarios(count, seed):
    """Settings for `BASE`. Any that seacordon refuses are drawn again."""
    random, found = np.random.default_rng(seed), []
    while len(found) < count:
        given = shape(random)
        for _ in range(ALIKE):
            changes = given | numbers(random, given)
            try:
                load(BASE, changes)
            except seacordon.InputError:
                continue
            found.append(changes)
    return found[:count]


def command(changes):
    settings = (shlex.quote(f"{key}={json.dumps(value, separators=(',', ':'))}") for key, value in changes.items())
    return f"seacordon evaluate {BASE} --set " + " --set ".join(settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("controller", nargs="?", default="learned")
    parser.add_argument("--scenarios", type=int, default=200)
    parser.add_argument("--episodes", type=int, default=128)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    rates, times = [], []
    for number, changes in enumerate(scenarios(args.scenarios, args.seed), 1):
        result = seacordon.evaluate(BASE, ["slots", args.controller], args.episodes, args.seed, overrides=changes)
        slots, own = result.controllers.values()
        rates.append((own["success"]["value"], slots["success"]["value"]))
        if own["time_s"] and slots["time_s"]:
            times.append(own["time_s"]["value"] / slots["time_s"]["value"])
        behind = f"\n  {command(changes)}" if rates[-1][0] < rates[-1][1] - NEAR else ""
        print(f"{number}: {args.controller} {rates[-1][0]:.0%}, slots {rates[-1][1]:.0%}{behind}", flush=True)

    own, slots = np.transpose(rates)
    near, collapsed = np.mean(own >= slots - NEAR), np.sum(own < slots / 2)
    print(f"Within 5 points of slots in {near:.1%} of {len(own)} scenarios, and under half of it in {collapsed}.")
    print(f"Mean success {own.mean():.1%} against {slots.mean():.1%}. Median ratio of times {np.median(times):.3f}.")
    sys.exit(int(near < SHARE_NEAR or collapsed > 0))


if __name__ == "__main__":
    main()
