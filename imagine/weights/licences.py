"""Telling the user of a licence that is not open, before the model is downloaded."""

import re

_OPEN = ("apache-2.0", "mit", "bsd-2-clause", "bsd-3-clause", "cc-by-4.0", "cc0-1.0")
_KNOWN = {
    r"FLUX\.2-klein-(?:base-)?4B|Z-Image|Qwen-Image-Edit|Depth-Anything-V2-Small": None,
    r"FLUX\.2-klein-.*9B|FLUX\.\d-.*dev": "Black Forest Labs' non-commercial licence",
    r"^stabilityai/": "Stability AI's own licence",
    r"Depth-Anything-V2-.*(?:Base|Large)": "CC-BY-NC-4.0, non-commercial",
    r"^apple/": "Apple's own licence",
}


def restriction_of(name: str) -> str | None:
    """None for an open licence, and for a model that cannot be reached, whose download will say so."""
    for pattern, restriction in _KNOWN.items():
        if re.search(pattern, name, re.IGNORECASE):
            return restriction and f"{restriction}; see https://huggingface.co/{name}"
    import httpx2
    from huggingface_hub import model_info

    try:
        card = model_info(name, timeout=10).card_data
    except (OSError, ValueError, httpx2.HTTPError):
        return None
    licence = (card and card.get("license")) or "none is stated"
    return None if licence in _OPEN else f"{licence}; see https://huggingface.co/{name}"
