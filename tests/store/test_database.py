import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.serving import eventually
from wellworn.errors import LockedStoreError, StoreError
from wellworn.settings import load_settings
from wellworn.store import audit, counters
from wellworn.store.database import MissingStoreError, Store

WRITER = """
import sys
from wellworn.settings import load_settings
from wellworn.store import audit
from wellworn.store.database import Store

print(flush=True)
sys.stdin.read()
with Store.open(load_settings()) as store:
    for _ in range(200):
        with store.write() as connection:
            audit.record(connection, "default", audit.Event("test", "write", "row", "default"))
"""


def count(store):
    with store.read() as connection:
        return counters.current(connection, store.workspace, "n")


def bump(store):
    with store.write() as connection:
        return counters.take(connection, store.workspace, "n")


def directly(home):
    return closing(sqlite3.connect(home / "wellworn.db", isolation_level=None))


@pytest.mark.slow
def test_eight_processes_open_a_new_store_at_once_and_all_their_rows_are_kept():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER], text=True, **pipes) for _ in range(8)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    for writer in writers:
        with writer:
            assert (writer.stderr.read(), writer.wait()) == ("", 0)
    with Store.open(load_settings()) as store, store.read() as connection:
        assert len(audit.events(connection, "default", agent="default", subject="row")) == 1600


def test_opening_an_up_to_date_store_does_not_import_alembic(store):
    script = (
        "import sys; from wellworn.settings import load_settings; from wellworn.store.database import Store;"
        "Store.open(load_settings()).close(); print('alembic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_missing_store_is_not_created_unless_asked(home):
    with pytest.raises(MissingStoreError, match="wellworn learn"):
        Store.open(load_settings(), create=False)
    assert not home.exists()


@pytest.mark.sqlite
def test_a_store_that_is_still_being_created_counts_as_missing(home):
    home.mkdir()
    (home / "wellworn.db").touch()
    with pytest.raises(MissingStoreError):
        Store.open(load_settings(), create=False)
    assert (home / "wellworn.db").stat().st_size == 0


@pytest.mark.sqlite
def test_the_home_and_its_database_are_private(store, home):
    bump(store)
    assert [path.name for path in (home, *home.glob("wellworn.db*")) if path.stat().st_mode & 0o077] == []


@pytest.mark.sqlite
def test_git_ignores_the_database_but_not_the_routines(store, home):
    (home / "routines").mkdir()
    (home / "routines" / "greet.yaml").touch()
    subprocess.run(["git", "init", "-q"], cwd=home, check=True)
    seen = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=home, text=True)
    assert seen.split() == ["routines/greet.yaml"]


@pytest.mark.sqlite
def test_a_gitignore_that_is_there_is_added_to(home):
    home.mkdir()
    (home / ".gitignore").write_text("*.log")
    Store.open(load_settings()).close()
    rules = (home / ".gitignore").read_text().splitlines()
    assert (rules[0], rules[-1]) == ("*.log", "/wellworn.db*")


@pytest.mark.sqlite
def test_a_home_may_have_any_name(tmp_path):
    home = tmp_path / "50%25 of? #é"
    with Store.open(load_settings(home)) as store:
        bump(store)
    with directly(home) as other:
        assert other.execute("SELECT value FROM counters").fetchall() == [(1,)]


def test_a_write_that_raises_leaves_nothing(store):
    def fail():
        with store.write() as connection:
            counters.take(connection, store.workspace, "n")
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert count(store) == 0


def test_a_reader_sees_one_moment_and_holds_up_no_writer(store):
    with store.read() as connection:
        before = counters.current(connection, store.workspace, "n")
        bump(store)
        assert counters.current(connection, store.workspace, "n") == before
    assert count(store) == before + 1


def test_a_locked_store_can_be_read_and_says_so_when_written(store):
    with store.write(), Store.open(load_settings(), timeout=0.05) as impatient:
        assert count(impatient) == 0
        with pytest.raises(LockedStoreError, match="locked by another process"):
            bump(impatient)


@pytest.mark.sqlite
def test_a_file_that_is_no_database_is_named_and_left_alone(home):
    home.mkdir()
    (home / "wellworn.db").write_text("not a database " * 100)
    with pytest.raises(StoreError, match=r"wellworn\.db is damaged"):
        Store.open(load_settings())
    assert (home / "wellworn.db").read_text() == "not a database " * 100


@pytest.mark.sqlite
def test_a_read_only_store_says_so(store, home):
    with store.read() as connection:  # file permissions would not bind root
        connection.exec_driver_sql("PRAGMA query_only = ON")
    with pytest.raises(StoreError, match="is read-only"):
        bump(store)


def test_a_store_of_a_newer_release_is_refused(store):
    with store.write() as connection:
        connection.exec_driver_sql("UPDATE wellworn_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer release"):
        Store.open(load_settings())


@pytest.mark.sqlite
def test_a_store_that_was_deleted_takes_no_more_writes(store, home):
    (home / "wellworn.db").unlink()
    with pytest.raises(MissingStoreError):
        bump(store)


def test_a_database_url_moves_the_store(home, tmp_path, monkeypatch):
    monkeypatch.setenv("WELLWORN_DATABASE_URL", f"sqlite:///{tmp_path}/data/other.db")
    Store.open(load_settings()).close()
    assert (tmp_path / "data" / "other.db").exists()
    assert not (home / "wellworn.db").exists()


def test_an_unsupported_database_url_is_refused_without_its_password(monkeypatch):
    monkeypatch.setenv("WELLWORN_DATABASE_URL", "mysql://me:hunter2@db/x")
    with pytest.raises(StoreError, match="must name a SQLite file") as refusal:
        Store.open(load_settings())
    assert "hunter2" not in str(refusal.value)


def test_a_job_is_held_by_one_at_a_time_and_holds_up_neither_writers_nor_other_jobs(store):
    with store.alone("a") as first, store.alone("a") as second, store.alone("b") as third:
        assert (first, second, third, bump(store)) == (True, False, True, range(1, 2))
    with store.alone("a") as again:
        assert again


def test_a_job_is_free_once_its_holder_is_killed(store):
    script = (
        "import sys; from wellworn.settings import load_settings; from wellworn.store.database import Store\n"
        "with Store.open(load_settings()).alone('a') as held: print(held, flush=True); sys.stdin.read()"
    )

    def is_free():
        with store.alone("a") as held:
            return held

    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert (holder.stdout.readline(), is_free()) == (b"True\n", False)
        holder.kill()
    eventually(is_free)


def test_workspaces_share_the_database_and_no_row(store):
    other = store.of("other")
    bump(other)
    assert (count(store), count(other), other.settings.workspace) == (0, 1, "other")
