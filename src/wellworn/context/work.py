"""The layers that tell where the work stands: its plan and its thread. Each offers its most needed items first."""

import json
from collections.abc import Iterator

from wellworn.context.model import Found
from wellworn.memory.threads import notes as noting
from wellworn.memory.threads.message_shapes import read
from wellworn.memory.threads.records import ThreadSnapshot
from wellworn.memory.threads.tokens import line
from wellworn.messages.effects import Effects
from wellworn.messages.model import Json
from wellworn.plans.briefs import LATEST_NOTES, entry_line
from wellworn.plans.model import ANSWERS, Plan, Step

_MESSAGES = 20
_HEADINGS = {
    "goal": "Goal",
    "constraints": "Constraints",
    "errors": "Open errors",
    "status": "Status",
    "facts": "Confirmed facts",
    "steps": "Accepted steps",
    "files": "Modified files",
    noting.SUMMARY: "Summary",
}


def plan(found: Plan, step: Step | None) -> Iterator[Found]:
    done = f"{len(found.having('done'))} of {len(found.steps)} steps are done."
    yield Found(found.name, _lines({"Goal": found.goal, "Definition of done": found.done_when, "Progress": done}))
    if step:
        particulars = {"Done when": step.done_when, "Check": step.check, "To recover": step.recover}
        particulars["Claimed by"] = step.claim.by if step.claim else ""
        particulars["Warning"] = "An earlier attempt stopped, so part of it may be done." if step.expired else ""
        yield _of(found, step, "\n".join([f"Next: {step.text}", *step.details, _lines(particulars)]))
    for one in found.having("unverified"):
        yield _of(found, one, f"Ticked without evidence: {one.text}")
    for note in reversed(found.notes()[-LATEST_NOTES:]):
        yield Found(f"{found.name}, log", entry_line(note))


def steps(found: Plan) -> Iterator[Found]:
    for step in sorted(found.steps, key=lambda step: step.state == "done"):
        state = f"claimed by {step.claim.by}" if step.claim else step.state
        waits = f", waits for {', '.join(map(str, step.waits_for))}" if step.waits_for else ""
        yield _of(found, step, f"{step.text} ({state}{waits})")


def evidence(found: Plan) -> Iterator[Found]:
    done = [(step, step.evidence) for step in found.steps if step.evidence]
    for step, proof in sorted(done, key=lambda pair: (pair[1].at, pair[0].number), reverse=True):
        answers = {key.capitalize(): getattr(proof, key) for key in (*ANSWERS, "check", "receipt", "by")}
        yield _of(found, step, _lines({"Step": step.text, "Done when": step.done_when, **answers}))


def thread(found: ThreadSnapshot, effects: Effects) -> Iterator[Found]:
    """The notes that a compaction would keep, then the rest of the state."""
    origin = f"{found.thread}, checkpoint {found.number}"
    notes = noting.take([read(message) for message in found.messages], found.state, effects)
    for key, heading in _HEADINGS.items():
        if isinstance(value := notes.get(key), list):
            # In groups, so that a long list is not all or nothing.
            for start in reversed(range(0, len(value), 10)):
                yield Found(origin, "\n- ".join([f"{heading}:", *map(_text, value[start : start + 10])]))
        elif value is not None:
            yield Found(origin, f"{heading}: {_text(value)}")
    for key, value in found.state.items():
        if key not in noting.KEPT:
            yield Found(origin, f"{key}: {_text(value)}")


def messages(found: ThreadSnapshot) -> Iterator[Found]:
    for position in reversed(range(len(found.messages))[-_MESSAGES:]):
        message = read(found.messages[position])
        if message.role != "system" and noting.carried(message) is None and str(message):
            yield Found(f"{found.thread}, message {position}", f"{message.role}: {line(str(message), 1000)}")


def latest_request(found: ThreadSnapshot) -> str:
    said = (message for message in map(read, reversed(found.messages)) if message.role == "user")
    return next((one.text for one in said if noting.carried(one) is None), _text(found.state.get("goal", "")))


def _of(found: Plan, step: Step, text: str) -> Found:
    return Found(f"{found.name}, step {step.number}", text.strip())


def _lines(labelled: dict[str, str]) -> str:
    return "\n".join(f"{label}: {text}" for label, text in labelled.items() if text)


def _text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
