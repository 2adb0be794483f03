import json
import os

import pytest

from imagine.weights.catalogue import BUILTIN_FOLDER, DEFAULTS
from imagine.weights.checkpoints import find_checkpoint
from imagine.weights.lock import read_lock
from tests.support.datasets import picture
from tests.support.processes import start
from tests.support.tiny_models import depth_anything


@pytest.fixture
def own_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("IMAGINE_LOCK", str(tmp_path / "weights.lock"))
    return tmp_path / "weights.lock"


def test_the_lock_lists_every_default_and_the_shipped_weights_match_it():
    pins = read_lock()
    assert set(pins) == set(DEFAULTS) and all(bool(pin.files) == (pin.status == "pinned") for pin in pins.values())
    assert set(find_checkpoint("builtin").files) == {path.name for path in BUILTIN_FOLDER.iterdir()}
    sizes = {path.stem: path.stat().st_size for path in BUILTIN_FOLDER.iterdir()}
    assert sizes.pop("dream") <= 10e6 and sum(sizes.values()) <= 5e6


def test_a_changed_file_stops_the_run_until_it_is_pinned_again(own_lock, cli, tmp_path):
    model = depth_anything(tmp_path / "model", "metric")
    view = ["view", picture(tmp_path / "a.png"), "--depth", model, "--refiner", "none", "--out", tmp_path / "out"]
    assert cli("weights", "lock", model).status == cli("weights", "verify", model).status == cli(*view).status == 0
    with (model / "model.safetensors").open("ab") as file:
        file.write(b" ")
    for refused in (cli(*view), cli("weights", "verify", model)):
        assert refused.status == 2 and "model.safetensors has SHA-256" in refused.out + refused.err
    assert cli("weights", "lock", model).status == cli("weights", "verify", model).status == 0


def test_a_revision_that_a_mirror_lacks_does_not_matter_when_the_hashes_match(own_lock, cli):
    cli("weights", "lock", "builtin")
    lock = json.loads(own_lock.read_text())
    lock["models"]["facebook/dinov2-small"]["revision"] = "0" * 40
    own_lock.write_text(json.dumps(lock))
    assert find_checkpoint("facebook/dinov2-small").revision != "0" * 40


def test_pickles_are_not_loaded(cli, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "pytorch_model.bin").write_bytes(b"")
    assert "pickles" in cli("view", picture(tmp_path / "a.png"), "--depth", tmp_path, "--out", tmp_path / "out").err


def test_once_fetched_nothing_asks_the_hub(server, cli):
    assert cli("weights", "fetch", "facebook/dinov2-small").status == 0
    process = start("weights", "fetch", "facebook/dinov2-small", env=os.environ | {"HF_ENDPOINT": server.origin})
    assert "verified" in process.communicate()[0] and not server.asked
