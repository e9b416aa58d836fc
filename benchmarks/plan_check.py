"""The example plan's fleet, on fresh seeds, against tactics that neither the plan nor any policy has met.

python benchmarks/plan_check.py [BOATS]
"""

import sys

import jax.numpy as jnp

from seacordon.planning.question import Question
from seacordon.planning.sweep import Case, CaseMaker, Sweep
from seacordon.studies.workers import workers_at
from seacordon.targets.tactics import TACTICS

SEED, EPISODES = 2027, 256
CRAFT = ["kayak", "yacht", "fishing"]
UNMET = {
    "spirals in": lambda now: (now.swing / 2, 1.0),
    "feints, then runs in": lambda now: (jnp.where(now.periods % 1 < 0.25, 2 * now.swing, 0.0), 1.0),
    "stops dead, then sheers off": lambda now: (now.swing * (now.periods % 1 < 0.5), 1.0 * (now.periods % 1 > 0.25)),
    "sweeps and snaps back": lambda now: (now.swing * (2 * (now.periods % 1) - 1), 1.0),
}

boats = int(sys.argv[1]) if len(sys.argv) > 1 else 6
slots = dict(zip(list(TACTICS)[1:], UNMET, strict=False))  # each new tactic borrows an old one's name
TACTICS.update({slot: UNMET[name] for slot, name in slots.items()})
question = Question.of(
    "examples/harbour/watch.toml", {}, {"targets.craft": CRAFT, "targets.behaviour": list(slots)}, boats
)
scenarios = question.scenarios(boats)
maker = CaseMaker("learned", scenarios)
with workers_at(None) as workers:
    sweep = Sweep(workers, None, lambda _: None)
    for scenario in scenarios:
        sweep.play({(case := Case(scenario, maker, SEED)): EPISODES})
        targets = scenario.settings.targets
        print(f"{targets.craft} that {slots[targets.behaviour]}: {case.successes(EPISODES).mean():.1%}", flush=True)
