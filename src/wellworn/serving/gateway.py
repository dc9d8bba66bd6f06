"""Where a request becomes a served response or a reason to forward it. The proxy and `wrap` bring their own I/O."""

import logging
import string
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol
from urllib.parse import quote

from wellworn.deciding.decision import Forwarded, Served, Verdict
from wellworn.errors import StoreError
from wellworn.helper import client
from wellworn.messages.model import Conversation, Json, JsonObject, Limits
from wellworn.providers import strict_json
from wellworn.providers.anthropic import AnthropicMessages
from wellworn.providers.bedrock import GUARDRAIL_HEADER, AnthropicOnBedrock, Converse
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.codec import Body, Codec, ModelCall
from wellworn.providers.compression import decompressed, is_compressed
from wellworn.providers.fields import WireError
from wellworn.providers.gemini import GeminiContent
from wellworn.providers.other_apis import OtherApis
from wellworn.providers.responses import Responses
from wellworn.recording import fixes
from wellworn.recording.fixes import LATEST, fix_for, remedy_for
from wellworn.serving.calls import Awaiting, Caller, ObservedCall, Tee
from wellworn.serving.stored_responses import (
    Chains,
    KeepsTurns,
    KnowsAgents,
    StoredResponses,
    fetches_stored,
    may_need_repair,
    takes_input,
)

logger = logging.getLogger("wellworn")

HEADER = "X-Wellworn"
"""On every response: `served; routine=<name>` or `forwarded; reason=<phrase>`."""
RECORDED = "X-Wellworn-Recorded"
"""On a response that the proxy records, so that a wrapped client before it does not."""
OF_THE_BODY = frozenset({b"content-length", b"content-encoding"})
"""The headers that no longer hold for a repaired body."""
MAX_BODY = 8 * 2**20
"""Bytes. A larger body is forwarded unread, as is one that grows larger when it is decompressed."""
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
    OtherApis(),
)

_HEADER_SAFE = " " + string.punctuation.replace("%", "")
_FAILED = Forwarded("deciding failed")
_DECIDING = "deciding, and forwarded the call"

_MOST_AGENTS = 1000


class Decides(Protocol):
    def decide(self, conversation: Conversation, limits: Limits, *, deadline: float | None) -> Verdict: ...


class Controller(KeepsTurns, KnowsAgents, Protocol):
    """What the proxy and `wrap` need of `serving.loop.Loop`. Only the kept turns may block."""

    def decider_for(self, caller: Caller) -> Decides | Forwarded: ...

    def recording(self, caller: Caller) -> bool: ...

    def observe(self, observed: ObservedCall) -> None: ...

    def outcome(self, caller: Caller, success: bool) -> None: ...


class OnlyForwards:
    """A `Controller` for where no store can be had. It forwards every call for this `reason`, and records none."""

    settings = None

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def decider_for(self, caller: Caller) -> Forwarded:
        return Forwarded(self._reason)

    def names_stored(self, agent: str) -> None: ...

    def recording(self, caller: Caller) -> bool:
        return False

    def observe(self, observed: ObservedCall) -> None: ...

    def outcome(self, caller: Caller, success: bool) -> None: ...

    def keep_turn(self, id: str, data: JsonObject) -> None:
        raise StoreError(f"No turn can be kept or read while {self._reason}.")

    def kept_turn(self, id: str) -> JsonObject | None:
        raise StoreError(f"No turn can be kept or read while {self._reason}.")


@dataclass(frozen=True, slots=True)
class Head:
    """A request without its body."""

    method: str
    path: str
    headers: Mapping[str, str] = field(repr=False)
    """Found by their names in lower case."""
    query: str = field(default="", repr=False)

    @property
    def encoding(self) -> str:
        return self.headers.get("content-encoding", "")


@dataclass(frozen=True, slots=True)
class GatewayResult:
    """What became of one request."""

    verdict: Verdict
    response: Body | None = None
    """The body of a 200 response if the request was served, and None if it is to be forwarded."""
    call: ModelCall | None = None
    """The request, if it was read."""
    repaired: bytes | None = None
    """The body to forward in place of the request's own, if that names a served response or item. Not compressed."""
    observed: ObservedCall | None = field(default=None, compare=False)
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

    def __init__(self, loop: Controller, *, budget: float = BUDGET) -> None:
        self.loop = loop
        self._chains = Chains(loop)
        self._stored = StoredResponses(loop)
        self._adviser = Adviser()
        self._budget = budget
        self._logged: set[type[Exception]] = set()

    def body_limit(self, head: Head) -> int:
        """How many bytes of the body `handle` could use. Past that, the caller can pass it on as it arrives."""
        if takes_input(head.method, head.path):
            return MAX_REPAIRED_BODY
        return 0 if _codec_for(head) is None or _is_too_long(head) else MAX_BODY

    def handle_at_once(self, head: Head, body: bytes | None, caller: Caller) -> GatewayResult | None:
        """None if that might wait for the store or the helper model. An async caller then has a thread `handle` it."""
        chaining = body is not None and takes_input(head.method, head.path)
        if chaining and (self._chained or is_compressed(head.encoding) or may_need_repair(body or b"")):
            return None
        outcome = self.handle(head, body, caller, waits=False)
        return None if isinstance(outcome.verdict, Awaiting) else outcome

    def handle(self, head: Head, body: bytes | None, caller: Caller, *, waits: bool = True) -> GatewayResult:
        """Serve the request or say why not. `body` is None if the caller does not hold it."""
        started, codec, plain = time.time(), _codec_for(head), self._plain(head, body)
        if client.HEADER in head.headers or client.calling.get():
            return GatewayResult(Forwarded("a call to the helper"))
        if codec is None:
            outcome = GatewayResult(Forwarded("not a request for a turn"))
            if fetches_stored(head.method, head.path, plain):
                self._note_fetch(head, caller)
        else:
            outcome, read = GatewayResult(_FAILED), b""
            if _is_too_long(head) or len(plain or b"") > MAX_BODY:
                outcome = GatewayResult(Forwarded(fixes.TOO_LARGE))
            elif plain is None:
                outcome = GatewayResult(Forwarded(fixes.UNHELD if body is None else fixes.UNPACKABLE))
            else:
                with self._failing_open(_DECIDING):
                    outcome = self._decide(codec, head, read := plain, caller, waits=waits)
            if isinstance(outcome.verdict, Awaiting):
                return outcome
            observed = ObservedCall(
                caller, codec, head.path, read, outcome.call, outcome.verdict, 0, "", "", b"", started, 0
            )
            outcome = replace(outcome, observed=observed)
            self._adviser.note(caller.agent, outcome.verdict.reason if isinstance(outcome.verdict, Forwarded) else "")
        if outcome.response is not None:
            if tee := self.tee(outcome, 200, {"content-type": outcome.response.content_type}):
                tee.add(outcome.response.content)
                tee.close()
        elif plain is not None and takes_input(head.method, head.path):
            with self._failing_open("repairing served ids, and forwarded the call as it was"):
                outcome = replace(outcome, repaired=self._chains.repaired(plain))
        return outcome

    def records(self, outcome: GatewayResult) -> bool:
        return outcome.observed is not None and self.loop.recording(outcome.observed.caller)

    def tee(
        self, outcome: GatewayResult, status: int, headers: Mapping[str, str], *, decoded: bool = False
    ) -> Tee | None:
        """What takes a copy of the response to a forwarded request, if one is wanted. `headers` ignore case."""
        if (observed := outcome.observed) is None:
            return None
        # A turn that another Wellworn served is not the model's, and so no evidence.
        elsewhere = RECORDED.lower() in headers or headers.get(HEADER.lower(), "").startswith("served;")
        recorded = not elsewhere and self.records(outcome)
        kept = outcome.response is None and status == 200 and self._may_be_named(observed)
        content_type = headers.get("content-type", "")
        encoding = "" if decoded else headers.get("content-encoding", "")

        def done(content: bytes) -> None:
            with self._failing_open("following a chain"):
                if kept:
                    self._chains.keep_forwarded(strict_json.loads(observed.request), content_type, encoding, content)
            with self._failing_open("recording a call"):
                if recorded:
                    answered = replace(observed, status=status, content_type=content_type, content_encoding=encoding)
                    self.loop.observe(replace(answered, response=content, seconds=time.time() - observed.started))

        return Tee(done) if recorded or kept else None

    def unanswered(self, outcome: GatewayResult, status: int = 0) -> None:
        """Note a forwarded request that failed, timed out or was cancelled before its response began."""
        if tee := self.tee(outcome, status, {}):
            tee.close()

    @property
    def _chained(self) -> bool:
        settings = self.loop.settings
        return settings is not None and settings.chained_responses

    def _plain(self, head: Head, body: bytes | None) -> bytes | None:
        """The body without its compression, or None. Past the limit it is cut, and still shows that it is too large."""
        if body is None or not is_compressed(head.encoding):
            return body
        limit = self.body_limit(head)
        try:
            return decompressed(body, head.encoding, limit + 1) if limit else None
        except ValueError:
            return None

    def _note_fetch(self, head: Head, caller: Caller) -> None:
        """Until other processes know of it too, it is recorded like a call."""
        self._stored.saw_naming(caller.agent)
        with self._failing_open("recording a call"):
            if self.loop.recording(caller) and not self.loop.names_stored(caller.agent):
                verdict = Forwarded(fixes.NAMES_STORED)
                self.loop.observe(
                    ObservedCall(caller, OtherApis(), head.path, b"", None, verdict, 200, "", "", b"", time.time(), 0)
                )

    def _may_be_named(self, observed: ObservedCall) -> bool:
        """Whether a later request might name this one's response, and its transcript is known."""
        call = observed.call if isinstance(observed.codec, Responses) else None
        if call is None or call.partial or not call.stored:
            return False
        return self._chained or self._stored.names(observed.caller.agent) is not False

    def _decide(self, codec: Codec, head: Head, body: bytes, caller: Caller, *, waits: bool) -> GatewayResult:
        deadline = time.monotonic() + self._budget
        decider, recording = self.loop.decider_for(caller), self.loop.recording(caller)
        # With nothing to decide, a call is still read for its record: its whole chain, and what would stop serving.
        if isinstance(decider, Forwarded) and not recording:
            return GatewayResult(decider)
        try:
            request: Json = strict_json.loads(body)
        except ValueError:
            return GatewayResult(Forwarded("the body is not JSON, or is nested too deeply"))
        try:
            call = self._read(codec, head, request)
        except WireError as error:
            return GatewayResult(Forwarded(str(error)))
        chained = isinstance(codec, Responses) and self._chained
        call = replace(call, obstacle=self._stored.obstacle(call, caller.agent, chained=chained, recording=recording))
        with self._failing_open(_DECIDING):
            verdict = _verdict(decider, call, deadline, waits=waits)
            if isinstance(verdict, Forwarded):
                return GatewayResult(verdict, None, call)
            response = codec.write(call, call.wrapped(verdict.text), verdict.calls)
            if isinstance(codec, Responses) and call.stored:  # An agent that has never named one may yet name this.
                self._chains.keep_served(request, response, lasting=chained)
            return GatewayResult(verdict, response, call)
        return GatewayResult(_FAILED, None, call)

    def _read(self, codec: Codec, head: Head, request: Json) -> ModelCall:
        harmless = settings.harmless_parameters if (settings := self.loop.settings) else frozenset()
        if isinstance(codec, Responses):
            return self._chains.read(request, harmless)
        call = codec.read(head.path, request, head.query, harmless)
        return replace(call, obstacle="a guardrail checks the call") if GUARDRAIL_HEADER in head.headers else call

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
    return (_codec_for(head) or CODECS[0]).write_error(code, message)


def _codec_for(head: Head) -> Codec | None:
    return next((codec for codec in CODECS if codec.matches(head.method, head.path)), None)


def _is_too_long(head: Head) -> bool:
    length = head.headers.get("content-length", "")
    return length.isdecimal() and (len(length) > 20 or int(length) > MAX_BODY)


def _verdict(decider: Decides | Forwarded, call: ModelCall, deadline: float, *, waits: bool) -> Verdict:
    if call.obstacle:
        return Forwarded(call.obstacle)
    if isinstance(decider, Forwarded):
        return decider
    if time.monotonic() > deadline:
        return Forwarded("reading took too long")
    verdict = decider.decide(call.conversation, call.limits, deadline=deadline)
    if isinstance(verdict, Awaiting) and waits:
        verdict = verdict.wait()
    if isinstance(verdict, Served) and (objection := call.objection(verdict.text, verdict.calls)):
        return Forwarded(objection)
    return verdict


class Adviser:
    """Threads may share it."""

    def __init__(self) -> None:
        self._reasons: dict[str, deque[str]] = {}
        self._told: dict[tuple[str, str], object] = {}

    def note(self, agent: str, reason: str) -> None:
        """The reason of a served call is empty."""
        if agent not in self._reasons and len(self._reasons) >= _MOST_AGENTS:
            return
        reasons = self._reasons.setdefault(agent, deque(maxlen=LATEST))
        reasons.append(reason)
        if (agent, reason) in self._told or not remedy_for(reason):
            return
        if (fix := fix_for(agent, tuple(reasons))) and self._told.setdefault((agent, fix.reason), fix) is fix:
            logger.warning("Wellworn: %s", fix)
