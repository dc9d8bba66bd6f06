"""A job's reads. One that the agent words in several ways is left to the model, and the job goes on after it."""

from wellworn.deciding.situation import Exchange
from wellworn.language.words import name_words
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.errands.cases import Case, is_reliable, users_of
from wellworn.learning.checks import states
from wellworn.learning.errands.plans import size_of
from wellworn.learning.errands.sheet import Sheet, UnsettledError
from wellworn.learning.errands.terms import Action
from wellworn.messages.model import JsonObject
from wellworn.routines.functions import alike
from wellworn.routines.model import CallTool, SetVar, Verify

_LEFT = "The model makes this call, since it words it in several ways."


def read(sheet: Sheet, action: Action, number: int | None) -> str | None:
    """Adds the steps for a read, and returns the variable with its result, if the result matters.

    `number` is that of its result in the plan, if a later step needs it.
    """
    tool, cases = action.tool, sheet.cases
    options = [sheet.arguments(one) for one in action.spellings()]
    agreed = [
        [case for case in cases if case.value(one) in [c.call.arguments for c in case.due(tool)]] for one in options
    ]
    best = max(range(len(options)), key=lambda at: len(agreed[at]))
    arguments, served = options[best], is_reliable(agreed[best], cases) and users_of(agreed[best]) >= FEWEST_GROUPS
    made = {case: one for case in cases if (one := _counterpart(case, tool, arguments))}
    results = [made[case].value for case in sheet.acted if case in made]
    if number is None and not states("result", results):
        _pass(sheet, tool, arguments, served=served)
        sheet.cases = [case for case in cases if served or case in made]
        return None
    output = sheet.variable(*name_words(tool)[-1:], "found")
    if served:
        sheet.steps.append(CallTool(tool, arguments, output))
    else:
        variants = dict.fromkeys(one.plan.reads[number] for one in sheet.job.instances if number is not None)
        ways = [arguments, *(sheet.arguments(one) for one in variants if one != action)]
        call = f"last({sheet.calls_to(tool)})"
        sheet.set("wanted", ways)
        sheet.steps.append(Verify(f"${{wanted.exists(one, alike(one, {call}.sent))}}", _LEFT))
        sheet.steps.append(SetVar({output: f"${{{call}.result}}"}))
        sheet.cases = [
            case
            for case in sheet.cases
            if case in made and any(alike(made[case].call.arguments, way) for way in case.scope["wanted"])
        ]
    # An agent that asked back or refused shows no result, and the routine would have gone on.
    sheet.misled += [case for case in sheet.cases if not case.errand.exchanges and sheet.plan.writes]
    sheet.cases = [case for case in sheet.cases if case in made]
    for case in sheet.cases:
        case.scope[output] = made[case].value
    if not sheet.plan.writes and all(isinstance(result, str) for result in results):
        raise UnsettledError  # Nothing shows which of the reply's words rest on such a text.
    sheet.verify(states(output, [result for result in results if size_of(result) is None]))
    return output


def _pass(sheet: Sheet, tool: str, arguments: JsonObject, *, served: bool) -> None:
    """A read whose result settles nothing. The agent always made it, so the job does not go on without it."""
    sheet.passed[tool] += 1
    if served:
        sheet.steps.append(CallTool(tool, arguments))
        return
    calls = sheet.calls_to(tool)
    earlier, wait = (Verify(f"${{size({calls}) >= {sheet.passed[tool] - back}}}", _LEFT) for back in (1, 0))
    sheet.steps = [*(sheet.steps[:-1] if sheet.steps[-1:] == [earlier] else sheet.steps), wait]


def _counterpart(case: Case, tool: str, arguments: JsonObject) -> Exchange | None:
    """The agent's own read. Failing that its last try stands in, so that what it wrote next can still be compared."""
    wanted, tries = case.value(arguments), [one for one in case.due(tool) if not one.failed]
    made = next((one for one in tries if alike(one.call.arguments, wanted)), tries[-1] if tries else None)
    if made is None or wanted is None:
        return None
    case.taken.append(made)
    return made
