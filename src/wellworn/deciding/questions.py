"""The steps with which a routine asks, and the turns in which they are answered."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from wellworn.language import english
from wellworn.language.consent import is_yes
from wellworn.language.terms import Known
from wellworn.language.words import Text, name_words, words
from wellworn.routines.model import AskUser, Choose, Collect, Confirm, Routine, called_tools
from wellworn.routines.moves import Slot
from wellworn.routines.templates import split

Asking = Choose | Collect | Confirm | AskUser


@dataclass(frozen=True, slots=True)
class Turn:
    """Something that the customer said, or the model. The job's own questions are only the `asked` of their answers."""

    at: int
    text: Text
    by_customer: bool
    asked: Text | None = None
    """The reply just before a message of the customer."""
    step: Asking | None = None
    """The job's step, if `asked` is its question."""
    spent: frozenset[str] = frozenset()
    """The values that calls were made with in answer to it."""
    blind: bool = False
    """Whether the model said it before it had fetched anything, so that it can only repeat the customer."""
    dated: bool = False
    """Whether a write has come after it."""

    @property
    def question(self) -> str:
        return self.asked.raw if self.asked else ""

    def answers(self, slot: Slot) -> bool:
        return self.step is not None and self.question.rstrip().endswith(slot.text.strip())

    def agrees(self, known: Known) -> bool:
        return self.asked is not None and is_yes(self.text.raw, self.question, known)


@dataclass(frozen=True)
class Questions:
    """The steps with which a routine asks."""

    steps: tuple[Asking, ...]
    contested: frozenset[str]
    """The slots that take the same values as another, so that a value alone does not say which it is for."""
    deeds: str
    """The words of its tools' names."""
    leads: bool
    """Whether it is a job that conducts a dialogue of its own. One that rests on the model's read-back does not."""
    directions: Mapping[str, str] = field(default_factory=dict)
    """For two contested slots that the read-back sets against each other, which is "from" and which is "to"."""
    holders: frozenset[str] = frozenset()
    """The slots from whose value a later one takes several parts."""
    outward: bool = False
    """Whether the read-back calls only the "from" slot the customer's, so that "to my …" fits neither."""

    @cached_property
    def wordings(self) -> tuple[str, ...]:
        return tuple(map(wording_of, self.steps))

    def step_of(self, reply: Text | None) -> Asking | None:
        """The step whose words a reply has, whatever its values."""
        at = _first_worded(reply.raw, self.wordings) if reply else None
        return None if at is None else self.steps[at]


def questions_in(routine: Routine) -> Questions:
    """Kept on the routine, as a cached property would be, since every turn asks for them."""
    kept = vars(routine)
    found: Questions = kept.get("_questions") or kept.setdefault("_questions", _questions_in(routine))
    return found


def _questions_in(routine: Routine) -> Questions:
    steps = tuple(step for step in routine.every_step if isinstance(step, Asking))
    if not steps:
        return _SILENT
    kinds = [(step.var, kind_of(step)) for step in steps if isinstance(step, Choose | Collect)]
    contested = {var for var, kind in kinds if any(kind == other for name, other in kinds if name != var)}
    deeds = " ".join(word for tool in called_tools(routine) for word in name_words(tool))
    leads = not all(isinstance(step, AskUser) for step in steps) and not (routine.when and routine.when.read_back)
    parts = [repr(step.among) for step in steps if isinstance(step, Choose) and step.several]
    holders = frozenset(var for var, _ in kinds if any(_reads(among, var) for among in parts))
    read_back = " ".join(step.text.lower() for step in steps if isinstance(step, Confirm))
    outward = "from your " in read_back and "to your " not in read_back
    return Questions(steps, frozenset(contested), deeds, leads, _directions(steps, contested), holders, outward)


def _directions(steps: tuple[Asking, ...], contested: set[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for step in steps if len(contested) == 2 else ():
        pieces, way = split(step.text) if isinstance(step, Confirm) else (), ""
        for prose, expression in zip(pieces[::2], pieces[1::2], strict=False):
            way = next((english.DIRECTIONS[one] for one in reversed(words(prose)) if one in english.DIRECTIONS), way)
            found = {var: way for var in contested if _reads(expression, var)} | found
    return found if set(found.values()) == {"from", "to"} else {}


def _reads(expression: str, var: str) -> bool:
    return re.search(rf"(?<![\w.]){var}\b", expression) is not None


_SILENT = Questions((), frozenset(), "", leads=False)


def kind_of(step: Choose | Collect) -> str:
    return repr(step.among) if isinstance(step, Choose) else step.pattern


def wording_of(step: Asking) -> str:
    return step.text if isinstance(step, Confirm) else step.question


@lru_cache(maxsize=8192)
def _first_worded(reply: str, templates: tuple[str, ...]) -> int | None:
    return next((at for at, template in enumerate(templates) if _is_worded(reply, template)), None)


def _is_worded(reply: str, template: str) -> bool:
    *pieces, last = split(template.strip())[::2]
    end = reply.rfind(f"{last}\n1. ") if "\n1. " in reply else -1
    if end < 0 and not reply.rstrip().endswith(last):
        return False
    at = 0
    for piece in pieces:
        if (at := reply.find(piece, at)) < 0:
            return False
    return any(character.isalpha() for piece in (*pieces, last) for character in piece)
