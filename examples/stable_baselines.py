"""Stable-Baselines3's PPO learns to ring targets through the vector adapter, and `evaluate` scores it.

pip install ".[adapters,tables]" stable-baselines3 && python examples/stable_baselines.py
"""

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import seacordon

SCENARIO, SAMPLES = "encircle-6v2", 1_500_000


class EachBoat(VecEnv):
    """Every boat of every world as one of the learner's environments, so that all of them share one policy."""

    def __init__(self, worlds):
        self.worlds, self.boats = worlds, worlds.boats
        features = worlds.single_observation_space.shape[0] // self.boats
        super().__init__(worlds.num_envs * self.boats, Box(-np.inf, np.inf, (features,)), Box(-1, 1, (2,)))

    def reset(self):
        return self.worlds.reset(seed=self._seeds[0])[0].reshape(self.num_envs, -1)

    def step_async(self, actions):
        self.actions = actions.reshape(-1, self.boats, 2)

    def step_wait(self):
        observations, _, terminated, truncated, info = self.worlds.step(self.actions)
        ended, infos = terminated | truncated, [{} for _ in range(self.num_envs)]
        for world in np.flatnonzero(ended):
            for boat, last in enumerate(info["final_obs"][world].reshape(self.boats, -1), world * self.boats):
                infos[boat] = {"terminal_observation": last, "TimeLimit.truncated": truncated[world]}
        return observations.reshape(self.num_envs, -1), info["boat_rewards"].ravel(), ended.repeat(self.boats), infos

    def get_attr(self, name, indices=None):
        return [getattr(self.worlds, name)] * self.num_envs

    def close(self):
        self.worlds.close()

    env_is_wrapped = env_method = set_attr = None  # PPO needs none of these


worlds = seacordon.adapters.vector_env(
    SCENARIO, 64, "velocity", hold_s=1.0, near_starts=0.25, overrides={"control.safety": True}
)
model = PPO(
    "MlpPolicy",
    VecNormalize(EachBoat(worlds), norm_obs=False, gamma=0.96),
    learning_rate=lambda left: 2e-3 * left,
    n_steps=32,
    batch_size=1024,
    n_epochs=4,
    gamma=0.96,
    gae_lambda=0.85,
    policy_kwargs={"log_std_init": -1.0},
    seed=0,
)


def policy(observations):
    return model.predict(observations, deterministic=True)[0]


controller = seacordon.adapters.as_controller(policy, "velocity", hold_s=1.0)
for samples in (0, SAMPLES):
    model.learn(samples, reset_num_timesteps=False)
    table = seacordon.evaluate(SCENARIO, controller, episodes=256).table()
    print(f"After {model.num_timesteps:,} samples:\n{table.filter(regex='success|contact|time_s').T}")
