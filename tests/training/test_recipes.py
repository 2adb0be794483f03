import numpy as np
import pytest
import torch

from imagine.training import loop
from imagine.weights.catalogue import BUILTIN_FOLDER


def test_one_command_trains_networks_that_the_product_then_uses(town, cli, tmp_path, monkeypatch):
    assert cli("train", "--out", tmp_path / "weights", "--scenes", 1, "--steps", 1).status == 0
    assert {path.name for path in (tmp_path / "weights").iterdir()} == {path.name for path in BUILTIN_FOLDER.iterdir()}
    depths = []
    for out in ("shipped", "retrained"):
        cli(
            "view",
            town / "fov/data/street/3000001/1.jpg",
            "--depth",
            "builtin",
            "--refiner",
            "none",
            "--out",
            tmp_path / out,
        )
        depths.append(np.load(tmp_path / out / "1/depth.npy"))
        monkeypatch.setenv("IMAGINE_BUILTIN", str(tmp_path / "weights"))
    assert (depths[0] != depths[1]).mean() > 0.5


def test_training_learns_and_goes_on_from_its_checkpoint(tmp_path):
    steps = []

    def attempt(stop_after):
        network = torch.nn.Linear(1, 1)

        def losses(rng):
            if len(steps) == stop_after:
                raise KeyboardInterrupt
            steps.append(rng)
            return {"error": (network(torch.ones(1)).float() - 3).square().sum()}

        loop.fit(network, losses, 500, 0.05, tmp_path / "checkpoint")
        return network(torch.ones(1)).item()

    with pytest.raises(KeyboardInterrupt):
        attempt(stop_after=260)
    assert attempt(stop_after=None) == pytest.approx(3, abs=0.1) and len(steps) == 510
