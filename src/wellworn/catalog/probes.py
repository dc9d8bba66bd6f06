"""Running a target's commands, and looking at what it has live, past every cache that can be told or recognised."""

import re
import secrets
import time
import urllib.request
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any, Literal
from urllib.error import HTTPError
from urllib.parse import quote, urljoin, urlsplit, urlunsplit

from wellworn.catalog.changes import GONE
from wellworn.catalog.model import PATH, Target
from wellworn.catalog.tree import LARGEST_FILE, program_of, version_of
from wellworn.runs.receipts import Mask
from wellworn.runs.registered_tools import CommandRegistration, from_command
from wellworn.runs.tools import CallError

_TIMEOUT = 20.0
_REDIRECTS = 5
_HEADERS = {"Cache-Control": "no-cache, no-store, max-age=0", "Pragma": "no-cache", "User-Agent": "wellworn"}
_CACHE_HEADER = re.compile(r"(?i)cache-status|(?:x|cf|cdn)-[a-z-]*cache(?:-status)?")
_NO_SUCH_FILE = re.compile(r"^exit status .*(No such file|NoSuchKey|\b404\b)", re.DOTALL)
_FROM_CACHE = re.compile(r"(?i)(?<![a-z])(?:hit|stale|updating)(?![a-z])")


def run_command(
    words: Sequence[str], folder: Path, timeout: float, env: Mapping[str, str], path: str | None = None
) -> str:
    """What the command printed, or a `CallError`. `path` takes the place of `{path}`, and no other brace is special."""
    doubled = [
        word.replace("{", "{{").replace("}", "}}") for word in (program_of(words, folder) or words[0], *words[1:])
    ]
    template = doubled[:1] + [word if path is None else word.replace(f"{{{PATH}}}", PATH) for word in doubled[1:]]
    command = CommandRegistration(run=template, env=dict(env), parse=False)
    return str(from_command("command", command, folder).call(dict.fromkeys(command.slots, path), timeout))


def masked(text: str) -> str:
    mask = Mask()
    mask.study(text)
    return mask.text(text)


class ProbeError(Exception):
    """No answer came. The text is the cause."""


@dataclass(frozen=True, slots=True)
class ProbeResponse:
    where: str
    status: int
    body: bytes
    age: float | None = None
    """Seconds that a cache says it has held this. Infinite if it says that it did, but not for how long."""


@dataclass(frozen=True, slots=True)
class ProbeResult:
    found: Literal["live", "other", "cached", "nothing"]
    """`cached` is the content that was looked for, in a copy from before the release. `nothing` is a failed check."""
    where: str
    remark: str = ""


def look(target: Target, path: str, wanted: str, since: float) -> ProbeResult:
    """Whether a file has the version `wanted` or, in a check with no path, whether the stamp `wanted` is shown.

    `since` is when the release began, by `time.monotonic`.
    """
    try:
        answer = ask(target, path)
    except ProbeError as error:
        if wanted == GONE and target.check.command and _NO_SUCH_FILE.search(str(error)):
            return ProbeResult("live", _place(target, path))
        return ProbeResult("nothing", _place(target, path), f"it gave no answer ({error})")
    gone = answer.status in (404, 410)
    if wanted == GONE and answer.status == 200:
        return ProbeResult("other", answer.where, "it is still there")
    if answer.status != 200 and not (gone and wanted == GONE):
        return ProbeResult("other" if gone else "nothing", answer.where, f"it answered with status {answer.status}")
    if not gone and not _shows(target, answer.body, wanted):
        aged = ", from a cache" if answer.age else ""
        what = "other content" if target.check.by_file else "no stamp of this release"
        return ProbeResult("other", answer.where, f"it shows {what}{aged}")
    if answer.age and answer.age > time.monotonic() - since:
        return ProbeResult("cached", answer.where, "a cache answered, with a copy that may be older than the release")
    return ProbeResult("live", answer.where)


def ask(target: Target, path: str) -> ProbeResponse:
    try:
        if target.check.url:
            return _fetch(_place(target, path))
        printed = run_command(target.check.command, target.folder, _TIMEOUT, {"WELLWORN_TARGET": target.id}, path)
    except (CallError, HTTPException, OSError, ValueError) as error:
        raise ProbeError(masked(str(getattr(error, "reason", error)))) from error
    return ProbeResponse(_place(target, path), 200, printed.encode())


def _shows(target: Target, body: bytes, wanted: str) -> bool:
    if not target.check.by_file:
        return wanted.encode() in body
    digest = target.check.command and re.match(rf"(?i)\W?{wanted}[0-9a-f]{{48}}\b".encode(), body)
    return bool(digest) or version_of(body) == wanted


def _place(target: Target, path: str) -> str:
    if not target.check.url:
        return " ".join(target.check.command).replace(PATH, path)
    return target.check.url.replace(PATH, quote(path))


class _Unredirected(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def _fetch(url: str) -> ProbeResponse:
    """Redirects are followed by hand, so that each has a query of its own and none leads to another site."""
    opener, deadline = urllib.request.build_opener(_Unredirected), time.monotonic() + _TIMEOUT
    for _ in range(_REDIRECTS + 1):
        try:
            with opener.open(urllib.request.Request(_unseen(url), headers=_HEADERS), timeout=_TIMEOUT) as response:
                return ProbeResponse(url, response.status, _body(response, deadline), _age(response.headers))
        except HTTPError as error:
            error.close()
            if not (300 <= error.code < 400 and "Location" in error.headers):
                return ProbeResponse(url, error.code, b"", _age(error.headers))
            moved = urljoin(url, error.headers["Location"])
        if not _same_site(url, moved):
            raise ProbeError(f"it leads to another site, {urlsplit(moved).netloc[:200]}")
        url = moved
    raise ProbeError(f"it redirects more than {_REDIRECTS} times")


def _unseen(url: str) -> str:
    """The URL with a query that no cache has met."""
    parts = urlsplit(url)
    query = "&".join(filter(None, (parts.query, f"wellworn={secrets.token_hex(8)}")))
    return quote(urlunsplit(parts._replace(query=query, fragment="")), safe="%/:=&?~+!$,;'@()*[]")


def _same_site(url: str, moved: str) -> bool:
    a, b = urlsplit(url), urlsplit(moved)
    return a.netloc.lower() == b.netloc.lower() and b.scheme in (a.scheme, "https")


def _body(response: HTTPResponse, deadline: float) -> bytes:
    body = bytearray()
    while len(body) <= LARGEST_FILE and (piece := response.read1(65_536)):
        body += piece
        if time.monotonic() > deadline:
            raise ProbeError(f"it took more than {_TIMEOUT:g} s")
    return bytes(body)


def _age(headers: Message) -> float | None:
    ages = [value.strip() for value in headers.get_all("Age", [])]
    if ages:
        return max(float(age) if age.isascii() and age.isdecimal() else float("inf") for age in ages)
    held = any(_CACHE_HEADER.fullmatch(name) and _FROM_CACHE.search(value) for name, value in headers.items())
    return float("inf") if held else None
