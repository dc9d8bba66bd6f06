"""A job's first steps: the tables that its terms use, and the bounds within which the history has shown it."""

import re
from collections.abc import Iterator

from wellworn.learning.errands.sheet import Sheet
from wellworn.learning.errands.terms import ADDRESSES, HOURS, mark, table_for
from wellworn.messages.results import index

_HOUR = re.compile(r"(?<![\d:+-])(\d\d):\d\d")
_LEEWAY = 2
"""Hours before the earliest time seen, and after the latest, in which "at 8" is still understood."""


def begin(sheet: Sheet) -> None:
    actions = [action for action, _ in sheet.job.steps]
    if given := _given(sheet, f"{ADDRESSES}["):
        sheet.set(ADDRESSES, sheet.background.addresses({value.partition("@")[2] for value in given}))
    if hours := [int(found[1]) for value in _given(sheet, f", {HOURS})") if (found := _HOUR.search(value))]:
        sheet.set(HOURS, [max(min(hours) - _LEEWAY, 0), min(max(hours) + _LEEWAY, 23)])
    for action in actions:
        for name in action.arguments:
            if f"{table_for(name)}[" in action.text and table_for(name) not in sheet.variables:
                sheet.set(sheet.variable(table_for(name)), dict(sheet.background.codes[action.tool, name]))
    slots = [f"inputs.{name}" for name in sheet.slots]
    sheet.verify(f"alike({slots[one]}, {slots[other]})" for one, other in sorted(sheet.plan.twins))
    sheet.verify(list(_bounds(sheet)))


def _given(sheet: Sheet, term: str) -> list[str]:
    """The values that the agent gave to the arguments which have this in their template."""
    steps = sheet.job.steps
    wanted = {(action.tool, name) for action, _ in steps for name, one in action.arguments.items() if term in str(one)}
    calls = [one.call for instance in sheet.job.instances for one in instance.trace.errand.exchanges]
    return [
        text
        for call in calls
        for tool, name in sorted(wanted)
        if tool == call.name
        for text in index(call.arguments.get(name))
    ]


def _bounds(sheet: Sheet) -> Iterator[str]:
    """A date is written only on the side of today that they all lay on, and a number only with as many digits."""
    written, acted = " ".join(action.text for action in sheet.plan.writes), sheet.acted
    for slot, name in enumerate(sheet.slots):
        if f"date({mark('s', slot)}, inputs.today)" in written and sheet.plan.kinds[slot] == "date":
            sides = (f"date(inputs.{name}, inputs.today) {side} date(inputs.today)" for side in (">=", "<="))
            yield from [side for side in sides if set(acted) <= set(sheet.where(side))][:1]
        elif f"number({mark('s', slot)})" in written and sheet.plan.kinds[slot] == "number":
            largest = max((case.value(f"${{number(inputs.{name})}}") or 0 for case in acted), default=0)
            yield f"0 < number(inputs.{name}) && number(inputs.{name}) < {10 ** len(str(int(largest)))}"
