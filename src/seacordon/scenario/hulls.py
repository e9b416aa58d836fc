"""The built-in hulls, and what a control step allows of each."""

import math
from dataclasses import replace

from seacordon.world.hull import Hull

HULLS = {
    # The encirclement paper's, section 4. Neither paper gives a size.
    "skiff": Hull(19.0, 35.2, 4.2, 4.0, 1.0, 10.0, 100.0, 25.0, cruise_speed=5.0, windage=0.3, length=1.6, beam=0.6),
    # The interception paper gives only the top speed, the windage and the leeway, which this hull matches.
    "patrol": Hull(
        80.0, 100.0, 40.0, 100.0, 200.0, 200.0, 300.0, 80.0, cruise_speed=3.0, windage=1.5, length=3.0, beam=1.2
    ),
}
LONGEST_SUBSTEP_S = {"skiff": 0.05, "patrol": 0.2}
FASTEST_DIVERGENCE = 1.25  # e-foldings of a heading error in one control step that the autopilot can still catch


def hull_at(name: str, step_s: float) -> tuple[Hull, int]:
    """The hull, its cruise speed lowered to what can be steered at this step, and its RK4 substeps."""
    hull = HULLS[name]
    pole = FASTEST_DIVERGENCE / step_s
    stiffness = (hull.mass_v * pole + hull.damping_v) * (hull.mass_r * pole + hull.damping_r)
    steerable = math.sqrt(stiffness / (hull.mass_u * max(hull.mass_v - hull.mass_u, 1e-9)))
    substeps = math.ceil(step_s / LONGEST_SUBSTEP_S[name] - 1e-6)
    return replace(hull, cruise_speed=min(hull.cruise_speed, steerable)), substeps
