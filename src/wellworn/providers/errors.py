"""The error for data that is not in a provider's shape, and the statuses of Wellworn's own refusals."""

STATUSES = {
    "invalid_token": 401,
    "missing_token": 401,
    "cross_site": 403,
    "wrong_host": 403,
    "wrong_role": 403,
    "not_found": 404,
    "body_too_large": 413,
    "upstream_unreachable": 502,
    "tokens_unavailable": 503,
}
"""Some providers' errors repeat the HTTP status in their body. Any other code is a 400."""


class WireError(ValueError):
    """A value does not have the shape that the API gives it. `place` is a path such as `messages[2].role`."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(place, cause)
        self.place = place
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.place} {self.cause}"


def expected(place: str, what: str, found: object) -> WireError:
    """The error for a value of the wrong type. It names the type and never the value, which may be a user's text."""
    kinds = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "missing"}
    return WireError(place, f"must be {what}, but is {kinds.get(type(found), 'a number')}")
