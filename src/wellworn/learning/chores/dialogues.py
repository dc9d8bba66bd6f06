"""A chore as a routine to run: many whole conversations followed in step, and what they all do written down."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from wellworn.deciding.situation import Exchange, Situation
from wellworn.language.consent import asks_consent, read_answer
from wellworn.language.words import name_words, text_of
from wellworn.learning.answers import asking
from wellworn.learning.claims import Claims, stated_values
from wellworn.learning.conditions import condition_for
from wellworn.learning.drafts import identifier, spaced, subject_of
from wellworn.learning.episodes import FEWEST_GROUPS, users
from wellworn.learning.origins import best_of, composed, usual_template
from wellworn.learning.scopes import ENOUGH, Scope, UnsettledError, calls_in, lone_lists, share_columns
from wellworn.learning.segments import Act, Segment, Speech, kind_of
from wellworn.learning.vocabulary import Vocabulary
from wellworn.learning.wording import asks_the_same, says_no_more
from wellworn.messages.effects import Effect
from wellworn.messages.model import Json
from wellworn.messages.results import spelled
from wellworn.routines import model
from wellworn.routines.model import Input, InputType, Routine, Step
from wellworn.routines.templates import escape, expressions, literal, variables
from wellworn.routines.values import type_of

_SUMMARY, _ITEM = "summary", "item"
_DEEPEST = 4
_MOST_WORDINGS = 8

_Samples = Sequence[tuple[Scope, Json]]


@dataclass(frozen=True, slots=True)
class Argument:
    """A place in the calls of a segment."""

    tool: str
    earlier_calls: int
    path: tuple[str, ...] = ()

    def values_in(self, segment: Segment) -> list[Json]:
        """The value there, if the segment has one."""
        calls = [one.call.arguments for one in calls_in(segment.acts) if one.call.name == self.tool]
        found: list[Json] = list(calls[self.earlier_calls :][:1])
        for key in self.path:
            found = [one[key] for one in found if isinstance(one, dict) and key in one]
        return found


@dataclass(frozen=True)
class DialogueChore:
    routine: Routine
    inputs: dict[str, Argument]
    """Where each input first shows, so that a replay can read it there."""
    bare: bool = False
    """Whether it leaves out what was said. It then takes as inputs what the user gave at any time."""


def was_asked(situation: Situation) -> bool:
    """Whether the agent sought the user's consent before a call."""
    return model.CONSENT in situation.follows or any(asks_consent(one.text.raw) for one in situation.replies[-1:])


def acts_of(segment: Segment, *, bare: bool) -> list[Act]:
    return [*calls_in(segment.acts)] if bare else list(segment.acts)


def was_given(segment: Segment, value: Json, *, bare: bool) -> bool:
    said = (one.text for one in segment.moment.episode.whole.requests if bare)
    return segment.was_given(value) or any(text.holds(text_of(spelled(value))) for text in said)


def chore_of(segments: Sequence[Segment], vocabulary: Vocabulary, *, bare: bool = False) -> DialogueChore:
    """Raises `UnsettledError` as soon as a step cannot be written."""
    writer = _Writer(vocabulary, bare)
    scopes = [Scope(one, acts_of(one, bare=bare)) for one in segments]
    steps = writer.block(scopes, {_SUMMARY, _ITEM, "each", "word"}, 0)
    read = {name for step in model.walk(steps) for name in _reads(step)}
    if any(isinstance(step, model.AskUser) and step.var not in read for step in model.walk(steps)):
        raise UnsettledError("an answer is never used")
    results = [step.output for step in steps if isinstance(step, model.CallTool | model.ForEach) and step.output]
    outputs = {name: f"${{{name}}}" for name in ([_SUMMARY] if _always_sums_up(steps) else []) + results[-1:]}
    return DialogueChore(
        Routine("chore", steps, tools=writer.tools, inputs=writer.inputs, outputs=outputs), writer.shown, bare
    )


@dataclass
class _Writer:
    vocabulary: Vocabulary
    bare: bool
    tools: dict[str, Effect | None] = field(default_factory=dict)
    inputs: dict[str, Input] = field(default_factory=dict)
    shown: dict[str, Argument] = field(default_factory=dict)

    def block(self, scopes: list[Scope], taken: set[str], depth: int) -> tuple[Step, ...]:
        steps: list[Step] = []
        while True:
            if users(scopes) < FEWEST_GROUPS:
                raise UnsettledError("too few users take this way")
            share_columns(scopes)
            if loop := self._loop(scopes, taken):
                steps.append(loop)
                continue
            wordings = self._wordings(scopes)
            if depth < _DEEPEST and (condition := _condition(scopes, wordings)):
                return (*steps, *self._decision(condition, scopes, taken, depth))
            kind, count = Counter(kind_of(one.next) for one in scopes).most_common(1)[0]
            if 2 * count <= len(scopes):
                raise UnsettledError("nothing says which way the agent goes")
            scopes = [one for one in scopes if kind_of(one.next) == kind]
            match scopes[0].next:
                case None:
                    return tuple(steps)
                case Exchange() as exchange:
                    steps += self._call(scopes, exchange.call.name, taken)
                case Speech(answer=""):
                    steps += _telling(scopes, wordings)
                case _:
                    asked, scopes = _question(scopes, wordings, taken)
                    steps += asked
            for scope in scopes:
                del scope.left[0]

    def _wordings(self, scopes: Sequence[Scope]) -> list[str]:
        """Templates for what the agent says next, the commonest first."""
        replies = [scope.reply(speech.moment) for scope, speech in _speeches(scopes)]
        claims = Claims(replies, self.vocabulary)
        found = Counter(
            text for one in replies for text, whole in claims.beginnings(claims.sentences(one), one) if whole
        )
        return [text for text, _ in found.most_common(_MOST_WORDINGS)]

    def _decision(self, condition: str, scopes: list[Scope], taken: set[str], depth: int) -> tuple[Step, ...]:
        sides = [[one for one in scopes if one.holds(condition) is side] for side in (True, False)]
        yes, no = (self.block(side, set(taken), depth + 1) for side in sides)
        shared = 0
        while shared < min(len(yes), len(no)) and yes[-1 - shared] == no[-1 - shared]:
            shared += 1
        decision = model.Decision(condition, yes[: len(yes) - shared], no[: len(no) - shared])
        return (*([decision] if yes != no else []), *yes[len(yes) - shared :])

    def _call(self, scopes: list[Scope], tool: str, taken: set[str]) -> list[Step]:
        calls = {scope: scope.in_a_row(tool)[0] for scope in scopes}
        made = [one for one in calls_in(scopes[0].segment.acts) if one.call.name == tool]
        place = Argument(tool, made.index(calls[scopes[0]]))
        arguments = self._bind([(scope, one.call.arguments) for scope, one in calls.items()], place)
        variable = self._result_of(tool, list(calls.values()), taken)
        for scope, call in calls.items():
            scope.set(variable, call.value)
        lone = lone_lists(expressions(arguments))
        checks = [model.Verify(f"size({path}) == 1", f"There must be exactly one in {path}.") for path in lone]
        return [*checks, *self._consent(calls.items(), tool, arguments), model.CallTool(tool, arguments, variable)]

    def _consent(self, calls: Iterable[tuple[Scope, Exchange]], tool: str, arguments: Json) -> list[Step]:
        """Without the agent's own words, a plain read-back of each write that it ever asked about."""
        moments = ((one, call) for scope, call in calls if call.write for one in scope.segment.moment.episode.moments)
        if not self.bare or not any(call in one.exchanges and was_asked(one.situation) for one, call in moments):
            return []
        terms = ", ".join(f"{escape(spaced(name))} {spelled(value)}" for name, value in arguments.items())
        return [model.Confirm(f"Shall I {escape(spaced(tool))}{f' ({terms})' if terms else ''}?")]

    def _loop(self, scopes: list[Scope], taken: set[str]) -> Step | None:
        """One call for each item of a list, if that is what the agent does next."""
        tools = Counter(one.next.call.name for one in scopes if isinstance(one.next, Exchange))
        tool = max(tools, key=tools.__getitem__, default="")
        rounds = {scope: scope.in_a_row(tool) for scope in scopes}
        if 10 * sum(len(calls) > 1 for calls in rounds.values()) < len(scopes):
            return None
        items, count = best_of(
            [name for name, value in scope.known.items() if isinstance(value, list) and len(value) == len(calls)]
            for scope, calls in rounds.items()
        )
        if count < ENOUGH * len(scopes):
            return None
        samples = [
            (scope.within(_ITEM, item), one.call.arguments)
            for scope, calls in rounds.items()
            for item, one in zip(scope.known.get(items) or (), calls, strict=False)
        ]
        try:
            arguments = self._bind(samples, Argument(tool, 0), may_be_input=False)
        except UnsettledError:
            return None
        each = self._result_of(tool, [call for calls in rounds.values() for call in calls], taken)
        taken.add(every := identifier(["every", each], taken))
        for scope, calls in rounds.items():
            scope.set(every, [call.value for call in calls])
            del scope.left[: len(calls)]
        asking = self._consent(((scope, call) for scope, calls in rounds.items() for call in calls), tool, arguments)
        body = (*asking, model.CallTool(tool, arguments, each))
        return model.ForEach(_ITEM, f"${{{items}}}", body, f"${{{each}}}", every)

    def _result_of(self, tool: str, calls: Sequence[Exchange], taken: set[str]) -> str:
        writes = self.tools.get(tool) == "write" or any(call.write for call in calls)
        self.tools[tool] = "write" if writes else "read"
        subject = subject_of(tool)
        taken.add(variable := identifier([*subject, "result"] if subject == name_words(tool) else subject, taken))
        return variable

    def _bind(self, samples: _Samples, place: Argument, *, may_be_input: bool = True) -> Json:
        """A template that gives nearly all of these values."""
        enough = ENOUGH * len(samples)
        if place.path:
            template, count = usual_template(samples)
            constant, repeats = _commonest(samples)
            # A figure or a flag that never varies will equal some field by chance, where a name will not.
            if count >= enough and (count > repeats or (count == repeats and constant and isinstance(constant, str))):
                return template
            if repeats == len(samples):
                return literal(constant)
        if all(isinstance(value, dict) for _, value in samples):
            keys, count = Counter(frozenset(value) for _, value in samples).most_common(1)[0]
            if count >= enough:
                alike = [(scope, value) for scope, value in samples if value.keys() == keys]
                return {
                    key: self._bind(
                        [(scope, value[key]) for scope, value in alike],
                        replace(place, path=(*place.path, key)),
                        may_be_input=may_be_input,
                    )
                    for key in alike[0][1]
                }
        if place.path and (text := composed(samples)):
            return text
        given = (was_given(one.segment, value, bare=self.bare) for one, value in samples)
        if place.path and may_be_input and sum(given) >= enough:
            return self._input(samples, place)
        raise UnsettledError(f"nothing explains {'.'.join(place.path) or 'the arguments'} of {place.tool}")

    def _input(self, samples: _Samples, place: Argument) -> str:
        known = next((name for name, other in self.shown.items() if other == place), None)
        name = known or identifier(place.path[-1:], self.inputs)
        kinds = {type_of(value) for _, value in samples}
        mixed = "number" if kinds == {"integer", "number"} else "any"
        kind = mixed if len(kinds) > 1 or "null" in kinds else min(kinds)
        self.inputs[name], self.shown[name] = Input(type=cast("InputType", kind)), place
        for scope, value in samples:
            scope.give(name, value)
        return f"${{inputs.{name}}}"


def _commonest(samples: _Samples) -> tuple[Json, int]:
    """The commonest value and its count, which is 0 unless several users share it."""
    spellings = [json.dumps(value, sort_keys=True) for _, value in samples]
    spelling, count = Counter(spellings).most_common(1)[0]
    sharing = users(scope for (scope, _), one in zip(samples, spellings, strict=True) if one == spelling)
    return json.loads(spelling), count if sharing >= FEWEST_GROUPS else 0


def _speeches(scopes: Sequence[Scope]) -> list[tuple[Scope, Speech]]:
    return [(one, one.next) for one in scopes if isinstance(one.next, Speech)]


def _condition(scopes: Sequence[Scope], wordings: Sequence[str]) -> str | None:
    """What says which thing the agent does next, or else in which words."""
    ways = [kind_of(one.next) for one in scopes]
    if len(set(ways)) > 1 and (condition := condition_for(scopes, ways)):
        return condition
    worded = {
        scope: way
        for scope, speech in _speeches(scopes)
        for way in reversed(wordings)
        if says_no_more(said := scope.says(way), speech.text) and says_no_more(speech.text, said)
    }
    enough = len(set(worded.values())) > 1 and 2 * len(worded) > len(scopes)
    return condition_for(list(worded), list(worded.values())) if enough else None


def _usual(scopes: Sequence[Scope], wordings: Sequence[str]) -> str:
    """The template that agrees with nearly all that the agent said next, if any does."""
    agreed = {
        way: sum(
            (asks_the_same if speech.answer else says_no_more)(scope.says(way), speech.text)
            for scope, speech in _speeches(scopes)
        )
        for way in wordings
    }
    best = max(agreed, key=agreed.__getitem__, default="")
    return best if best and agreed[best] >= ENOUGH * len(scopes) else ""


def _question(scopes: list[Scope], wordings: Sequence[str], taken: set[str]) -> tuple[list[Step], list[Scope]]:
    """Its steps, and the scopes that go on: after a read-back, only those with a plain yes."""
    if not (question := _usual(scopes, wordings)):
        raise UnsettledError("the agent asks different things")
    asked = _speeches(scopes)
    agreed = [scope for scope, one in asked if asks_consent(one.text) and read_answer(one.answer, one.text) == "yes"]
    if 2 * len(agreed) > len(scopes):
        return [model.Confirm(question)], agreed
    return asking(question, [(scope, one.answer) for scope, one in asked], taken), scopes


def _telling(scopes: list[Scope], wordings: Sequence[str]) -> list[Step]:
    replies = (scope.reply(speech.moment) for scope, speech in _speeches(scopes))
    if not (text := _usual(scopes, wordings) or stated_values(list(replies), ENOUGH)):
        raise UnsettledError("the agent tells different things")
    return [model.SetVar({_SUMMARY: text}), model.Say(f"${{{_SUMMARY}}}")]


def _reads(step: Step) -> Iterator[str]:
    for name in ("arguments", "values", "text", "question", "condition"):
        yield from variables(getattr(step, name, None))


def _always_sums_up(steps: Sequence[Step]) -> bool:
    return any(
        (isinstance(step, model.SetVar) and _SUMMARY in step.values)
        or (isinstance(step, model.Decision) and _always_sums_up(step.if_true) and _always_sums_up(step.if_false))
        for step in steps
    )
