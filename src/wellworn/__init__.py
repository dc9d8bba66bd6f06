"""Wellworn learns the jobs that an agent repeats and does them without the model.

The names in `__all__` are the whole public interface. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wellworn.api import Wellworn
    from wellworn.errors import WellwornError
    from wellworn.integrations.wrap import async_http_client, http_client, wrap
    from wellworn.runs.tools import tool
    from wellworn.serving.conversation import conversation

__all__ = ["Wellworn", "WellwornError", "async_http_client", "conversation", "http_client", "tool", "wrap"]

_MODULES = {
    "Wellworn": "api",
    "WellwornError": "errors",
    "async_http_client": "integrations.wrap",
    "conversation": "serving.conversation",
    "http_client": "integrations.wrap",
    "tool": "runs.tools",
    "wrap": "integrations.wrap",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'wellworn' has no attribute {name!r}")
    return getattr(import_module(f"wellworn.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
