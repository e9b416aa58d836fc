"""The PettingZoo and Gymnasium loops, with random actions.

python examples/random_agents.py
"""

import seacordon

boats = seacordon.adapters.parallel_env("encircle-6v2")
observations, infos = boats.reset(seed=0)
while boats.agents:
    actions = {agent: boats.action_space(agent).sample() for agent in boats.agents}
    observations, rewards, terminated, truncated, infos = boats.step(actions)
print("PettingZoo:", infos["boat_0"])

team = seacordon.adapters.gym_env("encircle-6v2", render_mode="rgb_array")
observation, info = team.reset(seed=0)
while "is_success" not in info:
    observation, reward, terminated, truncated, info = team.step(team.action_space.sample())
print("Gymnasium: success", info["is_success"], "and a frame of shape", team.render().shape)
