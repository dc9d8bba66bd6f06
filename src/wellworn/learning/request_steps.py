"""The first steps of a job on one request. Each is tried on the past requests that its patterns fit."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from wellworn.deciding.situation import Exchange
from wellworn.language.words import name_words
from wellworn.learning.checks import states
from wellworn.learning.drafts import identifier
from wellworn.learning.episodes import FEWEST_GROUPS, users
from wellworn.learning.names import fresh
from wellworn.learning.origins import ADDRESSES, HOURS
from wellworn.learning.request_calls import MARK, CallForm, mark, table_for
from wellworn.learning.request_plans import FEWEST_USERS, Job, size_of
from wellworn.learning.request_tables import Tables
from wellworn.learning.scopes import Scope, UnsettledError
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import index
from wellworn.routines.functions import alike
from wellworn.routines.model import CallTool, Input, SetVar, Step, Verify

_RELIABLE = 0.74
"""A read or reply is served if it would have agreed with the agent this often. Any other is left to the model."""
_LEFT = "The model makes this call, since it words it in several ways."
_HOUR = re.compile(r"(?<![\d:+-])(\d\d):\d\d")
_IMPERSONAL = re.compile(r"[^\d@]{1,80}")
_LEEWAY = 2
"""Hours before the earliest time seen, and after the latest, in which "at 8" is still understood."""


class Builder:
    def __init__(self, job: Job, slots: Sequence[str], cases: Sequence[Scope], tables: Tables) -> None:
        self.job, self.plan, self.tables = job, job.plan, tables
        self.slots = slots
        """The input for each slot of the plan."""
        self.cases = list(cases)
        """Those that the steps so far would have gone on with."""
        self.misled: list[Scope] = []
        """Those in which the routine would have written what the agent did not."""
        self.steps: list[Step] = []
        self.inputs: dict[str, Input] = {}
        """Those that tell of calls which are left to the model."""
        self.names = {mark("s", number): f"inputs.{name}" for number, name in enumerate(slots)}
        """The expression for each mark that has one so far."""
        self.variables = [ADDRESSES, HOURS, "one", "wanted"]
        self.passed = Counter[str]()
        """By tool, the reads so far whose results settle nothing."""

    @property
    def acted(self) -> list[Scope]:
        """The cases in which the agent went through with the job."""
        return [case for case in self.cases if case.teaches and (case.segment.writes or not self.plan.writes)]

    def can_spell(self, term: str) -> bool:
        return all(found[0] in self.names for found in MARK.finditer(term))

    def arguments(self, action: CallForm) -> JsonObject:
        if not self.can_spell(action.text):
            raise UnsettledError
        return action.named(self.names).arguments

    def variable(self, *words: str) -> str:
        self.variables.append(fresh([identifier(words)], self.variables))
        return self.variables[-1]

    def calls_to(self, tool: str) -> str:
        """The expression for the calls that the model has made to a tool."""
        wanted = Input(type="list", required=False, default=[], source="calls", tools=(tool,))
        name = next((name for name, one in self.inputs.items() if one == wanted), None)
        name = name or fresh([identifier([*name_words(tool)[-1:], "calls"])], [*self.slots, *self.inputs])
        self.inputs[name] = wanted
        return f"inputs.{name}"

    def set(self, name: str, template: Json, *, named: bool = True) -> None:
        if self.steps and isinstance(last := self.steps[-1], SetVar):
            self.steps[-1] = SetVar({**last.values, name: template})
        else:
            self.steps.append(SetVar({name: template}))
        for case in self.cases:
            case.set(name, case.value(template), named=named)
        self.cases = [case for case in self.cases if case.variables[name] is not None]

    def verify(self, conditions: Iterable[str], message: str = "") -> None:
        for condition in conditions:
            self.steps.append(Verify(f"${{{condition}}}", message))
            self.cases = self.where(condition)

    def where(self, condition: str, outcome: bool = True) -> list[Scope]:
        return [case for case in self.cases if case.holds(f"${{{condition}}}") is outcome]


def is_reliable(agreed: Sequence[Scope], among: Sequence[Scope]) -> bool:
    return users(agreed) >= FEWEST_USERS and len(agreed) + 0.5 >= _RELIABLE * (len(among) + 1)


def begin(builder: Builder) -> None:
    """Adds the tables that the job uses, and the bounds within which the history has shown it."""
    actions = [action for action, _ in builder.job.steps]
    if given := _given(builder, f"{ADDRESSES}["):
        builder.set(ADDRESSES, builder.tables.addresses({value.partition("@")[2] for value in given}), named=False)
    if hours := [int(found[1]) for value in _given(builder, f", {HOURS})") if (found := _HOUR.search(value))]:
        builder.set(HOURS, [max(min(hours) - _LEEWAY, 0), min(max(hours) + _LEEWAY, 23)], named=False)
    for action in actions:
        for name in action.arguments:
            if f"{table_for(name)}[" in action.text and table_for(name) not in builder.variables:
                builder.set(
                    builder.variable(table_for(name)), dict(builder.tables.codes[action.tool, name]), named=False
                )
    slots = [f"inputs.{name}" for name in builder.slots]
    builder.verify(f"alike({slots[one]}, {slots[other]})" for one, other in sorted(builder.plan.twins))
    builder.verify(list(_bounds(builder)))


def _given(builder: Builder, term: str) -> list[str]:
    """The values that the agent gave to the arguments which have this in their template."""
    steps = builder.job.steps
    wanted = {(action.tool, name) for action, _ in steps for name, one in action.arguments.items() if term in str(one)}
    calls = [one.call for instance in builder.job.instances for one in instance.request.segment.calls]
    return [
        text
        for call in calls
        for tool, name in sorted(wanted)
        if tool == call.name
        for text in index(call.arguments.get(name))
    ]


def _bounds(builder: Builder) -> Iterator[str]:
    """A date is written only on the side of today that they all lay on, and a number only with as many digits."""
    written, acted = " ".join(action.text for action in builder.plan.writes), builder.acted
    for slot, name in enumerate(builder.slots):
        if f"date({mark('s', slot)}, inputs.today)" in written and builder.plan.kinds[slot] == "date":
            sides = (f"date(inputs.{name}, inputs.today) {side} date(inputs.today)" for side in (">=", "<="))
            yield from [side for side in sides if set(acted) <= set(builder.where(side))][:1]
        elif f"number({mark('s', slot)})" in written and builder.plan.kinds[slot] == "number":
            largest = max((case.value(f"${{number(inputs.{name})}}") or 0 for case in acted), default=0)
            yield f"0 < number(inputs.{name}) && number(inputs.{name}) < {10 ** len(str(int(largest)))}"


def read(builder: Builder, action: CallForm, number: int | None) -> str | None:
    """Adds the steps for a read, and returns the variable with its result, if the result matters.

    One that the agent words in several ways is left to the model, and the job goes on after it. `number` is that of
    its result in the plan, if a later step needs it.
    """
    tool, cases = action.tool, builder.cases
    options = [builder.arguments(one) for one in action.spellings()]
    agreed = [
        [case for case in cases if case.value(one) in [c.call.arguments for c in case.due(tool)]] for one in options
    ]
    best = max(range(len(options)), key=lambda at: len(agreed[at]))
    arguments, served = options[best], is_reliable(agreed[best], cases) and users(agreed[best]) >= FEWEST_GROUPS
    made = {case: one for case in cases if (one := _counterpart(case, tool, arguments))}
    results = [made[case].value for case in builder.acted if case in made]
    if number is None and not states("result", results):
        _pass(builder, tool, arguments, results, served=served)
        builder.cases = [case for case in cases if served or case in made]
        return None
    output = builder.variable(*name_words(tool)[-1:], "found")
    if served:
        builder.steps.append(CallTool(tool, arguments, output))
    else:
        variants = dict.fromkeys(one.plan.reads[number] for one in builder.job.instances if number is not None)
        ways = [arguments, *(builder.arguments(one) for one in variants if one != action)]
        call = f"last({builder.calls_to(tool)})"
        builder.set("wanted", ways, named=False)
        builder.steps.append(Verify(f"${{wanted.exists(one, alike(one, {call}.sent))}}", _LEFT))
        builder.steps.append(SetVar({output: f"${{{call}.result}}"}))
        builder.cases = [
            case
            for case in builder.cases
            if case in made and any(alike(made[case].call.arguments, way) for way in case.variables["wanted"])
        ]
    # An agent that asked back or refused shows no result, and the routine would have gone on.
    builder.misled += [case for case in builder.cases if not case.segment.calls and builder.plan.writes]
    builder.cases = [case for case in builder.cases if case in made]
    for case in builder.cases:
        case.set(output, made[case].value)
    if not builder.plan.writes and all(isinstance(result, str) for result in results):
        raise UnsettledError  # Nothing shows which of the reply's words rest on such a text.
    builder.verify(states(output, [result for result in results if size_of(result) is None]))
    return output


def _pass(builder: Builder, tool: str, arguments: JsonObject, results: Sequence[Json], *, served: bool) -> None:
    """A read whose result settles nothing. The agent always made it, so the job does not go on without it.

    If it always returned the same, any other result is news that the agent might have acted on.
    """
    builder.passed[tool] += 1
    texts = {json.dumps(one, sort_keys=True) for one in results}
    usual = texts.pop() if len(texts) == 1 and _IMPERSONAL.fullmatch(min(texts)) else None
    if served:
        output = builder.variable(*name_words(tool)[-1:], "found") if usual else None
        builder.steps += [CallTool(tool, arguments, output), *([Verify(f"${{{output} == {usual}}}")] if usual else [])]
        return
    calls = builder.calls_to(tool)
    earlier, wait = (Verify(f"${{size({calls}) >= {builder.passed[tool] - back}}}", _LEFT) for back in (1, 0))
    same = [Verify(f"${{{calls}.all(one, one.result == {usual})}}")] if usual else []
    if builder.steps[-1 - len(same) :] == [earlier, *same]:
        del builder.steps[-1 - len(same) :]
    builder.steps += [wait, *same]


def _counterpart(case: Scope, tool: str, arguments: JsonObject) -> Exchange | None:
    """The agent's own read. Failing that its last try stands in, so that what it wrote next can still be compared."""
    wanted, tries = case.value(arguments), [one for one in case.due(tool) if not one.failed]
    made = next((one for one in tries if alike(one.call.arguments, wanted)), tries[-1] if tries else None)
    if made is None or wanted is None:
        return None
    case.left.remove(made)
    return made
