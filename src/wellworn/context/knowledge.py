"""The layers that a query searches: sources, facts, past conversations, skills and routines."""

import re
from collections.abc import Iterable, Iterator, Sequence

from wellworn.context.model import Found
from wellworn.language.words import Text, name_words
from wellworn.library.library import Library
from wellworn.memory import topics, transcripts
from wellworn.memory.facts import Fact, Recalled
from wellworn.memory.ledger.ledger import ENDING
from wellworn.memory.memory import Memory
from wellworn.memory.understanding.claims import ASSISTING, claim
from wellworn.memory.understanding.voice import sentences_of
from wellworn.skills.model import Skill
from wellworn.store.database import Store

_FACTS, _PREFERENCES, _TURNS, _ROUTINES = 20, 10, 5, 5
_LOOKED_THROUGH = 500
_BESIDE_THE_BEST = 0.6
"""All that a person says of themselves is a little alike, so what scores below this share of the best is left out."""
_TASTE = re.compile(
    r"^(?!.*\byour?\b).*\b(?:love|like|enjoy|adore|hate|dislike|stand|fan|favou?rite|keen|obsessed)s?\b"
)


def recalled(memory: Memory, query: str) -> list[Recalled]:
    """What bears on the query, then the user's latest standing preferences, which hold whatever is asked."""
    found = memory.recall(query, _FACTS) if query else []
    least = _BESIDE_THE_BEST * max((one.score for one in found), default=0)
    found = [one for one in found if one.score >= least]
    if memory.user is not None:
        known = {one.fact.id for one in found if one.fact}
        theirs = (
            fact for scope in ("thread", "user") for fact in memory.list(scope=scope, limit=_LOOKED_THROUGH).facts
        )
        for fact in sorted(filter(_stands, theirs), key=lambda fact: fact.said, reverse=True)[:_PREFERENCES]:
            if fact.id not in known:
                # Recall has the last word, since it lets a source or a narrower scope overrule a fact.
                found += [one for one in memory.recall(fact.text, 1) if one.fact and one.fact.kind == "preference"]
    return found


def _stands(fact: Fact) -> bool:
    """A taste for olives bears only on some requests. One for short answers bears on all."""
    if fact.kind != "preference":
        return False
    return not _TASTE.search(topics.plain(fact.text)) or bool(claim(fact.text).attributes(0.5) & ASSISTING)


def facts(found: Sequence[Recalled]) -> Iterator[Found]:
    for fact in (one.fact for one in found if one.fact):
        doubt = f", confidence {fact.confidence:g}" if fact.confidence < 1 else ""
        heard = f", from {fact.source}" if fact.source else ""
        yield Found(f"fact {fact.id}, {fact.scope}, {fact.said:%Y-%m-%d}{doubt}{heard}", fact.text)


def corrections(found: Sequence[Recalled]) -> Iterator[Found]:
    """What a source says where it has just overruled a fact."""
    return (Found(one.source or "", one.text) for one in found if one.fact is None)


def conversations(store: Store, memory: Memory, query: str) -> Iterator[Found]:
    """Without the sentences whose facts no longer hold, or wait for approval, and without the replies to those."""
    if not (turns := memory.search(query, 2 * _TURNS) if query else []):
        return
    versions = memory.list(status=None, limit=_LOOKED_THROUGH).facts
    gone = _wordings(fact for fact in versions if fact.status not in ("live", "merged") and fact.kind != ENDING)
    gone -= {topics.plain(fact.text) for fact in versions if fact.status == "live"}
    asked = transcripts.turns_before(store, memory.agent, memory.user, turns) if gone else {}
    shown = 0
    for turn in turns:
        whole = sentences_of(turn.text)
        kept = [one for one in whole if topics.plain(one) not in gone]
        echoes = turn.speaker == "assistant" and any(
            topics.plain(one) in gone for one in sentences_of(asked.get(turn, ""))
        )
        if kept and not echoes and shown < _TURNS and turn.score >= _BESIDE_THE_BEST * turns[0].score:
            shown += 1
            text = turn.text if kept == whole else " ".join(kept)
            origin = ", ".join(filter(None, (turn.source, turn.time))) or "an earlier conversation"
            yield Found(origin, f"{turn.speaker}: {text}" if turn.speaker else text)


def _wordings(facts: Iterable[Fact]) -> set[str]:
    return {
        topics.plain(text) for fact in facts for text in (fact.text, *(one.evidence for one in fact.writes)) if text
    }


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
