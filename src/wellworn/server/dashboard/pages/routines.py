"""Routines: the list, one with its proof and versions, and a person's word on it."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Literal

from sqlalchemy import func, select

from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.deciding.situation import Situation
from wellworn.errors import HistoryError, LibraryError
from wellworn.history.history import History
from wellworn.learning.wishes import Wish, same_call
from wellworn.library import switch
from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, Call, Conversation, Message, User
from wellworn.proving.customer import Customer
from wellworn.routines.guards import Guarded
from wellworn.routines.model import called_tools
from wellworn.routines.moves import ReadBack
from wellworn.server.dashboard import guard_features, routine_flow
from wellworn.server.dashboard.filters import sentence
from wellworn.server.dashboard.visit import ChangedError, FormResult, PageView, Visit, stamp, url
from wellworn.server.dashboard.waiting import Listed
from wellworn.serving.trial import RoutineTrial, TrialEvent, TriedRoutine, TurnDecision, routines_to_try, script_of
from wellworn.settings import Settings
from wellworn.store.database import Store
from wellworn.store.tables import routines, trail

MOST = 3

_PATIENCE = 1.5
"""Seconds of this thread's work after which no further conversation is tried."""
_LEAD_IN = 3
_LONGEST = 40

_ORDER = ("suspended", "live", "shadow", "proposed", "retired")
_RECENT = 200
"""The conversations in which examples are looked for."""
_RECENT_RESULTS = 1000
_MOST_EVENTS = 200


@dataclass(frozen=True, slots=True)
class PlayedExample:
    conversation: int
    lead_in: Sequence[Message]
    """The last of what was really said before."""
    looked_up: Sequence[str]
    """The tools that the agent had called since then."""
    events: Sequence[TrialEvent]
    agent_did: Assistant
    """The recorded call that the routine's last one stands for, or else the turn that it would have taken."""
    same: bool | None
    """Whether the routine came to that very call. None where words are compared, which is for the reader."""


def examples_of(
    guarded: Guarded, conversations: Sequence[tuple[int, Conversation]], settings: Settings
) -> tuple[list[PlayedExample], int]:
    """The latest in which it starts, and how many were tried. Those in which the agent made its last call go first."""
    goal = called_tools(guarded.routine)[-1:]
    decider, deadline = Decider([guarded], settings.effects), time.thread_time() + _PATIENCE
    trial = RoutineTrial([TriedRoutine(guarded, "live")], settings)
    found: list[PlayedExample] = []
    tried = 0
    for number, conversation in sorted(conversations, key=lambda one: (not _next_call(one[1].messages, goal), -one[0])):
        if len(found) == MOST or time.thread_time() > deadline:
            break
        tried += 1
        if (at := _start(decider, conversation, settings)) is not None:
            found.append(_played(trial, guarded, number, conversation, at))
    return found, tried


def _start(decider: Decider, conversation: Conversation, settings: Settings) -> int | None:
    situation = Situation((), conversation.tools, settings.effects)
    for at, message in enumerate(conversation.messages):
        if isinstance(message, Assistant) and situation.requests and isinstance(decider.decide_in(situation), Served):
            return at
        situation = situation.then(message)
    return None


def _played(trial: RoutineTrial, guarded: Guarded, number: int, conversation: Conversation, at: int) -> PlayedExample:
    before, turn = conversation.messages[:at], conversation.messages[at]
    assert isinstance(turn, Assistant)
    wanted = _next_call(conversation.messages[at:], called_tools(guarded.routine)[-1:])
    player = _StandIn(Customer(Wish(guarded.routine, wanted), str(number)) if wanted else None)
    events = list(player.following(trial.go_on(player, conversation, before)))
    served = (one.verdict for one in events if isinstance(one, TurnDecision) and isinstance(one.verdict, Served))
    made = [Call("", *call) for verdict in served for call in verdict.calls if wanted and call[0] == wanted.name]
    spoken = [one for one in before if isinstance(one, User | Assistant) and one.text]
    since = list(takewhile(lambda one: not isinstance(one, User), reversed(before)))[::-1]
    tools = dict.fromkeys(call.name for one in since if isinstance(one, Assistant) for call in one.calls)
    same = any(same_call(wanted, one) for one in made) if wanted and made else None
    return PlayedExample(
        number, spoken[-_LEAD_IN:], list(tools), events, Assistant(calls=(wanted,)) if wanted else turn, same
    )


def _next_call(messages: Sequence[Message], tools: Sequence[str]) -> Call | None:
    turns = (one for one in messages if isinstance(one, Assistant))
    return next((call for turn in turns for call in turn.calls if call.name in tools), None)


class _StandIn:
    """A `Player` who answers the routine's own questions as the proof's customer does, and says nothing else."""

    def __init__(self, customer: Customer | None) -> None:
        self._customer = customer
        self._last: Served | None = None

    def following(self, events: Iterator[TrialEvent]) -> Iterator[TrialEvent]:
        """Up to the turn that goes back to the model."""
        for event in islice(events, _LONGEST):
            yield event
            if isinstance(event, TurnDecision):
                if not isinstance(event.verdict, Served):
                    return
                self._last = event.verdict

    def customer(self) -> str | None:
        if self._customer is None or self._last is None or (asked := self._last.asks) is None:
            return None
        return self._customer.yes() if isinstance(asked, ReadBack) else self._customer.answer(asked)

    def model(self, messages: Sequence[Message]) -> Assistant | None:
        return None

    def result(self, call: Call, *, known: bool) -> str | None:
        return None


def index(visit: Visit) -> PageView:
    store = visit.store
    with store.read() as connection:
        agents = connection.scalars(select(routines.c.agent).distinct().where(routines.c.workspace == store.workspace))
        libraries = [Library(store, agent) for agent in agents]
    found = [Listed.of(library, entry) for library in libraries for entry in library.list()]
    found.sort(key=lambda one: (_ORDER.index(one.entry.state), -(one.entry.proof.saved if one.entry.proof else 0)))
    about = (visit.agent, visit.text("routine"))
    values = {
        "routines": found,
        "states": Counter(one.entry.state for one in found),
        "several": len(libraries) > 1,
        "served": _served(store),
        "held_back": _held_back(store),
        "about": next((one.entry for one in found if (one.agent, one.entry.name) == about), None),
    }
    return PageView("routines.html", values)


def show(visit: Visit) -> PageView:
    library, name, settings = Library(visit.store, visit.agent), visit.text("name"), visit.store.settings
    entry, versions = library.get(name, visit.number("version")), library.versions(name)
    others = [one.version for one in versions if one.version != entry.version]
    current = next(one for one in versions if one.current)
    # By default what came before it or, for a version that is not current, what it would replace.
    earlier = max((one for one in others if one < entry.version), default=min(others, default=None))
    against = visit.number("against") or (earlier if entry.current else current.version)
    span = sorted((against, entry.version)) if against else None
    values = {
        "one": Listed.of(library, entry),
        "held_back": _held_back(visit.store),
        "versions": versions,
        "current": current.version,
        "seen": _seen(current),
        "others": others,
        "against": against,
        "span": span,
        "diff": library.diff(name, *span) if span else "",
        "events": library.events(name)[::-1],
        "max_error": settings.max_error,
    }
    return PageView("routine.html", values | _explained(visit, entry))


def try_(visit: Visit) -> PageView:
    """What `wellworn routines try` does. It is posted, so that what was typed stays out of addresses and logs."""
    store, library = visit.store, Library(visit.store, visit.agent)
    entry, typed = library.get(visit.text("name"), visit.number("version")), visit.text("script")
    if entry.guarded is None:
        raise LibraryError(f"{entry.name} no longer loads, so it cannot be tried.")
    routines = routines_to_try(library.list(), TriedRoutine.of(entry, entry.guarded))
    trial = RoutineTrial(routines, store.settings, History(store, visit.agent), entry.name, _RECENT_RESULTS)
    values = {"one": Listed.of(library, entry), "script": typed, "events": [], "problem": "", "most": _MOST_EVENTS}
    try:
        script = script_of(typed, "The conversation")
    except HistoryError as error:
        return PageView("trial.html", values | {"problem": str(error)})
    return PageView("trial.html", values | {"events": list(islice(trial.play(script, script.start), _MOST_EVENTS))})


def promote(visit: Visit) -> FormResult:
    library, entry = _as_seen(visit)
    to: Literal["live", "shadow"] = "shadow" if visit.text("to") == "shadow" else "live"
    if to == "live" and (doubt := _unproved_write(library, entry)):
        visit.ask_first(f"Let {entry.name} write without a proof?", doubt, "Promote it all the same")
    library.promote(entry.name, to, by=visit.by, reason=visit.text("reason"), seen=entry)
    return _done(visit)


def suspend(visit: Visit) -> FormResult:
    # Whichever version it is by now: stopping must never be refused.
    library, name = Library(visit.store, visit.agent), visit.text("name")
    if (entry := library.get(name)).state != "suspended" or entry.decided_by != "person":
        library.suspend(name, by=visit.by, reason=visit.text("reason"))
    return (
        FormResult(url("routines", routine=name, agent=visit.agent)) if visit.text("back") == "list" else _done(visit)
    )


def rollback(visit: Visit) -> FormResult:
    library, entry = _as_seen(visit)
    wanted, state = library.state_if_restored(entry.name, visit.number("version"))
    doubt = _unproved_write(library, wanted)
    if state == "live" and (entry.state != "live" or doubt):
        after = f"{entry.name} is {entry.state} now. Version {wanted.version} comes back live, and is served at once."
        visit.ask_first(f"Make version {wanted.version} live?", f"{after} {doubt}".strip(), "Roll back and go live")
    library.rollback(entry.name, wanted.version, by=visit.by, reason=visit.text("reason"), seen=entry)
    return _done(visit)


def _explained(visit: Visit, entry: Entry) -> dict[str, object]:
    """What the routine will do, for whoever signs it off."""
    if entry.guarded is None:
        return {"flow": None}
    routine, settings, history = entry.guarded.routine, visit.store.settings, History(visit.store, visit.agent)
    recent = list(history.conversations(after=history.before_latest(_RECENT))) if routine.when else []
    said = (one.text for _, talk in recent for one in talk.messages if isinstance(one, User | Assistant))
    examples, tried = examples_of(entry.guarded, recent, settings)
    return {
        "start": routine_flow.start(routine),
        "what_it_does": routine_flow.what_it_does(routine, settings.effects),
        "examples": examples,
        "tried": tried,
        "flow": routine_flow.of(routine, settings.effects),
        "guards": guard_features.explain(entry.guards, said) if entry.guards else [],
    }


def _unproved_write(library: Library, entry: Entry) -> str:
    if not Listed.of(library, entry).writes or (entry.proof and entry.proof.passed):
        return ""
    found = f"Its proof failed. {sentence(entry.proof.reason)}" if entry.proof else "It has no proof."
    return f"It makes changes in your systems, in the agent's name. {found}"


def _as_seen(visit: Visit) -> tuple[Library, Entry]:
    """A person's word is for the version that they read, in the state that they saw."""
    library = Library(visit.store, visit.agent)
    entry = library.get(visit.text("name"))
    if entry.version != visit.number("current"):
        raise ChangedError(f"{entry.name} has changed to version {entry.version} since the page was loaded.")
    visit.expect(_seen(entry), f"The state of {entry.name} has changed")
    return library, entry


def _seen(entry: Entry) -> str:
    return stamp(entry.version, entry.state, entry.reason)


def _done(visit: Visit) -> FormResult:
    return FormResult(url("routines", visit.text("name"), agent=visit.agent))


def _held_back(store: Store) -> str:
    """Why not even a live routine is served, if that is so."""
    with store.read() as connection:
        if not switch.is_on(connection, store.workspace):
            return "serving is switched off"
    return "" if store.settings.mode == "live" else f"the mode in the settings is “{store.settings.mode}”"


def _served(store: Store) -> dict[tuple[str, str], int]:
    line = trail.c
    query = select(line.agent, line.routine, func.count()).where(
        line.workspace == store.workspace, line.kind == "served"
    )
    with store.read() as connection:
        return {(agent, name): n for agent, name, n in connection.execute(query.group_by(line.agent, line.routine))}
