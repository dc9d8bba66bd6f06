"""Learning from history files that were sent to the server. Its progress is in the store, for every replica to show."""

import json
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import BinaryIO, Literal

from wellworn.errors import HistoryError, Problem, WellwornError
from wellworn.store import audit, notes
from wellworn.store.database import Store

_NOTE = "upload"
_PROBLEMS_KEPT = 20


@dataclass(frozen=True, slots=True)
class Progress:
    agent: str
    folder: str
    names: Sequence[str]
    """As the files were called. In the folder they are numbered, since a name that was sent is no safe path."""
    state: Literal["working", "done", "failed"] = "working"
    doing: str = "Waiting for its turn"
    share: float = 0.0
    said: Sequence[str] = ()
    problems: Sequence[str] = ()


def begin(store: Store, agent: str, files: Sequence[tuple[str, BinaryIO]], by: str, run: Callable[[], None]) -> None:
    """Return once the files are put aside. `run` has another process call `learn`, and waits for that."""
    begun = Future[None]()

    def work() -> None:
        with store.alone(_job(store)) as alone, tempfile.TemporaryDirectory(prefix="wellworn-upload-") as folder:
            if not alone:
                raise HistoryError("Another upload is being learned from. Send these files when that is over.")
            for at, (_, content) in enumerate(files):
                with Path(folder, str(at)).open("wb") as copy:
                    shutil.copyfileobj(content, copy)
            _keep(store, Progress(agent, folder, [name for name, _ in files]))
            with store.write() as connection:
                event = audit.Event(by, "history.upload", "history", agent, {"files": len(files)})
                audit.record(connection, store.workspace, event)
            begun.set_result(None)
            run()

    def guarded() -> None:
        try:
            work()
        except Exception as error:
            if begun.done():
                raise
            begun.set_exception(error)

    threading.Thread(target=guarded, name="wellworn-upload", daemon=True).start()
    begun.result()


def progress(store: Store) -> Progress | None:
    """Of the workspace's latest upload."""
    if (found := _read(store)) and found.state == "working":
        with store.alone(_job(store)) as idle:
            if idle and (found := _read(store)) and found.state == "working":
                cause = "The learning was cut short, as by a restart of the server. Send the files again."
                return replace(found, state="failed", doing=cause)
    return found


def learn(store: Store) -> None:
    """Do what `wellworn learn` does with the files that were put aside. No write is made live."""
    from wellworn.proving.lock import in_turn
    from wellworn.proving.pipeline import Pipeline
    from wellworn.skills.learning import learn_skills

    if (waiting := _read(store)) is None:
        return
    now = waiting

    def tell(doing: str, share: float) -> None:
        _keep(store, replace(now, doing=doing, share=share))

    try:
        tell("Importing", 0.0)
        now, any_read = _imported(store, now)
        if not any_read:
            raise HistoryError("No conversation could be read, so nothing was learned.")
        with in_turn(store, lambda: tell("Waiting for another process that is learning", 0.0)):
            report = Pipeline(store, now.agent, progress=tell).learn()
            tell("Drafting skills", 0.99)
            learn_skills(store, now.agent, report)
    except WellwornError as error:
        _keep(store, replace(now, state="failed", doing=str(error)))
    else:
        passed = sum(one.proof.passed for one in report.routines)
        found = f"Routines found: {len(report.routines)}. Of those, {passed} passed their proof."
        _keep(store, replace(now, state="done", doing=found, share=1.0, said=[*now.said, *report.notes]))


def _imported(store: Store, waiting: Progress) -> tuple[Progress, bool]:
    from wellworn.history.history import History

    names = {str(Path(waiting.folder, str(at))): name for at, name in enumerate(waiting.names)}
    problems: list[str] = []

    def note(problem: Problem) -> None:
        if len(problems) < _PROBLEMS_KEPT:
            problems.append(str(replace(problem, file=names.get(problem.file, problem.file))))

    found = History(store, waiting.agent).import_files(list(names), on_problem=note)
    for path in names:
        Path(path).unlink()
    said = f"Conversations: {found.conversations:,} new, {found.known:,} known already, {found.skipped:,} not readable."
    return replace(waiting, said=[said], problems=problems), bool(found.conversations or found.known)


def _job(store: Store) -> str:
    return f"upload-{store.workspace}"


def _read(store: Store) -> Progress | None:
    with store.read() as connection:
        text = notes.read(connection, store.workspace, _NOTE)
    return Progress(**json.loads(text)) if text else None


def _keep(store: Store, now: Progress) -> None:
    with store.write() as connection:
        notes.write(connection, store.workspace, _NOTE, json.dumps(asdict(now)))
