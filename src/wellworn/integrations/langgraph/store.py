"""The LangGraph store."""

import asyncio
import json
import operator
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    MatchCondition,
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
from wellworn.integrations.storage import AdapterStorage, GivenUser, conversation_user
from wellworn.language import english
from wellworn.language.words import stem, words
from wellworn.memory.threads.graph_items import Items, labels_of
from wellworn.memory.threads.pieces import LARGEST
from wellworn.memory.threads.records import checked_lifetime, checked_number
from wellworn.memory.threads.rows import AnyRow
from wellworn.messages.model import Json
from wellworn.serving.conversation import label

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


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
        user: GivenUser = None,
        owner: Callable[[tuple[str, ...]], str | int | None] = _named_user,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        self._keeper = AdapterStorage(ww, user)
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
            "vectors": None if vectors is None else packed(vectors),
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
        fitting = (one for one in items.namespaces() if all(fits_namespace(one, wanted) for wanted in conditions))
        return sorted({namespace[: op.max_depth] for namespace in fitting})[page]
    found = _ranked(items.under(op.namespace_prefix, None if op.filter or op.query else page.stop), op, vectors)[page]
    used += [row for row, _ in found if op.refresh_ttl]
    return [SearchItem(**_fields(row), score=score) for row, score in found]


def _ranked(rows: Sequence[AnyRow], op: SearchOp, vectors: dict[str, list[float]]) -> list[tuple[AnyRow, float | None]]:
    if wanted := op.filter:
        values = ((row, json.loads(row.value)) for row in rows)
        rows = [row for row, value in values if all(passes_filter(value.get(key), wanted[key]) for key in wanted)]
    if not op.query:
        return [(row, None) for row in rows]
    scores = scores_by_meaning(rows, vectors[op.query]) if vectors else scores_by_words(rows, op.query)
    return sorted(zip(rows, scores, strict=True), key=lambda pair: (pair[1] is None, -(pair[1] or 0)))


def _fields(row: AnyRow) -> dict[str, Any]:
    times = {"created_at": row.created, "updated_at": row.updated}
    return {"namespace": labels_of(row.namespace), "key": row.key, "value": json.loads(row.value), **times}


def passes_filter(value: Json, wanted: Json) -> bool:
    """Whether a value meets a filter. An object in a filter asks only about the keys that it names."""
    if isinstance(wanted, dict):
        if any(str(key).startswith("$") for key in wanted):
            return all(_compares(value, name, operand) for name, operand in wanted.items())
        return isinstance(value, dict) and all(passes_filter(value.get(key), inner) for key, inner in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(passes_filter, value, wanted))
    return bool(value == wanted)


def _compares(value: Json, name: str, operand: Json) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise ThreadError(f'A filter has no operator "{name}". Use $eq, $ne, {", ".join(_ORDERINGS)}.')
    try:
        return bool(_ORDERINGS[name](float(value), float(operand)))
    except (TypeError, ValueError, OverflowError):  # dates in ISO form compare as text; a missing value meets nothing
        return isinstance(value, str) and isinstance(operand, str) and _ORDERINGS[name](value, operand)


def fits_namespace(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    path = condition.path
    labels = namespace[: len(path)] if condition.match_type == "prefix" else namespace[len(namespace) - len(path) :]
    return len(namespace) >= len(path) and all(want in ("*", label) for want, label in zip(path, labels, strict=True))


def packed(vectors: Sequence[Sequence[float]]) -> bytes:
    """Scaled to length 1, so that a product is a cosine."""
    matrix = np.asarray(vectors, dtype="<f4")
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return bytes((matrix / np.where(lengths > 0, lengths, 1)).astype("<f4").tobytes())


def scores_by_meaning(rows: Sequence[AnyRow], query: Sequence[float]) -> list[float | None]:
    """Each item's best cosine. None for an item with no vectors, or with those of a model of another size."""
    asked = np.frombuffer(packed([query]), "<f4")
    scores: list[float | None] = []
    for row in rows:
        stored = np.frombuffer(row.vectors or b"", "<f4")
        usable = stored.size and stored.size == asked.size * len(json.loads(row.texts))
        scores.append(float((stored.reshape(-1, asked.size) @ asked).max()) if usable else None)
    return scores


def scores_by_words(rows: Sequence[AnyRow], query: str) -> list[float | None]:
    """The share of the query's words that each item holds."""
    asked = {stem(word) for word in words(query) if word not in english.FUNCTION_WORDS}

    def share(text: str) -> float:
        held = set(map(stem, words(text)))
        # Some scripts put no spaces between words.
        return sum(word in held or (not word.isascii() and word in text) for word in asked) / len(asked)

    return [share(" ".join(json.loads(row.texts))) if asked else None for row in rows]
