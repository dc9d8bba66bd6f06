"""Listening on a port."""

import errno
import math
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from wellworn.errors import SettingsError

_BACKLOG = 2048
_OPEN_FILES = 10_240


def listen(host: str, port: int) -> socket.socket:
    """A listening socket, or a SettingsError that says why there can be none. Port 0 takes any that is free."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
    except (OSError, UnicodeError):
        raise SettingsError(f'"{host}" is not an address or a known name. Check --host.') from None
    try:
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SettingsError(f"Port {port} is in use on {host}. Choose another with --port.") from None
        cause = os.strerror(error.errno or 0)
        raise SettingsError(f"Cannot listen on {host}, port {port}: {cause}. Check --host and --port.") from None
    # Connections inherit this. Without it, a body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def with_ipv6(listener: socket.socket) -> Iterator[list[socket.socket]]:
    """`listener`, and beside one on 127.0.0.1 its port on ::1 if that can be had, since localhost may mean either."""
    address, port = listener.getsockname()[:2]
    with ExitStack() as stack:
        listeners = [listener]
        if address == "127.0.0.1":
            with suppress(SettingsError):
                listeners.append(stack.enter_context(listen("::1", port)))
        yield listeners


def create_server(app: ASGIApp, shutdown_seconds: float = 30) -> uvicorn.Server:
    """A server for `app`, to be started with `run([listener])`. Once told to stop, it waits so long for open calls."""
    _allow_many_connections()
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        backlog=_BACKLOG,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        # The provider's own Server and Date pass through.
        server_header=False,
        date_header=False,
        # Longer than clients and load balancers keep an idle connection, so that they are the ones to close it.
        timeout_keep_alive=120,
        timeout_graceful_shutdown=math.ceil(shutdown_seconds),
    )
    return uvicorn.Server(config)


def _allow_many_connections() -> None:
    """A forwarded stream holds two sockets, and macOS starts a process with room for 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES, hard))
