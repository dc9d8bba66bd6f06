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
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import quote, urlsplit

from wellworn.errors import HelperError
from wellworn.helper.user_functions import load_function
from wellworn.messages.model import Assistant, JsonObject, System, User
from wellworn.providers.anthropic import AnthropicMessages
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.codec import Codec, TokenUsage
from wellworn.providers.events import encode
from wellworn.providers.gemini import GeminiContent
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

TextMessage: TypeAlias = System | User | Assistant


@dataclass(frozen=True, slots=True)
class HelperRequest:
    url: str
    headers: dict[str, str] = field(repr=False)
    body: JsonObject
    codec: Codec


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

    def complete(self, messages: Sequence[TextMessage], *, max_tokens: int, seconds: float) -> Completion:
        """The model's next message. Every failure is a `HelperError`, and none takes longer than `seconds`."""
        outcome = self.start(messages, max_tokens=max_tokens, seconds=seconds)
        if not wait([outcome], seconds).done:
            raise self._too_slow(seconds)
        return outcome.result()

    def start(self, messages: Sequence[TextMessage], *, max_tokens: int, seconds: float) -> Future[Completion]:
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

    def _call(self, messages: Sequence[TextMessage]) -> Completion:
        text = load_function(self.helper.function or "", HelperError)("\n\n".join(one.text for one in messages))
        if inspect.iscoroutine(text):
            text = asyncio.run(text)
        if not isinstance(text, str):
            raise HelperError(f"{self.helper.function} must return text, but returned a {type(text).__name__}.")
        return Completion(text.strip(), _estimated(messages, text))

    def _post(self, messages: Sequence[TextMessage], max_tokens: int, seconds: float) -> Completion:
        deadline, key = time.monotonic() + seconds, self._key()
        request = _request_for(self.helper, key, messages, max_tokens)
        while True:
            refused = self._refused
            response, content = self._send(request, refused, deadline, seconds)
            if response.status_code == 200:
                break
            told = content.decode(errors="replace")
            if response.status_code != 400 or not (more := (_refused_in(told) & request.body.keys()) - refused):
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


def _estimated(messages: Sequence[TextMessage], text: str) -> TokenUsage:
    asked = sum(len(one.text) for one in messages)
    return TokenUsage(-(-asked // _CHARACTERS_PER_TOKEN), -(-len(text) // _CHARACTERS_PER_TOKEN))


def _request_for(
    helper: HelperSettings, key: str | None, messages: Sequence[TextMessage], max_tokens: int
) -> HelperRequest:
    base = (helper.base_url or "").rstrip("/")
    system = "\n\n".join(one.text for one in messages if isinstance(one, System))
    turns = [
        {"role": "user" if isinstance(one, User) else "assistant", "content": one.text}
        for one in messages
        if not isinstance(one, System)
    ]
    body: JsonObject
    if helper.api == "gemini":
        root = base if base.rpartition("/")[2] in ("v1", "v1beta", "v1alpha", "google") else f"{base}/v1beta"
        url = f"{root}/models/{quote(helper.model.removeprefix('models/'), safe='')}:generateContent"
        contents = [
            {"role": "user" if one["role"] == "user" else "model", "parts": [{"text": one["content"]}]} for one in turns
        ]
        body = {"contents": contents, "generationConfig": {"maxOutputTokens": max_tokens, "temperature": 0}}
        body |= {"systemInstruction": {"parts": [{"text": system}]}} if system else {}
        return HelperRequest(
            url, {"x-goog-api-key": key} if key else {}, _merged(body, helper.parameters), GeminiContent()
        )
    body = {"model": helper.model, "max_tokens": max_tokens, "temperature": 0, "messages": turns}
    if helper.api == "anthropic":
        headers = {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
        body |= {"system": system} if system else {}
        url = f"{base.removesuffix('/v1')}/v1/messages"
        return HelperRequest(url, headers, _merged(body, helper.parameters), AnthropicMessages())
    body["messages"] = [{"role": "system", "content": system}, *turns] if system else turns
    headers = {"authorization": f"Bearer {key}"} if key else {}
    return HelperRequest(f"{base}/chat/completions", headers, _merged(body, helper.parameters), ChatCompletions())


def without(body: JsonObject, refused: frozenset[str]) -> JsonObject:
    """The body for a model that has `refused` these parameters, as reasoning models do."""
    kept = {name: value for name, value in body.items() if name not in refused}
    return {"max_completion_tokens": body["max_tokens"]} | kept if "max_tokens" in refused else kept


def _refused_in(error: str) -> frozenset[str]:
    """The parameters that the text of a 400 response objects to, of those that can be done without."""
    signs = {"max_tokens": "max_completion_tokens", "temperature": "temperature"}
    return frozenset(name for name, sign in signs.items() if sign in error)


def _merged(body: JsonObject, over: JsonObject) -> JsonObject:
    return body | {
        name: _merged(body[name], value) if isinstance(value, dict) and isinstance(body.get(name), dict) else value
        for name, value in over.items()
    }
