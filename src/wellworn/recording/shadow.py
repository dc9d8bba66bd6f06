"""What a forwarded call shows of the routines that did not answer it. It is worked out after the call."""

import time
from collections.abc import Mapping
from typing import Protocol

from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.helper.asking import Helper
from wellworn.library.snapshot import Standing
from wellworn.providers.codec import ModelCall
from wellworn.recording.comparison import is_comparable, proposal_of
from wellworn.recording.entries import FinishedCall

_BUDGET = 1.0


class InService(Protocol):
    """What recording needs of `serving.loading.Loaded`."""

    @property
    def deciders(self) -> Mapping[str, Decider]: ...

    @property
    def shadows(self) -> Mapping[str, Decider]: ...

    @property
    def helper(self) -> Helper | None: ...

    @property
    def standings(self) -> Mapping[tuple[str, str], Standing]: ...


def add_findings(call: FinishedCall, routines: InService) -> None:
    line = call.line
    if line.kind == "served" or call.conversation is None:
        return
    if call.shadowed:
        _shadow(call, call.shadowed, routines)
    # A routine whose arguments no longer fit a tool has no answer to withhold, so each is asked here.
    call.changes += [
        (name, one.version, change)
        for (agent, name), one in routines.standings.items()
        if agent == line.agent and one.live and name != line.routine
        if (change := one.baseline.changed_tool(call.conversation.tools))
    ]


def _shadow(call: FinishedCall, request: ModelCall, routines: InService) -> None:
    line, asked = call.line, request.conversation
    decider = routines.shadows.get(line.agent) or (routines.deciders.get(line.agent) if call.all_in_shadow else None)
    if decider is None:
        return
    if routines.helper:
        answer = routines.helper.decide(decider, asked, request.limits, line.agent, _BUDGET)
    else:
        answer = decider.decide(asked, request.limits, deadline=time.monotonic() + _BUDGET)
    if not isinstance(answer, Served) or request.objection(answer.text, answer.calls):
        return
    standing = routines.standings[line.agent, answer.routine]
    if standing.live and not call.all_in_shadow:
        return
    line.routine = answer.routine
    if change := standing.baseline.change_in(asked):
        line.reason = f"{answer.routine}: {change.reason}"
        if standing.live:
            call.changes.append((answer.routine, standing.version, change))
    else:
        line.kind, line.reason, line.worth = "shadow", f"{answer.routine} would have served", standing.worth
        call.ready = answer.routine, standing.version
        if is_comparable(answer):
            call.checks.append((answer.routine, standing.version, proposal_of(answer, asked.tools), standing.live))
