"""`tool_choice` and `parallel_tool_calls`, which Chat Completions and Responses share but for how a tool is named."""

from collections.abc import Callable

from wellworn.messages.model import Json, JsonObject, Limits
from wellworn.providers.errors import WireError
from wellworn.providers.fields import flag


def read_limits(request: JsonObject, choice: Json, function_names: Callable[[list[Json]], frozenset[str]]) -> Limits:
    """`choice` has the shape that Responses gives it. `function_names` reads its references to tools."""
    parallel = flag(request, "parallel_tool_calls", default=True)
    match choice:
        case None | "auto":
            return Limits(parallel=parallel)
        case "none":
            return Limits(tools=frozenset(), parallel=parallel)
        case "required":
            return Limits(text=False, parallel=parallel)
        case {"type": "allowed_tools", "mode": "auto" | "required" as mode, "tools": list(tools)}:
            return Limits(text=mode == "auto", tools=function_names(tools), parallel=parallel)
        case {"type": str(kind)} if kind != "allowed_tools":  # A named tool is called exactly once.
            return Limits(text=False, tools=function_names([choice]), parallel=False)
    raise WireError("tool_choice", "must be none, auto, required, a named tool or allowed_tools")
