"""What the customer has settled in one matter, read from all that was said in it.

Nothing is remembered between turns. Each slot is read afresh from the whole matter, and the latest word on it counts, so
an early answer, an answer to two questions and a correction are all the same case.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import Protocol

from wellworn.deciding.spans import matches, setting
from wellworn.language import english
from wellworn.language.consent import Answer, asks_consent, is_yes, leaves_open, read_answer
from wellworn.language.kinds import kind_named
from wellworn.language.options import is_denied, names_all, names_another, namings, tokens
from wellworn.language.values import mentions
from wellworn.language.words import Text, name_words, stem, text_of
from wellworn.messages.model import Json
from wellworn.messages.results import index
from wellworn.routines.guards import Features, Guarded, input_key
from wellworn.routines.model import AskUser, Choose, Collect, Confirm, Input, Routine, called_tools
from wellworn.routines.moves import ReadBack, Slot
from wellworn.routines.templates import split

Asking = Choose | Collect | Confirm | AskUser

MOST_UNREAD = 2
"""After this many answers that it could not read, a job stays out of the matter."""
_LONGEST_ASIDE = 2
"""Replies of the model, after which the matter is the model's."""
_CUE_REACH = 3
_ADDING = frozenset({"add", "also", "too", "well", "plus", "additionally"})


class Calendar(Protocol):
    @property
    def today(self) -> date | None: ...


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


@dataclass(frozen=True, slots=True)
class Candidate:
    """A stretch of one turn that may settle a slot."""

    value: Json
    """For a choice, the option's position."""
    start: int
    end: int
    evidence: str
    denied: bool = False
    words: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Cast:
    """The steps with which a routine asks."""

    steps: tuple[Asking, ...]
    contested: frozenset[str]
    """The slots that take the same values as another, so that a value alone does not say which it is for."""
    deeds: str
    """The words of its tools' names."""
    leads: bool
    """Whether it is a job that conducts a dialogue of its own. One that rests on the model's read-back does not."""

    def step_of(self, reply: Text | None) -> Asking | None:
        """The step whose words a reply has, whatever its values."""
        return next((step for step in self.steps if reply and _is_worded(reply.raw, _wording(step))), None)


def cast_of(routine: Routine) -> Cast:
    steps = tuple(step for step in routine.every_step if isinstance(step, Asking))
    if not steps:
        return _SILENT
    kinds = [(step.var, _kind(step)) for step in steps if isinstance(step, Choose | Collect)]
    contested = {var for var, kind in kinds if any(kind == other for name, other in kinds if name != var)}
    deeds = " ".join(word for tool in called_tools(routine) for word in name_words(tool))
    leads = not all(isinstance(step, AskUser) for step in steps) and not (routine.when and routine.when.read_back)
    return Cast(steps, frozenset(contested), deeds, leads)


_SILENT = Cast((), frozenset(), "", leads=False)


def _kind(step: Choose | Collect) -> str:
    return repr(step.among) if isinstance(step, Choose) else step.pattern


def _wording(step: Asking) -> str:
    return step.text if isinstance(step, Confirm) else step.question


@lru_cache(maxsize=8192)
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


@dataclass
class Dialogue:
    """One pass of one routine over the turns of a matter."""

    guarded: Guarded
    cast: Cast
    turns: Sequence[Turn]
    calendar: Calendar
    signs: dict[str, float] = field(default_factory=dict)
    """How the slots so far came to be settled, for the guard on the job's start."""
    _heard: set[int] = field(default_factory=set)
    _changed: set[int] = field(default_factory=set)
    _added: set[int] = field(default_factory=set)
    _taken: list[tuple[int, int, int]] = field(default_factory=list)
    _chosen: list[Json] = field(default_factory=list)

    @property
    def engaged(self) -> bool:
        """Whether the job has asked anything in this matter."""
        return any(turn.step for turn in self.turns)

    @property
    def last(self) -> Turn | None:
        return next((turn for turn in reversed(self.turns) if turn.by_customer), None)

    def fill(self, slot: Slot, until: float = float("inf")) -> tuple[Json, str]:
        """The slot's value or None, and why the job must give up, if it must. Turns from `until` on do not count."""
        state: list[Candidate] = []
        naming: list[int] = []
        settled, unsure, stray, elsewhere = None, False, False, False
        for turn in self.turns:
            if turn.at >= until or (isinstance(turn.step, Confirm) and _agrees(turn, self._known())):
                continue
            found = [one for one in self.candidates(slot, turn) if self._is_meant(slot, turn, one)]
            for_another = isinstance(turn.step, Choose) and not _answers(turn, slot)
            if turn.by_customer and slot.labels and not for_another and names_another(slot.labels, turn.text.raw):
                stray = not any(one.evidence == "id" for one in found)
            elif any(one.evidence in ("id", "place") for one in found):
                stray = False
            if turn.by_customer and _names_excluded(slot, turn):
                elsewhere = True
                self._note(slot, "named among those left out")
            if found:
                before = [one.value for one in state]
                state, unsure = _after(slot, turn, state, found, unsure)
                self._heard.add(turn.at)
                if _takes_several(slot) and 0 < len(before) < len(state) and len(turn.text.clauses) == 1:
                    self._added.add(turn.at)
                naming.append(turn.at)
                if [one.value for one in state] != before or not state:
                    self._changed.add(turn.at)
                    settled = turn
        if stray or (elsewhere and not settled and (len(slot.options) == 1 or slot.default is not None)):
            return None, f'the customer named a "{slot.var}" that it cannot offer'
        if settled and state and not unsure:
            self._taken += [(settled.at, one.start, one.end) for one in state if one.evidence != "all"]
            speaker = "the customer" if settled.by_customer else "the model"
            self._note(slot, f"settled by {speaker}", f"settled by {state[0].evidence}")
            if self.last and self.last.at in naming:
                self._note(slot, "named just now")
            values = [slot.options[one.value] if slot.options else one.value for one in state]
        elif sum(one.evidence == "id" for one in state) > 1 and not self.engaged and not _takes_several(slot):
            return None, f'the customer named more than one "{slot.var}"'
        elif len(slot.options) == 1 and not settled:
            self._note(slot, "the only option")
            values = list(slot.options)
        elif not settled and (values := _default(slot)):
            self._note(slot, "by default")
        else:
            self._note(slot, "unclear" if settled else "unsaid")
            return None, ""
        self._chosen += values
        return values if _takes_several(slot) else values[0], ""

    def _note(self, slot: Slot, *ways: str) -> None:
        first = slot.step is self.cast.steps[0]
        for subject in (f"slot {slot.var}", "the first slot" if first else "a later slot"):
            self.signs.update({f"{subject} {way}": 1.0 for way in ways})

    def candidates(self, slot: Slot, turn: Turn) -> list[Candidate]:
        """All in a turn that could be the slot's value, but for what an earlier slot has taken."""
        asked = _answers(turn, slot)
        if isinstance(slot.step, Choose):
            found = [one for one in _options(slot, turn, asked=asked) if asked or not _is_quoted(one, turn)]
        elif turn.by_customer:
            # The model may have asked for it as well, which only a guard can tell.
            prompted = turn.step is None and turn.asked is not None and "?" in turn.asked.raw
            bare = asked or (prompted and input_key(slot.var) in self.guarded.guards)
            found = list(_values(slot.step.pattern, turn.text.raw, self.calendar.today, asked=bare))
            means = {said.lower(): value for said, value in slot.step.means.items()}
            found = [replace(one, value=means.get(str(one.value).lower(), one.value)) for one in found]
        else:
            return []
        if slot.options and slot.var not in self.cast.contested:
            return found
        if slot.options:  # Of two slots with the same options, neither takes what was said for an earlier call.
            found = [one for one in found if turn.by_customer and slot.labels[one.value] not in turn.spent]
        taken = [(start, end) for at, start, end in self._taken if at == turn.at]
        return [one for one in found if asked or not any(one.start < end and start < one.end for start, end in taken)]

    def features(self, slot: Slot, turn: Turn, candidate: Candidate) -> Features:
        """What the guard on a slot sees of a candidate."""
        speaker = "customer" if turn.by_customer else "model"
        features = {
            **(setting(turn.text.raw, candidate.start, candidate.end) if turn.by_customer else {}),
            f"by the {speaker}": 1.0,
            f"by {candidate.evidence}": 1.0,
            f"by the {speaker}'s {candidate.evidence}": 1.0,
            f"by {min(len(candidate.words), 4)} words": 1.0,
        }
        before = text_of(turn.text.raw[max(0, candidate.start - 40) : candidate.start]).words[-_CUE_REACH - 1 :]
        owner = next((word for word in reversed(before) if word in english.POSSESSIVES), "")
        if owner and turn.by_customer:
            features["the customer's own" if owner in ("my", "our") else "another person's"] = 2.0
        if way := next((word for word in reversed(before) if word in english.PREPOSITIONS | {"into", "of"}), ""):
            features[f"after {way}"] = 1.5
        if turn.asked is not None and turn.asked.sentences:
            features |= {f"asked: {word}": 0.7 for word in sorted(turn.asked.sentences[-1].stems) if word.isalpha()}
        return features

    def _is_meant(self, slot: Slot, turn: Turn, candidate: Candidate) -> bool:
        contested = slot.var in self.cast.contested
        if _answers(turn, slot) and not (contested and len(self.candidates(slot, turn)) > 1):
            return True
        if turn.step is slot.step and ".round" in slot.place and not _answers(turn, slot):
            return False  # It answers for another round of the loop.
        if contested and isinstance(turn.step, Choose | Collect) and turn.step is not slot.step:
            if _kind(turn.step) == _kind(slot.step) and len(self.candidates(slot, turn)) < 2:
                return False
        if isinstance(turn.step, Confirm) and not contested:
            return candidate.evidence != "word" or len(slot.options) < 2 or not candidate.denied
        if (
            slot.options
            and not contested
            and turn is self.last
            and candidate.evidence in ("id", "name")
            and not _takes_several(slot)
        ):
            return True
        if guard := self.guarded.guards.get(input_key(slot.var)):
            return candidate.denied or guard.chance(self.features(slot, turn, candidate)) >= guard.threshold
        if slot.step.after:
            before = [one.word for one in tokens(turn.text.raw) if one.end <= candidate.start][-_CUE_REACH:]
            return turn.by_customer and any(stem(cue.lower()) in before for cue in slot.step.after)
        return not contested and (turn.by_customer or candidate.evidence in ("id", "name"))

    def answer_to(self, read_back: ReadBack) -> tuple[Turn, Answer] | None:
        """The customer's answer to these very words, unless they have changed anything since, or with it."""
        text = read_back.text.strip()
        turn = next((one for one in reversed(self.turns) if one.asked and one.asked.raw.rstrip().endswith(text)), None)
        if turn is None or any(at >= turn.at for at in self._changed):
            return None
        answer = read_answer(turn.text.raw, text, self._known())
        if answer in ("yes", "yes and more"):
            self._heard.add(turn.at)
        return turn, answer

    def hear(self, at: int) -> None:
        """Note that a step has taken this message as its answer."""
        self._heard.add(at)

    def has_heard(self, at: int) -> bool:
        """Whether this message speaks of a slot so far."""
        return at in self._heard

    def has_changed(self, at: int) -> bool:
        """Whether this message changed what stands for a slot so far."""
        return at in self._changed

    def _known(self) -> str:
        """What a yes may restate besides the read-back."""
        texts = [value for one in self._chosen for value in index(_own_fields(one)) if len(value) < 60]
        return " ".join([self.cast.deeds, *texts])

    def objection(self, *, reads_back: bool) -> str:
        """Why a job that has asked something may not take this turn, or nothing. It holds once the pass is over."""
        answers = [turn for turn in self.turns if turn.step and turn.at not in self._heard | self._changed]
        answers += [
            turn for turn in self.turns if turn.step and turn.at in self._heard - self._changed and _refuses(turn)
        ]
        if any(map(_refuses, answers)):
            return "the customer said no"
        unread = [turn for turn in answers if "?" not in turn.text.raw and not _agrees(turn, self._known())]
        if len(unread) >= MOST_UNREAD:
            return "it could not read two answers"
        last = self.last
        assert last is not None
        question = last.asked.raw if last.asked else ""
        if last.step:
            if last.at not in self._heard:
                return "the answer is an aside, or cannot be read"
            agreed = isinstance(last.step, Confirm) and last.at not in self._changed
            aside = (
                not agreed
                and last.at not in self._added
                and not isinstance(last.step, AskUser)
                and leaves_open(last.text.raw, question, self._known())
            )
            return "the answer comes with something else" if aside else ""
        left = max(turn.at for turn in self.turns if turn.step)
        if sum(not turn.by_customer and turn.at > left for turn in self.turns) > _LONGEST_ASIDE:
            return "the model has taken the matter over"
        if last.at not in self._changed and not is_yes(last.text.raw, question, self._known()):
            return "the aside is not over"
        return self.objection_to_starting(reads_back=reads_back)

    def passed_over_a_question(self) -> bool:
        """Whether the customer asked something to which the job replied with a question of its own."""
        return any(
            turn.by_customer and following.step and _inquires(turn, self._known())
            for turn, following in pairwise(self.turns)
        )

    def objection_to_starting(self, *, reads_back: bool) -> str:
        """Why a job that writes may not come in after the customer's last message, or nothing."""
        if (last := self.last) is None:
            return "nothing has been said since its last matter"
        if asks_for_information(last.text):
            return "the customer has asked a question"
        agrees = not english.YES_WORDS.isdisjoint(last.text.words[:3])
        if reads_back and agrees and last.at not in self._changed and last.asked and asks_consent(last.asked.raw):
            return "the customer has already said yes to the model"
        return ""


def asks_for_information(text: Text) -> bool:
    """Whether a message has a question that no job's question or read-back would answer."""
    asking = (sentence for sentence in text.sentences if sentence.is_question or "know" in sentence.words)
    return any(not english.INQUIRIES.isdisjoint(sentence.words) for sentence in asking if not sentence.negated)


def _inquires(turn: Turn, known: str) -> bool:
    asked = turn.asked.raw if turn.asked else ""
    return any(one.is_question and leaves_open(one.raw, asked, known) for one in turn.text.sentences)


def _answers(turn: Turn, slot: Slot) -> bool:
    return turn.asked is not None and turn.step is not None and turn.asked.raw.rstrip().endswith(slot.text.strip())


def _agrees(turn: Turn, known: str) -> bool:
    return turn.asked is not None and is_yes(turn.text.raw, turn.asked.raw, known)


def _refuses(turn: Turn) -> bool:
    return (
        not isinstance(turn.step, AskUser)
        and turn.asked is not None
        and read_answer(turn.text.raw, turn.asked.raw) == "no"
    )


def _is_quoted(candidate: Candidate, turn: Turn) -> bool:
    """Whether it only stands in a line that the customer copied from the options of another question."""
    lines = turn.asked.raw.splitlines()[1:] if turn.asked and isinstance(turn.step, Choose) else []
    spans = ((turn.text.raw.find(label := line.partition(". ")[2]), len(label)) for line in lines)
    return any(0 <= start <= candidate.start < candidate.end <= start + size for start, size in spans)


def _takes_several(slot: Slot) -> bool:
    return isinstance(slot.step, Choose) and slot.step.several


def _own_fields(value: Json) -> Json:
    """A record without the lists of other records in it, which are not what was chosen."""
    return {key: one for key, one in value.items() if not isinstance(one, list)} if isinstance(value, dict) else value


def _default(slot: Slot) -> list[Json]:
    """A default of a choice is an option, or the id or another field of just one."""
    if slot.default is None or not slot.options:
        return [] if slot.default is None else [slot.default]
    found = []
    for wanted in slot.default if _takes_several(slot) and isinstance(slot.default, list) else [slot.default]:
        fitting = [one for one in slot.options if one == wanted or (isinstance(one, dict) and wanted in one.values())]
        if len(fitting) != 1:
            return []
        found += fitting
    return found


def _names_excluded(slot: Slot, turn: Turn) -> bool:
    """Whether the customer names a record that is not on offer, in words that fit none that is."""
    found = namings(slot.labels + slot.excluded, turn.text.raw, asked=False) if slot.excluded else ()
    offered = {one.words for one in found if one.option < len(slot.labels)}
    return any(one.option >= len(slot.labels) and one.words not in offered and not one.denied for one in found)


def _options(slot: Slot, turn: Turn, *, asked: bool) -> list[Candidate]:
    text = turn.text.raw
    found = [
        Candidate(one.option, one.start, one.end, one.evidence, one.denied, one.words)
        for one in namings(slot.labels, text, asked=asked)
        if turn.by_customer or not one.denied
    ]
    wanted = [one for one in found if not one.denied]
    if not _takes_several(slot):
        sure = [one for one in wanted if one.evidence in ("id", "place")]
        found = [one for one in found if one.denied] + (sure or wanted)
        sure = sure or [one for one in wanted if one.evidence == "name" and not turn.by_customer]
        # A reply that goes through the options singles out none.
        return (
            found if turn.by_customer else (sure or wanted) if len({one.value for one in sure or wanted}) == 1 else []
        )
    if not asked:  # "the black one" may be about another thing altogether
        found = [one for one in found if one.evidence != "detail" or isinstance(turn.step, Confirm)]
        wanted = [one for one in found if not one.denied]
    if turn.by_customer and not wanted and names_all(text):
        left_out = {one.value for one in found}
        return [Candidate(number, 0, 0, "all") for number in range(len(slot.options)) if number not in left_out]
    return found if turn.by_customer or len({one.value for one in wanted}) < max(len(slot.options), 2) else []


def _values(pattern: str, text: str, today: date | None, *, asked: bool) -> Iterator[Candidate]:
    if kind := kind_named(pattern):
        marked = mentions(kind, text, today=today)
        for one in marked or (mentions(kind, text, today=today, asked=True) if asked else ()):
            yield Candidate(one.value, one.start, one.end, "form" if marked else "bare", is_denied(text, one.start))
    else:
        for value, start, _ in matches(Input(pattern=pattern), text):
            yield Candidate(value, start, start + len(value), "form", is_denied(text, start))


def _after(
    slot: Slot, turn: Turn, state: list[Candidate], found: list[Candidate], unsure: bool
) -> tuple[list[Candidate], bool]:
    """What stands for the slot after one more turn, and whether that is in doubt."""
    wanted = list({repr(one.value): one for one in found if not one.denied}.values())
    denied = [one.value for one in found if one.denied]
    kept = [one for one in state if one.value not in denied]
    if not _takes_several(slot):
        both = [one for one in kept if any(one.value == other.value for other in wanted)]
        state = both if len(wanted) > 1 and both else wanted or kept
        return state, len(state) > 1
    if not wanted:
        return kept, unsure
    # Two options with the very same words, such as two lamps, are both meant only if the customer says so.
    alike = [one.words for one in wanted if one.words]
    unsure = len(set(alike)) < len(alike) and english.SEVERAL.isdisjoint(turn.text.words)
    if not _ADDING.isdisjoint(turn.text.words) and turn.by_customer:
        wanted += [one for one in kept if all(one.value != other.value for other in wanted)]
    return sorted(wanted, key=lambda one: int(one.value)), unsure
