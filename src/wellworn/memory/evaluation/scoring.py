"""Running cases. Whatever they write goes to a scratch store, which has the rules and sources of the user's own."""

import builtins
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from wellworn.errors import FactError
from wellworn.memory.consolidation import Model
from wellworn.memory.evaluation.cases import MemoryCase
from wellworn.memory.facts import JsonRecord, Passage
from wellworn.memory.memory import Memory
from wellworn.memory.policy import policy_of, set_policy
from wellworn.memory.search.terms import terms
from wellworn.memory.source_kinds.source import Source, SourceQuestion, ranked
from wellworn.memory.sources import Sources
from wellworn.settings import DATABASE_FILE, SQLITE, Settings
from wellworn.store.database import Store

Solver: TypeAlias = Callable[[str, list[str]], object]
"""The user's agent: from a task and what was recalled for it, to the answer."""

MEASURES = {
    "write": "Write decisions",
    "retrieval": "Retrieval",
    "staleness": "Staleness",
    "task_with_memory": "Tasks with memory",
    "task_without_memory": "Tasks without memory",
    "stated": "Stated facts kept",
    "change": "Changes made",
    "addition": "True facts left live",
    "voice": "Others' words ignored",
    "passing": "Passing talk ignored",
}


@dataclass(frozen=True, slots=True)
class Score(JsonRecord):
    cases: int
    right: int
    share: float


@dataclass(frozen=True, slots=True)
class MissedCase(JsonRecord):
    where: str
    type: str
    text: str
    expected: str
    got: str


@dataclass(frozen=True, slots=True)
class Scores(JsonRecord):
    """None where there was no case of that type."""

    write: Score | None
    retrieval: Score | None
    staleness: Score | None
    task_with_memory: Score | None
    task_without_memory: Score | None
    stated: Score | None
    """Counted by the fact."""
    change: Score | None
    addition: Score | None
    """Counted by the fact that was stored at first."""
    voice: Score | None
    passing: Score | None
    solver: bool
    """Without one, a task counts as done if what its answer needs is in the task or in what was recalled."""
    misses: tuple[MissedCase, ...]


def evaluate(
    cases: Sequence[MemoryCase],
    store: Store | None,
    agent: str = "default",
    *,
    solver: Solver | None = None,
    limit: int = 5,
    model: Model | None = None,
) -> Scores:
    """Score cases. Those that bring no facts of their own are asked of `store`."""
    results: dict[str, list[bool]] = {}
    misses = []
    helper = store.settings.helper if store else None
    with (
        tempfile.TemporaryDirectory(prefix="wellworn-eval-") as folder,
        Store.open(Settings(Path(folder), f"{SQLITE}{Path(folder, DATABASE_FILE)}", helper=helper)) as scratch,
    ):
        if store is not None:
            set_policy(scratch, sensitive=policy_of(store).sensitive)
        runner = _Runner(scratch, store, agent, solver, limit, model)
        for number, case in enumerate(cases):
            try:
                outcomes = runner.run(case, f"case {number}")
            except FactError as error:
                raise FactError(f"{case.where}: {error}") from error
            for name, right, got in outcomes:
                results.setdefault(name, []).append(right)
                if not right and name != "task_without_memory":
                    misses.append(
                        MissedCase(case.where, case.type, case.text, "; ".join(case.expect) or "nothing", got)
                    )
    scores = {name: Score(len(all_), sum(all_), round(sum(all_) / len(all_), 4)) for name, all_ in results.items()}
    return Scores(**{name: scores.get(name) for name in MEASURES}, solver=solver is not None, misses=tuple(misses))


class _WithStandIns(Sources):
    """The user's sources, and those that the cases declare."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.declared: dict[str, MemoryCase] = {}

    def list(self) -> builtins.list[Source]:
        real = [source for source in super().list() if source.name not in self.declared]
        return real + [Source(name, "sql", None, None, case.owns, "") for name, case in self.declared.items()]

    def answers(self, source: Source, question: SourceQuestion) -> builtins.list[Passage]:
        if source.name not in self.declared:
            return super().answers(source, question)
        said = self.declared[source.name].says
        return ranked(question.query, [(Passage(text, source.name), frozenset(terms(text))) for text in said])


class _Runner:
    def __init__(
        self, scratch: Store, store: Store | None, agent: str, solver: Solver | None, limit: int, model: Model | None
    ) -> None:
        self._scratch = scratch
        self._store = store
        self._agent = agent
        self._solver = solver
        self._limit = limit
        self._model = model
        self._sources = _WithStandIns(store or scratch)

    def run(self, case: MemoryCase, thread: str) -> list[tuple[str, bool, str]]:
        """Each measure, whether it came out right, and what came out. Each case has a thread to itself."""
        if case.type == "source":
            self._sources.declared[case.text] = case
            return []
        memory = Memory(self._scratch, self._agent, user=case.user, thread=thread, sources=self._sources)
        if case.messages:
            return self._converse(case, memory)
        if case.type == "write":
            outcome = memory.remember(case.text, case.key)
            return [("write", outcome.decision == case.expect[0], f"{outcome.decision}: {outcome.reason}")]
        for text, key in case.facts or ():
            memory.remember(text, key, force=True)
        if case.facts is None:
            if self._store is None:
                raise FactError('this case has no "facts", and there is no store to ask. Name one with --home.')
            memory = Memory(self._store, self._agent, user=case.user)  # No stand-in may mark a real fact stale.
        recalled = [found.text for found in memory.recall(case.text, self._limit)]
        if case.type == "task":
            return [
                ("task_with_memory", *self._attempt(case, recalled)),
                ("task_without_memory", *self._attempt(case, [])),
            ]
        got = "; ".join(recalled)
        right = all(_holds(got, one) for one in case.expect) if case.expect else case.type == "staleness" or not got
        return [(case.type, right and not any(_holds(got, one) for one in case.stale), got or "nothing")]

    def _converse(self, case: MemoryCase, memory: Memory) -> list[tuple[str, bool, str]]:
        """A fact that waits for approval counts as kept. A change counts only if the old value had been kept."""

        def after(messages: Sequence[object]) -> dict[int, str]:
            memory.add(list(messages), model=self._model)
            versions = memory.list(status=None, scope="thread", limit=1000).facts
            return {fact.id: fact.text for fact in versions if fact.status in ("live", "pending")}

        first = after(case.messages)
        last = after(case.then) if case.then else first
        got = " | ".join(last.values()) or "nothing"
        expected = [
            any(all(_holds(text, word) for word in one.split()) for text in last.values()) for one in case.expect
        ]
        stale = {id for id, text in first.items() if any(_holds(text, one) for one in case.stale)}
        results = {
            "stated": expected,
            "change": [bool(stale) and not stale & last.keys() and all(expected)],
            "addition": [id in last for id in first],
            "voice": [not stale],
            "passing": [not first],
        }
        return [(case.type, right, got) for right in results[case.type]]

    def _attempt(self, case: MemoryCase, recalled: list[str]) -> tuple[bool, str]:
        try:
            answer = str(self._solver(case.text, recalled)) if self._solver else " ".join([case.text, *recalled])
        except Exception as error:  # It is the user's code.
            raise FactError(f"the solver failed: {type(error).__name__}: {error}") from error
        return all(_holds(answer, one) for one in case.expect), answer


def _holds(text: str, wanted: str) -> bool:
    """As whole words, so that "banana" does not hold "Ana"."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(wanted.casefold())}(?![a-z0-9])", text.casefold()))
