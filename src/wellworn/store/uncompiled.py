"""The jobs that the latest learning could not compile, kept for the dashboard. They quote no conversation."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import select

from wellworn.store import notes, tables
from wellworn.store.database import Store

_NOTE = "uncompiled "
_MOST = 100


class UncompiledJobs(Protocol):
    @property
    def job(self) -> str: ...
    @property
    def calls(self) -> int: ...
    @property
    def cause(self) -> str: ...
    @property
    def detail(self) -> str: ...


@dataclass(frozen=True, slots=True)
class UncompiledJob:
    agent: str
    job: str
    calls: int
    cause: str
    detail: str


def keep(store: Store, agent: str, jobs: Iterable[UncompiledJobs]) -> None:
    """In place of the agent's earlier ones. They come with the costliest first."""
    kept = [{"job": one.job, "calls": one.calls, "cause": one.cause, "detail": one.detail} for one in jobs][:_MOST]
    with store.write() as connection:
        notes.write(connection, store.workspace, _NOTE + agent, json.dumps(kept))


def read(store: Store) -> list[UncompiledJob] | None:
    """Of all agents, the costliest first. None if nothing has been learned."""
    note = tables.notes.c
    query = select(note.name, note.value).where(note.workspace == store.workspace, note.name.startswith(_NOTE))
    with store.read() as connection:
        rows = connection.execute(query).all()
    jobs = [
        UncompiledJob(name.removeprefix(_NOTE), one["job"], one["calls"], one["cause"], one["detail"])
        for name, value in rows
        for one in json.loads(value)
    ]
    return sorted(jobs, key=lambda one: (-one.calls, one.agent, one.job)) if rows else None
