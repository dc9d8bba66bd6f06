"""Whether to serve a call whose response the provider would have stored. It can never give back a served one."""

import re
from typing import Protocol

from wellworn.providers.codec import ModelCall
from wellworn.recording.fixes import MAY_NAME_STORED, NAMES_STORED, NO_EVIDENCE
from wellworn.settings import Settings

_ONE_STORED = re.compile(r"/(?:responses|chat/completions)/(?!(?:compact|input_tokens)$)[^/]+(?:/[a-z_]+)?$")
_PREVIOUS = re.compile(rb'"previous_response_id"\s*:\s*"')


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
