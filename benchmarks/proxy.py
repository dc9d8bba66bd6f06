"""What `wellworn serve` adds to a forwarded call, and whether it holds many streams, with a local stand-in provider.

One routine is live and recording is on, so each call is read, decided, forwarded and put on disk. Blocks of calls go in
turn to the provider, to Wellworn and, with --litellm, to LiteLLM's proxy. Install that in an environment of its own:

    uv venv /tmp/litellm && uv pip install --python /tmp/litellm/bin/python 'litellm[proxy]'
    python -m benchmarks.proxy --litellm /tmp/litellm/bin/litellm
"""

import argparse
import http.client
import itertools
import json
import os
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from tests.support.provider import Provider, events
from tests.support.serving import NOVEL, asking, make_live

CHAT = "/v1/chat/completions"
KEY = f"sk-{secrets.token_hex(16)}"
HEADERS = {"Content-Type": "application/json", "Authorization": f"Bearer {KEY}"}
WELLWORN = (sys.executable, "-m", "wellworn")
BLOCK = 50
EVENTS_PER_SECOND = 10
LITELLM_DOWNLOADS = ("ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "MODEL_COST_MAP", "POLICY_TEMPLATES")


def short_request(number: int) -> bytes:
    return json.dumps(asking(f"Write me poem number {number}.")).encode()


def long_request(number: int) -> bytes:
    """A prompt, twenty tools and ten rounds of calls. Each request is a new conversation, so all of it is stored."""
    schema = {"type": "object", "properties": {f"field_{n}": {"type": "string"} for n in range(5)}}
    functions = [{"name": f"get_{n}", "description": "Reads a record. " * 10, "parameters": schema} for n in range(20)]
    messages = [{"role": "system", "content": "Be helpful and exact. " * 300}]
    messages += [{"role": "user", "content": f"Write me report number {number}."}]
    for n in range(10):
        call = {"id": f"call_{number}_{n}", "type": "function", "function": {"name": f"get_{n}", "arguments": "{}"}}
        result = json.dumps({f"key_{key}": f"{number} {n} item {key}" for key in range(50)})
        messages += [{"role": "assistant", "tool_calls": [call]}]
        messages += [{"role": "tool", "tool_call_id": call["id"], "content": result}]
    tools = [*NOVEL["tools"], *({"type": "function", "function": function} for function in functions)]
    return json.dumps(NOVEL | {"messages": messages, "tools": tools}).encode()


@contextmanager
def running(*command: str | Path) -> Iterator[tuple[int, int]]:
    """Starts a server, and gives its port and process id once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {"PATH": os.environ["PATH"]} | {f"LITELLM_LOCAL_{name}": "True" for name in LITELLM_DOWNLOADS}
    arguments = [*command, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            else:
                raise SystemExit(f"{command[0]} ended before it listened.")
            yield port, process.pid
        finally:
            process.terminate()


def litellm_settings(folder: Path, upstream: str) -> Path:
    model = {"model": f"openai/{NOVEL['model']}", "api_base": upstream, "api_key": "key"}
    settings = {"model_list": [{"model_name": NOVEL["model"], "litellm_params": model}]}
    file = folder / "litellm.yaml"
    file.write_text(
        json.dumps(settings | {"general_settings": {"master_key": KEY}, "litellm_settings": {"telemetry": False}})
    )
    return file


def connect(port: int) -> closing[http.client.HTTPConnection]:
    return closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60))


def milliseconds(connection: http.client.HTTPConnection, body: bytes, pause: float) -> float:
    time.sleep(pause)
    start = time.perf_counter()
    connection.request("POST", CHAT, body, HEADERS)
    response = connection.getresponse()
    if b"The model says" not in response.read():
        raise SystemExit(f"The call was not forwarded: HTTP {response.status}")
    return 1000 * (time.perf_counter() - start)


def compare(ports: dict[str, int], bodies: list[bytes], pause: float) -> dict[str, float]:
    times: list[list[float]] = [[] for _ in ports]
    for start in range(0, len(bodies), BLOCK):
        for port, taken in zip(ports.values(), times, strict=True):
            with connect(port) as connection:  # A server closes one that lies idle through the others' blocks.
                taken += [milliseconds(connection, body, pause) for body in bodies[start : start + BLOCK]]
            time.sleep(0.3)  # So that what one proxy does after its calls is not charged to the next.
    direct, *proxied = map(statistics.median, times)
    added = {f"{name} adds ms": median - direct for name, median in zip(list(ports)[1:], proxied, strict=True)}
    if len(proxied) > 1:
        added["share of litellm's"] = (proxied[0] - direct) / (proxied[1] - direct)
    return {"bytes": len(bodies[0]), "pause ms": 1000 * pause, "direct ms": direct} | added


def resident_megabytes(process: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process)])) / 1024


def hold_streams(provider: Provider, port: int, process: int, count: int, seconds: int) -> dict[str, object]:
    """A stream is broken unless every byte of it arrives."""
    pieces = events({"content": ("Some words, ça va, 你好. " * seconds)[: seconds * EVENTS_PER_SECOND]})

    def slowly() -> Iterator[bytes]:
        start = time.monotonic()
        for at, piece in enumerate(pieces):
            time.sleep(max(0, start + at / EVENTS_PER_SECOND - time.monotonic()))
            yield piece

    def arrives_whole(number: int) -> bool:
        with suppress(OSError, http.client.HTTPException), connect(port) as connection:
            connection.request("POST", CHAT, json.dumps(asking(f"Tell story {number}.", stream=True)), HEADERS)
            return connection.getresponse().read() == b"".join(pieces)
        return False

    provider.script = lambda handler: handler.send_stream(slowly())
    with ThreadPoolExecutor(count) as pool:
        streams = pool.map(arrives_whole, range(count))
        memory = [round(resident_megabytes(process), 1)]
        for _ in range(6):
            time.sleep(seconds / 6.1)
            memory.append(round(resident_megabytes(process), 1))
        broken = count - sum(streams)
    passed = round(count * sum(map(len, pieces)) / 2**20, 1)
    return {"streams": count, "seconds": seconds, "broken": broken, "passed MB": passed, "resident MB": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--calls", type=int, default=200)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--litellm", metavar="COMMAND", help="the path of the litellm command")
    parser.add_argument("--scrub", action="store_true", help="have Wellworn scrub what it records")
    options = parser.parse_args()
    with Provider() as provider, tempfile.TemporaryDirectory() as folder:
        make_live(home := Path(folder))
        (home / "wellworn.toml").write_text(f"scrub = {json.dumps(options.scrub)}")
        with running(*WELLWORN, "serve", "--home", home, "--upstream", provider.url) as (port, process):
            with ExitStack() as stack:
                ports = {"direct": provider.server_port, "wellworn": port}
                if options.litellm:
                    other = running(options.litellm, "--config", litellm_settings(home, provider.url))
                    ports["litellm"], _ = stack.enter_context(other)
                compare(ports, [short_request(0)] * 20, 0)
                numbers = itertools.count()
                for pause, request in itertools.product((0.02, 0), (short_request, long_request)):
                    figures = compare(ports, [request(next(numbers)) for _ in range(options.calls)], pause)
                    print(json.dumps({name: round(value, 2) for name, value in figures.items()}), flush=True)
            print(json.dumps(hold_streams(provider, port, process, options.streams, options.seconds)), flush=True)
        recorded = subprocess.check_output([*WELLWORN, "export", "--home", home]).count(b"\n")
        print(json.dumps({"conversations sent": 4 * options.calls + options.streams, "recorded": recorded}))


if __name__ == "__main__":
    main()
