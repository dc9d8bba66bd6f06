import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from sqlalchemy import Boolean, Float, Integer, LargeBinary, insert

import wellworn
from tests.support.databases import every_row
from tests.support.serving import ROUTINE, make_live
from wellworn.library.library import Library
from wellworn.library.snapshot import revision
from wellworn.serving.refresh import LiveRoutines
from wellworn.settings import load_settings
from wellworn.store import notes
from wellworn.store.columns import AnyText, UtcTime
from wellworn.store.database import Store, stored_revision
from wellworn.store.migrate import migrate
from wellworn.store.tables import metadata

AWKWARD = "nul \x00, half \ud83d, \uffff0000, é 北京 %s :x \\ '"
VALUES = {
    AnyText: AWKWARD,
    UtcTime: datetime(2031, 4, 7, 9, 15, 1, 123456, UTC),
    Boolean: True,
    Float: 0.1 + 0.2,
    Integer: 7,
    LargeBinary: bytes(range(256)),
}


def fill(store):
    """A row in every table for each of two workspaces. Columns of one type are equal, so every foreign key holds."""
    with store.write() as connection:
        for table in metadata.sorted_tables:
            row = {
                column.name: next((value for kind, value in VALUES.items() if isinstance(column.type, kind)), "short")
                for column in table.columns
            }
            sparse = row | {column.name: None for column in table.columns if column.nullable}
            connection.execute(insert(table), [row | {"workspace": "one"}, sparse | {"workspace": "two"}])
        many = [{"workspace": "many", "name": str(number), "value": ""} for number in range(1234)]
        connection.execute(insert(metadata.tables["notes"]), many)
    return every_row(store)


def held(url=None):
    """All rows but those of the default workspace, where the copy is noted."""
    settings = load_settings()
    with Store.open(replace(settings, database_url=url or settings.database_url)) as store:
        return {name: [row for row in rows if row[0] != "default"] for name, rows in every_row(store).items()}


@pytest.fixture
def backup(cli, store, tmp_path):
    fill(store)
    file = tmp_path / "backup.db"
    assert cli("store", "backup", file).code == 0
    return file


def test_one_command_copies_every_table_of_a_sqlite_home_into_postgres(cli, postgres_url, monkeypatch):
    monkeypatch.delenv("WELLWORN_DATABASE_URL", raising=False)
    with Store.open(load_settings()) as source:
        rows = fill(source)
        monkeypatch.setenv("WELLWORN_DATABASE_URL", postgres_url)
        assert cli("store", "copy", "--json").json()["tables"] == {name: len(some) for name, some in rows.items()}
        assert held() == rows == every_row(source)


def test_a_copy_goes_on_serving_recalling_and_numbering(cli, home, postgres_url, monkeypatch):
    monkeypatch.delenv("WELLWORN_DATABASE_URL", raising=False)
    monkeypatch.setenv("WELLWORN_EMBEDDINGS", "off")
    make_live(home)
    cli("memory", "remember", "I keep bees", "--user", "ada")
    code, out, _ = cli("store", "copy", "--to", postgres_url)
    assert (code, out.startswith("Copied")) == (0, True)
    monkeypatch.setenv("WELLWORN_DATABASE_URL", postgres_url)
    with wellworn.Wellworn() as copied:
        copied.memory(user="ada").remember("My bees swarm in May")
        assert {one.text for one in copied.memory(user="ada").recall("bees")} == {"I keep bees", "My bees swarm in May"}
        assert copied.routines.get("locate_parcel").state == "live"
        assert copied.routines.add(ROUTINE.replace("It is in", "Try"), "edit.yaml").version == 2


def test_a_value_that_postgres_cannot_hold_leaves_the_target_empty(cli, postgres_url, monkeypatch):
    monkeypatch.delenv("WELLWORN_DATABASE_URL", raising=False)
    with Store.open(load_settings()) as source:
        fill(source)
        with source.write() as connection:
            connection.execute(metadata.tables["trail"].update().values(status=2**40))
    code, _, err = cli("store", "copy", "--to", postgres_url)
    assert (code, "cannot hold a value" in err, any(held(postgres_url).values())) == (1, True, False)


@pytest.mark.sqlite
def test_a_copy_needs_a_source_and_another_target(cli, home, tmp_path):
    assert "Name the database" in cli("store", "copy").err
    assert "no store" in cli("store", "copy", "--to", f"sqlite:///{tmp_path}/other.db").err
    make_live(home)
    (tmp_path / "link").symlink_to(home)
    assert "into itself" in cli("store", "copy", "--replace", "--to", f"sqlite:///{tmp_path}/link/wellworn.db").err


def test_a_backup_is_one_private_file_that_restores_every_table(cli, store, backup, another_store):
    rows, content = every_row(store), backup.read_bytes()
    another_store()
    assert cli("store", "restore", backup, "--json").json()["rows"] == sum(map(len, rows.values()))
    assert (held(), backup.read_bytes() == content) == (rows, True)
    assert ([path.name for path in backup.parent.glob("*backup*")], backup.stat().st_mode & 0o077) == (["backup.db"], 0)


def test_a_backup_of_either_database_restores_into_the_other(cli, store, backup, postgres_url, monkeypatch, tmp_path):
    monkeypatch.setenv("WELLWORN_DATABASE_URL", postgres_url)
    assert (cli("store", "restore", backup).code, cli("store", "backup", tmp_path / "second").code) == (0, 0)
    monkeypatch.setenv("WELLWORN_DATABASE_URL", f"sqlite:///{tmp_path}/third.db")
    assert (cli("store", "restore", tmp_path / "second").code, held()) == (0, every_row(store))


def test_a_backup_waits_for_no_writer_and_holds_nothing_uncommitted(cli, store, tmp_path):
    with store.write() as connection:
        notes.write(connection, "default", "half", "done")
        assert cli("store", "backup", tmp_path / "file", "--json").json()["rows"] == 0


def test_a_backup_overwrites_nothing_and_names_a_missing_folder(cli, backup):
    content = backup.read_bytes()
    assert ("there already" in cli("store", "backup", backup).err, backup.read_bytes() == content) == (True, True)
    assert "cannot be written" in cli("store", "backup", backup.parent / "nowhere" / "file").err


def test_a_store_with_rows_is_replaced_only_when_asked(cli, store, home, tmp_path, monkeypatch):
    monkeypatch.setenv("WELLWORN_EMBEDDINGS", "off")
    cli("memory", "remember", "I keep bees", "--user", "ada")
    cli("store", "backup", tmp_path / "file")
    cli("memory", "remember", "My bees swarm in May", "--user", "ada")
    make_live(home)
    code, _, err = cli("store", "restore", tmp_path / "file")
    assert (code, "--replace" in err, len(Library(store).list())) == (1, True, 1)
    assert (cli("store", "restore", tmp_path / "file", "--replace").code, Library(store).list()) == (0, [])
    with wellworn.Wellworn() as restored:
        restored.memory(user="ada").remember("I sell honey")
        assert [one.text for one in restored.memory(user="ada").recall("bees swarm")] == ["I keep bees"]
        assert [one.text for one in restored.memory(user="ada").recall("honey")] == ["I sell honey"]


def test_a_running_server_follows_a_restore_whose_routines_have_the_same_revision(cli, home, tmp_path, another_store):
    make_live(home, agent="desk")
    cli("store", "backup", tmp_path / "file")
    with Store.open(load_settings()) as first:
        same = revision(first)
    make_live(other := another_store())
    with closing(LiveRoutines(other)) as routines:
        routines.refresh()
        assert routines.current().revision == same
        cli("store", "restore", tmp_path / "file", "--replace")
        routines.refresh()
        assert list(routines.current().deciders) == ["desk"]


@pytest.mark.parametrize("harm", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: b"text" * 999])
def test_a_damaged_backup_changes_nothing(cli, store, backup, harm):
    rows = every_row(store)
    backup.write_bytes(harm(backup.read_bytes()))
    code, _, err = cli("store", "restore", backup, "--replace")
    assert (code, f"{backup} is damaged" in err, every_row(store)) == (1, True, rows)


def test_a_backup_of_a_newer_release_is_refused_by_its_name(cli, backup):
    with closing(sqlite3.connect(backup)) as connection, connection:
        connection.execute("UPDATE wellworn_version SET version_num = '9999'")
    assert f"{backup} was written by a newer release" in cli("store", "restore", backup, "--replace").err


def test_an_older_store_is_backed_up_as_it_is_and_upgraded_when_restored(cli, tmp_path, another_store):
    with Store.open(load_settings(), upgrade=False) as old:
        with old.write() as connection:
            migrate(connection, "0001")
            notes.write(connection, "one", "name", AWKWARD)
        assert cli("store", "backup", tmp_path / "file").code == 0
        with old.read() as connection:
            assert stored_revision(connection) == "0001"
    another_store()
    assert (cli("store", "restore", tmp_path / "file").code, held()["notes"]) == (0, [("one", "name", AWKWARD)])
