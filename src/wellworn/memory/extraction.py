"""What a conversation shows that will hold in the next one.

Facts about the user come from their own words alone: what a tool or the agent says must not be able to plant them.
A lesson comes from a call that failed and then worked.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wellworn.language.english import NEGATIONS
from wellworn.memory import topics
from wellworn.memory.admission import kind_of
from wellworn.memory.search.terms import terms
from wellworn.memory.understanding.classifier import LASTING, classify
from wellworn.memory.understanding.judging import judged_sorts
from wellworn.memory.understanding.statements import completed, statements_in
from wellworn.messages.model import Assistant, Call, Message, Result, User
from wellworn.messages.results import returned

_LONGEST = 300
_LASTS, _PLAINLY_LASTS = 0.5, 0.85
_DOUBTFUL = 0.02
_ABOUT_THEMSELVES = re.compile(
    r"(?i)(?:i|im|ive|my|we|our)\b(?!(?:'d| would)? (?:\w+ )?(?:need|want|wish)\b|(?:'d| would) like)"
)
"""Any other statement is far more often a part of the task at hand, and needs more evidence."""
_OBJECTING = re.compile(
    r"(?i)(?:(?:(?:no|nope|wrong|actually|again|not like that|that(?:'s| is) (?:wrong|not right))(?=[,.:!]| -)"
    r"|(?:as |like )?i(?: have|'ve)? (?:already )?(?:said|told you|asked you)(?: before| already)?(?: to)?)[,.:! -]*)+"
)
_STANDING = re.compile(r"(?i)\b(?:always|never|from now on|in (?:the )?future|going forward|by default)\b")
_DIRECTS = re.compile(
    r"(?:please )?(?:use|do not|stop|write|put|keep|run|answer|reply|call|spell|name|format|send|show)\b"
)
_NEEDS_MORE = re.compile(
    r"(?i)(?:it|that|this(?! is [A-Z])|they|these|those)\b(?!'s my| is my)|.*\b(?:like|love|hate|use|prefer"
    r"|do) (?:it|that|this|them)\W*$"
)
_EDITS = {(True, True): "changing", (True, False): "dropping", (False, True): "adding"}
_PARTICULAR = re.compile(r"\"[^\"]*\"|'[^']*'|\S*[\d@/\\]\S*")


@dataclass(frozen=True, slots=True)
class ExtractedStatement:
    text: str
    kind: str
    evidence: str
    turn: int
    key: str | None = None
    must_recur: bool = False
    replaces: tuple[int, ...] | None = None
    """The stored facts that a model has chosen, where one was asked."""
    only_ends: bool = False


def from_words(messages: Sequence[Message], own: Mapping[int, list[str]]) -> list[ExtractedStatement]:
    """From the user's `own` sentences, which are given by the positions of their messages."""
    said = list(_statements(messages, own))
    quick = {one.text: classify("sort", one.text) for one in said if not one.must_recur}
    sorts = quick | judged_sorts([text for text, sort in quick.items() if sort.of(*LASTING) > _DOUBTFUL])
    return [one for one in said if one.must_recur or _lasts(one.text, sorts[one.text].of(*LASTING))]


def _statements(messages: Sequence[Message], own: Mapping[int, list[str]]) -> Iterator[ExtractedStatement]:
    for at, sentences in own.items():
        asked = before.text if at and isinstance(before := messages[at - 1], Assistant) else ""
        earlier = " ".join([*own.get(at - 2, ()), *own.get(at - 1, ()), *re.findall(r"[^.!?]*\?", asked[-300:])])
        objects = bool(asked) and any(map(_OBJECTING.match, sentences))
        said = {_after(_OBJECTING, one): one for one in sentences}
        if sentences and (whole := completed(sentences[0], asked)):
            said = {whole: sentences[0]} | {text: one for text, one in said.items() if one != sentences[0]}
        for text, sentence in statements_in(list(said), earlier):
            if not 5 <= len(text) <= _LONGEST or text.endswith("?") or _NEEDS_MORE.match(text):
                continue
            text = text if text.endswith((".", "!")) else f"{text.rstrip(',;: ')}."
            if (
                objects
                and _DIRECTS.match(topics.plain(text))
                and not (_STANDING.search(text) or topics.attribute(text))
            ):
                yield ExtractedStatement(text, "correction", said[sentence], at, must_recur=True)
            elif " " in text:
                yield ExtractedStatement(text, kind_of(text), said[sentence], at)


def from_calls(messages: Sequence[Message], start: int) -> Iterator[ExtractedStatement]:
    """A lesson names the tool, the error without its particulars, and the arguments that changed, but no value."""
    calls: dict[str, Call] = {}
    failures: dict[str, tuple[Call, str]] = {}
    for at, message in enumerate(messages):
        if isinstance(message, Assistant) and not message.served:
            calls |= {call.id: call for call in message.calls}
        if isinstance(message, User):  # What the user then put right is no lesson, and must not invite guessing.
            failures.clear()
        if not isinstance(message, Result) or (call := calls.get(message.call_id)) is None:
            continue
        if message.error or returned(message.text).failed:
            failures[call.name] = (call, message.text)
        elif (failure := failures.pop(call.name, None)) and at >= start:
            before, error = failure[0].arguments, _gist(failure[1])
            changed = sorted(
                name for name in {*before, *call.arguments} if before.get(name) != call.arguments.get(name)
            )
            if 1 <= len(changed) <= 2 and error:
                fix = " and ".join(f"{_EDITS[name in before, name in call.arguments]} {name}" for name in changed)
                text = f'When {call.name} fails with "{error}", {fix} has worked.'
                yield ExtractedStatement(text, "lesson", "A call failed, and the next one worked.", at, must_recur=True)


def repeats(text: str, earlier: str) -> bool:
    """Whether two corrections ask for the same. "Tabs, not spaces" does not repeat "spaces, not tabs"."""
    ours, theirs = _stances(text), _stances(earlier)
    if any((term, not wanted) in theirs for term, wanted in ours - theirs):
        return False
    return len(ours & theirs) >= 2 and (ours <= theirs or theirs <= ours)


def _lasts(text: str, share: float) -> bool:
    likely = _ABOUT_THEMSELVES.match(text) or _STANDING.search(text) or re.search(r"(?i)\bis (?:my|our) ", text)
    return share >= (_LASTS if likely else _PLAINLY_LASTS)


def _after(opening: re.Pattern[str], text: str) -> str:
    return text[found.end() :] if (found := opening.match(text)) else text


def _gist(error: str) -> str:
    line = re.sub(r'(?i)^\W*(?:error|message|detail)"?\s*:\s*"?', "", error.strip().partition("\n")[0][:400]).rstrip(
        '"}. '
    )
    line = " ".join(_PARTICULAR.sub("…", line).replace('"', "").split())
    return line[:120] if len(terms(line)) >= 2 else ""


def _stances(text: str) -> set[tuple[str, bool]]:
    """Each word, with whether it is asked for or refused."""
    stances = set()
    for clause in re.split(r"[,;.]| but ", re.sub(r"\b(?:instead of|rather than|stop)\b", "not", topics.plain(text))):
        wanted = True
        for term in terms(clause):
            if term in NEGATIONS:
                wanted = False
            elif term not in ("use", "pleas", "instead"):
                stances.add((term, wanted))
    return stances
