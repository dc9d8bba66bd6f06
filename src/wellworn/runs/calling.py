"""One call of a tool, with its timeout and as many attempts as are safe."""

import time
from dataclasses import dataclass, replace

from wellworn.routines.values import check_size
from wellworn.runs.receipts import Step
from wellworn.runs.tools import KEY, CallError, NotCalledError, Runnable, UnknownOutcomeError, UnreachedError

DEFAULT_RETRIES = 2
"""After a timeout or a broken connection, where neither the step nor the tool gives a number."""

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
_LONGEST_FAILURE = 10_000


@dataclass(frozen=True, slots=True)
class Terms:
    timeout: float | None
    retries: int | None
    in_doubt: bool = False
    """Whether an earlier attempt may have taken effect. Only a success can then say what happened."""


def attempt(tool: Runnable, step: Step, terms: Terms) -> Step:
    """The step with its outcome: `done`, `failed` or, for a write, `unknown`."""
    arguments = step.arguments | {KEY: step.idempotency_key} if tool.keyed else step.arguments
    arguments |= {KEY: step.arguments[KEY]} if KEY in step.arguments else {}
    repeatable = step.effect == "read" or step.idempotency_key is not None
    retries = DEFAULT_RETRIES if terms.retries is None else terms.retries
    in_doubt, began, made = terms.in_doubt, time.perf_counter(), 0
    while True:
        made += 1
        try:
            result = tool.call(arguments, terms.timeout)
            try:
                check_size(result)
            except ValueError as error:
                raise UnknownOutcomeError(f"it came back, but {error}") from None
            return replace(step, status="done", result=result, attempts=step.attempts + made - 1, seconds=_since(began))
        except CallError as error:
            in_doubt = in_doubt or (step.effect == "write" and isinstance(error, UnknownOutcomeError))
            passing = isinstance(error, UnknownOutcomeError | UnreachedError)
            refused = isinstance(error, NotCalledError)
            asked_for = terms.retries is not None and not refused
            if made > retries or not (repeatable and (passing or asked_for)):
                return replace(
                    step,
                    status="unknown" if in_doubt else "failed",
                    result=str(error)[:_LONGEST_FAILURE],
                    attempts=step.attempts + made - 1 - refused,
                    seconds=_since(began),
                )
        time.sleep(min(_FIRST_PAUSE * 2 ** min(made - 1, 10), _LONGEST_PAUSE))


def _since(began: float) -> float:
    return round(time.perf_counter() - began, 6)
