"""An edit as what it does. A way to find its place counts only if it reproduces every example, byte for byte."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from wellworn.learning.chores.file_changes import UNSEEN, Change, lines_of, shared_start
from wellworn.learning.chores.templates import tokens
from wellworn.learning.scopes import UnsettledError
from wellworn.routines import edits
from wellworn.routines.project_steps import INSERT, REPLACE, SET_VALUE, WRITE

Texts: TypeAlias = dict[str, str]
ChangeReader: TypeAlias = Callable[[Change], Texts | None]

# A value starts after a quote, a tag or a separator, and ends before one. Words that values share by chance are in it.
_OPENING = re.compile(r"(?s).*(?:[\"'`>(\[@]|[:=#] *)")
_CLOSING = re.compile(r"[\"'`<)\],;]| +#|\r?\n")
_LETTER = re.compile(r"[^\W\d_]")
_FURTHEST_SLIDE = 20
_MOST_LEVELS = 4


@dataclass(frozen=True)
class Edit:
    tool: str
    reading: ChangeReader
    """The arguments with which the tool makes a change of this kind, if any do."""

    def texts(self, change: Change) -> Texts | None:
        found = self.reading(change) if change.tool == self.tool or self.tool == REPLACE else None
        found = None if UNSEEN in "".join((found or {}).values()) else found
        return found if found is not None and reproduces(self.tool, found, change) else None


def edit_for(changes: Sequence[Change]) -> Edit:
    ways = {WRITE: _writes, SET_VALUE: _values, INSERT: _insertions, REPLACE: _replacements}
    for edit in ways[changes[0].tool](changes):
        if all(edit.texts(one) is not None for one in changes):
            return edit
    what = "where the new lines go in" if changes[0].tool == INSERT else "what is changed in"
    raise UnsettledError(f"no one rule says {what} {changes[0].path}")


def reproduces(tool: str, texts: Mapping[str, str], change: Change) -> bool:
    """Whether a step makes just this change. Where the log shows too little of the file, it must agree with that."""
    if tool == WRITE or change.tool == WRITE:
        return tool == change.tool and texts["text"] == change.after
    at_end = tool == INSERT and not texts.get("under") and not texts.get("above")
    if at_end and change.extent not in ("whole", "end"):
        return False
    return any(_applied(tool, texts, one.before) == one.after for one in _completed(change, texts))


def _applied(tool: str, texts: Mapping[str, str], text: str) -> str | None:
    try:
        if tool == INSERT:
            return edits.insert(text, texts["text"], texts.get("under", ""), texts.get("above", ""))
        return edits.set_value(text, **texts) if tool == SET_VALUE else edits.replace(text, **texts)
    except ValueError:
        return None


def _completed(change: Change, texts: Mapping[str, str]) -> Iterator[Change]:
    """A change, and then what it would be if the lines that a step looks for lay just beyond what the log shows."""
    yield change
    if change.extent == "whole":
        return
    after, under, above = (texts.get(name, "") for name in ("after", "under", "above"))
    heads = [after[:count] for count in range(len(after) + 1)] if change.extent == "scrap" else [""]
    tails = [""]
    if under and under.strip() not in change.before and change.extent != "top":
        heads = [f"{under}\n{blank}{head}" for blank in ("", "\n") for head in heads]
    if above and above.strip() not in change.before:
        tails = [f"{blank}{above}\n" for blank in ("", "\n")]
    closing = texts.get("before") or after[-1:].strip("=: ") if change.extent == "scrap" and after else ""
    for head in heads:
        for tail in tails:
            for end in dict.fromkeys(("\n", f"{closing}\n")):
                old, new = (head + one[:-1] + end[: len(one) and None] + tail for one in (change.before, change.after))
                yield replace(change, before=old, after=new)


def _writes(changes: Sequence[Change]) -> Iterator[Edit]:
    yield Edit(WRITE, lambda change: {"text": change.after})


def _replacements(changes: Sequence[Change]) -> Iterator[Edit]:
    def reading(change: Change, edge: str) -> Texts:
        _, old, new = change.differing
        if change.extent == "scrap":
            return {"old": "".join(old).removesuffix("\n"), "new": "".join(new).removesuffix("\n")}
        return {"old": edge + "".join(old), "new": edge + "".join(new)}

    # With the line end before it, a line cannot be taken for the end of a longer one.
    for edge in ("\n", ""):
        yield Edit(REPLACE, partial(reading, edge=edge))


def lead_of(change: Change) -> str:
    """What stands before the value in a line that was changed."""
    _, (old,), (new,) = change.differing
    shared = "".join(tokens(old)[: shared_start(tokens(old), tokens(new))])
    opening = _OPENING.match(shared) or re.match(r"\s*\S+ +", shared)
    return opening[0].lstrip() if opening else ""


def _values(changes: Sequence[Change]) -> Iterator[Edit]:
    if len({tuple(one.differing[1]) for one in changes}) == 1:  # such as a heading that waits for its version
        yield from _replacements(changes)
    shown = [one for one in changes if one.extent != "scrap"] or changes
    leads = [lead_of(one) for one in shown]
    opening = _OPENING.match(leads[0][: shared_start(*leads)])
    common = leads[0] if len(set(leads)) == 1 else opening[0] if opening else ""
    own: list[str | None] = [None] if len(set(leads)) > 1 and len({one[-1:] for one in leads}) == 1 else []
    ends = [_closing(one) for one in shown]
    closings = dict.fromkeys(("", ends[0][: shared_start(*ends)].rstrip("\r\n")))
    for after in (*own, *([common] if _LETTER.search(common) else ())):
        for under in range(_MOST_LEVELS + 1):
            yield from (Edit(SET_VALUE, partial(_value, after=after, before=one, under=under)) for one in closings)
    if all(one.extent == "scrap" and " " not in one.before for one in changes):
        yield from _replacements(changes)


def _closing(change: Change) -> str:
    _, (old,), (new,) = change.differing
    shared = old[len(old) - shared_start(old[::-1], new[::-1]) :]
    return shared[found.start() :] if (found := _CLOSING.search(shared)) else ""


def _value(change: Change, after: str | None, before: str, under: int) -> Texts | None:
    """`under` says how many levels up the heading is that tells its line from others, if one is needed."""
    at, _, (line,) = change.differing
    if not _LETTER.search(after := after or lead_of(change)):
        return None
    heading = _heading(lines_of(change.before)[:at], line, under) if under else ""
    if under and not heading:
        return None
    for head in (after[:count] for count in range(len(after) + 1 if change.extent == "scrap" else 1)):
        try:
            value = edits.value_of(head + line.rstrip("\n") + (before or after[-1]) * (head == after), after, before)
        except ValueError:
            continue
        value = line.rstrip("\n") if head == after and after[-1] not in "\"'`" and not before else value
        if not before and after[-1] not in "\"'`" and _closing(change).strip():
            return None  # what follows the value would become part of it
        return {"after": after, **({"before": before} if before else {}), "value": value} | (
            {"under": heading} if under else {}
        )
    return None


def _heading(above: Sequence[str], line: str, level: int = 1) -> str:
    """The nearest line that this one belongs to, or the one that that belongs to, and so on."""
    upward = (one for one in above[::-1] if one.strip())
    for _ in range(level):
        depth = len(line) - len(line.lstrip())
        line = next((one for one in upward if len(one) - len(one.lstrip()) < depth or one[0] in "[#"), "")
    return "" if line.strip() == "{" != line.rstrip() else line.strip()  # a lone brace stands for the outermost


def _slides(change: Change) -> Iterator[tuple[list[str], str, list[str]]]:
    """Each way to read an insertion: the lines above, the text, the lines below. A blank line can be on either side."""
    latest, _, coming = change.differing
    old, new = lines_of(change.before), lines_of(change.after)
    for at in range(latest, max(-1, latest - _FURTHEST_SLIDE), -1):
        if new[at + len(coming) :] != old[at:]:
            break
        yield old[:at], "".join(new[at : at + len(coming)]), old[at:]


def _insertions(changes: Sequence[Change]) -> Iterator[Edit]:
    slides = {one: list(_slides(one)) for one in changes}

    def usual(lines: Callable[[list[str], list[str]], list[str]]) -> list[str]:
        """Those that most examples show there."""
        seen = (dict.fromkeys(it for up, _, down in found for it in lines(up, down)) for found in slides.values())
        counts = Counter(line for found in seen for line in found if line.strip())
        return [line for line, count in counts.most_common(4) if count > 1 and 2 * count >= len(set(changes))]

    from_top = any(one.extent in ("whole", "top") for one in changes)
    below = usual(lambda _, down: [one.strip() for one in down[:1]])
    starts = usual(lambda _, down: [start for one in down[:1] for start in _starts(one)])
    headings = usual(
        lambda up, _: [*[one.strip() for one in up[::-1] if one.strip()][:3], _heading(up, "".join(up[-1:]))]
    )
    places = [{"under": one} for one in usual(lambda up, _: [one.strip() for one in up[-1:]]) if _LETTER.search(one)]
    places += [{"above": one} for one in below if from_top and _LETTER.search(one)]
    places += [{"under": one, "above": start} for one in headings for start in (*below, *starts) if _is_heading(one)]
    places += [{"above": one} for one in (*below, *starts) if from_top or (one in below and _LETTER.search(one))]
    for place in (*places, {}):
        shown = [text for one in changes for text in _inserted(one, place) if _applied(INSERT, text, one.before)]
        yield Edit(INSERT, partial(_insertion, place=place, like=shown[0]["text"] if shown else ""))


def _is_heading(line: str) -> bool:
    return bool(_LETTER.search(line)) and (line[0] in "#[" or line[-1] in ":{[(")


def _starts(line: str) -> list[str]:
    """How lines of its kind start: the marks before its first word, and that word."""
    found = re.match(r"\s*([^\w\s]+ ?\[?)?(v(?=\d)|[^\W\d_]+\b)?", line)
    return list(dict.fromkeys([found[0].lstrip(), found[1] or ""])) if found else []


def _inserted(change: Change, place: Texts) -> list[Texts]:
    tried = [{**place, "text": text} for _, text, _ in _slides(change)]
    edges = {"\n" * count for count in range(2)} if change.extent != "whole" else set()
    text = tried[0]["text"]
    tried += [{**place, "text": one} for edge in edges for one in (edge + text[:-1], text[1:] + edge) if edge]
    return [one for one in tried if one["text"].endswith("\n") and reproduces(INSERT, one, change)]


def _insertion(change: Change, place: Texts, like: str) -> Texts | None:
    found = _inserted(change, place)
    return max(found, key=lambda one: one["text"].startswith("\n") == like.startswith("\n"), default=None)
