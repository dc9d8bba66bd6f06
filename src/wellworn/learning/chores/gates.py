"""What must hold for a chore to go on: what its checks always showed, and the state of git that it always began in."""

import re
from collections import Counter
from collections.abc import Sequence

from wellworn.learning.chores import git
from wellworn.learning.chores.actions import Action
from wellworn.learning.chores.occasions import Occasion
from wellworn.learning.chores.slots import Column, Slot, Template, mark
from wellworn.learning.chores.steps import Shared

_LONGEST_OUTPUT = 200
_CHECKS = re.compile(r"check|health|status|smoke|verify|ready|ping")


def constant_output(step: Shared, slots: Sequence[Slot], others: Sequence[Occasion]) -> Template | None:
    """What a command printed each time before the agent went on. `others` are the occasions that did not succeed.

    Its exit status is a gate anyway. An output with figures of its own, such as a count of tests, would not last.
    """
    if step.model.kind == "test" or step.model.change or step.model.arguments is not None or step.model.deed:
        return None
    outputs = {one: action.printed.rstrip("\r\n") for one, action in step.actions.items() if action.alone}
    if len(outputs) < max(2, len(step.actions) / 2) or max(map(len, outputs.values())) > _LONGEST_OUTPUT:
        return None
    column = Column(outputs)
    for slot in slots:
        mark(column, slot)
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
    last = max((at for at, one in enumerate(before) if one.deed == git.COMMIT and one.ok), default=-1)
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
    commits = next((at for at, one in enumerate(writes) if one.model.deed in (git.ADD, git.COMMIT)), None)
    # Where the chore stages what it has changed, it must not take along what was lying there.
    demands = bool(writes) and clean[False] <= clean[True] and (bool(commits) or clean[True] >= len(occasions) / 2)
    branches = Counter(filter(None, (began_on(one, steps) for one in occasions)))
    moves_first = bool(writes) and writes[0].model.words[:2] == ("git", "checkout") and not writes[0].model.deed
    settled = len(branches) == 1 and branches.total() >= 2 and bool(writes) and not moves_first
    return demands, next(iter(branches)) if settled else None


def _before(occasion: Occasion, steps: Sequence[Shared]) -> list[Action]:
    own = [one.actions[occasion] for one in steps if occasion in one.actions and one.model.kind == "write"]
    return occasion.actions[: min(map(occasion.actions.index, own), default=0)]
