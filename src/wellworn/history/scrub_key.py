"""The key behind a store's stand-ins."""

import os
import secrets

from wellworn.history.scrubbing import Scrubber
from wellworn.store import notes
from wellworn.store.database import Store

_NOTE = "scrub key"


def scrubber_of(store: Store) -> Scrubber | None:
    """None unless the settings ask for scrubbing. The key is `WELLWORN_SCRUB_KEY`, else one made for this store."""
    if not store.settings.scrub:
        return None
    if not (key := os.environ.get("WELLWORN_SCRUB_KEY")):
        with store.read() as connection:  # It waits for no writer.
            key = notes.read(connection, store.workspace, _NOTE)
    if not key:
        with store.write() as connection:
            if (key := notes.read(connection, store.workspace, _NOTE)) is None:
                notes.write(connection, store.workspace, _NOTE, key := secrets.token_hex(32))
    return Scrubber(os.fsencode(key), store.settings.scrub_except)


def spellings(store: Store, user: str) -> set[str]:
    """All that a user's id may have been stored as, whether or not scrubbing is still on."""
    with store.read() as connection:
        keys = (os.environ.get("WELLWORN_SCRUB_KEY"), notes.read(connection, store.workspace, _NOTE))
    return {user, *(Scrubber(os.fsencode(key)).text(user) for key in keys if key)}
