"""The layers of a context: those that a query searches, and those that tell where the work stands."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from wellworn.context.views import LayerContent
from wellworn.language.words import Text, name_words
from wellworn.library.library import Library
from wellworn.memory import topics, transcripts
from wellworn.memory.facts import Fact, Recalled
from wellworn.memory.ledger import ENDING
from wellworn.memory.memory import Memory
from wellworn.memory.threads.compaction import KEPT, SUMMARY, carried, take
from wellworn.memory.threads.message_shapes import read
from wellworn.memory.threads.records import ThreadSnapshot
from wellworn.memory.threads.tokens import line
from wellworn.memory.understanding.claims import ASSISTING, claim
from wellworn.memory.understanding.voice import sentences_of
from wellworn.messages.effects import Effects
from wellworn.messages.model import Json
from wellworn.plans.briefs import LATEST_NOTES, entry_line
from wellworn.plans.model import ANSWERS, Plan, Step
from wellworn.skills.model import Skill
from wellworn.store.database import Store

_FACTS, _PREFERENCES, _TURNS, _ROUTINES = 20, 10, 5, 5
_LOOKED_THROUGH = 500
_BESIDE_THE_BEST = 0.6
"""All that a person says of themselves is a little alike, so what scores below this share of the best is left out."""
_TASTE = re.compile(
    r"^(?!.*\byour?\b).*\b(?:love|like|enjoy|adore|hate|dislike|stand|fan|favou?rite|keen|obsessed)s?\b"
)

_MESSAGES = 20
_HEADINGS = {
    "goal": "Goal",
    "constraints": "Constraints",
    "errors": "Open errors",
    "status": "Status",
    "facts": "Confirmed facts",
    "steps": "Accepted steps",
    "files": "Modified files",
    SUMMARY: "Summary",
}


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


def facts(found: Sequence[Recalled]) -> Iterator[LayerContent]:
    for fact in (one.fact for one in found if one.fact):
        doubt = f", confidence {fact.confidence:g}" if fact.confidence < 1 else ""
        heard = f", from {fact.source}" if fact.source else ""
        yield LayerContent(f"fact {fact.id}, {fact.scope}, {fact.said:%Y-%m-%d}{doubt}{heard}", fact.text)


def corrections(found: Sequence[Recalled]) -> Iterator[LayerContent]:
    """What a source says where it has just overruled a fact."""
    return (LayerContent(one.source or "", one.text) for one in found if one.fact is None)


def conversations(store: Store, memory: Memory, query: str) -> Iterator[LayerContent]:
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
            yield LayerContent(origin, f"{turn.speaker}: {text}" if turn.speaker else text)


def _wordings(facts: Iterable[Fact]) -> set[str]:
    return {
        topics.plain(text) for fact in facts for text in (fact.text, *(one.evidence for one in fact.writes)) if text
    }


def skills(found: Sequence[Skill]) -> Iterator[LayerContent]:
    for skill in found:
        known = skill.successes + skill.failures
        record = f" It succeeded in {skill.successes} of {known} uses." if known else ""
        yield LayerContent(f"{skill.name}, version {skill.version}", skill.description + record)


def instructions(found: Sequence[Skill]) -> Iterator[LayerContent]:
    """Of the best skill alone: an agent cannot follow several at once."""
    return (LayerContent(f"{skill.name}, version {skill.version}", skill.instructions) for skill in found[:1])


def routines(library: Library, query: str) -> Iterator[LayerContent]:
    """The live routines that share words with the query."""
    asked, scored = Text(query).content, []
    for entry in library.list() if asked else ():
        if entry.state == "live" and (routine := entry.routine):
            about = [*name_words(entry.name), routine.description, *(routine.when.examples if routine.when else ())]
            inputs = ", ".join(f"{name}: {given.type}" for name, given in routine.inputs.items())
            found = LayerContent(
                f"{entry.name}, version {entry.version}", f"{entry.name}({inputs}) {routine.description}"
            )
            scored.append((len(asked & Text(" ".join(about)).content), found))
    return (found for score, found in sorted(scored, key=lambda pair: -pair[0])[:_ROUTINES] if score)


# The layers that tell where the work stands: its plan and its thread. Each offers its most needed items first.


def plan(found: Plan, step: Step | None) -> Iterator[LayerContent]:
    done = f"{len(found.having('done'))} of {len(found.steps)} steps are done."
    yield LayerContent(
        found.name, _lines({"Goal": found.goal, "Definition of done": found.done_when, "Progress": done})
    )
    if step:
        particulars = {"Done when": step.done_when, "Check": step.check, "To recover": step.recover}
        particulars["Claimed by"] = step.claim.by if step.claim else ""
        particulars["Warning"] = "An earlier attempt stopped, so part of it may be done." if step.expired else ""
        yield _of(found, step, "\n".join([f"Next: {step.text}", *step.details, _lines(particulars)]))
    for one in found.having("unverified"):
        yield _of(found, one, f"Ticked without evidence: {one.text}")
    for note in reversed(found.notes()[-LATEST_NOTES:]):
        yield LayerContent(f"{found.name}, log", entry_line(note))


def steps(found: Plan) -> Iterator[LayerContent]:
    for step in sorted(found.steps, key=lambda step: step.state == "done"):
        state = f"claimed by {step.claim.by}" if step.claim else step.state
        waits = f", waits for {', '.join(map(str, step.waits_for))}" if step.waits_for else ""
        yield _of(found, step, f"{step.text} ({state}{waits})")


def evidence(found: Plan) -> Iterator[LayerContent]:
    done = [(step, step.evidence) for step in found.steps if step.evidence]
    for step, proof in sorted(done, key=lambda pair: (pair[1].at, pair[0].number), reverse=True):
        answers = {key.capitalize(): getattr(proof, key) for key in (*ANSWERS, "check", "receipt", "by")}
        yield _of(found, step, _lines({"Step": step.text, "Done when": step.done_when, **answers}))


def thread(found: ThreadSnapshot, effects: Effects) -> Iterator[LayerContent]:
    """The notes that a compaction would keep, then the rest of the state."""
    origin = f"{found.thread}, checkpoint {found.number}"
    notes = take([read(message) for message in found.messages], found.state, effects)
    for key, heading in _HEADINGS.items():
        if isinstance(value := notes.get(key), list):
            # In groups, so that a long list is not all or nothing.
            for start in reversed(range(0, len(value), 10)):
                yield LayerContent(origin, "\n- ".join([f"{heading}:", *map(_text, value[start : start + 10])]))
        elif value is not None:
            yield LayerContent(origin, f"{heading}: {_text(value)}")
    for key, value in found.state.items():
        if key not in KEPT:
            yield LayerContent(origin, f"{key}: {_text(value)}")


def messages(found: ThreadSnapshot) -> Iterator[LayerContent]:
    for position in reversed(range(len(found.messages))[-_MESSAGES:]):
        message = read(found.messages[position])
        if message.role != "system" and carried(message) is None and str(message):
            yield LayerContent(f"{found.thread}, message {position}", f"{message.role}: {line(str(message), 1000)}")


def latest_request(found: ThreadSnapshot) -> str:
    said = (message for message in map(read, reversed(found.messages)) if message.role == "user")
    return next((one.text for one in said if carried(one) is None), _text(found.state.get("goal", "")))


def _of(found: Plan, step: Step, text: str) -> LayerContent:
    return LayerContent(f"{found.name}, step {step.number}", text.strip())


def _lines(labelled: dict[str, str]) -> str:
    return "\n".join(f"{label}: {text}" for label, text in labelled.items() if text)


def _text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
