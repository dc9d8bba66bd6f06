"""All that the proxy or `wrap` needs of one workspace: what decides for a caller, and where finished calls go."""

import os
import re
import threading
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from wellworn.deciding.decision import Forwarded, Served
from wellworn.errors import StoreError
from wellworn.messages.model import Assistant, JsonObject, Result, User
from wellworn.providers.codec import NO_ANSWER, Answer, ModelCall, is_served_id, unwrapped
from wellworn.providers.compression import decompressed
from wellworn.recording.entries import Ending, FinishedCall, TrailLine, size_of
from wellworn.recording.recorder import EXIT_WAIT, Recorder
from wellworn.recording.spool import Spool
from wellworn.serving.calls import ANY_AGENT, Caller, ObservedCall
from wellworn.serving.refresh import POLL_EVERY, LiveRoutines
from wellworn.settings import Settings, find_home, in_workspace

if TYPE_CHECKING:
    from wellworn.serving.gateway import Decides
    from wellworn.serving.loading import Loaded
    from wellworn.store.database import Store

_LOCK_WAIT = 2.0

_LARGEST_ANSWER = 64 * 2**20
_ID = re.compile(rb'"id": ?"([\w-]{24,64})"')


class _WorkspaceRoutines(LiveRoutines):
    """Recording and learning take their settings from here, and so their workspace too."""

    def __init__(self, home: Path, workspace: str | None, frozen: bool, poll_every: float) -> None:
        self._workspace = workspace
        super().__init__(home, frozen=frozen, poll_every=poll_every)

    def refresh(self) -> None:
        with in_workspace(self._workspace):
            super().refresh()


class Loop:
    """Safe to share between threads, and across a fork. With `frozen`, nothing is recorded, checked or learned.

    `workspace` outranks `WELLWORN_WORKSPACE`.
    """

    def __init__(
        self, home: Path, frozen: bool = False, *, workspace: str | None = None, poll_every: float = POLL_EVERY
    ) -> None:
        self._home = home
        self._frozen = frozen
        self._routines = _WorkspaceRoutines(home, workspace, frozen, poll_every)
        self._routines.wait()
        self._recorder = Recorder(self._routines)
        self.closed = False
        if not frozen:
            self._recorder.prepare()

    @property
    def settings(self) -> Settings | None:
        """As last read, or None while they cannot be."""
        return self._routines.settings

    @property
    def dropped(self) -> int:
        """How many calls this process could not record."""
        return self._recorder.dropped

    @property
    def waiting_bytes(self) -> int:
        """Of the calls that are recorded and not yet in the store."""
        return self._recorder.waiting_bytes()

    def live_routines(self) -> list[tuple[str, str]]:
        """The agent and the name of each routine that is live in memory. Never blocks."""
        loaded = self._routines.current()
        return [key for key, standing in loaded.standings.items() if standing.live] if loaded else []

    def decider_for(self, caller: Caller) -> "Decides | Forwarded":
        """What decides for this caller now, or why nothing does. Never blocks."""
        loaded = self._routines.usable()
        settings = self.settings if isinstance(loaded, Forwarded) else loaded.settings
        if settings and (mode := caller.mode or settings.mode) != "live":
            return Forwarded(f"the mode is {mode}")
        if (settings and settings.switched_off) or not self._routines.switched_on:
            return Forwarded("serving is switched off")
        return loaded if isinstance(loaded, Forwarded) else loaded.gate(caller, checked=not self._frozen)

    def names_stored(self, agent: str) -> bool | None:
        """Whether an agent's recorded calls name stored responses, or None while that is not known. Never blocks."""
        loaded = self._routines.current()
        return loaded.who_names.get(agent) if loaded else None

    def recording(self, caller: Caller) -> bool:
        """Whether `observe` has any use for this caller's calls."""
        return not self._frozen and not self.closed

    def observe(self, observed: ObservedCall) -> None:
        """Put the call on disk. Never waits for the store, and never raises."""
        if not self._frozen:
            self._recorder.put(lambda: read_call(observed, self._routines.current()))

    def outcome(self, caller: Caller, success: bool) -> None:
        """For the calls of the caller's scope, those with its conversation id, or else its user's last conversation."""
        if not self._frozen:
            self._recorder.put(lambda: Ending(caller.agent, caller.user, caller.conversation, caller.scope, success))

    def flush(self, timeout: float = EXIT_WAIT) -> bool:
        """Wait until all that was observed is in the store. False if the time ran out, or the store fails."""
        if (loaded := self._routines.current()) and loaded.helper:
            loaded.helper.flush(timeout)
        return self._frozen or self._recorder.flush(timeout)

    def refresh(self) -> None:
        """Read the settings and the routines now, and not at the next poll."""
        self._routines.refresh()

    def start_recording(self) -> None:
        """Store what waits in the spool now, and not only after this process's first call."""
        if not self._frozen:
            self._recorder.start()

    def keep_turn(self, id: str, data: JsonObject) -> None:
        """Store a served turn that a later request may name by its id. Blocks, and may raise a `StoreError`."""
        from wellworn.history.stored_turns import keep_turn

        with self._open() as store:
            keep_turn(store, id, data)

    def kept_turn(self, id: str) -> JsonObject | None:
        """Blocks, and may raise a `StoreError`."""
        from wellworn.history.stored_turns import kept_turn

        with self._open() as store:
            return kept_turn(store, id)

    def close(self) -> None:
        self.closed = True
        self._recorder.close()
        self._routines.close()

    def _open(self) -> "Store":
        from wellworn.store.database import Store

        if (settings := self.settings) is None:
            raise StoreError(f"The store of {self._home} cannot be opened while its settings cannot be read.")
        return Store.open(settings, timeout=_LOCK_WAIT)


_shared: dict[Path, Loop] = {}
_sharing = threading.Lock()


def shared_loop(home: Path) -> Loop:
    """The one `Loop` of this home in this process, after its first attempt to load."""
    with _sharing:
        if home not in _shared or _shared[home].closed:
            _shared[home] = Loop(home)
        return _shared[home]


def store_waiting(settings: Settings) -> bool:
    """Have the calls in the store that any process has recorded in this home, before the history is read.

    False if some still wait, because the store fails or stays locked.
    """
    if (loop := _shared.get(settings.home)) and not loop.closed:
        loop.flush()
    if not Spool(settings).names():
        return True
    with closing(_WorkspaceRoutines(settings.home, settings.workspace, False, POLL_EVERY)) as routines:
        routines.wait()
        with closing(Recorder(routines)) as recorder:
            return recorder.flush(patient=True)


def report_everywhere(user: str | None, conversation: str | None, success: bool) -> None:
    """An outcome that names no home and no agent: it goes to each home in use here, or else to the default one."""
    for loop in [loop for loop in list(_shared.values()) if not loop.closed] or [shared_loop(find_home(None))]:
        loop.outcome(Caller(ANY_AGENT, user, conversation), success)


def _after_fork_in_child() -> None:
    global _sharing
    _sharing = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)


# A call, read into what is recorded of it. The caller waits for this, so it does no more than it must. No I/O.


def read_call(observed: ObservedCall, loaded: "Loaded | None") -> FinishedCall:
    caller, verdict = observed.caller, observed.verdict
    call, answer = observed.call, _read_answer(observed)
    line = TrailLine(
        at=datetime.fromtimestamp(observed.started, UTC),
        agent=caller.agent,
        user_group=caller.user,
        scope=caller.scope,
        api=observed.codec.name,
        model=(call and call.conversation.model) or answer.model,
        kind="forwarded",
        reason="" if isinstance(verdict, Served) else verdict.reason,
        status=observed.status,
        seconds=observed.seconds,
        answer_size=size_of(answer.turn),
    )
    seen = FinishedCall(line)
    if isinstance(verdict, Served):
        line.kind, line.routine = "served", verdict.routine
        line.reason = (
            f"calls {', '.join(dict.fromkeys(name for name, _ in verdict.calls))}" if verdict.calls else "replies"
        )
        seen.served_ids = sorted(set(filter(is_served_id, map(bytes.decode, _ID.findall(observed.response)))))
    elif usage := answer.usage:
        line.input_tokens, line.output_tokens = usage.input, usage.output
        line.cached_tokens, line.written_tokens = usage.cache_read + usage.cache_write, usage.cache_write
    if call is None:
        return seen

    request = call.conversation
    if not call.partial:
        line.request_size = size_of(*request.tools, *request.messages)
    if answer.complete and not call.partial and any(isinstance(one, User) for one in request.messages):
        turn = unwrapped(answer.turn, call.reply_field)
        messages = (*request.messages, replace(turn, served=turn.served or isinstance(verdict, Served)))
        seen.conversation = replace(request, messages=messages, id=caller.conversation, group=caller.user)
    elif not call.partial and any(isinstance(one, Assistant) for one in request.messages):
        seen.unanswered = replace(request, tools=(), id=caller.conversation, group=caller.user)
    if loaded:
        _relate(seen, observed, call, loaded)
    return seen


def _relate(seen: FinishedCall, observed: ObservedCall, call: ModelCall, loaded: "Loaded") -> None:
    """Add what the call has to do with the routines in service."""
    # Both are slow to import, and have been by the time that routines are loaded.
    from wellworn.recording.spot_checks import proposal_of
    from wellworn.serving.loading import Withheld

    line, verdict, request = seen.line, observed.verdict, call.conversation
    standings = {name: one for (agent, name), one in loaded.standings.items() if agent == line.agent}
    mode = observed.caller.mode or loaded.settings.mode
    if isinstance(verdict, Withheld):
        line.routine = verdict.answer.routine
        if verdict.change:
            seen.changes.append((line.routine, verdict.version, verdict.change))
        else:
            line.kind, seen.ready = "spot check", (line.routine, verdict.version)
        if verdict.purpose == "spot check":
            seen.checks.append((line.routine, verdict.version, proposal_of(verdict.answer, request.tools), True))
    elif not isinstance(verdict, Served) and mode != "record" and not call.obstacle and seen.conversation:
        seen.all_in_shadow = mode == "shadow"
        seen.shadowed = call if seen.all_in_shadow or line.agent in loaded.shadows else None
    if line.kind != "forwarded":
        standing = standings.get(line.routine or "")
        line.worth = standing.worth if standing else 1.0
        if standing and isinstance(verdict, Served):
            seen.ready = verdict.routine, standing.version
    if not isinstance(verdict, Served):
        turns = sum(one.turns + 1 for one in standings.values())
        extra = sum(one.error * (one.turns + 1) for one in standings.values()) / max(turns, 1)
        results = (one for one in request.messages if isinstance(one, Result) and is_served_id(one.call_id))
        line.extra_size = extra and extra * size_of(*results)


def _read_answer(observed: ObservedCall) -> Answer:
    try:
        content = decompressed(observed.response, observed.content_encoding, _LARGEST_ANSWER)
    except ValueError:
        return NO_ANSWER
    return (
        observed.codec.read_answer(observed.content_type, content) if content and observed.status == 200 else NO_ANSWER
    )
