"""A routine on its way out of the learner, and the small things needed to word one."""

import json
import keyword
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from wellworn.language import english
from wellworn.language.words import name_words
from wellworn.learning.episodes import Moment
from wellworn.routines.guards import Guarded

Kind: TypeAlias = Literal["read", "write", "reply"]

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

    @property
    def name(self) -> str:
        return self.guarded.routine.name


def subject_of(tool: str) -> list[str]:
    """What a tool is about: its name without the verb that reads."""
    found = name_words(tool)
    return [word for word in found if word not in english.READ_VERBS] or found or ["data"]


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
