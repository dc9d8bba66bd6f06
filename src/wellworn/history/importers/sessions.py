"""Joining the steps of a session into conversations, so that each call is there once.

A model call usually sends again all that came before it. But applications also trim that, or leave it to the provider,
and tracers leave out messages or record one call twice. So a step is joined at the last turn of its input that a thread
already has, and only what comes after that turn is new.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from wellworn.history.importers.turns import CallWithResult, ImportedEntry, ImportedTurn, read_entries, write_entries
from wellworn.messages.model import Call, Conversation, Message, Result, System, Tool, User

# These two keep memory flat where one session id stands on all of an application's traffic.
_MAX_OPEN = 50
_MAX_APPENDED = 1000


@dataclass(slots=True)
class SessionStep:
    """A call of the model or, if `use` is set, a run of a tool."""

    session: str = ""
    trace: str = ""
    scope: str = ""
    """The span of the tool that this happened inside. An agent that runs as a tool has a conversation of its own."""
    inputs: tuple[Message, ...] = ()
    outputs: tuple[Message, ...] = ()
    tools: tuple[Tool, ...] = ()
    use: CallWithResult | None = None
    model: str | None = None
    user: str | None = None


@dataclass(slots=True, eq=False)
class _Thread:
    name: str | None
    session: str
    trace: str
    scope: str
    system: list[ImportedEntry] = field(default_factory=list)
    entries: list[ImportedEntry] = field(default_factory=list)
    tools: dict[str, Tool] = field(default_factory=dict)
    model: str | None = None
    user: str | None = None

    def turns(self) -> Iterator[tuple[int, ImportedTurn]]:
        """The latest first."""
        return _turns(self.entries)

    def is_agent(self, system: list[ImportedEntry], tools: tuple[Tool, ...]) -> bool:
        """Prompts often hold the time, so the same tools also mark the same agent."""
        return system == self.system or bool(tools and all(tool.name in self.tools for tool in tools))

    def extend(self, at: int, tail: list[ImportedEntry]) -> None:
        """Go on from `at` with `tail`. What the thread had from there gives way, unless it really happened."""
        rest = self.entries[at:]
        ran = any(use.result for _, turn in _turns(rest) for use in turn.uses)
        if not ran and all(entry in tail for entry in rest if isinstance(entry, User)):
            del self.entries[at:]
        else:  # earlier replies that the application words differently when it sends them again
            while len(tail) > 1 and tail[0] in rest and isinstance(tail[1], ImportedTurn) and not tail[1].uses:
                tail = tail[2:]
        self.entries += tail


class SessionConversations:
    """The conversations of one session. Steps must come in the order in which they began."""

    def __init__(self) -> None:
        self._open: list[_Thread] = []
        self._begun: list[_Thread] = []
        self._counts: Counter[str] = Counter()
        self._named: set[str] = set()

    def add(self, step: SessionStep) -> None:
        mine = [each for each in reversed(self._open) if _may_take(each, step)]
        thread = self._add_run(step, step.use, mine) if step.use else self._add_turn(step, mine)
        thread.trace, thread.model, thread.user = step.trace, step.model or thread.model, thread.user or step.user
        thread.tools |= {tool.name: tool for tool in step.tools}
        self._open.remove(thread)
        self._open.append(thread)

    def close(self, *, everything: bool = False) -> Iterator[Conversation]:
        """The conversations that no later trace will add to."""
        staying = [] if everything else [thread for thread in self._open if not thread.scope][-_MAX_OPEN:]
        closing = [thread for thread in self._begun if thread not in staying]
        self._open, self._begun = staying, [thread for thread in self._begun if thread in staying]
        for thread in closing:
            if thread.entries:
                messages = tuple(write_entries(thread.system + thread.entries))
                yield Conversation(messages, tuple(thread.tools.values()), thread.name, thread.user, model=thread.model)

    def _begin(self, step: SessionStep) -> _Thread:
        """The first conversation that no tool started has the session's name, and the others are numbered."""
        name = step.session
        if step.scope or name in self._named:
            self._counts[name] += 1
            name = f"{name}#{self._counts[name] + 1}"
        else:
            self._named.add(name)
        thread = _Thread(name if step.session else None, step.session, step.trace, step.scope)
        self._open.append(thread)
        self._begun.append(thread)
        return thread

    def _add_run(self, step: SessionStep, run: CallWithResult, threads: list[_Thread]) -> _Thread:
        if found := _find_use(threads, run.call):
            thread, use = found
            use.traced = True
            if use.result is None:
                use.result = run.result
            elif run.result and run.result.error:
                seen, use.result = use.result, run.result
                use.answer(seen)
            return thread
        thread = threads[0] if threads else self._begin(step)
        thread.entries.append(ImportedTurn(uses=[CallWithResult(run.call, run.result, traced=True)], inferred=True))
        return thread

    def _add_turn(self, step: SessionStep, threads: list[_Thread]) -> _Thread:
        entries, strays = read_entries(step.inputs)
        system = list(takewhile(lambda entry: isinstance(entry, System), entries))
        inputs = entries[len(system) :]
        thread, at, tail = _find_place(step, system, inputs, strays, threads) or (self._begin(step), 0, inputs)
        thread.system = thread.system or system
        for result in strays:
            uses = [use for _, turn in thread.turns() for use in turn.uses if use.call.id == result.call_id != ""]
            if uses:
                uses[0].answer(result)
        thread.extend(at, tail)
        thread.entries += read_entries(step.outputs)[0]
        return thread


def _find_place(
    step: SessionStep,
    system: list[ImportedEntry],
    inputs: list[ImportedEntry],
    strays: list[Result],
    threads: list[_Thread],
) -> tuple[_Thread, int, list[ImportedEntry]] | None:
    """The thread that a model call goes on with, the place in it, and the part of the input that comes after that."""
    said = [entry for entry in inputs if isinstance(entry, User)]
    turns = list(_turns(inputs))
    for position, turn in turns:
        for thread in threads:
            for at, known in thread.turns():
                if _same_turn(known, turn) and _related(thread, known, turn, said, system):
                    return thread, _take_over(thread, at, inputs[: position + 1]), inputs[position + 1 :]
    answered = {result.call_id for result in strays} - {""}
    for thread in threads:
        if answered and any(use.call.id in answered for _, turn in thread.turns() for use in turn.uses):
            return thread, len(thread.entries), inputs
    for thread in threads:
        if not inputs and (not system or thread.is_agent(system, step.tools)):  # the input was not recorded
            return thread, len(thread.entries), inputs
        if inputs and thread.is_agent(system, step.tools):
            if thread.entries[:1] == inputs[:1] and (turns or thread.trace == step.trace):
                return thread, 0, inputs
            if not turns and thread.trace != step.trace and len(thread.entries) < _MAX_APPENDED:
                return thread, next((at + 1 for at, _ in thread.turns()), 0), inputs
    return None


def _take_over(thread: _Thread, at: int, inputs: list[ImportedEntry]) -> int:
    """Give the turn at `at`, with which `inputs` ends, the results that the model saw. Returns the place after it."""
    before = [turn for _, turn in _turns(thread.entries[: at + 1])]
    sent = [use for _, turn in _turns(inputs) for use in reversed(turn.uses)]
    inferred = list(takewhile(lambda turn: turn.inferred, before))
    known = [use for turn in inferred or before[:1] for use in reversed(turn.uses)]
    pairs = []
    for use in sent[: len(known)]:
        alike = [each for each in known if each.same_as(use.call)]
        if match := next((each for each in alike if each.call.id == use.call.id), alike[0] if alike else None):
            known = [each for each in known if each is not match]
            pairs.append((match, use))
            if use.result:
                match.answer(use.result)
    unasked = not any(isinstance(entry, User) for entry in thread.entries[:at])
    if (inferred or unasked) and len(sent) >= sum(len(turn.uses) for turn in before):  # the input tells more
        for match, use in pairs:
            use.result, use.traced = match.result, match.traced
        thread.entries[: at + 1] = inputs
        return len(inputs)
    return at + 1


def _find_use(threads: list[_Thread], call: Call) -> tuple[_Thread, CallWithResult] | None:
    """The call that a tool's span belongs to: by its id, else by its arguments, else by its name in a latest turn."""
    named = [
        (thread, use, age)
        for thread in threads
        for age, (_, turn) in enumerate(thread.turns())
        for use in turn.uses
        if use.call.name == call.name
    ]
    free = [(thread, use, age) for thread, use, age in named if not use.traced]
    recent = [(thread, use, age) for thread, use, age in free if not age or not use.result]
    choices = (
        [each for each in free if each[1].call.id == call.id != ""],
        [each for each in named if each[1].call == call and call.id],  # a second span of the same run
        [each for each in recent if each[1].same_as(call)],
        [each for each in recent if not each[2]],
    )
    return next(((found[0][0], found[0][1]) for found in choices if found), None)


def _turns(entries: list[ImportedEntry]) -> Iterator[tuple[int, ImportedTurn]]:
    for at in reversed(range(len(entries))):
        if isinstance(entry := entries[at], ImportedTurn):
            yield at, entry


def _same_turn(known: ImportedTurn, turn: ImportedTurn) -> bool:
    if known.uses or turn.uses:
        return any(mine.same_as(use.call) for mine in known.uses for use in turn.uses)
    return known.text.strip() == turn.text.strip()


def _related(
    thread: _Thread, known: ImportedTurn, turn: ImportedTurn, said: list[User], system: list[ImportedEntry]
) -> bool:
    """Whether there is more to go by than two turns that are alike."""
    ids = {use.call.id for use in known.uses} & {use.call.id for use in turn.uses} - {""}
    asked = [entry for entry in thread.entries if isinstance(entry, User)]
    shared = not asked or not said or any(entry in asked for entry in said)
    return bool(ids) or shared or (not turn.uses and system == thread.system and thread.entries[0] is not known)


def _may_take(thread: _Thread, step: SessionStep) -> bool:
    same_user = not thread.user or not step.user or thread.user == step.user
    return same_user and (thread.session, thread.scope) == (step.session, step.scope)
