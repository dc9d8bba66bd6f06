"""Ids that look like a provider's own, and by which a served turn is known when it comes back."""

import secrets
import string

# A short mark would not do: one in 3,844 of a provider's random ids starts with any two given letters.
MARK = "wellworn"
_SHORT_MARK = "wWrn"


def new_id(prefix: str) -> str:
    """The prefix (such as `call_`) and 24 letters and digits, as OpenAI writes its call ids."""
    return f"{prefix}{MARK}{secrets.token_hex(8)}"


def new_short_id() -> str:
    """Nine letters and digits, the only form of call id that Mistral's models take."""
    return _SHORT_MARK + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(5))


def is_served_id(value: str) -> bool:
    """Whether this module made the id, with whatever prefix."""
    return value[-24:-16] == MARK or (len(value) == 9 and value.startswith(_SHORT_MARK))
