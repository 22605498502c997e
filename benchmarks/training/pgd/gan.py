"""The conditional GAN: path segments as a few actions, which no UAV's limits can be broken by."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import nn

from benchmarks.training.pgd.encoders import perceptron
from benchmarks.training.pgd.settings import CANDIDATES, NOISE, SEGMENT
from hetenv.terrain.airspace import SPEED_CHANGE, STEP
from hetenv.terrain.layout import TOKEN

_HIDDEN, _NEAREST = 96, 12  # obstacle points that a segment is checked against
_SAFE = 1.5  # scales from an obstacle point
_PHYSICAL, _CURVATURE, _CONTINUITY = 1.0, 0.05, 0.05  # weights of the losses


class Body(NamedTuple):
    """Where the observation tells of the UAV's motion and its obstacles, and how to read that."""

    speed: int
    climb: int
    obstacles: slice
    reach: float  # scales that an obstacle's coordinate of 1 stands for
    max_turn: float
    max_climb: float


def flown(body: Body, observations: Any, segments: Any) -> Any:
    """(..., SEGMENT, 3) places in scales: forward, left and up. `segments` is (batch, candidates, SEGMENT, 3)."""
    speed, climb = (observations[:, body.speed, None] + 1) / 2, observations[:, body.climb, None]
    speeds, climbs = [], []
    for action in segments.unbind(2):
        speed, climb = (speed + SPEED_CHANGE * action[..., 0]).clamp(0, 1), (climb + action[..., 2]).clamp(-1, 1)
        speeds.append(speed)
        climbs.append(climb)
    run, pitch = STEP * torch.stack(speeds, 2), body.max_climb * torch.stack(climbs, 2)
    heading, level = body.max_turn * segments[..., 1].cumsum(2), run * pitch.cos()
    return torch.stack([level * heading.cos(), level * heading.sin(), run * pitch.sin()], 3).cumsum(2)


def crowding(body: Body, observations: Any, segments: Any) -> Any:
    """(batch, candidates): by how much a segment's places come nearer than _SAFE to obstacle points, in scales."""
    points = body.reach * observations[:, body.obstacles].reshape(len(observations), -1, len(TOKEN))[:, :_NEAREST, :3]
    distances = torch.cdist(flown(body, observations, segments).flatten(1, 2), points).amin(2)
    return (_SAFE - distances).relu().reshape(*segments.shape[:3]).mean(2)


def pull_towards(judge: Callable[[Any], Any], proposal: Any) -> Any:
    """A loss with the gradient of `judge(proposal)` for whatever made the proposal, and none for the judge."""
    tried = proposal.detach().requires_grad_()
    return (torch.autograd.grad(judge(tried), tried)[0] * proposal).sum()


class _Conditioned(nn.Module):
    """A perceptron of the compressed state and each of its candidates. The state's share is worked out once."""

    def __init__(self, code: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.state, self.own = nn.Linear(code, _HIDDEN), nn.Linear(inputs, _HIDDEN, bias=False)
        self.rest = nn.Sequential(nn.SiLU(), perceptron(_HIDDEN, _HIDDEN, outputs))

    def forward(self, code: Any, inputs: Any) -> Any:
        return self.rest(self.state(code)[:, None] + self.own(inputs))


class Gan(nn.Module):
    """A generator of short sequences of actions, and their discriminator, both conditioned on the state's code."""

    def __init__(self, code: int, body: Body) -> None:
        super().__init__()
        self.body = body
        self.generator, self.discriminator = _Conditioned(code, NOISE, 3 * SEGMENT), _Conditioned(code, 3 * SEGMENT, 1)
        self.register_buffer("seeds", torch.randn(1, CANDIDATES, NOISE))  # for flying without chance

    def propose(self, code: Any, noise: Any) -> Any:
        """A segment of actions in [−1, 1] per code and noise vector: (batch, candidates, SEGMENT, 3)."""
        return self.generator(code, noise).tanh().reshape(len(code), -1, SEGMENT, 3)

    def merits(self, observations: Any, code: Any, segments: Any) -> Any:
        """(batch, candidates): the discriminator's logit, less much for coming near an obstacle."""
        return self.discriminator(code, segments.flatten(2))[..., 0] - 10 * crowding(self.body, observations, segments)

    def loss(self, observations: Any, code: Any, real: Any) -> Any:
        """Both players' at once. The discriminator's gradients reach the encoder through `code`."""
        fake = self.propose(code, torch.randn(len(code), 2, NOISE, device=code.device))
        pairs = torch.cat([real[:, None], fake[:, :1].detach()], 1).flatten(2)
        judged = self.discriminator(code, pairs + 0.1 * torch.randn_like(pairs))[..., 0]  # blurred, or it wins at once
        discriminating = nn.functional.softplus(judged * judged.new_tensor([-1, 1])).mean()
        fooling = pull_towards(
            lambda tried: nn.functional.softplus(-self.discriminator(code.detach(), tried)).mean(), fake.flatten(2)
        )
        curvature, continuity = fake[..., 1:].diff(dim=2).square().mean(), fake[..., 0].diff(dim=2).square().mean()
        physical = _CURVATURE * curvature + _CONTINUITY * continuity + crowding(self.body, observations, fake).mean()
        nearest = (fake - real[:, None]).abs().mean((2, 3)).amin(1).mean()  # only one of two need match, so they differ
        return 0.2 * discriminating + 0.03 * fooling + _PHYSICAL * physical + nearest
