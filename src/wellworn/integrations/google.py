"""Wrapping a google-genai client, which has no way to make a copy with other options."""

import copy
import inspect
import logging
from typing import Any

from wellworn.serving.transport import ClientRoute, is_http_client, serving_client

logger = logging.getLogger("wellworn")


def is_wrappable(client: Any) -> bool:
    return is_http_client(getattr(getattr(client, "_api_client", None), "_httpx_client", None))


def wrapped(client: Any, route: ClientRoute) -> Any:
    """A copy of a `Client` or of its `aio`. Its connections stay the original's, which it keeps alive."""
    original = client._api_client
    api = copy.copy(original)
    options = {}
    if not getattr(original, "_use_google_auth_sync", bool)():
        api._httpx_client = options["httpx_client"] = serving_client(original._httpx_client, route)
    if _async_can_use_httpx(original):
        api._async_httpx_client = options["httpx_async_client"] = serving_client(original._async_httpx_client, route)
    if len(options) < 2:
        logger.warning("Wellworn cannot see the calls that this Google client makes with aiohttp or mutual TLS.")
    # The SDK takes a client in its options for the user's own: it prefers it to aiohttp, and never closes it.
    api._http_options = original._http_options.model_copy(update=options)
    api._authorized_session, api._aiohttp_sessions = None, {}
    api.wellworn_original = client
    twin = copy.copy(client)
    for name, part in vars(client).items():
        if part is original:
            setattr(twin, name, api)
        elif getattr(part, "_api_client", None) is original:
            setattr(twin, name, type(part)(api))
    return twin


def _async_can_use_httpx(api: Any) -> bool:
    """Whether the async calls can go through httpx without losing anything that was set for aiohttp."""
    options = api._http_options
    if not is_http_client(api._async_httpx_client) or getattr(options, "aiohttp_client", None):
        return False
    classes: tuple[Any, ...] = type(api._async_httpx_client).__mro__
    known = {name for each in classes for name in inspect.signature(each.__init__).parameters}
    return bool(options.httpx_async_client) or known.issuperset(options.async_client_args or ())
