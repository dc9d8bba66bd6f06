"""The reasons for forwarding that the user can remove, and how."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from wellworn.providers.anthropic import SIGNED_THINKING
from wellworn.providers.codec import PARTIAL
from wellworn.providers.compatible import CARRIES_REASONING, WANTS_REASONING
from wellworn.providers.fields import SETS, UNNAMED
from wellworn.providers.other_apis import NO_CODEC
from wellworn.providers.responses import LOG_PROBABILITIES, NULL_FIELDS

NAMES_STORED = "the agent names or fetches stored responses"
MAY_NAME_STORED = "it is not yet known whether the agent names stored responses"
NO_EVIDENCE = "no calls are recorded to show whether the agent names stored responses"
TOO_LARGE = "the body is too large"
UNHELD = "the body is a stream"
UNPACKABLE = "the body cannot be decompressed"

LATEST = 100
"""How many of an agent's calls are looked at."""
_FEWEST = 10

_FIXES = {
    NAMES_STORED: "Send `store: false` and the whole input, or set `chained_responses = true` in wellworn.toml.",
    NO_EVIDENCE: "If it never does, set `serve_stored = true` in wellworn.toml.",
    PARTIAL: "Such calls are not recorded either. Have the agent send its whole transcript with each call.",
    TOO_LARGE: "Such calls are not recorded either. Send files by reference, to keep a request under 8 MiB.",
    UNHELD: "Such calls are not recorded either. Give the HTTP client the body as bytes.",
    UNPACKABLE: "Such calls are not recorded either. Compress with gzip, zstd or brotli, or not at all.",
    str(
        NO_CODEC
    ): "Such calls are not recorded either. Use Gemini's generateContent, or Ollama's /v1/chat/completions.",
    LOG_PROBABILITIES: "Take them out of `include`.",
    NULL_FIELDS: "Send items back without them, as `item.model_dump(exclude_none=True)` does.",
    SIGNED_THINKING: 'Use `thinking: {"type": "adaptive"}` on a Claude model, or turn thinking off.',
    WANTS_REASONING: "Turn reasoning off, or use a model that does not think.",
}


@dataclass(frozen=True, slots=True)
class Fix:
    """One reason for which most of an agent's latest calls were forwarded."""

    agent: str
    reason: str
    calls: int
    of: int
    remedy: str

    def __str__(self) -> str:
        whose = "" if self.agent == "default" else f" of {self.agent}"
        return f"{self.calls} of the last {self.of} calls{whose} could not be served: {self.reason}. {self.remedy}"


def remedy_for(reason: str) -> str | None:
    if reason.startswith(SETS):
        return "Leave that out." if UNNAMED in reason else _harmless(reason, SETS, "it asks nothing of the answer")
    if reason.startswith(CARRIES_REASONING):
        return _harmless(reason, CARRIES_REASONING, "the server takes a turn without it")
    return _FIXES.get(reason)


def fix_for(agent: str, reasons: Sequence[str]) -> Fix | None:
    """From the reason of each of the latest calls, oldest first. One that has stopped coming has been fixed."""
    reason, calls = max(Counter(reasons).items(), key=lambda one: one[1], default=("", 0))
    if (
        calls >= _FEWEST
        and 2 * calls > len(reasons)
        and reason in reasons[-_FEWEST:]
        and (remedy := remedy_for(reason))
    ):
        return Fix(agent, reason, calls, len(reasons), remedy)
    return None


def _harmless(reason: str, opening: str, condition: str) -> str:
    names = ", ".join(f'"{name}"' for name in reason.removeprefix(opening).split(", "))
    return f"Leave that out or, if {condition}, add {names} to `harmless_parameters` in wellworn.toml."
