"""A plan's file as lines. A change touches the lines that it is about, and every other byte stays."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from wellworn.errors import PlanError
from wellworn.files import decode_prose

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_BOX = re.compile(r"(\s*(?:[-*+]|\d{1,9}[.)])\s*)\[( {0,2}| ?[^\s\]] ?)\](?!\(|\[)\s*(.*)")
_TICKS = frozenset("xX✓✔☑✅")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_BULLET = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s+")
_STRUCTURE = re.compile(r"^([^\S\n]*)(?=#|```|~~~|<!--|\\|(?:[-*+]|\d+[.)])\s*\[)", re.MULTILINE)
_SECTIONS = {
    "goal": "goal",
    "definition of done": "done_when",
    "done when": "done_when",
    "steps": "steps",
    "log": "log",
    "notes": "notes",
}


@dataclass(frozen=True, slots=True)
class PlanLine:
    at: int
    """Its place in the file, from 0."""
    text: str
    quoted: bool = False
    """Whether it lies in a code block or a comment, where nothing has a meaning."""

    @property
    def indent(self) -> int:
        return len(spaced := self.text.expandtabs(4)) - len(spaced.lstrip())

    @property
    def item(self) -> str | None:
        """What follows its bullet, if it has one."""
        bullet = None if self.quoted else _BULLET.match(self.text.lstrip())
        return self.text.lstrip()[bullet.end() :].strip() if bullet else None


@dataclass(slots=True)
class Checkbox:
    """A checkbox, with the lines that are indented under it."""

    line: PlanLine
    lead: str
    mark: str
    text: str
    body: list[PlanLine] = field(default_factory=list)

    @property
    def ticked(self) -> bool:
        return bool(self.mark.strip())

    @property
    def end(self) -> int:
        return (self.body[-1] if self.body else self.line).at + 1


class Document:
    """After each change, `boxes` and `sections` are made anew, and those taken earlier no longer hold."""

    def __init__(self, data: bytes, label: str) -> None:
        if b"\x00" in data:
            raise PlanError(f"{label}: is not UTF-8 text. Save it as UTF-8.")
        self.label = label
        self._lines: list[str] = _LINE.findall(data.decode("utf-8", "surrogateescape"))
        self._newline = self._lines[0][len(self._lines[0].rstrip("\r\n")) :] or "\n" if self._lines else "\n"
        self._outline()

    def __bytes__(self) -> bytes:
        return "".join(self._lines).encode("utf-8", "surrogateescape")

    def fault(self, line: PlanLine, message: str) -> PlanError:
        return PlanError(f"{self.label}:{line.at + 1}: {message}")

    def open_boxes(self) -> list[PlanLine]:
        """The checkboxes that are no steps and have no tick: under a step, in the goal, or anywhere else."""
        steps = {box.line.at for box in self.boxes}
        found = ((line, _BOX.match(line.text.lstrip("> \t"))) for line in self._scan() if not line.quoted)
        return [line for line, box in found if box and box[2].strip() not in _TICKS and line.at not in steps]

    def prose(self, section: str) -> str:
        lines = self.sections.get(section, [])
        return "\n".join(one.text if one.quoted else re.sub(r"^(\s*)\\", r"\1", one.text) for one in lines).strip()

    def tick(self, box: Checkbox) -> None:
        if not box.ticked:
            self._lines[box.line.at] = self._lines[box.line.at].replace(f"[{box.mark}]", "[x]", 1)
            self._outline()

    def remove(self, line: PlanLine) -> None:
        del self._lines[line.at]
        self._outline()

    def add_under(self, box: Checkbox, lines: Sequence[str]) -> None:
        margin = re.sub(r"[^\t]", " ", box.lead if box.lead[-1].isspace() else f"{box.lead} ")
        self._insert(box.end, [margin + line for line in lines])

    def add_box(self, lines: Sequence[str]) -> None:
        if self.boxes:
            last = self.boxes[-1]
            self._insert(last.end, [" " * last.line.indent + line for line in lines])
        else:
            self.add_to("steps", lines)

    def add_to(self, section: str, lines: Sequence[str]) -> None:
        """At the end of a section, which is made if the file has none."""
        if section not in self._ends:
            self._insert(len(self._lines), ["", f"## {section.capitalize()}"])
        end = self._ends[section]
        self._insert(end, ["", *lines] if _HEADING.match(self._lines[end - 1]) else lines)

    def _insert(self, at: int, lines: Sequence[str]) -> None:
        if at and not self._lines[at - 1].endswith(("\n", "\r")):
            self._lines[at - 1] += self._newline
        self._lines[at:at] = [line + self._newline for line in lines]
        self._outline()

    def _outline(self) -> None:
        self.boxes: list[Checkbox] = []
        self.sections: dict[str, list[PlanLine]] = {}
        self._ends: dict[str, int] = {}
        section, level = "", 0
        box: Checkbox | None = None
        for line in self._scan():
            blank = not line.text.strip()
            if box and (blank or line.indent >= box.line.indent + 2):
                if blank:
                    continue
                box.body.append(line)
            elif not line.quoted and (heading := _HEADING.match(line.text)):
                box = None
                named = _SECTIONS.get(" ".join(heading[2].split()).strip(" #:*").lower())
                if named or len(heading[1]) <= level:
                    section, level = named or "", len(heading[1])
            elif not line.quoted and section not in ("goal", "done_when") and (found := _BOX.match(line.text)):
                self.boxes.append(box := Checkbox(line, found[1], found[2], found[3].strip()))
            else:
                box = None
                self.sections.setdefault(section, []).append(line)
            if not blank:
                self._ends[section] = line.at + 1

    def _scan(self) -> Iterator[PlanLine]:
        opened: PlanLine | None = None
        closing = ""
        for at, raw in enumerate(self._lines):
            text = decode_prose(raw.rstrip("\r\n").removeprefix("\ufeff").encode("utf-8", "surrogateescape"))
            if opened:
                bare = text.strip()
                if "-->" in text if closing == "-->" else bare.startswith(closing) and not bare.strip(closing[0]):
                    opened = None
                yield PlanLine(at, text, quoted=True)
            elif fence := _FENCE.match(text):
                closing = fence[1]
                yield (opened := PlanLine(at, text, quoted=True))
            elif text.lstrip().startswith("<!--"):
                closing, comment = "-->", PlanLine(at, text, quoted=True)
                opened = None if closing in text else comment
                yield comment
            else:
                yield PlanLine(at, text)
        if opened:  # to read on would hide every later step, and the plan could be finished without them
            raise self.fault(opened, f"this block is never closed. Add a line with {closing} where it ends.")


def as_prose(text: str) -> str:
    """Text of several lines, none of which can be taken for a heading, a step or the start of a block."""
    return _STRUCTURE.sub(r"\1\\", text)
