"""The agent's loop: a customer speaks, a model takes its turn, and the business performs the calls."""

import json
import threading
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer
from typing import Self, TypeAlias

from wellworn.demo.agent import scripted_turn
from wellworn.demo.business import INSTRUCTIONS, TOOLS, ToolLibrary
from wellworn.demo.customers import SimulatedMember, customers
from wellworn.errors import WellwornError
from wellworn.messages.model import Assistant, Conversation, JsonObject, Message, System, User
from wellworn.providers.chat_messages import read_messages, write_message
from wellworn.providers.fields import WireError

Model: TypeAlias = Callable[[Sequence[Message]], Assistant]

MODEL = "scripted"
_MOST_TURNS = 40


def converse(customer: SimulatedMember, business: ToolLibrary, model: Model = scripted_turn) -> Conversation:
    """One whole conversation, which may change `business`."""
    messages: list[Message] = [System(INSTRUCTIONS)]
    turn = Assistant()
    for _ in range(_MOST_TURNS):
        if turn.calls:
            messages += map(business.perform, turn.calls)
        elif said := customer.say(messages):
            messages.append(User(said))
        else:
            return Conversation(tuple(messages), TOOLS, group=customer.member.member_id, model=MODEL)
        turn = model(messages)
        messages.append(turn)
    raise WellwornError(f"The conversation with {customer.member.email} had not ended after {_MOST_TURNS} turns.")


def history(count: int, seed: int = 0) -> list[Conversation]:
    """The conversations of `customers(count, seed)` with the scripted agent."""
    people = customers(count, seed)
    business = ToolLibrary(customer.member for customer in people)
    return [converse(customer, business) for customer in people]


class ScriptedServer(TCPServer):
    """Listens at `url` inside a `with` statement. It answers one request at a time, and does not stream."""

    def __init__(self) -> None:
        try:
            # Not an HTTPServer, which looks up its own name and can wait a long time for that when offline.
            super().__init__(("127.0.0.1", 0), _Handler)
        except OSError as error:
            raise WellwornError(f"The scripted model cannot listen on 127.0.0.1: {error.strerror}.") from error
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"
        self.calls = 0
        """The model calls that it has answered."""

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), name="wellworn-demo-model", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


def completion(turn: Assistant, number: int) -> JsonObject:
    choice = {"index": 0, "message": write_message(turn), "finish_reason": "tool_calls" if turn.calls else "stop"}
    return {"id": f"chatcmpl-{number}", "object": "chat.completion", "created": 0, "model": MODEL, "choices": [choice]}


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer
    timeout = 10

    def do_POST(self) -> None:
        try:
            request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            if not self.path.endswith("/chat/completions") or request.get("stream"):
                raise ValueError("only Chat Completions is scripted, and not as a stream")
            turn = scripted_turn(read_messages(request.get("messages")))
        except (ValueError, LookupError, AttributeError, WireError) as error:
            return self._send(400, {"error": {"message": f"The scripted model cannot answer: {error}."}})
        self.server.calls += 1
        return self._send(200, completion(turn, self.server.calls))

    def log_message(self, format: str, *args: object) -> None:
        """Requests are counted, not logged."""

    def _send(self, status: int, body: JsonObject) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
