"""Whom a request is from, and so what it may see."""

from dataclasses import dataclass
from pathlib import Path

from wellworn.errors import AccessError
from wellworn.store.database import Store


@dataclass(frozen=True, slots=True)
class McpCaller:
    store: Store
    """For the caller's workspace. No tool reaches data in any other way."""
    agent: str = "default"
    holder: str = ""
    """The name of the token, where there is one."""
    user: str | None = None
    """The one user that the client has set this connection up for. The model then cannot name another."""
    project: Path | None = None
    tools: tuple[Path, ...] = ()
    """Files of tools for routines, besides the home's tools.toml."""
    elicits: bool = False
    """Whether the client can put a question to the user itself."""
    reviews: bool = True
    """Whether the caller may read the history, as a reviewer may."""

    @property
    def actor(self) -> str:
        """The caller in the audit log."""
        return f"mcp:{self.holder or self.agent}"

    @property
    def in_project(self) -> bool:
        """Whether the caller works in the project folder of whoever started the server."""
        return self.folder != self._in_home

    @property
    def folder(self) -> Path:
        """Where the plans are. They are files, so each workspace that comes in by a token needs a folder of its own."""
        return self.project or (self._in_home if self.holder else Path.cwd())

    @property
    def _in_home(self) -> Path:
        return self.store.settings.home / "workspaces" / self.store.workspace

    def user_for(self, named: str | None) -> str | None:
        if self.user is None and named is not None and not named.strip():
            raise AccessError('"user" is empty. Name the user, or give a "scope" for what every user may see.')
        if self.user is not None and named and named != self.user:
            raise AccessError('This connection is for one user, and cannot name another. Leave "user" out.')
        return self.user or named or None
