"""What PostgreSQL adds to the tests that both databases pass. Restarts are in tests/replicas."""

import random
import socket
import sys
import traceback
from contextlib import closing
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from tests.recording.test_recording import observed
from tests.support.cluster import free_port
from tests.support.databases import Relay
from wellworn.errors import LockedStoreError, StoreError, UnreachableStoreError
from wellworn.history.history import History
from wellworn.messages.model import Conversation, User
from wellworn.serving.loop import Loop
from wellworn.settings import load_settings
from wellworn.store import counters, notes, tables
from wellworn.store.database import Store
from wellworn.store.tables import SEARCH_PREFIX

SECRET = "hunter2"


def at(url, **options):
    return Store.open(replace(load_settings(), database_url=url), **options)


def refusal(url, kind=StoreError, **options):
    """The whole traceback, as a log would show it."""
    with pytest.raises(kind) as raised:
        at(url, **options)
    return "".join(traceback.format_exception(raised.value))


def bump(store):
    with store.write() as connection:
        return counters.take(connection, store.workspace, "n")[0]


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg", "postgresql+asyncpg"])
def test_the_url_may_be_written_as_for_other_programs(postgres_url, scheme):
    assert bump(at(postgres_url)) == 1
    assert bump(at(scheme + postgres_url[postgres_url.index("://") :])) == 2


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:{secret}@127.0.0.1:{port}/x",
        "postgresql://me@127.0.0.1:{port}/x?password={secret}",
        "postgresql://me:{secret}@127.0.0.1:{port}/x?colour=red",
        "postgresql://me:{secret}%zz@127.0.0.1:{port}/x",
        "postgresql://me:a@{secret}@127.0.0.1:{port}/x",
        "postgresql://me:{secret}/b@127.0.0.1:{port}/x",
        "postgresql://me:12/{secret}@127.0.0.1:{port}/x",
        "postgresql://me:{secret}@[::1/x",
        "postgresql://me:{secret}\udcff@127.0.0.1:{port}/x",
    ],
)
def test_no_message_holds_the_password(url):
    assert SECRET not in refusal(url.format(secret=SECRET, port=free_port()))


def test_a_wrong_password_is_named_as_the_cause_and_not_quoted(postgres_url):
    told = refusal(f"{postgres_url}&password={SECRET}")
    assert ("password authentication failed" in told, SECRET in told) == (True, False)


def test_a_missing_driver_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "wellworn.store.postgres", None)
    assert "wellworn[postgres]" in refusal(f"postgresql://127.0.0.1:{free_port()}/x")


def test_a_server_that_never_greets_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://127.0.0.1:{mute.getsockname()[1]}/x?connect_timeout=2"
        assert "timeout" in refusal(url, UnreachableStoreError)


def test_a_server_that_falls_silent_is_given_up_on_and_found_again(postgres_url):
    at(postgres_url)
    with closing(Relay(postgres_url)) as relay:
        store = at(relay.url, timeout=0.05)
        relay.passing.clear()
        with pytest.raises(UnreachableStoreError, match="no answer"):
            bump(store)
        relay.passing.set()
        assert bump(at(relay.url)) == 1


def test_stores_in_two_schemas_of_one_database_share_no_lock(postgres_url, schemas):
    with schemas.fresh() as other_url, (one := at(postgres_url)).write(), one.alone("job"):
        other = at(other_url, timeout=1)
        with other.alone("job") as alone:
            assert (alone, bump(other)) == (True, 1)
        with pytest.raises(LockedStoreError):
            bump(at(postgres_url, timeout=0.05))


def test_another_programs_tables_are_left_alone(postgres_url):
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True) as theirs:
        theirs.execute("CREATE TABLE messages (theirs int)")
        assert "a database or a schema of its own" in refusal(postgres_url)
        query = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        assert theirs.execute(query).fetchall() == [("messages",)]


def test_a_write_whose_error_was_swallowed_does_not_pass_for_committed(postgres_url):
    def swallow():
        with store.write() as connection:
            counters.take(connection, "default", "n")
            with pytest.raises(Exception, match="division by zero"):
                connection.exec_driver_sql("SELECT 1 / 0")

    store = at(postgres_url)
    with pytest.raises(StoreError, match="spoiled"):
        swallow()
    assert bump(store) == 1


def test_text_sorts_by_its_bytes_and_sums_are_plain_numbers(store):
    names = ["b", "A", "_z", "é", "a b", "ab", "Z"]
    with store.write() as connection:
        for name in names:
            notes.write(connection, "default", name, "")
            counters.take(connection, "default", name, 2)
        assert connection.scalars(select(tables.notes.c.name).order_by(tables.notes.c.name)).all() == sorted(names)
        value = tables.counters.c.value
        assert repr(tuple(connection.execute(select(func.sum(value), func.avg(value))).one())) == "(14, 2.0)"


def test_the_planner_knows_of_a_history_as_soon_as_it_is_there(postgres_url):
    store = at(postgres_url)
    History(store).add(Conversation((User(f"Hello {number}"),)) for number in range(40))
    with store.read() as connection:
        assert (
            connection.exec_driver_sql("SELECT reltuples FROM pg_class WHERE oid = 'messages'::regclass").scalar() == 40
        )


def test_a_call_whose_user_is_too_long_for_an_index_costs_the_others_nothing(postgres_url, home, monkeypatch):
    monkeypatch.setenv("WELLWORN_DATABASE_URL", postgres_url)
    store = at(postgres_url)
    with closing(Loop(home)) as loop:
        for user in ("ada", random.Random(1).randbytes(4000).hex(), "bo"):
            loop.observe(observed(user))
    assert ([one.group for _, one in History(store).conversations()], loop.dropped) == (["ada", "bo"], 1)


def test_wiping_vacuums_the_search_index_too(postgres_url):
    with at(postgres_url) as store:
        with store.write() as connection:
            connection.exec_driver_sql(f"CREATE TABLE {SEARCH_PREFIX}words AS SELECT 'secret' AS word")
        store.wipe_deleted()
        with store.read() as connection:
            counted = f"SELECT reltuples FROM pg_class WHERE oid = '{SEARCH_PREFIX}words'::regclass"
            assert connection.exec_driver_sql(counted).scalar() == 1  # It is -1 until the first vacuum.
