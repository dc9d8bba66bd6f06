"""Whether a tool only reads. Whatever is not known to be a read is a write."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise
from typing import Literal, TypeAlias

from wellworn.language import english
from wellworn.language.words import name_words
from wellworn.messages.model import JsonObject, Tool

Effect: TypeAlias = Literal["read", "write"]

_SHELL_SYNTAX = frozenset(";&|<>`$()\n")


@dataclass(frozen=True, slots=True)
class Effects:
    """The user's word on tools, which outranks the tool's own and any inference. Names may hold `*`."""

    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    reads_when: Mapping[str, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)
    """Tool → argument → patterns. A call is a read when each of these arguments fits one of its patterns."""

    def of(self, tool: Tool, arguments: JsonObject | None = None, declared: Effect | None = None) -> Effect:
        """The effect of calling `tool`. `declared` is what a routine says of it, and outranks only the inference."""
        if self.writes and any(fnmatchcase(tool.name, pattern) for pattern in self.writes):
            return "write"
        if rules := self.reads_when.get(tool.name):
            fits = all(_fits((arguments or {}).get(name), patterns) for name, patterns in rules.items())
            return "read" if fits else "write"
        if self.reads and any(fnmatchcase(tool.name, pattern) for pattern in self.reads):
            return "read"
        if tool.read_only is not None:
            return "read" if tool.read_only else "write"
        return declared or ("read" if _named_as_read(tool.name) else "write")


def _fits(value: object, patterns: tuple[str, ...]) -> bool:
    # "git log*" must not let "git log; rm -r ." through.
    if not isinstance(value, str):
        return False
    return value in patterns or (_SHELL_SYNTAX.isdisjoint(value) and any(fnmatchcase(value, p) for p in patterns))


def _is_noun(word: str) -> bool:
    """`tasks_list` lists tasks, but `purge_list` may do anything to a list."""
    return word.endswith("s") and not word.endswith("ss")


@lru_cache(maxsize=4096)
def _named_as_read(name: str) -> bool:
    words = name_words(name)
    verb = next((at for at, word in enumerate(words) if word in english.READ_VERBS), None)
    return (
        verb is not None
        and english.WRITE_VERBS.isdisjoint(words)
        and not (len(words) == 2 and verb == 1 and words[1] in english.READ_VERBS_OR_NOUNS and not _is_noun(words[0]))
        and english.WRITE_VERBS_OR_NOUNS.isdisjoint(words[:verb])
        and english.WRITE_PHRASES.isdisjoint(pairwise(words))
        and english.CONJUNCTIONS.isdisjoint(words[: words.index("by")] if "by" in words else words)
    )
