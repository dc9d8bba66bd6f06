"""What the proof of a model's draft must allow for: the users that the model was shown, and guards of its own."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace

from wellworn.deciding.matter import goals_of
from wellworn.learning.episodes import Episode
from wellworn.learning.written_guards import WrittenGuards
from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.proving.examination import Fixed
from wellworn.proving.folds import split
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Routine
from wellworn.store import notes
from wellworn.store.database import Store


def shown_users(
    store: Store, agent: str, name: str, episodes: Sequence[Episode], adding: Collection[str] = ()
) -> frozenset[str]:
    """The groups that were ever set aside for whoever drafts this routine. They are kept as conversations' numbers."""
    note = f"shown {json.dumps([agent, name])}"
    with store.write() if adding else store.read() as connection:
        numbers = set(json.loads(notes.read(connection, store.workspace, note) or "[]"))
        if adding:
            numbers.update(one.number for one in episodes if one.group in adding)
            notes.write(connection, store.workspace, note, json.dumps(sorted(numbers)))
    return frozenset(one.group for one in episodes if one.number in numbers)


def cross_guarded(routine: Routine, episodes: Sequence[Episode], guards: WrittenGuards) -> dict[str, Guarded]:
    """For each group, the routine with guards that were learned without it."""
    found: dict[str, Guarded] = {}
    for part in split(episodes):
        groups = {one.group for one in part}
        found |= dict.fromkeys(groups, guards.fit(routine, [one for one in episodes if one.group not in groups]))
    return found


def as_fixed(store: Store, agent: str, entry: Entry, episodes: Sequence[Episode]) -> Fixed:
    """A routine that is proved as it stands. A person's edit that has a draft's guards is tried as that is."""
    assert entry.guarded is not None
    fixed, routine = Fixed(entry.guarded, entry.learned_through), entry.guarded.routine
    shown, versions = shown_users(store, agent, entry.name, episodes), Library(store, agent).versions(entry.name)
    if not any(one.origin == "drafted" and one.guards == entry.guards for one in versions):
        return replace(fixed, shown=shown)
    seen = [one for one in episodes if one.number <= entry.learned_through]
    goals = goals_of(routine, episodes[-1].whole)[0]
    refitted = cross_guarded(routine, seen, WrittenGuards(seen, goals[-1])) if goals else {}
    return replace(fixed, shown=shown, refitted=refitted)
