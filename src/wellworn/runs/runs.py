"""One agent's runs: starting, answering, resuming and reading them. docs/running.md gives the rules."""

import builtins
import os
import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import Connection, insert, select

from wellworn.errors import RunError
from wellworn.library.library import Library
from wellworn.runs import answers, handing_back, records, unknown_writes
from wellworn.runs.driver import Builtin, Model, Runner, hold, working_folder
from wellworn.runs.journal import Journal, holding
from wellworn.runs.orders import Order, find_order
from wellworn.runs.receipts import Receipt, RunStatus, Summary
from wellworn.runs.records import ENDED, RunRow, dump, find_row, latest, read_record
from wellworn.runs.toolbox import Tools
from wellworn.serving.conversation import label
from wellworn.settings import local_user
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import run_journal, runs

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,99}")

OnSay = Callable[[str], object]


class Runs:
    """Each method that takes a run on blocks until it ends, waits or needs attention, and returns its receipt.

    `tools` is a marked function, a module or object that has some, a .py or .toml file, a `ToolBox`, or a list of
    these. The home's tools.toml is always added. A run remembers its files, and finds them again if none are given.
    `model` answers `ask_model` steps, `on_say` hears each `say`, and `by` names a person for the audit log.
    """

    def __init__(self, store: Store, agent: str = "default", builtin: Builtin | None = None) -> None:
        self.store = store
        self.agent = agent
        self._builtin = builtin and partial(builtin, store, agent)

    def start(
        self,
        routine: str | os.PathLike[str],
        inputs: Mapping[str, object] | None = None,
        *,
        tools: Tools = None,
        answers: Mapping[str, object] | Iterable[tuple[str, object]] = (),
        user: str | int | None = None,
        dry_run: bool = False,
        id: str | None = None,
        model: Model | None = None,
        on_say: OnSay | None = None,
        queue: str | None = None,
        live_only: bool = False,
        project: str | os.PathLike[str] | None = ".",
    ) -> Receipt:
        """Run a routine of the library, or a file. What is wrong with it or its inputs is raised before any step.

        Each of `answers` answers one question with that variable, or one `confirm`. Starting the same `id` again
        resumes that run. With a `queue`, Temporal's workers run it, and this returns at once. With `live_only`, no
        file is read and every routine must be live: for callers that are not trusted with more. `project` is the
        folder of its commands and file steps, and with None it may have none.
        """
        if id is not None and not _ID.fullmatch(id):
            raise RunError('The id of a run has at most 100 ASCII letters, digits, "_", ".", ":" and "-".')
        run, user = id or secrets.token_hex(6), label("user", user)
        order = find_order(Library(self.store, self.agent), routine, live_only=live_only)
        order = order.given(inputs or {}, answers.items() if isinstance(answers, Mapping) else answers)
        if order.unapproved and not dry_run:
            raise RunError(
                f"{order.routine.name} runs commands or changes files, so a person must first read and promote it: "
                f"wellworn routines promote {order.unapproved[0]}. A dry run shows what it would do."
            )
        folder = str(Path(project).expanduser().resolve()) if project is not None and order.in_project else ""
        order = replace(order, folder="" if queue else working_folder(), project=folder)
        with Runner(self.store, tools, model, on_say, builtin=self._builtin) as runner:
            order = order if queue and not tools else runner.prepare(order)
            columns = {"user_group": user, "dry_run": dry_run, "queue": queue or None}
            return self._go_on(
                run, runner, lambda connection: self._create(connection, run, order, columns), handing_back.reopen
            )

    def answer(
        self,
        id: str,
        value: object,
        *,
        place: str | None = None,
        relayed: bool = False,
        by: str | None = None,
        proceed: bool = True,
        tools: Tools = None,
        model: Model | None = None,
        on_say: OnSay | None = None,
    ) -> Receipt:
        """Answer the question that a run waits on, and go on. A `confirm` takes `True` or a yes in words.

        With the `place` of the question that was shown, the answer is refused if the run has since moved to another.
        `relayed` says that the caller has read the user's words, and sees to whatever else they ask besides a yes.
        Without `proceed`, or where the tools are missing, the answer is kept and the run waits to be resumed.
        """
        who = by or local_user()
        with Runner(self.store, tools, model, on_say, builtin=self._builtin) as runner:
            return self._go_on(
                id,
                runner if proceed else None,
                first=lambda held: answers.answer(held, value, place, who, relayed=relayed),
            )

    def resume(
        self,
        id: str,
        *,
        skip: bool = False,
        by: str | None = None,
        tools: Tools = None,
        model: Model | None = None,
        on_say: OnSay | None = None,
    ) -> Receipt:
        """Go on with a run whose process stopped. No finished write is repeated, and one that has ended stays so.

        A run in a project tries again the step that failed, unless `skip` says that it was made by other means.
        """
        who = (by or local_user()) if skip else None
        with Runner(self.store, tools, model, on_say, builtin=self._builtin) as runner:
            return self._go_on(id, runner, first=partial(handing_back.reopen, skipped_by=who))

    def settle(
        self,
        id: str,
        verdict: unknown_writes.Settlement,
        *,
        result: object = None,
        by: str | None = None,
        proceed: bool = True,
        tools: Tools = None,
        model: Model | None = None,
        on_say: OnSay | None = None,
    ) -> Receipt:
        """Say what became of the write that needs attention, and go on.

        "done": it took effect, and gave `result`. "retry": it did not, so make it. "failed": count it as a failed call.
        A result that later steps cannot do with is refused. The write of a cancelled run is settled without going on.
        """
        who = by or local_user()
        with Runner(self.store, tools, model, on_say, builtin=self._builtin) as runner:
            return self._go_on(
                id, runner if proceed else None, first=lambda held: unknown_writes.settle(held, verdict, result, who)
            )

    def cancel(self, id: str, *, by: str | None = None) -> Receipt:
        """End a run as failed. A process that is at it stops before its next call. Nothing is undone."""
        with hold(self.store, self.agent, id, by_force=True) as journal:
            answers.cancel(journal, by or local_user())
        return self.get(id)

    def get(self, id: str) -> Receipt:
        with self.store.read() as connection:
            record = read_record(connection, find_row(connection, self.store.workspace, self.agent, id))
        return record.receipt()

    def list(
        self,
        status: RunStatus | None = None,
        *,
        routine: str | None = None,
        user: str | int | None = None,
        limit: int = 50,
        before: str | None = None,
    ) -> builtins.list[Summary]:
        """The latest runs, newest first. For the next page, give the id of the last one as `before`."""
        query = select(runs).where(runs.c.agent == self.agent)
        if routine is not None:
            query = query.where(runs.c.routine == routine)
        if user is not None:
            query = query.where(runs.c.user_group == label("user", user))
        return latest(self.store, query, status, limit, before)

    def _go_on(
        self,
        run: str,
        runner: Runner | None,
        find: Callable[[Connection], RunRow] | None = None,
        first: Callable[[Journal], None] | None = None,
    ) -> Receipt:
        with holding(self.store, find) if find else hold(self.store, self.agent, run) as journal:
            row = journal.record.row
            if first:
                first(journal)
            if row.status not in ENDED and row.queue:
                journal.commit()
            elif row.status not in ENDED and runner:
                runner.proceed(journal)
        if row.status not in ENDED and row.queue:
            _wake(row)
        receipt = self.get(run)
        records.expire(self.store)
        return receipt

    def _create(self, connection: Connection, run: str, order: Order, columns: Mapping[str, object]) -> RunRow:
        workspace, same = self.store.workspace, {"routine": order.routine.name, **columns}
        if connection.scalar(select(runs.c.id).where(runs.c.workspace == workspace, runs.c.id == run)) is None:
            new = {"agent": self.agent, "version": order.version, "status": "running", "halt": "{}", "started": now()}
            connection.execute(insert(runs), {"workspace": workspace, "id": run, "updated": now(), **new, **same})
            connection.execute(
                insert(run_journal), {"workspace": workspace, "run": run, "number": 0, "entry": dump(order)}
            )
            return find_row(connection, workspace, self.agent, run)
        record = read_record(connection, row := find_row(connection, workspace, self.agent, run))
        mask = record.mask()
        mask.study(order.inputs)
        inputs = order.inputs, mask.value(order.inputs)
        if record.order.inputs not in inputs or any(getattr(row, name) != value for name, value in same.items()):
            raise RunError(f'There is already a run "{run}", of another routine or with other inputs or options.')
        if row.status not in ENDED and order.answers not in ([], record.order.answers):
            raise RunError(f'The run "{run}" was started with other answers. To answer it: wellworn runs answer {run}')
        return row


def _wake(row: RunRow) -> None:
    """Tell Temporal at once, if it can be told from here. Workers also look in the store for what they missed."""
    if find_spec("temporalio"):
        from wellworn.runs.temporal import wake

        wake(row.workspace, row.id, row.queue)
