import pytest

from tests.support.cluster import free_port
from tests.support.databases import every_row
from tests.support.loop import configure
from tests.support.provider import Provider
from tests.support.serving import make_live, suspend
from wellworn.settings import load_settings
from wellworn.store.database import Store, stored_revision
from wellworn.store.migrate import migrate


@pytest.fixture(autouse=True)
def _no_model(monkeypatch):
    monkeypatch.setenv("WELLWORN_EMBEDDINGS", "off")


@pytest.fixture
def doctor(cli):
    def run(*options):
        """The exit status, and what is not ok as "status name: detail"."""
        outcome = cli("doctor", "--json", *options)
        assert outcome.json()["ok"] == (outcome.code == 0)
        checks = [one for one in outcome.json()["checks"] if one["status"] != "ok" and one["name"] != "disk"]
        return outcome.code, "\n".join(f"{one['status']} {one['name']}: {one['detail']}" for one in checks)

    return run


def test_a_sound_home_passes_and_is_not_changed(cli, doctor, store, home):
    make_live(home)
    rows = every_row(store)
    assert (doctor(), every_row(store)) == ((0, ""), rows)
    assert "1 live" in cli("doctor").out


def test_a_home_that_does_not_exist_is_told_how_to_start_and_not_created(doctor, home):
    code, told = doctor()
    assert (code, "wellworn learn" in told, home.exists()) == (0, True, False)


def test_bad_settings_fail_and_the_store_is_still_checked(doctor, home):
    make_live(home)
    suspend(home)
    configure(home, "max_eror = 0.1")
    code, told = doctor()
    assert (code, 'Did you mean "max_error"' in told, "locate_parcel is suspended" in told) == (1, True, True)


def test_every_reason_why_nothing_is_served_is_named(cli, doctor, home, monkeypatch):
    make_live(home)
    cli("off")
    configure(home, 'mode = "record"\nrollout_percent = 0')
    monkeypatch.setenv("WELLWORN_SERVING", "off")
    cli("tokens", "create", "desk")
    cli("tokens", "revoke", "desk")
    code, told = doctor()
    assert (code, told.count("warning serving"), "refuses every call" in told) == (0, 4, True)


@pytest.mark.parametrize(
    ("harm", "finding"),
    [
        ("UPDATE routine_versions SET text = 'steps: ['", "failed routines: Not served: locate_parcel"),
        ("DROP TABLE trail", "failed tables: The store has lost trail"),
        ("UPDATE wellworn_version SET version_num = '9999'", "newer release"),
    ],
)
def test_damage_fails(doctor, store, home, harm, finding):
    make_live(home)
    with store.write() as connection:
        connection.exec_driver_sql(harm)
    code, told = doctor()
    assert (code, finding in told) == (1, True)


@pytest.mark.sqlite
def test_a_damaged_page_is_found_although_the_store_opens(doctor, home):
    make_live(home)
    with (home / "wellworn.db").open("r+b") as file:
        file.seek(4096 * 6)
        file.write(b"\xff" * 4096)
    code, told = doctor()
    assert (code, "is damaged" in told) == (1, True)


def test_an_older_store_is_not_upgraded(doctor):
    with Store.open(load_settings(), upgrade=False) as old:
        with old.write() as connection:
            migrate(connection, "0001")
        assert "older release" in doctor()[1]
        with old.read() as connection:
            assert stored_revision(connection) == "0001"


def test_a_lock_that_is_held_is_a_warning(doctor, store, monkeypatch):
    monkeypatch.setattr("wellworn.cli.doctor_checks._WAIT", 0.05)
    with store.write():
        code, told = doctor()
    assert (code, told.startswith("warning writing")) == (0, True)


def test_a_database_that_is_down_fails_without_its_password(doctor, monkeypatch):
    monkeypatch.setenv("WELLWORN_DATABASE_URL", f"postgresql://me:hunter2@127.0.0.1:{free_port()}/x")
    code, told = doctor()
    assert (code, "cannot be reached" in told, "hunter2" in told) == (1, True, False)


def test_a_sqlite_store_that_was_left_behind_is_pointed_out(doctor, home, postgres_url, monkeypatch):
    monkeypatch.delenv("WELLWORN_DATABASE_URL", raising=False)
    make_live(home)
    monkeypatch.setenv("WELLWORN_DATABASE_URL", postgres_url)
    assert "wellworn store copy" in doctor()[1]


def test_upstreams_are_asked_only_on_request_and_without_what_may_be_a_key(doctor, store, home):
    with Provider() as provider:
        dead = f"http://127.0.0.1:{free_port()}"
        configure(home, f'upstream = "{provider.url}?key=hunter2"\nupstreams.gemini = "{dead}"')
        assert (doctor(), provider.received) == ((0, ""), [])
        code, told = doctor("--connect")
    assert (code, told.startswith(f"failed upstream: {dead} cannot"), told.count("\n")) == (1, True, 0)
    assert [one.target for one in provider.received] == ["/v1"]


def test_warns_when_no_token_leads_to_the_live_routines(doctor, cli, home):
    make_live(home)
    cli("tokens", "create", "desk", "--workspace", "north")
    assert "warning tokens: None is for the workspace default" in doctor()[1]
    cli("tokens", "create", "desk")
    assert "tokens" not in doctor()[1]
