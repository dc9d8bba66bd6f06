"""The decision itself. It needs no model, and what no rule speaks against is stored."""

import ast
import json
import warnings
from collections.abc import Collection
from dataclasses import dataclass

from wellworn.language.english import FUNCTION_WORDS
from wellworn.language.secrets import secret_in
from wellworn.memory import topics
from wellworn.memory.admission import cues
from wellworn.memory.admission.sensitive import SENSITIVE
from wellworn.memory.asking.ownership import Consultation
from wellworn.memory.checking import Statement
from wellworn.memory.facts import Decision, Passage
from wellworn.memory.search.terms import words

_READ = 2000
"""Characters that the wording of a statement is judged by. Secrets and sensitive kinds are looked for in all of it."""
_STANDING = ("preference", "convention", "lesson", "correction")
_STORED = {
    "preference": "It is a preference, which holds beyond one conversation.",
    "convention": "It is a convention, which holds beyond one conversation.",
    "lesson": "It is a lesson, which will be of use again.",
    "correction": "It is a correction that came up more than once.",
}


@dataclass(frozen=True, slots=True)
class Admission:
    decision: Decision
    reason: str
    kind: str = "fact"
    sensitive: bool = False
    passages: tuple[Passage, ...] = ()


def admit(statement: Statement, sources: Consultation, sensitive_kinds: Collection[str]) -> Admission:
    if refusal := refuse_secret(statement):
        return refusal
    said = topics.plain(statement.text[:_READ])
    kind = statement.kind or kind_of(said)
    if not statement.force and (verdict := _objection(statement, said, kind in _STANDING, sources)):
        return verdict
    whole = topics.plain(f"{statement.text}\n{(statement.key or '').replace('_', ' ')}")
    found = (name for name, cue in SENSITIVE.items() if name in sensitive_kinds and cue.search(whole))
    if delicate := kind if kind in sensitive_kinds else next(found, None):
        return Admission(
            "store", f"Its kind, {delicate}, is sensitive, so someone else must approve it.", delicate, True
        )
    reason = "Its writer overruled admission." if statement.force else _STORED.get(kind)
    return Admission("store", reason or "It may be of use later, and no source owns it.", kind)


def refuse_secret(statement: Statement) -> Admission | None:
    keyed = f"{statement.key.replace('_', ' ')}: {statement.text}" if statement.key else ""
    if what := secret_in(statement.text) or secret_in(keyed):
        return Admission("reject", f"It holds a secret ({what}). Keep that in a secret store, and remember only where.")
    return None


def kind_of(said: str) -> str:
    if cues.PREFERENCE.search(said):
        return "preference"
    return "lesson" if cues.LESSON.search(said) else "convention" if cues.CONVENTION.search(said) else "fact"


def _objection(statement: Statement, said: str, standing: bool, sources: Consultation) -> Admission | None:
    text, keyed = statement.text, statement.key is not None
    if cues.MACHINE_OUTPUT.search(said) or (not keyed and _is_data(text)):
        return Admission("reject", "It is a tool's raw output. Remember what it means, in a sentence.")
    if not standing and cues.PASSING_ERROR.search(said):
        return Admission("reject", "It is a passing error. If it will happen again, remember when, and what helps.")
    if not standing and cues.NARRATION.search(said + ("..." if text.endswith(("...", "…")) else "")):
        return Admission("reject", "It is chatter about work in progress, which means nothing later.")
    if not keyed and _is_small_talk(text):
        return Admission("reject", "It is small talk or a question, and states nothing.")
    if owner := sources.owner(text, statement.key, standing=standing):
        name, passages = owner
        return Admission("look_up", f'The source "{name}" owns this. Ask it each time.', passages=passages)
    reading = cues.READING.search(said) and not cues.PERSONAL.search(said)
    if reading and not (standing or keyed or statement.valid_until):
        return Admission(
            "look_up", "It is a reading of the moment. Ask its system of record each time, or give it an end."
        )
    return None


def _is_data(text: str) -> bool:
    if text[0] not in "[{" or text[-1] not in "]}":
        return False
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return True
    return False


def _is_small_talk(text: str) -> bool:
    if text.endswith("?") and not any(end in text for end in (". ", "! ", ": ")) and "remember" not in text.lower():
        return True
    found = words(text[:_READ])
    if not found:
        return True
    rest = [word for word in found if word not in FUNCTION_WORDS and word.isalnum()]
    return bool(rest) and all(map(cues.SMALL_TALK.fullmatch, rest)) and not {"am", "my"} & {*found}
