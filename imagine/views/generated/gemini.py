"""Miniatures from Gemini's image model.

Each is paid for once: what comes back is on disk before anything else happens.
"""

import functools
import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tenacity
from filelock import FileLock
from PIL import Image

from imagine.errors import ImagineError
from imagine.extras import require_extra
from imagine.files import cache_folder, digest, file_sha256, write_bytes, write_text
from imagine.images import assert_readable, decode, encode, read_file
from imagine.terminal import counted, say
from imagine.views.view import NoView

KEY_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
_LONGEST_SIDE = 1536
_ATTEMPTS, _LONGEST_WAIT_S = 12, 90


@dataclass(frozen=True)
class Order:
    images: tuple[Path, ...]
    prompt: str
    model: str

    @functools.cached_property
    def path(self) -> Path:
        """Outside the cache of views, so that clearing those costs no money."""
        return (
            cache_folder()
            / "paid"
            / f"{digest([file_sha256(path) for path in self.images], self.prompt, self.model)}.image"
        )

    @property
    def refusal(self) -> Path:
        return self.path.with_suffix(".refused")

    @property
    def is_settled(self) -> bool:
        return self.path.exists() or self.refusal.exists()


def _key() -> str:
    key = next(filter(None, (os.environ.get(name, "").strip() for name in KEY_VARIABLES)), None)
    if not key:
        raise ImagineError(f"nanobanana-live needs a Gemini key. Set the environment variable {KEY_VARIABLES[0]}.")
    return key


def _sdk() -> Any:
    require_extra("gemini", "nanobanana-live")
    from google import genai

    return genai


def confirm(orders: list[Order], agreed: bool) -> None:
    unpaid = {order.path for order in orders if not order.is_settled}
    if not unpaid:
        return
    _sdk()
    _key()
    say(f"nanobanana-live will make {counted(len(unpaid), 'image')} with {orders[0].model}. Google charges for each.")
    if agreed:
        return
    if sys.stdin.isatty() and input("Go on? [y/N] ").strip().lower() in ("y", "yes"):
        return
    raise ImagineError("Nothing was made or paid for. To agree to the cost, add --yes.")


def fulfil(order: Order) -> Path:
    order.path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(order.path.with_suffix(".lock")):
        if not order.is_settled:
            _store(order, _ask(order))
    if order.refusal.exists():
        raise NoView(f"Gemini made no image ({order.refusal.read_text(encoding='utf-8')})")
    try:
        assert_readable(read_file(order.path), order.path)
    except ImagineError as error:
        raise NoView("Gemini's image cannot be read") from error
    return order.path


def _store(order: Order, response: Any) -> None:
    images = [
        part.inline_data.data
        for part in response.parts or []
        if part.inline_data and part.inline_data.data and not part.thought
    ]
    if images:
        write_bytes(order.path, images[-1])
        return
    blocked = response.prompt_feedback and response.prompt_feedback.block_reason
    finish = response.candidates and response.candidates[0].finish_reason
    reason = blocked or finish or "an empty reply"
    write_text(order.refusal, str(getattr(reason, "value", reason)).replace("STOP", "it replied with text"))


def _upload(path: Path) -> bytes:
    content = read_file(path)
    image = decode(content, path)
    if max(image.size) <= _LONGEST_SIDE and Image.open(io.BytesIO(content)).format == "JPEG":
        return content
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return encode(image, ".jpg", quality=95)


def _wait_s(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    stated = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    return min(float(stated) if stated.isdigit() else 2.0 ** (state.attempt_number - 1), _LONGEST_WAIT_S)


def _ask(order: Order) -> Any:
    import httpx2

    genai, key = _sdk(), _key()
    types = genai.types

    def passing(error: BaseException) -> bool:
        return isinstance(error, genai.errors.APIError) and (error.code in (408, 429) or error.code >= 500)

    contents = [
        *(types.Part.from_bytes(data=_upload(path), mime_type="image/jpeg") for path in order.images),
        order.prompt,
    ]
    config = types.GenerateContentConfig(
        response_modalities=["IMAGE"],
        image_config=types.ImageConfig(aspect_ratio="1:1", image_size="1K"),
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
    )
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(passing),
        wait=_wait_s,
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        reraise=True,
    )
    try:
        with genai.Client(api_key=key, vertexai=False, http_options=types.HttpOptions(timeout=300_000)) as client:
            return retrying(client.models.generate_content, model=order.model, contents=contents, config=config)
    except (genai.errors.APIError, httpx2.HTTPError) as error:
        advice = (
            "Set another with --set gemini_model=ID"
            if getattr(error, "code", 0) == 404
            else "Check the key, the quota and the connection"
        )
        raise ImagineError(
            f"Gemini did not serve '{order.model}': {str(error).replace(key, '[key]')[:300]}. {advice}, "
            "then repeat the command. The images received so far are kept."
        ) from error
