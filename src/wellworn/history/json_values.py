"""The JSON values in a stream of text, one at a time: on a line each, spread over lines, or in an array."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from wellworn.errors import HistoryError, Problem
from wellworn.messages.model import Json, JsonObject

MAX_LENGTH = 64_000_000
"""Characters in one value. Images travel inside conversations, so this is generous."""
MAX_DEPTH = 100

_GAP = re.compile(r"[\s,\ufeff]*")  # files that were joined have byte-order marks in the middle
_ARRAY = re.compile(r"\[\s*(\[\s*)?[{\]]")
_SPREAD = re.compile(r"\{[ \t]*\n")
_UNDECODED = re.compile(r"[\ud800-\udfff]")
_AHEAD = 1024
_LONGEST_TOKEN = len(r"\ud83d\ude00")
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"
_DECODER = json.JSONDecoder()


@dataclass(frozen=True, slots=True)
class LocatedValue:
    data: Json
    line: int
    array: int = 0
    """The number of the array that holds it, or 0. An array of messages is one conversation."""


def read_values(pieces: Iterator[str], file: str, max_length: int = MAX_LENGTH) -> Iterator[LocatedValue | Problem]:
    """Each value, or what is wrong with it. After a broken one, reading goes on at the next line that can start one."""
    text = _Window(pieces)
    depth = arrays = 0
    while text.skip_gap():
        if _ARRAY.match(text.text, text.at):
            depth, arrays = depth + 1, arrays + 1
            text.move_to(text.at + 1)
        elif depth and text.text[text.at] == "]":
            depth -= 1
            text.move_to(text.at + 1)
        else:
            found = _read_value(text, file, max_length, arrays if depth else 0)
            cut_short = isinstance(found, Problem) and text.failure is not None and not text.has_more()
            if not cut_short:  # for that, the failure below is the real cause
                yield found
    if text.failure is not None:
        yield Problem(file, text.line if text.line > 1 else 0, text.failure)


def _read_value(text: "_Window", file: str, max_length: int, array: int) -> LocatedValue | Problem:
    line, indent = text.line, text.indent()
    spread = _SPREAD.match(text.text, text.at) is not None
    try:
        data, end = _decode(text, max_length)
    except json.JSONDecodeError as error:
        cause, position = error.msg.removesuffix(" at").removesuffix(" starting").lower(), error.pos
        if position == text.at:
            cause = 'a conversation starts with "{"'
        elif spread:
            line += text.text.count("\n", text.at, position)
        elif (newline := text.text.find("\n", text.at, position + 1)) >= 0:
            cause, position = "it ends too early", newline
        fault = f"is not valid JSON: {cause}, at column {text.column_of(position)}"
    except RecursionError:
        fault = _TOO_DEEP
    except OverflowError:
        fault = f"is longer than {max_length:,} characters"
    except ValueError:
        fault = "holds a number with too many digits"
    else:
        if isinstance(data, dict):
            written = "" if text.text.isascii() else text.text[text.at : end]
            text.move_to(end)
            return checked(data, written, file, line, array)
        fault = "is not a JSON object"
        if indent is None and text.text.startswith(",", end):  # one element of an array that has a single line
            text.move_to(end)
            return Problem(file, line, fault)
    if indent is None:
        fault += ". The rest of this line is skipped"
    text.skip_to("\n" + (f"{indent}{{" if spread and indent is not None else ""))
    return Problem(file, line, fault)


def checked(data: JsonObject, written: str, file: str, line: int, array: int = 0) -> LocatedValue | Problem:
    """The object that was read from the text `written`, unless it must be refused."""
    if _UNDECODED.search(written):
        return Problem(file, line, "holds bytes that are not UTF-8. Save the file as UTF-8")
    return Problem(file, line, _TOO_DEEP) if _too_deep(data) else LocatedValue(data, line, array)


def _decode(text: "_Window", max_length: int) -> tuple[Json, int]:
    while True:
        held = len(text.text) - text.at
        try:
            data, end = _DECODER.raw_decode(text.text, text.at)
        except json.JSONDecodeError as error:
            unfinished = error.msg.startswith("Unterminated") or len(text.text) - error.pos <= _LONGEST_TOKEN
            if unfinished and held > max_length:
                raise OverflowError from None
            if not (unfinished and text.hold(min(4 * held + _AHEAD, max_length + 1))):
                raise
        else:
            if end - text.at > max_length:
                raise OverflowError
            return data, end


def _too_deep(data: Json) -> bool:
    level = [data]
    for _ in range(MAX_DEPTH):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if isinstance(child, (dict, list))]
        if not level:
            return False
    return True


class _Window:
    """The part of a stream that is in memory, and a position in it."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self.text = ""
        self.at = 0
        self.line = 1
        self._column = 0
        self._lead: str | None = ""
        self.failure: str | None = None
        """Why the stream ended early."""

    def hold(self, length: int) -> bool:
        """Read until `length` characters lie ahead. False if nothing more was read."""
        missing = length - (len(self.text) - self.at)
        more = []
        try:
            while missing > 0 and (piece := next(self._pieces, None)) is not None:
                more.append(piece)
                missing -= len(piece)
        except HistoryError as error:
            self.failure = str(error)
        if not any(more):
            return False
        self.text, self.at = "".join([self.text[self.at :], *more]), 0
        return True

    def has_more(self) -> bool:
        return self.at < len(self.text)

    def move_to(self, position: int) -> None:
        start = self.at
        if (newline := self.text.rfind("\n", start, position)) >= 0:
            self.line += self.text.count("\n", start, position)
            start, self._column, self._lead = newline + 1, 0, ""
        self._column += position - start
        if self._lead is not None and self._column <= _AHEAD and not (passed := self.text[start:position]).strip():
            self._lead += passed.replace("\ufeff", "")
        else:
            self._lead = None
        self.at = position

    def indent(self) -> str | None:
        """The white space that starts this line, or None if anything else stands before the position."""
        return self._lead

    def column_of(self, position: int) -> int:
        newline = self.text.rfind("\n", self.at, position)
        return position - newline if newline >= 0 else self._column + position - self.at + 1

    def skip_gap(self) -> bool:
        """Move to where a value may start. False at the end."""
        while True:
            if gap := _GAP.match(self.text, self.at):
                self.move_to(gap.end())
            if not self.hold(_AHEAD):
                return self.has_more()

    def skip_to(self, mark: str) -> None:
        """Move to the next `mark`, or the end, without holding what lies between."""
        while (found := self.text.find(mark, self.at)) < 0:
            self.move_to(max(self.at, len(self.text) - len(mark)))
            if not self.hold(len(mark) + _AHEAD):
                found = len(self.text)
                break
        self.move_to(found)
