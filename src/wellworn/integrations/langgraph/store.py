"""The LangGraph store."""

import asyncio
import json
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    ensure_embeddings,
    get_text_at_path,
)
from pydantic_core import PydanticSerializationError, to_jsonable_python

from wellworn.api import Wellworn
from wellworn.errors import ThreadError
from wellworn.integrations.langgraph import matching
from wellworn.integrations.storage import Keeper, User, conversation_user
from wellworn.memory.threads.items import Items, labels_of
from wellworn.memory.threads.pieces import LARGEST
from wellworn.memory.threads.records import checked_lifetime, checked_number
from wellworn.memory.threads.rows import AnyRow
from wellworn.serving.conversation import label


def _named_user(namespace: tuple[str, ...]) -> str | None:
    user = conversation_user()
    return user if user in namespace else None


class WellwornStore(BaseStore):
    """Keeps a graph's long-term items in Wellworn's store. They are no facts, and pass no admission.

    With `user`, it holds that user's items alone. Without, all users share it, and `owner` says from an item's
    namespace with which user it is erased: by default the user of the surrounding `wellworn.conversation` block, if
    their id is one of its labels. `index` and `ttl` are as in LangGraph's own stores.
    """

    supports_ttl = True

    def __init__(
        self,
        ww: Wellworn | None = None,
        *,
        user: User = None,
        owner: Callable[[tuple[str, ...]], str | int | None] = _named_user,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        self._keeper = Keeper(ww, user)
        self._owner = owner
        self._fields = (index or {}).get("fields") or ["$"]
        self._embeddings = ensure_embeddings(index.get("embed")) if index else None
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch. Its puts take effect together, or not at all."""
        ops, thread_rows = list(ops), self._keeper.thread_rows()
        puts = [(op, self._columns(op, thread_rows.user)) for op in ops if isinstance(op, PutOp)]
        queries = {op.query for op in ops if isinstance(op, SearchOp) and op.query}
        vectors = {query: self._embeddings.embed_query(query) for query in queries} if self._embeddings else {}
        used: list[AnyRow] = []
        with self._keeper.store.read() as connection:
            results = [_answer(Items(connection, thread_rows), op, vectors, used) for op in ops]
        if puts or any(row.lifetime for row in used):
            with self._keeper.store.write() as connection:
                items = Items(connection, thread_rows)
                items.renew(used)
                for op, columns in puts:
                    items.put(op.namespace, op.key, columns)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _columns(self, op: PutOp, user: str | None) -> dict[str, Any] | None:
        if op.value is None:
            return None
        try:
            value = to_jsonable_python(dict(op.value))
        except (PydanticSerializationError, TypeError, ValueError) as error:
            raise ThreadError(f'The item "{op.key}" cannot be saved as a JSON object: {error}.') from error
        written = json.dumps(value, ensure_ascii=False)
        if len(written) > LARGEST:
            raise ThreadError(f'The item "{op.key}" has {len(written):,} characters; the limit is {LARGEST:,}.')
        fields = [] if op.index is False else self._fields if op.index is None else op.index
        texts = [text for field in fields for text in get_text_at_path(value, field)]
        vectors = self._embeddings.embed_documents(texts) if self._embeddings and texts else None
        return {
            "value": written,
            "texts": json.dumps(texts, ensure_ascii=False),
            "vectors": None if vectors is None else matching.packed(vectors),
            "owner": user or label("owner", self._owner(op.namespace)),
            "lifetime": None if op.ttl is None else checked_lifetime(timedelta(minutes=op.ttl)),
        }


def _answer(items: Items, op: Op, vectors: dict[str, list[float]], used: list[AnyRow]) -> Result:
    if isinstance(op, PutOp):
        return None
    if isinstance(op, GetOp):
        row = items.get(op.namespace, op.key)
        used += [row] if row and op.refresh_ttl else []
        return Item(**_fields(row)) if row else None
    if not isinstance(op, SearchOp | ListNamespacesOp):
        raise ThreadError(f"The store has no operation {type(op).__name__}.")
    page = slice(checked_number(op.offset, "offset", least=0), op.offset + checked_number(op.limit, "limit", least=0))
    if isinstance(op, ListNamespacesOp):
        conditions = op.match_conditions or ()
        fitting = (one for one in items.namespaces() if all(matching.fits(one, wanted) for wanted in conditions))
        return sorted({namespace[: op.max_depth] for namespace in fitting})[page]
    found = _ranked(items.under(op.namespace_prefix, None if op.filter or op.query else page.stop), op, vectors)[page]
    used += [row for row, _ in found if op.refresh_ttl]
    return [SearchItem(**_fields(row), score=score) for row, score in found]


def _ranked(rows: Sequence[AnyRow], op: SearchOp, vectors: dict[str, list[float]]) -> list[tuple[AnyRow, float | None]]:
    if wanted := op.filter:
        values = ((row, json.loads(row.value)) for row in rows)
        rows = [row for row, value in values if all(matching.passes(value.get(key), wanted[key]) for key in wanted)]
    if not op.query:
        return [(row, None) for row in rows]
    scores = matching.by_meaning(rows, vectors[op.query]) if vectors else matching.by_words(rows, op.query)
    return sorted(zip(rows, scores, strict=True), key=lambda pair: (pair[1] is None, -(pair[1] or 0)))


def _fields(row: AnyRow) -> dict[str, Any]:
    times = {"created_at": row.created, "updated_at": row.updated}
    return {"namespace": labels_of(row.namespace), "key": row.key, "value": json.loads(row.value), **times}
