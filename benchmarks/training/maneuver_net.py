"""MS-DGST-VNet (section 3.2), and the cut-down forms of the paper's Tables 5 and 6."""

from typing import Any, Literal, NamedTuple

import numpy as np

from benchmarks.training.maneuver_samples import ManeuverSamples
from hetenv.extras import needs
from planners.sampling.guidance import HISTORY, NODE_FEATURES, STATE_FEATURES

with needs("learn"):
    import torch
    from torch import nn

_WIDTH, _HEADS, _DECODER = 48, 4, 256


class Design(NamedTuple):
    """Which parts the manoeuvre network has; the paper's ablations leave some out."""

    encoder: Literal["LSTM", "Transformer"] = "LSTM"
    layers: int = 5
    road: bool = True
    graph: bool = True


class _Standardise(nn.Module):
    def __init__(self, values: np.ndarray) -> None:
        super().__init__()
        flat = values.reshape(-1, values.shape[-1])
        self.register_buffer("mean", torch.tensor(flat.mean(axis=0, dtype=float), dtype=torch.float32))
        self.register_buffer(
            "scale", torch.tensor(np.maximum(flat.std(axis=0, dtype=float), 0.05), dtype=torch.float32)
        )

    def forward(self, values: Any) -> Any:
        return ((values - self.mean) / self.scale).clamp(-8, 8)


class _HistoryEncoder(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.recurrent = design.encoder == "LSTM"
        self.embed = nn.Linear(STATE_FEATURES, _WIDTH)
        if self.recurrent:
            self.stack = nn.LSTM(_WIDTH, _WIDTH, design.layers, batch_first=True)
        else:
            self.places = nn.Parameter(0.1 * torch.randn(HISTORY, _WIDTH))
            layer = nn.TransformerEncoderLayer(_WIDTH, _HEADS, 2 * _WIDTH, dropout=0.0, batch_first=True)
            self.stack = nn.TransformerEncoder(layer, design.layers)
        self.present = nn.Linear(STATE_FEATURES, _WIDTH)

    def forward(self, history: Any) -> Any:
        states = self.embed(history)
        encoded = self.stack(states)[0] if self.recurrent else self.stack(states + self.places)
        # Five layers blur the present state, which matters most.
        return encoded.amax(dim=1) + self.present(history[:, -1])


class _GraphAttention(nn.Module):
    """One layer over the complete graph (Veličković et al., 2018), with a residual and layer norm."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(_WIDTH, _WIDTH)
        self.source, self.target = nn.Linear(_WIDTH, _HEADS), nn.Linear(_WIDTH, _HEADS, bias=False)
        self.norm = nn.LayerNorm(_WIDTH)

    def forward(self, nodes: Any) -> Any:
        values = self.project(nodes)
        scores = self.target(values).transpose(1, 2)[..., None] + self.source(values).transpose(1, 2)[..., None, :]
        heads = values.unflatten(-1, (_HEADS, -1)).transpose(1, 2)
        mixed = (nn.functional.leaky_relu(scores, 0.2).softmax(dim=-1) @ heads).transpose(1, 2).flatten(2)
        return self.norm(nodes + nn.functional.elu(mixed))


class ManeuverNet(nn.Module):
    """From the UAV's history and the route's nodes to a correction of the geometric guess, in s and m.

    Without the road there is no geometric guess, so that form predicts the manoeuvre itself.
    """

    def __init__(self, design: Design, samples: ManeuverSamples) -> None:
        super().__init__()
        self.design = design
        self.history = nn.Sequential(_Standardise(samples.history), _HistoryEncoder(design))
        self.road = nn.Sequential(
            _Standardise(samples.nodes), nn.Linear(NODE_FEATURES, 2 * _WIDTH), nn.ReLU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )
        self.attention = nn.Sequential(*(_GraphAttention() for _ in range(3)))
        pooled = 2 * _WIDTH if design.road else _WIDTH
        self.decoder = nn.Sequential(
            nn.Linear(pooled, _DECODER), nn.ReLU(), nn.Linear(_DECODER, _DECODER), nn.ReLU(), nn.Linear(_DECODER, 4)
        )
        self.output = _Standardise(self.targets(samples))

    def targets(self, samples: ManeuverSamples) -> np.ndarray:
        """What it learns, (samples, 4): with the road's branch, the correction to the geometric manoeuvre."""
        return samples.taught - samples.geometric if self.design.road else samples.taught.copy()

    def forward(self, history: Any, nodes: Any) -> Any:
        """The outputs for a batch of histories and road nodes, as `ManeuverSamples` holds them."""
        scene = self.history(history)
        if self.design.road:
            vertices = torch.cat([scene[:, None], self.road(nodes)], dim=1)
            vertices = self.attention(vertices) if self.design.graph else vertices
            scene = torch.cat([vertices[:, 0], vertices[:, 1:].amax(dim=1)], dim=1)
        return self.decoder(scene) * self.output.scale + self.output.mean
