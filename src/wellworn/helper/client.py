"""One call to the helper model, or to any other model that is described in the same way."""

import asyncio
import inspect
import os
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wellworn.errors import HelperError
from wellworn.helper.functions import load_function
from wellworn.helper.requests import HelperRequest, Said, refused_in, request_for, without
from wellworn.providers.codec import TokenUsage
from wellworn.providers.events import encode
from wellworn.settings import HelperSettings

if TYPE_CHECKING:
    import httpx2

HEADER = "x-wellworn-helper"
"""On every request, so that a Wellworn proxy on the way neither serves nor records it."""
calling: ContextVar[bool] = ContextVar("wellworn.helper", default=False)
"""True inside the user's function, so that a wrapped client there does neither."""

_LONGEST_RESPONSE = 4 * 2**20
_CHARACTERS_PER_TOKEN = 4
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_FIXES = {
    401: "Check the key, which api_key_env names.",
    403: "Check the key, which api_key_env names.",
    404: "Check model and base_url, which for most servers ends in /v1.",
}


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    usage: TokenUsage
    """Estimated from the lengths if the model reports none."""
    complete: bool = True
    """False if the token limit or a filter cut it short."""


class Client:
    """Safe to share between threads. For another model, pass `dataclasses.replace(helper, model=...)`."""

    def __init__(self, helper: HelperSettings) -> None:
        self.helper = helper
        self._refused: frozenset[str] = frozenset()

    def complete(self, messages: Sequence[Said], *, max_tokens: int, seconds: float) -> Completion:
        """The model's next message. Every failure is a `HelperError`, and none takes longer than `seconds`."""
        outcome = self.start(messages, max_tokens=max_tokens, seconds=seconds)
        if not wait([outcome], seconds).done:
            raise self._too_slow(seconds)
        return outcome.result()

    def start(self, messages: Sequence[Said], *, max_tokens: int, seconds: float) -> Future[Completion]:
        """The same in a thread of its own. A function that hangs is never done, since nothing can stop it."""
        outcome: Future[Completion] = Future()

        def call() -> None:
            calling.set(True)
            try:
                by_function = self.helper.function is not None
                outcome.set_result(self._call(messages) if by_function else self._post(messages, max_tokens, seconds))
            except HelperError as error:
                outcome.set_exception(error)
            except BaseException as error:  # It may be the user's code.
                outcome.set_exception(HelperError(f"{self.helper.model} failed: {type(error).__name__}: {error}"))

        threading.Thread(target=call, name="wellworn-helper", daemon=True).start()
        return outcome

    def _call(self, messages: Sequence[Said]) -> Completion:
        text = load_function(self.helper.function or "", HelperError)("\n\n".join(one.text for one in messages))
        if inspect.iscoroutine(text):
            text = asyncio.run(text)
        if not isinstance(text, str):
            raise HelperError(f"{self.helper.function} must return text, but returned a {type(text).__name__}.")
        return Completion(text.strip(), _estimated(messages, text))

    def _post(self, messages: Sequence[Said], max_tokens: int, seconds: float) -> Completion:
        deadline, key = time.monotonic() + seconds, self._key()
        request = request_for(self.helper, key, messages, max_tokens)
        while True:
            refused = self._refused
            response, content = self._send(request, refused, deadline, seconds)
            if response.status_code == 200:
                break
            told = content.decode(errors="replace")
            if response.status_code != 400 or not (more := (refused_in(told) & request.body.keys()) - refused):
                told = " ".join((told.replace(key, "***") if key else told).split())[:300]
                fix, pause = _FIXES.get(response.status_code, ""), response.headers.get("retry-after", "")
                raise HelperError(
                    f"{request.url} answered {response.status_code}: {told} {fix}".strip(),
                    status=response.status_code,
                    retry_after=float(pause) if re.fullmatch(r"[0-9]{1,6}", pause) else None,
                )
            self._refused |= more
        answer = request.codec.read_answer(response.headers.get("content-type", ""), content)
        if not (answer.turn.text or answer.usage or answer.complete):
            raise HelperError(f'{request.url} does not speak the "{self.helper.api}" API. Check base_url and api.')
        text = _THINKING.sub("", answer.turn.text).strip()
        usage = answer.usage if answer.usage and answer.usage.input else _estimated(messages, answer.turn.text)
        return Completion(text, usage, answer.complete)

    def _send(
        self, request: HelperRequest, refused: frozenset[str], deadline: float, seconds: float
    ) -> tuple["httpx2.Response", bytes]:
        import httpx2

        http = _http(local=urlsplit(request.url).hostname in ("localhost", "127.0.0.1", "::1"))
        headers = request.headers | {"content-type": "application/json", HEADER: "true"}
        body, content = encode(without(request.body, refused)), bytearray()
        try:
            with http.stream("POST", request.url, headers=headers, content=body, timeout=seconds) as response:
                for piece in response.iter_bytes():
                    content += piece
                    if time.monotonic() > deadline:
                        raise self._too_slow(seconds)
                    if len(content) > _LONGEST_RESPONSE:
                        raise HelperError(f"{request.url} sent more than {_LONGEST_RESPONSE // 2**20} MB.")
        except httpx2.TimeoutException:
            raise self._too_slow(seconds) from None
        except httpx2.HTTPError as error:
            raise HelperError(f"{request.url} cannot be reached: {error or type(error).__name__}") from None
        return response, bytes(content)

    def _key(self) -> str | None:
        if (name := self.helper.api_key_env) is None:
            return None
        if not (key := os.environ.get(name, "").strip()):
            raise HelperError(f"The environment variable {name}, which api_key_env names, is not set.")
        if not (key.isascii() and key.isprintable()):  # The HTTP library would quote it in its own error.
            raise HelperError(f"The environment variable {name} holds characters that no key has.")
        return key

    def _too_slow(self, seconds: float) -> HelperError:
        return HelperError(f"{self.helper.model} did not answer within {seconds:g} s.")


@cache
def _http(*, local: bool) -> "httpx2.Client":
    """A server on this machine is not reached through the environment's proxy."""
    import httpx2

    return httpx2.Client(trust_env=not local)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_http.cache_clear)


def _estimated(messages: Sequence[Said], text: str) -> TokenUsage:
    asked = sum(len(one.text) for one in messages)
    return TokenUsage(-(-asked // _CHARACTERS_PER_TOKEN), -(-len(text) // _CHARACTERS_PER_TOKEN))
