from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import inspect

from wellworn.store.columns import AnyText
from wellworn.store.tables import REVISION, VERSION_TABLE, metadata


def test_the_migrations_build_exactly_the_tables(store):
    with store.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == REVISION
        for table in metadata.tables.values():  # Alembic does not compare primary keys
            built = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert built == table.primary_key.columns.keys()


def test_every_row_is_keyed_by_its_workspace():
    assert {table.primary_key.columns.keys()[0] for table in metadata.tables.values()} == {"workspace"}


@settings(derandomize=True, database=None)
@given(st.lists(st.sampled_from(["\x00", "\ud83d", "\ude00", "\uffff", "0000", "ffff", "é", "\\"])).map("".join))
def test_any_text_is_stored_as_utf8_without_nul_and_comes_back_the_same(text):
    stored = AnyText().process_bind_param(text, None)
    assert b"\x00" not in stored.encode()
    assert AnyText().process_result_value(stored, None) == text
