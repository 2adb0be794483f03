"""Any OpenAI-compatible server."""

import contextlib
import email.utils
import itertools
import json
import os
import random
import re
import threading
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import tenacity

from imagine import __version__
from imagine.errors import ImagineError
from imagine.settings import Settings
from imagine.terminal import warn
from imagine.vlm.address import key_variable, public_url
from imagine.vlm.model import Halt, Reply, Request
from imagine.vlm.pacing import Pacer

_FIRST_WAIT_S, _LONGEST_BACK_OFF_S, _LONGEST_RETRY_AFTER_S = 0.5, 30, 900
_CONNECT_TIMEOUT_S, _FIRST_CONTACT_ATTEMPTS = 3, 2
_RATE_LIMIT_ATTEMPTS = 12
_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_URL_GAP = "\0"
_SPENT = re.compile(
    r"insufficient[_ ](?:quota|balance|credit|funds)|billing_hard_limit|PerDay|credit balance", re.IGNORECASE
)
_WRONG_KEY = re.compile(
    r"api[_ -]?key.{0,30}(?:not valid|invalid|expired)|(?:invalid|incorrect|valid).{0,12}api[_ -]?key",
    re.IGNORECASE,
)
_WRONG_MODEL = re.compile(
    r"model.{0,120}(?:not[_ ]found|does not exist|not served|unknown)|(?:invalid|unknown|no such|"
    r"wrong) model|pinned to",
    re.IGNORECASE,
)
_TEXT_ONLY = re.compile(
    r"image input is not supported|not a multimodal model|at most 0 image\(s\)|image_url is only supported|"
    r"(?:required for|that support) image input|not support (?:images(?! \w)|image input|vision|multimodal)",
    re.IGNORECASE,
)
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unexpected|unrecognized|not allowed|not permitted|only the default",
    re.IGNORECASE,
)


class _Failed(Exception):
    def __init__(
        self, message: str, passing: bool = True, wait_s: float | None = None, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.passing, self.wait_s, self.status = passing, wait_s, status


class _Unreachable(_Failed):
    pass


class ServedModel:
    batch_size = 1

    def __init__(self, settings: Settings) -> None:
        assert settings.base_url is not None
        self._settings = settings
        self._url, self._variable = public_url(settings.base_url), key_variable(settings)
        self._key = os.environ.get(self._variable, "").strip()
        if not self._key.isascii() or not self._key.isprintable():
            raise ImagineError(f"The key in {self._variable} holds characters that no key has. Set it again.")
        parts = urlsplit(settings.base_url)
        self._secrets = [
            s for s in (self._key, parts.password, *dict(parse_qsl(parts.query)).values()) if s and len(s) > 7
        ]
        # OpenAI's own client would add about a millisecond to each request.
        path = f"{urlsplit(self._url).path.rstrip('/')}/chat/completions"
        self._endpoint = httpx2.URL(parts._replace(path=path).geturl())
        self._headers = {"Authorization": f"Bearer {self._key or 'none'}", "User-Agent": f"imagine/{__version__}"}
        self._headers |= dict.fromkeys(("Accept", "Content-Type"), "application/json")
        self._headers |= {name: os.environ[source] for name, source in _ACCOUNT.items() if os.environ.get(source)}
        self._client = httpx2.Client(
            timeout=httpx2.Timeout(settings.timeout_s, connect=_CONNECT_TIMEOUT_S),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=settings.concurrency),
            follow_redirects=True,
        )
        self._pacer, self._lock, self._reached = (
            Pacer(settings.rpm, settings.max_requests),
            threading.Lock(),
            False,
        )
        automatic = "max_completion_tokens" if parts.hostname == "api.openai.com" else "max_tokens"
        self._token_field = automatic if settings.token_field == "auto" else settings.token_field
        self._sends_temperature, self._answered = True, False

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._answer(request) for request in requests]

    def _answer(self, request: Request) -> Reply:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, _Failed) and error.passing),
            stop=self._gives_up,
            wait=_wait_s,
            reraise=True,
        )
        try:
            return retrying(self._attempt, request)
        except _Unreachable as error:
            advice = "Check --base-url, and that the server is running."
            raise Halt(f"{self._url} cannot be reached ({error}). {advice}", misconfigured=not self._reached) from None
        except _Failed as error:
            return Reply(error=str(error), extras={"http_status": error.status} if error.status else {})

    def _gives_up(self, state: tenacity.RetryCallState) -> bool:
        error = state.outcome.exception() if state.outcome else None
        if isinstance(error, _Unreachable) and not self._reached:
            return state.attempt_number >= _FIRST_CONTACT_ATTEMPTS
        limited = isinstance(error, _Failed) and error.status == 429
        return state.attempt_number >= (_RATE_LIMIT_ATTEMPTS if limited else self._settings.retries + 1)

    def _body(self, request: Request) -> dict[str, Any]:
        content: list[dict[str, Any]] = [
            {"type": "image_url", "image_url": {"url": _URL_GAP}} for _ in request.prompt.images
        ]
        content.append({"type": "text", "text": request.prompt.text})
        body = {
            "model": self._settings.model,
            "messages": [{"role": "user", "content": content}],
            self._token_field: request.max_tokens,
        }
        if request.temperature is not None and self._sends_temperature:
            body["temperature"] = request.temperature
        return {name: value for name, value in (body | self._settings.request).items() if value is not None}

    def _attempt(self, request: Request) -> Reply:
        self._pacer.wait_turn()
        body, started = self._body(request), time.perf_counter()
        try:
            sent = httpx2.Request("POST", self._endpoint, headers=self._headers, content=_encoded(body, request))
            sent.extensions["timeout"] = self._client.timeout.as_dict()
            response = self._client.send(sent)
        except httpx2.HTTPError as error:
            unreachable = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
            raise (_Unreachable if unreachable else _Failed)(
                self._redacted(f"{type(error).__name__}: {error}")
            ) from None
        self._reached = True
        if not response.is_success:
            if self._adapts(response, body):
                return self._attempt(request)
            raise self._explained(response)
        try:
            payload = response.json()
        except ValueError:
            if "html" in response.headers.get("content-type", "") and not self._answered:
                raise Halt(
                    f"{self._url} answers with a web page. --base-url usually ends in /v1.",
                    misconfigured=True,
                ) from None
            raise _Failed("the server's reply is not JSON") from None
        self._answered = True
        return self._reply(payload, body, time.perf_counter() - started)

    def _reply(self, payload: Any, body: dict[str, Any], seconds: float) -> Reply:
        try:
            choice = payload["choices"][0]
            message, usage = choice["message"], payload.get("usage") or {}
            text = message.get("content") or message.get("refusal") or ""
            if isinstance(text, list):
                text = "".join(part.get("text") or "" for part in text)
            tokens = [int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")]
        except (KeyError, IndexError, TypeError, AttributeError, ValueError):
            raise _Failed(f"the server's reply has no choices: {self._redacted(str(payload))}") from None
        extras = {}
        if reasoning := message.get("reasoning") or message.get("reasoning_content"):
            extras["reasoning"] = self._redacted(str(reasoning), None)
        if "temperature" not in body:
            extras["temperature"] = "the server's own"
        return Reply(
            self._redacted(str(text), None),
            choice.get("finish_reason") == "length",
            None,
            None,
            tokens[0],
            tokens[1],
            seconds,
            extras,
        )

    def _adapts(self, response: httpx2.Response, body: dict[str, Any]) -> bool:
        """OpenAI's reasoning models refuse two usual fields. Unless the user chose them, they are changed, aloud."""
        text = response.text
        if response.status_code not in (400, 422) or not _UNSUPPORTED.search(text):
            return False
        with self._lock:
            if "max_tokens" in text and "max_tokens" in body and self._settings.token_field == "auto":
                self._token_field = "max_completion_tokens"
            elif "temperature" in text and "temperature" in body and self._settings.temperature == "auto":
                if self._sends_temperature:
                    warn("The server refuses a temperature, so its own is used. Each prediction records that.")
                self._sends_temperature = False
            else:
                return False
        return not {"max_tokens", "temperature"} & set(self._settings.request)

    def _explained(self, response: httpx2.Response) -> Exception:
        status, text = response.status_code, response.text
        said = f"HTTP {status}: {self._redacted(_message_of(response))}"
        if status == 402 or (status in (400, 403, 429) and _SPENT.search(text)):
            return Halt(f"The quota is spent ({said}).")
        if status in (401, 403) or (status == 400 and _WRONG_KEY.search(text)):
            return Halt(
                f"{self._url} refuses the key ({said}). "
                f"Put the right one in {self._variable}, or name another variable with --api-key-env.",
                True,
            )
        if _TEXT_ONLY.search(text):
            return Halt(
                f"{self._url} takes no images for the model '{self._settings.model}' ({said}). "
                "Ask a vision-language model, served with its vision part.",
                True,
            )
        if status in (404, 405) or (status in (400, 422) and _WRONG_MODEL.search(text)):
            return Halt(
                f"{self._url} does not serve the model '{self._settings.model}' ({said}). "
                "Check --model, and --base-url, which usually ends in /v1.",
                True,
            )
        wait_s = _retry_after_s(response.headers)
        if wait_s and wait_s > _LONGEST_RETRY_AFTER_S:
            return Halt(f"The server asks for a pause of {wait_s / 60:.0f} minutes ({said}).")
        if wait_s:
            self._pacer.pause(wait_s)
        return _Failed(said, status in (408, 409, 429) or status >= 500, wait_s, status)

    def _redacted(self, text: str, longest: int | None = 300) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text[:longest]


def _encoded(body: dict[str, Any], request: Request) -> bytes:
    """The images go in afterwards: base64 needs no escapes, and looking for them is a third of a request's cost."""
    urls = [f'"{image.data_url}"' for image in request.prompt.images]
    pieces = json.dumps(body).split(json.dumps(_URL_GAP), len(urls))
    return "".join(itertools.chain.from_iterable(zip(["", *urls], pieces, strict=False))).encode()


def _message_of(response: httpx2.Response) -> str:
    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        payload = response.json()
        stated = payload.get("error", payload)
        return str(stated.get("message") or stated.get("detail") or response.text)
    return response.text


def _retry_after_s(headers: httpx2.Headers) -> float | None:
    stated = headers.get("retry-after", "")
    try:
        return float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else max(float(stated), 0)
    except ValueError:
        moment = email.utils.parsedate_tz(stated)
        return max(email.utils.mktime_tz(moment) - time.time(), 0) if moment else None


def _wait_s(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, _Failed) and error.wait_s is not None:
        return error.wait_s
    return min(_FIRST_WAIT_S * 2 ** (state.attempt_number - 1), _LONGEST_BACK_OFF_S) * random.uniform(0.6, 1)
