"""Built-in scenarios with controllers and methods, by tracing. `scripts/pairs.py` does every pair."""

import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

import seacordon
from seacordon.assembly.controllers import assemble
from seacordon.registry import METHODS
from seacordon.scenario.load import builtin_names, load

PAIRS = runpy.run_path(str(Path(__file__).parents[1] / "scripts/pairs.py"))


@pytest.mark.parametrize("controller", PAIRS["CONTROLLERS"])
def test_every_controller_steps_where_the_goal_is_only_to_reach(controller):
    PAIRS["trace_controller"]("navigate-5v3", controller)


@pytest.mark.parametrize("scenario", builtin_names())
def test_every_method_sets_out_its_runners_or_says_why_not(scenario):
    for method in METHODS:
        job = PAIRS["Request"].checked(scenario, method, None, None, False).job(Path("no such folder"), 0)[0]
        if method == "two-stage" and job.scenario.goal.kind == "reach":
            with pytest.raises(seacordon.InputError, match=r"goal\.kind is ring"):
                job.method.runners(job.scenario, job.settings)
        else:
            assert job.method.runners(job.scenario, job.settings)


@pytest.mark.parametrize(("boats", "targets"), [(3, 1), (12, 3)])
def test_stored_weights_and_declared_shapes_suit_any_team(boats, targets):
    sizes = {"boats.count": boats, "targets.count": targets}
    trained = Path(__file__).parent / "stored/format-1/training"
    PAIRS["trace_step"](*assemble(load("encircle-6v2", sizes).settings, trained))
    env = seacordon.make("encircle-6v2", worlds=2, overrides=sizes)
    assert jax.eval_shape(env.reset, np.uint32(0))[1].shape == (2, env.boats, env.features) == (2, boats, 36)
