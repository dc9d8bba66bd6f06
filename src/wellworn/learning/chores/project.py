"""A chore in a project as a routine: the steps that its occasions share, with their placeholders and their gates.

Before a routine commits, it verifies the branch, that its tag is new, and as a rule that nothing else is uncommitted.
It passes over a new `.wellworn/`, and does not stage it. Before it pushes its tag, it verifies that no rebase has taken
the tagged commit off the branch.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, groupby, pairwise

from wellworn.learning.chores import git
from wellworn.learning.chores.naming import chore_name, input_description, input_name, shape_of
from wellworn.learning.chores.occasions import Occasion
from wellworn.learning.chores.steps import (
    Shared,
    constant_output,
    is_silent_check,
    is_status,
    shared_steps,
    shown,
    usual_start,
)
from wellworn.learning.chores.templates import (
    NEARLY_ALL,
    Column,
    Placeholder,
    TextTemplate,
    holds,
    placeholders_in,
    solve,
    written,
)
from wellworn.learning.drafts import identifier, listed
from wellworn.learning.names import fresh
from wellworn.learning.scopes import UnsettledError
from wellworn.messages.model import JsonObject
from wellworn.routines import edits
from wellworn.routines.model import CallTool, Decision, Input, Routine, Step, Verify
from wellworn.routines.project_steps import CHECK, INSERT, READ, REPLACE, SET_VALUE, SHELL, WRITE, spelled
from wellworn.routines.templates import escape, split, value_or_none

_FEWEST_LOOKS = 3
_LONGEST_VALUE = 10
"""Lines."""


@dataclass(frozen=True)
class Chore:
    routine: Routine
    steps: Sequence[Shared]
    inputs: dict[str, Placeholder]
    choices: dict[str, list[Shared]]
    """The inputs that say whether to take steps which only some occasions took."""


def settled_steps(occasions: Sequence[Occasion]) -> tuple[list[Shared], list[Placeholder]]:
    """Each with a template for every argument. Raises `UnsettledError` where that would be a guess."""
    steps = shared_steps(occasions)
    writes = any(one.model.kind == "write" for one in steps)
    if not writes:
        steps = [
            one for one in steps if len(one.actions) >= NEARLY_ALL * len(occasions) and one.model.words[0] != "git"
        ]
    own = [one for one in steps if not one.takes_any_form and (one.model.kind == "write" or not writes)]
    for step in own:
        if obstacles := [one.obstacle for one in step.actions.values() if one.obstacle]:
            raise UnsettledError(obstacles[0])
        step.open_columns()
        if not step.edit and step.model.arguments is None:
            _start_one_way(step)
    placeholders = solve([column for step in own for column in step.columns.values()])
    for step in own:
        _refuse_free_text(step)
    _refuse_twins(own)
    kept = []
    for step in steps:
        if step in own:
            kept.append(step)
        elif step.model.arguments is None and not step.model.obstacle:
            count = step.take_usual_form(placeholders)
            if step.model.operation in (git.PUSH, git.PUSH_TAGS) and count < 2 and not _names_no_ref(step):
                raise UnsettledError(f"nothing explains what {shown(step.model)} pushes")
            kept += [step] if step.takes_any_form or count >= NEARLY_ALL * len(step.actions) else []
    return kept, placeholders


def _start_one_way(step: Shared) -> None:
    """`./deploy` and `deploy` are one script. No input names the program."""
    program = step.columns["0"]
    step.columns["0"] = Column(dict.fromkeys(program.texts, step.model.words[0]))


def _names_no_ref(step: Shared) -> bool:
    templates = [one.template or () for name, one in step.columns.items() if name.isdigit()][3:]
    return all(placeholders_in(one) or "".join(map(str, one)) in ("origin", "HEAD", "--tags") for one in templates)


def _refuse_free_text(step: Shared) -> None:
    for name, column in step.columns.items():
        values = [value for placeholder in placeholders_in(column.template) for value in placeholder.values.values()]
        lines = max((one.count("\n") for one in values), default=0)
        overwrites = step.tool == WRITE and not _creates(step)
        if step.edit and (lines > _LONGEST_VALUE or (lines and (overwrites or name == "old"))):
            raise UnsettledError(f"{shown(step.model)} takes judgement each time")
        if values and not isinstance((step.model.arguments or {}).get(name, ""), str):
            raise UnsettledError(f'nothing explains "{name}" of {step.tool}')
    if step.tool == REPLACE and any(
        " " in value for it in placeholders_in(step.columns["old"].template) for value in it.values.values()
    ):
        raise UnsettledError(f"{shown(step.model)} takes judgement each time")


def _refuse_twins(steps: Sequence[Shared]) -> None:
    """Where a log shows too little of a file, two of its lines may look like one."""
    for one, other in combinations((step for step in steps if step.tool == SET_VALUE), 2):
        if [it.template for it in one.columns.values()] == [it.template for it in other.columns.values()]:
            raise UnsettledError(f"the logs do not tell apart the lines that {shown(one.model)} changes")


def _creates(step: Shared) -> bool:
    """A file with a name of its own each time is a new one, though a shell does not say so."""
    changes = [one.change for one in step.actions.values() if one.change]
    return all(one.new for one in changes) or len({one.path for one in changes}) == len(changes)


def chore_in_project(occasions: Sequence[Occasion], others: Sequence[Occasion] = ()) -> Chore:
    """From occasions that succeeded. `others` can only show what the agent stops at."""
    steps, placeholders = settled_steps(occasions)
    return _Writer(occasions, others, _new_files_first(steps), placeholders).chore()


def _new_files_first(steps: Sequence[Shared]) -> list[Shared]:
    """Among edits in a row, so that a name which is taken stops the chore before it has changed anything."""
    runs = (list(run) for _, run in groupby(steps, lambda one: one.edit is not None))
    return [step for run in runs for step in sorted(run, key=lambda one: not (one.tool == WRITE and _creates(one)))]


@dataclass
class _Writer:
    occasions: Sequence[Occasion]
    others: Sequence[Occasion]
    steps: list[Shared]
    placeholders: list[Placeholder]
    inputs: dict[str, Placeholder] = field(default_factory=dict)
    choices: dict[str, list[Shared]] = field(default_factory=dict)
    variables: dict[Shared, str] = field(default_factory=dict)
    """Of the steps whose output is used."""
    reads: list[tuple[Shared, Shared, JsonObject, str]] = field(default_factory=list)
    """Before which step the value that another replaces is read, where if not at its place, and into which variable."""
    taken: set[str] = field(default_factory=lambda: {"uncommitted", "branch", "unstaged", "same_tag", "stray_tag"})

    def chore(self) -> Chore:
        for placeholder in sorted(self.placeholders, key=lambda one: shape_of(one)[0] != "version"):
            placeholder.expression = self._from_a_step(placeholder) or f"inputs.{self._input(placeholder)}"
        clean, branch = usual_start(self.occasions, self.steps)
        expected = {
            one: None if one in self.variables else constant_output(one, self.placeholders, self.others)
            for one in self.steps
        }
        kept = [one for one in self.steps if self._matters(one, expected[one])]
        writes = [one for one in kept if one.model.kind == "write"]
        if len(kept) < (2 if writes else _FEWEST_LOOKS):
            raise UnsettledError("the occasions share too few steps")
        told = [one for one in kept if self._is_told(one, expected[one])]
        outputs = {(name := self._variable(one)): f"${{{name}}}" for one in told}
        body: list[Step] = []
        for _, run in groupby(kept, lambda one: one.optional and frozenset(one.actions)):
            members = list(run)
            made = [it for one in members for it in self._steps_of(one, expected[one], clean)]
            body += [Decision(f"${{inputs.{self._choice(members)}}}", tuple(made))] if members[0].optional else made
        inputs = self._declared()
        name = chore_name(self.occasions, inputs, self.placeholders)
        steps = (*self._input_checks(), *self._start_checks(kept, clean, branch), *body)
        routine = Routine(name, steps, self._description(name, kept), inputs=inputs, outputs=outputs)
        return Chore(routine, kept, self.inputs, self.choices)

    def _users(self, placeholder: Placeholder) -> list[Shared]:
        return [
            one for one in self.steps if any(placeholder in placeholders_in(it.template) for it in one.columns.values())
        ]

    def _input(self, placeholder: Placeholder) -> str:
        columns = [column for step in self.steps for column in step.columns.values()]
        self.inputs[name := input_name(placeholder, columns, self.inputs)] = placeholder
        return name

    def _from_a_step(self, placeholder: Placeholder) -> str:
        """An expression for a value that the chore finds by itself: one that it replaces, or that a command prints."""
        first = self._users(placeholder)[0]
        for step in (one for one in self.steps if one.tool == SET_VALUE and not one.optional):
            early = min(first, step, key=self.steps.index)
            place = [column.template for name, column in step.columns.items() if name != "value"]
            needed = {one for template in place for one in placeholders_in(template)}
            findable = not needed or (early is step and placeholder not in needed)
            signs = {_sign_before(value, _replaced(step, one)) for one, value in placeholder.values.items()}
            if findable and len(signs) == 1 and (sign := signs.pop()) is not None:
                self.taken.add(name := fresh([f"previous_{shape_of(placeholder)[0]}"], self.taken))
                self.reads.append((early, step, {}, name))
                return f'{name}.replace({json.dumps(sign)}, "")' if sign else name
        for step in (one for one in self.steps if one.tool == REPLACE and not one.optional):
            if within := _place_in_old(step, placeholder):
                self.taken.add(name := fresh([f"previous_{shape_of(placeholder)[0]}"], self.taken))
                self.reads.append((min(first, step, key=self.steps.index), step, within, name))
                return name
        if sum(holds(one.request, value) for one, value in placeholder.values.items()) >= NEARLY_ALL * len(
            placeholder.values
        ):
            return ""
        earlier = (one for one in self.steps[: self.steps.index(first)] if one.model.operation != git.ADD)
        for step in (one for one in earlier if not one.edit and not one.optional):
            outputs = {
                one: step.actions[one].printed.rstrip("\r\n") for one in placeholder.values if one in step.actions
            }
            if len(outputs) < NEARLY_ALL * len(placeholder.values):
                continue
            if all(holds(text, placeholder.values[one]) for one, text in outputs.items()):
                if way := _taken_from(outputs, placeholder, whole=step.model.kind != "write"):
                    return way.replace("\0", self._variable(step))
                if step.model.kind == "write":
                    raise UnsettledError(f"a value comes from what {shown(step.model)} prints, and no rule finds it")
        return ""

    def _variable(self, step: Shared) -> str:
        if step not in self.variables:
            occasion, action = next(iter(step.actions.items()))
            name = [word.rpartition("/")[2].removesuffix(".sh") for word in occasion.name(action)[:3]]
            self.variables[step] = fresh([identifier(name)], self.taken)
            self.taken.add(self.variables[step])
        return self.variables[step]

    def _matters(self, step: Shared, expected: TextTemplate | None) -> bool:
        if step.model.kind in ("test", "write") or step in self.variables:
            return True
        if is_status(step.model) or step.model.words in (git.CURRENT_BRANCH, git.STATUS):
            return False
        gate = expected is not None or is_silent_check(step.model)
        return (gate and 2 * len(step.actions) > len(self.occasions)) or self._is_told(step, None)

    def _is_told(self, step: Shared, expected: TextTemplate | None) -> bool:
        """The caller gets what the agent always looked at, and what the last command of the project's own says."""
        writes = [one for one in self.steps if one.model.kind == "write"]
        if step.model.kind == "write":
            return step is writes[-1] and not (step.edit or step.optional or step.model.words[0] == "git")
        usual = len(step.actions) >= NEARLY_ALL * len(self.occasions) and step.model.words[:1] != ("git",)
        usual = usual and not is_silent_check(step.model)
        return usual and expected is None and (step.model.kind == "probe" or not writes)

    def _choice(self, steps: list[Shared]) -> str:
        known = (name for name, others in self.choices.items() if others[0].actions.keys() == steps[0].actions.keys())
        occasion, action = next(iter(steps[0].actions.items()))
        what = [action.change.path.rpartition("/")[2].partition(".")[0]] if action.change else occasion.name(action)
        options = [one for one in action.words if one.startswith("--")]
        names = [
            identifier(["with", *(re.sub(r".*/|\.\w+$", "", one) for one in (*what, *more))]) for more in ([], options)
        ]
        name = next(known, None) or fresh(names, [*self.inputs, *self.choices])
        self.choices.setdefault(name, []).extend(steps)
        return name

    def _needs(self, placeholder: Placeholder) -> str:
        """The choice without which a placeholder is not used, if there is one."""
        return next((name for name, steps in self.choices.items() if set(self._users(placeholder)) <= set(steps)), "")

    def _declared(self) -> dict[str, Input]:
        found = {
            name: Input(description=input_description(name, placeholder), required=not self._needs(placeholder))
            for name, placeholder in self.inputs.items()
        }
        for name, steps in self.choices.items():
            often = f"{len(steps[0].actions)} of {len(self.occasions)} occasions had"
            about = f"Whether to include {listed([shown(one.model) for one in steps])}, as {often}."
            ties = list(self._ties(steps[0]))
            usual = len(steps[0].actions) >= NEARLY_ALL * len(self.occasions) and not ties
            found[name] = Input("boolean", " ".join([about, *ties]), required=not usual, default=usual or None)
        return found

    def _ties(self, step: Shared) -> Iterator[str]:
        """Where a step went with some values of an input and never with the others, no default can be right."""
        for name, placeholder in self.inputs.items():
            having = {value for one, value in placeholder.values.items() if one in step.actions}
            lacking = {value for one, value in placeholder.values.items() if one not in step.actions}
            if placeholder.options and lacking and having.isdisjoint(lacking):
                yield f"They were those whose {name} was {' or '.join(sorted(having))}."

    def _input_checks(self) -> Iterator[Step]:
        for name, placeholder in self.inputs.items():
            _, pattern, said = shape_of(placeholder)
            if choice := self._needs(placeholder):
                yield Verify(f"!inputs.{choice} || inputs.{name} != null", f"With {choice}, give {name} too.")
            elif pattern and not all(one.wording for it in self._users(placeholder) for one in _using(it, placeholder)):
                yield Verify(f"inputs.{name}.matches(r'{pattern}')", f"{name} must be {said}. Start the run anew.")

    def _start_checks(self, steps: Sequence[Shared], clean: bool, branch: str | None) -> Iterator[Step]:
        if clean:
            yield CallTool(CHECK, {"run": list(git.STATUS)}, "uncommitted")
            yield Verify(f'uncommitted in ["", "{git.NEW_HOME}"]', "Commit or stash these first: ${uncommitted}")
        if branch:
            yield CallTool(CHECK, {"run": list(git.CURRENT_BRANCH)}, "branch")
            yield Verify(f"branch == {json.dumps(branch)}", f"This starts on {escape(branch)}, not on ${{branch}}.")
        for step in (one for one in steps if one.model.operation == git.TAG and not one.optional):
            if set(placeholders_in((tag := step.columns["2"]).template)) <= set(self.inputs.values()):
                yield CallTool(CHECK, {"run": [*git.TAG, "--list", tag.written]}, "same_tag")
                yield Verify('same_tag == ""', "The tag ${same_tag} exists.")

    def _steps_of(self, step: Shared, expected: TextTemplate | None, clean: bool) -> Iterator[Step]:
        for _, edit, within, variable in (one for one in self.reads if one[0] is step):
            place = {name: one for name, one in arguments_of(edit).items() if name not in ("value", "old", "new")}
            yield CallTool(READ, place | within, variable)
        output = self._variable(step) if expected is not None else self.variables.get(step)
        arguments, writes = arguments_of(step), [one for one in self.steps if one.model.kind == "write"]
        # A commit that stages by itself takes in what is mended when it has failed.
        for add, commit in (pair for pair in pairwise(writes) if step in pair and _stage_and_commit(*pair)):
            if step is commit:
                arguments["run"][2] = "-am"
            elif arguments_of(add)["run"][2:] == ["-u"]:
                return
        if step.model.operation == git.ADD and (git.STAGES_ALL - {"-u"}).intersection(run := arguments["run"]):
            run += [":/"] * all(word.startswith("-") for word in run[2:]) + [git.BUT_THE_HOME]
        if step.model.words[:2] == git.PUSH and step.model.operation != git.PUSH:
            yield from self._tag_checks(writes[: writes.index(step)])
        yield CallTool(step.tool, arguments, output)
        if expected is not None:
            wanted = " + ".join(_operands(written(expected))) or '""'
            what = re.sub(r"\$\{.*?\}", "…", spelled(step.tool, arguments)).removeprefix("$ ")
            yield Verify(f"{output} == {wanted}", f"{escape(what)} does not print what it always did: ${{{output}}}")
        if step.model.operation == git.ADD and clean and not git.STAGES_ALL.intersection(arguments["run"]):
            yield CallTool(CHECK, {"run": list(git.UNSTAGED)}, "unstaged")
            yield Verify('unstaged == ""', "These have changed too. Stage or restore them: ${unstaged}")

    def _tag_checks(self, earlier: Sequence[Shared]) -> Iterator[Step]:
        """A push that was refused is mended by a rebase, which leaves the new tag on a commit of no branch."""
        if tags := [one.columns["2"].written for one in earlier if one.model.operation == git.TAG and not one.optional]:
            yield CallTool(CHECK, {"run": [*git.TAG, "--no-merged", "HEAD", "--list", *tags]}, "stray_tag")
            yield Verify('stray_tag == ""', "The tag ${stray_tag} is no longer on this branch. Move it to its commit.")

    def _description(self, name: str, steps: Sequence[Shared]) -> str:
        phrases: list[str] = []
        for step in (one for one in steps if one.model.operation != git.ADD):
            arguments = arguments_of(step)
            if step.edit:
                phrase = f"{'write' if step.tool == WRITE else 'edit'} {arguments['path']}"
            elif step.model.operation:
                phrase = "make a branch" if step.model.operation == git.BRANCH else step.model.operation[1]
            else:
                phrase = f"run {' '.join(arguments['run'])}" if "run" in arguments else f"call {step.tool}"
            phrase = re.sub(r"\$\{(?:\w+\()?(?:inputs\.)?(\w+).*?\}", lambda one: one[1].upper(), phrase)
            phrases.append(phrase if len(phrase := " ".join(phrase.split())) <= 80 else f"{phrase[:79]}…")
        return f"{name.replace('_', ' ').capitalize()}: {listed(list(dict.fromkeys(phrases)))}."


def _stage_and_commit(add: Shared, commit: Shared) -> bool:
    in_a_row = (add.model.operation, commit.model.operation) == (git.ADD, git.COMMIT)
    return in_a_row and git.STAGES_ALL.issuperset(arguments_of(add)["run"][2:])


def _using(step: Shared, placeholder: Placeholder) -> list[Column]:
    return [one for one in step.columns.values() if placeholder in placeholders_in(one.template)]


def arguments_of(step: Shared) -> JsonObject:
    found: JsonObject = {name: column.written for name, column in step.columns.items()}
    if step.tool in (SHELL, CHECK):
        return {"run": [found.pop(name) for name in list(found) if name.isdigit()], **found}
    if step.model.arguments is not None:
        return {name: found[name] if isinstance(one, str) else one for name, one in step.model.arguments.items()}
    varies = step.tool == INSERT and placeholders_in(step.columns["text"].template)
    return found | ({"once": True} if varies or (step.tool == WRITE and _creates(step)) else {})


def _operands(template: str) -> Iterator[str]:
    for at, part in enumerate(split(template)):
        yield from [part] if at % 2 else [json.dumps(part, ensure_ascii=False)] * bool(part)


def _sign_before(value: str, text: str | None) -> str | None:
    """Such as the `^` of a version, if the text is no more than that and the value."""
    found = re.fullmatch(rf"([\^~=<>]*){re.escape(value)}", text or "")
    return found[1] if found else None


def _replaced(step: Shared, occasion: Occasion) -> str | None:
    action = step.actions.get(occasion)
    if action is None or action.change is None:
        return None
    place = {name: text for name, text in step.texts(action).items() if name not in ("path", "value")}
    try:
        return edits.value_of(action.change.before, **place)
    except ValueError:
        return None


def _place_in_old(step: Shared, placeholder: Placeholder) -> JsonObject:
    """Where `read` finds a value that stands in the text which is replaced, as a version does in a link."""
    text = "".join(
        it if isinstance(it, str) else "\0" if it.placeholder is placeholder else "\1"
        for it in step.columns["old"].template or ()
    )
    found = re.search(r"(?m)^([^\0\1\n]*[A-Za-z][^\0\1\n]*)\0([^\0\1\n]*)", text)
    if not found or placeholders_in(step.columns["path"].template):
        return {}
    place = {"after": found[1].lstrip()} | ({"before": found[2]} if found[2] else {})
    try:
        same = all(
            it.change and edits.value_of(it.change.before, **place) == placeholder.values.get(one)
            for one, it in step.actions.items()
        )
    except ValueError:
        return {}
    return {name: escape(one) for name, one in place.items()} if same else {}


def _taken_from(outputs: dict[Occasion, str], placeholder: Placeholder, *, whole: bool) -> str:
    """An expression over NUL that gives the value: all of the output, or what follows the same words each time."""
    occasion, text = next(iter(outputs.items()))
    ways = ["\0"]
    head, _, tail = text.partition(placeholder.values[occasion])
    for pattern in () if whole else (*(rf"(?:[^\W\d]+[^\w\n]+){{{count}}}v?$" for count in (3, 2, 1)), r"\A\D+$"):
        lead = re.search(pattern, head[-200:])
        cut = f".split({json.dumps(tail[0])})[0]" if tail else '.split("\\n")[0]'
        ways += [f"\0.split({json.dumps(lead[0])})[1]{cut}"] if lead else []
    for way in ways:
        template = "${" + way.replace("\0", "text") + "}"
        if all(value_or_none(template, {"text": text}) == placeholder.values[one] for one, text in outputs.items()):
            return way
    return ""
