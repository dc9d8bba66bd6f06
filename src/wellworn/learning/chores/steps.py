"""The steps that the occasions of a chore share, in the order of the most ordinary of them.

A chore goes on only while its checks show what they always showed, from the state of git that it always began in.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise

from wellworn.history.scrubbing import secret_values, split_at
from wellworn.learning.chores import git
from wellworn.learning.chores.actions import Action
from wellworn.learning.chores.edits import Edit, edit_for, lead_of
from wellworn.learning.chores.occasions import Occasion
from wellworn.learning.chores.programs import bare, is_wording, layout, relaid
from wellworn.learning.chores.templates import NEARLY_ALL, Column, Placeholder, TextTemplate, mark
from wellworn.learning.scopes import UnsettledError
from wellworn.routines.project_steps import CHECK, SET_VALUE, SHELL, spelled

_SOMETIMES = 0.3
"""A write in fewer of the occasions is taken for other work that happened to be done with it."""
_ALWAYS = 0.9
_SPELLED_FREELY = (git.ADD, git.PUSH, git.PUSH_TAGS)

_Key = Callable[[Occasion, Action], Hashable]

_LONGEST_OUTPUT = 200
_CHECKS = re.compile(r"check|health|status|smoke|verify|ready|ping")


@dataclass(eq=False)
class Shared:
    """One step, and the action that was it on each occasion."""

    key: _Key
    actions: dict[Occasion, Action]
    optional: bool = False
    edit: Edit | None = None
    columns: dict[str, Column] = field(default_factory=dict)
    """By argument. The words of a command go by their numbers."""
    model: Action = field(init=False)
    """The one whose form the step has."""

    def __post_init__(self) -> None:
        forms = Counter(layout(one.words) for one in self.actions.values())
        self.model = max(reversed(self.actions.values()), key=lambda one: forms[layout(one.words)])

    @property
    def tool(self) -> str:
        if self.edit or self.model.arguments is not None:
            return self.edit.tool if self.edit else self.model.words[0]
        return SHELL if self.model.kind == "write" else CHECK

    @property
    def takes_any_form(self) -> bool:
        """Whether its forms all leave the same behind, so that the usual one will do."""
        return self.model.kind == "test" or self.model.operation in _SPELLED_FREELY

    def texts(self, action: Action) -> dict[str, str]:
        if action.change and self.edit:
            return {"path": action.change.path} | (self.edit.texts(action.change) or {})
        if action.arguments is not None:
            return {name: one if isinstance(one, str) else json.dumps(one) for name, one in action.arguments.items()}
        words, like = action.words, self.model.words
        if len(words) != len(like) and not action.operation:  # the same program, started another way
            words = like[: len(like) - len(bare(like)) + 1] + bare(words)[1:]
        found = {str(at): word for at, word in enumerate(relaid(words, like)) if word is not None}
        return found | ({"folder": action.folder or "."} if any(one.folder for one in self.actions.values()) else {})

    def open_columns(self) -> None:
        if changes := [one.change for one in self.actions.values() if one.change]:
            self.edit = edit_for(changes)
        texts = {occasion: self.texts(action) for occasion, action in self.actions.items()}
        own = self.texts(self.model)
        for name in own:
            words, at = self.model.words, int(name) if name.isdigit() else 0
            label = " ".join(words[:at]) if at else own.get("after", "") if name == "value" else name
            given = {one: found[name] for one, found in texts.items() if name in found}
            self.columns[name] = Column(given, label, is_wording(words, at), name == "value")

    def take_usual_form(self, placeholders: Sequence[Placeholder]) -> int:
        """With no placeholders but these. Gives the number of occasions that had just that form."""
        whole = Column({one: "\0".join((it.folder, *it.words)) for one, it in self.actions.items()}, wording=True)
        for placeholder in sorted(placeholders, key=lambda one: -max(map(len, one.values.values()))):
            mark(whole, placeholder)
        template, count = whole.usual()
        cuts = [*(at for at, part in enumerate(template) if part == "\0"), len(template)]
        self.columns = {str(at): Column({}, template=template[a + 1 : b]) for at, (a, b) in enumerate(pairwise(cuts))}
        self.columns |= {"folder": Column({}, template=template[: cuts[0]])} if cuts[0] else {}
        return count


def shown(action: Action) -> str:
    """For a person, and short."""
    if action.change:
        return f"an edit of {action.change.path}"
    line = spelled(SHELL, {"run": list(action.words)}).removeprefix("$ ").partition("\n")[0]
    line = "…".join(split_at(line, secret_values(line))[::2])
    return f"`{line if len(line) <= 60 else line[:59] + '…'}`"


def _exact(occasion: Occasion, action: Action) -> Hashable:
    if change := action.change:
        return change.tool, change.path, lead_of(change) if change.tool == SET_VALUE else ""
    if action.arguments is not None:
        return action.words, *sorted(action.arguments)
    if action.operation or action.kind == "test":
        return occasion.name(action)
    words = action.words if len(action.parts) > 1 else bare(action.words)
    settings = [one.partition("=")[0] for one in action.words[: -len(words)] if re.match(r"\w+=", one)]
    return occasion.name(action), *sorted(settings), *sorted(layout(words))


def _same_file(occasion: Occasion, action: Action) -> Hashable:
    return action.change and (action.change.tool, action.change.path)


def _same_kind_of_file(occasion: Occasion, action: Action) -> Hashable:
    return action.change and occasion.name(action)


def shared_steps(occasions: Sequence[Occasion]) -> list[Shared]:
    left = {one: list(one.done) for one in occasions}
    steps: list[Shared] = []
    for key in (_exact, _same_file, _same_kind_of_file):
        steps += _taken(left, key, NEARLY_ALL * len(occasions))
    for step in (one for one in steps if one.model.change):  # the same edit, of another line or file
        for occasion in (one for one in occasions if one not in step.actions):
            name = occasion.name(step.model)
            if others := [one for one in left[occasion] if occasion.name(one) == name and one not in occasion.mending]:
                step.actions[occasion] = others[-1]
                left[occasion].remove(others[-1])
    left = {one: [it for it in rest if it not in one.mending and it.operation != git.ADD] for one, rest in left.items()}
    for step in _taken(left, _exact, max(2, _SOMETIMES * len(occasions))):
        if step.model.operation != git.COMMIT or not any(one.model.operation == git.COMMIT for one in steps):
            steps.append(step)
    _require_usual_writes(occasions, steps, left)
    for step in steps:  # git's own steps follow from the others, and one slip in many is no choice
        share = NEARLY_ALL if step.model.operation else _ALWAYS
        step.optional = step.model.kind == "write" and len(step.actions) < share * len(occasions)
    return _ordered(occasions, steps)


def _taken(left: dict[Occasion, list[Action]], key: _Key, fewest: float) -> Iterator[Shared]:
    """What is done twice is two steps. They are counted from the end, since other work tends to come first."""
    found: dict[Hashable, dict[Occasion, Action]] = defaultdict(dict)
    for occasion, actions in left.items():
        counts: Counter[Hashable] = Counter()
        latest_first = actions[::-1]
        for action in sorted(latest_first, key=lambda one: bool(one.change) and one in occasion.mending):
            if name := key(occasion, action):
                counts[name] += 1
                found[name, counts[name]][occasion] = action
    for members in found.values():
        if len(members) >= fewest:
            for occasion, action in members.items():
                left[occasion].remove(action)
            yield Shared(key, members)


def _require_usual_writes(
    occasions: Sequence[Occasion], steps: Sequence[Shared], left: dict[Occasion, list[Action]]
) -> None:
    """A command that most occasions ran must not drop out because it never looked the same twice."""
    covered = {(one, one.name(action)) for step in steps for one, action in step.actions.items()}
    strays = {(one, one.name(it)): it for one, rest in left.items() for it in rest if it.kind == "write"}
    counts = Counter(name for one, name in strays if (one, name) not in covered)
    for (_, name), action in strays.items():
        if counts[name] >= max(2, _SOMETIMES * len(occasions)) and (not action.change or 2 * counts[name] > len(left)):
            raise UnsettledError(f"{shown(action)} takes another form each time")


def _ordered(occasions: Sequence[Occasion], steps: list[Shared]) -> list[Shared]:
    """An order that really worked. What that occasion lacks comes where another one had it."""

    def order(occasion: Occasion) -> list[Shared]:
        own = (step for step in steps if occasion in step.actions)
        return sorted(own, key=lambda step: occasion.actions.index(step.actions[occasion]))

    orders = [order(one) for one in occasions]
    votes = Counter(pair for one in orders for pair in combinations(one, 2))

    def ordinary(one: list[Shared]) -> tuple[int, int]:
        acting = [step for step in one if step.model.kind in ("test", "write") and 2 * len(step.actions) > len(orders)]
        return len(acting), sum(votes[a, b] - votes[b, a] for a, b in combinations(acting, 2))

    found, *others = sorted(orders, key=ordinary, reverse=True)
    for other in others:
        for at, step in enumerate(other):
            if step not in found:
                found.insert(max((found.index(one) + 1 for one in other[:at]), default=0), step)
    return found


def constant_output(
    step: Shared, placeholders: Sequence[Placeholder], others: Sequence[Occasion]
) -> TextTemplate | None:
    """What a command printed each time before the agent went on. `others` are the occasions that did not succeed.

    Its exit status is a gate anyway. An output with figures of its own, such as a count of tests, would not last.
    """
    if step.model.kind == "test" or step.model.change or step.model.arguments is not None or step.model.operation:
        return None
    outputs = {one: action.printed.rstrip("\r\n") for one, action in step.actions.items() if action.alone}
    if len(outputs) < max(2, len(step.actions) / 2) or max(map(len, outputs.values())) > _LONGEST_OUTPUT:
        return None
    column = Column(outputs)
    for placeholder in placeholders:
        mark(column, placeholder)
    template, count = column.usual()
    if count < len(outputs):
        return None
    occasion, action = next(iter(step.actions.items()))
    name = occasion.name(action)
    seen = [(one, it) for one in (*step.actions, *others) for it in one.actions if it.alone and one.name(it) == name]
    heeded = any(it.ok and _stopped_at(one, it) and it.printed.strip() not in outputs.values() for one, it in seen)
    text = "".join(one for one in template if isinstance(one, str))
    if step.model.kind == "browse":
        return template if not text and step.model.words[:1] != ("git",) else None
    if step.model.kind == "probe":
        return template if step.model.words[0] != "sleep" and (heeded or len(re.findall(r"\d+", text)) <= 1) else None
    says_how_it_is = _CHECKS.search(" ".join(name)) and text and not re.search(r"\d", text)
    return template if heeded or says_how_it_is else None


def _stopped_at(occasion: Occasion, action: Action) -> bool:
    """Whether the agent wrote nothing after it, or asked again."""
    later = occasion.actions[occasion.actions.index(action) + 1 :]
    return not any(one.kind == "write" for one in later) or any(one.words == action.words for one in later)


def is_silent_check(action: Action) -> bool:
    """Whether it was run for its exit status alone."""
    quiet = re.compile(r"-\w*q\w*|--quiet|--exit-code|--is-ancestor|--verify")
    return any(one[:1] == ("test",) or any(map(quiet.fullmatch, one)) for one in action.parts)


def is_status(action: Action) -> bool:
    return action.words[:2] == ("git", "status")


def began_clean(occasion: Occasion, steps: Sequence[Shared]) -> bool | None:
    """None if the agent did not look."""
    before = _before(occasion, steps)
    last = max((at for at, one in enumerate(before) if one.operation == git.COMMIT and one.ok), default=-1)
    if any(one.change for one in before[last + 1 :]):
        return False
    looks = [one for one in before[last + 1 :] if is_status(one) and one.ok is not False]
    return not git.shows_changes(looks[-1].printed) if looks else None


def began_on(occasion: Occasion, steps: Sequence[Shared]) -> str | None:
    """The branch, if the log names it before the chore leaves it."""
    before = _before(occasion, steps)
    found = before[-1].branch if before else None
    for action in occasion.actions[len(before) :]:
        if action.words[:2] in (("git", "checkout"), ("git", "switch")):
            break
        found = found or action.branch
    return found or next((one.branch for one in reversed(before) if one.branch), None)


def usual_start(occasions: Sequence[Occasion], steps: Sequence[Shared]) -> tuple[bool, str | None]:
    """Whether to demand that nothing is left uncommitted, and which branch to demand."""
    clean = Counter(began_clean(one, steps) for one in occasions)
    writes = [one for one in steps if one.model.kind == "write"]
    commits = next((at for at, one in enumerate(writes) if one.model.operation in (git.ADD, git.COMMIT)), None)
    # Where the chore stages what it has changed, it must not take along what was lying there.
    demands = bool(writes) and clean[False] <= clean[True] and (bool(commits) or clean[True] >= len(occasions) / 2)
    branches = Counter(filter(None, (began_on(one, steps) for one in occasions)))
    moves_first = bool(writes) and writes[0].model.words[:2] == ("git", "checkout") and not writes[0].model.operation
    settled = len(branches) == 1 and branches.total() >= 2 and bool(writes) and not moves_first
    return demands, next(iter(branches)) if settled else None


def _before(occasion: Occasion, steps: Sequence[Shared]) -> list[Action]:
    own = [one.actions[occasion] for one in steps if occasion in one.actions and one.model.kind == "write"]
    return occasion.actions[: min(map(occasion.actions.index, own), default=0)]
