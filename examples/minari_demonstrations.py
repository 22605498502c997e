"""Record a planner's flights as a Minari data set, for imitation or offline RL.

It needs `pip install "minari[create,hdf5]"`.
Usage: minari_demonstrations.py [EPISODES]. Minari keeps it in ~/.minari, or in MINARI_DATASETS_PATH.
"""

import sys

import gymnasium as gym
import minari

import hetenv  # noqa: F401 (registers the environments)
import planners

# The planner reads the scene; learners want the flat vector. Two environments fly each scenario in step.
scenes = gym.make("hetenv/Inspection-v1", split="train", observation="scene")
recorder = minari.DataCollector(gym.make("hetenv/Inspection-v1", split="train"))
agent = planners.make("impact-mpc", scenes)
for episode in range(int(sys.argv[1]) if len(sys.argv) > 1 else 50):
    (scene, _), terminated = scenes.reset(seed=episode), False
    recorder.reset(seed=episode)
    agent.reset()
    while not terminated:
        action = agent.act(scene)
        scene, _, terminated, _, _ = scenes.step(action)
        recorder.step(action)

dataset = recorder.create_dataset(
    "hetenv/inspection-mpc-v0", algorithm_name="impact-mpc", description="Simulated traffic"
)
print(f"Recorded {dataset.total_episodes} episodes and {dataset.total_steps} steps as {dataset.id}")
