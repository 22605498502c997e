"""The network of a policy that chooses among motion primitives. One set of weights scores them all."""

from typing import Any

import numpy as np

from hetenv.core.entries import spans
from hetenv.extras import needs
from planners.primitives.layout import COSTS, OF_A_PRIMITIVE, PER_FLIGHT, PER_PRIMITIVE
from planners.primitives.library import COUNT

with needs("learn"):
    import torch
    from stable_baselines3.common.policies import ActorCriticPolicy
    from torch import nn

_HIDDEN, _CONTEXT, _CRITIC = 32, 64, 96
_COLUMNS = spans(OF_A_PRIMITIVE)
# Where learning starts: the nearer a forecast, the more it is trusted; fly low, keep the deadline, and keep apart.
_FIRST_WEIGHTS = {
    "harm": (1, 1, 0.9, 0.6, 0.3),
    "mean_harm": (0.02, 0.02, 0.05, 0.15, 0.2),
    "harm_beyond": (0.5,),
    "time_beyond": (0.1,),
    "time_lost": (0.05,),
}
_FIRST_FLOOR, _FIRST_SHARPNESS = 0.1, 16.0
_FIRST_PENALTIES = {"late": 20.0, "height": 2.0}
_TOO_NEAR, _FIRST_AVOIDANCE = 0.1, (50.0, 50.0, 35.0, 15.0)  # the nearness from which it is penalised; per span
_GAIN = 3.0  # on the learnt outputs, so that few updates move them far enough


def _zeroed(layer: Any) -> Any:
    nn.init.zeros_(layer.weight), nn.init.zeros_(layer.bias)
    return layer


def _parted(features: Any) -> tuple[Any, Any]:
    """Those of the flight, (batch, numbers), and those of the primitives, (batch, numbers, `COUNT`)."""
    return features[:, :PER_FLIGHT], features[:, PER_FLIGHT:].reshape(-1, COUNT, PER_PRIMITIVE).mT.contiguous()


class Scorer(nn.Module):
    """Features (batch, `layout.WIDTH`) → the logits of the primitives, (batch, `COUNT`).

    A logit falls with the logarithm of a weighted sum of the primitive's costs, and a perceptron adds to it. The
    weights depend on the state of the flight.
    """

    def __init__(self) -> None:
        super().__init__()
        weights = np.concatenate([*(_FIRST_WEIGHTS[entry.name] for entry in COSTS), [_FIRST_FLOOR, _FIRST_SHARPNESS]])
        self._costs = len(weights) - 2
        self.register_buffer("first", torch.tensor(np.log([*weights, *_FIRST_AVOIDANCE]), dtype=torch.float32))
        self.register_buffer("penalties", torch.zeros(PER_PRIMITIVE))
        for name, penalty in _FIRST_PENALTIES.items():
            self.penalties[_COLUMNS[name]] = penalty
        self.context = nn.Sequential(nn.Linear(PER_FLIGHT, _CONTEXT), nn.SiLU())
        self.weights, self.shift = _zeroed(nn.Linear(_CONTEXT, len(self.first))), nn.Linear(_CONTEXT, _HIDDEN)
        self.embed = nn.Linear(PER_PRIMITIVE, _HIDDEN, bias=False)
        self.read = _zeroed(nn.Linear(_CONTEXT, _HIDDEN))

    def forward(self, features: Any) -> Any:
        return self.scores(*_parted(features))

    def scores(self, flight: Any, each: Any) -> Any:
        """The same from what `_parted` gives."""
        context, costs = self.context(flight), self._costs
        weights = (self.first + self.weights(context)).exp()[..., None]
        total = (each[:, :costs].square().square() * weights[:, :costs]).sum(1) + weights[:, costs]
        near = ((each[:, _COLUMNS["nearness"]] - _TOO_NEAR).relu() * weights[:, costs + 2 :]).sum(1)
        embedded = torch.baddbmm(
            self.shift(context)[..., None], (_GAIN * self.embed.weight).expand(len(each), -1, -1), each
        )
        learnt = (self.read(context)[..., None] * embedded.relu()).sum(1)
        return learnt - weights[:, costs + 1] * total.log() - near - self.penalties @ each


class _ActorAndCritic(nn.Module):
    """In the place of Stable-Baselines3's `MlpExtractor`. The critic sees the mean primitive that would be chosen."""

    latent_dim_pi, latent_dim_vf = COUNT, _CRITIC

    def __init__(self) -> None:
        super().__init__()
        self.policy_net = Scorer()
        self.value_net = nn.Sequential(
            nn.Linear(PER_FLIGHT + 2 * PER_PRIMITIVE, _CRITIC), nn.SiLU(), nn.Linear(_CRITIC, _CRITIC), nn.SiLU()
        )

    def forward(self, features: Any) -> tuple[Any, Any]:
        flight, each = _parted(features)
        logits = self.policy_net.scores(flight, each)
        chosen = (logits.detach().softmax(1)[:, None] * each).sum(2)
        return logits, self.value_net(_GAIN * torch.cat([flight, chosen, each.mean(2)], 1))

    def forward_actor(self, features: Any) -> Any:
        return self.policy_net(features)

    def forward_critic(self, features: Any) -> Any:
        return self(features)[1]


class ScoringPolicy(ActorCriticPolicy):
    """Stable-Baselines3's policy around a `Scorer`."""

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _ActorAndCritic()

    def _build(self, lr_schedule: Any) -> None:
        self.ortho_init = False
        super()._build(lr_schedule)
        self.action_net = nn.Identity()


class Greedy(nn.Module):
    """Features → the number of the primitive with the best score, (batch,)."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__()
        self.scorer = scorer

    def forward(self, observation: Any) -> Any:
        return self.scorer(observation).argmax(1)
