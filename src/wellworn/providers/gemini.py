"""The codec for Gemini's generateContent and streamGenerateContent, also on Vertex AI."""

import re
from collections.abc import Iterable
from dataclasses import replace

from wellworn.messages.model import Json, JsonObject
from wellworn.providers.codec import NO_ANSWER, Answer, Body, Calls, Harmless, ModelCall, Usage
from wellworn.providers.errors import STATUSES, WireError
from wellworn.providers.events import EVENT_STREAM, JSON, encode, is_stream, read_events, read_json, write_events
from wellworn.providers.fields import count, optional_text
from wellworn.providers.gemini_fields import camel
from wellworn.providers.gemini_messages import ENCODED_PLACEHOLDER, first_candidate, parts_of, read_model_parts
from wellworn.providers.gemini_request import read_request
from wellworn.providers.ids import is_served_id, new_id

_NO_USAGE = {"promptTokenCount": 0, "candidatesTokenCount": 0, "totalTokenCount": 0}
_VERTEX = re.compile(r"/(?:publishers|endpoints)/")
_ERRORS = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 502: "UNAVAILABLE", 503: "UNAVAILABLE"}


class GeminiContent:
    name = "gemini"

    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and path.endswith((":generateContent", ":streamGenerateContent"))

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        model, _, action = path.rpartition("/")[2].rpartition(":")
        vertex = _VERTEX.search(path) is not None
        stream = action == "streamGenerateContent"
        return read_request(request, query, harmless, model=model, stream=stream, vertex=vertex)

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        try:
            if is_stream(content_type, content):
                return _assemble(read_events(content))
            whole = read_json(content)
            return _assemble(whole if isinstance(whole, list) else [whole])
        except WireError:
            return NO_ANSWER

    def write(self, call: ModelCall, text: str, calls: Calls) -> Body:
        parts: list[JsonObject] = [{"text": text}] if text or not calls else []
        for name, arguments in calls:
            # Vertex AI has refused the id field on some models, and needs none on any.
            known_as = {} if call.particulars["vertex"] else {"id": new_id("")}
            made = known_as | {"name": name, "args": arguments}
            parts.append({"functionCall": made, "thoughtSignature": ENCODED_PLACEHOLDER})
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
        response = {"candidates": [candidate], "usageMetadata": _NO_USAGE}
        response |= {"modelVersion": call.conversation.model or "wellworn", "responseId": new_id("")}
        if call.particulars["events"]:
            return Body(EVENT_STREAM, write_events([response]))
        return Body(JSON, encode([response] if call.stream else response))

    def write_error(self, code: str, message: str) -> Body:
        number = STATUSES.get(code, 400)
        status = _ERRORS.get(number, "INVALID_ARGUMENT")
        return Body(JSON, encode({"error": {"code": number, "message": message, "status": status}}))


def _assemble(chunks: Iterable[Json]) -> Answer:
    head: JsonObject = {}
    parts: list[tuple[JsonObject, str]] = []
    finish = None
    for chunk in chunks:
        head |= (fields := camel(chunk, "the body"))
        if candidate := first_candidate(fields):
            parts += parts_of(candidate.get("content"), "candidates[0].content")
            finish = candidate.get("finishReason", finish)
    turn = read_model_parts(parts)
    if is_served_id(str(head.get("responseId"))):
        turn = replace(turn, served=True)
    # Arguments that are streamed in pieces are not put together.
    whole = not any(part.get("functionCall", {}).get("willContinue") for part, _ in parts)
    model = optional_text(head.get("modelVersion"), "modelVersion") or None
    complete = finish in ("STOP", 1) and whole and "error" not in head
    return Answer(turn, model, _read_usage(head.get("usageMetadata")), complete)


def _read_usage(raw: Json) -> Usage | None:
    if not (usage := camel(raw, "usageMetadata")):
        return None
    return Usage(
        count(usage, "promptTokenCount") + count(usage, "toolUsePromptTokenCount"),
        count(usage, "candidatesTokenCount") + count(usage, "thoughtsTokenCount"),
        count(usage, "cachedContentTokenCount"),
    )
