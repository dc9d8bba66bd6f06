"""From a view to a response. Every value is escaped, and the browser is told to run no script and load nothing else."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from hashlib import blake2b
from importlib.resources import files
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import Response

from wellworn.access.identity import Identity
from wellworn.server.dashboard.visit import MAX_UPLOAD, PageView, url

if TYPE_CHECKING:
    from jinja2 import Environment

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With no-referrer, a browser would hide the Origin of the pages' own forms too.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_STATIC = {"base.css": "text/css", "parts.css": "text/css", "icon.svg": "image/svg+xml"}
_TITLES = {404: "Not found", 409: "Nothing was changed", 500: "This page failed", 503: "The store is out of reach"}


@dataclass(slots=True)
class Frame:
    """What stands around every page."""

    identity: Identity
    section: str
    frozen: bool = False
    learns: bool = False
    waiting: int = 0
    refusal: str = ""
    """Why the form that was just sent changed nothing."""
    typed: Mapping[str, str] = field(default_factory=dict)
    """What that form held, so that it need not be typed again."""


def page(view: PageView, frame: Frame | None, status: int = 200) -> Response:
    text = _environment().get_template(view.template).render({**view.values, "frame": frame})
    return Response(text.encode(errors="replace"), status, _HEADERS, "text/html")


def problem_page(status: int, message: str, frame: Frame | None = None) -> Response:
    values = {"title": _TITLES.get(status, "Refused"), "message": message, "status": status}
    return page(PageView("problem.html", values), frame, status)


def sign_in_page(status: int, wanted: str, problem: str = "") -> Response:
    return page(PageView("sign_in.html", {"wanted": wanted, "problem": problem}), None, status)


async def static_file(request: Request) -> Response:
    if (name := request.path_params["name"]) not in _STATIC:
        return problem_page(404, "There is no such file.")
    return Response(_content(name), 200, _HEADERS | {"Cache-Control": "max-age=86400"}, _STATIC[name])


@cache
def _content(name: str) -> bytes:
    return (files(__package__) / "static" / name).read_bytes()


@cache
def _static_url(name: str) -> str:
    return url("static", name, v=blake2b(_content(name), digest_size=4).hexdigest())


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from wellworn.server.dashboard.filters import FILTERS

    loader = PackageLoader(__package__ or "")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(FILTERS)
    environment.globals.update(url=url, static=_static_url, max_upload=MAX_UPLOAD, nonce=partial(secrets.token_hex, 24))
    return environment
