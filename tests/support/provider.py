"""A stand-in for every provider on loopback. It refuses the histories that they refuse, and keeps what it was sent."""

import json
import socket
import threading
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import zstandard

from tests.support.provider_apis import RefusedError, api_for

USAGE = {"prompt_tokens": 31, "completion_tokens": 7, "total_tokens": 38, "cost": 0.002}
MODEL_TEXT = "The model says: ça va, 你好."


class Received(NamedTuple):
    method: str
    target: str
    headers: Message
    body: bytes


class Provider(ThreadingHTTPServer):
    """Use it in a `with` statement.

    It answers with `reply`: a chat message, or a function from the request's JSON to one. To answer in any other way,
    set `script` to a function of the `Handler`, whose `received` has been read by then.
    """

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reset()

    def reset(self):
        self.received = []
        self.reply = {"role": "assistant", "content": MODEL_TEXT}
        self.script = None
        self.stored = {}
        self.piece_size = None
        self.body_started = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def answer(self):
        self.received = Received(self.command, self.requestline.split()[1], self.headers, self._read_body())
        self.server.received.append(self.received)
        (self.server.script or Handler.complete)(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer  # noqa: N815

    def complete(self):
        """What the provider would do."""
        if self.command == "POST" and (api := api_for(self.path)):
            return self.complete_as(api)
        if self.command != "POST" or not self.path.partition("?")[0].endswith("/chat/completions"):
            return self.send_json({"object": "list", "data": []})
        try:
            request = json.loads(self.received.body)
            fault = history_fault(request["messages"])
        except (ValueError, LookupError, TypeError, RecursionError):
            fault = "The body is not a request."
        if fault:
            return self.send_json({"error": {"message": fault, "type": "invalid_request_error"}}, 400)
        reply = self.server.reply(request) if callable(self.server.reply) else self.server.reply
        if not request.get("stream"):
            return self.send_json(completion(reply))
        return self.send_stream(events(reply, usage=(request.get("stream_options") or {}).get("include_usage")))

    def complete_as(self, api):
        body = self.received.body
        request = json.loads(zstandard.decompress(body) if self.headers["Content-Encoding"] == "zstd" else body)
        reply = self.server.reply(request) if callable(self.server.reply) else self.server.reply
        try:
            answer = api(self.path, request, reply, self.server.stored)
        except RefusedError as refusal:
            return self.send_json({"error": {"message": str(refusal), "code": 400, "type": "invalid_request"}}, 400)
        return self.send_json(answer) if isinstance(answer, dict) else self.send_stream(*answer)

    def send_json(self, value, status=200, headers=()):
        self.send_bytes(json.dumps(value).encode(), status, [("Content-Type", "application/json"), *headers])

    def send_bytes(self, body, status=200, headers=()):
        self.send_head(status, [*headers, ("Content-Length", str(len(body)))])
        if self.command != "HEAD":
            self.wfile.write(body)

    def send_stream(self, pieces, content_type="text/event-stream"):
        self.send_head(200, [("Content-Type", content_type), ("Transfer-Encoding", "chunked")])
        if size := self.server.piece_size:
            whole = b"".join(pieces)
            pieces = (whole[at : at + size] for at in range(0, len(whole), size))
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def hang_up(self):
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)

    def sees_hang_up(self):
        """Whether the caller closes the connection within a few seconds."""
        self.close_connection = True
        self.connection.settimeout(5)
        try:
            return self.connection.recv(1) == b""
        except OSError as error:
            return isinstance(error, ConnectionError)

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = bytearray()
        while line := self.rfile.readline():
            size = int(line, 16)
            body += self.rfile.read(size + 2)[:-2]
            self.server.body_started.set()
            if not size:
                return bytes(body)
        raise ConnectionError

    def log_message(self, *_):
        pass


def history_fault(messages):
    """The rule of OpenAI's on tool calls that these messages break, if any."""
    awaited = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in awaited:
                return "A tool message must answer a call in the message before it."
            awaited.remove(message["tool_call_id"])
            continue
        if awaited:
            break
        calls = message.get("tool_calls")
        if calls == [] or (calls is None and message.get("content") is None):
            return "A message needs content or at least one tool call."
        awaited = [call["id"] for call in calls or ()]
        if any(not 0 < len(call_id) <= 40 for call_id in awaited) or len(set(awaited)) < len(awaited):
            return "Tool call ids must be unique, and at most 40 characters long."
        if any(not isinstance(call["function"]["arguments"], str) for call in calls or ()):
            return "A call's arguments must be a string."
    return "Each tool call must be followed by a tool message." if awaited else None


def completion(reply):
    choice = {"index": 0, "message": reply, "finish_reason": _finish(reply)}
    return _head("chat.completion") | {"choices": [choice], "usage": USAGE}


def events(reply, usage=False):
    """The reply as a list of server-sent events."""
    deltas = [{"role": "assistant"}, *({"content": letter} for letter in reply.get("content") or "")]
    deltas += [{"tool_calls": [call | {"index": at}]} for at, call in enumerate(reply.get("tool_calls", ()))]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": _finish(reply)}]})
    if usage:
        chunks.append({"choices": [], "usage": USAGE})
    lines = [json.dumps(_head("chat.completion.chunk") | chunk, ensure_ascii=False) for chunk in chunks]
    return [f"data: {line}\n\n".encode() for line in [*lines, "[DONE]"]]


def _head(kind):
    return {"id": "chatcmpl-standin", "object": kind, "created": 1, "model": "stand-in", "provider": "Stand-in"}


def _finish(reply):
    return "tool_calls" if reply.get("tool_calls") else "stop"
