"""What an agent did to a file, however it did it, with as much of the file as its log shows."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Literal, TypeAlias

import regex

from wellworn.routines.project_steps import INSERT, REPLACE, SET_VALUE, WRITE

Extent: TypeAlias = Literal["whole", "top", "end", "lines", "scrap"]
"""How much of the file a text is. A scrap may start and end in the middle of a line."""

_LARGEST = 300_000
_MOST_LINES = 2_000
"""Of the stretch that differs. More are compared as one block."""
UNSEEN = "\ufffd"
"""Stands for what `.*` matched in a file that the log does not show."""
_SUBSTITUTION = re.compile(r"s([/|#@,:!~])((?:\\.|(?!\1).)+)\1((?:\\.|(?!\1).)*)\1(g?)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    before: str
    after: str
    extent: Extent
    tool: str = ""
    """The step that would make it. `WRITE` from the start, and any other once it is in one place."""
    new: bool = False
    """Whether the file is known not to have been there."""

    def then(self, later: "Change") -> "Change | None":
        """Both as one, if the later one lies within this."""
        if later.tool == WRITE:
            return replace(later, new=self.new)
        if later.before == self.after or (later.before and self.after.count(later.before) == 1):
            return replace(self, after=self.after.replace(later.before, later.after) if self.after else later.after)
        if self.tool != WRITE and self.after and later.before.count(self.after) == 1:
            return replace(later, before=later.before.replace(self.after, self.before))
        return None

    @property
    def differing(self) -> tuple[int, list[str], list[str]]:
        """The number of lines that stay at its start, and the lines that go and come."""
        old, new = lines_of(self.before), lines_of(self.after)
        start = shared_start(old, new)
        end = shared_start(old[start:][::-1], new[start:][::-1])
        return start, old[start : len(old) - end], new[start : len(new) - end]

    def in_places(self) -> Iterator["Change"]:
        """As changes that each touch one line, or one run of lines."""
        if self.tool == WRITE or (self.extent == "whole" and "\n" not in self.before.strip() + self.after.strip()):
            yield replace(self, tool=WRITE)
            return
        start, old, new = (whole := replace(self, before=_ended(self.before), after=_ended(self.after))).differing
        spans = [(0, len(old), 0, len(new))] if old or new else []
        if old and new and len(old) + len(new) <= _MOST_LINES:
            spans = [one[1:] for one in SequenceMatcher(None, old, new, False).get_opcodes() if one[0] != "equal"]
        lines = lines_of(whole.before)
        for first, last, begin, end in spans:
            steps = [(last - first, new[begin:end])]
            if last - first == end - begin:
                steps = [(1, [line]) for line in new[begin:end]]
            for at, (count, coming) in enumerate(steps, start + begin):
                before, lines[at : at + count] = "".join(lines), coming
                tool = INSERT if not count else SET_VALUE if count == len(coming) == 1 else REPLACE
                yield Change(self.path, before, "".join(lines), self.extent, tool)


class Files:
    """What one session has seen of a project's files."""

    def __init__(self) -> None:
        self._texts: dict[str, tuple[str, Extent]] = {}
        self._glimpses: dict[str, str] = {}

    def see(self, path: str, text: str, extent: Extent) -> None:
        """A scrap is any output that has lines of the file among others."""
        if extent == "scrap":
            self._glimpses[path] = text
        elif len(text) <= _LARGEST and (extent == "whole" or text not in self._texts.get(path, ("", ""))[0]):
            self._texts[path] = text, extent

    def edit(self, path: str, old: str, new: str, *, lines: bool = False, everywhere: bool = False) -> Change:
        """With `lines`, the texts are whole lines."""
        text, extent = self._texts.get(path, ("", "scrap"))
        edge = "\n" if lines else ""
        count = (edge + text).count(edge + old) if old else 0
        if count == 1 or (count and everywhere):
            return self._made(Change(path, text, (edge + text).replace(edge + old, edge + new)[len(edge) :], extent))
        self._texts.pop(path, None)
        glimpse = self._glimpses.get(path, "")
        if not lines and old and glimpse.count(old) == 1:
            head, _, tail = glimpse.partition(old)
            head, tail = head.rpartition("\n")[2], "" if old.endswith("\n") else tail.partition("\n")[0]
            return Change(path, head + old + tail, head + new + tail, "lines")
        return Change(path, old, new, "lines" if lines else "scrap")

    def write(self, path: str, text: str, *, new: bool = False) -> Change:
        before, extent = self._texts.get(path, ("", "scrap"))
        if extent == "whole" and not new and not set(filter(str.strip, lines_of(before))).isdisjoint(lines_of(text)):
            return self._made(Change(path, before, text, "whole"))
        return self._made(Change(path, "", text, "whole", WRITE, new))

    def append(self, path: str, text: str) -> Change:
        before, extent = self._texts.get(path, ("", "end"))
        if extent != "whole":
            return Change(path, "", text, "end")
        return self._made(Change(path, before, before + text, extent))

    def substitute(self, path: str, script: str, *, extended: bool) -> Change | None:
        """What `sed` does with a plain `s` command. None for any other script."""
        if not (found := _SUBSTITUTION.fullmatch(script)) or re.search(r"\[:|\\[<>]", found[2]):
            return None
        pattern, coming = (one.replace(f"\\{found[1]}", found[1]) for one in (found[2], found[3]))
        if not extended:  # there, these are special with a backslash and plain without
            pattern = re.sub(r"\\?[(){}+?|]|\\.", lambda one: _flipped(one[0]), pattern)
        text, extent = self._texts.get(path, ("", "scrap"))
        for seen, part in ((text, extent), (self._glimpses.get(path, ""), None), (_matched_by(pattern), "scrap")):
            lines = lines_of(_ended(seen))
            if (made := _substituted(lines, pattern, coming, count=0 if found[4] else 1)) is None:
                return None
            pairs = [(one, other) for one, other in zip(lines, made, strict=True) if one != other]
            if pairs and seen is text:
                return self._made(Change(path, text, "".join(made), extent))
            if len(pairs) == 1:
                self._texts.pop(path, None)
                return Change(path, *pairs[0], "scrap" if part and not pattern.startswith("^") else "lines")
        return None

    def _made(self, change: Change) -> Change:
        self._texts[change.path] = change.after, change.extent
        return change


def _flipped(mark: str) -> str:
    return mark if mark[-1] not in "(){}+?|" else mark[1:] if len(mark) > 1 else f"\\{mark}"


def _matched_by(pattern: str) -> str:
    """A text that a pattern fits, if it is plain enough to tell."""
    text = re.sub(r"(?<!\\)(?:\.|\[[^]]+\])[*+]", UNSEEN, pattern.removeprefix("^").removesuffix("$"))
    return "" if re.search(r"(?<!\\)[\[*+?|{]|\\\w", text) else re.sub(r"\\(.)|[()]", lambda one: one[1] or "", text)


def _substituted(lines: Sequence[str], pattern: str, coming: str, count: int) -> list[str] | None:
    def filled(found: regex.Match[str]) -> str:
        def part(mark: re.Match[str]) -> str:
            letter = mark[1] or "0"
            return found[int(letter)] or "" if letter.isdigit() else {"n": "\n", "t": "\t"}.get(letter, letter)

        return re.sub(r"\\(.)|&", part, coming, flags=re.DOTALL)

    try:
        return [regex.sub(pattern, filled, one[:-1], count=count, timeout=0.05) + "\n" for one in lines]
    except (regex.error, TimeoutError, IndexError):
        return None


def patched(patch: str, files: Files, inside: Callable[[str], str]) -> Iterator[Change | tuple[str, ...]]:
    """The changes of a patch in Codex's format. To delete or move a file is a command."""
    for verb, name, body in re.findall(
        r"(?ms)^\*\*\* (\w+) File: ([^\n]+)\n(.*?)(?=^\*\*\* \w+ (?:File:|Patch))", patch
    ):
        path = inside(name.strip())
        if verb == "Delete":
            yield ("rm", path)
        elif verb == "Add":
            yield files.write(path, "".join(line[1:] for line in lines_of(body)), new=True)
        else:
            for hunk in re.split(r"(?m)^@@.*\n", body):
                lines = [line if line != "\n" else " \n" for line in lines_of(hunk) if not line.startswith("***")]
                old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
                if old != new:
                    yield files.edit(path, old, new, lines=True) if old else files.append(path, new)
            if moved := re.match(r"\*\*\* Move to: (.+)", body):
                yield ("mv", path, inside(moved[1].strip()))


def lines_of(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def shared_start(*rows: Sequence[object]) -> int:
    """How many items they all start with."""
    shortest = min(map(len, rows))
    return next((at for at in range(shortest) if any(row[at] != rows[0][at] for row in rows)), shortest)


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"
