"""A parcel desk with one live routine, and a proxy in a thread."""

import threading
import time
from contextlib import contextmanager
from pathlib import Path

from wellworn.library.library import Library
from wellworn.server.app import create_app
from wellworn.server.listening import create_server, listen
from wellworn.server.upstreams import Upstreams
from wellworn.settings import Settings, load_settings
from wellworn.store.database import Store

ROUTINE = """\
routine: locate_parcel
when:
  requests: ["where is parcel {parcel_id}"]
inputs:
  parcel_id: {from: request}
steps:
  - get_parcel:
      parcel_id: ${inputs.parcel_id}
      output: parcel
  - say: It is in ${parcel.city}.
"""
SERVED = "served; routine=locate_parcel"
SCHEMA = {
    "type": "object",
    "properties": {"parcel_id": {"type": "string"}},
    "required": ["parcel_id"],
    "additionalProperties": False,
}
TOOLS = [{"type": "function", "function": {"name": "get_parcel", "parameters": SCHEMA, "strict": True}}]


def asking(text, **parameters):
    return {"model": "some-model", "messages": [{"role": "user", "content": text}], "tools": TOOLS, **parameters}


KNOWN = asking("Where is parcel P17?")
NOVEL = asking("Write me a poem about string.")


def make_live(home, agent="default"):
    with Store.open(load_settings(home)) as store:
        library = Library(store, agent)
        library.add(ROUTINE, "parcel.yaml")
        library.promote("locate_parcel")


def suspend(home):
    with Store.open(load_settings(home)) as store:
        Library(store).suspend("locate_parcel")


class FakeLoop:
    """Decides as `decider_for` does, and keeps in lists whatever it is told."""

    def __init__(self, decider_for, *, records=True, chained=False):
        self.decider_for = decider_for
        self.reset(records=records, chained=chained)

    def reset(self, *, records=True, chained=False):
        self.records, self.observed_calls, self.outcomes, self.kept = records, [], [], {}
        self.who_names = {}
        self.chain(chained)

    def chain(self, on):
        self.settings = Settings(Path(), "", chained_responses=on)

    def names_stored(self, agent):
        return self.who_names.get(agent)

    def recording(self, caller):
        return self.records

    def observe(self, observed):
        self.observed_calls.append(observed)

    def outcome(self, caller, success):
        self.outcomes.append((caller, success))

    def keep_turn(self, id, data):
        self.kept[id] = data

    def kept_turn(self, id):
        return self.kept.get(id)


@contextmanager
def proxy(loop, upstream_url=None, **named):
    """Runs the proxy, and gives its port."""
    server = create_server(create_app(loop, Upstreams(upstream_url, named)))
    with listen("127.0.0.1", 0) as listener:
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started)
            yield port
        finally:
            server.should_exit = True
            thread.join()


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.005)
