"""Who is at a run, and whether they still are.

A holder on this machine is asked of the system, so a killed process frees its runs at once and a frozen one never
does. For a holder elsewhere there is only the clock.
"""

import os
import secrets
import socket
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from wellworn.store.columns import now

TERM = timedelta(seconds=30)
RENEW_SECONDS = 5.0

_in_use: set[str] = set()


def new_holder() -> str:
    """A name for one spell of work by this process. It counts as present until it is given to `retire`."""
    holder = f"{_machine()} {os.getpid()} {_birth(os.getpid())} {secrets.token_hex(8)}"
    _in_use.add(holder)
    return holder


def retire(holder: str) -> None:
    _in_use.discard(holder)


def is_held(holder: str | None, until: datetime | None) -> bool:
    if holder is None or until is None:
        return False
    machine, process, birth, _ = holder.rsplit(" ", 3)
    if machine != _machine():
        return now() < until
    if int(process) == os.getpid():
        return holder in _in_use
    if birth != "unknown":
        found = _birth(int(process))
        if found != "unknown":
            return found == birth
    return _exists(int(process)) and now() < until


@cache
def _machine() -> str:
    """Equal for two processes only if a process id means the same to both, which across containers it does not."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()}/{boot}/{Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()


def _birth(process: int) -> str:
    """When a process started, which tells it from a later one with its id."""
    try:
        fields = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()
        return "ended" if fields[0] in (b"Z", b"X") else fields[19].decode()
    except (OSError, IndexError):
        return "unknown"


def _exists(process: int) -> bool:
    try:
        if os.name == "posix":  # on Windows, signal 0 is Ctrl-C
            os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
