"""One call that draws on every kind of memory."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from wellworn.context import layers
from wellworn.context.views import Context, Item, LayerContent, Omitted, View, find_view, labelled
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

_IN_TIME = "messages"  # offered newest first, taken without gaps, and shown in the order in which they were said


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
    offers: dict[str, list[LayerContent]] = {}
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

    def of(self, layer: str) -> Iterable[LayerContent]:
        readers: dict[str, Callable[[], Iterable[LayerContent]]] = {
            "plan": lambda: layers.plan(self.plan, next_step(self.plan, self._by)) if self.plan else (),
            "steps": lambda: layers.steps(self.plan) if self.plan else (),
            "evidence": lambda: layers.evidence(self.plan) if self.plan else (),
            "thread": lambda: layers.thread(self._snapshot, self._store.settings.effects) if self._snapshot else (),
            "messages": lambda: layers.messages(self._snapshot) if self._snapshot else (),
            "sources": self._passages,
            "facts": lambda: layers.facts(self._recalled),
            "conversations": lambda: layers.conversations(self._store, self._memory, self._query),
            "skills": lambda: layers.skills(self._skills),
            "instructions": lambda: layers.instructions(self._skills),
            "routines": lambda: layers.routines(Library(self._store, self._agent), self._query),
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
            query = layers.latest_request(self._snapshot)
        return query[:LONGEST_QUERY].strip()

    @cached_property
    def _recalled(self) -> list[Recalled]:
        return layers.recalled(self._memory, self._query)

    @cached_property
    def _skills(self) -> list[Skill]:
        return Skills(self._store, self._agent).relevant(self._query)

    def _passages(self) -> Iterable[LayerContent]:
        if not self._query:
            return ()
        said = self._sources.ask(
            self._query, user=self._user, on_error=lambda error: self.problems.append(f"sources: {error}")
        )
        return [*layers.corrections(self._recalled), *(LayerContent(passage.source, passage.text) for passage in said)]


# Choosing the items that fit a budget. An item is given whole or not at all, since half of a rule may mislead.


def fit(
    offers: Mapping[str, Sequence[LayerContent]], view: View, budget: int, count: Counter
) -> tuple[str, tuple[Item, ...], tuple[Omitted, ...]]:
    items = [
        Item(layer, found.origin, found.text, count(labelled(layer, found) + "\n"))
        for layer, offered in offers.items()
        for found in offered
    ]
    taken = list(range(len(items)))
    if sum(item.tokens for item in items) > budget:
        taken = _choose(items, view, budget - count(_remark(len(items))))
    while True:
        chosen = set(taken)
        shown: list[Item] = []
        for layer in view:
            own = [item for at, item in enumerate(items) if at in chosen and item.layer == layer]
            shown += reversed(own) if layer == _IN_TIME else own
        omitted = tuple(Omitted(one.layer, one.origin, one.tokens) for at, one in enumerate(items) if at not in chosen)
        lines = [labelled(item.layer, LayerContent(item.origin, item.text)) for item in shown]
        text = "\n".join([*lines, _remark(len(omitted))] if omitted and lines else lines)
        if not taken or count(text) <= budget:
            return text, tuple(shown), omitted
        taken.pop()  # a tokenizer may count the whole as more than its parts


def _remark(left_out: int) -> str:
    return f"[{left_out} more left out for lack of room]"


def _choose(items: Sequence[Item], view: View, room: int) -> list[int]:
    """First each layer's best item, then each layer up to its share, then whatever still fits, in the view's order."""
    layers = {layer: own for layer in view if (own := [at for at, item in enumerate(items) if item.layer == layer])}
    whole, shares = room, sum(view[layer] for layer in layers)
    taken: list[int] = []

    def take(layer: str, offered: Sequence[int], allowance: float) -> None:
        nonlocal room
        allowance -= sum(items[at].tokens for at in layers[layer] if at in taken)
        for at in offered:
            if at in taken:
                continue
            if items[at].tokens <= min(room, allowance):
                taken.append(at)
                room, allowance = room - items[at].tokens, allowance - items[at].tokens
            elif layer == _IN_TIME:
                return

    for layer, own in layers.items():
        take(layer, own[:1], whole / 2 if taken else whole)
    for layer, own in layers.items():
        take(layer, own, whole * view[layer] / shares)
    for layer, own in layers.items():
        take(layer, own, whole)
    return taken
