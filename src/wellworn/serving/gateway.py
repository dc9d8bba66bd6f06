"""Where a request becomes a served response or a reason to forward it. The proxy and `wrap` bring their own I/O."""

import logging
import string
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol
from urllib.parse import quote

from wellworn.deciding.decision import Forwarded, Served, Verdict
from wellworn.messages.model import Conversation, Json, Limits
from wellworn.serving.chains import Chains, KeepsTurns, may_need_repair, takes_input
from wellworn.serving.passage import Caller, Passage
from wellworn.serving.tee import Tee
from wellworn.settings import Settings
from wellworn.wire import strict_json
from wellworn.wire.anthropic import AnthropicMessages
from wellworn.wire.bedrock import GUARDRAIL_HEADER, AnthropicOnBedrock
from wellworn.wire.chat import ChatCompletions
from wellworn.wire.codec import Body, Codec, ModelCall
from wellworn.wire.converse import Converse
from wellworn.wire.errors import WireError
from wellworn.wire.gemini import GeminiContent
from wellworn.wire.responses import Responses

logger = logging.getLogger("wellworn")

HEADER = "X-Wellworn"
"""On every response: `served; routine=<name>` or `forwarded; reason=<phrase>`."""
RECORDED = "X-Wellworn-Recorded"
"""On a response that the proxy records, so that a wrapped client before it does not."""
MAX_BODY = 8 * 2**20
"""Bytes. A larger body is forwarded unread."""
MAX_REPAIRED_BODY = 64 * 2**20
"""Bytes. Served ids must be repaired even when a file has made the body too large to decide on."""
BUDGET = 0.2
"""Seconds for reading and deciding, after which the call is forwarded."""

CODECS: Sequence[Codec] = (
    ChatCompletions(),
    Responses(),
    AnthropicMessages(),
    GeminiContent(),
    Converse(),
    AnthropicOnBedrock(),
)

_HEADER_SAFE = " " + string.punctuation.replace("%", "")
_TOO_LARGE = Forwarded("the body is too large")


class Decides(Protocol):
    def decide(self, conversation: Conversation, limits: Limits, *, deadline: float | None) -> Verdict: ...


class Steers(KeepsTurns, Protocol):
    """What the doors need of `serving.loop.Loop`. Only the kept turns may block."""

    @property
    def settings(self) -> Settings | None: ...

    def decider_for(self, caller: Caller) -> Decides | Forwarded: ...

    def recording(self, caller: Caller) -> bool: ...

    def observe(self, passage: Passage) -> None: ...

    def outcome(self, caller: Caller, success: bool) -> None: ...


@dataclass(frozen=True, slots=True)
class Head:
    """A request without its body."""

    method: str
    path: str
    headers: Mapping[str, str] = field(repr=False)
    """Found by their names in lower case."""
    query: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one request."""

    verdict: Verdict
    response: Body | None = None
    """The body of a 200 response if the request was served, and None if it is to be forwarded."""
    call: ModelCall | None = None
    """The request, if it was read."""
    repaired: bytes | None = None
    """The body to forward in place of the request's own, if that names a served response or item."""
    passage: Passage | None = field(default=None, compare=False)
    """A request for a turn, still without its response."""

    def header(self, upstream: str | None = None) -> str:
        """The value of `HEADER`. `upstream` is its value in the forwarded response, if another Wellworn set one."""
        if upstream and upstream.startswith("served;"):
            return upstream
        match self.verdict:
            case Served(routine=routine):
                label = f"served; routine={routine}"
            case Forwarded(reason=reason):
                label = f"forwarded; reason={reason}"
        return quote(label[:300].rstrip(), safe=_HEADER_SAFE, errors="replace")


class Gateway:
    """Safe to share between threads. Nothing in it raises."""

    def __init__(self, loop: Steers, *, budget: float = BUDGET) -> None:
        self.loop = loop
        self._chains = Chains(loop)
        self._budget = budget
        self._logged: set[type[Exception]] = set()

    def body_limit(self, head: Head) -> int:
        """How many bytes of the body `handle` could use. Past that, the caller can pass it on as it arrives."""
        if takes_input(head.method, head.path):
            return MAX_REPAIRED_BODY
        return 0 if isinstance(_codec_for(head), Forwarded) else MAX_BODY

    def may_block(self, head: Head, body: bytes | None) -> bool:
        """Whether `handle` might wait for the store, and so belongs in a thread if the caller is async."""
        return body is not None and takes_input(head.method, head.path) and (self._chained or may_need_repair(body))

    def handle(self, head: Head, body: bytes | None, caller: Caller) -> Outcome:
        """Serve the request or say why not. `body` is None if the caller does not hold it."""
        started, codec = time.time(), _codec_for(head)
        outcome = Outcome(Forwarded("deciding failed"))
        if isinstance(codec, Forwarded):
            outcome = Outcome(codec)
        elif body is None or len(body) > MAX_BODY:
            outcome = Outcome(Forwarded("the body is a stream") if body is None else _TOO_LARGE)
        else:
            with self._failing_open("deciding, and forwarded the call"):
                outcome = self._decide(codec, head, body, caller)
            passage = Passage(caller, codec, head.path, body, outcome.call, outcome.verdict, 0, "", "", b"", started, 0)
            outcome = replace(outcome, passage=passage)
        if outcome.response is not None:
            if tee := self.tee(outcome, 200, {"content-type": outcome.response.content_type}):
                tee.add(outcome.response.content)
                tee.close()
        elif body is not None and takes_input(head.method, head.path):
            with self._failing_open("repairing served ids, and forwarded the call as it was"):
                outcome = replace(outcome, repaired=self._chains.repaired(body))
        return outcome

    def records(self, outcome: Outcome) -> bool:
        return outcome.passage is not None and self.loop.recording(outcome.passage.caller)

    def tee(self, outcome: Outcome, status: int, headers: Mapping[str, str], *, decoded: bool = False) -> Tee | None:
        """What takes a copy of the response to a forwarded request, if one is wanted. `headers` ignore case."""
        if (passage := outcome.passage) is None:
            return None
        # A turn that another Wellworn served is not the model's, and so no evidence.
        elsewhere = RECORDED.lower() in headers or headers.get(HEADER.lower(), "").startswith("served;")
        observed = not elsewhere and self.records(outcome)
        kept = outcome.response is None and status == 200 and _is_stored(passage) and self._chained
        content_type = headers.get("content-type", "")
        encoding = "" if decoded else headers.get("content-encoding", "")

        def done(content: bytes) -> None:
            with self._failing_open("following a chain"):
                if kept:
                    self._chains.keep_forwarded(strict_json.loads(passage.request), content_type, encoding, content)
            with self._failing_open("recording a call"):
                if observed:
                    answered = replace(passage, status=status, content_type=content_type, content_encoding=encoding)
                    self.loop.observe(replace(answered, response=content, seconds=time.time() - passage.started))

        return Tee(done) if observed or kept else None

    def unanswered(self, outcome: Outcome, status: int = 0) -> None:
        """Note a forwarded request that failed, timed out or was cancelled before its response began."""
        if tee := self.tee(outcome, status, {}):
            tee.close()

    @property
    def _chained(self) -> bool:
        settings = self.loop.settings
        return settings is not None and settings.chained_responses

    def _decide(self, codec: Codec, head: Head, body: bytes, caller: Caller) -> Outcome:
        deadline = time.monotonic() + self._budget
        decider = self.loop.decider_for(caller)
        # A chain is followed even when nothing decides, so that the whole transcript is recorded.
        chained = isinstance(codec, Responses) and self._chained
        if isinstance(decider, Forwarded) and not chained:
            return Outcome(decider)
        try:
            request: Json = strict_json.loads(body)
        except ValueError:
            return Outcome(Forwarded("the body is not JSON, or is nested too deeply"))
        try:
            call = self._chains.read(request) if chained else codec.read(head.path, request, head.query)
        except WireError as error:
            return Outcome(Forwarded(str(error)))
        if GUARDRAIL_HEADER in head.headers:
            call = replace(call, obstacle="a guardrail checks the call")
        stored = call.stored
        if stored and not chained and not call.obstacle:
            call = replace(call, obstacle="store is not false, and chained_responses is off")
        verdict = decider if isinstance(decider, Forwarded) else _verdict(decider, call, deadline)
        if isinstance(verdict, Forwarded):
            return Outcome(verdict, None, call)
        response = codec.write(call, verdict.text, verdict.calls)
        if stored:
            self._chains.keep_served(request, response)
        return Outcome(verdict, response, call)

    @contextmanager
    def _failing_open(self, doing: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            level = logging.DEBUG if type(error) in self._logged else logging.ERROR
            self._logged.add(type(error))
            logger.log(level, "Wellworn failed while %s.", doing, exc_info=True)


def error_body(head: Head, code: str, message: str) -> Body:
    """An error in the shape of the API that was called, or of OpenAI's if that is not known."""
    codec = next((codec for codec in CODECS if codec.matches(head.method, head.path)), CODECS[0])
    return codec.write_error(code, message)


def _codec_for(head: Head) -> Codec | Forwarded:
    codec = next((codec for codec in CODECS if codec.matches(head.method, head.path)), None)
    if codec is None:
        return Forwarded("not a request for a turn")
    if head.headers.get("content-encoding", "identity").lower() != "identity":
        return Forwarded("the body is compressed")
    length = head.headers.get("content-length", "")
    if length.isdecimal() and (len(length) > 20 or int(length) > MAX_BODY):
        return _TOO_LARGE
    return codec


def _is_stored(passage: Passage) -> bool:
    """Whether a later request can name this one's response, and its transcript is known."""
    call = passage.call if isinstance(passage.codec, Responses) else None
    return call is not None and not call.partial and call.stored


def _verdict(decider: Decides, call: ModelCall, deadline: float) -> Verdict:
    if call.obstacle:
        return Forwarded(call.obstacle)
    if time.monotonic() > deadline:
        return Forwarded("reading took too long")
    verdict = decider.decide(call.conversation, call.limits, deadline=deadline)
    if isinstance(verdict, Served) and (objection := call.objection(verdict.text, verdict.calls)):
        return Forwarded(objection)
    return verdict
