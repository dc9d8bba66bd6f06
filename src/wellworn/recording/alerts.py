"""Telling people that a routine has been suspended."""

import json
import logging
from dataclasses import asdict
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from wellworn.library.watch import Suspension
from wellworn.store.columns import now

logger = logging.getLogger("wellworn")

_TIMEOUT = 3.0  # Recording waits meanwhile, and the agent does not.
_MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def announce(suspension: Suspension, webhook: str | None) -> None:
    text = f"Wellworn suspended the routine {suspension.routine} of the agent {suspension.agent}: {suspension.reason}."
    logger.warning("%s", text if text.isprintable() else ascii(text))
    if webhook:
        # Chat services show `text`, and would take `<…>` in it for a link or a mention.
        event = {"event": "routine.suspended", **asdict(suspension), "at": now().isoformat()}
        body = json.dumps(event | {"text": text.translate(_MARKUP)}).encode()
        _post(webhook, body)


def _post(url: str, body: bytes) -> None:
    try:
        urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=_TIMEOUT).close()
    except HTTPError as error:
        error.close()
        logger.warning("Wellworn's webhook was answered with the status %d.", error.code)
    except (OSError, HTTPException, ValueError) as error:
        # Not its text, which may quote the URL, and such a URL is often its own password.
        logger.warning("Wellworn could not deliver its webhook (%s).", type(error).__name__)
