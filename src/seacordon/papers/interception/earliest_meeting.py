"""The earliest that boats could ring intruders that sail straight at the asset: a bound on time and stand-off."""

import json

import numpy as np

from seacordon.episodes.arrays import Log
from seacordon.errors import InputError
from seacordon.scenario.goal_schema import GoalSettings


def earliest_meeting(log: Log, top_speed: float) -> tuple[np.ndarray, np.ndarray]:
    """For each episode, the least time to ring every intruder [s] and the greatest mean stand-off [m].

    A ring needs its least number of boats within range, and one of them abeam of the intruder or behind it. Here each
    intruder has the boats that suit it best, and they sail straight at `top_speed` [m/s] from the start, through
    obstacles. No controller does better in still water; a fair wind or current can gain a little.
    """
    settings = json.loads(str(log["scenario"]))
    goal, intruders = settings["goal"], log["target_position"].astype(float)
    if settings["asset"] is None or goal["kind"] != "ring" or settings["targets"]["behaviour"] != "straight":
        raise InputError("the earliest meeting is known only for rings round intruders that sail straight at an asset")
    if not log["target_present"][:, 0].all():
        raise InputError("the earliest meeting is known only for intruders that are all there from the start")
    start, velocity = intruders[:, 0], (intruders[:, 1] - intruders[:, 0]) / settings["step_s"]
    length_m = settings["targets"]["length_m"]
    speed, reach = np.linalg.norm(velocity, axis=-1), GoalSettings.model_construct(**goal).grown(length_m).max_range_m
    offset = start[:, :, None] - log["boat_state"][:, 0, None, :, :2]  # [episode, intruder, boat, 2]
    along = np.einsum("eibx,eix->eib", offset, velocity)

    # The first t at which |offset + velocity t| = reach + top_speed t.
    to_go, closing = np.maximum((offset**2).sum(-1) - reach**2, 0.0), top_speed * reach - along
    in_range = to_go / (closing + np.sqrt(closing**2 + (top_speed**2 - speed**2)[..., None] * to_go))
    abeam = -along / np.maximum(speed * (speed + top_speed), 1e-9)[..., None]
    time = np.maximum(np.sort(in_range)[..., goal["min_boats"] - 1], np.maximum(in_range, abeam).min(-1))
    time += goal["hold_s"]
    return time.max(-1), (np.linalg.norm(start, axis=-1) - speed * time).mean(-1) - length_m / 2
