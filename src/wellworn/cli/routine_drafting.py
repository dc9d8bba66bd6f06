"""`wellworn routines draft`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from wellworn.cli.common import Agent, AsJson, By, Home, emit_json, err, open_history, out, printable, report_problem
from wellworn.cli.learn import MaxError
from wellworn.cli.routine_files import read_text
from wellworn.cli.routine_views import details, print_details
from wellworn.errors import SettingsError
from wellworn.settings import HelperSettings, Settings, helper_settings, load_settings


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
    from wellworn.drafting.checks import checked
    from wellworn.drafting.study import Study
    from wellworn.drafting.trial import Trials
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
