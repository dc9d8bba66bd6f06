"""Routines: the list, one with its proof and versions, and a person's word on it."""

from collections import Counter
from itertools import islice
from typing import Literal

from sqlalchemy import func, select

from wellworn.errors import HistoryError, LibraryError
from wellworn.history.history import History
from wellworn.library import switch
from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, User
from wellworn.server.dashboard import flow, outline, signs
from wellworn.server.dashboard.examples import examples_of
from wellworn.server.dashboard.filters import sentence
from wellworn.server.dashboard.visit import ChangedError, Done, View, Visit, stamp, url
from wellworn.server.dashboard.waiting import Listed
from wellworn.serving.scripts import script_of
from wellworn.serving.trial import Entrant, Trial, entrants_of
from wellworn.store.database import Store
from wellworn.store.tables import routines, trail

_ORDER = ("suspended", "live", "shadow", "proposed", "retired")
_RECENT = 200
"""The conversations in which examples are looked for."""
_RECENT_RESULTS = 1000
_MOST_EVENTS = 200


def index(visit: Visit) -> View:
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
    return View("routines.html", values)


def show(visit: Visit) -> View:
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
    return View("routine.html", values | _explained(visit, entry))


def try_(visit: Visit) -> View:
    """What `wellworn routines try` does. It is posted, so that what was typed stays out of addresses and logs."""
    store, library = visit.store, Library(visit.store, visit.agent)
    entry, typed = library.get(visit.text("name"), visit.number("version")), visit.text("script")
    if entry.guarded is None:
        raise LibraryError(f"{entry.name} no longer loads, so it cannot be tried.")
    entrants = entrants_of(library.list(), Entrant(entry.guarded, entry.state))
    trial = Trial(entrants, store.settings, History(store, visit.agent), entry.name, _RECENT_RESULTS)
    values = {"one": Listed.of(library, entry), "script": typed, "events": [], "problem": "", "most": _MOST_EVENTS}
    try:
        script = script_of(typed, "The conversation")
    except HistoryError as error:
        return View("trial.html", values | {"problem": str(error)})
    return View("trial.html", values | {"events": list(islice(trial.play(script, script.start), _MOST_EVENTS))})


def promote(visit: Visit) -> Done:
    library, entry = _as_seen(visit)
    to: Literal["live", "shadow"] = "shadow" if visit.text("to") == "shadow" else "live"
    if to == "live" and (doubt := _unproved_write(library, entry)):
        visit.ask_first(f"Let {entry.name} write without a proof?", doubt, "Promote it all the same")
    library.promote(entry.name, to, by=visit.by, reason=visit.text("reason"), seen=entry)
    return _done(visit)


def suspend(visit: Visit) -> Done:
    # Whichever version it is by now: stopping must never be refused.
    library, name = Library(visit.store, visit.agent), visit.text("name")
    if (entry := library.get(name)).state != "suspended" or entry.decided_by != "person":
        library.suspend(name, by=visit.by, reason=visit.text("reason"))
    return Done(url("routines", routine=name, agent=visit.agent)) if visit.text("back") == "list" else _done(visit)


def rollback(visit: Visit) -> Done:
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
        "start": outline.start(routine),
        "deeds": outline.deeds(routine, settings.effects),
        "examples": examples,
        "tried": tried,
        "flow": flow.of(routine, settings.effects),
        "guards": signs.explain(entry.guards, said) if entry.guards else [],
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


def _done(visit: Visit) -> Done:
    return Done(url("routines", visit.text("name"), agent=visit.agent))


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
