import subprocess
import sys
import time
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest

from tests.support.serving import TOOLS, eventually, make_live, suspend
from wellworn.deciding.decision import Forwarded
from wellworn.messages.model import Conversation, User
from wellworn.providers.chat_messages import read_tools
from wellworn.serving.calls import Caller
from wellworn.serving.refresh import LiveRoutines

ASKED = Conversation((User("Where is parcel P17?"),), read_tools(TOOLS))


@pytest.fixture
def start(home):
    with ExitStack() as stack:

        def started(**options):
            routines = stack.enter_context(closing(LiveRoutines(home, poll_every=0.01, **options)))
            routines.wait()
            return routines

        yield started


def outcome(routines, agent="default"):
    loaded = routines.usable()
    decider = loaded if isinstance(loaded, Forwarded) else loaded.gate(Caller(agent), checked=False)
    verdict = decider if isinstance(decider, Forwarded) else decider.decide(ASKED)
    return verdict.reason if isinstance(verdict, Forwarded) else "served"


def test_the_first_call_is_served_for_the_routines_own_agent_alone(home, start):
    make_live(home, agent="desk")
    routines = start()
    assert (outcome(routines, "desk"), outcome(routines)) == ("served", "no routine is live")


def test_a_store_that_appears_is_found_and_its_absence_was_logged_once(home, start, caplog):
    caplog.set_level("INFO", "wellworn")
    routines = start()
    time.sleep(0.1)
    assert (outcome(routines), len(caplog.records)) == ("there is no store", 1)
    make_live(home)
    eventually(lambda: outcome(routines) == "served")


@pytest.mark.sqlite
def test_a_store_that_is_still_being_made_is_nothing_to_warn_of(home, start, caplog):
    home.mkdir()
    (home / "wellworn.db").touch()
    assert (outcome(start()), caplog.records) == ("there is no store", [])


def test_a_suspended_routine_stops_without_a_restart(home, start):
    make_live(home)
    routines = start()
    suspend(home)
    eventually(lambda: outcome(routines) == "locate_parcel: it is suspended")


def test_an_unchanged_store_is_not_loaded_again_and_does_not_expire(home, start):
    make_live(home)
    routines = start(max_age=0.2)
    first = routines.current().deciders["default"]
    time.sleep(0.3)
    eventually(lambda: routines.current().deciders["default"] is first)


def test_settings_are_followed_through_a_mistake_and_its_repair(home, start):
    make_live(home)
    (home / "wellworn.toml").write_text("tool = 1")
    routines = start()
    assert outcome(routines) == "the store or the settings cannot be read"
    (home / "wellworn.toml").write_text("")
    eventually(lambda: outcome(routines) == "served")
    assert not routines.current().deciders["default"].decide(ASKED).writes
    before = routines.current().deciders["default"]
    (home / "wellworn.toml").write_text('tools.writes = ["get_*"]')
    eventually(lambda: routines.current().deciders["default"] is not before)
    verdict = routines.current().deciders["default"].decide(ASKED)
    assert isinstance(verdict, Forwarded) or verdict.writes


@pytest.mark.sqlite
def test_a_short_outage_changes_nothing(home, start, caplog):
    make_live(home)
    routines = start()
    home.rename(home.with_name("away"))
    eventually(lambda: caplog.records)
    assert outcome(routines) == "served"


@pytest.mark.sqlite
def test_a_long_outage_forwards_until_the_store_is_back(home, start):
    make_live(home)
    routines = start(max_age=0.2)
    away = home.rename(home.with_name("away"))
    eventually(lambda: outcome(routines) == "out of touch with the store")
    away.rename(home)
    eventually(lambda: outcome(routines) == "served")


def test_frozen_routines_neither_change_nor_expire(home, start):
    make_live(home)
    routines = start(frozen=True, max_age=0.01)
    suspend(home)
    time.sleep(0.1)
    home.rename(home.with_name("gone"))  # In one step, since the poll makes files in it.
    assert outcome(routines) == "served"


def test_a_broken_routine_is_logged_once_and_the_others_serve(home, store, start, caplog):
    make_live(home)
    make_live(home, agent="desk")
    with store.write() as connection:
        connection.exec_driver_sql("UPDATE routine_versions SET text = 'steps: [' WHERE agent = 'desk'")
    routines = start()
    assert (outcome(routines), outcome(routines, "desk")) == ("served", "no routine is live")
    suspend(home)
    eventually(lambda: outcome(routines) == "locate_parcel: it is suspended")
    assert ["locate_parcel" in record.getMessage() for record in caplog.records] == [True]


@pytest.mark.sqlite
def test_nothing_heavy_is_imported_while_there_is_no_store(home):
    program = (
        "import pathlib, sys, wellworn.integrations.wrap as wrap; wrap.shared_loop(pathlib.Path(sys.argv[1]));"
        "print({'sqlalchemy', 'jsonschema', 'openai', 'httpx2', 'aiohttp'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", program, home], capture_output=True, text=True).stdout == "set()\n"


FORKING = """
import os, sys
from pathlib import Path
from tests.support.serving import eventually, suspend
from wellworn.serving.refresh import LiveRoutines

home = Path(sys.argv[1])
routines = LiveRoutines(home, poll_every=0.001)
routines.wait()
assert routines.current().deciders
children = []
while len(children) < 3 and (child := os.fork()):
    children.append(child)
if child:
    suspend(home)
eventually(lambda: not routines.current().standings)
if not child:
    os._exit(0)
assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0]
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
@pytest.mark.slow
def test_forked_children_and_their_parent_all_go_on_following_the_store(home, pytestconfig):
    make_live(home)
    command = [sys.executable, "-c", FORKING, home]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stderr


def test_the_log_of_an_empty_database_holds_no_password(home, postgres_url, monkeypatch, caplog):
    monkeypatch.setenv("WELLWORN_DATABASE_URL", postgres_url)
    with caplog.at_level("INFO", "wellworn"), closing(LiveRoutines(home)):
        eventually(lambda: "There is no store" in caplog.text)
    assert urlsplit(postgres_url).password not in caplog.text
