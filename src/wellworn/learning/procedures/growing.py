"""Walking many traces of one job in step, and writing down what they all do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from wellworn.language.consent import asks_consent, read_answer
from wellworn.language.words import Text, name_words
from wellworn.learning.drafts import identifier, subject_of
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.procedures import wording
from wellworn.learning.procedures.answers import asking
from wellworn.learning.procedures.arguments import Binder, Origin, UnexplainedError
from wellworn.learning.procedures.conditions import condition_for
from wellworn.learning.procedures.cursors import ENOUGH, Cursor, best_of, facts_of, lone_lists, share_columns
from wellworn.learning.procedures.traces import Asked, Called, Told, Trace, kind_of, users
from wellworn.messages.effects import Effect
from wellworn.routines import model
from wellworn.routines.expressions import ExpressionError
from wellworn.routines.model import Routine, Step
from wellworn.routines.templates import expressions, holds, variables

SUMMARY = "summary"
_ITEM = "item"
_DEEPEST = 4


@dataclass(frozen=True)
class Procedure:
    """A routine, with what replay must know of how it was learned."""

    routine: Routine
    origins: dict[str, Origin]
    labels: frozenset[str]
    """The stems of the labels in a summary that only lists values. They are the learner's words, not the agent's."""


def grow(traces: Sequence[Trace]) -> Procedure:
    """Raises `UnexplainedError` as soon as a step cannot be written."""
    grower = _Grower()
    steps = grower.block([Cursor(trace) for trace in traces], {SUMMARY, _ITEM, "each", "word"}, 0)
    read = {name for step in model.walk(steps) for name in _reads(step)}
    if any(isinstance(step, model.AskUser) and step.var not in read for step in model.walk(steps)):
        raise UnexplainedError("an answer is never used")
    results = [step.output for step in steps if isinstance(step, model.CallTool | model.ForEach) and step.output]
    outputs = {name: f"${{{name}}}" for name in ([SUMMARY] if _always_sums_up(steps) else []) + results[-1:]}
    routine = Routine("procedure", steps, tools=grower.tools, inputs=grower.binder.inputs, outputs=outputs)
    return Procedure(routine, grower.binder.origins, frozenset(grower.labels))


@dataclass
class _Grower:
    binder: Binder = field(default_factory=Binder)
    tools: dict[str, Effect | None] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)

    def block(self, cursors: list[Cursor], taken: set[str], depth: int) -> tuple[Step, ...]:
        steps: list[Step] = []
        while True:
            if users(cursor.trace for cursor in cursors) < FEWEST_GROUPS:
                raise UnexplainedError("too few users take this way")
            share_columns(cursors)
            if loop := self._loop(cursors, taken):
                steps.append(loop)
                continue
            if depth < _DEEPEST and (decision := self._decision(cursors, taken, depth)):
                return (*steps, *decision)
            kind, count = Counter(kind_of(cursor.event) for cursor in cursors).most_common(1)[0]
            if 2 * count <= len(cursors):
                raise UnexplainedError("nothing says which way the agent goes")
            cursors = [cursor for cursor in cursors if kind_of(cursor.event) == kind]
            event = cursors[0].event
            if event is None:
                return tuple(steps)
            if isinstance(event, Called):
                steps += self._call(cursors, event.tool, taken)
            elif isinstance(event, Told):
                steps += self._telling(cursors)
            else:
                asked, cursors = self._question(cursors, taken)
                steps += asked
            for cursor in cursors:
                cursor.at += 1

    def _decision(self, cursors: list[Cursor], taken: set[str], depth: int) -> tuple[Step, ...]:
        ways = [kind_of(cursor.event) for cursor in cursors]
        condition = condition_for(cursors, ways) if len(set(ways)) > 1 else None
        if not condition and (texts := _texts(cursors)):
            templates = wording.wordings(texts)
            worded = {one.cursor: way for one in texts for way in reversed(templates) if one.is_worded(way)}
            enough = len(set(worded.values())) > 1 and 2 * len(worded) > len(cursors)
            condition = condition_for(list(worded), list(worded.values())) if enough else None
        if not condition:
            return ()
        sides = [[cursor for cursor in cursors if _holds(condition, cursor) is side] for side in (True, False)]
        yes, no = (self.block(side, set(taken), depth + 1) for side in sides)
        shared = 0
        while shared < min(len(yes), len(no)) and yes[-1 - shared] == no[-1 - shared]:
            shared += 1
        decision = model.Decision(condition, yes[: len(yes) - shared], no[: len(no) - shared])
        return (*([decision] if yes != no else []), *yes[len(yes) - shared :])

    def _call(self, cursors: list[Cursor], tool: str, taken: set[str]) -> list[Step]:
        calls = [(cursor, cursor.calls_of(tool)[0]) for cursor in cursors]
        earlier = sum(kind_of(event) == f"call {tool}" for event in cursors[0].trace.events[: cursors[0].at])
        arguments = self.binder.bind([(cursor, call.arguments) for cursor, call in calls], Origin(tool, earlier, ()))
        variable = self._result_of(tool, [call for _, call in calls], taken)
        for cursor, call in calls:
            cursor.set(variable, call.exchange.value)
        lone = lone_lists(expressions(arguments))
        checks = [model.Verify(f"size({path}) == 1", f"There must be exactly one in {path}.") for path in lone]
        return [*checks, model.CallTool(tool, arguments, variable)]

    def _loop(self, cursors: list[Cursor], taken: set[str]) -> Step | None:
        """One call for each item of a list, if that is what the traces do next."""
        tools = Counter(cursor.event.tool for cursor in cursors if isinstance(cursor.event, Called))
        tool = max(tools, key=tools.__getitem__, default="")
        rounds = {cursor: cursor.calls_of(tool) for cursor in cursors}
        if 10 * sum(len(calls) > 1 for calls in rounds.values()) < len(cursors):
            return None
        items, count = best_of(
            [
                [name for name, value in cursor.facts.items() if isinstance(value, list) and len(value) == len(calls)]
                for cursor, calls in rounds.items()
            ]
        )
        if count < ENOUGH * len(cursors):
            return None
        samples = [
            (replace(at, scope=at.scope | {_ITEM: item}, facts=at.facts | dict(facts_of(_ITEM, item))), call.arguments)
            for at, calls in rounds.items()
            for item, call in zip(at.facts.get(items) or (), calls, strict=False)
        ]
        try:
            arguments = self.binder.bind(samples, Origin(tool, 0, ()), may_be_input=False)
        except UnexplainedError:
            return None
        each = self._result_of(tool, [call for calls in rounds.values() for call in calls], taken)
        taken.add(every := identifier(["every", each], taken))
        for cursor, calls in rounds.items():
            cursor.set(every, [call.exchange.value for call in calls])
            cursor.at += len(calls)
        return model.ForEach(_ITEM, f"${{{items}}}", (model.CallTool(tool, arguments, each),), f"${{{each}}}", every)

    def _result_of(self, tool: str, calls: Sequence[Called], taken: set[str]) -> str:
        writes = self.tools.get(tool) == "write" or any(call.writes for call in calls)
        self.tools[tool] = "write" if writes else "read"
        subject = subject_of(tool)
        taken.add(variable := identifier([*subject, "result"] if subject == name_words(tool) else subject, taken))
        return variable

    def _question(self, cursors: list[Cursor], taken: set[str]) -> tuple[list[Step], list[Cursor]]:
        """Its steps, and the cursors that go on: after a read-back, only those with a plain yes."""
        texts = _texts(cursors)
        question, share = _best_wording(texts, asked=True)
        if share < ENOUGH:
            raise UnexplainedError("the agent asks different things")
        events = [(cursor, cursor.event) for cursor in cursors if isinstance(cursor.event, Asked)]
        agreed = [
            at for at, event in events if asks_consent(event.text) and read_answer(event.answer, event.text) == "yes"
        ]
        if 2 * len(agreed) > len(cursors):
            return [model.Confirm(question)], agreed
        return asking(question, [(cursor, event.answer) for cursor, event in events], taken), cursors

    def _telling(self, cursors: list[Cursor]) -> list[Step]:
        texts = _texts(cursors)
        text, share = _best_wording(texts, asked=False)
        if share < ENOUGH:
            if not (stated := wording.stated_values(texts)):
                raise UnexplainedError("the agent tells different things")
            self.labels |= Text(" ".join(stated)).stems
            text = " ".join(f"{label}: ${{{expression}}}." for label, expression in stated.items())
        return [model.SetVar({SUMMARY: text}), model.Say(f"${{{SUMMARY}}}")]


def _texts(cursors: Sequence[Cursor]) -> list[wording.Spoken]:
    return [wording.spoken(one, one.event.text) for one in cursors if isinstance(one.event, Asked | Told)]


def _best_wording(texts: Sequence[wording.Spoken], *, asked: bool) -> tuple[str, float]:
    """The template that agrees with the most texts, and with what share of them."""
    agrees = wording.asks_the_same if asked else wording.claims_no_more
    shares = {
        template: sum(bool((said := one.by(template)) and agrees(said, one.text)) for one in texts) / len(texts)
        for template in wording.wordings(texts)
        if wording.names_nobody(template, texts)
    }
    return max(shares.items(), key=lambda pair: pair[1], default=("", 0.0))


def _holds(condition: str, cursor: Cursor) -> bool | None:
    try:
        return holds(condition, cursor.scope)
    except ExpressionError:
        return None


def _reads(step: Step) -> Iterator[str]:
    for name in ("arguments", "values", "text", "question", "condition"):
        yield from variables(getattr(step, name, None))


def _always_sums_up(steps: Sequence[Step]) -> bool:
    return any(
        (isinstance(step, model.SetVar) and SUMMARY in step.values)
        or (isinstance(step, model.Decision) and _always_sums_up(step.if_true) and _always_sums_up(step.if_false))
        for step in steps
    )
