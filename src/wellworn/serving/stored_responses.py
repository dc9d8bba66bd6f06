"""Responses that name earlier ones by id, of which the provider has never seen those that were served.

A kept turn is `{"previous": id or null, "input": items, "output": items}`: what one request added to the chain.
"""

import json
import logging
import re
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from wellworn.errors import WellwornError
from wellworn.messages.model import Json, JsonObject
from wellworn.providers.codec import MARK, Body, Harmless, ModelCall, is_served_id
from wellworn.providers.compression import decompressed
from wellworn.providers.events import encode
from wellworn.providers.fields import objects
from wellworn.providers.responses import input_items, kind_of, read_request, read_response
from wellworn.recording.fixes import MAY_NAME_STORED, NAMES_STORED, NO_EVIDENCE
from wellworn.settings import Settings

logger = logging.getLogger("wellworn")

LONGEST_CHAIN = 1000
_MEMORY = 32 * 2**20
_LARGEST_ANSWER = 8 * 2**20
_TAKE_INPUT = ("/responses", "/responses/compact", "/responses/input_tokens")

_ONE_STORED = re.compile(r"/(?:responses|chat/completions)/(?!(?:compact|input_tokens)$)[^/]+(?:/[a-z_]+)?$")
_PREVIOUS = re.compile(rb'"previous_response_id"\s*:\s*"')


class KeepsTurns(Protocol):
    def keep_turn(self, id: str, data: JsonObject) -> None: ...

    def kept_turn(self, id: str) -> JsonObject | None: ...


def takes_input(method: str, path: str) -> bool:
    """Whether served ids might come back in this request."""
    return method == "POST" and path.endswith(_TAKE_INPUT)


def may_need_repair(body: bytes) -> bool:
    return MARK.encode() in body


class Chains:
    """The latest turns and items in memory, and served turns that must last in a store, which methods may wait for."""

    def __init__(self, store: KeepsTurns) -> None:
        self._store = store
        self._recent: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def read(self, request: Json, harmless: Harmless) -> ModelCall:
        """The request with its whole transcript, if every earlier turn and item that it names was kept."""
        call = read_request(request, harmless)
        if not call.names_stored:
            return call
        previous, items = self._unroll(request, lambda _: True)
        call = read_request(request | {"previous_response_id": previous, "input": items}, harmless)
        echoed = call.particulars["echoed"] | {"previous_response_id": request.get("previous_response_id")}
        return replace(call, names_stored=True, particulars=call.particulars | {"echoed": echoed})

    def keep_served(self, request: JsonObject, answer: Body, *, lasting: bool) -> None:
        """With `lasting`, returns once the turn is stored, and raises StoreError if it is not."""
        response = read_response(answer.content_type, answer.content)
        turn = _turn(request, response)
        if lasting:
            self._store.keep_turn(response["id"], turn)
        self._remember(response["id"], turn)

    def keep_forwarded(self, request: JsonObject, content_type: str, encoding: str, content: bytes) -> None:
        """In memory only. The provider has this turn, so losing it merely means that the chain is forwarded."""
        with suppress(ValueError):
            response = read_response(content_type, decompressed(content, encoding, _LARGEST_ANSWER))
            if response.get("status") == "completed" and isinstance(response_id := response.get("id"), str):
                for item, _ in objects(response.get("output"), "output"):
                    if isinstance(item.get("id"), str):  # Unlike a served item's, this id does not show its response.
                        self._remember(item["id"], {"type": "reasoning"} if kind_of(item) == "reasoning" else item)
                self._remember(response_id, _turn(request, response))

    def repaired(self, body: bytes) -> bytes | None:
        """The body in a form that the provider accepts, or None if it needs no change or is beyond repair."""
        if not may_need_repair(body):
            return None
        try:
            request = json.loads(body)  # The lenient parser: what the provider might take must be repaired.
            given = _given(request)
        except (ValueError, RecursionError, AttributeError):
            return None
        previous, items = self._unroll(request, is_served_id)
        items = list(map(_without_served_id, items))
        if (previous, items) == (request.get("previous_response_id"), given):
            return None
        request |= {"previous_response_id": previous, "input": items}
        if previous is None:
            del request["previous_response_id"]
        return encode(request)

    def _unroll(self, request: JsonObject, wanted: Callable[[str], bool]) -> tuple[Json, list[Json]]:
        """The request's input after the wanted turns that lead up to it, and the id that comes before those."""
        previous = request.get("previous_response_id")
        stretches = [_given(request)]
        while isinstance(previous, str) and wanted(previous) and len(stretches) <= LONGEST_CHAIN:
            if "previous" not in (turn := self._find(previous) or {}):
                break
            stretches.append([*turn["input"], *turn["output"]])
            previous = turn["previous"]
        return previous, [self._dereferenced(item, wanted) for stretch in reversed(stretches) for item in stretch]

    def _dereferenced(self, item: Json, wanted: Callable[[str], bool]) -> Json:
        if not _has_id(item, wanted) or kind_of(item) != "item_reference":
            return item
        if not is_served_id(item["id"]):
            return self._find(item["id"]) or item
        turn = self._find(f"resp_{item['id'][-24:]}")
        return next((each for each in (turn["output"] if turn else ()) if each["id"] == item["id"]), item)

    def _find(self, response_id: str) -> JsonObject | None:
        if recent := self._recent.get(response_id):
            return dict(json.loads(recent))
        if not is_served_id(response_id):
            return None
        try:
            turn = self._store.kept_turn(response_id)
        except WellwornError as error:
            logger.warning("Wellworn cannot read an earlier response of a chain: %s", error)
            return None
        if turn is not None:
            self._remember(response_id, turn)
        return turn

    def _remember(self, response_id: str, turn: JsonObject) -> None:
        written = encode(turn)
        if self._lock.acquire(timeout=0.05):  # A forked child may have inherited it held.
            try:
                self._size += len(written) - len(self._recent.pop(response_id, b""))
                self._recent[response_id] = written
                while self._size > _MEMORY:
                    self._size -= len(self._recent.popitem(last=False)[1])
            finally:
                self._lock.release()


def _given(request: JsonObject) -> list[Json]:
    return input_items(request) if request.get("input") is not None else []


def _turn(request: JsonObject, response: JsonObject) -> JsonObject:
    output = [item for item in response["output"] if isinstance(item, dict) and item.get("type") != "reasoning"]
    return {"previous": request.get("previous_response_id"), "input": _given(request), "output": output}


def _has_id(item: Json, wanted: Callable[[str], bool]) -> bool:
    return isinstance(item, dict) and isinstance(item.get("id"), str) and wanted(item["id"])


def _without_served_id(item: Json) -> Json:
    """The provider looks up any item that has an id, and takes one without as the application's own."""
    if not _has_id(item, is_served_id) or kind_of(item) == "item_reference":
        return item
    match item:
        case {"role": "assistant", "content": [{"type": "output_text", "text": str(text)}]}:
            # By the API's types, only this plain form of a message may go without an id.
            return {"type": "message", "role": "assistant", "content": text}
    return {name: value for name, value in item.items() if name != "id" and value is not None}


# Whether to serve a call whose response the provider would have stored. It can never give back a served one.


class KnowsAgents(Protocol):
    @property
    def settings(self) -> Settings | None: ...

    def names_stored(self, agent: str) -> bool | None: ...


def fetches_stored(method: str, path: str, body: bytes | None) -> bool:
    """Whether a request that is not for a turn reads, lists, changes or compacts stored responses."""
    if method == "OPTIONS":
        return False
    if path.endswith(("/responses/compact", "/responses/input_tokens")):
        return _PREVIOUS.search(body or b"") is not None
    return _ONE_STORED.search(path) is not None or (method == "GET" and path.endswith("/chat/completions"))


class StoredResponses:
    """What the store knows of each agent, and what this process has seen since."""

    def __init__(self, loop: KnowsAgents) -> None:
        self._loop = loop
        self._seen_naming: set[str] = set()

    def names(self, agent: str) -> bool | None:
        """None while it is not known."""
        return agent in self._seen_naming or self._loop.names_stored(agent)

    def saw_naming(self, agent: str) -> None:
        self._seen_naming.add(agent)

    def obstacle(self, call: ModelCall, agent: str, *, chained: bool, recording: bool) -> str | None:
        """The call's own, or the one that storing makes. The recorder counts the evidence by these reasons."""
        if call.names_stored and not chained:
            self.saw_naming(agent)
            return NAMES_STORED
        if call.obstacle or not call.stored:
            return call.obstacle
        forced = settings.serve_stored if (settings := self._loop.settings) else None
        if forced is False:
            return "the response would be stored, and serve_stored is false"
        if forced or chained:
            return None
        if (names := self.names(agent)) is None:
            return MAY_NAME_STORED if recording else NO_EVIDENCE
        return NAMES_STORED if names else None
