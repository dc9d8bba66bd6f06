"""A job on one request from its first read to its end: look up, choose, write and report."""

import json
import re
from collections import Counter
from dataclasses import replace

from wellworn.deciding.agreement import difference
from wellworn.language import dates, english
from wellworn.language.words import Text, name_words, stem, stems
from wellworn.learning.checks import signs_of_success, states
from wellworn.learning.claims import Claims
from wellworn.learning.drafts import access
from wellworn.learning.episodes import users
from wellworn.learning.facts import TIME, facts_in
from wellworn.learning.origins import ADDRESSES, TEXTS
from wellworn.learning.request_calls import CallForm, mark
from wellworn.learning.request_choices import Choice, choice_of
from wellworn.learning.request_plans import FEWEST_USERS, NONE
from wellworn.learning.request_steps import Builder, begin, is_reliable, read
from wellworn.learning.scopes import Scope, UnsettledError, calls_in
from wellworn.learning.vocabulary import Vocabulary
from wellworn.learning.wording import Reply
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import spelled
from wellworn.routines.model import CallTool, Decision, ForEach, Say, Step, Verify
from wellworn.routines.templates import split, value_or_none, variables

_WORKED_OUT = re.compile(rf"clock\(|later\(|earlier\(|{ADDRESSES}\[|_codes\[")
_CUT_SHORT = "The search may have left some out."
_USUAL = 0.25
"""The share of users who must have heard a word for it to stand in the report of a write."""
_MOST_CASES = 40
_LONGEST_VALUE = 120
_PARTICULAR = stems(
    frozenset({*dates.NUMBER_WORDS, *dates.WEEKDAYS, *dates.MONTHS, "he", "her", "him", "his", "she"})
    | {"multiple", "once", "several", "today", "tomorrow", "twice", "yesterday"}
)
"""Words that are true of one segment and need not be of the next."""


class JobWriter:
    """Adds all the steps. Raises UnsettledError if the history does not bear the job out."""

    def __init__(self, builder: Builder, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._builder, self._plan = builder, builder.plan
        self._item = mark("i", builder.plan.source or 0)
        self._records = self._each = ""
        """The source's list, and the part of it for each of whose records the writes are made."""
        self._fork: tuple[int, Decision] | None = None
        self._worked_out: dict[str, str] = {}
        self._knows_success = True

    def write(self) -> None:
        builder = self._builder
        begin(builder)
        for action, number in builder.job.steps:
            if self._each and self._item in action.text and (number is not None or not action.write):
                raise UnsettledError
            output = self._write(action) if action.write else read(builder, action, number)
            if output and number is not None:
                self._take(number, output, action.tool)
        self._finish()

    def _take(self, number: int, output: str, tool: str) -> None:
        builder, plan = self._builder, self._plan
        path = dict(plan.lists).get(number)
        records = access(output, path) if path else f"records({output})"
        builder.names |= {mark("r", number): output, mark("i", number): f"only({records})"}
        if number != plan.source:
            return
        self._records = records
        if plan.cue == NONE:
            builder.verify([f"size({records}) == 0"])
            return
        self._end_if(f"size({records}) == 0")
        noun = re.sub(r"(?<=[cs]h|ss)es$|(?<!s)s$", "", "".join(name_words(tool)[-1:]))
        item = builder.names[self._item] = builder.variable(noun)
        choice = self._choice(item) if plan.writes else Choice(function="only")
        first, *others = choice.picks(records)
        chosen = item if choice.function else builder.variable(noun, "list")
        builder.set(chosen, f"${{{first}}}")
        builder.verify([*(f"{chosen} == {other}" for other in others), *choice.conditions(chosen)])
        acted = [case.variables[chosen] for case in builder.acted]
        if choice.function:
            builder.verify(states(item, acted))
            if choice.fields and tool in builder.tables.paged:
                full, extreme = builder.tables.longest[tool], replace(choice, filters=()).picks(records)[0]
                builder.verify([f"size({records}) < {full} || last({records}) != {extreme}"], _CUT_SHORT)
            return
        self._each, most = chosen, max([builder.tables.longest.get(tool, 1), *map(len, acted)])
        builder.verify(
            f"{chosen}.all(one, {state})" for state in states("one", [one for some in acted for one in some])
        )
        builder.verify([f"0 < size({chosen}) && size({chosen}) <= {most}"])

    def _end_if(self, condition: str) -> None:
        """Where nothing is found, the job reports so if the agent has a usual way to. Else no record can be chosen."""
        builder = self._builder
        ending, builder.cases = builder.where(condition), builder.where(condition, False)
        if report := self._report(ending, _USUAL, ""):
            self._fork = len(builder.steps), Decision(f"${{{condition}}}", (Say(report),))
            builder.steps.append(self._fork[1])

    def _choice(self, item: str) -> Choice:
        """The records that the agent acted on are those that give the arguments of its next call."""
        builder, plan = self._builder, self._plan
        user = next((action for action, _ in builder.job.steps if self._item in action.text), None)
        if user is None:
            raise UnsettledError
        terms = builder.arguments(user.only(re.compile(self._item)))
        wanted: dict[Scope, tuple[list[Json], list[Json]]] = {}
        for case in builder.acted:
            calls = [one.call for one in case.segment.calls if one.call.name == user.tool]
            made = [{name: call.arguments.get(name) for name in terms} for call in calls]
            found = case.value(f"${{{self._records}}}") or []
            if acted := [record for record in found if value_or_none(terms, {**case.variables, item: record}) in made]:
                wanted[case] = found, acted
        written = {slot for action in plan.writes for slot in action.marks("s")}
        naming = [builder.slots[at] for at, kind in enumerate(plan.kinds) if kind in TEXTS and at not in written]
        loops = user.tool in builder.tables.repeated or any(len(acted) > 1 for _, acted in wanted.values())
        cue = "only" if plan.cue == "each" and not loops else plan.cue
        choice = choice_of(cue, wanted, naming, [builder.slots[at] for at in plan.unused])
        if choice is None:
            raise UnsettledError
        return choice

    def _work_out(self) -> None:
        """What may turn out to have no value is set before any write, so that no job stops half done for it."""
        builder = self._builder
        for action in self._plan.writes:
            for name, term in action.arguments.items():
                is_due = isinstance(term, str) and term not in self._worked_out and _WORKED_OUT.search(term)
                if is_due and builder.can_spell(term) and not (self._each and self._item in term):
                    self._worked_out[term] = variable = builder.variable(name)
                    builder.set(
                        variable,
                        builder.arguments(replace(action, text=json.dumps({name: term}, ensure_ascii=False)))[name],
                    )

    def _write(self, action: CallForm) -> str:
        builder = self._builder
        self._work_out()
        known = {name: self._worked_out.get(str(term)) for name, term in action.arguments.items()}
        arguments = builder.arguments(action) | {name: f"${{{one}}}" for name, one in known.items() if one}
        item, looped = builder.names.get(self._item, ""), bool(self._each) and self._item in action.text
        output, going, results = builder.variable("outcome"), [], []
        for case in builder.cases:
            scopes = (
                [{**case.variables, item: record} for record in case.variables[self._each]]
                if looped
                else [case.variables]
            )
            calls = [value_or_none(arguments, scope) for scope in scopes]
            made = [one for call in calls if (one := case.take(action.tool, call))]
            if len(made) == len(calls):
                going.append(case)
                results += [one.value for one in made if case.teaches]
                if not looped:
                    case.set(output, made[0].value)
            elif None not in calls:
                builder.misled.append(case)
        builder.cases = going
        signs = signs_of_success(output, results)
        if signs is None and (looped or action != self._plan.writes[-1]):
            raise UnsettledError
        self._knows_success &= signs is not None
        checks = (Verify(f"${{{one}}}") for one in signs or ())
        steps: tuple[Step, ...] = (CallTool(action.tool, arguments, output), *checks)
        builder.steps += [ForEach(item, f"${{{self._each}}}", steps)] if looped else steps
        return output

    def _finish(self) -> None:
        builder, plan = self._builder, self._plan
        builder.misled += [case for case in builder.cases if any(one.write for one in calls_in(case.left))]
        if users(builder.acted) < FEWEST_USERS:
            raise UnsettledError
        if self._each and (tool := plan.reads[plan.source or 0].tool) in builder.tables.paged:
            full = builder.tables.longest[tool]
            builder.verify([f"size({self._records}) < {full}"], _CUT_SHORT)
        # Without a write to tell of, any word that varies may be a finding.
        report = self._report(builder.cases, _USUAL if plan.writes else 1, self._each) if self._knows_success else None
        if report and (plan.writes or variables(report) - {"inputs"}):
            builder.steps.append(Say(report))
        elif not plan.writes:
            raise UnsettledError
        if self._fork:
            at, decision = self._fork
            builder.steps[at:] = [replace(decision, if_false=tuple(builder.steps[at + 1 :]))]

    def _report(self, cases: list[Scope], support: float, each: str) -> str | None:
        """The agent's own reply that agrees with most of the others, up to its first sentence that is not general.

        A word that is not the job's own must have been said to the share `support` of the users. A reply about just
        one record of the list `each` may be in the singular, and is not taken.
        """
        job, tables = self._builder.job, self._builder.tables
        given = frozenset.intersection(*(one.request.wording.fixed.stems for one in job.instances))
        for action, _ in job.steps:
            given |= {stem(word) for name in (action.tool, *action.arguments) for word in name_words(name)}
            given |= Text(" ".join(one for one in map(str, action.arguments.values()) if "${" not in one)).stems
        cases = [case for case in cases if case.teaches][-_MOST_CASES:]
        told = {
            case: Reply(report, facts_in(report.turn.text, _particulars(case), tables.first_names))
            for case in cases
            if (report := case.segment.report) and not case.left
        }
        heard = Counter(word for _, word in {(one.group, word) for one in told.values() for word in one.terms})
        usual = {word for word, count in heard.items() if count >= support * users(told)}

        def is_general(template: str, case: Scope) -> bool:
            fixed = Text(" ".join(split(template)[::2]))
            own = fixed.content.difference(given, english.NEGATIONS)
            data = Text(" ".join(map(spelled, _particulars(case).values()))).content
            is_plain = _PARTICULAR.isdisjoint(fixed.stems - given) and not re.search(r"[?{}\[\]]", fixed.raw)
            return is_plain and tables.is_common(fixed) and own <= usual - data

        claims = Claims(list(told.values()), self._vocabulary, FEWEST_USERS, given | english.ID_WORDS)
        templates = dict.fromkeys(
            template
            for case, reply in told.items()
            if not each or len(case.variables[each]) > 1
            for template, _ in claims.beginnings(reply.sentences(frozenset(reply.stated)), reply)
            if is_general(template, case) and not template.endswith(":")
        )
        agreed = {template: [case for case in told if _agrees(template, case, told[case])] for template in templates}
        best = max(agreed, key=lambda one: (len(agreed[one]), one.count("${"), -len(one)), default=None)
        return best if best and is_reliable(agreed[best], cases) else None


def _particulars(case: Scope) -> JsonObject:
    """The user's words, then the latest variables, then the fields of records.

    A tool's word on how the write went is checked, and long texts hold all sorts of words. Neither is a particular.
    """
    checked = [one.value for one in case.segment.writes if not re.search(r"\d", spelled(one.value))]
    found = {
        name: value
        for name, value in case.known.items()
        if isinstance(value, str | int | float)
        and not re.search(r"\(|\[0\]", name)
        and value not in checked
        and (len(spelled(value)) <= _LONGEST_VALUE or name.startswith("inputs."))
    }
    first = [*(name for name in found if name.startswith("inputs.")), *reversed(case.variables)]
    return {name: found[name] for name in first if name in found} | found


def _agrees(template: str, case: Scope, reply: Reply) -> bool:
    served, recorded = case.says(template), reply.moment.turn.text
    if not served or difference(served, recorded, reply.moment.situation) is not None:
        return False
    outcomes = (one.value for one in case.segment.writes if isinstance(one.value, str) and " " not in one.value)
    if any(outcome in recorded and outcome not in served for outcome in outcomes):
        return False
    ours, theirs = (
        {time for one in TIME.finditer(text) for time in dates.times_of(one[1])} for text in (served, recorded)
    )
    return not ours or not theirs or not ours.isdisjoint(theirs)
