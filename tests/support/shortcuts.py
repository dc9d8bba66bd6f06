"""Work that would come out the same in every test is done once in a process, and then reused."""

from functools import cache

import typer.main
from sqlalchemy import event

from wellworn.store import migrate as migrations
from wellworn.store.database import stored_revision


def reuse_the_parser(patch):
    """Typer builds every command anew for each call, which takes longer than most commands do."""
    patch.setattr(typer.main, "get_command", cache(typer.main.get_command))


def copy_migrated_stores(patch):
    """The first empty store is migrated. Later ones get the statements that this came to, without Alembic.

    They run in the store's own transaction, so unlike a copied file they race with nobody, and suit PostgreSQL too.
    """
    migrate, recorded = migrations.migrate, {}

    def record(connection):
        statements = []

        def note(_connection, _cursor, statement, parameters, _context, _many):
            statements.append((statement, parameters))

        event.listen(connection, "before_cursor_execute", note)
        migrate(connection)
        event.remove(connection, "before_cursor_execute", note)
        return statements

    def copy(connection, revision="head"):
        if revision != "head" or stored_revision(connection) is not None:
            migrate(connection, revision)
        elif connection.dialect.name in recorded:
            for statement, parameters in recorded[connection.dialect.name]:
                connection.exec_driver_sql(statement, parameters)
        else:
            recorded[connection.dialect.name] = record(connection)

    patch.setattr(migrations, "migrate", copy)
