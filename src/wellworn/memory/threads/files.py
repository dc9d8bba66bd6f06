"""Reading a checkpoint's messages and state from a file."""

import json
from typing import BinaryIO

from wellworn.errors import ThreadError
from wellworn.memory.threads.pieces import LARGEST
from wellworn.messages.model import Json, JsonObject


def read_checkpoint(file: BinaryIO) -> tuple[list[Json] | None, JsonObject | None]:
    """A list of messages, or an object with `messages`, `state` or both, such as `threads show --json` prints."""
    name = getattr(file, "name", "The input")
    data = file.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise ThreadError(f"{name}: is larger than the limit of {LARGEST:,} bytes.")
    try:
        found = json.loads(data)
    except UnicodeDecodeError:
        raise ThreadError(f"{name}: is not UTF-8. Save it as UTF-8.") from None
    except ValueError as error:
        raise ThreadError(f"{name}: is not valid JSON: {error}.") from None
    except RecursionError:
        raise ThreadError(f"{name}: is nested too deeply.") from None
    if isinstance(found, list):
        return found, None
    messages, state = (found.get("messages"), found.get("state")) if isinstance(found, dict) else (None, None)
    if (messages, state) == (None, None) or not isinstance(messages, list | None) or not isinstance(state, dict | None):
        raise ThreadError(f'{name}: must hold a list of messages, or an object like {{"messages": [], "state": {{}}}}.')
    return messages, state
