"""A parcel desk whose agent talks through the real OpenAI SDK to a model that is a plain function."""

import json
import re
import secrets
from contextlib import contextmanager

import httpx2
import openai

import wellworn
from tests.support.databases import every_row
from tests.support.serving import TOOLS
from wellworn.history.history import History
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, Call, Result, User
from wellworn.providers.chat_messages import read_messages, write_message
from wellworn.recording import trail
from wellworn.serving.loop import shared_loop
from wellworn.settings import SQLITE, load_settings
from wellworn.store.database import Store

KEY = "sk-not-for-the-store"
USAGE = {"prompt_tokens": 1000, "completion_tokens": 20, "total_tokens": 1020}
CITIES = ("Ghent", "Oslo", "Porto", "Turin", "Brno")


def calling(name, **arguments):
    return Assistant(calls=(Call(f"call_{secrets.token_hex(6)}", name, arguments),))


def locating(messages):
    """Does what the routine `locate_parcel` does."""
    last = messages[-1]
    if isinstance(last, Result):
        return Assistant(f"It is in {json.loads(last.text)['city']}.")
    found = re.search(r"P\d+", last.text)
    return calling("get_parcel", parcel_id=found[0]) if found else Assistant("How can I help?")


def refusing(messages):
    """Looks the parcel up as before, and then keeps its whereabouts to itself."""
    if isinstance(messages[-1], Result):
        return Assistant("Locations are confidential from now on. Could you ring our depot?")
    return locating(messages)


class Desk:
    def __init__(self, home, **options):
        self.home, self.model, self.usage = home, locating, USAGE
        self.loop = shared_loop(home)
        inner = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        plain = openai.OpenAI(api_key=KEY, base_url="http://127.0.0.1/v1", http_client=inner, max_retries=0)
        self.client = wellworn.wrap(plain, home=home, **options)

    def _answer(self, request):
        turn = self.model(read_messages(json.loads(request.content)["messages"]))
        if turn is None:
            return httpx2.Response(500, json={"error": {"message": "down"}})
        choice = {"index": 0, "message": write_message(turn), "finish_reason": "tool_calls" if turn.calls else "stop"}
        return httpx2.Response(200, json={"id": "c", "model": "gpt-4o", "choices": [choice], "usage": self.usage})

    def turn(self, messages, tools=TOOLS, model="gpt-4o"):
        """One call. Returns the message, and how it came about."""
        raw = self.client.chat.completions.with_raw_response.create(model=model, messages=messages, tools=tools)
        return raw.parse().choices[0].message.model_dump(exclude_none=True), raw.headers["X-Wellworn"]

    def talk(self, *said, prompt=None, user=None, **options):
        """A whole conversation. Returns how each turn came about: "served", or the reason why it was not."""
        messages, labels = [{"role": "system", "content": prompt}] if prompt is not None else [], []
        with wellworn.conversation(user=user):
            for text in said:
                messages.append({"role": "user", "content": text})
                while messages[-1]["role"] != "assistant":
                    turn, label = self.turn(messages, **options)
                    labels.append("served" if label.startswith("served") else label.partition("reason=")[2])
                    messages += [turn, *map(_result, turn.get("tool_calls", ()))]
        return labels

    def locate(self, number, **options):
        labels = self.talk(f"Where is parcel P{number}?", **options)
        self.settle()
        return labels

    def settle(self):
        assert self.loop.flush(30)

    def configure(self, text):
        configure(self.home, text)
        self.loop.refresh()

    @contextmanager
    def store(self):
        self.settle()
        with Store.open(load_settings(self.home)) as store:
            yield store
        self.loop.refresh()

    def history(self):
        with self.store() as store:
            return [conversation for _, conversation in History(store).conversations()]

    def trail(self):
        with self.store() as store:
            return [line for _, line in trail.read(store, None, 10_000)]

    def routine(self, name="locate_parcel"):
        with self.store() as store:
            return Library(store).get(name)

    def install(self, text, to="live"):
        with self.store() as store:
            library = Library(store)
            library.promote(library.add(text, "routine.yaml").name, to)

    def close(self):
        self.client.close()
        self.loop.close()


def configure(home, text):
    home.mkdir(exist_ok=True)
    draft = home / "draft.toml"
    draft.write_text(text)
    draft.replace(home / "wellworn.toml")


def said(conversation):
    return [message.text for message in conversation.messages if isinstance(message, User)]


def on_disk(home):
    """Every byte in the home. A PostgreSQL server's files are out of reach, so its rows stand in for them."""
    files = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    settings = load_settings(home)
    if settings.database_url.startswith(SQLITE):
        return files
    with Store.open(settings) as store:
        return files + repr(every_row(store)).encode()


def _result(call):
    city = CITIES[sum(call["function"]["arguments"].encode()) % len(CITIES)]
    result = {"ok": True} if call["function"]["name"] == "hold_parcel" else {"city": city}
    return {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)}
