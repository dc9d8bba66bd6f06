"""Every page and form. A page's module is imported by its first visit, so that the server starts quickly."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any
from urllib.parse import quote

from starlette.types import Scope

from wellworn.access.identity import Role
from wellworn.server.dashboard.visit import Visit


@dataclass(frozen=True, slots=True)
class Page:
    method: str
    path: str
    function: str
    """A module in `pages`, which names the section, and a function in it."""
    role: Role = "reviewer"
    once: bool = True
    """False for a form that changes nothing, or sees to it itself that it takes effect once."""
    takes_files: bool = False
    """Such a form may be the first thing that is ever stored."""

    @property
    def origin(self) -> "Page":
        """The page that shows what this form is about."""
        shown = [one for one in PAGES if one.method == "GET" and one.section == self.section]
        return next((one for one in reversed(shown) if self.path.startswith(one.path)), shown[0])

    @property
    def section(self) -> str:
        return self.function.partition(".")[0]

    def address(self, scope: Scope) -> str:
        """Of the page itself or, for a form, of its origin."""
        parts = {name: quote(value, safe="", errors="replace") for name, value in scope["path_params"].items()}
        path, query = self.origin.path.format(**parts), scope["query_string"].decode("latin-1")
        return f"{path}?{query}" if query else path

    def __call__(self, visit: Visit) -> Any:
        """A `View` or a `Done`."""
        return getattr(import_module(f"{__package__}.pages.{self.section}"), self.function.partition(".")[2])(visit)


PAGES = (
    Page("GET", "/", "overview.index"),
    Page("GET", "/inbox", "inbox.index"),
    Page("POST", "/gaps/{number}/close", "inbox.close_gap"),
    Page("GET", "/routines", "routines.index"),
    Page("GET", "/routines/{name}", "routines.show"),
    Page("POST", "/routines/{name}/try", "routines.try_", once=False),
    Page("POST", "/routines/{name}/promote", "routines.promote"),
    Page("POST", "/routines/{name}/suspend", "routines.suspend"),
    Page("POST", "/routines/{name}/rollback", "routines.rollback"),
    Page("GET", "/learning", "learning.index"),
    Page("POST", "/learning", "learning.upload", takes_files=True),
    Page("GET", "/conversations", "conversations.index"),
    Page("GET", "/conversations/{number}", "conversations.show"),
    Page("GET", "/runs", "runs.index"),
    Page("GET", "/runs/{id}", "runs.show"),
    Page("POST", "/runs/{id}/answer", "runs.answer"),
    Page("POST", "/runs/{id}/settle", "runs.settle"),
    Page("POST", "/runs/{id}/resume", "runs.resume"),
    Page("POST", "/runs/{id}/cancel", "runs.cancel"),
    Page("GET", "/plans", "plans.index"),
    Page("GET", "/plans/{name}", "plans.show"),
    Page("GET", "/facts", "facts.index"),
    Page("GET", "/facts/{id}", "facts.show"),
    Page("POST", "/facts/{id}/approve", "facts.approve"),
    Page("POST", "/facts/{id}/decline", "facts.decline"),
    Page("POST", "/facts/{id}/rollback", "facts.rollback"),
    Page("GET", "/skills", "skills.index"),
    Page("GET", "/skills/{name}", "skills.show"),
    Page("POST", "/skills/{name}/enable", "skills.enable"),
    Page("POST", "/skills/{name}/disable", "skills.disable"),
    Page("GET", "/audit", "audit.index"),
    Page("GET", "/admin", "admin.index", "admin"),
    Page("POST", "/admin/serving", "admin.switch_serving", "admin"),
    Page("POST", "/admin/tokens", "admin.create_token", "admin", once=False),
    Page("POST", "/admin/tokens/{id}/revoke", "admin.revoke_token", "admin"),
)
