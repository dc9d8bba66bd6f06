"""One call that draws on every kind of memory."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from wellworn.context import knowledge, work
from wellworn.context.fitting import fit
from wellworn.context.model import Context, Found
from wellworn.context.views import View, find_view
from wellworn.errors import PlanError, SettingsError, WellwornError
from wellworn.library.library import Library
from wellworn.memory.checking import LONGEST_QUERY
from wellworn.memory.facts import Recalled
from wellworn.memory.memory import Memory
from wellworn.memory.sources import Sources
from wellworn.memory.threads.records import ThreadSnapshot
from wellworn.memory.threads.threads import Threads
from wellworn.memory.threads.tokens import Counter, estimate
from wellworn.plans import writer
from wellworn.plans.briefs import next_step
from wellworn.plans.model import Plan
from wellworn.plans.plans import Plans
from wellworn.skills.model import Skill
from wellworn.skills.skills import Skills
from wellworn.store.database import Store

BUDGET = 2000


def assemble(
    store: Store,
    agent: str,
    query: str = "",
    *,
    user: str | None = None,
    sources: Sources | None = None,
    budget: int = BUDGET,
    view: str | View = "worker",
    thread: str | None = None,
    plan: str | None = None,
    by: str | None = None,
    folder: str | os.PathLike[str] | None = None,
    count_tokens: Counter = estimate,
) -> Context:
    """What an agent should see for `query`, in at most `budget` tokens.

    `view` is a name, or a mapping from layers to their shares. `plan` defaults to the one that `by` works on, or the
    only active one, in `folder` or the current folder. Without a query, the plan's next step or the thread's latest
    request is searched for. A layer that fails is named in `problems`, and the others are still given.
    """
    if isinstance(budget, bool) or not isinstance(budget, int) or budget < 1:
        raise SettingsError(f"The budget must be a whole number of tokens, at least 1, but is {budget!r:.60}.")
    if not isinstance(query, str):
        raise SettingsError(f"The query must be text, but is a {type(query).__name__}.")
    shares = find_view(view, store.settings.home)
    plans = Plans(Path.cwd() if folder is None else folder, checks=False)
    layers = _Layers(store, agent, user, thread, sources or Sources(store), plans, by, query)
    if plan is not None:
        layers.plan = plans.get(plan)
    offers: dict[str, list[Found]] = {}
    for layer in shares:
        try:
            offers[layer] = list(dict.fromkeys(found for found in layers.of(layer) if found.text.strip()))
        except WellwornError as error:
            layers.problems.append(f"{layer}: {error}")
    text, items, omitted = fit(offers, shares, budget, count_tokens)
    name = view if isinstance(view, str) else "custom"
    return Context(text, items, omitted, count_tokens(text) if text else 0, budget, name, tuple(layers.problems))


class _Layers:
    """Reads each kind of memory once, and only if the view asks for it."""

    def __init__(
        self,
        store: Store,
        agent: str,
        user: str | None,
        thread: str | None,
        sources: Sources,
        plans: Plans,
        by: str | None,
        query: str,
    ) -> None:
        self.problems: list[str] = []
        self._store, self._agent, self._user, self._thread = store, agent, user, thread
        self._sources, self._plans, self._by, self._asked = sources, plans, by, query
        self._memory = Memory(store, agent, user=user, thread=thread, sources=sources)

    def of(self, layer: str) -> Iterable[Found]:
        readers: dict[str, Callable[[], Iterable[Found]]] = {
            "plan": lambda: work.plan(self.plan, next_step(self.plan, self._by)) if self.plan else (),
            "steps": lambda: work.steps(self.plan) if self.plan else (),
            "evidence": lambda: work.evidence(self.plan) if self.plan else (),
            "thread": lambda: work.thread(self._snapshot, self._store.settings.effects) if self._snapshot else (),
            "messages": lambda: work.messages(self._snapshot) if self._snapshot else (),
            "sources": self._passages,
            "facts": lambda: knowledge.facts(self._recalled),
            "conversations": lambda: knowledge.conversations(self._store, self._memory, self._query),
            "skills": lambda: knowledge.skills(self._skills),
            "instructions": lambda: knowledge.instructions(self._skills),
            "routines": lambda: knowledge.routines(Library(self._store, self._agent), self._query),
        }
        return readers[layer]()

    @cached_property
    def plan(self) -> Plan | None:
        try:
            if broken := self._plans.problems():  # the broken one may be the one that is meant
                raise PlanError(" ".join(broken.values()))
            active = [plan for plan in self._plans.list() if not plan.finished]
            return writer.own_plan(active, self._by) if active else None
        except PlanError as error:
            self.problems.append(f"plan: {error}")
            return None

    @cached_property
    def _snapshot(self) -> ThreadSnapshot | None:
        try:
            return (
                None if self._thread is None else Threads(self._store, self._agent, user=self._user).get(self._thread)
            )
        except WellwornError as error:
            self.problems.append(f"thread: {error}")
            return None

    @cached_property
    def _query(self) -> str:
        query = self._asked.strip()
        if not query and self.plan and (step := next_step(self.plan, self._by)):
            query = step.text
        if not query and self._snapshot:
            query = work.latest_request(self._snapshot)
        return query[:LONGEST_QUERY].strip()

    @cached_property
    def _recalled(self) -> list[Recalled]:
        return knowledge.recalled(self._memory, self._query)

    @cached_property
    def _skills(self) -> list[Skill]:
        return Skills(self._store, self._agent).relevant(self._query)

    def _passages(self) -> Iterable[Found]:
        if not self._query:
            return ()
        said = self._sources.ask(
            self._query, user=self._user, on_error=lambda error: self.problems.append(f"sources: {error}")
        )
        return [*knowledge.corrections(self._recalled), *(Found(passage.source, passage.text) for passage in said)]
