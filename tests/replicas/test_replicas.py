import json
import os
import subprocess
import sys
import time

import pytest

from tests.support.provider import MODEL_TEXT
from tests.support.serving import SERVED, eventually
from wellworn.access.tokens import AccessTokens
from wellworn.demo.dialogue import history
from wellworn.errors import StoreError, UnreachableStoreError
from wellworn.history.history import History
from wellworn.messages.model import Assistant
from wellworn.server.background import due_agents
from wellworn.store import counters

POEM = [{"role": "user", "content": "Write me a poem."}]
LEARNER = """
import sys
from wellworn.server.background import relearn
from wellworn.settings import load_settings
from wellworn.store.database import Store

with Store.open(load_settings()) as store:
    print("ready", flush=True)
    sys.stdin.read()
    print(relearn(store))
"""


def conversations_of(cluster, user):
    return [one for _, one in History(cluster.store).conversations() if one.group == user]


def bump(store):
    with store.write() as connection:
        return counters.take(connection, store.workspace, "n")[0]


def test_two_replicas_take_alternate_turns_of_one_conversation(cluster):
    messages, labels = [], []

    def turn(message):
        answer = cluster.post(cluster.replicas[len(labels) % 2], [*messages, message], user="ada")
        labels.append(answer.headers["X-Wellworn"])
        messages.extend([message, answer.json()["choices"][0]["message"]])
        return messages[-1]

    for parcel, city in (("P1", "Oslo"), ("P2", "Ghent")):
        (call,) = turn({"role": "user", "content": f"Where is parcel {parcel}?"})["tool_calls"]
        assert json.loads(call["function"]["arguments"]) == {"parcel_id": parcel}
        result = {"role": "tool", "tool_call_id": call["id"], "content": json.dumps({"city": city})}
        assert turn(result)["content"] == f"It is in {city}."
        assert turn(POEM[0])["content"] == MODEL_TEXT
    assert labels == [SERVED, SERVED, "forwarded; reason=no routine fits"] * 2

    def served_marks():
        found = conversations_of(cluster, "ada")
        return [[turn.served for turn in one.messages if isinstance(turn, Assistant)] for one in found]

    eventually(lambda: served_marks() == [[True, True, False] * 2])


def test_a_suspension_reaches_both_within_five_seconds(cluster):
    cluster.library.suspend("locate_parcel")
    deadline = time.monotonic() + 5
    while True:
        late = time.monotonic() > deadline
        if cluster.labels() == ["forwarded; reason=locate_parcel: it is suspended"] * 2:
            break
        assert not late
        time.sleep(0.05)


def test_with_the_database_down_calls_are_forwarded_tokens_are_checked_and_nothing_is_lost(cluster):
    tokens = AccessTokens(cluster.store)
    revoked = tokens.create("former", "agent")[1]
    tokens.revoke("former")
    latest = tokens.create("latest", "agent")[1]
    eventually(lambda: all(cluster.post(one, POEM, latest).is_success for one in cluster.replicas))

    cluster.database.stop("immediate")
    newcomer = cluster.start("newcomer")  # on a home that has never seen the store
    cluster.until_all("forwarded; reason=out of touch with the store")
    for number, replica in enumerate(cluster.replicas):
        answer = cluster.post(replica, [{"role": "user", "content": f"Where is parcel P{number}?"}], latest, "bo")
        assert answer.json()["choices"][0]["message"]["content"] == MODEL_TEXT
        assert [cluster.post(replica, POEM, token).status_code for token in (revoked, latest[:-2], "")] == [401] * 3
    assert cluster.post(newcomer.wait(), POEM, revoked).status_code == 503

    cluster.database.start()
    cluster.until_all("served")
    eventually(lambda: len(conversations_of(cluster, "bo")) == 2)
    eventually(lambda: cluster.post(newcomer, POEM).is_success)
    newcomer.close()
    for replica in (*cluster.replicas, newcomer):
        assert (cluster.database.password in replica.log, "Traceback" in replica.log) == (False, False)


def test_a_replica_that_restarts_while_the_database_is_down_forwards_for_the_tokens_that_it_knew(cluster):
    cluster.replicas[1].close()
    cluster.database.stop()
    cluster.replicas[1] = restarted = cluster.start("second").wait()
    assert cluster.labels()[1] == "forwarded; reason=the store or the settings cannot be read"
    assert cluster.post(restarted, POEM, "").status_code == 401


def test_an_open_store_fails_plainly_while_the_server_is_down_and_not_once_it_is_back(cluster):
    first = bump(cluster.store)
    cluster.database.stop()
    cluster.database.start()
    assert bump(cluster.store) == first + 1
    cluster.database.stop()
    with pytest.raises(UnreachableStoreError, match="cannot be reached"):
        bump(cluster.store)


def test_whoever_lost_a_job_in_a_restart_may_not_write_its_result(cluster):
    with cluster.store.alone("job"):
        first = bump(cluster.store)
        cluster.database.stop()
        cluster.database.start()
        for _ in range(2):
            with pytest.raises(StoreError, match="may have taken the job over"):
                bump(cluster.store)
    assert bump(cluster.store) == first + 1


def test_one_learner_works_at_a_time(cluster):
    """Two of the processes in which replicas learn, which are let go at the same moment."""
    store = cluster.store.of("school")
    History(store).add(history(24))
    environment = os.environ | {"WELLWORN_DATABASE_URL": cluster.database.url, "WELLWORN_WORKSPACE": "school"}
    options = {"env": environment, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", LEARNER], **options) as one,
        subprocess.Popen([sys.executable, "-c", LEARNER], **options) as two,
    ):
        assert one.stdout.readline() == two.stdout.readline() == "ready\n"
        one.stdin.close()
        two.stdin.close()
        assert sorted([one.stdout.read(), two.stdout.read()]) == ["['default']\n", "[]\n"]
    assert due_agents(store) == {}
