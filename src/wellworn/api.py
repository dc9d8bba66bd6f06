"""`wellworn.Wellworn`: one home, from Python."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from wellworn.errors import HistoryError
from wellworn.history.history import History
from wellworn.library.library import Library
from wellworn.proving.lock import in_turn
from wellworn.proving.report import Report
from wellworn.serving.conversation import label
from wellworn.serving.loop import store_waiting
from wellworn.settings import load_settings
from wellworn.store.database import Store

if TYPE_CHECKING:
    from wellworn.catalog.catalog import Catalog
    from wellworn.context import Context
    from wellworn.memory.memory import Memory
    from wellworn.memory.sources import Sources
    from wellworn.memory.threads.threads import Threads
    from wellworn.plans.plans import Plans
    from wellworn.runs.receipts import Receipt
    from wellworn.runs.runs import Runs
    from wellworn.runs.toolbox import Tools
    from wellworn.skills.skills import Skills


class Wellworn:
    """All that one agent has in one workspace. `home` defaults to `WELLWORN_HOME`, else `./.wellworn`."""

    def __init__(
        self, home: str | os.PathLike[str] | None = None, *, agent: str = "default", workspace: str | None = None
    ) -> None:
        if not isinstance(agent, str) or not agent.strip():
            raise ValueError(f"agent must be a name, but is {agent!r}.")
        if workspace is not None and (not isinstance(workspace, str) or not workspace.strip()):
            raise ValueError(f"workspace must be a name, but is {workspace!r}.")
        store = Store.open(load_settings(None if home is None else Path(home)))
        self._store = store if workspace is None else store.of(workspace)
        self._agent = agent
        self.routines = Library(self._store, agent)

    def learn(
        self, *files: str | os.PathLike[str], allow_writes: bool = False, max_error: float | None = None
    ) -> Report:
        """Import `files`, learn from the whole history, and make the proven routines live.

        Routines that write stay proposed unless `allow_writes` is set. Broken lines go to the `wellworn` logger;
        if `files` hold no conversation at all, a `HistoryError` is raised and no routine changes.
        """
        from wellworn.proving.pipeline import Pipeline
        from wellworn.skills.learning import learn_skills

        store_waiting(self._store.settings)
        imported = History(self._store, self._agent).import_files(map(Path, files))
        if files and not imported.conversations and not imported.known:
            raise HistoryError("No conversation could be read, so nothing was learned.")
        with in_turn(self._store):
            report = Pipeline(self._store, self._agent, allow_writes=allow_writes, max_error=max_error).learn()
        learn_skills(self._store, self._agent, report)
        return report

    def prove(self, *, allow_writes: bool = False, max_error: float | None = None) -> Report:
        """Prove the routines again, on conversations that they were not learned from, and decide their states."""
        from wellworn.proving.pipeline import Pipeline

        store_waiting(self._store.settings)
        with in_turn(self._store):
            return Pipeline(self._store, self._agent, allow_writes=allow_writes, max_error=max_error).prove()

    @cached_property
    def runs(self) -> "Runs":
        """Runs that have been started: list them, answer them and resume them."""
        from wellworn.catalog.tools import catalog_tools
        from wellworn.runs.runs import Runs

        return Runs(self._store, self._agent, catalog_tools)

    def run(
        self,
        routine: str | os.PathLike[str],
        inputs: Mapping[str, object] | None = None,
        *,
        tools: "Tools" = None,
        **options: Any,
    ) -> "Receipt":
        """Run a routine, given by its name or its file, with real tools. It takes the options of `runs.start`."""
        return self.runs.start(routine, inputs, tools=tools, **options)

    @cached_property
    def catalog(self) -> "Catalog":
        """The registered projects, as menus."""
        from wellworn.catalog.catalog import Catalog

        return Catalog(self._store, self._agent)

    @cached_property
    def plans(self) -> "Plans":
        """The plans in the current project folder."""
        from wellworn.plans.plans import Plans

        return Plans(Path.cwd(), self._store, self._agent)

    @cached_property
    def skills(self) -> "Skills":
        """The skills, and the versions that this agent has enabled."""
        from wellworn.skills.skills import Skills

        return Skills(self._store, self._agent)

    @cached_property
    def sources(self) -> "Sources":
        """The systems of record, which outrank facts."""
        from wellworn.memory.sources import Sources

        return Sources(self._store)

    def memory(self, user: str | int | None = None, *, thread: str | None = None) -> "Memory":
        """The facts and past conversations that this agent may see for one user, or for none."""
        from wellworn.memory.memory import Memory

        return Memory(self._store, self._agent, user=_named(user), thread=thread, sources=self.sources)

    def threads(self, user: str | int | None = None) -> "Threads":
        """One user's threads, or those that belong to no user."""
        from wellworn.memory.threads.threads import Threads

        return Threads(self._store, self._agent, user=_named(user))

    def context(self, query: str = "", *, user: str | int | None = None, **options: Any) -> "Context":
        """What an agent should see for `query`, within a token `budget`. docs/context.md has the other options."""
        from wellworn.context import assemble

        return assemble(self._store, self._agent, query, user=_named(user), sources=self.sources, **options)

    def forget(self, user: str | int) -> int:
        """Erase a user's conversations, facts, threads and runs with every agent. Returns how many conversations."""
        from wellworn.memory.forgetting import forget

        store_waiting(self._store.settings)
        return forget(self._store, label("user", user) or "").conversations

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _named(user: str | int | None) -> str | None:
    """An empty id must not pass for no user, whose facts every user sees."""
    if isinstance(user, str) and not user.strip():
        raise ValueError("user must be an id, or None for no user, but is empty.")
    return label("user", user)
