"""What a conversation shows that will hold in the next one.

Preferences, conventions and corrections come from the user's own words alone: what a tool or the agent says must not be
able to plant them. A lesson comes from a call that failed and then worked.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wellworn.language.english import NEGATIONS
from wellworn.language.words import LONGEST_TEXT, split_sentences
from wellworn.memory import topics
from wellworn.memory.search.terms import terms
from wellworn.messages.model import Assistant, Call, Message, Result, User
from wellworn.messages.results import returned

_LONGEST = 300
_QUOTED = re.compile(r"```.*?(?:```|\Z)|<([\w-]+)[^<>]*>.*?(?:</\1>|\Z)|^\s*>[^\n]*", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(
    r"(?i)(?:(?:also|and|but|oh|ok(?:ay)?|yes|yeah|thanks|hi|hello|well|so|btw|by the way|just so you know|fyi"
    r"|(?:please )?(?:remember|note|keep in mind)(?: that)?|for the record)\b[,:!]? *)+"
)
_OBJECTING = re.compile(
    r"(?i)(?:(?:(?:no|nope|wrong|actually|again|not like that|that(?:'s| is) (?:wrong|not right))(?=[,.:!]| -)"
    r"|(?:as |like )?i(?: have|'ve)? (?:already )?(?:said|told you|asked you)(?: before| already)?(?: to)?)[,.:! -]*)+"
)
_PREFERS = re.compile(
    r"i (?:(?:really|always|usually|generally|strongly|much) )?(?:prefer|like|love|hate|dislike|enjoy"
    r"|do not (?:like|eat|drink)"
    r"|can not stand)\b|i (?:always|never|usually) \w+|i am (?:an? )?(?:allergic|vegetarian|vegan|left-handed)\b"
    r"|my (?:favou?rite|preferred|usual) "
)
_STANDING = re.compile(r"\b(?:from now on|in (?:the )?future|going forward|by default)\b,? ?")
_WISHES = re.compile(
    r"(?:i want you to|i(?: would|'d) (?:like you to|prefer)|we|you should|only|address me|include|give|keep)\b"
)
_COMMANDS = re.compile(r"(?:please )?(?:always|never|do not ever) (?!mind)\w+ ")
_CONVENTION = re.compile(
    r"(?:(?:in|on|for) (?:this|our) (?:project|repo|repository|codebase|team|company),? |(?:around )?here,? )"
    r"(?:we|use|all|every|always|never) |we (?:always|never|only|use|do not use|name|call|write|follow) "
    r"|our (?:convention|rule|standard|style|practice) is "
)
_DIRECTS = re.compile(
    r"(?:please )?(?:use|do not|stop|write|put|keep|run|answer|reply|call|spell|name|format|send|show)\b"
)
_OF_THE_MOMENT = re.compile(
    r"\b(?:(?:this|that)(?! (?:project|repo|repository|codebase|team|company|you)\b)|these|those|ones?|it|them|today"
    r"|tonight|tomorrow|for now|same|both|first|second|latter|former|your (?:help|offer|idea|suggestion))\b|\d{4}"
    r"|\b(?:prefer|like|love|hate)(?: not)? (?:to|the|if)\b|\bi (?:never|always) \w+(?:ed|ot|ade|aid|ought|ent|ad)\b"
)
_PERSONAL = ("name", "nickname", "location", "employer", "job", "timezone", "language", "pronouns")
_EDITS = {(True, True): "changing", (True, False): "dropping", (False, True): "adding"}
_PARTICULAR = re.compile(r"\"[^\"]*\"|'[^']*'|\S*[\d@/\\]\S*")


@dataclass(frozen=True, slots=True)
class Candidate:
    text: str
    kind: str
    evidence: str
    key: str | None = None
    must_recur: bool = False


def from_words(messages: Sequence[Message], start: int) -> Iterator[Candidate]:
    """From the user's messages, at `start` and after."""
    for at, message in enumerate(messages):
        if at < start or not isinstance(message, User):
            continue
        objects = False
        for sentence in split_sentences(_QUOTED.sub("\n", message.text[:LONGEST_TEXT].replace("\u2019", "'"))):
            text = _after(_OPENING, sentence.strip())
            objects = objects or (at > 0 and isinstance(messages[at - 1], Assistant) and bool(_OBJECTING.match(text)))
            text = _after(_OBJECTING, text)
            if 8 <= len(text) <= _LONGEST and not text.endswith("?") and (kind := _kind(text, objects)):
                yield Candidate(text[0].upper() + text[1:], kind, sentence.strip(), must_recur=kind == "correction")


def from_calls(messages: Sequence[Message], start: int) -> Iterator[Candidate]:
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
                yield Candidate(text, "lesson", "A call failed, and the next one worked.", must_recur=True)


def repeats(text: str, earlier: str) -> bool:
    """Whether two corrections ask for the same. "Tabs, not spaces" does not repeat "spaces, not tabs"."""
    ours, theirs = _stances(text), _stances(earlier)
    if any((term, not wanted) in theirs for term, wanted in ours - theirs):
        return False
    return len(ours & theirs) >= 2 and (ours <= theirs or theirs <= ours)


def _kind(text: str, objects: bool) -> str | None:
    said = topics.plain(text)
    rest, lasting = _STANDING.subn("", said)
    if lasting and len(terms(rest)) >= 2 and any(form.match(rest) for form in (_WISHES, _DIRECTS, _COMMANDS, _PREFERS)):
        return "convention" if rest.startswith("we ") else "preference"
    if _OF_THE_MOMENT.search(said):
        return None
    if _CONVENTION.match(said):
        return "convention"
    if _PREFERS.match(said) or _COMMANDS.match(said):
        return "preference"
    if (found := topics.attribute(text)) and found[0] in _PERSONAL and len(found[1].split()) <= 4:
        return None if re.search(r",|\band\b", found[1]) else "fact"
    return "correction" if objects and _DIRECTS.match(said) else None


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
