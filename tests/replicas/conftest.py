"""Two replicas of `wellworn serve` that share nothing but a PostgreSQL server, which the tests may stop."""

import json
from contextlib import ExitStack, closing

import httpx2
import pytest

from tests.support.cluster import Database, Replica, postgres_programs
from tests.support.databases import missing
from tests.support.provider import Provider
from tests.support.serving import KNOWN, ROUTINE, TOOLS, eventually
from wellworn.access.tokens import AccessTokens
from wellworn.library.library import Library
from wellworn.settings import Settings
from wellworn.store.database import Store

SETTINGS = "spot_check_share = 0\nrelearn_seconds = 0"
# The command line, with the minute for which a replica goes on serving without its store cut to three seconds.
HASTY = (
    "-c",
    "from wellworn.serving.refresh import LiveRoutines; LiveRoutines.__init__.__kwdefaults__['max_age'] = 3;"
    "from wellworn.cli import main; main()",
)


class Cluster:
    def __init__(self, folder, programs, stack):
        self.folder, self._stack = folder, stack
        self.database = stack.enter_context(Database(programs))
        self.provider = stack.enter_context(Provider())
        self.http = stack.enter_context(httpx2.Client(timeout=20, trust_env=False))
        self.store = Store.open(Settings(folder, self.database.url))
        self.library = Library(self.store)
        self.library.promote(self.library.add(ROUTINE, "parcel.yaml").name)
        self.token = AccessTokens(self.store).create("desk", "agent")[1]
        self.replicas = [self.start("first"), self.start("second")]
        for replica in self.replicas:
            replica.wait()
        # On a busy machine a replica answers before it has read the tokens.
        eventually(lambda: all(self.post(replica, KNOWN["messages"]).is_success for replica in self.replicas))

    def start(self, name):
        replica = Replica(self.folder / name, self.database.url, self.provider.url, SETTINGS, program=HASTY)
        return self._stack.enter_context(closing(replica))

    def post(self, replica, messages, token=None, user=None):
        headers = {"X-Wellworn-Token": self.token if token is None else token, "X-Wellworn-User": user}
        return self.http.post(
            f"{replica.url}/v1/chat/completions",
            content=json.dumps({"model": "some-model", "messages": messages, "tools": TOOLS}),
            headers={"Content-Type": "application/json"} | {name: value for name, value in headers.items() if value},
        )

    def labels(self):
        """How each replica answers a request that the routine knows."""
        asked = KNOWN["messages"]
        return [self.post(replica, asked).raise_for_status().headers["X-Wellworn"] for replica in self.replicas]

    def until_all(self, label):
        eventually(lambda: all(one.startswith(label) for one in self.labels()))


@pytest.fixture(scope="module")
def _running_cluster(slow, tmp_path_factory):
    programs = postgres_programs() or missing("PostgreSQL's programs were not found: source .ci/setup/postgres.sh")
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), programs, stack)


@pytest.fixture
def cluster(_running_cluster):
    _running_cluster.database.start()
    if _running_cluster.library.get("locate_parcel").state != "live":
        _running_cluster.library.promote("locate_parcel")
    _running_cluster.until_all("served")
    return _running_cluster
