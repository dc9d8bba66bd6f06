"""`Memory.add`: a conversation as an application has it, into facts and searchable turns."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from wellworn.errors import FactError, ThreadError
from wellworn.language.embeddings import embedder
from wellworn.language.inference import pair_reader
from wellworn.language.secrets import secret_in
from wellworn.memory import checking, fact_rows, topics, transcripts
from wellworn.memory.conversation_facts import ConversationReader, Offer, Said
from wellworn.memory.extraction_by_model import Model
from wellworn.memory.facts import Added, Fact, LeftAlone, Remembered, Replaced
from wellworn.memory.ledger import ENDING
from wellworn.memory.policy import policy_of, sensitive_kind
from wellworn.memory.remembering import Writer
from wellworn.memory.scopes import View, digest
from wellworn.memory.search import index
from wellworn.memory.threads import message_shapes, records
from wellworn.memory.threads.compaction import carried
from wellworn.messages.model import Assistant, JsonObject, Message, System, User
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import fact_writes, facts

MOST_MESSAGES = 2000
_SHAPE = '{"role": "user", "content": "I live in Porto."}'


def add(
    store: Store,
    writer: Writer,
    messages: object,
    author: str,
    conversation: str | None,
    at: datetime | None,
    model: Model | None,
) -> Added:
    said = list(_said(_checked(messages), writer.user, conversation, at))
    if embedder(store.settings.home):
        pair_reader(store.settings.home)
    reader = ConversationReader(store, writer, author, conversation)
    offers = reader.offers(said, 0, model)
    # One message that is like an earlier one may well have been said again. A whole conversation has been given again.
    known = conversation is not None or sum(isinstance(one.message, User) for one in said) > 1
    with index.writing(store) as connection:
        read = _read_before(connection, writer.view, offers) if known else set()
        again = [one for one in offers if (one.statement.source, one.statement.evidence) in read]
        written = list(reader.write(connection, [one for one in offers if one not in again]))
        added = _report(connection, writer.view, written, again)
    if writer.user is not None:  # or one person's words would be found for the next
        transcripts.index(store, writer.agent, writer.user, _turns(said, policy_of(store).sensitive))
    return added


def _checked(messages: object) -> list[JsonObject]:
    listed = [messages] if isinstance(messages, str | dict) else messages
    if not isinstance(listed, list | tuple):
        raise FactError(f"messages must be a list of items such as {_SHAPE}, but is a {type(messages).__name__}.")
    if len(listed) > MOST_MESSAGES:
        raise FactError(f"Up to {MOST_MESSAGES:,} messages are added at a time, but these are {len(listed):,}.")
    try:
        encoded = records.encode_messages(
            [{"role": "user", "content": one} if isinstance(one, str) else one for one in listed]
        )
    except ThreadError as error:
        raise FactError(str(error)) from error
    found: list[JsonObject] = json.loads(encoded.decode(errors="replace"))
    return found


def _said(
    messages: list[JsonObject], user: str | None, conversation: str | None, at: datetime | None
) -> Iterator[Said]:
    """Without an id, a turn is cited by all that led to it, which stays the same as its conversation grows."""
    reads, chain = [message_shapes.read(message) for message in messages], ""
    names = {
        str(one["name"]) for one, read in zip(messages, reads, strict=True) if read.role == "user" and one.get("name")
    }
    for number, (message, read) in enumerate(zip(messages, reads, strict=True), 1):
        if read.role == "other":
            raise FactError(
                f'Message {number} has no "role" of user, assistant, system or tool. Give items such as {_SHAPE}.'
            )
        checking.text(f"Message {number}", read.text, transcripts.LONGEST_TURN)
        at = checking.moment(f"The time of message {number}", message.get("time") or message.get("timestamp")) or at
        chain = digest(chain, read.role, read.text, at.isoformat() if at else None)
        source = f"{conversation[:400] if conversation else chain[:8]}:{number}"
        theirs = len(names) < 2 or str(message.get("name")).casefold() == (user or "").casefold()
        parts: Sequence[Message] = read.results or [System("")]
        if read.role == "user" and theirs and carried(read) is None:
            parts = [User(read.text)]
        elif read.role == "assistant":
            parts = [Assistant(read.text, read.calls)]
        yield from (Said(part, source, at and min(at, now())) for part in parts)


def _read_before(connection: Connection, view: View, offers: Sequence[Offer]) -> set[tuple[str | None, str | None]]:
    write = fact_writes.c
    query = (
        select(write.source, write.evidence).join(facts).where(view.condition, facts.c.place == view.place(None).digest)
    )
    rows = connection.execute(query.where(write.source.in_({one.statement.source for one in offers})))
    return {(source, evidence) for source, evidence in rows}


def _report(
    connection: Connection, view: View, written: Sequence[tuple[Offer, Remembered]], again: Sequence[Offer]
) -> Added:
    """Each fact as it stands at the end of the conversation."""
    added: list[Fact] = []
    pending: list[Fact] = []
    replaced: list[Replaced] = []
    retired: list[Fact] = []
    left = [LeftAlone(one.text, one.statement.source, "This turn has been read before.") for one in again]
    for offer, remembered in written:
        new = remembered.fact and fact_rows.one(connection, view, remembered.fact.id)
        olds = [fact_rows.one(connection, view, id) for id in remembered.superseded]
        if new and new.kind == ENDING:
            retired += olds
        elif new and olds:
            replaced += [Replaced(old, new) for old in olds]
        elif new and remembered.status == "pending":
            pending.append(new)
        elif new and remembered.stands:
            added += [new] if new.status == "live" else []
        else:
            left.append(LeftAlone(offer.text, offer.statement.source, remembered.reason))
    return Added(tuple(added), tuple(replaced), tuple(retired), tuple(pending), tuple(left))


def _turns(said: Sequence[Said], sensitive: Sequence[str]) -> Iterator[dict[str, object]]:
    """A search must not give away what admission keeps back."""
    for one in said:
        if isinstance(one.message, User | Assistant) and (text := one.message.text).strip():
            if secret_in(text) or sensitive_kind(topics.plain(text), sensitive):
                continue
            speaker = "user" if isinstance(one.message, User) else "assistant"
            yield {"source": one.source, "speaker": speaker, "text": text, "time": one.at}
