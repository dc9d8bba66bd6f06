"""The server's log, as lines of text or of JSON. It holds no message text."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, TypeAlias

from wellworn.errors import WellwornError

if TYPE_CHECKING:
    from wellworn.serving.telemetry import ProxiedCall

LogFormat: TypeAlias = Literal["text", "json"]

_calls = logging.getLogger("wellworn.calls")


class _Formatter(logging.Formatter):
    def __init__(self, form: LogFormat) -> None:
        super().__init__()
        self._form = form

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        message, fields = record.getMessage(), getattr(record, "wellworn", {})
        # An unforeseen error may quote whatever it choked on, so only its type and its frames are shown.
        if error is not None and not isinstance(error, WellwornError) and len(words := str(error)) > 3:
            message = message.replace(words, type(error).__name__)
        if self._form == "text":
            pairs = "".join(f" {name}={json.dumps(value)}" for name, value in fields.items())
            line = f"{self.formatTime(record)} {record.levelname} {_printable(message.strip())}{pairs}"
            return line if error is None else f"{line}\n{_frames(error)}"
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {"time": at, "level": record.levelname.lower(), "logger": record.name, "message": message, **fields}
        return json.dumps(entry if error is None else entry | {"error": type(error).__name__, "stack": _frames(error)})


def configure(form: LogFormat) -> None:
    """Log to standard error, unless the process has handlers already."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(form))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("wellworn").setLevel(logging.INFO)


def log_call(call: "ProxiedCall") -> None:
    """A listener. It names neither the user nor the conversation, which may be personal."""
    parent = call.trace.get("traceparent", "").split("-")
    fields = {
        "workspace": call.workspace,
        "agent": call.agent[:200],
        "api": call.api,
        "result": call.result,
        "routine": call.routine or None,
        "reason": getattr(call.verdict, "reason", None),
        "status": call.status,
        "error": call.failure,
        "seconds": round(call.seconds, 4),
        "trace_id": parent[1] if len(parent) == 4 and len(parent[1]) == 32 else None,
    }
    _calls.info("call", extra={"wellworn": {name: value for name, value in fields.items() if value is not None}})


def _frames(error: BaseException) -> str:
    return "".join(["Traceback:\n", *traceback.format_tb(error.__traceback__), type(error).__name__])


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)
