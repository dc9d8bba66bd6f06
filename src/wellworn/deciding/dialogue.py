"""What the customer has settled in one matter, read from all that was said in it.

Nothing is remembered between turns. Each slot is read afresh from the whole matter, and the latest word on it counts,
so an early answer, an answer to two questions and a correction are all the same case. A job knows that it is under way
by finding its own questions in the transcript.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Protocol

from wellworn.deciding.candidates import (
    REMOVING,
    Candidate,
    are_separate,
    default_of,
    excluded_in,
    in_passing,
    is_a_part,
    is_a_target,
    is_among_records,
    is_open_ended,
    is_quoted,
    is_spelled_out,
    leaves_some_out,
    listed_with,
    lists_a_stranger,
    only_describes,
    only_points,
    options_in,
    singled_out,
    standing_after,
    still_meant,
    takes_several,
    values_in,
)
from wellworn.deciding.chosen import Choice, records_of
from wellworn.deciding.consultation import Consultation
from wellworn.deciding.queries import MOST_CHOICES
from wellworn.deciding.questions import Questions, Turn, kind_of, wording_of
from wellworn.deciding.spans import setting
from wellworn.deciding.wishes import Deeds
from wellworn.language import english
from wellworn.language.answers import holds_only, is_empty, stands_out
from wellworn.language.consent import Answer, read_answer
from wellworn.language.options import direction_of, names_another, tokens
from wellworn.language.terms import Known
from wellworn.language.words import name_words, stem, text_of
from wellworn.messages.model import Json
from wellworn.routines.guards import Features, Guarded, input_key, stemmer_of
from wellworn.routines.model import Choose, Collect, Confirm
from wellworn.routines.moves import ReadBack, Slot

_CUE_REACH = 3
_UNSURE = 0.45
"""A slot's guard is unsure of a candidate whose chance lies this near to its threshold."""
_TO_THEIR_OWN = re.compile(r"(?i)\b(?:in)?to (?:my|our) \Z")


class Calendar(Protocol):
    @property
    def today(self) -> date | None: ...


@dataclass
class _Standing:
    """What stands for one slot after the turns so far."""

    state: list[Candidate] = field(default_factory=list)
    unsure: bool = False
    settled: Turn | None = None
    """The turn that last changed it."""
    naming: list[int] = field(default_factory=list)
    """The turns that speak of it."""
    stray: bool = False
    """Whether the customer's last id is none of the options'."""
    second: bool = False
    """Whether they have brought up another record as well, while the first was still open."""
    elsewhere: int = -1
    """Where they last named a record that was filtered out."""
    wanted_elsewhere: bool = False
    """Whether they asked for the deed to be done to that one."""


@dataclass
class Dialogue:
    """One pass of one routine over the turns of a matter."""

    guarded: Guarded
    questions: Questions
    turns: Sequence[Turn]
    calendar: Calendar
    deeds: Deeds = field(default_factory=Deeds)
    consultation: Consultation | None = None
    signs: dict[str, float] = field(default_factory=dict)
    """How the slots so far came to be settled, for the guard on the job's start."""
    agreed: int = -1
    """The position of a yes that only the records of later slots show to be one."""
    _heard: set[int] = field(default_factory=set)
    _changed: set[int] = field(default_factory=set)
    _added: set[int] = field(default_factory=set)
    _named: dict[int, list[str]] = field(default_factory=dict)
    """For each turn, the labels of the options that it names."""
    _partial: set[int] = field(default_factory=set)
    """The yeses that name only some of what was read back."""
    _labels: list[str] = field(default_factory=list)
    _taken: list[tuple[int, int, int]] = field(default_factory=list)
    _chosen: list[Choice] = field(default_factory=list)

    @property
    def engaged(self) -> bool:
        """Whether the job has asked anything in this matter."""
        return any(turn.step for turn in self.turns)

    @property
    def last(self) -> Turn | None:
        return next((turn for turn in reversed(self.turns) if turn.by_customer), None)

    def fill(self, slot: Slot, until: float = float("inf")) -> tuple[Json, str]:
        """The slot's value or None, and why the job must give up, if it must. Turns from `until` on do not count."""
        self._labels += slot.labels
        standing = _Standing()
        doubted = self._doubted(slot, until) if self.consultation and self.consultation.aid.reading else None
        for turn in self.turns:
            if turn.at < until:
                self._read(slot, turn, standing)
            if turn is doubted:
                self._consult(slot, turn, standing)
        state, settled = standing.state, standing.settled
        unasked = not settled and (len(slot.options) == 1 or slot.default is not None)
        newer = settled is None or (standing.elsewhere >= settled.at and slot.var not in self.questions.holders)
        if standing.stray or (standing.elsewhere >= 0 and newer and (unasked or settled or standing.wanted_elsewhere)):
            return None, f'the customer named a "{slot.var}" that it cannot offer'
        if standing.second:
            return None, f'the customer named more than one "{slot.var}"'
        if settled and state and not standing.unsure:
            self._taken += [(settled.at, one.start, one.end) for one in state if one.evidence != "all"]
            speaker = "the customer" if settled.by_customer else "the model"
            self._note(slot, f"settled by {speaker}", f"settled by {state[0].evidence}")
            if slot.var not in self.questions.holders and is_a_part(slot, state[0]):
                self._note(slot, "settled by a part")
            if self.last and self.last.at in standing.naming:
                self._note(slot, "named just now")
            values = [slot.options[one.value] if slot.options else one.value for one in state]
        elif not takes_several(slot) and (
            (settled and self._wants_each(settled, state)) or self._wants_several(slot, settled, state)
        ):
            return None, f'the customer named more than one "{slot.var}"'
        elif len(slot.options) == 1 and not settled:
            self._note(slot, "the only option")
            values = list(slot.options)
        elif not settled and (values := default_of(slot)):
            self._note(slot, "by default")
        else:
            self._note(slot, "unclear" if settled else "unsaid")
            return None, ""
        self._chosen.append((values, slot.options))
        return values if takes_several(slot) else values[0], ""

    def _read(self, slot: Slot, turn: Turn, standing: _Standing) -> None:
        """Take in what one more turn says of a slot."""
        if isinstance(turn.step, Confirm) and (turn.at == self.agreed or turn.agrees(self.known)):
            if takes_several(slot) and leaves_some_out(slot, turn, standing.state):
                self._partial.add(turn.at)
            return
        named = self.candidates(slot, turn)
        found = self._meant(slot, turn, named)
        if takes_several(slot) and isinstance(turn.step, Confirm):
            found = [one for one in found if not only_describes(slot, one, standing.state)]
        for_another = isinstance(turn.step, Choose) and not turn.answers(slot)
        if turn.by_customer and slot.labels and not for_another and names_another(slot.labels, turn.text.raw):
            standing.stray = not any(one.evidence == "id" for one in found)
        elif any(one.evidence in ("id", "place") for one in found):
            standing.stray = False
        if turn.by_customer and takes_several(slot) and lists_a_stranger(turn, found, named):
            standing.stray = True
        if turn.by_customer and (excluded := excluded_in(slot, turn)):
            standing.elsewhere = turn.at
            standing.wanted_elsewhere = any(self.deeds.over(turn.text.raw, start) == "own" for start in excluded)
            self._note(slot, "named among those left out")
        if not found:
            return
        before = [one.value for one in standing.state]
        if takes_several(slot) and not turn.step:
            found = singled_out(turn, found) or [*found, *still_meant(slot, turn, standing.state, found)]
        standing.state, standing.unsure = standing_after(slot, turn, standing.state, found, standing.unsure)
        after = [one.value for one in standing.state]
        standing.unsure |= takes_several(slot) and self._leaves_doubt(slot, turn, found, after)
        if slot.step is self.questions.steps[0] and len(before) == 1 and after not in ([], before) and not turn.step:
            standing.second = standing.second or (turn.by_customer and not english.BESIDES.isdisjoint(turn.text.words))
        standing.naming.append(turn.at)
        self._heard.add(turn.at)
        self._named.setdefault(turn.at, []).extend(slot.labels[one.value] for one in found if slot.options)
        self._named[turn.at] += (turn.text.raw[one.start : one.end] for one in found if _is_a_place(one, turn))
        adds = takes_several(slot) and 0 < len(before) < len(after)
        if adds and sum(not is_empty(one) for one in turn.text.clauses) == 1:
            self._added.add(turn.at)
        if after != before or not after:
            self._changed.add(turn.at)
            standing.settled = turn

    def _doubted(self, slot: Slot, until: float) -> Turn | None:
        """The latest turn that speaks of a slot, if it is the customer's and may have been misread.

        It is never an answer to a read-back, so that the helper cannot turn a correction into a yes.
        """
        for turn in reversed(self.turns if len(slot.options) <= MOST_CHOICES else ()):
            if turn.at >= until or (turn.step and not turn.answers(slot)):
                continue
            named = self.candidates(slot, turn)
            found = [one for one in named if not one.denied]
            meant = [one for one in self._meant(slot, turn, named) if not one.denied]
            if turn.by_customer and self._is_unclear(slot, turn, found, meant):
                return turn
            if meant:
                break
        return None

    def _is_unclear(self, slot: Slot, turn: Turn, found: list[Candidate], meant: list[Candidate]) -> bool:
        if not found:
            tries = "?" not in turn.text.raw and read_answer(turn.text.raw, turn.question) == "other"
            return bool(slot.options and turn.step and tries)
        if takes_several(slot) and meant:
            state, alike = standing_after(slot, turn, [], meant, False)
            if alike or self._leaves_doubt(slot, turn, meant, [one.value for one in state]):
                return True
        elif len({repr(one.value) for one in meant}) > 1:
            return not self._wants_each(turn, meant)
        guard = None if turn.step or len(slot.options) == 1 else self.guarded.guards.get(input_key(slot.var))
        return guard is not None and any(
            abs(guard.chance(self.features(slot, turn, one)) - guard.threshold) < _UNSURE
            for one in found
            if one.evidence != "id"
        )

    def _consult(self, slot: Slot, turn: Turn, standing: _Standing) -> None:
        """Let the helper say what stands after a turn. If it cannot tell, the job asks."""
        assert self.consultation is not None
        found = {repr(one.value): one for one in self.candidates(slot, turn) if not one.denied}
        offered = [found.get(repr(at)) or Candidate(at, 0, 0, "helper") for at in range(len(slot.options))]
        offered = offered or list(found.values())[:MOST_CHOICES]
        labels = slot.labels or [turn.text.raw[one.start : one.end] for one in offered]
        picked = self.consultation.values(slot, turn.at, self.guarded.routine.name, labels, engaged=self.engaged)
        if picked == [] and standing.state:
            standing.unsure = True
        elif picked:
            standing.state, standing.unsure, standing.settled = [offered[at] for at in picked], False, turn
            standing.naming.append(turn.at)
            self._heard.add(turn.at)
            self._changed.add(turn.at)
            self._named.setdefault(turn.at, []).extend(labels[at] for at in picked)

    def _leaves_doubt(self, slot: Slot, turn: Turn, meant: list[Candidate], standing: list[Json]) -> bool:
        """Whether a customer who was not asked has named more than could be read, so that a list may be incomplete."""
        if turn.step or not turn.by_customer:
            return False
        read = [*standing, *(one.value for one in meant)]
        rest = (one for one in self.candidates(slot, turn) if one.value not in read and not one.denied)
        unread = not singled_out(turn, meant) and any(not only_points(turn, one) for one in rest)
        return unread or is_open_ended(turn, meant)

    def _wants_each(self, turn: Turn, state: list[Candidate]) -> bool:
        """Whether the values that stand are several requests, so that to ask which is meant would drop the others."""
        return (sum(one.evidence == "id" for one in state) > 1 and not self.engaged) or are_separate(turn, state)

    def _wants_several(self, slot: Slot, settled: Turn | None, state: list[Candidate]) -> bool:
        """Whether the request is for several records: it names things that lie in different ones, or says "all"."""
        if (
            self.engaged
            or slot.step is not self.questions.steps[0]
            or not is_among_records(slot)
            or len(slot.options) < 2
        ):
            return False
        if settled and settled.by_customer and slot.var in self.questions.holders:
            named = {one.words for one in state if one.evidence in ("name", "detail", "word")}
            if any(one.isdisjoint(other) for one in named for other in named):
                return True
        cues = english.EACH | {f"{name_words(slot.var)[-1]}s"}
        sentences = (one for turn in self.turns if turn.by_customer for one in turn.text.sentences)
        return any(not cues.isdisjoint(one.words) and self.deeds.wanted_in(one.raw) == "own" for one in sentences)

    def _note(self, slot: Slot, *ways: str) -> None:
        first = slot.step is self.questions.steps[0]
        for subject in (f"slot {slot.var}", "the first slot" if first else "a later slot"):
            self.signs.update({f"{subject} {way}": 1.0 for way in ways})

    def candidates(self, slot: Slot, turn: Turn) -> list[Candidate]:
        """All in a turn that could be the slot's value, but for what an earlier slot has taken."""
        asked = turn.answers(slot)
        if isinstance(slot.step, Choose):
            if (turn.blind and is_among_records(slot)) or (turn.dated and slot.step.several):
                return []
            found = [one for one in options_in(slot, turn, asked=asked) if asked or not is_quoted(one, turn)]
        elif turn.by_customer:
            # The model may have asked for it as well, which only a guard can tell.
            prompted = turn.step is None and turn.asked is not None and "?" in turn.asked.raw
            bare = asked or (prompted and input_key(slot.var) in self.guarded.guards)
            bare = bare or self._corrects_barely(slot.step, turn)
            found = list(values_in(slot.step.pattern, turn.text.raw, self.calendar.today, asked=bare))
            means = {said.lower(): value for said, value in slot.step.means.items()}
            found = [replace(one, value=means.get(str(one.value).lower(), one.value)) for one in found]
        else:
            return []
        if slot.options and not turn.step:
            # "Swap the lid" takes the lid off the list of what is returned, and says nothing of which box is meant.
            rivals = [one for one in found if self._deed_over(turn, one) == "rival"]
            withdrawn = [replace(one, denied=True) for one in rivals if turn.by_customer and takes_several(slot)]
            found = [*(one for one in found if one not in rivals), *withdrawn]
        if turn.by_customer and not asked and (takes_several(slot) or slot.var in self.questions.holders):
            remarked = in_passing(turn, found, self.deeds)
            found = [one for one in found if one not in remarked]
        if slot.options and slot.var not in self.questions.contested:
            return found
        if slot.options:  # Of two slots with the same options, neither takes what was said for an earlier call.
            found = [one for one in found if turn.by_customer and slot.labels[one.value] not in turn.spent]
        taken = [(start, end) for at, start, end in self._taken if at == turn.at]
        return [one for one in found if asked or not any(one.start < end and start < one.end for start, end in taken)]

    def _deed_over(self, turn: Turn, candidate: Candidate) -> str:
        return self.deeds.over(turn.text.raw, candidate.start, listed=not turn.by_customer)

    def _corrects_barely(self, step: Collect, turn: Turn) -> bool:
        """Whether an answer to a read-back is just a bare value, as "No, 150" is, and one that no other slot takes."""
        if not isinstance(turn.step, Confirm):
            return False
        text, spans = turn.text.raw, self._spans(turn)
        own = spans.pop(step.var, [])
        rivals = [span for some in spans.values() for span in some]
        if any(start < until and since < end for start, end in own for since, until in rivals):
            return False
        offered = " ".join([*self._labels, *(kind_of(one) for one in self.questions.steps if isinstance(one, Choose))])
        if any(text_of(offered).holds(text_of(text[start:end])) and text[start].isalpha() for start, end in own):
            return False
        return all(stands_out(text, start) for start, _ in own) and holds_only(text, own + rivals, turn.question)

    def _spans(self, turn: Turn) -> dict[str, list[tuple[int, int]]]:
        """For each `collect` step, where a message has values that it would take if it had asked."""
        text, today = turn.text.raw, self.calendar.today
        return {
            step.var: [(one.start, one.end) for one in values_in(step.pattern, text, today, asked=True)]
            for step in self.questions.steps
            if isinstance(step, Collect)
        }

    def features(self, slot: Slot, turn: Turn, candidate: Candidate) -> Features:
        """What the guard on a slot sees of a candidate."""
        speaker = "customer" if turn.by_customer else "model"
        stemmer = stemmer_of(self.guarded.guards.get(input_key(slot.var)))
        features = {
            **(setting(turn.text.raw, candidate.start, candidate.end, stemmer) if turn.by_customer else {}),
            f"by the {speaker}": 1.0,
            f"by {candidate.evidence}": 1.0,
            f"by the {speaker}'s {candidate.evidence}": 1.0,
            f"by {min(len(candidate.words), 4)} words": 1.0,
        }
        if deed := self._deed_over(turn, candidate):
            features[f"under its {deed} deed, by the {speaker}"] = 1.0
        before = text_of(turn.text.raw[max(0, candidate.start - 40) : candidate.start]).words[-_CUE_REACH - 1 :]
        owner = next((word for word in reversed(before) if word in english.POSSESSIVES), "")
        if owner and turn.by_customer:
            features["the customer's own" if owner in ("my", "our") else "another person's"] = 2.0
        if way := next((word for word in reversed(before) if word in english.PREPOSITIONS | {"into", "of"}), ""):
            features[f"after {way}"] = 1.5
        if turn.asked is not None and turn.asked.sentences:
            asked = sorted(set(map(stemmer, turn.asked.sentences[-1].words)))
            features |= {f"asked: {word}": 0.7 for word in asked if word.isalpha()}
        return features

    def _meant(self, slot: Slot, turn: Turn, found: list[Candidate]) -> list[Candidate]:
        """Those of a turn's candidates that are for this slot."""
        if turn.by_customer and (way := self.questions.directions.get(slot.var)):
            if self.questions.outward:
                found = [one for one in found if not _TO_THEIR_OWN.search(turn.text.raw[: one.start][-12:])]
            ways = [direction_of(turn.text.raw, one.start) for one in found]
            if way in ways:
                return [one for one, its in zip(found, ways, strict=True) if its == way]
            found = [one for one, its in zip(found, ways, strict=True) if not its]
        # To leave out a part is not to refuse the whole.
        if slot.var in self.questions.holders and not turn.answers(slot):
            found = [one for one in found if not one.denied or one.evidence == "id"]
        if takes_several(slot) and turn.by_customer and not turn.answers(slot):
            found = [one for one in found if not only_points(turn, one)]
        meant = [one for one in found if self._is_meant(slot, turn, one)]
        return listed_with(turn, meant, found) if takes_several(slot) and turn.by_customer else meant

    def _is_meant(self, slot: Slot, turn: Turn, candidate: Candidate) -> bool:
        contested = slot.var in self.questions.contested
        alone = not contested or len(self.candidates(slot, turn)) < 2
        if turn.answers(slot) and alone:
            return True
        if turn.step is slot.step and ".round" in slot.place and not turn.answers(slot):
            # It answers for another round of the loop, and for this one too only where it names a new option in full.
            is_new = bool(slot.options) and slot.labels[candidate.value] not in turn.question
            return is_new and (candidate.evidence == "id" or is_spelled_out(slot, candidate))
        asked = turn.step if isinstance(turn.step, Choose | Collect) and turn.step is not slot.step else None
        if contested and alone and asked and kind_of(asked) == kind_of(slot.step):
            return False
        if isinstance(turn.step, Confirm) and not contested:
            return candidate.evidence != "word" or not candidate.denied or len(slot.options) < 2 or takes_several(slot)
        plain = candidate.evidence in ("id", "name") and not contested
        if plain and slot.options and turn is self.last and not takes_several(slot):
            return True
        if slot.default is not None and slot.options and turn.by_customer and not contested:
            return candidate.evidence != "word" or not candidate.denied  # No default outranks what the customer names.
        if self._is_asked_for(slot, turn, candidate):
            return True
        if guard := self.guarded.guards.get(input_key(slot.var)):
            return candidate.denied or guard.chance(self.features(slot, turn, candidate)) >= guard.threshold
        if slot.step.after:
            before = [one.word for one in tokens(turn.text.raw) if one.end <= candidate.start][-_CUE_REACH:]
            return turn.by_customer and any(stem(cue.lower()) in before for cue in slot.step.after)
        return not contested and (turn.by_customer or candidate.evidence in ("id", "name"))

    def _is_asked_for(self, slot: Slot, turn: Turn, candidate: Candidate) -> bool:
        """Whether the request itself settles a choice, in however few words: "Swap my lid for a red one".

        To name the part that the deed is for is to name the whole.
        """
        if not (slot.options and turn.by_customer) or self._deed_over(turn, candidate) != "own":
            return False
        if slot.var in self.questions.holders:
            return True
        is_for_one = ".round" in slot.place and all(len(values) == 1 for values, _ in self._chosen)
        fits = is_a_target(turn, candidate) == is_for_one and (is_for_one or takes_several(slot))
        return fits and len(self.candidates(slot, turn)) == 1

    def answer_to(self, read_back: ReadBack) -> tuple[Turn, Answer] | None:
        """The customer's answer to these very words, unless they have changed anything since, or with it."""
        text = read_back.text.strip()
        turn = next((one for one in reversed(self.turns) if one.asked and one.asked.raw.rstrip().endswith(text)), None)
        if turn is None or any(at >= turn.at for at in self._changed):
            return None
        answer: Answer = "other" if turn.at in self._partial else read_answer(turn.text.raw, text, self.known)
        if answer in ("yes", "yes and more"):
            self._heard.add(turn.at)
        return turn, answer

    def hear(self, at: int) -> None:
        """Note that a step has taken this message as its answer."""
        self._heard.add(at)

    def has_heard(self, at: int) -> bool:
        """Whether this message speaks of a slot so far."""
        return at in self._heard

    def touches_an_option(self, turn: Turn) -> bool:
        """Whether a message has any word of an option so far, even one that singles out none."""
        offered = text_of(" ".join(self._labels))
        return turn.at in self._heard or any(len(word) > 3 for word in turn.text.content & offered.content)

    def has_changed(self, at: int) -> bool:
        """Whether this message changed what stands for a slot so far."""
        return at in self._changed

    def gives_a_value(self, turn: Turn) -> bool:
        """Whether a message holds, unmistakably, a value of a kind that the job collects."""
        patterns = (step.pattern for step in self.questions.steps if isinstance(step, Collect))
        return any(any(values_in(one, turn.text.raw, self.calendar.today, asked=False)) for one in patterns)

    def only_settles(self, turn: Turn) -> bool:
        """Whether a message gives values for the job's slots, be they asked for or not, and says no more."""
        if turn.at in self._added:
            return True
        spans = [span for some in self._spans(turn).values() for span in some]
        terms = [self.questions.deeds, *map(wording_of, self.questions.steps), *self._named.get(turn.at, ())]
        terms += REMOVING if isinstance(turn.step, Confirm) else ()
        return holds_only(turn.text.raw, spans, " ".join(terms))

    @property
    def known(self) -> Known:
        """What a yes may restate besides the read-back."""
        return Known(self.questions.deeds, tuple(records_of(self._chosen)))


def _is_a_place(candidate: Candidate, turn: Turn) -> bool:
    """Whether it is a few words such as "number 3", and not a whole message that comes down to a number."""
    return candidate.evidence == "place" and candidate.end - candidate.start < len(turn.text.raw)
