"""The codec for Anthropic's Messages through Bedrock's InvokeModel, which has paths and a stream of its own."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import replace

from wellworn.messages.model import Json, JsonObject
from wellworn.providers import anthropic
from wellworn.providers.anthropic import read_request
from wellworn.providers.codec import NO_ANSWER, Answer, Body, Calls, Harmless, ModelCall
from wellworn.providers.events import (
    AWS_EVENT_STREAM,
    FAILURE,
    JSON,
    encode,
    is_framed,
    read_frames,
    read_json,
    write_frames,
)
from wellworn.providers.fields import a_text, an_object

GUARDRAIL_HEADER = "x-amzn-bedrock-guardrailidentifier"
"""InvokeModel takes a guardrail here, and not in the body."""

# Each maker's models take a body of their own. An ARN may not show whose model it stands for.
_PATH = re.compile(r"/model/((?:[a-z-]+\.)?anthropic\.[^/]+|arn:.+)/invoke(-with-response-stream)?$")
_NO_METRICS = dict.fromkeys(("inputTokenCount", "outputTokenCount", "invocationLatency", "firstByteLatency"), 0)


class AnthropicOnBedrock(anthropic.AnthropicMessages):
    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and _PATH.search(path) is not None

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        a_text(an_object(request, "the body").get("anthropic_version"), "anthropic_version")
        found = _PATH.search(path)
        return replace(read_request(request, found[1] if found else None, harmless), stream=bool(found and found[2]))

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        try:
            return anthropic.answer_of(
                anthropic.assemble(_events(content)) if is_framed(content) else read_json(content)
            )
        except ValueError:
            return NO_ANSWER

    def write(self, call: ModelCall, text: str, calls: Calls) -> Body:
        message = anthropic.served_message(call, text, calls)
        if not call.stream:
            return Body(JSON, encode(message))
        *events, last = anthropic.events_of(message)
        events.append(last | {"amazon-bedrock-invocationMetrics": _NO_METRICS})
        chunks = (("chunk", {"bytes": b64encode(encode(event)).decode()}) for event in events)
        return Body(AWS_EVENT_STREAM, write_frames(chunks))


def _events(content: bytes) -> Iterator[JsonObject]:
    for kind, payload in read_frames(content):
        if kind == FAILURE:
            yield {"type": "error"}
        elif kind == "chunk":
            yield an_object(read_json(b64decode(a_text(payload.get("bytes"), "bytes"))), "an event")
