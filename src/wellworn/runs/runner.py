"""Bringing a run together with the tools that this process has."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from wellworn.errors import RoutineError, RunError
from wellworn.runs.driver import RunResources, drive
from wellworn.runs.function_tools import from_function
from wellworn.runs.journal import Journal, holding
from wellworn.runs.orders import Order
from wellworn.runs.project import ProjectFolder
from wellworn.runs.receipts import Waiting
from wellworn.runs.records import find_row, shallow, summary_of
from wellworn.runs.toolbox import HOME_FILE, ToolBox, Tools
from wellworn.runs.tools import Runnable, tool
from wellworn.store.database import Store

MODEL = "ask_model"
"""The name of the tool that answers `ask_model` steps."""

Model = Callable[[str, dict[str, Any]], object]
"""Takes a question and the JSON Schema of its answer. It may be async."""

Builtin = Callable[[Store, str], Tools]
"""For a store and an agent, the tools of Wellworn's own parts. Any tool of the user's with the same name goes first."""


class Runner:
    """The tools of one call of `Runs`. Use it in a `with` statement, which stops the MCP servers that it started."""

    def __init__(
        self,
        store: Store,
        tools: Tools = None,
        model: Model | None = None,
        on_say: Callable[[str], object] | None = None,
        stopping: Callable[[], bool] | None = None,
        builtin: Callable[[], Tools] | None = None,
    ) -> None:
        self._store, self._tools, self._model, self._builtin = store, tools, model, builtin
        self._on_say, self._stopping = on_say, stopping
        self._box: ToolBox | None = None

    def prepare(self, order: Order) -> Order:
        """Check an order against the tools, and note in it how another process can find them."""
        means = self._means(order)
        assert self._box is not None
        return replace(order.knowing_secrets(means.tools), tool_files=[str(file) for file in self._box.files])

    def proceed(self, journal: Journal) -> None:
        """Take the run as far as it goes. Without its tools, it waits for a process that has them."""
        record = journal.record
        try:
            means = self._means(record.order)
        except (RoutineError, RunError) as error:
            question = summary_of(record.row).waiting
            if question and question.is_question and all(step.place != question.place for step in record.steps):
                return  # it is still open, and can be answered without them
            mask = record.mask()
            text = mask.text(f"It must be resumed where its tools are. {error}")
            if record.pending:
                journal.halt("needs_attention", {"reason": text}, mask)
            else:
                journal.halt("waiting", {"waiting": shallow(Waiting("resume", text))}, mask)
            return
        if record.row.queue:  # it was ordered where its tools may not have been known
            record.order = record.order.knowing_secrets(means.tools)
        drive(journal, means)

    def _means(self, order: Order) -> RunResources:
        if self._box is None:
            box = ToolBox(builtin=self._builtin, folder=self._other_folder(order))
            try:
                box.add(self._tools or order.tool_files)
                if (registered := self._store.settings.home / HOME_FILE).exists():
                    box.load(registered)
            except BaseException:
                box.close()
                raise
            self._box = box
        model = self._box.local(MODEL) if self._model is None else from_function(_as_tool(self._model))
        tools = order.tools_from(self._box, self._project_tools(order))
        return RunResources(tools, self._store.settings.effects, model, self._on_say, self._stopping)

    def _other_folder(self, order: Order) -> Path | None:
        """The run's folder, if this process works in another. One who brings the tools may be on another machine."""
        folder = Path(order.folder)
        return None if order.folder in ("", working_folder()) or (self._tools and not folder.is_dir()) else folder

    def _project_tools(self, order: Order) -> dict[str, Runnable]:
        if not order.in_project:
            return {}
        if not order.project or not Path(order.project).is_dir():
            raise RunError(
                f"{order.routine.name} works in a project, but there is no folder {order.project or 'for it'}."
            )
        return ProjectFolder(Path(order.project), self._store.settings.home, approved=not order.unapproved).tools()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._box:
            self._box.close()


def working_folder() -> str:
    """Empty if it has been deleted."""
    try:
        return str(Path.cwd())
    except OSError:
        return ""


def _as_tool(model: Model) -> Callable[..., object]:
    @tool(effect="read")
    def ask_model(question: str, schema: dict[str, Any]) -> object:
        return model(question, schema)

    return ask_model


def hold(store: Store, agent: str | None, run: str, *, by_force: bool = False) -> AbstractContextManager[Journal]:
    return holding(store, lambda connection: find_row(connection, store.workspace, agent, run), by_force=by_force)
