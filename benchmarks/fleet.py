"""Time per control step as the fleet grows at one density, with `learned`, starts and assignment included."""

import time

from timing import report

import seacordon

STEPS = 100


def seconds_per_step(boats, episodes):
    overrides = {"boats.count": boats, "targets.count": boats // 4, "time_limit_s": STEPS, "goal.hold_s": STEPS - 1}
    seacordon.evaluate("encircle-80v20", episodes=1, overrides=overrides)
    began = time.perf_counter()
    seacordon.evaluate("encircle-80v20", episodes=episodes, overrides=overrides)
    return (time.perf_counter() - began) / (episodes * STEPS)


small, large = seconds_per_step(80, 160), seconds_per_step(800, 16)
report(us_per_step_80v20=small * 1e6, us_per_step_800v200=large * 1e6, ratio=large / small)
