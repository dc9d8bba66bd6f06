"""The rows of a CSV export, each as the object that an export in JSON would hold."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from wellworn.errors import HistoryError, Problem
from wellworn.history.importers.loose_json import decoded, unquoted
from wellworn.history.json_values import MAX_LENGTH, LocatedValue, checked, read_values
from wellworn.messages.model import JsonObject

_CONTENT = frozenset(
    {"messages", "conversations", "request", "content", "input", "inputs", "attributes", "context.span_id"}
    | {"message", "@message"}
)
"""A header has one of these columns, or the table holds no conversation."""
_TEXTS = ("content", "input", "output")
"""These may be text that only happens to be JSON."""
_JOINED = {
    name.lower(): name
    for name in ("traceId", "sessionId", "userId", "projectId", "parentObservationId", "startTime", "endTime")
}
_NULLS = ("", "\\N")
_HEAD = 16_384
"""The characters in which a header is looked for."""
_JSON = re.compile(r"[\s\ufeff]*[{\[]")


def read_rows_or_values(pieces: Iterator[str], file: str) -> Iterator[LocatedValue | Problem]:
    """The rows of a text that starts with a header, maybe under a title, and the JSON values of any other."""
    head, rest = _head_of(pieces)
    lines = head.split("\n")
    for at, line in enumerate(lines):
        if _JSON.match(line):
            break
        for delimiter in ",;\t":
            names = list(map(_name, next(csv.reader([line], delimiter=delimiter))))
            if len(names) > 1 and not _CONTENT.isdisjoint(names):
                body = _lines(chain(["\n".join(lines[at + 1 :])], rest))
                return _read_rows(body, names, delimiter, file, at + 1)
    return read_values(chain([head], rest), file)


def _name(heading: str) -> str:
    """The field that a heading names, even if someone has put it in words or capitals."""
    if " " not in (heading := heading.strip()) and not heading[:1].isupper():
        return heading
    name = "_".join(heading.lower().split())
    return _JOINED.get(name, name)


def _head_of(pieces: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The start of a text and its rest. A failure to read it waits until the start has been used."""

    def failing(error: HistoryError) -> Iterator[str]:
        yield ""
        raise error

    head = ""
    try:
        while len(head) < _HEAD and (piece := next(pieces, None)) is not None:
            head += piece
    except HistoryError as error:
        pieces = failing(error)
    return head[:_HEAD], chain([head[_HEAD:]], pieces)


def _lines(pieces: Iterable[str]) -> Iterator[str]:
    begun: list[str] = []
    length = 0
    for piece in pieces:
        *ended, last = piece.split("\n")
        for end in ended:
            yield "".join([*begun, end, "\n"])
            begun, length = [], 0
        begun.append(last)
        if (length := length + len(last)) > MAX_LENGTH:
            raise HistoryError(f"is longer than {MAX_LENGTH:,} characters. The rest of the file is skipped")
    yield "".join(begun)


def _read_rows(
    lines: Iterator[str], names: list[str], delimiter: str, file: str, above: int
) -> Iterator[LocatedValue | Problem]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LENGTH))
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    while True:
        line = above + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield Problem(file, line, f"is not valid CSV: {error}")
            continue
        except HistoryError as error:
            yield Problem(file, line, str(error))
            return
        if (
            not any(map(str.strip, cells)) or list(map(_name, cells[:2])) == names[:2]
        ):  # exports that were joined repeat their header
            continue
        if len(cells) < len(names) or any(cells[len(names) :]):
            yield Problem(file, line, f"has {len(cells)} cells, but the header names {len(names)}")
        else:
            yield checked(_row(dict(zip(names, cells, strict=False))), "".join(cells), file, line)


def _row(cells: dict[str, str]) -> JsonObject:
    if cells.get("id", "").startswith('"'):  # some versions of Langfuse write every cell as JSON
        cells = {name: unquoted(cell) for name, cell in cells.items()}
    return {
        name: None if cell in _NULLS else cell if name in _TEXTS else decoded(cell.strip())
        for name, cell in cells.items()
    }
