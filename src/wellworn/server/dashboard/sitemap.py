"""Every page and form. A page's module is imported by its first visit, so that the server starts quickly."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any
from urllib.parse import quote

from starlette.types import Scope

from wellworn.access.identity import Role
from wellworn.server.dashboard.visit import Visit


@dataclass(frozen=True, slots=True)
class DashboardPage:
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
    def origin(self) -> "DashboardPage":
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
        """A `PageView` or a `FormResult`."""
        return getattr(import_module(f"{__package__}.pages.{self.section}"), self.function.partition(".")[2])(visit)


PAGES = (
    DashboardPage("GET", "/", "overview.index"),
    DashboardPage("GET", "/inbox", "inbox.index"),
    DashboardPage("POST", "/gaps/{number}/close", "inbox.close_gap"),
    DashboardPage("GET", "/routines", "routines.index"),
    DashboardPage("GET", "/routines/{name}", "routines.show"),
    DashboardPage("POST", "/routines/{name}/try", "routines.try_", once=False),
    DashboardPage("POST", "/routines/{name}/promote", "routines.promote"),
    DashboardPage("POST", "/routines/{name}/suspend", "routines.suspend"),
    DashboardPage("POST", "/routines/{name}/rollback", "routines.rollback"),
    DashboardPage("GET", "/learning", "learning.index"),
    DashboardPage("POST", "/learning", "learning.upload", takes_files=True),
    DashboardPage("GET", "/conversations", "conversations.index"),
    DashboardPage("GET", "/conversations/{number}", "conversations.show"),
    DashboardPage("GET", "/runs", "runs.index"),
    DashboardPage("GET", "/runs/{id}", "runs.show"),
    DashboardPage("POST", "/runs/{id}/answer", "runs.answer"),
    DashboardPage("POST", "/runs/{id}/settle", "runs.settle"),
    DashboardPage("POST", "/runs/{id}/resume", "runs.resume"),
    DashboardPage("POST", "/runs/{id}/cancel", "runs.cancel"),
    DashboardPage("GET", "/plans", "plans.index"),
    DashboardPage("GET", "/plans/{name}", "plans.show"),
    DashboardPage("GET", "/facts", "facts.index"),
    DashboardPage("GET", "/facts/{id}", "facts.show"),
    DashboardPage("POST", "/facts/{id}/approve", "facts.approve"),
    DashboardPage("POST", "/facts/{id}/decline", "facts.decline"),
    DashboardPage("POST", "/facts/{id}/rollback", "facts.rollback"),
    DashboardPage("GET", "/skills", "skills.index"),
    DashboardPage("GET", "/skills/{name}", "skills.show"),
    DashboardPage("POST", "/skills/{name}/enable", "skills.enable"),
    DashboardPage("POST", "/skills/{name}/disable", "skills.disable"),
    DashboardPage("GET", "/audit", "audit.index"),
    DashboardPage("GET", "/admin", "admin.index", "admin"),
    DashboardPage("POST", "/admin/serving", "admin.switch_serving", "admin"),
    DashboardPage("POST", "/admin/tokens", "admin.create_token", "admin", once=False),
    DashboardPage("POST", "/admin/tokens/{id}/revoke", "admin.revoke_token", "admin"),
)
