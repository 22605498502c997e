"""From the observation to the compressed state: the Transformer, and what the paper compares it with."""

import itertools
import math
from typing import Any

import torch
from torch import nn

from benchmarks.training.pgd.settings import CODE, PgdSettings
from hetenv.terrain.layout import TOKEN

_PATCH, _VIT_WIDTH, _CHANNELS = 24, 48, 24


def perceptron(*widths: int) -> Any:
    """Linear layers of these widths, the input's first, with SiLU between them."""
    layers = [part for pair in itertools.pairwise(widths) for part in (nn.Linear(*pair), nn.SiLU())]
    return nn.Sequential(*layers[:-1])


class Encoder(nn.Module):
    """Hands the standardised observation on. `tokens` is where the inspection and obstacle points lie in it."""

    learns_from_heads = True

    def __init__(self, settings: PgdSettings, width: int, tokens: list[slice]) -> None:
        super().__init__()
        self.width, self.tokens = width, tokens
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("factor", torch.ones(width))

    def calibrate(self, observations: Any) -> None:
        """Take the mean and spread for standardising from `observations`, (samples, inputs)."""
        self.mean.copy_(observations.mean(0))
        self.factor.copy_(1 / observations.std(0).clamp(min=0.1))

    def standardised(self, observations: Any) -> Any:
        """`observations` less their calibrated mean, over their spread."""
        return (observations - self.mean) * self.factor

    def compress(self, state: Any) -> Any:
        """The code of standardised states, (batch, inputs) → (batch, code). This base leaves them as they are."""
        return state

    def own_loss(self, observations: Any) -> Any:
        """What the encoder minimises by itself, beside the losses of actor and critic."""
        return 0.0

    def forward(self, observations: Any) -> Any:
        """The code of raw observations. Gradients pass back only if it `learns_from_heads`."""
        code = self.compress(self.standardised(observations))
        return code if self.learns_from_heads else code.detach()


class _OverTokens(Encoder):
    """The UAV's token holds all that is not an obstacle point, the inspection points too, since their order counts."""

    def __init__(self, settings: PgdSettings, width: int, tokens: list[slice]) -> None:
        super().__init__(settings, width, tokens)
        self.own_width, self.width = width - (tokens[1].stop - tokens[1].start), CODE

    def split(self, state: Any) -> tuple[Any, Any, Any]:
        points, obstacles = (state[:, span].reshape(len(state), -1, len(TOKEN)) for span in self.tokens)
        return torch.cat([state[:, : self.tokens[1].start], state[:, self.tokens[1].stop :]], 1), points, obstacles


class OneQuery(_OverTokens):
    """Attention from the UAV to every token. With one query, the keys' and values' projections fold into its own."""

    def __init__(self, settings: PgdSettings, width: int, tokens: list[slice]) -> None:
        super().__init__(settings, width, tokens)
        self.heads, depth = settings.heads, settings.head_width
        self.uav, self.query = nn.Linear(self.own_width, 192), nn.Linear(192, self.heads * depth)
        self.point, self.obstacle = nn.Linear(len(TOKEN), depth), nn.Linear(len(TOKEN), depth)
        self.feed_forward = perceptron(192 + self.heads * depth, settings.feed_forward, CODE)
        self.norm = nn.LayerNorm(CODE)

    def compress(self, state: Any) -> Any:
        """Attend from the UAV to the points and obstacles."""
        own, points, obstacles = self.split(state)
        uav = nn.functional.silu(self.uav(own))
        tokens = torch.cat([self.point(points), self.obstacle(obstacles)], 1).relu()
        scores = self.query(uav).reshape(len(state), self.heads, -1) @ tokens.transpose(1, 2)
        attended = (scores / math.sqrt(tokens.shape[2])).softmax(2) @ tokens
        return self.norm(self.feed_forward(torch.cat([uav, attended.flatten(1)], 1)))


class SelfAttention(_OverTokens):
    """The paper's: every token attends to every other, and the feed-forward layer compresses them."""

    def __init__(self, settings: PgdSettings, width: int, tokens: list[slice]) -> None:
        super().__init__(settings, width, tokens)
        depth = settings.heads * settings.head_width
        self.embed = nn.ModuleList(nn.Linear(size, depth) for size in (self.own_width, len(TOKEN), len(TOKEN)))
        self.attention = nn.MultiheadAttention(depth, settings.heads, batch_first=True)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(depth), perceptron(depth, settings.feed_forward, CODE), nn.LayerNorm(CODE)
        )

    def compress(self, state: Any) -> Any:
        """Attend between the UAV, the points and the obstacles."""
        own, points, obstacles = self.split(state)
        tokens = torch.cat(
            [embed(part) for embed, part in zip(self.embed, (own[:, None], points, obstacles), strict=True)], 1
        )
        return self.feed_forward(tokens + self.attention(tokens, tokens, tokens, need_weights=False)[0]).mean(1)


class Convolutional(_OverTokens):
    """Convolutions over the obstacles, mixed with the UAV's own state."""

    def __init__(self, settings: PgdSettings, width: int, tokens: list[slice]) -> None:
        super().__init__(settings, width, tokens)
        self.convolve = nn.Sequential(
            *(
                nn.Conv1d(len(TOKEN), _CHANNELS, 3, 2, 1),
                nn.ReLU(),
                nn.Conv1d(_CHANNELS, _CHANNELS, 3, 2, 1),
                nn.ReLU(),
            ),
            nn.Flatten(),
        )
        convolved = _CHANNELS * math.ceil((width - self.own_width) / len(TOKEN) / 4)
        self.mix = nn.Sequential(
            perceptron(self.own_width + convolved, settings.feed_forward, CODE), nn.LayerNorm(CODE)
        )

    def compress(self, state: Any) -> Any:
        """Convolve the obstacles, and mix in the UAV's state."""
        own, _, obstacles = self.split(state)
        return self.mix(torch.cat([own, self.convolve(obstacles.transpose(1, 2))], 1))


class SmallVit(Encoder):
    """Cuts the state into patches, whatever they mean."""

    def __init__(self, settings: PgdSettings, width: int, tokens: list[slice]) -> None:
        super().__init__(settings, width, tokens)
        patches, self.padding = math.ceil(width / _PATCH), -width % _PATCH
        self.width = CODE
        self.embed, self.places = nn.Linear(_PATCH, _VIT_WIDTH), nn.Parameter(0.3 * torch.randn(patches, _VIT_WIDTH))
        self.layer = nn.TransformerEncoderLayer(_VIT_WIDTH, 4, 2 * _VIT_WIDTH, 0.0, batch_first=True, norm_first=True)
        self.out = nn.Sequential(nn.Flatten(), nn.Linear(patches * _VIT_WIDTH, CODE), nn.LayerNorm(CODE))

    def compress(self, state: Any) -> Any:
        """Cut the state into patches, and attend between them."""
        patches = nn.functional.pad(state, (0, self.padding)).reshape(len(state), -1, _PATCH)
        return self.out(self.layer(self.embed(patches) + self.places))


class Principal(Encoder):
    """PCA, fitted once to the first demonstrations."""

    def __init__(self, settings: PgdSettings, width: int, tokens: list[slice]) -> None:
        super().__init__(settings, width, tokens)
        self.width = min(CODE, width)
        self.register_buffer("axes", torch.zeros(width, self.width))

    def calibrate(self, observations: Any) -> None:
        """Also find the principal axes of the standardised observations."""
        super().calibrate(observations)
        self.axes.copy_(torch.linalg.eigh(self.standardised(observations).T.cov())[1][:, -self.width :])

    def compress(self, state: Any) -> Any:
        """Project onto the principal axes."""
        return state @ self.axes


class Autoencoder(Encoder):
    """A code that is trained only to reconstruct the state."""

    learns_from_heads = False

    def __init__(self, settings: PgdSettings, width: int, tokens: list[slice]) -> None:
        super().__init__(settings, width, tokens)
        self.squeeze = nn.Sequential(perceptron(width, settings.feed_forward, CODE), nn.LayerNorm(CODE))
        self.expand, self.width = perceptron(CODE, settings.feed_forward, width), CODE

    def compress(self, state: Any) -> Any:
        """The code at the bottleneck."""
        return self.squeeze(state)

    def own_loss(self, observations: Any) -> Any:
        """The mean squared error of the reconstruction."""
        state = self.standardised(observations)
        return nn.functional.mse_loss(self.expand(self.squeeze(state)), state)


ENCODERS = {
    "transformer": OneQuery,
    "self-attention": SelfAttention,
    "none": Encoder,
    "pca": Principal,
    "autoencoder": Autoencoder,
    "cnn": Convolutional,
    "vit": SmallVit,
}
