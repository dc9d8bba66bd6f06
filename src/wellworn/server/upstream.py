"""A provider behind the proxy: its address, and one attempt at each request."""

import io
import re
import urllib.request
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from urllib.parse import unquote

import aiohttp
from yarl import URL

from wellworn.access.hosts import is_loopback
from wellworn.errors import SettingsError

# The caller's own timeout is the one that counts: when it hangs up, the call is cancelled.
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=30, sock_read=3600)
_MAX_HEADER = 2**16
_LARGE_BODY = 2**20
_DOT_SEGMENT = re.compile(r"[/\\]\.\.(?![^/\\;?#\x00-\x20])")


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
