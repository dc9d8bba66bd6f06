"""Reading and writing many rows at once, on either database."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import TypeVar

from sqlalchemy import Connection, Executable, Table

_KEYS_A_QUERY = 900
_FEW = 16

_Key = TypeVar("_Key", str, bytes)


def in_parts(keys: Iterable[_Key]) -> Iterator[list[_Key]]:
    """As many at a time as a query can take."""
    ordered = sorted(keys)
    return (ordered[start : start + _KEYS_A_QUERY] for start in range(0, len(ordered), _KEYS_A_QUERY))


@cache
def insert_if_new(table: Table, dialect: str) -> Executable:
    statement: Executable = import_module(f"sqlalchemy.dialects.{dialect}").insert(table).on_conflict_do_nothing()
    return statement


def analyse(connection: Connection, tables: Iterable[Table]) -> None:
    """Keep PostgreSQL's planner informed.

    Every index starts with the workspace. Where the planner takes a workspace to be empty, they all look alike to it,
    and it reads the whole workspace to find one row. Autovacuum puts that right only after a minute and a tenth more
    rows.
    """
    if connection.dialect.name == "postgresql":
        names = map(connection.dialect.identifier_preparer.format_table, tables)
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(names)}")


def note_growth(connection: Connection, numbers: range, tables: Iterable[Table]) -> None:
    """Rows with these numbers were just added. The tables are analysed each time that a workspace's count doubles."""
    if numbers[-1] >= _FEW and numbers[-1].bit_length() > (numbers[0] - 1).bit_length():
        analyse(connection, tables)
