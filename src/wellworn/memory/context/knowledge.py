"""The layers that a query searches: sources, facts, past conversations, skills and routines."""

from collections.abc import Iterator, Sequence

from wellworn.language.words import Text, name_words
from wellworn.library.library import Library
from wellworn.memory.context.model import Found
from wellworn.memory.facts import Recalled
from wellworn.memory.memory import Memory
from wellworn.memory.skills.model import Skill

_FACTS, _PREFERENCES, _TURNS, _ROUTINES = 20, 5, 5, 5


def recalled(memory: Memory, query: str) -> list[Recalled]:
    """What bears on the query, then the user's latest preferences, which hold whatever is asked."""
    found = memory.recall(query, _FACTS) if query else []
    if memory.user is not None:
        known = {one.fact.id for one in found if one.fact}
        preferences = [fact for fact in memory.list(scope="user", limit=200).facts if fact.kind == "preference"]
        for fact in preferences[:_PREFERENCES]:
            if fact.id not in known:
                # Recall has the last word, since it lets a source or a narrower scope overrule a fact.
                found += [one for one in memory.recall(fact.text, 1) if one.fact and one.fact.kind == "preference"]
    return found


def facts(found: Sequence[Recalled]) -> Iterator[Found]:
    for fact in (one.fact for one in found if one.fact):
        doubt = f", confidence {fact.confidence:g}" if fact.confidence < 1 else ""
        heard = f", from {fact.source}" if fact.source else ""
        yield Found(f"fact {fact.id}, {fact.scope}, {fact.created:%Y-%m-%d}{doubt}{heard}", fact.text)


def corrections(found: Sequence[Recalled]) -> Iterator[Found]:
    """What a source says where it has just overruled a fact."""
    return (Found(one.source or "", one.text) for one in found if one.fact is None)


def conversations(memory: Memory, query: str) -> Iterator[Found]:
    for turn in memory.search(query, _TURNS) if query else ():
        origin = ", ".join(filter(None, (turn.source, turn.time))) or "an earlier conversation"
        yield Found(origin, f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text)


def skills(found: Sequence[Skill]) -> Iterator[Found]:
    for skill in found:
        known = skill.successes + skill.failures
        record = f" It succeeded in {skill.successes} of {known} uses." if known else ""
        yield Found(f"{skill.name}, version {skill.version}", skill.description + record)


def instructions(found: Sequence[Skill]) -> Iterator[Found]:
    """Of the best skill alone: an agent cannot follow several at once."""
    return (Found(f"{skill.name}, version {skill.version}", skill.instructions) for skill in found[:1])


def routines(library: Library, query: str) -> Iterator[Found]:
    """The live routines that share words with the query."""
    asked, scored = Text(query).content, []
    for entry in library.list() if asked else ():
        if entry.state == "live" and (routine := entry.routine):
            about = [*name_words(entry.name), routine.description, *(routine.when.examples if routine.when else ())]
            inputs = ", ".join(f"{name}: {given.type}" for name, given in routine.inputs.items())
            found = Found(f"{entry.name}, version {entry.version}", f"{entry.name}({inputs}) {routine.description}")
            scored.append((len(asked & Text(" ".join(about)).content), found))
    return (found for score, found in sorted(scored, key=lambda pair: -pair[0])[:_ROUTINES] if score)
