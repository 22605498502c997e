"""The plainest use: make an environment, and step it with your own actions."""

import gymnasium as gym

import hetenv  # noqa: F401 (registers the environments)

env = gym.make("hetenv/Inspection-v1")  # add traffic="us101.csv" to replay a recording
for episode in range(3):
    observation, info = env.reset(seed=episode)
    harm, terminated = 0.0, False
    while not terminated:
        observation, reward, terminated, truncated, info = env.step([0.9, 0, 0])  # 90% of top speed along the road
        harm += info["cost"]
    print(f"Episode {episode}: {info['outcome']}, harm {harm:.2f}")
