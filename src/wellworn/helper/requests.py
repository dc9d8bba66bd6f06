"""A request for text, in each API that the helper may speak. The providers' codecs read the answers. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias
from urllib.parse import quote

from wellworn.messages.model import Assistant, JsonObject, System, User
from wellworn.providers.anthropic import AnthropicMessages
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.codec import Codec
from wellworn.providers.gemini import GeminiContent
from wellworn.settings import HelperSettings

Said: TypeAlias = System | User | Assistant


@dataclass(frozen=True, slots=True)
class HelperRequest:
    url: str
    headers: dict[str, str] = field(repr=False)
    body: JsonObject
    codec: Codec


def request_for(helper: HelperSettings, key: str | None, messages: Sequence[Said], max_tokens: int) -> HelperRequest:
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


def refused_in(error: str) -> frozenset[str]:
    """The parameters that the text of a 400 response objects to, of those that can be done without."""
    signs = {"max_tokens": "max_completion_tokens", "temperature": "temperature"}
    return frozenset(name for name, sign in signs.items() if sign in error)


def _merged(body: JsonObject, over: JsonObject) -> JsonObject:
    return body | {
        name: _merged(body[name], value) if isinstance(value, dict) and isinstance(body.get(name), dict) else value
        for name, value in over.items()
    }
