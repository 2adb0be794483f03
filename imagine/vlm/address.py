"""A server's address, and where its key is kept."""

from urllib.parse import urlsplit

from imagine.errors import ImagineError
from imagine.settings import Settings


def public_url(base_url: str) -> str:
    """Without a user, a password or a query, any of which may hold a key."""
    try:
        parts = urlsplit(base_url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ImagineError("--base-url is not a web address. Write it like http://localhost:8000/v1.")
    return (
        f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/').removesuffix('/chat/completions')}"
    )


def key_variable(settings: Settings) -> str:
    is_google = urlsplit(settings.base_url or "").hostname == "generativelanguage.googleapis.com"
    return settings.api_key_env or ("GEMINI_API_KEY" if is_google else "OPENAI_API_KEY")
