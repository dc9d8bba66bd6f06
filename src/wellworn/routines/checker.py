"""All that can be known to be wrong with a routine before it runs."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from wellworn.errors import Problem
from wellworn.messages.model import Tool
from wellworn.routines.findings import Findings, Spot
from wellworn.routines.model import Routine
from wellworn.routines.situation_checks import check_inputs, check_when
from wellworn.routines.step_checks import check_steps

ROUTINE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,99}")
"""To be matched in full. A name must be safe as a file's name and as a header's value."""


def check_routine(
    routine: Routine,
    file: str = "<routine>",
    *,
    tools: Mapping[str, Tool] | None = None,
    routines: Mapping[str, Routine] | None = None,
    lines_of: Mapping[str, Sequence[int]] = MappingProxyType({}),
    whole: bool = True,
) -> list[Problem]:
    """Every problem of a routine. Calls are checked against `tools` and `routines` where those are given.

    The last two arguments are the reader's: where each text stands, and whether all of the file could be read.
    """
    findings = Findings(routine, file, tools, routines, lines_of, whole)
    top = Spot("the routine", routine.line)
    if not ROUTINE_NAME.fullmatch(routine.name) and (whole or routine.name):
        rule = 'A name has at most 100 ASCII letters, digits, "_" and "-", and starts with a letter or "_".'
        findings.report(top, f'cannot be called "{routine.name[:120]}". {rule}', routine.name)
    findings.check_json(top, routine.description)
    if not routine.steps and not routine.outputs:
        findings.lack(top, "has no steps.", "steps")
    for name in routine.tools or ():
        findings.check_tool(_section(findings, "tools"), "lists", name)
    check_inputs(findings)
    if routine.when is not None:
        check_when(findings, routine.when)
    variables = check_steps(findings)
    findings.check_template(_section(findings, "outputs"), routine.outputs, variables)
    return list(dict.fromkeys(findings.problems))


def _section(findings: Findings, key: str) -> Spot:
    return Spot(f'"{key}"', next(iter(findings.lines_of.get(key, ())), findings.routine.line))
