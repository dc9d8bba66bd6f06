"""Whether two replicas on PostgreSQL hold a steady load through the loss of one and a restart of the database.

    source .ci/setup/postgres.sh    # or have `initdb` on the PATH
    python -m benchmarks.replicas

It starts a database, two replicas and a stand-in provider of its own, all on loopback. Calls go out on a schedule,
whether or not earlier ones were answered, each with a token, and recording and spot checks are on. A conversation has
two turns that a routine knows and one for the model, and goes to the other replica at each. Every answer is checked.

At a fifth of the time one replica is killed, and the balancer hears of it at once. At two fifths a new one starts on
its home. At three fifths the database is stopped as in a crash, for --outage seconds. No call is sent twice. The exit
status is 1 if an answer was wrong, a call failed that was not in flight on the lost replica, or one that was answered
is not stored once.
"""

import argparse
import asyncio
import json
import resource
import sys
import tempfile
import time
from collections import Counter, deque
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import func, select

from tests.support.cluster import Database, Replica, postgres_programs
from tests.support.provider import completion
from tests.support.serving import ROUTINE, TOOLS
from wellworn.access.tokens import AccessTokens
from wellworn.library.library import Library
from wellworn.recording.spool import Spool
from wellworn.settings import Settings
from wellworn.store.database import Store
from wellworn.store.tables import trail

CITIES = ("Ghent", "Oslo", "Porto", "Turin", "Brno")
PROMPT = {"role": "system", "content": "You answer questions about parcels. Be brief and exact. " * 10}
TIMEOUT = 10.0
MOST_IN_FLIGHT = 400
FRESH = 2.0
"""Seconds for which an idle connection is used again. A server closes older ones, perhaps just as a call goes out."""


def right_answer(messages: list[dict]) -> dict:
    """What the agent says next. The stand-in provider says this, and so must a routine."""
    last = messages[-1]["content"]
    if messages[-1]["role"] == "tool":
        return {"role": "assistant", "content": f"It is in {json.loads(last)['city']}."}
    if last.startswith("Where"):
        parcel = last.split()[-1].rstrip("?")
        function = {"name": "get_parcel", "arguments": json.dumps({"parcel_id": parcel})}
        return {"role": "assistant", "tool_calls": [{"id": f"call_{parcel}", "type": "function", "function": function}]}
    return {"role": "assistant", "content": f"An ode, since you said: {last}"}


def meaning(message: dict) -> tuple:
    functions = (call["function"] for call in message.get("tool_calls") or ())
    return message.get("content") or "", [(one["name"], json.loads(one["arguments"])) for one in functions]


async def read_message(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    """Just enough HTTP for both ends, since a full client would cost as much as the proxy that it measures."""
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if length := head.partition(b"\r\ncontent-length:")[2]:
        return head, await reader.readexactly(int(length.partition(b"\r\n")[0]))
    body = b""
    while size := int(await reader.readline(), 16):
        body += (await reader.readexactly(size + 2))[:-2]
    await reader.readline()
    return head, body


@dataclass
class Target:
    replica: Replica
    lost: bool = False
    idle: list[tuple[float, asyncio.StreamReader, asyncio.StreamWriter]] = field(default_factory=list)

    async def call(self, token: str, user: str, messages: list[dict]) -> tuple[bytes, bytes]:
        while self.idle and time.monotonic() - self.idle[0][0] > FRESH:
            self.idle.pop(0)[2].close()
        port = int(self.replica.url.rpartition(":")[2])
        reader, writer = self.idle.pop()[1:] if self.idle else await asyncio.open_connection("127.0.0.1", port)
        body = json.dumps({"model": "some-model", "messages": messages, "tools": TOOLS}).encode()
        writer.write(
            f"POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer key\r\n"
            f"X-Wellworn-Token: {token}\r\nX-Wellworn-User: {user}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n".encode()
            + body
        )
        try:
            answer = await read_message(reader)
        except BaseException:
            writer.close()
            raise
        self.idle.append((time.monotonic(), reader, writer))
        return answer


class Load:
    def __init__(self, token: str) -> None:
        self.token = token
        self.targets: list[Target] = []
        self.phase = "two replicas"
        self.counts: Counter[str] = Counter()
        self.phases: dict[str, list[tuple[float, bool]]] = {}
        """For each right answer: the seconds since its call was due, and whether it was served."""
        self.faults: Counter[str] = Counter()
        self.sent: Counter[str] = Counter()
        self.answered: Counter[str] = Counter()
        """Both by user."""
        self._waiting: deque[tuple[int, list[dict]]] = deque()
        self._begun = 0

    async def provide(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            try:
                while True:
                    head, body = await read_message(reader)
                    if self.token.lower().encode() in head:
                        self._fault("wrong", "the provider was sent the token")
                    answer = json.dumps(completion(right_answer(json.loads(body)["messages"]))).encode()
                    start = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
                    writer.write(start % len(answer) + answer)
            except (OSError, EOFError, asyncio.CancelledError):
                return

    async def run(self, rate: float, seconds: float, events: asyncio.Task, *, patient: bool = False) -> None:
        """Goes on for longer if the events are slow, so that all of them happen under load.

        If `patient`, it slows down where it would else fail calls, since too many are in flight.
        """
        start, flying = time.monotonic(), set()
        while (count := self.counts["calls"]) < rate * seconds or not events.done():
            due = start + count / rate
            await asyncio.sleep(max(0, due - time.monotonic()))
            while patient and len(flying) >= MOST_IN_FLIGHT / 10:
                await asyncio.wait(flying, return_when=asyncio.FIRST_COMPLETED)
            self.counts["calls"] += 1
            if len(flying) >= MOST_IN_FLIGHT:
                self._fault("failed", "too many calls were in flight")
                continue
            for job in (self._turn(due), *([self._stranger()] if count % 100 == 0 else [])):
                flying.add(task := asyncio.create_task(job))
                task.add_done_callback(flying.discard)
        await asyncio.gather(*flying)
        self.counts["per second"] = round(self.counts["calls"] / (time.monotonic() - start), 1)

    def check_stored(self, store: Store) -> dict[str, int]:
        """Each user's lines in the trail, against the calls that were sent for them and those that were answered."""
        with store.read() as connection:
            lines = connection.execute(select(trail.c.user_group, func.count()).group_by(trail.c.user_group))
            stored = Counter(dict(lines.all()))
        faults = {"answered and not stored": self.answered - stored, "stored twice": stored - self.sent}
        self.faults.update({name: found.total() for name, found in faults.items() if found})
        return {"stored": stored.total()} | {name: found.total() for name, found in faults.items()}

    def hang_up(self) -> None:
        for target in self.targets:
            for _, _, writer in target.idle:
                writer.close()

    async def _turn(self, due: float) -> None:
        if not self._waiting:
            self._begun += 1
            self._waiting.append(
                (self._begun, [PROMPT, {"role": "user", "content": f"Where is parcel P{self._begun}?"}])
            )
        (number, messages), phase = self._waiting.popleft(), self.phase
        self.sent[f"user {number}"] += 1
        if (answer := await self._send(number + len(messages) // 2, self.token, f"user {number}", messages)) is None:
            return None
        if not answer[0].startswith(b"http/1.1 200"):
            return self._fault("failed", f"HTTP {answer[0][9:12].decode()}")
        try:
            turn = json.loads(answer[1])["choices"][0]["message"]
            right = meaning(turn) == meaning(right_answer(messages))
        except (ValueError, LookupError, TypeError):
            right = False
        if not right:
            return self._fault("wrong", "another answer than the agent's")
        self.counts["right"] += 1
        self.answered[f"user {number}"] += 1
        self.phases.setdefault(phase, []).append((time.monotonic() - due, b"x-wellworn: served" in answer[0]))
        if calls := turn.get("tool_calls"):
            result = json.dumps({"city": f"{CITIES[number % len(CITIES)]} {number}"})
            self._waiting.append(
                (number, [*messages, turn, {"role": "tool", "tool_call_id": calls[0]["id"], "content": result}])
            )
        elif messages[-1]["role"] == "tool":
            self._waiting.append((number, [*messages, turn, {"role": "user", "content": f"Write me ode {number}."}]))
        return None

    async def _stranger(self) -> None:
        """Beside the load, a call with a token that was never made."""
        forged = self.token[:-1] + ("a" if self.token[-1] != "a" else "b")
        self.counts["strangers"] += 1
        answer = await self._send(self.counts["strangers"], forged, "nobody", [{"role": "user", "content": "Hello"}])
        if answer and not answer[0].startswith(b"http/1.1 401"):
            self._fault("wrong", "an unknown token was not refused")

    async def _send(self, turn: int, token: str, user: str, messages: list[dict]) -> tuple[bytes, bytes] | None:
        target = self.targets[turn % len(self.targets)]
        try:
            async with asyncio.timeout(TIMEOUT):
                return await target.call(token, user, messages)
        except (OSError, EOFError, ValueError) as error:
            if target.lost:
                self.counts["lost in flight"] += 1
            else:
                self._fault("failed", type(error).__name__)
        return None

    def _fault(self, kind: str, what: str) -> None:
        self.counts[kind] += 1
        self.faults[f"{self.phase}: {what}"] += 1


def wait_for_recording(store: Store, targets: list[Target]) -> float:
    """The seconds, up to half an hour, for which calls went on waiting in a spool."""
    spools, start = [Spool(replace(store.settings, home=one.replica.home)) for one in targets], time.monotonic()
    while any(spool.names() for spool in spools) and time.monotonic() < start + 1800:
        time.sleep(0.1)
    return round(time.monotonic() - start, 1)


async def measure(options: argparse.Namespace, database: Database, store: Store) -> Load:
    load, folder = Load(AccessTokens(store).create("load", "agent")[1]), store.settings.home
    async with await asyncio.start_server(load.provide, "127.0.0.1", 0, backlog=1000) as provider:
        upstream = f"http://127.0.0.1:{provider.sockets[0].getsockname()[1]}/v1"
        with ExitStack() as stack:

            async def join(name: str) -> None:
                replica = stack.enter_context(closing(Replica(folder / name, database.url, upstream)))
                load.targets.append(Target(await asyncio.to_thread(replica.wait)))

            async def misfortunes() -> None:
                start = time.monotonic()
                await asyncio.sleep(options.seconds / 5)
                victim = load.targets.pop()
                victim.lost, load.phase = True, "one replica"
                victim.replica.close()
                await asyncio.sleep(options.seconds / 5)
                await join("second")
                load.phase = "replaced"
                await asyncio.sleep(start + options.seconds * 3 / 5 - time.monotonic())
                load.phase = "database down"
                await asyncio.to_thread(database.stop, "immediate")
                await asyncio.sleep(options.outage)
                await asyncio.to_thread(database.start)
                load.phase = "database back"
                await asyncio.sleep(options.seconds / 10)

            await asyncio.gather(join("first"), join("second"))
            load.targets.sort(key=lambda target: target.replica.home)
            events = asyncio.create_task(misfortunes())
            await asyncio.gather(load.run(options.rate, options.seconds, events), events)
            load.hang_up()
            load.counts["recording lag s"] = await asyncio.to_thread(wait_for_recording, store, load.targets)
            await asyncio.gather(*(asyncio.to_thread(target.replica.stop) for target in load.targets))
            for target in load.targets:
                sys.stderr.write(target.replica.log if options.logs else "")
    return load


def summary(answers: list[tuple[float, bool]]) -> dict[str, float]:
    times = sorted(1000 * seconds for seconds, _ in answers)
    shares = {"median ms": 0.5, "p99 ms": 0.99, "most ms": 1}
    figures = {name: round(times[round(share * (len(times) - 1))], 1) for name, share in shares.items()}
    return {"right": len(answers), "served": sum(served for _, served in answers)} | figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rate", type=float, default=300, help="calls a second, up to 2,000")
    parser.add_argument("--seconds", type=float, default=300, help="from 10 to 3,600")
    parser.add_argument("--outage", type=float, default=10, help="seconds, up to a third of --seconds")
    parser.add_argument("--logs", action="store_true", help="print the replicas' logs on standard error")
    options = parser.parse_args()
    if not (1 <= options.rate <= 2000 and 10 <= options.seconds <= 3600 and 0 <= options.outage <= options.seconds / 3):
        parser.error("an option is out of its range")
    if (programs := postgres_programs()) is None:
        parser.error("PostgreSQL's programs were not found")
    with Database(programs, durable=True) as database, tempfile.TemporaryDirectory() as folder:
        with Store.open(Settings(Path(folder), database.url)) as store:
            Library(store).promote(Library(store).add(ROUTINE, "parcel.yaml").name)
            load = asyncio.run(measure(options, database, store))
            stored = load.check_stored(store)
        replicas = resource.getrusage(resource.RUSAGE_CHILDREN)
    for phase, answers in load.phases.items():
        print(json.dumps({"phase": phase} | summary(answers)))
    counts = {name: load.counts[name] for name in ("calls", "per second", "right", "wrong", "failed", "lost in flight")}
    costs = {"load CPU s": round(time.process_time()), "replicas CPU s": round(replicas.ru_utime + replicas.ru_stime)}
    print(
        json.dumps(counts | stored | {"recording lag s": load.counts["recording lag s"], "faults": load.faults} | costs)
    )
    sys.exit(bool(load.faults))


if __name__ == "__main__":
    main()
