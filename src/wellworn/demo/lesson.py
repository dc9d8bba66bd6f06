"""The first half of the demo: record a history, and learn from it."""

from dataclasses import dataclass
from pathlib import Path

from wellworn.deciding.questions import cast_of
from wellworn.demo.dialogue import history
from wellworn.errors import WellwornError
from wellworn.history.history import History
from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.proving.examination import Progress
from wellworn.proving.pipeline import Course
from wellworn.proving.report import Report
from wellworn.settings import load_settings
from wellworn.store.database import Store


@dataclass(frozen=True, slots=True)
class Learned:
    report: Report
    best: Entry
    """The live routine that asks the most questions, and among those the one that saves the most."""


def record_and_learn(home: Path, conversations: int, progress: Progress | None = None) -> Learned:
    with Store.open(load_settings(home)) as store:
        History(store).add(history(conversations))
        report = Course(store, allow_writes=True, progress=progress).learn()
        live = [one for one in report.routines if one.state == "live"]
        if not live:
            raise WellwornError(f"No routine could be proved on {conversations} conversations, so none can be shown.")
        entries = [Library(store).get(one.name) for one in sorted(live, key=lambda one: -one.proof.saved)]
        return Learned(
            report, max(entries, key=lambda entry: len(cast_of(entry.routine).steps) if entry.routine else 0)
        )
