"""One conversation's way into facts. `Memory.add` and consolidation both take it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection, delete, select

from wellworn.language.secrets import secret_in
from wellworn.memory.admission import Admission
from wellworn.memory.checking import OfferedFact, queued_statement
from wellworn.memory.extraction import ExtractedStatement, from_calls, from_words, repeats
from wellworn.memory.extraction_by_model import Model, from_model, helper_of
from wellworn.memory.facts import Remembered
from wellworn.memory.remembering import WITHHELD, Conflicts, Writer, turned_away
from wellworn.memory.scopes import digest
from wellworn.memory.sources import Sources
from wellworn.memory.understanding.claims import claim
from wellworn.memory.understanding.voice import not_their_own, own_sentences
from wellworn.messages.model import Message
from wellworn.store.database import Store
from wellworn.store.tables import fact_queue

_CONFIDENCE = 0.7
_MOST_FROM_ONE = 500
_REMEMBERED_CORRECTIONS = 200
_ANYONE = "It comes from a conversation that names no user, and would be seen by all, so someone must approve it."
_AWAITED = "It is kept only if it comes up in another conversation too."
_queue = fact_queue.c


@dataclass(frozen=True, slots=True)
class Said:
    """A message, with how it is cited and when it was said, if that was not just now."""

    message: Message
    source: str
    at: datetime | None


@dataclass(frozen=True, slots=True)
class Offer:
    candidate: ExtractedStatement
    statement: OfferedFact
    admission: Admission
    at: datetime | None

    @property
    def text(self) -> str:
        return WITHHELD if secret_in(self.statement.text) else self.statement.text


class ConversationReader:
    """`offers` does all that is slow, and holds no lock. `write` then needs only the transaction."""

    def __init__(self, store: Store, writer: Writer, author: str, conversation: str | None) -> None:
        self._store = store
        self._writer = writer
        self._author = author
        self._conversation = conversation
        self._place = writer.view.place(None)
        self._rivalry = Conflicts(store, self._place)

    def offers(self, said: Sequence[Said], start: int, model: Model | None) -> list[Offer]:
        """What the messages from `start` on have to be remembered by."""
        messages = [one.message for one in said]
        own = {at: sentences for at, sentences in own_sentences(messages).items() if at >= start}
        model = model or helper_of(self._store, self._writer.agent)
        found = from_model(model, messages, own, self._rivalry.nearest) if model else None
        found = from_words(messages, own) if found is None else found
        foreign = not_their_own(own, {(one.turn, one.evidence) for one in found})
        found = [*(one for one in found if (one.turn, one.evidence) not in foreign), *from_calls(messages, start)]
        if self._place.scope == "agent":  # What an unknown person is, or likes, is nobody's fact.
            found = [
                one for one in found if one.kind != "fact" and not one.text.lower().startswith(("i ", "i'", "my "))
            ]
        offers = [self._offer(one, said[one.turn]) for one in list(dict.fromkeys(found))[-_MOST_FROM_ONE:]]
        self._rivalry.look_around((one.statement, one.at) for one in offers if one.admission.decision == "store")
        return offers

    def write(self, connection: Connection, offers: Sequence[Offer]) -> Iterator[tuple[Offer, Remembered]]:
        for offer in offers:
            candidate, statement, admission = offer.candidate, offer.statement, offer.admission
            if admission.decision != "store":
                yield offer, turned_away(admission)
            elif candidate.must_recur:
                yield offer, self._write_if_repeated(connection, statement, admission, offer.at)
            else:
                ruling = self._rivalry.ruling(connection, statement, offer.at, candidate.replaces)
                only_ends = candidate.only_ends if candidate.replaces is not None else claim(statement.text).only_ends
                remembered = self._writer.write(
                    connection, statement, admission, offer.at, replace(ruling, only_ends=only_ends)
                )
                self._rivalry.note(remembered)
                yield offer, remembered

    def _offer(self, candidate: ExtractedStatement, said: Said) -> Offer:
        statement = OfferedFact(
            candidate.text,
            self._author,
            scope=self._place.scope,
            key=candidate.key,
            source=said.source,
            kind=candidate.kind,
            conversation=self._conversation,
            evidence=candidate.evidence,
            confidence=_CONFIDENCE,
            force=candidate.only_ends,
        )
        admission = self._writer.admit(statement)
        by_calls = candidate.kind == "lesson" and candidate.must_recur
        if statement.scope == "agent" and admission.decision == "store" and not admission.sensitive and not by_calls:
            admission = replace(admission, sensitive=True, reason=_ANYONE)
        return Offer(candidate, statement, admission, said.at)

    def _write_if_repeated(
        self, connection: Connection, statement: OfferedFact, admission: Admission, at: datetime | None
    ) -> Remembered:
        """A correction must come twice from its user. A lesson that comes from two users is the agent's."""
        writer, lesson = self._writer, statement.kind == "lesson"
        statement = replace(statement, conversation=statement.conversation or statement.source)
        for known in (replace(statement, scope="agent"), statement) if lesson else (statement,):
            if writer.knows(connection, known):
                return writer.write(connection, known, admission, at)
        pool = digest(writer.agent, statement.text) if lesson else digest(writer.agent, None, writer.user)
        mine = _queue.workspace == self._store.workspace
        waiting = select(fact_queue).where(mine, _queue.awaits == pool, _queue.conversation != statement.conversation)
        for earlier in connection.execute(waiting.order_by(_queue.number.desc()).limit(_REMEMBERED_CORRECTIONS)).all():
            if (first := queued_statement(earlier.statement)) and (lesson or repeats(statement.text, first.text)):
                connection.execute(delete(fact_queue).where(mine, _queue.number == earlier.number))
                if earlier.user_id != writer.user:
                    statement = replace(statement, scope="agent")
                theirs = Writer(self._store, writer.agent, earlier.user_id, writer.thread, Sources(self._store))
                first = replace(first, text=statement.text, scope=statement.scope)
                stored = theirs.write(connection, first, admission, earlier.at)
                return replace(stored, fact=writer.write(connection, statement, admission, at).fact)
        writer.enqueue(connection, statement, awaits=pool, said=at)
        return Remembered("store", "queued", _AWAITED)
