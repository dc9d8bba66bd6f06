"""`wellworn.wrap` and the HTTP clients: calls that are recorded, and whose repeated turns are served by routines."""

import logging
import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast
from weakref import WeakValueDictionary

from wellworn.errors import SettingsError
from wellworn.integrations import boto, google
from wellworn.serving.calls import MODES, Mode
from wellworn.serving.gateway import Controller, Gateway, OnlyForwards
from wellworn.serving.loop import shared_loop
from wellworn.serving.transport import LIBRARIES, ClientRoute, is_http_client, serving_client
from wellworn.settings import find_home

logger = logging.getLogger("wellworn")

ClientT = TypeVar("ClientT")
Home: TypeAlias = str | os.PathLike[str] | None

_COPYABLE = frozenset(
    {("openai", "OpenAI"), ("openai", "AsyncOpenAI"), ("anthropic", "Anthropic"), ("anthropic", "AsyncAnthropic")}
    | {("anthropic", "AnthropicVertex"), ("anthropic", "AsyncAnthropicVertex")}
    | {("anthropic", "AnthropicBedrock"), ("anthropic", "AsyncAnthropicBedrock")}
    | {("anthropic", "AnthropicBedrockMantle"), ("anthropic", "AsyncAnthropicBedrockMantle")}
)
_GOOGLE = frozenset({("google", "Client"), ("google", "AsyncClient")})

_gateways: WeakValueDictionary[Controller, Gateway] = WeakValueDictionary()


def wrap(client: ClientT, *, agent: str = "default", mode: Mode | None = None, home: Home = None) -> ClientT:
    """A copy of `client` that answers from the live routines of `agent` where it can, and otherwise calls the model.

    `client` is one of the `openai`, `anthropic` or `google-genai` SDK, sync or async, or boto3's for
    `bedrock-runtime`. It is left as it was, and the two share their connections. `mode` is "live", "shadow" or
    "record", and by default as the settings say. `home` defaults to `WELLWORN_HOME`, else `./.wellworn`.

    Trouble with the home is never raised. It goes to the `wellworn` logger, and calls are forwarded until it ends.
    """
    sdk = cast(Any, client)
    # By name, since importing an SDK to ask would cost more than all of Wellworn.
    classes = {(each.__module__.partition(".")[0], each.__name__) for each in type(client).__mro__}
    if classes & _COPYABLE and is_http_client(getattr(client, "_client", None)):
        return cast(ClientT, sdk.with_options(http_client=serving_client(sdk._client, _route(agent, mode, home))))
    if classes & _GOOGLE and google.is_wrappable(client):
        return cast(ClientT, google.wrapped(client, _route(agent, mode, home)))
    if ("botocore", "BedrockRuntime") in classes and boto.is_wrappable(client):
        return cast(ClientT, boto.wrapped(client, _route(agent, mode, home)))
    got = f"the class {client.__name__}" if isinstance(client, type) else type(client).__name__
    raise TypeError(
        "wellworn.wrap takes a client of the openai, anthropic or google-genai SDK, or boto3's for bedrock-runtime, "
        f"but got {got}. With a framework, give it a wrapped client or wellworn.http_client(), or point its base URL "
        "at `wellworn serve`."
    )


def http_client(client: Any = None, *, agent: str = "default", mode: Mode | None = None, home: Home = None) -> Any:
    """An HTTP client that does what `wrap` does, for a framework that takes one and makes the SDK's client itself.

    Forwarded calls go through `client`, an `httpx2.Client` or `httpx.Client`. By default it is a new one with the
    SDKs' timeouts and limits, of `httpx2` if that is installed.
    """
    return _http_client("Client", client, _route(agent, mode, home))


def async_http_client(
    client: Any = None, *, agent: str = "default", mode: Mode | None = None, home: Home = None
) -> Any:
    """As `http_client`, with an `AsyncClient`."""
    return _http_client("AsyncClient", client, _route(agent, mode, home))


def _http_client(kind: str, client: Any, route: ClientRoute) -> Any:
    if client is None:
        library = import_module(next(filter(find_spec, LIBRARIES), LIBRARIES[0]))
        limits = library.Limits(max_connections=1000, max_keepalive_connections=100)
        client = getattr(library, kind)(timeout=library.Timeout(600, connect=5), limits=limits, follow_redirects=True)
    elif not is_http_client(client) or hasattr(client, "aclose") != (kind == "AsyncClient"):
        raise TypeError(f"client must be an httpx2.{kind} or httpx.{kind}, but is a {type(client).__name__}.")
    return serving_client(client, route)


def _route(agent: str, mode: Mode | None, home: Home) -> ClientRoute:
    if not isinstance(agent, str) or not agent.strip():
        raise ValueError(f"agent must be a name, but is {agent!r}.")
    if mode is not None and mode not in MODES:
        raise ValueError(f"mode must be one of {', '.join(MODES)}, but is {mode!r}.")
    try:
        loop: Controller = shared_loop(find_home(None if home is None else Path(home)))
    except SettingsError as error:
        logger.warning("Wellworn forwards every call of this client: %s", error)
        loop = OnlyForwards("the home cannot be found")
    return ClientRoute(_gateways.setdefault(loop, Gateway(loop)), agent, mode)
