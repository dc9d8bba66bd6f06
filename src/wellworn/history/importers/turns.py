"""Messages with each result held by its call, which is the form in which parts of a conversation can be joined."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from wellworn.messages.model import Assistant, Call, Message, Result, System, User


@dataclass(frozen=True, slots=True)
class NamedResult(Result):
    """A result that names its tool, which matters where it has no id."""

    name: str = ""


@dataclass(slots=True)
class Use:
    call: Call
    result: Result | None = None
    traced: bool = False
    """Whether the span of the tool's own run has been found."""

    def same_as(self, call: Call) -> bool:
        """Ids alone will not do: tracers drop them, or give one id in a response and another in the next request."""
        mine = self.call
        same = (mine.arguments, mine.malformed) == (call.arguments, call.malformed)
        return mine.name == call.name and (same or (mine.id == call.id != ""))

    def answer(self, result: Result) -> None:
        """The result as the model saw it. That it was an error is often known only from the tool's span."""
        self.result = replace(result, error=True) if self.result and self.result.error else result


@dataclass(slots=True, eq=False)
class Turn:
    text: str = ""
    uses: list[Use] = field(default_factory=list)
    served: bool = False
    inferred: bool = False
    """Known only from the span of a tool."""


Entry: TypeAlias = System | User | Turn


def read_entries(messages: Sequence[Message]) -> tuple[list[Entry], list[Result]]:
    """The entries, and the results whose call is not among them. Turns that say nothing are left out."""
    entries: list[Entry] = []
    strays: list[Result] = []
    answered = {message.call_id for message in messages if isinstance(message, Result)} - {""}
    called = {call.id for message in messages if isinstance(message, Assistant) for call in message.calls} - {""}
    by_id: dict[str, deque[Use]] = {}
    latest: list[Use] = []
    for message in messages:
        if isinstance(message, Assistant):
            if message.text or message.calls:
                uses = [Use(call) for call in message.calls]
                entries.append(Turn(message.text, uses, message.served))
                latest = uses or latest
                for use in uses:
                    by_id[use.call.id] = deque()
                for use in uses:
                    by_id[use.call.id].append(use)
        elif not isinstance(message, Result):
            entries.append(message)
        elif message.call_id in called:
            if waiting := by_id.get(message.call_id):
                waiting.popleft().result = message
        elif found := _awaiting(latest, message, answered):
            found.call, found.result = replace(found.call, id=message.call_id or found.call.id), message
        else:
            strays.append(message)
    return entries, strays


def _awaiting(uses: list[Use], result: Result, answered: set[str]) -> Use | None:
    name = result.name if isinstance(result, NamedResult) else ""
    waiting = (use for use in uses if use.result is None and use.call.id not in answered)
    return next((use for use in waiting if name in ("", use.call.name)), None)


def write_entries(entries: Iterable[Entry]) -> Iterator[Message]:
    """Each result comes straight after its turn, and each call has an id of its own."""
    ids: set[str] = set()
    for entry in entries:
        if not isinstance(entry, Turn):
            yield entry
            continue
        calls, results = [], []
        for use in entry.uses:
            call_id = use.call.id
            while not call_id or call_id in ids:
                call_id = f"{call_id or 'call'}_{len(ids) + 1}"
            ids.add(call_id)
            calls.append(replace(use.call, id=call_id))
            if use.result:
                results.append(Result(call_id, use.result.text, use.result.error, use.result.media))
        yield Assistant(entry.text, tuple(calls), entry.served)
        yield from results


def tidy(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The messages as a provider would take them. A result that answers no call is left out."""
    return tuple(write_entries(read_entries(messages)[0]))


def joined(before: Assistant, after: Assistant) -> Assistant:
    text = "\n".join(filter(None, (before.text, after.text)))
    return Assistant(text, before.calls + after.calls, before.served or after.served)


def join_turns(messages: Iterable[Message], *, texts: bool) -> list[Message]:
    """Make one turn of those that follow each other. Without `texts`, a turn that says something starts a new one."""
    whole: list[Message] = []
    for message in messages:
        last = whole[-1] if whole else None
        if isinstance(last, Assistant) and isinstance(message, Assistant) and (texts or not message.text):
            whole[-1] = joined(last, message)
        else:
            whole.append(message)
    return whole
