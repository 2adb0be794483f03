"""Settling which model answers, without loading it. A new back end is a module and a branch here."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from imagine.devices import free_gpu_gb, pick_device
from imagine.errors import ImagineError
from imagine.settings import Settings
from imagine.terminal import say
from imagine.vlm.address import public_url
from imagine.vlm.model import Model
from imagine.weights.catalogue import LARGE_VLM, LARGE_VLM_NEEDS_GB, SMALL_VLM
from imagine.weights.checkpoints import find_checkpoint


@dataclass(frozen=True)
class ModelChoice:
    name: str
    family: str
    """Its name, and its architecture where that is known."""
    identity: dict[str, Any]
    """What may not change under a stored run."""
    record: dict[str, Any]
    load: Callable[[], Model]
    is_local: bool


def choose_model(settings: Settings, download: bool = True) -> ModelChoice:
    if settings.base_url:
        return _served(settings, settings.base_url)
    device, name = pick_device(settings.device), settings.model
    if name == "auto":
        name = LARGE_VLM if free_gpu_gb(device) >= LARGE_VLM_NEEDS_GB else SMALL_VLM
        why = "" if name == LARGE_VLM else f"; {LARGE_VLM.partition('/')[2]} needs a GPU with {LARGE_VLM_NEEDS_GB} GB"
        say(f"Model: {name} on {device} (auto{why}).")
    if settings.request:
        raise ImagineError("Extra request fields are for a server. Add --base-url, or leave them out.")
    if not download:
        return ModelChoice(name, name, {"model": name}, {}, _never, is_local=True)

    from imagine.vlm.local import TILING_FAMILIES, LocalModel

    checkpoint = find_checkpoint(name)
    architecture = str(checkpoint.config().get("model_type"))
    tiling = settings.tiling == "on" or (settings.tiling == "auto" and device != "cpu")
    identity: dict[str, Any] = {"model": name, "model files": checkpoint.fingerprint}
    if architecture in TILING_FAMILIES:
        identity["tiling"] = "on" if tiling else "off"
        if not tiling:
            say("Each image is one 512 px tile, because SmolVLM's own tiling is five times slower (--set tiling=on).")
    load = functools.partial(LocalModel, checkpoint, device, tiling)
    return ModelChoice(
        name,
        f"{architecture} {name}",
        identity,
        checkpoint.record() | {"device": device},
        load,
        is_local=True,
    )


def _never() -> Model:
    raise AssertionError("a dry run loads no model")


def _served(settings: Settings, base_url: str) -> ModelChoice:
    address = public_url(base_url)
    if settings.model == "auto":
        raise ImagineError("With --base-url, say which of the server's models to ask: --model NAME.")
    # Before anything is recorded, in case the key itself was given in place of the name.
    if settings.api_key_env and not os.environ.get(settings.api_key_env, "").strip():
        raise ImagineError("The environment variable that --api-key-env names is not set. Give its name, not the key.")
    if settings.scoring == "likelihood":
        raise ImagineError("--scoring likelihood needs a local model. Leave out --base-url, or use --scoring generate.")

    def load() -> Model:
        from imagine.vlm.served import ServedModel

        return ServedModel(settings)

    identity = {"model": settings.model, "model files": "on a server"}
    return ModelChoice(
        settings.model,
        settings.model,
        identity,
        {"name": settings.model, "base_url": address},
        load,
        is_local=False,
    )
