"""PPO in one file, on the native vector environment. Usage: single_file_ppo.py [ROUNDS]"""

import sys

import gymnasium as gym
import torch
from torch import nn

import hetenv  # noqa: F401 (registers the environments)

ENVS, STEPS, GAMMA, LAMBDA, CLIP = 256, 32, 0.97, 0.7, 0.2
torch.manual_seed(0)
torch.set_num_threads(1)
# Each action is held for 0.5 s. A finished episode restarts within the same step, so no sample is wasted.
envs = gym.make_vec("hetenv/Inspection-v1", ENVS, split="train", repeat=5, autoreset_mode="same_step")
width = envs.single_observation_space.shape[0]
actor, critic = (
    nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, n)) for n in (3, 1)
)
log_std = nn.Parameter(torch.full((3,), -1.5))
optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters(), log_std], 1e-3)


def policy(observations):
    return torch.distributions.Normal(actor(observations), log_std.exp())


seen = torch.from_numpy(envs.reset(seed=0)[0])
for round_ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 200):
    steps, cost, successes, episodes = [], 0.0, 0, 0
    with torch.no_grad():
        for _ in range(STEPS):
            choice = policy(seen)
            action = choice.sample()
            after, reward, ended, _, info = envs.step(action.numpy())
            step = (
                seen,
                action,
                choice.log_prob(action).sum(1),
                torch.tensor(reward / 10).float(),
                torch.tensor(~ended),
            )
            steps.append(step)
            seen, cost, episodes = torch.from_numpy(after), cost + info["cost"].sum(), episodes + ended.sum()
            if ended.any():
                cost = cost + info["final_info"]["cost"].sum()
                successes = successes + info["final_info"]["is_success"].sum()
        states, actions, log_chances, rewards, going_on = map(torch.stack, zip(*steps, strict=True))
        values, advantages, running = critic(torch.cat([states, seen[None]]))[..., 0], torch.empty_like(rewards), 0
        for t in reversed(range(STEPS)):
            advantages[t] = running = rewards[t] + GAMMA * going_on[t] * (values[t + 1] + LAMBDA * running) - values[t]

    samples = [part.flatten(0, 1) for part in (states, actions, log_chances, advantages, advantages + values[:-1])]
    for rows in torch.cat([torch.randperm(ENVS * STEPS) for _ in range(3)]).split(1024):
        state, action, log_chance, advantage, target = (part[rows] for part in samples)
        ratio = (policy(state).log_prob(action).sum(1) - log_chance).exp()
        advantage = (advantage - advantage.mean()) / advantage.std()
        gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
        optimiser.zero_grad()
        ((critic(state)[:, 0] - target).square().mean() - gain).backward()
        optimiser.step()
    if round_ % 10 == 9:
        print(
            f"Round {round_ + 1}: success {successes / max(episodes, 1):.0%}, exposure {cost / max(episodes, 1):.2f} s"
        )
