"""Who is calling, and what their role allows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from wellworn.errors import AccessError

Role: TypeAlias = Literal["agent", "reviewer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""

SCOPE_KEY = "wellworn.identity"


@dataclass(frozen=True, slots=True)
class Identity:
    workspace: str
    role: Role
    name: str
    """For the audit log: the token's name, or else the login of whoever runs the server."""
    token: str | None = None
    """The token's id. None on a loopback server that has no tokens."""
    form_key: str = field(default="", repr=False)
    """What a form of the dashboard must send back. No other site can know it."""
    session: str = field(default="", repr=False)
    """Which sign-in to the dashboard this is, if it is one."""

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise AccessError(f'This needs a token with the role {role}, but "{self.name}" has the role {self.role}.')


def identity_of(scope: Mapping[str, Any]) -> Identity:
    """Who sent this request, by its ASGI scope. It must have passed an `AccessControl`."""
    identity = scope.get(SCOPE_KEY)
    if not isinstance(identity, Identity):
        raise AccessError("This request has not been checked for a token.")
    return identity
