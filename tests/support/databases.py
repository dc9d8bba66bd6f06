"""Empty stores on the PostgreSQL server that WELLWORN_TEST_POSTGRES names."""

import os
import secrets
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest


def server_url():
    if url := os.environ.get("WELLWORN_TEST_POSTGRES"):
        return url
    return missing("Set WELLWORN_TEST_POSTGRES to a PostgreSQL server's URL: source .ci/setup/postgres.sh")


def every_row(store):
    """Of all workspaces, by table."""
    from wellworn.store.tables import metadata

    with store.read() as connection:
        return {
            name: [tuple(row) for row in connection.execute(table.select().order_by(*table.primary_key))]
            for name, table in metadata.tables.items()
        }


def missing(reason):
    return pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)


class Schemas:
    """One connection for the whole run, since making a schema takes far less time than logging in."""

    def __init__(self, url):
        import psycopg

        self._url = url
        self.connection = psycopg.connect(url, autocommit=True)
        self.connection.execute("SET lock_timeout = '20s'")

    @contextmanager
    def fresh(self):
        """The URL of a new schema. The extension `vector` is in `public`."""
        from wellworn.store.postgres import disconnect

        name = f"test_{secrets.token_hex(8)}"
        self.connection.execute(f"CREATE SCHEMA {name}")
        try:
            joint = "&" if "?" in self._url else "?"
            # Once the schema is gone, a late writer meets pg_catalog and fails. In `public`, all would see its tables.
            yield f"{self._url}{joint}application_name={name}&options=-csearch_path%3D{name},pg_catalog,public"
        finally:
            disconnect()
            # Those of a thread or a process that the test has left behind. They would otherwise pile up.
            left = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s"
            self.connection.execute(left, [name])
            self.connection.execute(f"DROP SCHEMA {name} CASCADE")

    def close(self):
        self.connection.close()


class Relay:
    """Stands before the server. While `passing` is clear, it holds back all bytes, as a hung server would."""

    def __init__(self, url):
        parts = urlsplit(url)
        self._server = (parts.hostname, parts.port or 5432)
        self._listener = socket.create_server(("127.0.0.1", 0))
        place = f"{parts.netloc.rpartition('@')[0]}@127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = parts._replace(netloc=place).geturl()
        self.passing = threading.Event()
        self.passing.set()
        self._sockets = [self._listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.passing.set()
        for one in self._sockets:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = [self._listener.accept()[0], socket.create_connection(self._server)]
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and self.passing.wait():
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
