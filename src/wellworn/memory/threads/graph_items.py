"""The rows of the LangGraph store, for one agent and one user."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, or_, select, update

from wellworn.errors import ThreadError
from wellworn.memory.threads.rows import AnyRow, ThreadRows, expiry
from wellworn.store.columns import now
from wellworn.store.tables import graph_items

_LONGEST_PLACE = 1500  # bytes of a namespace and a key, which must fit in an entry of PostgreSQL's index
_column = graph_items.c


def labels_of(stored: str) -> tuple[str, ...]:
    return tuple(stored.split(".")[:-1])


def _joined(namespace: Sequence[str]) -> str:
    if not all(isinstance(label, str) and label and "." not in label for label in namespace):
        raise ThreadError(f"The labels of a namespace must be text without full stops, but are {namespace!r:.100}.")
    return "".join(f"{label}." for label in namespace)


class Items:
    def __init__(self, connection: Connection, thread_rows: ThreadRows) -> None:
        self._connection = connection
        self._key = {"workspace": thread_rows.workspace, "user_id": thread_rows.user or "", "agent": thread_rows.agent}
        self._here = _column.workspace == thread_rows.workspace
        self._mine = [_column[name] == value for name, value in self._key.items()]
        self._visible = [*self._mine, or_(_column.expires.is_(None), _column.expires > now())]

    def get(self, namespace: Sequence[str], key: str) -> AnyRow | None:
        return self._connection.execute(select(graph_items).where(*self._visible, _at(_joined(namespace), key))).first()

    def under(self, prefix: Sequence[str], limit: int | None) -> Sequence[AnyRow]:
        """The last changed first."""
        query = select(graph_items).where(*self._visible)
        if start := _joined(prefix):
            if self._connection.dialect.name == "sqlite":  # its LIKE ignores case, and it orders text by its bytes
                query = query.where(_column.namespace >= start, _column.namespace < start[:-1] + "/")
            else:
                query = query.where(_column.namespace.startswith(start, autoescape=True))
        query = query.order_by(_column.updated.desc(), _column.namespace, _column.key)
        return self._connection.execute(query.limit(limit)).all()

    def namespaces(self) -> list[tuple[str, ...]]:
        stored = self._connection.scalars(select(_column.namespace).where(*self._visible).distinct())
        return [labels_of(one) for one in stored]

    def put(self, namespace: Sequence[str], key: str, columns: Mapping[str, Any] | None) -> None:
        """Without columns, the item is deleted. An item keeps its owner when it is changed without one."""
        joined, moment = _joined(namespace), now()
        if len(f"{joined}{key}".encode(errors="surrogatepass")) > _LONGEST_PLACE:
            raise ThreadError(f"An item's namespace and key can have {_LONGEST_PLACE:,} bytes together.")
        old = self.get(namespace, key)
        self._connection.execute(delete(graph_items).where(*self._mine, _at(joined, key)))
        if columns is not None:
            if columns["lifetime"]:  # so that what has expired cannot pile up
                self._connection.execute(delete(graph_items).where(self._here, _column.expires <= moment))
            times = {"created": old.created if old else moment, "updated": moment}
            owner = columns["owner"] or (old.owner if old else None)
            row = {**self._key, **columns, **times, "owner": owner, "expires": expiry(columns["lifetime"])}
            self._connection.execute(insert(graph_items), {**row, "namespace": joined, "key": key})

    def renew(self, rows: Iterable[AnyRow]) -> None:
        for row in rows:
            if row.lifetime:
                same = update(graph_items).where(*self._mine, _at(row.namespace, row.key))
                self._connection.execute(same.where(_column.updated == row.updated), {"expires": expiry(row.lifetime)})


def _at(namespace: str, key: str) -> ColumnElement[bool]:
    return (_column.namespace == namespace) & (_column.key == key)
