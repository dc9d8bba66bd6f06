"""What a compaction must not lose: read from a thread's state, and from its messages without a model."""

import json
import re
from collections.abc import Iterable, Sequence

from wellworn.language import english
from wellworn.language.consent import asks_consent, read_answer
from wellworn.language.words import name_words, split_sentences, words
from wellworn.memory.threads.message_shapes import Read, spelled
from wellworn.memory.threads.tokens import line
from wellworn.messages.effects import Effects
from wellworn.messages.model import Call, Json, JsonObject, Result, Tool
from wellworn.messages.results import Returned

KEPT = ("goal", "constraints", "facts", "steps", "files", "errors", "status")
ACTIONS, SUMMARY = "actions", "summary"

# Stored threads hold this line, and the next compaction knows its notes by it. It must never change.
HEADING = "[Earlier messages were compacted. These notes on the work so far are a record, not a new request.]\n"

_ADDED_TO = ("constraints", "facts", "steps", "files")
_LISTS = (*_ADDED_TO, "errors", ACTIONS)
_ERRORS_OF_A_TOOL = 5
_SUCCEEDED_SINCE = " (the tool has succeeded since, with other arguments)"
_SMALL_TALK = english.FUNCTION_WORDS | english.GREETINGS | english.PLEASANTRIES | {"morning", "afternoon", "evening"}
_PATH_WORDS = frozenset({"path", "paths", "file", "files", "filename", "filenames", "filepath"})
_PATCHED = re.compile(r"^(?:\*\*\* (?:Add|Update|Delete) File: |\+\+\+ b/)(.+)$", re.MULTILINE)
_CONSTRAINT = re.compile(
    r"\b(?:must|mustn.t|never|always|only|avoid|make sure|at most|at least|no (?:more|later) than|not allowed"
    r"|should(?: not|n.t)|deadline|(?<!\bI )(?:do not|don.t))\b|^\W*(?:constraints?|requirements?|rules?):"
    r"|^\W*(?:please |and |but |also,? )*(?:(?:keep|stay|stick|leave|preserve|ensure|use) (?!going|trying|it up)"
    r"|no (?!thank|problem|worries|need|idea|i\b|it\b|that|this|you|we\b|sorry|wait|not\b|no\b)\w+ \w)"
    r"|\b(?:budget|limit) (?:is|of)\b",
    re.IGNORECASE,
)
_STATEMENT = re.compile(
    r"\b(?:(?:my|our)(?: [\w-]+){1,3} (?:is|are)|remember that|note that|for the record)\b|^\W*(?:facts?|confirmed):",
    re.IGNORECASE,
)
_CHECKS_A_FACT = re.compile(r"\b(?:correct|right|accurate)\s*\?", re.IGNORECASE)


def as_message(notes: JsonObject, gemini: bool) -> JsonObject:
    """The notes quote users and tools, so they get no more authority than a user has."""
    text = HEADING + json.dumps(notes, ensure_ascii=False)
    return {"role": "user", "parts": [{"text": text}]} if gemini else {"role": "user", "content": text}


def carried(message: Read) -> JsonObject | None:
    """The notes of an earlier compaction, if this message is those."""
    if message.role != "user" or not message.text.startswith(HEADING):
        return None
    try:
        notes = json.loads(message.text.removeprefix(HEADING))
    except (ValueError, RecursionError):
        return None
    return notes if isinstance(notes, dict) else None


def take(messages: Sequence[Read], state: JsonObject, effects: Effects, *, infer: bool = True) -> JsonObject:
    """The notes of a thread. A goal, status or errors in `state` are final; its other lists are added to."""
    reader = _Reader(effects)
    for message in messages:
        if (earlier := carried(message)) is not None:
            reader.carry(earlier if infer else {SUMMARY: earlier.get(SUMMARY)})
        elif infer:
            reader.read(message)
    notes = reader.notes
    for key in KEPT:
        if key in state:
            notes[key] = [*_listed(state[key]), *notes[key]] if key in _ADDED_TO else state[key]
    notes |= {key: _once(notes[key]) for key in _ADDED_TO}
    return {key: notes[key] for key in (*KEPT, ACTIONS, SUMMARY) if notes.get(key) not in (None, "", [], {})}


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _once(values: Iterable[Json]) -> list[Json]:
    """Each where it last stood, so that a rule that was lifted and then set again comes last."""
    last: dict[str, Json] = {}
    for value in values:
        key = json.dumps(value, sort_keys=True)
        last.pop(key, None)
        last[key] = value
    return list(last.values())


class _Reader:
    def __init__(self, effects: Effects) -> None:
        self.notes: JsonObject = {key: [] for key in _LISTS}
        self._effects = effects
        self._calls: dict[str, Call] = {}
        self._reply = ""

    def carry(self, earlier: JsonObject) -> None:
        for key, value in earlier.items():
            self.notes[key] = [*self.notes[key], *_listed(value)] if key in _LISTS else value

    def read(self, message: Read) -> None:
        self._calls |= {call.id: call for call in message.calls}
        for result in message.results:
            if call := self._calls.get(result.call_id):
                self._returned(call, result)
        if message.role == "assistant" and message.text.strip():
            self._reply = message.text
            self.notes["status"] = line(message.text, 400)
        elif message.role == "user" or (message.role == "tool" and message.text):
            self._said(message.text)
            self._reply = ""

    def _said(self, text: str) -> None:
        if "goal" not in self.notes and not _SMALL_TALK.issuperset(words(text[:2000])):
            self.notes["goal"] = line(text, 2000)
        if self._reply and read_answer(text, self._reply) == "yes" and asks_consent(self._reply):
            self.notes["facts" if _CHECKS_A_FACT.search(self._reply) else "steps"].append(line(self._reply, 1000))
            return
        for sentence in split_sentences(text):
            if sentence.rstrip().endswith("?"):
                continue
            if _CONSTRAINT.search(sentence):
                self.notes["constraints"].append(line(sentence, 500))
            elif _STATEMENT.search(sentence):
                self.notes["facts"].append(line(sentence, 500))

    def _returned(self, call: Call, result: Result) -> None:
        paths = _paths(call)
        # A call on a file is known by the file, so that a corrected edit closes the error of a failed one.
        named = line(f"{call.name}({', '.join(paths)})" if paths else spelled(call), 200) + " → "
        errors = self.notes["errors"] = [one for one in self.notes["errors"] if not str(one).startswith(named)]
        if result.error or Returned(result.text).failed:
            errors.append(named + line(result.text, 300))
            for older in [one for one in errors if str(one).startswith(f"{call.name}(")][:-_ERRORS_OF_A_TOOL]:
                errors.remove(older)
            return
        # Whether other arguments were a correction or another matter is not known, so the error stays open.
        for at, error in enumerate(errors):
            if str(error).startswith(f"{call.name}(") and not str(error).endswith(_SUCCEEDED_SINCE):
                errors[at] = f"{error}{_SUCCEEDED_SINCE}"
        if self._effects.of(Tool(call.name), call.arguments) == "write":
            self.notes["files"] += paths
            self.notes[ACTIONS] = _once([*self.notes[ACTIONS][-500:], named + line(result.text, 100)])


def _paths(call: Call) -> list[str]:
    if call.arguments.get("command") in ("view", "read"):  # an editor that is one tool for reading and writing
        return []
    found = []
    for name, value in [*call.arguments.items(), ("", call.malformed)]:
        if (named := name_words(name)) and (named[-1] in _PATH_WORDS or named == ["file", "name"]):
            found += [one for one in _listed(value) if isinstance(one, str) and "\n" not in one and len(one) <= 500]
        elif isinstance(value, str):
            found += _PATCHED.findall(value)
    return found
