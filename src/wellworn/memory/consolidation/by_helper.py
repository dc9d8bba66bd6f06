"""The helper of the settings, as the model that reads conversations where the caller gives none."""

import logging
import time

from wellworn.errors import HelperError
from wellworn.helper import ledger
from wellworn.helper.asking import FIRST_REST
from wellworn.helper.client import Client, Completion
from wellworn.history.stand_ins import scrubber_of
from wellworn.memory.consolidation.by_model import Model
from wellworn.messages.model import User
from wellworn.store.database import Store

_SECONDS, _MOST_TOKENS = 60.0, 4000
_SHARE_OF_BUDGET = 0.5
"""Of `daily_tokens`. A backlog of conversations must not leave serving without its helper."""

_log = logging.getLogger(__name__)
_resting_until: dict[str, float] = {}


def helper_of(store: Store, agent: str) -> Model | None:
    """None if there is no helper, if it has just failed, or if memory may spend no more today."""
    helper = store.settings.helper
    if helper is None or time.monotonic() < _resting_until.get(helper.identity, 0):
        return None
    with store.read() as connection:
        if ledger.tokens_today(connection, store.workspace) >= _SHARE_OF_BUDGET * helper.daily_tokens:
            _resting_until[helper.identity] = time.monotonic() + FIRST_REST
            _log.warning(
                "Half of the helper's daily_tokens are spent, so facts are read without it until midnight UTC."
            )
            return None
    client, scrubber = Client(helper), scrubber_of(store)

    def answer(prompt: str) -> str:
        asked, started = User(scrubber.text(prompt) if scrubber else prompt), time.monotonic()
        completion: Completion | None = None
        try:
            completion = client.complete([asked], max_tokens=_MOST_TOKENS, seconds=_SECONDS)
        except HelperError as error:
            _resting_until[helper.identity] = time.monotonic() + (error.retry_after or FIRST_REST)
            raise
        finally:
            _bill(store, agent, helper.model, completion, time.monotonic() - started)
        return completion.text

    return answer


def _bill(store: Store, agent: str, model: str, completion: Completion | None, seconds: float) -> None:
    """Neither the prompt nor the answer is kept, since both hold the user's words."""
    call = ledger.HelperCall(
        agent=agent,
        model=model,
        serving=False,
        kind=ledger.MEMORY,
        digest="",
        answer=None,
        failed=completion is None,
        input_tokens=completion.usage.input if completion else 0,
        output_tokens=completion.usage.output if completion else 0,
        seconds=seconds,
    )
    with store.write() as connection:
        ledger.add(connection, store.workspace, call)
