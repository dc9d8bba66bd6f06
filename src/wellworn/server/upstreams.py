"""The providers behind the proxy: which one a request is for, and one attempt at sending it."""

import io
import re
import urllib.request
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

import aiohttp
from yarl import URL

from wellworn.access.hosts import is_loopback
from wellworn.errors import SettingsError

# The caller's own timeout is the one that counts: when it hangs up, the call is cancelled.
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=30, sock_read=3600)
_MAX_HEADER = 2**16
_LARGE_BODY = 2**20
_DOT_SEGMENT = re.compile(r"[/\\]\.\.(?![^/\\;?#\x00-\x20])")


DEFAULT_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}

_PROXIED = re.compile(r"/(?:(?:(?:upload|download)/)?v1(?:alpha|beta|beta1)?|openai|anthropic)(?:/|$)")
# Vercel's AI SDK and others expect the version in the base URL, where Anthropic's and Google's own SDKs add it.
_WITHOUT_VERSION = {
    "/v1": re.compile(r"/messages(?:/|$)"),
    "/v1beta": re.compile(r"/(?:models|tunedModels)/[^/]+:[A-Za-z]+$"),
}
# Anthropic's and Google's SDKs add the version themselves, even to a base URL that ends in /v1.
_DOUBLED = re.compile(r"^/v1(?=/(?:v1(?:alpha|beta|beta1)?|upload|download|openai)/)")
_VERSION = re.compile(r"/v1(?:alpha|beta|beta1)?$")
_VERTEX = re.compile(r"/v1beta1/|/v1/(?:projects|publishers)/")
_BY_PATH = {
    "azure": re.compile(r"/openai(?:/|$)"),
    "gemini": re.compile(rf"/(?:v1alpha|v1beta|upload|download)|{_VERTEX.pattern}|.*:(?:g|streamG)enerateContent$"),
    "anthropic": re.compile(r"/(?:anthropic|v1/messages)(?:/|$)"),
    "openai": re.compile(r"/v1/(?:chat/completions|responses)(?:/|$)"),
}
_BY_KEY_HEADER = {"x-api-key": "anthropic", "x-goog-api-key": "gemini", "api-key": "azure"}
_BY_KEY_PREFIX = {"anthropic": ("sk-ant-",), "gemini": ("AIza", "ya29."), "openai": ("sk-proj-", "sk-svcacct-")}
_BY_HOST = {".openai.com": "openai", ".anthropic.com": "anthropic", ".googleapis.com": "gemini"}


class UpstreamError(Exception):
    """The provider could not be reached, or broke off. The text is safe to show to the caller."""


class Upstream:
    """Sends requests below one base URL. Use it inside `async with upstream.connected()`."""

    _session: aiohttp.ClientSession

    def __init__(self, url: str) -> None:
        self.url = _base_url(url)
        self._proxy = _environment_proxy(self.url)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
            timeout=_TIMEOUT,
            max_line_size=_MAX_HEADER,
            max_field_size=_MAX_HEADER,
            middlewares=(_once,),
        ) as self._session:
            yield

    @property
    def base(self) -> str:
        """The path of the base URL, with no slash at its end."""
        return self.url.raw_path.rstrip("/")

    def locate(self, base: str, path: str, query: str) -> URL | None:
        """The URL for a path below `base` and a query, as they were sent. None if a server might read it as outside."""
        if (path and not path.startswith("/")) or _climbs(path):
            return None
        return URL.build(
            scheme=self.url.scheme,
            authority=self.url.raw_authority,
            path=base + path,
            query_string=query,
            encoded=True,
        )

    @asynccontextmanager
    async def request(
        self, method: str, url: URL, headers: Iterable[tuple[str, str]], body: bytes | AsyncIterator[bytes]
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The response, with its body unread. Leaving the block before its end hangs up on the provider."""
        # aiohttp writes bytes in one go, and a file in pieces that let other calls through.
        data = io.BytesIO(body) if isinstance(body, bytes) and len(body) > _LARGE_BODY else body or None
        try:
            async with self._session.request(
                method, url, headers=list(headers), data=data, allow_redirects=False, proxy=self._proxy
            ) as response:
                yield response
        except (aiohttp.ClientError, OSError) as error:
            raise UpstreamError(_describe(error)) from error


async def _once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    # On these errors aiohttp would send a GET, PUT or DELETE a second time.
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise UpstreamError(_describe(error)) from error


def _describe(error: Exception) -> str:
    # Not the error's own text, which may quote a URL with a key in its query.
    kinds: tuple[tuple[type[Exception], str], ...] = (
        (TimeoutError, "it timed out"),
        (aiohttp.ClientConnectorDNSError, "its name was not found"),
        (aiohttp.ClientSSLError, "its TLS certificate or handshake was refused"),
        (aiohttp.ClientHttpProxyError, "the outgoing proxy refused"),
        (aiohttp.ClientConnectorError, "no connection could be made"),
        (aiohttp.ClientResponseError, "its answer was not HTTP"),
    )
    return next((words for kind, words in kinds if isinstance(error, kind)), "the connection broke")


def _climbs(path: str) -> bool:
    """Whether it holds `..` as a segment, under as many decodings as a chain of servers might apply."""
    for _ in range(4):
        if _DOT_SEGMENT.search(path):
            return True
        path, before = unquote(path), path
        if path == before:
            return False
    return True


def _base_url(text: str) -> URL:
    try:
        url = URL(text.strip())
    except ValueError:
        url = URL()
    # The URL is not quoted in these errors, since it may hold a key.
    if url.scheme not in ("http", "https") or not url.host or " " in url.host or url.port == 0:
        raise SettingsError("The upstream must be an http or https URL, such as https://api.openai.com/v1.")
    if url.user or url.password or url.query_string or url.fragment:
        raise SettingsError("The upstream URL cannot hold a user, password, query or fragment. Let callers send those.")
    return url


def _environment_proxy(url: URL) -> str | None:
    # Found once: aiohttp's `trust_env` looks again on every request, and adds credentials from ~/.netrc.
    if is_loopback(url.host or "") or urllib.request.proxy_bypass(url.raw_authority):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    if proxy and not proxy.startswith(("http://", "https://")):
        raise SettingsError("The outgoing proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must be an http or https URL.")
    return proxy


# Which provider a request is for. The request chooses among the configured upstreams, and never names an address.


class RoutingError(Exception):
    """The request goes nowhere. The text is safe to show to the caller."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Destination(NamedTuple):
    upstream: Upstream
    url: URL
    provider: str
    """Whose API the request speaks."""


def is_proxied(raw_path: bytes) -> bool:
    return _PROXIED.match(with_version(raw_path.decode("latin-1"))) is not None


def with_version(path: str) -> str:
    return next((version for version, pattern in _WITHOUT_VERSION.items() if pattern.match(path)), "") + path


class Upstreams:
    """`named` holds a URL for some providers. The others go to `general`, and failing that to their own APIs."""

    def __init__(self, general: str | None = None, named: Mapping[str, str] | None = None) -> None:
        self._general = None if general is None else Upstream(general)
        self._given = dict(named or {})
        urls = self._given if self._general else DEFAULT_URLS | self._given
        self._named = {provider: Upstream(url) for provider, url in urls.items()}

    def __str__(self) -> str:
        each = [f"{upstream.url} ({provider})" for provider, upstream in self._named.items()]
        return ", ".join([*([str(self._general.url)] if self._general else []), *each])

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for upstream in filter(None, (self._general, *self._named.values())):
                await stack.enter_async_context(upstream.connected())
            yield

    def route(self, path: str, query: str, headers: Mapping[str, str]) -> Destination:
        """Where a request goes, by its path and query as they were sent. Raises RoutingError."""
        path = _DOUBLED.sub("", with_version(path))
        owners = _key_owners(query, headers)
        provider = next((name for name, pattern in _BY_PATH.items() if pattern.match(path)), None)
        provider = provider or ("anthropic" if "anthropic-version" in headers else min(owners, default="openai"))
        if provider == "anthropic" and ("api-key" in headers or path.startswith("/anthropic")):
            return self._to_foundry(path.removeprefix("/anthropic"), query, owners)
        upstream = self._named.get(provider) or self._general
        if upstream is None or (_VERTEX.match(path) and not self._general and "gemini" not in self._given):
            raise _no_upstream(provider)
        if upstream is self._general:
            # It takes every API, unless it is plainly one provider's own. Many of those also speak OpenAI's.
            receiver = _owner_of(upstream)
            owners |= {provider} - {"openai"}
        else:
            receiver = provider
        strangers = owners - {receiver} if receiver else set()
        return _destination(upstream, provider, strangers, _split(upstream.base, path, provider), query)

    def _to_foundry(self, path: str, query: str, owners: set[str]) -> Destination:
        """Claude on Azure has Anthropic's paths under /anthropic, and one key in the headers of both."""
        choices = (self._named.get("anthropic"), self._named.get("azure"), self._general)
        upstream = next((one for one in choices if one and not _owner_of(one)), None)
        if upstream is None:
            raise _no_upstream("azure")
        root = _VERSION.sub("", upstream.base)
        if upstream is self._named.get("azure") or (upstream.url.host or "").endswith(".azure.com"):
            root = root.removesuffix("/openai").removesuffix("/anthropic") + "/anthropic"
        return _destination(upstream, "anthropic", owners - {"anthropic", "azure"}, (root, path), query)


def _destination(
    upstream: Upstream, provider: str, strangers: set[str], path: tuple[str, str], query: str
) -> Destination:
    if strangers:
        raise RoutingError(
            "wrong_provider",
            f"This request has a key or a path for {min(strangers)}, so Wellworn does not send it to "
            f"{upstream.url.host}. Check the client's base URL and the upstreams in wellworn.toml.",
        )
    url = upstream.locate(*path, query)
    if url is None:
        raise RoutingError("invalid_path", "The path must stay under its version, such as /v1, with no '..' in it.")
    return Destination(upstream, url, provider)


def _no_upstream(provider: str) -> RoutingError:
    return RoutingError("no_upstream", f"Wellworn has no upstream for this API. Set upstreams.{provider}.")


def _owner_of(upstream: Upstream) -> str | None:
    """The provider whose own host it is."""
    return next((name for end, name in _BY_HOST.items() if (upstream.url.host or "").endswith(end)), None)


def _split(base: str, path: str, provider: str) -> tuple[str, str]:
    """The two halves of the path upstream. OpenAI's base URLs hold the version, while the others' paths do."""
    if provider == "openai":
        return base, path.removeprefix("/v1")
    root = _VERSION.sub("", base)
    return root.removesuffix("/openai") if path.startswith("/openai") else root, path


def _key_owners(query: str, headers: Mapping[str, str]) -> set[str]:
    """The providers whose keys the request holds, as far as a key's form or place shows."""
    keys: list[tuple[str, str | None]] = [(headers.get("authorization", "").rpartition(" ")[2], None)]
    keys += [(headers[name], owner) for name, owner in _BY_KEY_HEADER.items() if headers.get(name)]
    keys += [(value, "gemini") for name, value in parse_qsl(query) if name == "key"]
    owners = (
        next((name for name, prefixes in _BY_KEY_PREFIX.items() if key.startswith(prefixes)), by_place)
        for key, by_place in keys
    )
    return set(filter(None, owners))
