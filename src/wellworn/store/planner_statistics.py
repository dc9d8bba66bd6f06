"""Keeping PostgreSQL's planner informed.

Every index starts with the workspace. Where the planner takes a workspace to be empty, they all look alike to it, and
it reads the whole workspace to find one row. Autovacuum puts that right only after a minute and a tenth more rows.
"""

from collections.abc import Iterable

from sqlalchemy import Connection, Table

_FEW = 16


def analyse(connection: Connection, tables: Iterable[Table]) -> None:
    if connection.dialect.name == "postgresql":
        names = map(connection.dialect.identifier_preparer.format_table, tables)
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(names)}")


def note_growth(connection: Connection, numbers: range, tables: Iterable[Table]) -> None:
    """Rows with these numbers were just added. The tables are analysed each time that a workspace's count doubles."""
    if numbers[-1] >= _FEW and numbers[-1].bit_length() > (numbers[0] - 1).bit_length():
        analyse(connection, tables)
