import json

import numpy as np
import pytest

import hetenv
from benchmarks.training.maneuver_samples import compare_guidance, draw_samples
from planners.networks import FACTS_KEY, SHIPPED, Network
from tests.traffic_files import SHORT


def test_the_shipped_network_guesses_better_than_geometry():
    trials = compare_guidance([hetenv.load_traffic(seed=77, duration=300)], 400, varied=True)
    network, geometry, wide = trials.values()
    assert network.cost < min(1.02 * wide.cost, geometry.cost) and network.candidates < wide.candidates / 10
    assert all(ours < plain for ours, plain in zip(network.rmse, geometry.rmse, strict=True))


def test_a_killed_training_resumes_to_the_same_network_and_onnx_agrees_with_torch(tmp_path):
    import torch

    from benchmarks.training import maneuver
    from benchmarks.training.export import export

    setup = maneuver.setup([hetenv.load_traffic(SHORT)], 600, 4, 0, "cpu", lambda *_: None)
    whole, losses = maneuver.train(maneuver.Design(), setup, lambda *_: None)

    def kill(epoch, epochs):
        if epoch == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        maneuver.train(maneuver.Design(), setup, kill)
    epochs = []
    assert maneuver.train(maneuver.Design(), setup, lambda epoch, _: epochs.append(epoch))[1] == losses
    assert epochs == [3, 4] and losses[-1][0] < losses[0][0]

    inputs = {"history": setup.validation.history[7:8].copy(), "nodes": setup.validation.nodes[7:8].copy()}
    export(
        whole, {name: torch.tensor(value) * 0 for name, value in inputs.items()}, tmp_path / "net.onnx", "maneuver", {}
    )
    expected = whole(*map(torch.tensor, inputs.values())).detach()
    np.testing.assert_allclose(Network(tmp_path / "net.onnx", "maneuver")(**inputs), expected, atol=1e-4)
    assert b"maneuver_net.py" not in (tmp_path / "net.onnx").read_bytes()


def test_every_design_of_the_ablation_trains():
    from benchmarks.training import maneuver

    recording = hetenv.load_traffic(SHORT)
    setup = maneuver.setup([recording], 300, 1, 0, "cpu", lambda *_: None)
    designs = maneuver.ablation(setup, draw_samples([recording], "train", 100, 9, lambda *_: None))["designs"]
    assert len(designs) == 8 and designs["LSTM only"]["rmse"][1] > 10 * designs["MS-DGST-VNet"]["rmse"][1]


def test_files_that_are_not_this_network_are_refused(tmp_path):
    import onnx

    (tmp_path / "junk.onnx").write_bytes(b"junk")
    model = onnx.load(SHIPPED / "maneuver.onnx")
    onnx.helper.set_model_props(model, {FACTS_KEY: json.dumps({"format": "hetenv-maneuver", "version": 2})})
    onnx.save(model, tmp_path / "newer.onnx")
    for name, kind, cause in (
        ("junk", "maneuver", "not a network"),
        ("newer", "maneuver", "upgrade"),
        ("newer", "other", "holds a"),
    ):
        with pytest.raises(ValueError, match=cause):
            Network(tmp_path / f"{name}.onnx", kind)
