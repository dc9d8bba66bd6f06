"""The occasions on which a coding agent did some piece of work, and which of them are the same chore."""

import json
import posixpath
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from wellworn.history.scrubbing import secret_values
from wellworn.language.consent import is_yes
from wellworn.language.words import text_of
from wellworn.learning.chores import git
from wellworn.learning.chores.actions import Action, Session, calls_of, changes_in, in_a_project
from wellworn.learning.chores.codex_scripts import unwrapped
from wellworn.learning.chores.programs import name_of, possible_verb
from wellworn.learning.chores.shell import Words
from wellworn.learning.segments import asks_of_the_job
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, Conversation, User
from wellworn.messages.results import call_identity

FEWEST_OCCASIONS = 5
"""They may all be one person's, since a chore is only proposed, and to that person."""
RECURS = 3
"""Work is reported from this many occasions on."""

_LATEST = 3_000
_MOST_ACTIONS = 400
_ALIKE, _HOLDS = 0.6, 0.75
_CHARACTERS_A_TOKEN = 4
BOOKKEEPING = frozenset({git.ADD, git.COMMIT, git.PUSH})
"""Nearly all work ends with these, so they say little about which it was."""


@dataclass(eq=False)
class Occasion:
    request: str
    actions: list[Action] = field(default_factory=list)
    calls: float = 0
    """Of the model."""
    tokens: float = 0
    """What those calls read and wrote, estimated from the length of the log."""
    made: dict[str, str] = field(default_factory=dict)
    """For the id of each of its calls, the call."""
    wrote: list[str] = field(default_factory=list)
    """The ids of those that changed something."""
    verbs: frozenset[Words] = frozenset()
    _names: dict[Action, Words] = field(default_factory=dict, init=False)

    @property
    def group(self) -> str:
        """In a proof, each occasion stands for itself."""
        return str(id(self))

    def name(self, action: Action) -> Words:
        """What the actions share that may be one step of a chore."""
        if action not in self._names:
            self._names[action] = self._name(action)
        return self._names[action]

    def _name(self, action: Action) -> Words:
        if change := action.change:
            top, inner, _ = change.path.partition("/")
            return (change.tool, f"{top}/*{posixpath.splitext(change.path)[1]}" if inner else top)
        if action.operation or action.arguments is not None:
            return action.operation or action.words
        names = [name_of(one, self.verbs) for one in action.parts if one]
        return (*dict.fromkeys(word for name in names for word in name), *action.words[-1:] * (action.kind == "browse"))

    @cached_property
    def mending(self) -> set[Action]:
        """What was done between a failure and its next try."""
        found: set[Action] = set()
        for at, failed in enumerate(self.actions):
            if failed.ok is not True and failed.kind in ("test", "write"):
                again = [later for later in range(at + 1, len(self.actions)) if self._same(failed, self.actions[later])]
                found.update(self.actions[at + 1 : again[0]] if again else ())
        return found

    @cached_property
    def done(self) -> list[Action]:
        """What took effect, each once: without failures, and without what was done again for want of success."""
        kept = [one for one in self.actions if one.ok is not False]
        return [one for at, one in enumerate(kept) if one.change or not self._done_again(one, kept[at + 1 :])]

    @property
    def succeeded(self) -> bool:
        """Whether it ended well, with no test left failing."""
        acting = [one for one in self.actions if one.kind in ("test", "write")]
        tests = {self.name(one): one for one in acting if one.kind == "test" and "not found" not in one.printed[:200]}
        return all(one.ok is not False for one in (*acting[-1:], *tests.values()))

    @cached_property
    def marks(self) -> frozenset[Words]:
        """The names by which it is compared. Looking around counts only where nothing else was done."""
        acted = [one for one in self.actions if one.kind == "write"]
        looked = [one for one in self.actions if one.words[:1] != ("git",)]
        return frozenset(map(self.name, [*acted, *(one for one in looked if one.kind == "test")] if acted else looked))

    @cached_property
    def secrets(self) -> frozenset[str]:
        """Those in what was asked and done. The version of a package called `token` is none."""
        done = ("".join(one.change.differing[2]) if one.change else " ".join(one.words) for one in self.actions)
        given = (json.dumps(one.arguments) for one in self.actions if one.arguments)
        found = {secret for text in (self.request, *done, *given) for secret in secret_values(text)}
        return frozenset(one for one in found if not re.fullmatch(r"\W*\d+(\.\d+)+", one))

    def _same(self, one: Action, other: Action) -> bool:
        return self.name(one) == self.name(other)

    def _done_again(self, action: Action, later: Sequence[Action]) -> bool:
        for at, one in enumerate(later):
            if self._same(action, one) and (
                action.ok is None or action.operation == git.ADD or one.words == action.words
            ):
                between = self.actions[self.actions.index(action) : self.actions.index(one)]
                if action.operation == git.ADD:
                    return action.ok is None or (one.words == action.words and _commits_nothing(between))
                changed = any(it.kind == "write" and not it.change for it in later[:at])
                retried = action.ok is None or any(it.ok is False for it in between)
                return retried or not changed
        return False


def _commits_nothing(actions: Sequence[Action]) -> bool:
    return not any(one.operation == git.COMMIT and one.ok for one in actions)


def occasions_in(history: Iterable[Conversation], effects: Effects) -> list[Occasion]:
    """The latest, in order. Calls that a fork has inherited count once."""
    found: deque[Occasion] = deque(maxlen=_LATEST)
    for conversation in history:
        if conversation.success is not False and any(map(in_a_project, calls_of(conversation))):
            stretches = _stretches(unwrapped(conversation), effects)
            found += (one for one in stretches if 0 < len(one.actions) <= _MOST_ACTIONS)
    distinct = _distinct(found)
    verbs = _verbs(distinct)
    return [part for one in distinct for part in _rounds(replace(one, actions=_net(one.actions), verbs=verbs))]


def _stretches(conversation: Conversation, effects: Effects) -> list[Occasion]:
    """From one request to the next. An answer, or a wish to go on with the same work, starts none."""
    session, found, read, reply = Session(conversation, effects), [Occasion("")], 0, ""
    for message in conversation.messages:
        read += len(message.text)
        if isinstance(message, User):
            last = found[-1]
            asked = reply.rstrip().endswith("?") and asks_of_the_job(text_of(reply[-300:])) and not _is_closed(last)
            if asked or (len(message.text) < 200 and is_yes(message.text, reply)):
                last.request += f"\n{message.text}"
            else:
                found.append(Occasion(message.text))
        elif isinstance(message, Assistant):
            last, reply = found[-1], message.text
            read += sum(len(call.malformed or json.dumps(call.arguments)) for call in message.calls)
            last.calls, last.tokens = last.calls + 1, last.tokens + read / _CHARACTERS_A_TOKEN
            for call in message.calls:
                last.actions += (actions := session.actions(call))
                last.made[call.id] = _identity(call)
                last.wrote += [call.id] * any(one.kind == "write" for one in actions)
    joined = found[:1]
    for one in found[1:]:
        if _goes_on(last := joined[-1], one):
            last.request, last.made = f"{last.request}\n{one.request}", last.made | one.made
            last.calls, last.tokens = last.calls + one.calls, last.tokens + one.tokens
            last.actions, last.wrote = last.actions + one.actions, last.wrote + one.wrote
        else:
            joined.append(one)
    return [one for one in joined if not any(map(_runs_a_routine, one.actions))]


def _runs_a_routine(action: Action) -> bool:
    return any(
        "routine_run" in one[0] or name_of(one)[0] == "wellworn" for one in action.parts or [action.words] if one
    )


def _is_closed(occasion: Occasion) -> bool:
    writes = [one for one in occasion.actions if one.kind == "write"]
    return bool(writes) and writes[-1].ok is True and writes[-1].operation in (git.PUSH, git.PUSH_TAGS)


def _goes_on(earlier: Occasion, later: Occasion) -> bool:
    """As with "now tag it": it only commits or publishes, or takes up a figure that the earlier work wrote."""
    before, after = ([one for one in it.actions if one.kind == "write"] for it in (earlier, later))
    if not before or not after or {earlier.name(one) for one in before if one.ok} & set(map(later.name, after)):
        return False
    written = " ".join("".join(one.change.differing[2]) if one.change else " ".join(one.words) for one in before)
    figures = set(re.findall(r"\d+(?:\.\d+)+", written))
    takes_up = any(figures.intersection(re.findall(r"\d+(?:\.\d+)+", " ".join(one.words))) for one in after)
    return takes_up or all(one.operation and one.operation != git.BRANCH for one in after) or before[-1].ok is False


def _identity(call: Call) -> str:
    return call.malformed or call_identity(call.name, call.arguments)


def _distinct(occasions: Sequence[Occasion]) -> list[Occasion]:
    """Of those that share a call, the one that got furthest. Some logs number their calls from 1, and only seem to."""
    holders: dict[tuple[str, str], list[Occasion]] = defaultdict(list)
    kept: set[Occasion] = set()
    for one in sorted(occasions, key=lambda one: -len(one.wrote) - len(one.made) / _MOST_ACTIONS):
        keys = [(call, one.made[call]) for call in one.wrote or one.made]
        others = (other for key in keys for other in holders[key])
        if not any(all(other.made.get(call, made) == made for call, made in one.made.items()) for other in others):
            kept.add(one)
            for key in keys:
                holders[key].append(one)
    return [one for one in occasions if one in kept]


def _verbs(occasions: Sequence[Occasion]) -> frozenset[Words]:
    """A script is several tools if its first argument takes several values within an occasion, and they recur."""
    seen = [{possible_verb(part) for action in one.actions for part in action.parts if part} for one in occasions]
    counts = Counter(verb for verbs in seen for verb in verbs if verb)
    usual = [[verb[0] for verb in verbs if counts[verb] >= RECURS] for verbs in seen]
    several = Counter(program for programs in usual for program in set(programs) if programs.count(program) > 1)
    return frozenset(verb for verb in counts if several[verb[0]] >= RECURS)


def _net(actions: list[Action]) -> list[Action]:
    """Files that are staged one after another are staged at once."""
    found: list[Action] = []
    for action in changes_in(actions):
        if found and action.operation == found[-1].operation == git.ADD and action.ok and found[-1].ok:
            action = replace(action, words=(*git.ADD, *sorted({*found.pop().words[2:], *action.words[2:]})))
        found.append(action)
    return found


def _rounds(occasion: Occasion) -> list[Occasion]:
    """One request may ask for the same chore several times."""
    writes = [one for one in occasion.done if one.kind == "write"]
    ends = [one for one in writes if occasion.name(one) == occasion.name(writes[-1])]
    if len(ends) < 2 or len(writes) < 2 * len(ends) or ends[0].change:
        return [occasion]
    cuts = [0, *(occasion.actions.index(one) + 1 for one in ends[:-1]), len(occasion.actions)]
    share = replace(occasion, calls=occasion.calls / len(ends), tokens=occasion.tokens / len(ends))
    parts = [replace(share, actions=occasion.actions[cuts[at] : cuts[at + 1]]) for at in range(len(ends))]
    return parts if all(_likeness(one.marks, parts[0].marks) >= _ALIKE for one in parts) else [occasion]


def alike(occasions: Sequence[Occasion]) -> Iterator[list[Occasion]]:
    """Those that do much the same. One that also does other things joins the chore that it holds most of."""
    counts = Counter(mark for one in occasions for mark in one.marks)
    usual = {one: frozenset(mark for mark in one.marks if counts[mark] >= RECURS) for one in occasions}
    left = Counter(marks for marks in usual.values() if marks)
    near = {marks: [one for one in left if _likeness(marks, one) >= _ALIKE] for marks in left}
    cores: list[frozenset[Words]] = []
    home: dict[frozenset[Words], int] = {}
    for fewest in (FEWEST_OCCASIONS, RECURS):
        while left:
            leader = max(left, key=lambda marks: (sum(left[one] for one in near[marks]), left[marks], _weight(marks)))
            members = [one for one in near[leader] if one in left]
            if (size := sum(left[one] for one in members)) < fewest:
                break
            cores.append(frozenset(one for one in leader if 2 * sum(left[it] for it in members if one in it) > size))
            for marks in members:
                home[marks] = len(cores) - 1
                del left[marks]
        for marks in list(left):
            held = [at for at, core in enumerate(cores) if _weight(core & marks) >= max(2, _HOLDS * _weight(core))]
            if held:
                home[marks] = max(held, key=lambda at: _weight(cores[at] & marks))
                del left[marks]
    for at in range(len(cores)):
        yield [one for one in occasions if home.get(usual[one]) == at]


def _weight(marks: frozenset[Words]) -> float:
    return len(marks) - 0.75 * len(marks & BOOKKEEPING)


def _likeness(one: frozenset[Words], other: frozenset[Words]) -> float:
    return _weight(one & other) / _weight(one | other) if not one.isdisjoint(other) else 0.0
