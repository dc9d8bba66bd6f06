"""Taking a run as far as it can go.

The interpreter asks its past about each step in turn. This past answers from the journal, and does what the journal
lacks there and then, so one pass serves a whole run. Only an answer that may change a slot starts another.
"""

import json
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from wellworn.errors import RoutineError, RunError
from wellworn.messages.effects import Effects
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import Returned
from wellworn.routines import moves
from wellworn.routines.interpreter import advance
from wellworn.routines.model import CallTool
from wellworn.routines.moves import ModelQuestion, Outcome, Question, ReadBack, Slot, Statement, ToolMove
from wellworn.routines.project_steps import CHECK, SHELL, command_fault
from wellworn.routines.values import check_size
from wellworn.runs import handing_back
from wellworn.runs.answers import Answers, fitted, has_slots, is_consent, step_place
from wellworn.runs.function_tools import from_function
from wellworn.runs.journal import Journal, holding
from wellworn.runs.orders import Order
from wellworn.runs.project import ProjectFolder
from wellworn.runs.receipts import CONFIRM, ReceiptStep, RunStatus, StepKind, Waiting
from wellworn.runs.records import REMAINING, RunRecord, find_row, in_doubt, shallow, summary_of
from wellworn.runs.result_needs import builds_on_skipped, is_tried_write, path_to, wanting
from wellworn.runs.toolbox import HOME_FILE, ToolBox, Tools
from wellworn.runs.tools import KEY, CallError, NotCalledError, Runnable, UnknownOutcomeError, UnreachedError, tool
from wellworn.store.columns import now
from wellworn.store.database import Store

MODEL = "ask_model"
"""The name of the tool that answers `ask_model` steps."""

Model = Callable[[str, dict[str, Any]], object]
"""Takes a question and the JSON Schema of its answer. It may be async."""

Builtin = Callable[[Store, str], Tools]
"""For a store and an agent, the tools of Wellworn's own parts. Any tool of the user's with the same name goes first."""

_DEFAULT_RETRIES = 2
"""After a timeout or a broken connection, where neither the step nor the tool gives a number."""

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
_LONGEST_FAILURE = 10_000

RESULT_OF = "result_of"
"""In the halt of a run that needs attention: the place of the write whose result has to be given again."""


@dataclass(frozen=True, slots=True)
class CallLimits:
    timeout: float | None
    retries: int | None
    in_doubt: bool = False
    """Whether an earlier attempt may have taken effect. Only a success can then say what happened."""


@dataclass(frozen=True, slots=True)
class RunResources:
    """What this process has for a run."""

    tools: Mapping[str, Runnable]
    effects: Effects
    model: Runnable | None = None
    on_say: Callable[[str], object] | None = None
    stopping: Callable[[], bool] | None = None
    """Asked before each call. If it says so, the run is left for another process to resume."""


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


def attempt(tool: Runnable, step: ReceiptStep, terms: CallLimits) -> ReceiptStep:
    """The step with its outcome: `done`, `failed` or, for a write, `unknown`."""
    arguments = step.arguments | {KEY: step.idempotency_key} if tool.keyed else step.arguments
    arguments |= {KEY: step.arguments[KEY]} if KEY in step.arguments else {}
    repeatable = step.effect == "read" or step.idempotency_key is not None
    retries = _DEFAULT_RETRIES if terms.retries is None else terms.retries
    in_doubt, began, made = terms.in_doubt, time.perf_counter(), 0
    while True:
        made += 1
        try:
            result = tool.call(arguments, terms.timeout)
            try:
                check_size(result)
            except ValueError as error:
                raise UnknownOutcomeError(f"it came back, but {error}") from None
            return replace(step, status="done", result=result, attempts=step.attempts + made - 1, seconds=_since(began))
        except CallError as error:
            in_doubt = in_doubt or (step.effect == "write" and isinstance(error, UnknownOutcomeError))
            passing = isinstance(error, UnknownOutcomeError | UnreachedError)
            refused = isinstance(error, NotCalledError)
            asked_for = terms.retries is not None and not refused
            if made > retries or not (repeatable and (passing or asked_for)):
                return replace(
                    step,
                    status="unknown" if in_doubt else "failed",
                    result=str(error)[:_LONGEST_FAILURE],
                    attempts=step.attempts + made - 1 - refused,
                    seconds=_since(began),
                )
        time.sleep(min(_FIRST_PAUSE * 2 ** min(made - 1, 10), _LONGEST_PAUSE))


def _since(began: float) -> float:
    return round(time.perf_counter() - began, 6)


class _HaltError(Exception):
    def __init__(self, status: RunStatus, **halt: Json) -> None:
        self.status, self.halt = status, halt


class _AnsweredError(Exception):
    """The journal has a further answer, so the routine is gone through again."""


def drive(journal: Journal, means: RunResources) -> None:
    """Go on until the run ends, waits or needs attention, and store that."""
    try:
        status, halt = _ending(_last_move(journal, means), journal.record)
    except _HaltError as stop:
        status, halt = stop.status, stop.halt
    mask = journal.record.mask()
    mask.study(halt.get("outputs"))
    halt |= {key: mask.value(halt[key]) for key in ("outputs", "reason", REMAINING) if key in halt}
    if waiting := halt.get("waiting"):
        halt["waiting"] = shallow(replace(waiting, text=mask.text(waiting.text)))
    journal.halt(status, halt, mask)


def rehearse(record: RunRecord) -> moves.Move | None:
    """How the run would end, if it does so before its next call or question. Nothing is called or stored."""
    with suppress(_HaltError):
        return _last_move(_Draft(replace(record, steps=list(record.steps))), RunResources({}, Effects()))
    return None


@dataclass(slots=True)
class _Draft:
    """A journal that is thrown away."""

    record: RunRecord

    def add(self, step: ReceiptStep) -> None:
        self.record.steps.append(step)

    def commit(self) -> None:
        pass


def _last_move(journal: Journal | _Draft, means: RunResources) -> moves.Move:
    order, waived = journal.record.order, set[str]()
    while True:
        with suppress(_AnsweredError):
            move = advance(order.routine, order.inputs, _Doing(journal, means), order.routines, waived)
            # A dry run in a project goes on to show all the commands and diffs.
            if not (
                order.in_project and isinstance(move, moves.Failed) and builds_on_skipped(journal.record, move.place)
            ):
                return move
            waived.add(move.place)


def _ending(move: moves.Move, record: RunRecord) -> tuple[RunStatus, JsonObject]:
    assert isinstance(move, moves.Done | moves.Failed | moves.HandedOver)
    halt: JsonObject = {"verified": list(move.verified)}
    if isinstance(move, moves.Done):
        return "done", halt | {"outputs": move.outputs}
    where, steps = f"step {move.place}" if move.place else "the outputs", record.steps
    if isinstance(move, moves.HandedOver):
        reason = f"Handed over at {where}: {move.reason}".removesuffix(": ")
        return "failed", halt | {"reason": reason, "handed_over": True}
    if record.order.in_project and move.place:
        halt |= handing_back.halt_at(record.order, move.place)
    if any(step.kind == "call" and step.status == "skipped" for step in steps) and steps[-1].status != "failed":
        return "done", halt | {"reason": f"The dry run ends at {where}, which may need a write: {move.reason}"}
    if given := wanting(record, move):
        reason = f"{given.name} took effect, but the result that {given.by} gave for it does not do at {where}"
        return "needs_attention", {"reason": f"{reason}: {move.reason}", RESULT_OF: given.place}
    mendable = REMAINING in halt and not record.row.dry_run
    return "needs_attention" if mendable else "failed", halt | {"reason": f"At {where}: {move.reason}"}


class _Doing:
    """A `Past` that never says "not yet": it does the step, or halts the run."""

    def __init__(self, journal: Journal | _Draft, means: RunResources) -> None:
        self._journal, self._record, self._means = journal, journal.record, means
        steps, slots = self._record.steps, has_slots(self._record.order)
        self._done = defaultdict[str, list[ReceiptStep]](list)
        for step in self._record.finished():
            self._done[step_place(step.place)].append(step)
        self._asked = Counter(step.name for step in steps if step.kind not in ("call", "say"))
        self._writes_ahead = {step.place: at for at, step in enumerate(steps) if step.effect == "write"}
        self._mask = self._record.mask() if means.on_say or slots else None
        self._answers = Answers(self._record, self._mask) if slots and self._mask else None
        self._revisable = slots or any(step.kind == "call" and step.by for step in steps)
        routines = self._record.order.routines.values()
        self._declared = {name: effect for one in routines for name, effect in (one.tools or {}).items() if effect}
        self._from_history = self._record.order.learned or self._record.order.routine.when is not None

    def result(self, move: ToolMove) -> Outcome:
        # A write is never made again, whatever its arguments would be now.
        step = self._found(move.place, lambda one: is_tried_write(one) or one.arguments == move.arguments)
        step = step or self._add(self._call(replace(move, place=self._free(move.place))))
        for take in self._done[move.place]:
            self._writes_ahead.pop(take.place, None)
        return Outcome(step.result, step.status == "failed")

    def said(self, move: Statement) -> bool:
        if not self._found(move.place, lambda one: one.text == move.text):
            self._add(ReceiptStep(place=self._free(move.place), kind="say", text=move.text, started=now()))
            if self._means.on_say and self._mask:
                self._journal.commit()
                self._means.on_say(self._mask.text(move.text))
        return True

    def answer(self, move: Question | ModelQuestion) -> Outcome:
        step = self._found(move.place, lambda one: self._shown(one.text) == self._shown(move.text))
        if isinstance(move, Question):
            step = step or self._ask(Waiting("ask_user", move.text, move.place, move.var), "ask_user")
        else:
            step = step or self._ask(Waiting("ask_model", move.text, move.place, move.var, move.schema), "ask_model")
        return Outcome(step.result, step.status == "failed")

    def fill(self, move: Slot) -> Outcome | None:
        assert self._answers is not None
        # An answer that was given beforehand outranks a default, and what other answers say in passing.
        if self._done[move.place] or self._asked[move.var] >= len(self._given(move.var)):
            settled_by = min(self._writes_ahead.values(), default=len(self._record.steps))
            if outcome := self._answers.fill(replace(move, text=self._shown(move.text)), settled_by):
                return outcome
        self._ask(Waiting("ask_user", move.text, move.place, move.var), "ask_user")
        return None

    def consent(self, move: ReadBack) -> bool | None:
        question = Waiting("confirm", move.text, move.place, CONFIRM)
        if self._answers:
            if (agreed := self._answers.consent(replace(move, text=self._shown(move.text)))) is None:
                self._ask(question, "confirm")
            return agreed
        step = next(iter(self._done[move.place]), None) or self._ask(question, "confirm")
        # An answer that the run has acted on stays a yes, however it would be read today.
        return step is not self._record.all_steps()[-1] or is_consent(replace(step, text=move.text))

    def _found(self, place: str, is_current: Callable[[ReceiptStep], bool]) -> ReceiptStep | None:
        """What the journal has for a step. Only a corrected slot or result can put that out of date."""
        return next((one for one in reversed(self._done[place]) if not self._revisable or is_current(one)), None)

    def _free(self, place: str) -> str:
        return f"{place}.take{len(self._done[place]) + 1}" if self._done[place] else place

    def _shown(self, text: str) -> str:
        return self._mask.text(text) if self._mask else text

    def _given(self, var: str) -> list[Json]:
        return [value for name, value in self._record.order.answers if name == var]

    def _ask(self, question: Waiting, kind: StepKind) -> ReceiptStep:
        question = replace(question, place=self._free(question.place))
        given, earlier = self._given(question.var), self._asked[question.var]
        step = ReceiptStep(place=question.place, kind=kind, name=question.var, text=question.text, started=now())
        if earlier < len(given):
            value = given[earlier]
            return self._add(replace(step, result=value if question.schema is None else fitted(value, question.schema)))
        if kind == "confirm" and self._record.row.dry_run:
            return self._add(replace(step, result=True, status="skipped"))
        if kind == "ask_model" and (model := self._means.model):
            self._before_call()
            asking = replace(step, arguments={"question": question.text, "schema": question.schema}, effect="read")
            answered = attempt(model, asking, CallLimits(model.timeout, model.retries))
            return self._add(replace(answered, arguments={}, effect=None))
        raise _HaltError("waiting", waiting=question)

    def _call(self, move: ToolMove) -> ReceiptStep:
        if isinstance(self._journal, _Draft):
            raise _HaltError("running")
        tool, earlier = self._means.tools[move.tool], self._record.pending
        declared = self._declared.get(move.tool)
        effect = self._means.effects.of(tool.spec, move.arguments, declared)
        step = ReceiptStep(
            place=move.place, kind="call", name=move.tool, arguments=move.arguments, effect=effect, started=now()
        )
        if earlier:
            if not (earlier.idempotency_key and tool.keyed):
                raise _HaltError("needs_attention", reason=in_doubt(earlier, earlier.result or "its process stopped"))
            step = replace(earlier, attempts=earlier.attempts + 1, result=None)
        elif effect == "write" and declared == "read":
            return replace(step, status="failed", result='the routine lists it as "read", but this call would write')
        elif fault := self._command_fault(move):
            return replace(step, status="failed", result=fault)
        elif self._record.row.dry_run and (shown := _left_out(tool, step)):
            return shown
        elif tool.keyed:
            step = replace(step, idempotency_key=self._key_for(move))
        self._before_call(replace(step, status="unknown") if step.effect == "write" else None)
        retries = tool.retries if move.retries is None else move.retries
        step = attempt(tool, step, CallLimits(move.timeout or tool.timeout, retries, in_doubt=earlier is not None))
        if step.status == "unknown":
            self._record.pending = step
            raise _HaltError("needs_attention", reason=in_doubt(step, step.result))
        return _as_served(step) if self._from_history and not tool.preview else step

    def _command_fault(self, move: ToolMove) -> str | None:
        written = path_to(self._record.order, move.place)[-1][1] if move.tool in (SHELL, CHECK) else None
        return command_fault(written.arguments["run"], move.arguments["run"]) if isinstance(written, CallTool) else None

    def _key_for(self, move: ToolMove) -> str | None:
        """The routine's own key, or else one that is the same for every attempt at this step and for no other."""
        if KEY in move.arguments:
            return str(move.arguments[KEY]) if move.arguments[KEY] else None
        row = self._record.row
        return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps([row.workspace, row.id, str(row.started), move.place])))

    def _before_call(self, write: ReceiptStep | None = None) -> None:
        if self._means.stopping and self._means.stopping():
            raise _HaltError("running")
        before, self._record.pending = self._record.pending, write
        try:
            self._journal.commit()
        except BaseException:
            self._record.pending = before  # the tool was not called
            raise

    def _add(self, step: ReceiptStep) -> ReceiptStep:
        self._journal.add(step)
        if step.kind not in ("call", "say"):
            self._asked[step.name] += 1
        if self._mask:
            self._mask.study_step(step)
        if self._answers and step.kind in ("ask_user", "confirm"):
            raise _AnsweredError
        return step


def _left_out(tool: Runnable, step: ReceiptStep) -> ReceiptStep | None:
    """The step as a dry run shows it, or None if it makes the call."""
    try:
        shown = (
            tool.preview(step.arguments)
            if tool.preview
            else f"<result of {step.name}>"
            if step.effect == "write"
            else None
        )
    except CallError as error:
        return replace(step, status="failed", result=str(error))
    return None if shown is None else replace(step, status="skipped", result=shown)


def _as_served(step: ReceiptStep) -> ReceiptStep:
    """Tools that were written for a model often return their failures, and a proof has read them as such."""
    text = step.result if isinstance(step.result, str) else json.dumps(step.result)
    return replace(step, status="failed", result=text) if step.status == "done" and Returned(text).failed else step
