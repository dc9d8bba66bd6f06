"""What a page is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import quote, urlencode

from wellworn.access.identity import Identity
from wellworn.errors import WellwornError

if TYPE_CHECKING:
    from wellworn.store.database import Store

PAGE_SIZE = 50
MAX_UPLOAD = 100 * 10**6
"""Bytes."""


class NotFoundError(WellwornError):
    """The address names nothing that this workspace has."""


class ChangedError(WellwornError):
    """What a form is about is no longer as its page showed it."""


@dataclass
class UnconfirmedError(Exception):
    """The visitor is asked first, and the form is then sent again."""

    question: str
    consequence: str
    button: str


@dataclass(frozen=True, slots=True)
class Visit:
    identity: Identity
    open_store: Callable[[], "Store"]
    given: Mapping[str, str]
    """The parts of the path, over the fields of the form, over the query."""
    project: Path
    """The folder of the workspace's plans."""
    sending: str = ""
    """Equal for two requests only if they send the same form of the same page, filled in alike. Nobody can guess it."""
    files: Sequence[tuple[str, BinaryIO]] = ()
    """Those that were uploaded, each with its name."""
    run_in_background: Callable[[str, str], None] | None = None
    """Takes a chore and a workspace, and waits for the process that does it. None in a server that changes nothing."""

    @property
    def store(self) -> "Store":
        """For the visitor's workspace. No page reaches the database in any other way."""
        return self.open_store()

    @property
    def agent(self) -> str:
        return self.text("agent") or "default"

    @property
    def by(self) -> str:
        return self.identity.name

    def text(self, name: str) -> str:
        return self.given.get(name, "").strip()

    def number(self, name: str) -> int | None:
        if not (text := self.text(name)):
            return None
        if not (text.isascii() and text.isdigit() and len(text) <= 18):
            raise NotFoundError(f'"{name}" must be a whole number.')
        return int(text)

    def ask_first(self, question: str, consequence: str, button: str) -> None:
        """Return only once the visitor has agreed. A program that posts to the route is not asked."""
        if self.text("ask"):
            raise UnconfirmedError(question, consequence, button)

    def expect(self, seen: str, changed: str) -> None:
        """A person's word is for what they read: refuse it unless the form's `stamp` is the present one."""
        if self.text("seen") not in ("", seen):
            raise ChangedError(f"{changed} since the page was loaded. This is how it stands now.")


@dataclass(frozen=True, slots=True)
class PageView:
    template: str
    values: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class FormResult:
    """Where to go after a change. That page tells how things stand, and never what a link claims was done."""

    url: str


def stamp(*state: object) -> str:
    """What a form carries of the state that its page showed."""
    return blake2b(ascii(state).encode(), digest_size=8).hexdigest()


def url(*path: object, **query: object) -> str:
    """An address on this server. The default agent and empty values are left out."""
    kept = {name: value for name, value in query.items() if value not in (None, "") and (name, value) != _USUAL}
    place = "/" + "/".join(quote(str(part), safe="", errors="replace") for part in path)
    return f"{place}?{urlencode(kept, errors='replace')}" if kept else place


_USUAL = ("agent", "default")
