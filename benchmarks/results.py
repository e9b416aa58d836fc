"""The table in docs/results/benchmarks.md: `python benchmarks/results.py [WORD]`, for the rows that hold WORD."""

import sys

import seacordon
from seacordon.report.formatting import for_terminal, with_interval

SEED = 2027
CYCLES = ["limit-cycle", "learned", "limit-cycle-bounded"]  # the others are compared with the first
NEW_HULL = "boats.hull={length_m=3.5,mass_kg=180,top_speed_m_s=3.6,turn_rate_deg_s=18}"
FAULTS = "boats.count=7 boats.lost=1 links.loss=0.3 sensors.position_noise_m=4 goal.hold_s=10"
CASES = [
    *((f"cordon-{name}", ["slots", "learned"], 1000) for name in ("6v2", "3v1", "6v2-open", "6v2-rib")),
    ("cordon-6v2 boats.hull=otter", ["slots", "learned"], 1000),
    ("cordon-80v20", ["slots", "learned"], 200),
    ("encircle-6v2", ["slots", "learned", "limit-cycle-bounded", "two-stage"], 1000),
    ("encircle-6v2 goal.hold_s=10", ["learned"], 1000),
    ("guard-6v2", [*CYCLES, "slots"], 1000),
    ("guard-6v2-5km", CYCLES, 1000),
    ("guard-6v2-rib", ["learned"], 1000),
    (f"guard-6v2 {NEW_HULL}", ["learned"], 1000),
    ("guard-6v2 boats.hull=otter", ["learned"], 1000),
    (f"guard-6v2 {FAULTS}", ["learned"], 1000),
    ("encircle-80v20", ["learned"], 200),
    ("guard-5v1", CYCLES, 1000),
    ("guard-9v3", CYCLES, 1000),
    ("guard-6v2 targets.behaviour=escape-along", CYCLES, 1000),
    ("guard-6v2 targets.behaviour=escape-random", CYCLES, 1000),
    ("guard-waves", CYCLES, 1000),
]


def cell(estimate, unit="", signed=False):
    return for_terminal(with_interval(estimate, unit, signed)) if estimate else ""


print("| Scenario and `--set` | Controller | Success | Median time, s | Paired difference, s | Stand-off, m |")
print("|---" * 6 + "|")
for case, controllers, episodes in CASES:
    if all(word in case for word in sys.argv[1:]):
        name, *overrides = case.split()
        result = seacordon.evaluate(name, controllers, episodes, SEED, overrides=overrides)
        for number, (controller, found) in enumerate(result.controllers.items()):
            times = [cell(found["time_s"]), cell(found.get("difference", {}).get("time_s"), signed=True)]
            cells = [cell(found["success"], "%"), *times, cell(found["standoff_m"])]
            print("|", "" if number else f"`{case}`", f"| `{controller}` |", " | ".join(cells), "|", flush=True)
