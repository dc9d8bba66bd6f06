"""The decision itself. It needs no language model, and what nothing speaks against is stored."""

import ast
import json
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass

from wellworn.language.secrets import secret_in
from wellworn.memory import topics
from wellworn.memory.checking import OfferedFact
from wellworn.memory.facts import Decision, Passage
from wellworn.memory.policy import either, sensitive_kind
from wellworn.memory.search.terms import words
from wellworn.memory.source_kinds.ownership import SourceLookups
from wellworn.memory.understanding.claims import claim
from wellworn.memory.understanding.classifier import LASTING, classify
from wellworn.memory.understanding.judging import judged_sorts

_READ = 2000
"""Characters that the wording of a statement is judged by. Secrets and sensitive kinds are looked for in all of it."""
_STANDING = ("preference", "convention", "lesson", "correction")
_STORED = {
    "preference": "It is a preference, which holds beyond one conversation.",
    "convention": "It is a convention, which holds beyond one conversation.",
    "lesson": "It is a lesson, which will be of use again.",
    "correction": "It is a correction that came up more than once.",
}
_REFUSED = {
    "error": "It is a passing error. If it will happen again, remember when, and what helps.",
    "progress": "It is chatter about work in progress, which means nothing later.",
    "talk": "It is small talk or a question, and states nothing.",
}
_SURE, _CERTAIN = 0.55, 0.9
_GENERAL = re.compile(r"(?i)\b(?:always|never|usually|whenever|unless|means|takes)\b|, so (?!i\b)")
"""An error that is told as a rule, or with its remedy, is a lesson."""
_STATIVE = re.compile(
    r"(?i)(?:the|our) (?:[^.,;:]{2,60}? (?:is|are|holds|has(?! \w+ed\b)) "
    r"|(?:\w+ ){1,3}\w+s (?:(?!\w+ed\b)\w+ ){0,4}(?:after|every|if|when) )"
)
_OF_THE_MOMENT = re.compile(
    r"(?i)\b(?:now|current(?:ly)?|latest|today|moment|present(?:ly)?|so far|still"
    r"|down|offline|un\w+able|(?:is|are) (?:not )?"
    r"\w+ing|been|at \d+ ?%)(?!\w)"
)
"""What a thing is or regularly does, told without one of these, is stored unless it is certainly a reading."""
_RULE = re.compile(r"(?i)\b(?:always|never)\b")
_MACHINE_OUTPUT = either(
    r"^traceback \(",
    r"^\[?\d{4}-\d\d-\d\d[t ]\d\d:\d\d\S{0,20}(?: \S{1,40})? \[?(?:trace|debug|info|warn|warning|error|fatal)\b",
    r"^\[(?:trace|debug|info|warn|warning|error|tool|\d+/\d+|\d\d:\d\d[\d:.]*)\]|^(?:debug|info|trace)\b ?[:\[]",
    r"^\w+ (?:warn|err!) |^(?:[\w.-]+=\S+ ){2,}[\w.-]+=\S+$",
    r"^(?:http/\d\S* \d{3}|(?:get|post|put|patch|delete) (?:/|http)\S* .{0,20}\b\d{3}$|\d{3} (?:ok|created"
    r"|no content))",
    r"^(?:\$ |>>> |<\??[a-z!][^>]{0,200}>.*>$|diff --git|@@ |[d-][rwx-]{9} )|\x1b\[|\b\d+%\s*[|\[]|[=#█]{8}",
    r"^(?:tool|function)(?:[ _](?:call|result|output|response|use))?\b ?(?:[:=\[(]|\S+ returned)",
    r"^(?:thought|action|action input|observation|stdout|stderr|output|result|response|exit (?:code|status)) ?[:=\d]",
    r"^[\w.]+\([^()]*\)(?:$| ?(?:->|=>|→|returned))|\bexit(?:ed)? (?:with )?(?:code|status):? 0",
)


@dataclass(frozen=True, slots=True)
class Admission:
    decision: Decision
    reason: str
    kind: str = "fact"
    sensitive: bool = False
    passages: tuple[Passage, ...] = ()


def admit(statement: OfferedFact, sources: SourceLookups, sensitive_kinds: Collection[str]) -> Admission:
    if refusal := refuse_secret(statement):
        return refusal
    kind = statement.kind or kind_of(statement.text)
    if not statement.force and (
        verdict := _objection(statement, sources, kind in _STANDING or bool(_RULE.search(statement.text)))
    ):
        return verdict
    whole = topics.plain(f"{statement.text}\n{(statement.key or '').replace('_', ' ')}")
    if delicate := kind if kind in sensitive_kinds else sensitive_kind(whole, sensitive_kinds):
        return Admission(
            "store", f"Its kind, {delicate}, is sensitive, so someone else must approve it.", delicate, True
        )
    reason = "Its writer overruled admission." if statement.force else _STORED.get(kind)
    return Admission("store", reason or "It may be of use later, and no source owns it.", kind)


def refuse_secret(statement: OfferedFact) -> Admission | None:
    keyed = f"{statement.key.replace('_', ' ')}: {statement.text}" if statement.key else ""
    if what := secret_in(statement.text) or secret_in(keyed):
        return Admission("reject", f"It holds a secret ({what}). Keep that in a secret store, and remember only where.")
    return None


def kind_of(text: str) -> str:
    """What someone may not eat is a preference, since it has to be heeded unasked."""
    sort = classify("sort", text)
    if sort.of("error") > _SURE and _GENERAL.search(text[:_READ]):
        return "lesson"
    if sort.of(*LASTING) < 0.2:
        return "fact"
    said = claim(text[:_READ])
    if not (said.kin or said.name) and ("diet" in said.attributes(0.5) or re.search(r"(?i)allerg|intoleran", text)):
        return "preference"
    return kind if sort.of(kind := sort.best(*LASTING)) > _SURE else "fact"


def _objection(statement: OfferedFact, sources: SourceLookups, standing: bool) -> Admission | None:
    text, keyed = statement.text, statement.key is not None
    if _MACHINE_OUTPUT.search(topics.plain(text[:_READ])) or (not keyed and _is_data(text)):
        return Admission("reject", "It is a tool's raw output. Remember what it means, in a sentence.")
    if not keyed and _states_nothing(text):
        return Admission("reject", _REFUSED["talk"])
    # Under a key, "yes" is a value. A writer who names a standing kind knows better than the classifier.
    refusable = [one for one in _REFUSED if not (keyed and (one == "talk" or len(text.split()) < 3))]
    judged = None if statement.kind else judged_sorts([text]).get(text)  # What has a kind was sorted before.
    sort = judged or classify("sort", text)
    certain = judged and judged.of("reading") > _CERTAIN
    stative = _STATIVE.match(text[:_READ]) and not _OF_THE_MOMENT.search(text[:_READ]) and not certain
    if statement.kind in _STANDING or stative or _GENERAL.search(text[:_READ]):
        refusable = [one for one in refusable if one == "talk"]
    if sort.of(*refusable) > max(1 / 3, 1.5 * sort.of(*LASTING, "reading")):
        return Admission("reject", _REFUSED[sort.best(*refusable)])
    if owner := sources.owner(text, statement.key, standing=standing):
        name, passages = owner
        return Admission("look_up", f'The source "{name}" owns this. Ask it each time.', passages=passages)
    if sort.of("reading") > _SURE and not (stative or statement.kind in _STANDING or keyed or statement.valid_until):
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


def _states_nothing(text: str) -> bool:
    if text.endswith("?") and not any(end in text for end in (". ", "! ", ": ")) and "remember" not in text.lower():
        return True
    return not words(text[:_READ])
