"""Train with Stable-Baselines3 yourself, and benchmark the model object. Usage: stable_baselines.py [DECISIONS]"""

import sys

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import benchmarks
from hetenv.sb3 import NativeVecEnv

decisions = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
envs = VecNormalize(NativeVecEnv("hetenv/Inspection-v1", 256, split="train", repeat=5), gamma=0.97)
settings = {"n_steps": 32, "batch_size": 1024, "n_epochs": 3, "gamma": 0.97, "gae_lambda": 0.7, "learning_rate": 1e-3}
model = PPO("MlpPolicy", envs, policy_kwargs={"log_std_init": -1.5}, seed=0, device="cpu", **settings)
model.learn(decisions)
print(benchmarks.evaluate([model, "straight"], split="test", episodes=30))
