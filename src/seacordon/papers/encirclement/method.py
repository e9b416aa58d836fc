"""`--method masac`: soft actor-critic with LSTMs, and the stage reward."""

import jax
from pydantic import Field

from seacordon.errors import InputError
from seacordon.learning.algorithms.sac import Sac, SacSettings
from seacordon.learning.factory import boat_env
from seacordon.learning.methods import Method, TrainSettings
from seacordon.learning.runner import RunnerSpec
from seacordon.learning.wrappers import ActionRepeat
from seacordon.registry import FEATURES
from seacordon.scenario.schema import ControlSettings, Scenario


class MasacTraining(TrainSettings):
    """The encirclement paper's method. Preset `printed` is as near to the paper as can run."""

    sac: SacSettings = Field(default_factory=SacSettings)
    """Soft actor-critic. Equations are the encirclement paper's."""

    def remembers(self) -> bool:
        return self.sac.recurrent


def _masac(scenario: Scenario, settings: MasacTraining) -> list[RunnerSpec]:
    env, hold, sac = boat_env(scenario, settings.env), settings.env.hold(scenario.step_s), settings.sac
    shards, least = settings.shards or 1, max(settings.rollout, sac.window)
    sampling = sac.sampling(settings.worlds, shards)
    if sampling.slots < least:
        raise InputError(f"train.sac.capacity must be at least {least * settings.worlds}, for a rollout or a window")
    learner = Sac(sac, sampling, shards, env.features, env.actions)
    observation = jax.ShapeDtypeStruct(
        (settings.worlds // shards, scenario.boats.count, FEATURES[env.features].size), "f4"
    )
    jax.eval_shape(
        learner.init, jax.random.key(0), observation
    )  # refuses too large a replay before anything is written
    return [RunnerSpec("", [ActionRepeat(env, hold)], learner, settings.worlds, settings.rollout)]


# Table 1 and Algorithm 2 of the encirclement paper, which updates once for each episode of 1,000 steps.
PRINTED_MASAC = {
    "worlds": 40,
    "rollout": 25,
    "env.actions": "thrust",
    "env.features": "positions-1",
    "env.reward": "stage-printed",
    "env.near_starts": 0.0,
    "env.near_limit_s": 0.0,
    "sac.shared": False,
    "sac.discount": 0.99,
    "sac.trace": 0.0,
    "sac.windows": 32,
    "sac.updates": 1,
    "sac.capacity": 1_000_000,
    "sac.critic_rate": 3e-4,
    "sac.actor_rate": 2e-4,
    "sac.temperature_rate": 5e-4,
    "sac.half_rate_after": 0,
    "sac.soft_update": 2e-4,
    "sac.averaging": 1.0,
    "sac.start_temperature": 1.0,
}
MASAC = Method(
    settings=MasacTraining,
    defaults={
        "env.actions": "gentle-thrust",
        "env.features": "steering-1",
        "env.reward": "stage",
        "env.near_starts": 0.85,
        "env.near_limit_s": 40.0,
    },
    steps=2_000_000,
    stages=ControlSettings(safety=False, compensator="none"),
    runners=_masac,
    presets={"printed": PRINTED_MASAC},
    validation_ratio=0.5,
)
