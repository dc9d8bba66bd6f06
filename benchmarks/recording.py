"""Whether every call is recorded, through `kill -9`, and the highest rate at which recording keeps up.

    python -m benchmarks.recording                                    # 90,000 calls, and five kills
    python -m benchmarks.recording --kills 0 --seconds 40 --rate 400 600 800 1000 1200

Two servers share a SQLite store, under the load of benchmarks/replicas.py, which slows down if they cannot answer in
time. A server that is killed is replaced. The exit status is 1 if a call that was answered is not stored exactly once.
A rate is sustained if the calls went out at that rate, and the last was stored within two seconds of its answer.
"""

import argparse
import asyncio
import json
import resource
import sys
import tempfile
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

from benchmarks.replicas import Load, Target, summary, wait_for_recording
from tests.support.cluster import Replica
from tests.support.serving import ROUTINE
from wellworn.access.tokens import AccessTokens
from wellworn.library.library import Library
from wellworn.settings import DATABASE_FILE, SQLITE, Settings
from wellworn.store.database import Store

LONGEST_LAG = 2.0


async def measure(store: Store, rate: float, seconds: float, kills: int) -> tuple[Load, float]:
    """Returns the load as it ended, and how long recording went on after it."""
    load, settings, names = Load(AccessTokens(store).create("load", "agent")[1]), store.settings, count()
    async with await asyncio.start_server(load.provide, "127.0.0.1", 0, backlog=1000) as provider:
        upstream = f"http://127.0.0.1:{provider.sockets[0].getsockname()[1]}/v1"
        with ExitStack() as stack:

            async def join() -> None:
                server = Replica(
                    settings.home / str(next(names)), settings.database_url, upstream, "relearn_seconds = 0"
                )
                load.targets.append(Target(await asyncio.to_thread(stack.enter_context(closing(server)).wait)))

            async def kill_in_turn() -> None:
                for kill in range(1, kills + 1):
                    while load.counts["calls"] < rate * seconds * kill / (kills + 1):
                        await asyncio.sleep(0.1)
                    victim = load.targets.pop(0)
                    victim.lost = True
                    victim.replica.close()
                    await join()

            await asyncio.gather(join(), join())
            events = asyncio.create_task(kill_in_turn())
            await asyncio.gather(load.run(rate, seconds, events, patient=True), events)
            load.hang_up()
            return load, await asyncio.to_thread(wait_for_recording, store, load.targets)


def servers_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rate", type=float, nargs="+", default=[300], help="calls a second; each is a run")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--kills", type=int, default=5)
    options = parser.parse_args()
    highest, faulty = None, False
    for rate in options.rate:
        before = servers_cpu()
        with (
            tempfile.TemporaryDirectory() as folder,
            Store.open(Settings(Path(folder), f"{SQLITE}{Path(folder, DATABASE_FILE)}")) as store,
        ):
            Library(store).promote(Library(store).add(ROUTINE, "parcel.yaml").name)
            load, lag = asyncio.run(measure(store, rate, options.seconds, options.kills))
            stored = load.check_stored(store)
        sustained = not load.faults and load.counts["per second"] >= 0.99 * rate and lag <= LONGEST_LAG
        highest, faulty = max(highest or 0, rate) if sustained else highest, faulty or bool(load.faults)
        counts = {name: load.counts[name] for name in ("calls", "per second", "lost in flight")}
        cost = {"servers' CPU ms a call": round(1000 * (servers_cpu() - before) / load.counts["calls"], 2)}
        found = {"recording lag s": lag, "sustained": sustained, "faults": load.faults}
        print(
            json.dumps({"rate": rate} | counts | summary(load.phases[load.phase]) | stored | cost | found), flush=True
        )
    print(json.dumps({"highest rate sustained": highest}))
    sys.exit(faulty)


if __name__ == "__main__":
    main()
