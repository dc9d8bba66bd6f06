"""Asking the helper without its getting in the way: the cache, the limits on time, calls and tokens, and its rest."""

import atexit
import json
import logging
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from typing import TypeVar
from weakref import WeakSet

from wellworn.deciding.consultation import Answers
from wellworn.deciding.decider import Decider, consulted
from wellworn.deciding.decision import Verdict
from wellworn.deciding.queries import Query
from wellworn.errors import HelperError, WellwornError
from wellworn.helper import stored_calls
from wellworn.helper.client import Client
from wellworn.history.scrub_key import scrubber_of
from wellworn.messages.model import Conversation, Limits, System, User
from wellworn.providers.codec import TokenUsage
from wellworn.settings import Settings
from wellworn.store.database import Store

logger = logging.getLogger("wellworn")

FIRST_REST, LONGEST_REST = 30.0, 600.0
"""Seconds for which the helper is left alone after a failure. Each further failure in a row doubles them."""
_REMEMBERED = 10_000
_LOCK_WAIT = 2.0
_RECOUNT_EVERY = 5.0
_DAY = 86_400
_OF_THE_TEXT = (400, 413, 422)
_T = TypeVar("_T")


def messages_of(query: Query) -> list[System | User]:
    return [System(query.instruction), User(query.text)]


def most_tokens(query: Query) -> int:
    return 500 if query.kind == "step" else 40 if query.several else 16


class Helper:
    """The helper of one workspace in one process. Safe to share between threads, and nothing in it raises.

    One that `keeps` nothing only reads the store. A proof passes the `store` that it has open.
    """

    def __init__(self, settings: Settings, *, keeps: bool = True, store: Store | None = None) -> None:
        assert settings.helper is not None
        self.settings, self.limits = settings, settings.helper
        self.trouble = ""
        """Why the last question that got no answer got none."""
        self._client, self._keeps, self._store = Client(settings.helper), keeps, store
        self._identity = settings.helper.identity
        self._answers: OrderedDict[str, str] = OrderedDict()
        self._resting_until, self._failures, self._answered_last = 0.0, 0, False
        self._day, self._spent, self._counted = 0, 0, -_RECOUNT_EVERY
        self._reset()
        _EVERY.add(self)

    def _reset(self) -> None:
        """Also runs in a forked child, which has none of the threads."""
        self._lock, self._process = threading.Lock(), os.getpid()
        self._flying: dict[str, tuple[Future[str | None], threading.Thread]] = {}

    def digest(self, query: Query) -> str:
        asked = json.dumps([self._identity, query.instruction, query.text])
        return blake2b(asked.encode(), digest_size=16).hexdigest()

    def known(self, query: Query) -> str | None:
        """The answer if it is in memory, an empty one if the helper may not be asked now, else None. Never blocks."""
        answer = self._answers.get(self.digest(query))
        return "" if answer is None and (self.rest or self._is_spent()) else answer

    @property
    def rest(self) -> float:
        """The seconds for which it is still left alone."""
        return max(0.0, self._resting_until - time.monotonic())

    def decide(
        self, decider: Decider, conversation: Conversation, limits: Limits, agent: str, budget: float | None
    ) -> Verdict:
        """Decide and ask in turns. All of a turn's questions share one time limit, and each pass has its `budget`."""
        until = time.monotonic() + self.limits.seconds

        def decide(answers: Answers) -> Verdict:
            deadline = None if budget is None else time.monotonic() + budget
            return decider.decide(conversation, limits, deadline=deadline, answers=answers)

        return consulted(decide, self.known, lambda query: self.ask(query, agent, until - time.monotonic()))

    def ask(self, query: Query, agent: str, seconds: float) -> str:
        """The tidied answer, if it comes within `seconds`. One that is a little late is kept for the next turn."""
        outcome = self.start(query, agent, self.limits.seconds) if seconds > 0 else None
        return (outcome.result() or "") if outcome and wait([outcome], seconds).done else ""

    def start(self, query: Query, agent: str, seconds: float) -> Future[str | None] | None:
        """None if too many calls are in flight. The future gives None if there is no answer to be had."""
        if self._process != os.getpid():
            self._reset()
        digest = self.digest(query)
        with self._lock:
            if digest in self._flying:
                return self._flying[digest][0]
            if len(self._flying) >= self.limits.in_flight:
                return None
            outcome: Future[str | None] = Future()
            work = (query, digest, agent, seconds, outcome)
            thread = threading.Thread(target=self._run, args=work, name="wellworn-asking", daemon=True)
            try:
                thread.start()
            except RuntimeError:
                return None
            self._flying[digest] = outcome, thread
        return outcome

    def flush(self, timeout: float) -> None:
        """Wait until the calls in flight are over, and in the store."""
        deadline = time.monotonic() + timeout
        for _, thread in list(self._flying.values()) if self._process == os.getpid() else ():
            thread.join(max(0, deadline - time.monotonic()))

    def _run(self, query: Query, digest: str, agent: str, seconds: float, outcome: Future[str | None]) -> None:
        """All that may block is here, so that the caller's wait bounds it, be it the store that hangs."""
        try:
            self._fetch(query, digest, agent, seconds, outcome)
        except Exception as error:
            self._fail(error)
        finally:
            with self._lock:
                del self._flying[digest]
            if not outcome.done():
                outcome.set_result(None)

    def _fetch(self, query: Query, digest: str, agent: str, seconds: float, outcome: Future[str | None]) -> None:
        try:
            answer, text = self._with_store(lambda store: self._prepare(store, query, digest))
        except WellwornError:
            if self.settings.scrub:
                raise
            answer, text = None, query.text
        if answer is not None:
            return outcome.set_result(self._remember(digest, answer))
        if self._is_spent():
            return self._tell(f"its daily_tokens, {self.limits.daily_tokens:,.0f}, are spent", "until midnight UTC")
        started, usage = time.monotonic(), TokenUsage()
        call = self._client.start(
            messages_of(replace(query, text=text)), max_tokens=most_tokens(query), seconds=seconds
        )
        try:
            if not wait([call], seconds).done:
                raise HelperError(f"{self.limits.model} did not answer within {seconds:g} s.")
            completion = call.result()
        except HelperError as error:
            # A content filter objects to one text. Two refusals in a row are the helper's own trouble.
            if error.status in _OF_THE_TEXT and self._answered_last:
                answer = ""
            else:
                self._fail(error)
            self._answered_last = False
        else:
            answer, usage = query.tidied(completion.text) if completion.complete else "", completion.usage
            with self._lock:
                self._failures, self._answered_last = 0, True
                self._spent += usage.input + usage.output
        outcome.set_result(None if answer is None else self._remember(digest, answer))
        made = stored_calls.HelperCall(
            agent=agent,
            model=self.limits.model,
            serving=self._store is None,
            kind=query.kind,
            digest=digest,
            answer=answer,
            failed=not usage.input,
            input_tokens=usage.input,
            output_tokens=usage.output,
            seconds=time.monotonic() - started,
        )
        with suppress(WellwornError):  # Recording tells of a store that fails.
            if self._keeps:
                self._with_store(lambda store: _add(store, made))
        if self.limits.function and self._store is None:
            wait([call])  # A function that hangs keeps its place among the calls in flight.
        return None

    def _prepare(self, store: Store, query: Query, digest: str) -> tuple[str | None, str]:
        """The stored answer if there is one, and the text that may be sent."""
        with store.read() as connection:
            answer = stored_calls.answer_to(connection, store.workspace, digest)
            if answer is None and time.monotonic() - self._counted > _RECOUNT_EVERY:
                self._is_spent()
                self._spent = max(self._spent, stored_calls.tokens_today(connection, store.workspace))
                self._counted = time.monotonic()
        scrubber = scrubber_of(store)
        return answer, scrubber.text(query.text) if scrubber else query.text

    def _with_store(self, use: Callable[[Store], _T]) -> _T:
        if self._store is not None:
            return use(self._store)
        # Opened anew each time, so that no SQLite connection lives to cross a fork.
        with Store.open(self.settings, create=False, timeout=_LOCK_WAIT) as store:
            return use(store)

    def _remember(self, digest: str, answer: str) -> str:
        with self._lock:
            self._answers[digest] = answer
            if len(self._answers) > _REMEMBERED:
                self._answers.popitem(last=False)
        return answer

    def _is_spent(self) -> bool:
        if self._day != (today := int(time.time() // _DAY)):
            self._day, self._spent = today, 0
        return self._spent >= self.limits.daily_tokens

    def _fail(self, error: Exception) -> None:
        asked_for = error.retry_after if isinstance(error, HelperError) else None
        with self._lock:
            if self.rest:  # The calls that were in flight together count as one failure.
                return
            rest = min(LONGEST_REST, asked_for or FIRST_REST * 2 ** min(self._failures, 10))
            self._resting_until, self._failures = time.monotonic() + rest, self._failures + 1
        self._tell(str(error).rstrip("."), f"for {rest:g} s")

    def _tell(self, trouble: str, until: str) -> None:
        if trouble != self.trouble or self._failures == 1:
            logger.warning("Wellworn decides without the helper %s: %s.", until, trouble)
        self.trouble = trouble


def _add(store: Store, call: stored_calls.HelperCall) -> None:
    with store.write() as connection:
        stored_calls.add(connection, store.workspace, call)


_EVERY: WeakSet[Helper] = WeakSet()


@atexit.register
def _flush_all() -> None:
    for helper in list(_EVERY):
        helper.flush(_LOCK_WAIT)
