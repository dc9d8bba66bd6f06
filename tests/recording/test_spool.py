"""A call that has returned is on disk, and reaches the store exactly once."""

import errno
import os
import stat
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import pytest

from tests.recording.test_recording import observed
from tests.support.databases import every_row
from tests.support.loop import Desk, configure, locating, on_disk
from tests.support.provider import Provider
from tests.support.serving import NOVEL, ROUTINE, FakeLoop, eventually, proxy
from wellworn.deciding.decision import Forwarded
from wellworn.history.history import History
from wellworn.messages.model import Assistant
from wellworn.recording import draining, erasing
from wellworn.recording.draining import Drain
from wellworn.recording.entries import encode
from wellworn.recording.recorder import Recorder
from wellworn.recording.spool import Spool
from wellworn.serving.loop import Loop, read_call
from wellworn.settings import load_settings

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork, and no signals")


def line(user, **changes):
    return encode(read_call(observed(user, **changes), None), None)


def leave(home, *users):
    """As a process that was killed leaves them."""
    spool = Spool(load_settings(home))
    for user in users:
        spool.append(line(user))
    return spool


def users(cli):
    return [one["user"] for one in cli("trail", "-n", "10000", "--json").json()]


@contextmanager
def undrained(monkeypatch):
    """No recorder gets as far as the store."""
    with monkeypatch.context() as patch:
        patch.setattr(Drain, "store_next", lambda *_: None)
        yield


ENDINGS = """
import multiprocessing, os, signal, sys
import httpx2, wellworn
from tests.support.provider import completion

answer = completion({"role": "assistant", "content": "Hello."})
inner = httpx2.Client(transport=httpx2.MockTransport(lambda request: httpx2.Response(200, json=answer)))
client = wellworn.http_client(inner, home=sys.argv[1])

def call(user):
    with wellworn.conversation(user=user):
        request = {"model": "m", "messages": [{"role": "user", "content": user}]}
        client.post("http://127.0.0.1/v1/chat/completions", json=request)

def twenty(name):
    return [f"{name} {number}" for number in range(20)]

with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(call, twenty("pool"))
for name, end in (("exit", lambda: os._exit(0)), ("term", lambda: signal.raise_signal(signal.SIGTERM))):
    if not (child := os.fork()):
        list(map(call, twenty(name)))
        end()
    os.waitpid(child, 0)
list(map(call, twenty("kill")))
signal.raise_signal(signal.SIGKILL)
"""


@posix
def test_no_way_of_ending_a_process_costs_a_call(home, pytestconfig, cli):
    command = [sys.executable, "-c", ENDINGS, home]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=120)
    assert (run.returncode, run.stderr) == (-9, "")
    expected = [f"{name} {number}" for name in ("pool", "exit", "term", "kill") for number in range(20)]
    assert sorted(users(cli)) == sorted(expected)
    assert (len(cli("export").out.splitlines()), Spool(load_settings(home)).names()) == (80, [])


@pytest.mark.parametrize("stream", [False, True])
def test_the_proxy_records_a_call_before_the_caller_has_all_of_it(stream):
    loop = FakeLoop(lambda caller: Forwarded("no routine is live"))
    loop.observe = lambda one: (time.sleep(0.1), loop.observed_calls.append(one))
    with Provider() as provider, proxy(loop, provider.url) as port:
        httpx2.post(f"http://127.0.0.1:{port}/v1/chat/completions", json=NOVEL | {"stream": stream}, trust_env=False)
        assert [one.status for one in loop.observed_calls] == [200]


def test_a_client_that_starts_later_stores_what_was_left_without_making_a_call(home, store):
    leave(home, "ada", "bo")
    with closing(Loop(home)):
        eventually(lambda: History(store).count() == 2)


def test_a_blocks_outcome_finds_its_calls_whichever_process_stored_them(desk, home, monkeypatch, cli):
    caller = replace(observed().caller, scope="a block")
    Spool(load_settings(home)).append(line(None, caller=caller))
    assert users(cli) == [None]
    desk.loop.outcome(caller, False)
    assert [one.success for one in desk.history()] == [False]


def test_the_files_of_several_processes_are_stored_in_the_order_of_their_calls(home, cli, monkeypatch):
    monkeypatch.setattr(draining, "_LINES", 3)
    spools = [Spool(load_settings(home)) for _ in range(3)]
    for number in range(10):
        spools[number % 3].append(line(str(number)))
    assert users(cli) == list("0123456789")


@pytest.mark.parametrize("step", ["remove", "_follow_up"])
def test_a_process_that_dies_after_its_commit_has_no_call_stored_twice(home, store, cli, monkeypatch, step):
    spool = leave(home, "ada", "bo", "cy")
    monkeypatch.setattr(draining, "_LINES", 2 if step == "_follow_up" else 3)
    with monkeypatch.context() as patch, closing(Drain()) as drain:
        patch.setattr(Spool if step == "remove" else Drain, step, lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            drain.store_next(spool, [], 0, store.settings, None)
    assert (bool(spool.names()), users(cli), spool.names()) == (True, ["ada", "bo", "cy"], [])
    assert "spool" not in repr(every_row(store))


@pytest.mark.parametrize("lines", [1, 2])
def test_two_processes_that_read_the_same_lines_store_them_once(home, store, cli, monkeypatch, lines):
    spool = leave(home, "ada", "bo")
    monkeypatch.setattr(draining, "_LINES", lines)
    monkeypatch.setattr(Spool, "turn", contextmanager(lambda self: (yield True)))  # as on a disk without locks
    with closing(Drain()) as slow, closing(Drain()) as quick:
        read = slow._entries
        slow._entries = lambda *given: (quick.store_next(spool, [], 0, store.settings, None), read(*given))[1]
        assert slow.store_next(spool, [], 0, store.settings, None) is None
    assert users(cli) == ["ada", "bo"]


def test_no_line_is_lost_between_writers_and_one_who_seals_their_files(home):
    spools, taken = [Spool(load_settings(home)) for _ in range(2)], []

    def write(spool, name):
        for number in range(400):
            spool.append(b"%d %d\n" % (name, number))

    writers = [threading.Thread(target=write, args=(spools[name % 2], name)) for name in range(4)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers) or spools[0].names():
        for name in filter(spools[0].seal, spools[0].names()):
            taken += spools[0].lines(name)
            spools[0].remove(name)
    assert len(taken) == len(set(taken)) == 1600


def test_damage_costs_only_the_line_that_it_is_in(home, cli):
    spool = leave(home, "ada")
    spool.append(line("bo")[:60] + b"\0\xff\n")
    spool.append(line("cy", status=2**70))  # No database holds that.
    spool.append(line("di"))
    spool.append(line("ed")[:-9])  # Its process was killed before the call returned.
    assert (users(cli), cli("report", "--json").json()["unrecorded"], spool.names()) == (["ada", "di"], 2, [])


def test_calls_wait_on_disk_while_the_store_is_damaged_and_are_stored_once_it_is_mended(home, cli, monkeypatch):
    monkeypatch.delenv("WELLWORN_DATABASE_URL", raising=False)
    home.mkdir(exist_ok=True)
    (home / "wellworn.db").write_text("This is not a database, however long one looks at it.")
    with closing(Loop(home)) as loop:
        loop.observe(observed("ada"))
        assert (loop.flush(), loop.waiting_bytes > 0) == (False, True)
    (home / "wellworn.db").unlink()
    assert users(cli) == ["ada"]


def test_past_the_limits_of_the_spool_and_of_memory_calls_are_dropped_and_counted(store, cli, caplog, monkeypatch):
    monkeypatch.setattr("wellworn.recording.spool._FILE_BYTES", 1)
    size, routines = len(line("user 0")), SimpleNamespace(settings=store.settings, current=lambda: None)
    with closing(Recorder(routines, most_bytes=2.5 * size, most_held=2.5 * size)) as recorder, undrained(monkeypatch):
        for number in range(10):
            recorder.put(lambda user=f"user {number}": read_call(observed(user), None))
    assert (users(cli), cli("report", "--json").json()["unrecorded"]) == ([f"user {n}" for n in range(5)], 5)
    assert [caplog.text.count(words) for words in ("wait in memory", "left calls unrecorded")] == [1, 1]


def test_the_spool_leaves_the_store_room_on_the_disk(home, monkeypatch):
    spool = leave(home, "ada")
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=spool.size()))
    with pytest.raises(OSError, match="no room"):
        leave(home, "bo")


@pytest.mark.parametrize("written", [None, 30])
def test_a_full_disk_fails_no_call_and_loses_none(desk, monkeypatch, caplog, written):
    write = os.write

    def full(file, data):
        if written is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, data[:written])

    with monkeypatch.context() as patch:
        patch.setattr("os.write", full)
        assert len(desk.talk("Hello", "Good day")) == 2
    assert (len(desk.trail()), desk.loop.dropped, caplog.text.count("No space left on device")) == (2, 0, 1)


@pytest.mark.parametrize("from_the_start", [True, False])
def test_no_personal_value_is_ever_written_to_the_spool(home, monkeypatch, from_the_start):
    configure(home, "scrub = true" * from_the_start)
    with closing(Desk(home)) as desk:
        with undrained(monkeypatch):
            desk.configure("scrub = true")
            desk.talk("I am ada@example.com", "Ring (415) 555-0132", user="ada@example.com")
            desk.loop.outcome(replace(observed().caller, user="ada@example.com"), True)
            waiting = on_disk(home)
        assert b"Ring (" in waiting or not from_the_start
        assert (b"ada@example" in waiting, b"555-0132" in waiting) == (False, False)
        (conversation,) = desk.history()
    assert (conversation.messages[0].text, conversation.success) == (f"I am {conversation.group}", True)


def test_calls_that_waited_from_before_scrubbing_was_turned_on_are_scrubbed_too(home, cli):
    leave(home, "ada@example.com")
    configure(home, "scrub = true")
    assert len(users(cli)) == 1
    assert b"ada@example" not in on_disk(home)


def test_an_erased_user_leaves_the_spool_at_once_and_the_others_stay(home, store, cli):
    spool = leave(home, "Zoë Q", "bo", "Zoë Q", "Zoë Q2")
    spool.append(line("Zoë Q")[:-9])
    assert erasing.forget(store, "Zoë Q").wiped
    assert on_disk(home).count(b"Zo\\u00eb Q") == 1
    assert (users(cli), cli("report", "--json").json()["unrecorded"]) == (["bo", "Zoë Q2"], 0)


def test_an_erased_users_calls_on_another_machine_are_never_stored_and_later_ones_are(home, store, cli):
    elsewhere = line("ada lovelace", status=500)
    erasing.forget(store, "ada lovelace")
    assert b"lovelace" not in on_disk(home)
    leave(home, "ada lovelace").append(elsewhere)
    assert [one["status"] for one in cli("trail", "--json").json()] == [200]


def test_a_conversation_whose_next_call_still_waits_does_not_count_as_idle(desk, home, cli, monkeypatch):
    """The routine would have read at once. The model asks first and then reads, and both calls wait for an hour."""
    desk.install(ROUTINE)
    desk.configure("spot_check_share = 1")
    clock = SimpleNamespace(time=lambda: time.time() - 3600, monotonic=time.monotonic)
    desk.model = lambda messages: locating(messages) if len(messages) > 1 else Assistant("Sure?")
    monkeypatch.setattr(draining, "_LINES", 1)
    with undrained(monkeypatch), monkeypatch.context() as patch:
        patch.setattr("wellworn.serving.gateway.time", clock)
        desk.talk("Where is parcel P1?", "Yes, P1")
    desk.settle()
    (routine,) = cli("report", "--json").json()["routines"]
    assert (routine["agreed"], routine["disagreed"]) == (1, 0)


def test_each_database_and_workspace_has_its_own_spool_whatever_the_password(home):
    def folder(url, workspace="default"):
        return Spool(replace(load_settings(home), database_url=url, workspace=workspace)).folder

    one = folder("postgresql://me:old@db/one")
    assert one == folder("postgresql://me:new@db/one")
    assert one not in (folder("postgresql://me:old@db/two"), folder("postgresql://me:old@db/one", "other"))


@posix
def test_only_its_owner_can_read_the_spool_and_git_ignores_it(home):
    folder = leave(home, "ada").folder
    (file,) = folder.glob("*.open")
    assert [stat.S_IMODE(one.stat().st_mode) for one in (home, folder, file)] == [0o700, 0o700, 0o600]
    assert (folder / ".gitignore").read_text() == "*\n"


@posix
@pytest.mark.sqlite
def test_users_who_share_the_database_share_the_spool(home, store):
    (home / "wellworn.db").chmod(0o660)
    folder = leave(home, "ada").folder
    assert [stat.S_IMODE(one.stat().st_mode) for one in (folder, *folder.glob("*.open"))] == [0o770, 0o660]
