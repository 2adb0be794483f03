"""The two protocols: how images are prepared and replies decoded. Each is the same for every strategy."""

from imagine.settings import Settings
from imagine.strategies.coordinates import convention_of
from imagine.strategies.preparation import Budget

TOKEN_CAP = 512
_OFFICIAL_LETTER_TOKENS = 32
_OFFICIAL_BOX_TOKENS = 128
"""Our choice: the toolkit's is not known."""
_OFFICIAL_COT_TEMPERATURE = 0.01


def image_budgets(settings: Settings) -> dict[str, Budget]:
    """By kind of answer."""
    ours = dict.fromkeys(("choice", "box", "point"), Budget(settings.image_size))
    if settings.protocol != "official" or "image_size" in settings.model_fields_set:
        return ours
    return {"choice": Budget(None), "box": Budget(512, jpeg_quality=80), "point": Budget(None)}


def token_cap(settings: Settings, kind: str, reasons: bool) -> int:
    if settings.max_tokens or settings.protocol != "official" or reasons:
        return settings.max_tokens or TOKEN_CAP
    return _OFFICIAL_LETTER_TOKENS if kind == "choice" else _OFFICIAL_BOX_TOKENS


def temperature(settings: Settings, reasons: bool) -> float | None:
    if isinstance(settings.temperature, str):
        return _OFFICIAL_COT_TEMPERATURE if settings.protocol == "official" and reasons else 0.0
    return settings.temperature


def coords_for(settings: Settings, model_family: str) -> str:
    if settings.coords != "auto":
        return settings.coords
    return "pixel" if settings.protocol == "official" else convention_of(model_family)
