"""`--method two-stage`: PPO for the ring, DDPG for navigation and a DQN for the heading, side by side."""

from pydantic import Field

from seacordon.errors import InputError
from seacordon.learning.algorithms.ddpg import Ddpg, DdpgSettings
from seacordon.learning.algorithms.dqn import Dqn, DqnSettings
from seacordon.learning.algorithms.ppo import Ppo, PpoSettings
from seacordon.learning.methods import Method, TrainSettings
from seacordon.learning.runner import RunnerSpec
from seacordon.learning.wrappers import ActionRepeat
from seacordon.papers.interception.drills import DrillSettings, NavigationSettings, drills
from seacordon.papers.interception.policy import TwoStagePolicy
from seacordon.scenario.schema import ControlSettings, Scenario


class TwoStageTraining(TrainSettings):
    """The interception paper's method. `env`, `rollout` and `ppo` are the ring stage's, but `env.actions` and
    `env.hold_s` serve navigation too. Preset `maps` observes grid maps; preset `velocity` suits a skiff.
    """

    ppo: PpoSettings = Field(default_factory=PpoSettings)
    """Proximal policy optimisation."""
    navigation: NavigationSettings = Field(default_factory=NavigationSettings)
    """Where the navigation stage differs from `train.env`."""
    ddpg: DdpgSettings = Field(default_factory=DdpgSettings)
    """The navigation stage's learner."""
    dqn: DqnSettings = Field(default_factory=DqnSettings)
    """The drift compensator's learner, whose one reward term, `course`, is Eq 26."""
    drills: DrillSettings = Field(default_factory=DrillSettings)
    """The short exercises that the three learners train in."""


def _two_stage(scenario: Scenario, s: TwoStageTraining) -> list[RunnerSpec]:
    if s.ppo.memory:
        raise InputError("train.ppo.memory applies only to the methods ppo, evader and self-play")
    (ring, approach, drift), shards = drills(scenario, s.drills, s.env, s.navigation), s.shards or 1
    hold = s.env.hold(scenario.step_s)
    ppo = Ppo(s.ppo, ring.features, ring.actions, shards)
    ddpg = Ddpg(s.ddpg, s.ddpg.sampling(s.worlds, shards), shards, approach.features, approach.actions)
    dqn = Dqn(s.dqn, s.dqn.sampling(s.worlds, shards), shards)
    return [
        RunnerSpec("", [ActionRepeat(ring, hold)], ppo, s.worlds, s.rollout),
        RunnerSpec("navigation", [ActionRepeat(approach, hold)], ddpg, s.worlds, s.ddpg.rollout),
        RunnerSpec("compensator", [drift], dqn, s.worlds, s.dqn.rollout),
    ]


TWO_STAGE = Method(
    settings=TwoStageTraining,
    defaults={
        "rollout": 32,
        "log_every": 100_000,
        "env.reward": "cordon",
        "env.near_starts": 0.4,
        "env.stop_at_contact": True,
        "ppo.discount": 0.98,
        "ppo.entropy": 0.003,
    },
    steps=3_500_000,
    stages=ControlSettings(safety=False, compensator="dqn", assignment="threat", predictor=True, slow_down=True),
    runners=_two_stage,
    policy=lambda parts: TwoStagePolicy.of(*parts),
    presets={
        "maps": {"env.features": "maps-2", "navigation.features": "maps-2"},
        "velocity": {
            "env.actions": "velocity",
            "env.hold_s": 1.0,
            # With the paper's weights, a hull that is slow to stop learns to keep its distance from everything.
            "navigation.weights.distance": 0.2,
            "navigation.weights.boats": 0.08,
            "navigation.weights.obstacles": 0.08,
            "navigation.weights.contact": 1.0,
        },
    },
)
