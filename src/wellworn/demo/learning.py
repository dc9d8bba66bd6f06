"""The first half of the demo: record a history, and learn from it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from wellworn.deciding.questions import questions_in
from wellworn.demo.dialogue import history
from wellworn.errors import SettingsError, WellwornError
from wellworn.history.history import History
from wellworn.library.entry import Entry
from wellworn.library.library import Library
from wellworn.proving.examination import Progress
from wellworn.proving.pipeline import Pipeline
from wellworn.proving.report import Report
from wellworn.settings import find_home, load_settings
from wellworn.store.database import Store

_SET_ASIDE = ("OPENAI_", "WELLWORN_")
_EMBEDDINGS = "WELLWORN_EMBEDDINGS"


@dataclass(frozen=True, slots=True)
class DemoLearning:
    report: Report
    best: Entry
    """The live routine that asks the most questions, and among those the one that saves the most."""


def record_and_learn(home: Path, conversations: int, progress: Progress | None = None) -> DemoLearning:
    with Store.open(load_settings(home)) as store:
        History(store).add(history(conversations))
        report = Pipeline(store, allow_writes=True, progress=progress).learn()
        live = [one for one in report.routines if one.state == "live"]
        if not live:
            raise WellwornError(f"No routine could be proved on {conversations} conversations, so none can be shown.")
        entries = [Library(store).get(one.name) for one in sorted(live, key=lambda one: -one.proof.saved)]
        return DemoLearning(
            report, max(entries, key=lambda entry: len(questions_in(entry.routine).steps) if entry.routine else 0)
        )


@contextmanager
def demo_home(keep: Path | None = None) -> Iterator[Path]:
    """A temporary folder, or `keep`, which must be new or empty.

    Meanwhile the variables of the SDK and of Wellworn are out of the environment, since both read it as they go.
    """
    with ExitStack() as stack:
        folder = _unused(keep) if keep else Path(stack.enter_context(TemporaryDirectory(prefix="wellworn-demo-")))
        theirs = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(_SET_ASIDE)}
        stack.callback(os.environ.update, theirs)
        os.environ[_EMBEDDINGS] = "off"  # The demo downloads no model.
        stack.callback(os.environ.pop, _EMBEDDINGS, None)
        yield folder.resolve()


def _unused(given: Path) -> Path:
    folder = find_home(given)
    advice = "Name a new or empty folder, or leave out --home."
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        used = any(folder.iterdir())
    except FileExistsError:
        raise SettingsError(f"{folder} is not a folder. {advice}") from None
    except OSError as error:
        raise SettingsError(f"{folder} cannot be the demo's home: {error.strerror}. {advice}") from error
    if used:
        raise SettingsError(f"{folder} is not empty, and the demo's history must not mix with yours. {advice}")
    return folder
