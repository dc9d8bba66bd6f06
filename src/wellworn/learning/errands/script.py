"""A job's steps: look up, choose, write and report."""

import json
import re
from dataclasses import replace

from wellworn.language.words import Text, name_words, stem
from wellworn.learning.drafts import access
from wellworn.learning.errands.cases import Case, users_of
from wellworn.learning.checks import signs_of_success, states
from wellworn.learning.errands.choosing import Choice, choice_of
from wellworn.learning.errands.plans import FEWEST_USERS, NONE
from wellworn.learning.errands.preamble import begin
from wellworn.learning.errands.reading import read
from wellworn.learning.errands.reports import report_of
from wellworn.learning.errands.sheet import Sheet, UnsettledError
from wellworn.learning.errands.terms import ADDRESSES, Action, mark, value_of
from wellworn.learning.errands.wording import TEXTS
from wellworn.messages.model import Json
from wellworn.routines.model import CallTool, Decision, ForEach, Say, Step, Verify
from wellworn.routines.templates import variables

_WORKED_OUT = re.compile(rf"clock\(|later\(|earlier\(|{ADDRESSES}\[|_codes\[")
_CUT_SHORT = "The search may have left some out."
_USUAL = 0.25
"""The share of users who must have heard a word for it to stand in the report of a write."""


class Script:
    """Fills a sheet. Raises UnsettledError if the history does not bear the job out."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._plan = sheet, sheet.plan
        self._item = mark("i", sheet.plan.source or 0)
        self._records = self._each = ""
        """The source's list, and the part of it for each of whose records the writes are made."""
        self._fork: tuple[int, Decision] | None = None
        self._worked_out: dict[str, str] = {}
        self._knows_success = True

    def write(self) -> None:
        sheet = self._sheet
        begin(sheet)
        for action, number in sheet.job.steps:
            if self._each and self._item in action.text and (number is not None or not action.write):
                raise UnsettledError
            output = self._write(action) if action.write else read(sheet, action, number)
            if output and number is not None:
                self._take(number, output, action.tool)
        self._finish()

    def _take(self, number: int, output: str, tool: str) -> None:
        sheet, plan = self._sheet, self._plan
        path = dict(plan.lists).get(number)
        records = access(output, path) if path else f"records({output})"
        sheet.names |= {mark("r", number): output, mark("i", number): f"only({records})"}
        if number != plan.source:
            return
        self._records = records
        if plan.cue == NONE:
            sheet.verify([f"size({records}) == 0"])
            return
        self._end_if(f"size({records}) == 0")
        noun = re.sub(r"(?<=[cs]h|ss)es$|(?<!s)s$", "", "".join(name_words(tool)[-1:]))
        item = sheet.names[self._item] = sheet.variable(noun)
        choice = self._choice(item) if plan.writes else Choice(function="only")
        first, *others = choice.picks(records)
        chosen = item if choice.function else sheet.variable(noun, "list")
        sheet.set(chosen, f"${{{first}}}")
        sheet.verify([*(f"{chosen} == {other}" for other in others), *choice.conditions(chosen)])
        acted = [case.scope[chosen] for case in sheet.acted]
        if choice.function:
            sheet.verify(states(item, acted))
            if choice.fields and tool in sheet.background.paged:
                full, extreme = sheet.background.longest[tool], replace(choice, filters=()).picks(records)[0]
                sheet.verify([f"size({records}) < {full} || last({records}) != {extreme}"], _CUT_SHORT)
            return
        self._each, most = chosen, max([sheet.background.longest.get(tool, 1), *map(len, acted)])
        sheet.verify(f"{chosen}.all(one, {state})" for state in states("one", [one for some in acted for one in some]))
        sheet.verify([f"0 < size({chosen}) && size({chosen}) <= {most}"])

    def _end_if(self, condition: str) -> None:
        """Where nothing is found, the job reports so if the agent has a usual way to. Else no record can be chosen."""
        sheet = self._sheet
        ending, sheet.cases = sheet.where(condition), sheet.where(condition, False)
        if report := self._report(ending, _USUAL):
            self._fork = len(sheet.steps), Decision(f"${{{condition}}}", (Say(report),))
            sheet.steps.append(self._fork[1])

    def _choice(self, item: str) -> Choice:
        """The records that the agent acted on are those that give the arguments of its next call."""
        sheet, plan = self._sheet, self._plan
        user = next((action for action, _ in sheet.job.steps if self._item in action.text), None)
        if user is None:
            raise UnsettledError
        terms = sheet.arguments(user.only(re.compile(self._item)))
        wanted: dict[Case, tuple[list[Json], list[Json]]] = {}
        for case in sheet.acted:
            calls = [one.call for one in case.errand.exchanges if one.call.name == user.tool]
            made = [{name: call.arguments.get(name) for name in terms} for call in calls]
            found = case.value(f"${{{self._records}}}") or []
            if acted := [record for record in found if value_of(terms, {**case.scope, item: record}) in made]:
                wanted[case] = found, acted
        written = {slot for action in plan.writes for slot in action.marks("s")}
        naming = [sheet.slots[at] for at, kind in enumerate(plan.kinds) if kind in TEXTS and at not in written]
        loops = user.tool in sheet.background.repeated or any(len(acted) > 1 for _, acted in wanted.values())
        cue = "only" if plan.cue == "each" and not loops else plan.cue
        choice = choice_of(cue, wanted, naming, [sheet.slots[at] for at in plan.unused])
        if choice is None:
            raise UnsettledError
        return choice

    def _work_out(self) -> None:
        """What may turn out to have no value is set before any write, so that no job stops half done for it."""
        sheet = self._sheet
        for action in self._plan.writes:
            for name, term in action.arguments.items():
                is_due = isinstance(term, str) and term not in self._worked_out and _WORKED_OUT.search(term)
                if is_due and sheet.can_spell(term) and not (self._each and self._item in term):
                    self._worked_out[term] = variable = sheet.variable(name)
                    sheet.set(
                        variable,
                        sheet.arguments(replace(action, text=json.dumps({name: term}, ensure_ascii=False)))[name],
                    )

    def _write(self, action: Action) -> str:
        sheet = self._sheet
        self._work_out()
        known = {name: self._worked_out.get(str(term)) for name, term in action.arguments.items()}
        arguments = sheet.arguments(action) | {name: f"${{{one}}}" for name, one in known.items() if one}
        item, looped = sheet.names.get(self._item, ""), bool(self._each) and self._item in action.text
        output, going, results = sheet.variable("outcome"), [], []
        for case in sheet.cases:
            scopes = [{**case.scope, item: record} for record in case.scope[self._each]] if looped else [case.scope]
            calls = [value_of(arguments, scope) for scope in scopes]
            made = [one for call in calls if (one := case.take(action.tool, call))]
            if len(made) == len(calls):
                going.append(case)
                results += [one.value for one in made if case.errand.teaches]
                case.scope |= {} if looped else {output: made[0].value}
            elif None not in calls:
                sheet.misled.append(case)
        sheet.cases = going
        signs = signs_of_success(output, results)
        if signs is None and (looped or action != self._plan.writes[-1]):
            raise UnsettledError
        self._knows_success &= signs is not None
        checks = (Verify(f"${{{one}}}") for one in signs or ())
        steps: tuple[Step, ...] = (CallTool(action.tool, arguments, output), *checks)
        sheet.steps += [ForEach(item, f"${{{self._each}}}", steps)] if looped else steps
        return output

    def _finish(self) -> None:
        sheet, plan = self._sheet, self._plan
        sheet.misled += [case for case in sheet.cases if any(one not in case.taken for one in case.errand.writes)]
        if users_of(sheet.acted) < FEWEST_USERS:
            raise UnsettledError
        if self._each and (tool := plan.reads[plan.source or 0].tool) in sheet.background.paged:
            full = sheet.background.longest[tool]
            sheet.verify([f"size({self._records}) < {full}"], _CUT_SHORT)
        for case in sheet.cases:
            case.several = not self._each or len(case.scope[self._each]) > 1
        # Without a write to tell of, any word that varies may be a finding.
        report = self._report(sheet.cases, _USUAL if plan.writes else 1) if self._knows_success else None
        if report and (plan.writes or variables(report) - {"inputs"}):
            sheet.steps.append(Say(report))
        elif not plan.writes:
            raise UnsettledError
        if self._fork:
            at, decision = self._fork
            sheet.steps[at:] = [replace(decision, if_false=tuple(sheet.steps[at + 1 :]))]

    def _report(self, cases: list[Case], support: float) -> str | None:
        job = self._sheet.job
        given = frozenset.intersection(*(one.trace.wording.fixed.stems for one in job.instances))
        for action, _ in job.steps:
            given |= {stem(word) for name in (action.tool, *action.arguments) for word in name_words(name)}
            given |= Text(" ".join(one for one in map(str, action.arguments.values()) if "${" not in one)).stems
        return report_of(cases, given, self._sheet.background, support)
