"""A project's plans, and every way to change them. docs/plans.md gives the rules."""

import builtins
import logging
import os
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from wellworn.errors import PlanError, RunError
from wellworn.plans import writer
from wellworn.plans.briefs import Brief, Position, brief_of, position_of
from wellworn.plans.checks import run_command
from wellworn.plans.folder import Folder, with_summary
from wellworn.plans.markdown import Document
from wellworn.plans.model import ANSWERS, Evidence, GivenStep, LogEntry, Plan, Step, StepClaim, refuse_hollow
from wellworn.plans.reader import read_plan

if TYPE_CHECKING:
    from wellworn.store.database import Store

LEASE_SECONDS = 1800.0

_LONGEST_LEASE = 7 * 86_400
_log = logging.getLogger(__name__)


class Plans:
    """The files are the truth: each call reads them afresh. Processes and threads may share a folder.

    `store` and `agent` serve only to look up a cited receipt. `by` names who acts; by default it is the user of this
    machine. Without `checks`, no command is accepted or run, for callers that may not run programs here.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        store: "Store | None" = None,
        agent: str = "default",
        *,
        checks: bool = True,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.folder = Path(folder).absolute()
        self._files = Folder(self.folder)
        self._store = store
        self._agent = agent
        self._checks = checks
        self._clock = clock

    def list(self) -> builtins.list[Plan]:
        """Every plan that can be read, finished or not, by name."""
        return self._survey()[0]

    def problems(self) -> dict[str, str]:
        """The plans that cannot be read, each with the reason."""
        return self._survey()[1]

    def get(self, name: str) -> Plan:
        return self._read(name, self._open(name))

    def next(self, name: str | None = None, *, by: str | None = None) -> Position:
        """Where a plan stands. With `by`, the step is that agent's own or a free one, and the name may be left out."""
        by = None if by is None else writer.who(by)
        if name is not None:
            return position_of(self.get(name), by)
        plans, problems = self._survey()
        if problems:  # the broken one may be the one that is meant
            raise PlanError("\n".join(problems.values()))
        return position_of(writer.own_plan([plan for plan in plans if not plan.finished], by), by)

    def new(
        self, name: str, goal: str, steps: Sequence[GivenStep], *, done_when: str = "", by: str | None = None
    ) -> Plan:
        path, written = self._files.path(name), writer.new_steps(steps, checks=self._checks)
        document = Document(writer.new_plan(name, goal, done_when, written), self._files.label(name))
        writer.log(document, self._entry("created", by))
        plan = self._read(name, document)
        self._files.refuse_large(name, bytes(document))
        with self._files.locked():
            # Names that differ only in case are one file on other systems.
            taken = name.casefold() in map(str.casefold, self._files.names())
            if taken or not self._files.replace(path, None, bytes(document)):
                raise PlanError(f"{self._files.label(name)} exists already. Resume it, or choose another name.")
            self._point()
        return plan

    def add(self, name: str, step: GivenStep, *, by: str | None = None) -> Step:
        """Put a step after the last."""
        (written,) = writer.new_steps([step], checks=self._checks)

        def change(document: Document, plan: Plan) -> None:
            number = max((one.number for one in plan.steps), default=0) + 1
            document.add_box(writer.step_lines(number, written))
            writer.log(document, self._entry("added", by, number))

        return self._change(name, change).steps[-1]

    def claim(self, name: str, number: int | None = None, *, by: str, lease: float = LEASE_SECONDS) -> Brief:
        """Take a step for `lease` seconds: by default one's own, else the first that is free."""
        by, taken = writer.who(by), 0

        def change(document: Document, plan: Plan) -> None:
            nonlocal taken
            step = writer.workable(plan, writer.first_free(plan, by) if number is None else number, by)
            writer.set_claim(document, taken := step.number, self._lease(by, lease))
            lapsed = f"the lease of {step.expired.by} had run out" if step.expired else ""
            writer.log(document, self._entry("claimed", by, taken, lapsed))

        return brief_of(self._change(name, change), taken, by)

    def renew(self, name: str, number: int, *, by: str, lease: float = LEASE_SECONDS) -> Step:
        """Extend one's own claim. Unlike claiming again, it is no new attempt, and never takes a step back."""
        by = writer.who(by)

        def change(document: Document, plan: Plan) -> None:
            if _holder(step := writer.workable(plan, number, by)) != by:
                raise PlanError(f'{by} does not hold step {number} of "{name}". Claim it.')
            writer.set_claim(document, step.number, self._lease(by, lease))

        return self._change(name, change).step(number)

    def release(self, name: str, number: int, *, by: str, note: str = "") -> Step:
        """Give a claimed step back, with a note for whoever takes it next."""
        by, note = writer.who(by), writer.clean(note, "The note", required=False)

        def change(document: Document, plan: Plan) -> None:
            step = plan.step(number)
            if not step.claim and not step.expired:
                raise PlanError(f'Step {number} of "{name}" is not claimed.')
            writer.refuse_stranger(plan, step, by)
            writer.set_claim(document, step.number, None)
            writer.log(document, self._entry("released", by, step.number, note))

        return self._change(name, change).step(number)

    def done(
        self,
        name: str,
        number: int,
        *,
        what: str,
        where: str,
        how: str,
        verified: str,
        by: str | None = None,
        receipt: str | None = None,
    ) -> Step:
        """Tick a step, if the evidence says something, its check passes and the cited run, if any, is done.

        With `by`, it is refused while another holds the step. Without, it is put down to the holder.
        """
        by = None if by is None else writer.who(by)
        step = writer.workable(self.get(name), number, by)
        given = zip(ANSWERS, (what, where, how, verified), strict=True)
        answers = {key: writer.clean(text, f'"{key}"', required=False) for key, text in given}
        refuse_hollow(answers)
        cited = "" if receipt is None else writer.clean(citation(self._store, self._agent, receipt), "The receipt")
        checked = self._run_check(name, step, by)  # before the lock, since it may take minutes

        def change(document: Document, plan: Plan) -> None:
            current = writer.workable(plan, number, by)
            if (current.text, current.check) != (step.text, step.check):
                raise PlanError(f'Step {number} of "{name}" was edited meanwhile. Read it again.')
            entry = self._entry("done", by or _holder(current), current.number, answers["what"])
            assert entry.at is not None
            writer.record(
                document, current, Evidence(**answers, by=entry.by, at=entry.at, check=checked, receipt=cited)
            )
            writer.log(document, entry)

        return self._change(name, change).step(number)

    def log(self, name: str, text: str, *, step: int | None = None, by: str | None = None) -> LogEntry:
        """Leave a note for whoever comes next."""
        text = writer.clean(text, "The note")

        def change(document: Document, plan: Plan) -> None:
            writer.log(document, self._entry("note", by, None if step is None else plan.step(step).number, text))

        return self._change(name, change).log[-1]

    def finish(self, name: str, *, by: str | None = None) -> Plan:
        """Close a plan whose every step is done with evidence. Its file stays, and it leaves the pointer file."""

        def change(document: Document, plan: Plan) -> None:
            writer.refuse_unfinished(plan)
            if not plan.finished:
                writer.log(document, self._entry("finished", by))

        return self._change(name, change)

    def _run_check(self, name: str, step: Step, by: str | None) -> str:
        if not step.check:
            return ""
        if not self._checks:
            raise PlanError(f"Step {step.number} has a check, and checks are not run here. Use `wellworn plan done`.")
        ran = run_command(step.check, self.folder, step.timeout)
        if not ran.failure:
            return "the check passed"
        # Its output stays out of the file, which may be committed, since it may hold a secret.
        entry = self._entry("failed", by or _holder(step), step.number, writer.clean(f"the check {ran.failure}", "It"))
        self._change(name, lambda document, _: writer.log(document, entry))
        raise PlanError(
            f"Step {step.number} is not done: its check `{step.check}` {ran.failure}.\n{ran.tail()}".strip()
        )

    def _lease(self, by: str, lease: float) -> StepClaim:
        if isinstance(lease, bool) or not isinstance(lease, int | float) or not 0 < lease <= _LONGEST_LEASE:
            raise PlanError(f"A lease is a number of seconds, above 0 and up to a week, but is {lease!r}.")
        until = self._clock() + timedelta(seconds=lease)
        return StepClaim(by, until.replace(microsecond=0) if lease >= 60 else until)

    def _entry(self, kind: str, by: str | None, step: int | None = None, text: str = "") -> LogEntry:
        return LogEntry(kind, text, self._clock().replace(microsecond=0), writer.who(by), step)

    def _open(self, name: str) -> Document:
        return Document(self._files.read(name), self._files.label(name))

    def _read(self, name: str, document: Document) -> Plan:
        return read_plan(document, name, self._files.path(name), self._clock())

    def _change(self, name: str, change: Callable[[Document, Plan], None]) -> Plan:
        self._files.read(name)  # a mistyped name leaves no folder or lock behind
        with self._files.locked():
            for _ in range(5):
                document = self._open(name)
                old = bytes(document)
                change(document, self._read(name, document))
                plan = self._read(name, document)
                self._files.refuse_large(name, bytes(document))
                if self._files.replace(plan.path, old, bytes(document)):
                    self._point()
                    return plan
        raise PlanError(f"{self._files.label(name)} keeps being saved by another program. Try again.")

    def _survey(self) -> tuple[builtins.list[Plan], dict[str, str]]:
        plans, problems = [], {}
        for name in self._files.names():
            try:
                plan = self.get(name)
            except PlanError as error:
                problems[name] = str(error)
            else:
                plans += [plan] if plan.goal and plan.steps else []  # the folder may hold other documents
        return plans, problems

    def _point(self) -> None:
        try:
            old = self._files.content(self._files.pointer)
            if (new := with_summary(old, *self._survey())) != old:
                self._files.replace(self._files.pointer, old, new)
        except PlanError as error:  # the change itself is made, and must not be reported as refused
            _log.warning("The list of active plans was not updated: %s", error)


def _holder(step: Step) -> str | None:
    claim = step.claim or step.expired
    return claim.by if claim else None


def citation(store: "Store | None", agent: str, run: str) -> str:
    """How the evidence names a run. Only one that is done can be cited."""
    if store is None:
        raise PlanError("A receipt can be cited only with the store that holds the run.")
    from wellworn.runs.runs import Runs

    try:
        receipt = Runs(store, agent).get(run)
    except RunError as error:
        raise PlanError(f"The receipt cannot be cited. {error}") from error
    if receipt.status != "done":
        raise PlanError(f'The run {receipt.id} has the status "{receipt.status}". Only one that is done is evidence.')
    if receipt.dry_run:
        raise PlanError(f"The run {receipt.id} was a dry run, which changes nothing and so is no evidence.")
    return f"run {receipt.id} of {receipt.routine}"
