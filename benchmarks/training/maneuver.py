"""Teach MS-DGST-VNet the wide search's manoeuvres."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.training import checkpoints
from benchmarks.training.export import device_of, export
from benchmarks.training.maneuver_net import Design, ManeuverNet
from benchmarks.training.maneuver_samples import ManeuverSamples, draw_samples
from hetenv import cache
from hetenv.extras import needs
from hetenv.traffic.recording import Recording

with needs("learn"):
    import torch

Progress = Callable[[int, int], None]
_BATCH = 256
DESIGNS = {
    "LSTM only": Design(road=False, graph=False),
    "LSTM + road MLP": Design(graph=False),
    "MS-DGST-VNet": Design(),
    "LSTM, 1 layer": Design(layers=1),
    "LSTM, 3 layers": Design(layers=3),
    "Transformer, 1 layer": Design("Transformer", 1),
    "Transformer, 3 layers": Design("Transformer", 3),
    "Transformer, 5 layers": Design("Transformer", 5),
}


class TrainingSetup(NamedTuple):
    """Both sets come from the training split, from different flights."""

    training: ManeuverSamples
    validation: ManeuverSamples
    epochs: int
    seed: int
    device: Any


def setup(
    recordings: Sequence[Recording], count: int, epochs: int, seed: int, device: str, progress: Progress
) -> TrainingSetup:
    """Draw `count` samples to train on, and others to validate with, from the recordings' training splits."""
    place = device_of(device)
    validation = draw_samples(recordings, "train", max(count // 20, 50), 2 * seed + 3, lambda *_: None)
    return TrainingSetup(
        draw_samples(recordings, "train", count, 2 * seed + 2, progress), validation, epochs, seed, place
    )


def _tensors(net: ManeuverNet, data: ManeuverSamples, device: Any) -> list[Any]:
    return [torch.tensor(array, device=device) for array in (data.history, data.nodes, net.targets(data))]


def squared_errors(net: ManeuverNet, data: ManeuverSamples, device: Any) -> np.ndarray:
    """The four mean squared errors, whose sum is Eq. 14."""
    history, nodes, targets = _tensors(net, data, device)
    with torch.no_grad():
        return np.asarray(((net.eval()(history, nodes) - targets) ** 2).mean(dim=0).cpu())


def train(design: Design, plan: TrainingSetup, progress: Progress) -> tuple[ManeuverNet, list[list[float]]]:
    """The network, and its training and validation loss per epoch. A killed run resumes from its last epoch."""
    torch.set_num_threads(1)
    torch.manual_seed(plan.seed)
    net = ManeuverNet(design, plan.training).to(plan.device)
    history, nodes, targets = _tensors(net, plan.training, plan.device)
    optimiser = torch.optim.Adam(net.parameters(), fused=True)
    batches = -(-len(targets) // _BATCH)
    key = cache.digest(cache.code_digest(__name__), design, *plan.training, plan.epochs, plan.seed)
    checkpoint, losses = cache.folder() / "checkpoints" / f"{key}.npz", []
    if checkpoint.exists():
        weights, moments, losses = checkpoints.load(checkpoint)
        net.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for epoch in range(len(losses), plan.epochs):
        total, order = 0.0, torch.tensor(np.random.default_rng([plan.seed, epoch]).permutation(len(targets)))
        for number, batch in enumerate(order.split(_BATCH)):
            done = (epoch * batches + number + 1) / (plan.epochs * batches)
            optimiser.param_groups[0]["lr"] = 3e-3 * min(20 * done, 1.01 - done)
            loss = ((net.train()(history[batch], nodes[batch]) - targets[batch]) ** 2).mean(dim=0).sum()  # Eq. 14
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            optimiser.step()
            total += loss.item() / batches
        losses.append([round(total, 5), round(float(squared_errors(net, plan.validation, plan.device).sum()), 5)])
        checkpoints.save(checkpoint, (net.state_dict(), optimiser.state_dict(), losses))
        progress(epoch + 1, plan.epochs)
    checkpoint.unlink(missing_ok=True)
    return net, losses


def train_and_export(plan: TrainingSetup, path: Path, facts: dict[str, Any], progress: Progress) -> list[float]:
    """Returns the validation RMSEs."""
    net, losses = train(Design(), plan, progress)
    rmse: list[float] = np.sqrt(squared_errors(net, plan.validation, plan.device)).tolist()
    example = {name: torch.tensor(getattr(plan.training, name)[:1]) for name in ("history", "nodes")}
    export(net, example, path, "maneuver", {**facts, "losses": losses})
    return rmse


def ablation(plan: TrainingSetup, test: ManeuverSamples) -> dict[str, Any]:
    """Every design on the same setup: its losses, its RMSEs on `test`, and the seconds it took."""
    results = {}
    for name, design in DESIGNS.items():
        began = time.process_time()
        net, losses = train(design, plan, lambda *_: None)
        rmse = np.sqrt(squared_errors(net, test, plan.device).astype(float)).round(4).tolist()
        results[name] = {"rmse": rmse, "losses": losses, "seconds": round(time.process_time() - began)}
    geometry = np.sqrt(((test.taught - test.geometric).astype(float) ** 2).mean(axis=0)).round(4).tolist()
    return {"lessons": len(plan.training.taught), "epochs": plan.epochs, "geometry": geometry, "designs": results}
