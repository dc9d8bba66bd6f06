"""`wellworn routines check`, `add`, `draft` and `schema`: the commands that take a routine's YAML or make it."""

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellworn.cli.common import (
    Agent,
    AsJson,
    By,
    Home,
    emit_json,
    err,
    open_history,
    open_store,
    out,
    printable,
    report_problem,
)
from wellworn.cli.learn import MaxError
from wellworn.cli.routine_views import details, print_details, summary
from wellworn.errors import Problem, RoutineError, SettingsError
from wellworn.files import decode
from wellworn.routines.model import Routine
from wellworn.settings import HelperSettings, Settings, helper_settings, load_settings

if TYPE_CHECKING:
    from wellworn.library.entry import Entry
    from wellworn.library.library import Library


Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="YAML files, a routine in each.")]
Version = Annotated[int | None, typer.Option("--version", metavar="N", help="Another than the current.")]

_MAX_BYTES = 16_000_000  # far above what the checker takes; it keeps a wrong file out of memory


@dataclass(frozen=True, slots=True)
class _Draft:
    file: str
    text: str = ""
    routine: Routine | None = None
    problems: tuple[Problem, ...] = ()


def check(files: Files, home: Home = None, agent: Agent = "default", as_json: AsJson = False) -> None:
    """Check routines without storing them. Where there is a history, their calls are checked against its tools."""
    from wellworn.history.history import History
    from wellworn.library.library import Library
    from wellworn.store.database import MissingStoreError

    drafts, with_tools = _read_drafts(files), False
    with suppress(MissingStoreError), open_store(home, create=False) as store:
        drafts, with_tools = _against(Library(store, agent), drafts), bool(History(store, agent).tools())
    if not as_json:
        unchecked = "" if with_tools else " Its calls were not checked, since no history names the agent's tools."
        for draft in drafts:
            if draft.routine and not draft.problems:
                run_only = " Tools that the history lacks are checked when it is run." * (draft.routine.when is None)
                out.print(printable(f"{draft.file}: {draft.routine.name} passes.{unchecked or run_only}"))
    _stop_at_problems(drafts, as_json)
    if as_json:
        emit_json([_verdict(draft) for draft in drafts])


def add(files: Files, by: By = None, home: Home = None, agent: Agent = "default", as_json: AsJson = False) -> None:
    """Store routines as new versions, to be served once proved or promoted. If one fails its checks, none is stored."""
    from wellworn.library.library import Library

    drafts = _read_drafts(files)
    _stop_at_problems(drafts, as_json)
    with open_store(home) as store:
        library = Library(store, agent, on_problem=report_problem)
        _stop_at_problems(_against(library, drafts), as_json)
        before = {entry.name: entry for entry in library.list()}
        added = [library.add(draft.text, draft.file, by=by, beside=_routines(drafts)) for draft in drafts]
    if as_json:
        emit_json([summary(entry) for entry in added])
        return
    for entry in added:
        out.print(printable(_what_changed(before.get(entry.name), entry)))


def read_file(path: Path) -> Routine:
    """The routine of one file, checked as far as it can be alone."""
    (draft,) = _read_drafts([path])
    if draft.routine is None:
        raise RoutineError(list(draft.problems))
    return draft.routine


def read_text(path: Path) -> str:
    if (draft := _read_file(path)).problems:
        raise RoutineError(draft.problems)
    return draft.text


def _what_changed(before: "Entry | None", entry: "Entry") -> str:
    name = entry.name
    if before and before.version == entry.version:
        return f"{name} is unchanged: version {entry.version}, {entry.state}."
    lines = [f"Added {name} as version {entry.version}, proposed."]
    if before and before.state == "live":
        lines += [
            f"Version {before.version} was live and is no longer served: these turns now go to the model.",
            f"To serve version {before.version} again: wellworn routines rollback {name}",
        ]
    if entry.routine is not None and entry.routine.when is None:
        return "\n".join([*lines, f"To let agents run it: wellworn routines promote {name}"])
    return "\n".join([*lines, f"To serve version {entry.version}: wellworn prove, or wellworn routines promote {name}"])


def _read_drafts(files: list[Path]) -> list[_Draft]:
    """Each file, checked as far as it can be alone."""
    from wellworn.routines.reader import read_routine

    drafts: list[_Draft] = []
    for path in dict.fromkeys(files):
        draft = _checked(_read_file(path), lambda text, file: read_routine(text, file, tools=None, routines=None))
        name = draft.routine and draft.routine.name
        if twin := next((other for other in drafts if other.routine and other.routine.name == name), None):
            draft = _refused(path, f'"{name}" is also the name of the routine in {twin.file}.')
        drafts.append(draft)
    return drafts


def _read_file(path: Path) -> _Draft:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            return _refused(path, "is too large to be a routine.")
        return _Draft(str(path), decode(content).replace("\r\n", "\n"))
    except OSError as error:
        return _refused(path, f"cannot be read: {error.strerror}.")
    except UnicodeDecodeError as error:
        return _refused(path, "is not UTF-8. Save it as UTF-8.", line=content.count(b"\n", 0, error.start) + 1)


def _refused(path: Path, message: str, line: int = 0) -> _Draft:
    return _Draft(str(path), problems=(Problem(str(path), line, message),))


def _against(library: "Library", drafts: list[_Draft]) -> list[_Draft]:
    beside = _routines(drafts)
    return [_checked(draft, lambda text, file: library.check(text, file, beside=beside)) for draft in drafts]


def _checked(draft: _Draft, read: Callable[[str, str], Routine]) -> _Draft:
    if draft.problems and not draft.text:
        return draft
    try:
        return replace(draft, routine=read(draft.text, draft.file))
    except RoutineError as error:
        return replace(draft, problems=error.problems)


def _routines(drafts: list[_Draft]) -> list[Routine]:
    return [draft.routine for draft in drafts if draft.routine]


def _stop_at_problems(drafts: list[_Draft], as_json: bool) -> None:
    problems = [problem for draft in drafts for problem in draft.problems]
    for problem in problems:
        report_problem(problem)
    if problems:
        if as_json:
            emit_json([_verdict(draft) for draft in drafts])
        raise typer.Exit(1)


def _verdict(draft: _Draft) -> dict[str, object]:
    name, problems = draft.routine and draft.routine.name, [asdict(problem) for problem in draft.problems]
    return {"file": draft.file, "name": name, "ok": not problems, "problems": problems}


def schema(as_json: AsJson = True) -> None:
    """Print the JSON Schema of routine files, for editors."""
    from wellworn.routines.file_schema import routine_schema

    sys.stdout.write(json.dumps(routine_schema(), indent=2) + "\n")


def draft(
    job: Annotated[str, typer.Argument(metavar="JOB", help="A routine, or the tool in which the job ends.")],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model. By default, the helper.")] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Its server, if that is not the helper's.")
    ] = None,
    api: Annotated[
        str | None, typer.Option(metavar="NAME", help="What that server speaks: openai, anthropic or gemini.")
    ] = None,
    api_key_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The environment variable that holds its key.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, max=10, metavar="N", help="How often to ask at most.")] = 4,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Print what the model would be sent, and send nothing.")
    ] = False,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="Prove and propose this draft, and ask no model.")
    ] = None,
    max_error: MaxError = None,
    by: By = None,
    home: Home = None,
    agent: Agent = "default",
    as_json: AsJson = False,
) -> None:
    """Have a strong model write a job from its evidence. The draft is checked, proved and stored as a proposal."""
    from wellworn.drafting import rounds as asking
    from wellworn.drafting.checks import Trials, checked
    from wellworn.drafting.study import Study
    from wellworn.helper.client import Client
    from wellworn.library.library import Library

    given = {"model": model, "base_url": base_url, "api": api, "api_key_env": api_key_env}
    named = {key: value for key, value in given.items() if value is not None}
    if evidence + (file is not None) + bool(named) > 1:
        raise typer.BadParameter("give one of --evidence, --file and a model.")
    text = read_text(file) if file else ""
    client = None if evidence or file else Client(_drafter(load_settings(home), named))
    with open_history(home) as store:
        library = Library(store, agent, on_problem=report_problem)
        study = Study.of(library, job)
        if evidence:
            prompt = asking.first_prompt(study)
            emit_json({"prompt": prompt}) if as_json else sys.stdout.buffer.write(printable(prompt).encode())
            return
        trials = Trials(study, max_error)
        if client:
            err.print(printable(f"Asking {client.helper.model} to draft {study.name}."))
            drafted = asking.draft(study, trials, client, rounds, lambda news: err.print(printable(news)))
        else:
            drafted = asking.Drafted(checked(study, text, str(file)))
        assert drafted.routine is not None
        entry = trials.propose(drafted.routine, by)
        versions, events = library.versions(entry.name), library.events(entry.name)
    for note in drafted.notes:
        err.print(printable(note))
    if as_json:
        spent = {"rounds": drafted.rounds, "tokens_in": drafted.tokens_in, "tokens_out": drafted.tokens_out}
        emit_json(details(entry, versions, events) | spent)
        return
    print_details(replace(entry, guards={}), versions, events)
    if drafted.rounds:
        out.print(f"\nThe model read {drafted.tokens_in:,} tokens and wrote {drafted.tokens_out:,}.")
    which = f"{entry.name} --version {entry.version}"
    out.print(f"\nIt is only a proposal. Hold its rules against your policy, and try it: wellworn routines try {which}")
    out.print(f"To serve it: wellworn routines promote {which}")


def _drafter(settings: Settings, named: dict[str, str]) -> HelperSettings:
    """Another server is never sent the helper's key, nor another model the helper's parameters."""
    helper = settings.helper
    if helper and not named:
        return helper
    if helper and helper.base_url and named.keys().isdisjoint({"base_url", "api"}):
        own = {"model": helper.model, "base_url": helper.base_url, "api": helper.api, "api_key_env": helper.api_key_env}
        named = {key: value for key, value in own.items() if value} | named
    if "model" not in named or named.keys().isdisjoint({"base_url", "api"}):
        raise SettingsError(
            "Name the model that drafts, with --model and --base-url or in [helper]. To draft without one, "
            "use --evidence and then --file, or let a coding agent do it over MCP."
        )
    return helper_settings(dict(named), settings.home)
