"""A routine on its way out of the learner, and the small things needed to word one."""

import json
import keyword
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from wellworn.errors import RoutineError
from wellworn.language import english
from wellworn.language.words import name_words, verb_of
from wellworn.learning.episodes import Moment
from wellworn.learning.segments import Segment
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Routine
from wellworn.routines.reader import read_routine
from wellworn.routines.writer import write_routine

Kind: TypeAlias = Literal["read", "write", "reply", "job"]

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_RESERVED = frozenset({"const", "error", "false", "function", "inputs", "let", "loop", "namespace", "null", "output"})
_RESERVED |= {"package", "true", "var", "void", "type", "list", "map", "string", "int", "bool", "double", "bytes"}


@dataclass(frozen=True)
class Draft:
    guarded: Guarded
    kind: Kind
    job: str
    """What it does, in terms that stay the same when it is learned from a part of the history."""
    moments: Sequence[Moment]
    """The turns that it was learned from."""
    wording: frozenset[str] = frozenset()
    """For replies that share a job: the stems that tell them apart."""
    segments: Sequence[Segment] = ()
    """For a job: the stretches that it was learned from."""
    lacks: str = ""
    """Why it cannot be proved until a person has finished it."""

    @property
    def name(self) -> str:
        return self.guarded.routine.name


def subject_of(tool: str) -> list[str]:
    """What a tool is about: its name without the verb that reads."""
    found = name_words(tool)
    return [word for word in found if word not in english.READ_VERBS] or found or ["data"]


def deed_phrase(tool: str) -> str:
    """`close the ticket` for `close_open_ticket` or `ticket_close`. A word for a state is left out."""
    verb, words = verb_of(tool), name_words(tool)
    after = words[words.index(verb) + 1 :] if verb in words else []
    things = after or [word for word in words if word != verb]
    things = [word for word in things[:-1] if not word.endswith(("ed", "ing"))] + things[-1:]
    return " ".join([verb, *(["the"] if things and things[0] not in english.FUNCTION_WORDS else []), *things])


def noun_of(argument: str) -> str:
    """What an argument stands for: `loans` for `loan_ids`."""
    *others, last = name_words(argument) or ["value"]
    if others and last.removesuffix("s") in ("id", "no", "number", "ref"):
        return plural(" ".join(others)) if last.endswith("s") else " ".join(others)
    return " ".join([*others, last])


def plural(noun: str) -> str:
    if noun.endswith("s"):
        return f"{noun}es" if noun.endswith("ss") else noun
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith(("ch", "sh", "x")) else "s")


def spaced(name: str) -> str:
    return " ".join(name_words(name)) or name


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else "".join(items)


def identifier(parts: Iterable[str], taken: Collection[str] = ()) -> str:
    """A name for a routine, input or variable that is valid and not yet taken."""
    name = "_".join(word for part in parts for word in name_words(part))[:80].rstrip("_") or "value"
    if name[0].isdigit() or name in _RESERVED or keyword.iskeyword(name):
        name = f"the_{name}"
    return next(one for one in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if one not in taken)


def access(variable: str, path: Iterable[str]) -> str:
    """The expression for a path of keys under a variable."""
    return variable + "".join(
        f".{key}"
        if _IDENTIFIER.fullmatch(key) and key not in _RESERVED and not keyword.iskeyword(key)
        else f"[{json.dumps(key)}]"
        for key in path
    )


def can_be_written(routine: Routine) -> bool:
    """A history may hold names that the routine language cannot spell."""
    try:
        return read_routine(write_routine(routine)) == routine
    except RoutineError:
        return False
