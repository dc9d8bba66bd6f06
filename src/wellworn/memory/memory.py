"""The facts and past conversations that one agent may see, for one user or for none."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING

from wellworn.errors import FactError
from wellworn.memory import checking, forgetting, transcripts
from wellworn.memory.facts import Added, IndexedTurn, Passage, Recalled, Remembered
from wellworn.memory.recalling import recall
from wellworn.memory.remembering import Writer
from wellworn.memory.review import FactReview
from wellworn.memory.scopes import View
from wellworn.memory.sources import Sources
from wellworn.store.database import Store

if TYPE_CHECKING:
    from wellworn.memory.consolidation import Consolidated, Model


class Memory(FactReview):
    """Sees the facts of the workspace, of its agent, and of its user and thread if it has them, and no others.

    `list`, `get`, `history`, `changes`, `pending`, `approve`, `decline`, `rollback` and `erase` are those of
    `FactReview`, held to that view.
    """

    def __init__(
        self,
        store: Store,
        agent: str = "default",
        *,
        user: str | None = None,
        thread: str | None = None,
        sources: Sources | None = None,
    ) -> None:
        super().__init__(store)
        for what, name in (("user", user), ("thread", thread)):
            if isinstance(name, str) and not name.strip():  # Taken for none, it would widen every write.
                raise FactError(f"The {what} cannot be empty. Leave it out for a memory without one.")
        self.agent = agent
        self.user = checking.name("user", user)
        self.thread = checking.name("thread", thread)
        self._view = View.of(store, agent, self.user, self.thread)
        self._sources = sources or Sources(store)

    def remember(
        self,
        text: str,
        key: str | None = None,
        source: str | None = None,
        *,
        scope: str | None = None,
        kind: str | None = None,
        by: str | None = None,
        conversation: str | None = None,
        evidence: str | None = None,
        confidence: float = 1.0,
        valid_from: datetime | date | str | None = None,
        valid_until: datetime | date | str | None = None,
        expected_version: int | None = None,
        later: bool = False,
        force: bool = False,
    ) -> Remembered:
        """Offer a fact. The answer says whether it was stored, waits for approval or was turned away, and why.

        It supersedes the live fact with the same `key`, or on the same matter. `source` says where it was heard, and
        `by` who writes it, which is the agent by default. `scope` defaults to the narrowest that this memory has.
        With `expected_version` (0 for none), a `FactError` is raised if another write got there first. `later` leaves
        it to consolidation. `force` overrules admission, but never for a secret or a sensitive kind.
        """
        statement = checking.statement(
            text=text,
            key=key,
            source=source,
            scope=self._view.place(scope).scope,
            kind=kind,
            author=self.agent if by is None else by,
            conversation=conversation,
            evidence=evidence,
            confidence=confidence,
            valid_from=valid_from,
            valid_until=valid_until,
            expected_version=expected_version,
            force=force,
        )
        writer = Writer(self._store, self.agent, self.user, self.thread, self._sources)
        return writer.queue(statement) if later else writer.remember(statement)

    def add(
        self,
        messages: object,
        *,
        conversation: str | None = None,
        at: datetime | date | str | None = None,
        model: "Model | None" = None,
        by: str | None = None,
    ) -> Added:
        """Take the facts from a conversation, let them replace what they change, and make its turns searchable.

        `messages` are those of any provider or of LangChain; plain text is the user's. `at` is when they were said, if
        not just now, and a message's own `time` comes before it. With a `conversation` id, its facts can be rolled back
        together. `model` is a function from a prompt to its answer, which then reads the conversation
        in place of the helper, if one is set.
        """
        from wellworn.memory.adding import add

        writer = Writer(self._store, self.agent, self.user, self.thread, self._sources)
        author, name = checking.name("by", by) or self.agent, checking.name("conversation", conversation)
        return add(self._store, writer, messages, author, name, checking.moment("at", at), model)

    def recall(self, query: str, limit: int = 10, *, as_of: datetime | date | str | None = None) -> list[Recalled]:
        """The live facts that bear on `query`, best first, or none. With `as_of`, those believed at that time."""
        query, limit, when = checking.query(query), checking.limit(limit), checking.moment("as_of", as_of, end=True)
        return recall(self._store, self._view, self._sources, self.user, query, limit, when)

    def look_up(self, query: str, limit: int = 5, *, source: str | None = None) -> list[Passage]:
        """Ask the sources afresh, for this user."""
        return self._sources.ask(query, limit, source=source, user=self.user)

    def index(self, turns: Iterable[Mapping[str, object]]) -> int:
        """Make one conversation searchable, from `{"source", "speaker", "text", "time"}` items in their order.

        Returns how many turns were new. Giving a conversation again, as it was or grown, adds no turn twice.
        """
        return transcripts.index(self._store, self.agent, self.user, turns)

    def search(self, query: str, limit: int = 10) -> list[IndexedTurn]:
        """The indexed turns of this agent and user that bear on `query`, best first, or none."""
        return transcripts.search(self._store, self.agent, self.user, checking.query(query), checking.limit(limit))

    def consolidate(self, *, model: "Model | None" = None) -> "Consolidated":
        """Do the background work now, for this agent and all its users."""
        from wellworn.memory.consolidation import consolidate

        return consolidate(self._store, agent=self.agent, model=model, most=None)

    def forget(self, *, by: str | None = None) -> forgetting.Forgotten:
        """Erase this user, with every agent: facts, indexed turns, history, threads and runs."""
        if self.user is None:
            raise FactError("This memory has no user to forget. Open it with memory(user=...).")
        return forgetting.forget(self._store, self.user, by=by)
