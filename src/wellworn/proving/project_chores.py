"""Finding a coding agent's chores, and trying each on occasions that it was not learned from."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from wellworn.history.history import History
from wellworn.learning.chores import git
from wellworn.learning.chores.actions import Action, calls_of, in_a_project, is_a_session
from wellworn.learning.chores.edits import lead_of, reproduces
from wellworn.learning.chores.naming import chore_name
from wellworn.learning.chores.occasions import BOOKKEEPING, FEWEST_OCCASIONS, Occasion, alike, occasions_in
from wellworn.learning.chores.programs import bare, is_wording, relaid
from wellworn.learning.chores.project import Chore, chore_in_project
from wellworn.learning.chores.steps import Shared, began_clean, began_on, shown
from wellworn.learning.chores.templates import NEARLY_ALL, values_for
from wellworn.learning.drafts import can_be_written
from wellworn.learning.names import fresh
from wellworn.learning.scopes import UnsettledError
from wellworn.library.entry import Entry, Proof
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, JsonObject
from wellworn.proving.bounds import exact_bound
from wellworn.proving.folds import split
from wellworn.proving.report import ChoreCost
from wellworn.proving.sampling import Numbered
from wellworn.routines import edits, moves
from wellworn.routines.interpreter import advance
from wellworn.routines.model import CallTool, Routine, Verify
from wellworn.routines.moves import Outcome, ToolMove
from wellworn.routines.project_steps import CHANGES_FILE, CHECK, READ, SET_VALUE, SHELL, foreseen_fault
from wellworn.routines.templates import escape
from wellworn.routines.writer import write_routine

_MOST_OCCASIONS = 40
"""Of one chore, the latest."""
_MOST_NOTES = 6
_CALLS_LEFT = 2
"""Of the model: one to start the routine, and one to tell of it."""


@dataclass(frozen=True, slots=True)
class Found:
    cost: ChoreCost
    routine: Routine | None = None
    proof: Proof | None = None


class Sessions:
    """Takes a coding agent's logs out of a history. They are learned from whole, however long they are."""

    def __init__(self) -> None:
        self.calls: dict[int, int] = {}
        """The model calls of each, by its number."""
        self._in_a_project = False

    def others(self, history: Iterable[Numbered]) -> Iterator[Numbered]:
        for number, conversation in history:
            self._in_a_project |= any(map(in_a_project, calls_of(conversation)))
            if is_a_session(conversation):
                self.calls[number] = sum(isinstance(one, Assistant) for one in conversation.messages)
            else:
                yield number, conversation

    def chores(
        self, history: History, through: int, effects: Effects, taken: Collection[str], entries: Iterable[Entry]
    ) -> list[Found]:
        if not self._in_a_project:
            return []
        known = takewhile(lambda one: one[0] <= through, history.conversations())
        occasions = occasions_in((conversation for _, conversation in known), effects)
        return project_chores(
            occasions, taken, [one.routine for one in entries if one.routine and one.name not in taken]
        )

    def notes(self, chores: Sequence[Found]) -> Iterator[str]:
        if self.calls and not chores:
            yield f"The coding agent's logs show no work that recurs. A chore takes {FEWEST_OCCASIONS} occasions."


def project_chores(
    occasions: Sequence[Occasion], taken: Collection[str] = (), known: Sequence[Routine] = ()
) -> list[Found]:
    """The costliest first, under names that are not `taken`. One that is `known` keeps its name."""
    found = [one for members in alike(occasions) for one in _chores_in(members, occasions)]
    former = {id(one): _former_names(one.routine, known) for one in found}
    named: list[Found] = []
    for one in sorted(found, key=lambda one: (not former[id(one)], one.routine is None, -one.cost.occasions)):
        name = fresh([*former[id(one)], one.cost.name], [*taken, *(other.cost.name for other in named)])
        named.append(Found(replace(one.cost, name=name), one.routine and replace(one.routine, name=name), one.proof))
    return sorted(named, key=lambda one: (-one.cost.calls, -one.cost.tokens))


def _former_names(routine: Routine | None, known: Sequence[Routine]) -> list[str]:
    def writes(one: Routine) -> set[str]:
        steps = [step for step in one.every_step if isinstance(step, CallTool) and step.tool not in (CHECK, READ)]
        return {str(step.arguments.get("path") or step.arguments.get("run", [step.tool])[:2]) for step in steps}

    own = writes(routine) if routine else set()
    return [one.name for one in known if own and 4 * len(own & writes(one)) >= 3 * len(own | writes(one))]


def _chores_in(members: list[Occasion], occasions: Sequence[Occasion]) -> Iterator[Found]:
    """Where they give no routine together, those that change the same lines may."""
    whole = _examined(members, occasions)
    parts: dict[Hashable, list[Occasion]] = defaultdict(list)
    for occasion in members if whole.routine is None else ():
        changes = [one.change for one in occasion.done if one.change and one not in occasion.mending]
        parts[frozenset((one.path, one.tool == SET_VALUE and lead_of(one)) for one in changes)].append(occasion)
    tried = [_examined(one, occasions) for one in parts.values() if FEWEST_OCCASIONS <= len(one) < len(members)]
    yield from [one for one in tried if one.routine] or [whole] * (bool(whole.routine) or _looks_like_a_chore(members))


def _looks_like_a_chore(members: Sequence[Occasion]) -> bool:
    """Whether nearly all share a write, or a few share two. Everyday programming shares only tests and commits."""
    made = (
        {it.change.path if it.change else one.name(it) for it in one.actions if it.kind == "write"} - BOOKKEEPING
        for one in members
    )
    counts = Counter(name for names in made for name in names)
    return sum(count >= NEARLY_ALL * len(members) for count in counts.values()) >= 1 + (len(members) < FEWEST_OCCASIONS)


def _examined(members: list[Occasion], occasions: Sequence[Occasion]) -> Found:
    good = _finished([one for one in members if one.succeeded])[-_MOST_OCCASIONS:]
    marks = frozenset().union(*(one.marks for one in good)) - BOOKKEEPING
    others = [one for one in occasions if one not in good and not marks.isdisjoint(one.marks)][-_MOST_OCCASIONS:]
    calls, tokens = round(sum(one.calls for one in members)), round(sum(one.tokens for one in members))
    cost = ChoreCost(chore_name(good or members), len(members), calls, tokens, proposed=False, unsettled=())
    try:
        if len(good) < FEWEST_OCCASIONS:
            raise UnsettledError(f"it succeeded on {len(good)} of the {FEWEST_OCCASIONS} occasions that it takes")
        chore = chore_in_project(good, others)
        if fault := _unfit(chore.routine, good):
            raise UnsettledError(fault)
        if wrong := next((one for one in (_Replay(chore, it) for it in good) if one.wrong), None):
            raise UnsettledError(f"no one template gives {shown(wrong.wrong[0])} and the others of its kind")
        proof = _proof(good, others)
    except UnsettledError as error:
        return Found(replace(cost, unsettled=(str(error),)))
    replays = {one: _Replay(chore, one) for one in good}
    refusals = list(_refusals(chore, replays))
    omitted = Counter(what for one in replays.values() for what in dict.fromkeys(map(shown, one.omitted)))
    gaps = [f"leaves out {what}, which {count} of {len(good)} occasions had" for what, count in omitted.most_common()]
    notes = (*(note for note, _ in refusals), *(f"it {one}" for one in gaps), *_notes(chore, good))
    routine = _owning_up(chore.routine, [step for _, step in refusals], gaps[:_MOST_NOTES])
    if fault := _unfit(routine, good):
        return Found(replace(cost, unsettled=(fault,)))
    more = (f"{len(notes) - _MOST_NOTES} more such things",) if len(notes) > _MOST_NOTES else ()
    cost = replace(cost, name=chore.routine.name, proposed=True, unsettled=notes[:_MOST_NOTES] + more)
    return Found(cost, routine, proof)


def _refusals(chore: Chore, replays: Mapping[Occasion, "_Replay"]) -> Iterator[tuple[str, Verify]]:
    """Where an input picks among a few values, one with which the agent always did otherwise is not the routine's."""
    for name, placeholder in chore.inputs.items():
        for value in placeholder.options:
            own = [replays[one] for one, its in placeholder.values.items() if its == value]
            if all(one.omitted for one in own):
                why = f"the agent also needed {shown(own[0].omitted[0])}"
            elif all(one.added for one in own):
                why = "the agent left out one of these steps"
            else:
                continue
            message = escape(f"With {name} {value}, {why}. Cancel this run, and do the work step by step.")
            yield (
                f"it refuses {name} {value}, with which {why}",
                Verify(f"inputs.{name} != {json.dumps(value)}", message),
            )


def _owning_up(routine: Routine, refusals: Sequence[Verify], gaps: Sequence[str]) -> Routine:
    """Whoever calls it reads what it leaves out, both before the run and in its receipt."""
    told = " ".join(f"It {one}." for one in gaps)
    outputs = {"not_done": escape(f"{told} See whether that is due this time.")} if gaps else {}
    return replace(
        routine,
        steps=(*refusals, *routine.steps),
        description=f"{routine.description} {told}".strip(),
        outputs={**routine.outputs, **outputs},
    )


def _finished(occasions: list[Occasion]) -> list[Occasion]:
    """Without those that stopped before the write that nearly all end with."""
    writes = {one: [one.name(it) for it in one.done if it.kind == "write"] for one in occasions}
    for last, count in Counter(names[-1] for names in writes.values() if names).most_common(1):
        if 3 * count >= 2 * len(occasions):
            return [one for one in occasions if last in writes[one] or _goes_further(writes[one], writes.values())]
    return occasions


def _goes_further(names: Sequence[Hashable], all_names: Collection[Sequence[Hashable]]) -> bool:
    """Whether it ends with something that is no usual step, and so may have finished another way."""
    return bool(names) and 2 * sum(names[-1] in others for others in all_names) <= len(all_names)


def _unfit(routine: Routine, good: Sequence[Occasion]) -> str | None:
    if not can_be_written(routine):
        return "it holds a text that a routine cannot spell"
    text = write_routine(routine)
    return "it would hold a secret" if any(secret in text for one in good for secret in one.secrets) else None


def _proof(good: list[Occasion], others: list[Occasion]) -> Proof:
    same: list[Occasion] = []
    for unseen in split(good):
        try:
            partial = chore_in_project([one for one in good if one not in unseen], others)
        except UnsettledError:
            continue
        same += [one for one in unseen if _Replay(partial, one).agrees]
    count, wrong = len(good), len(good) - len(same)
    if 2 * wrong >= count:
        raise UnsettledError(f"it did as the agent did on only {len(same)} of {count} occasions that it had not seen")
    reason = (
        f"It did as the agent did on {len(same)} of {count} occasions, each time learned from the others. "
        "Read its commands before you promote it."
    )
    saved = round(sum(max(0, one.calls - _CALLS_LEFT) for one in same))
    return Proof(True, reason, count, wrong, 0, exact_bound(wrong, count), saved, round(sum(one.calls for one in good)))


def _notes(chore: Chore, good: Sequence[Occasion]) -> Iterator[str]:
    """What a person should know before promoting it."""
    for name, steps in chore.choices.items():
        yield f"nothing says when {shown(steps[0].model)} is due, so the input {name} does"
    for step in chore.steps:
        if step.model.kind == "write" and not step.optional and len(step.actions) < len(good):
            yield f"it always includes {shown(step.model)}, which {len(step.actions)} of {len(good)} occasions had"
        if step.model.arguments is not None:
            yield f"it needs the tool {step.tool}, which you must register"
        for column in (one for one in step.columns.values() if one.wording and one.template):
            if (count := column.fits(column.template or ())) < len(column.texts):
                yield f"the message varied, and it takes that of {count} of {len(column.texts)} occasions"


class _Replay:
    """A `Past` that answers a step from an occasion's log, if the agent did the same. Order does not count."""

    def __init__(self, chore: Chore, occasion: Occasion) -> None:
        self._chore, self._occasion = chore, occasion
        self._own = {step: action for step in chore.steps if (action := self._action_for(step))}
        self._left = [one for one in occasion.done if one.kind == "write"]
        self.wrong: list[Action] = []
        """What the agent did where the routine makes the same step otherwise."""
        self.added = False
        """Whether the routine makes a write that the agent did not."""
        inputs = self._inputs()
        ending = None if foreseen_fault(chore.routine, inputs) else advance(chore.routine, inputs, self)
        self._done = isinstance(ending, moves.Done)

    @property
    def left_out(self) -> list[Action]:
        """The agent's further writes from the chore's first one on. After a failure, the routine would have stopped."""
        done = self._occasion.done
        first = min((done.index(one) for one in self._own.values() if one.kind == "write"), default=0)
        further = (one for one in self._left if done.index(one) > first and one.operation != git.ADD)
        return [one for one in further if one not in self._occasion.mending]

    @property
    def omitted(self) -> list[Action]:
        """With those before its first write, such as a backup, unless they went into a commit of their own."""
        done = self._occasion.done
        first = min((done.index(one) for one in self._own.values() if one.kind == "write"), default=0)
        start = max((at + 1 for at, one in enumerate(done[:first]) if one.operation in BOOKKEEPING), default=0)
        earlier = [one for one in done[start:first] if one in self._left and one not in self._occasion.mending]
        return [*earlier, *self.left_out]

    @property
    def agrees(self) -> bool:
        return self._done and not (self.wrong or self.added or self.left_out)

    def _action_for(self, step: Shared) -> Action | None:
        if self._occasion in step.actions:
            return step.actions[self._occasion]
        seen, action = next(iter(step.actions.items()))
        key, name, occasion = step.key(seen, action), seen.name(action), self._occasion
        found = [one for one in occasion.done if step.key(occasion, one) == key]
        if action.change and not found and not step.optional:
            found = [one for one in occasion.done if occasion.name(one) == name and one not in occasion.mending]
        peers = [one for one in self._chore.steps if seen in one.actions and step.key(seen, one.actions[seen]) == key]
        later = len(peers) - peers.index(step)
        return found[-later] if len(found) >= later else None

    def _inputs(self) -> JsonObject:
        """Those that the agent would have given."""
        texts = [
            (column.template, given[name])
            for wording in (False, True)
            for step, action in self._own.items()
            for given in [step.texts(action)]
            for name, column in step.columns.items()
            if column.template and column.texts and name in given and column.wording == wording
        ]
        values = values_for(texts)
        inputs: JsonObject = {
            name: placeholder.values.get(self._occasion, values.get(placeholder))
            for name, placeholder in self._chore.inputs.items()
        }
        return inputs | {name: steps[0] in self._own for name, steps in self._chore.choices.items()}

    def result(self, move: ToolMove) -> Outcome | None:
        given = move.arguments
        if move.tool == READ:
            return self._value(given)
        if move.tool == CHECK:
            return Outcome(self._shown_by(tuple(given["run"])))
        if made := next((one for one in self._left if _is_the_same(move, one)), None):
            self._left.remove(made)
            return Outcome(made.printed.rstrip("\r\n"))
        rivals = [one for step, one in self._own.items() if one in self._left and _is_its_step(move, step, one)]
        self.wrong += rivals[:1]
        self.added = True
        return Outcome("")

    def _value(self, given: JsonObject) -> Outcome | None:
        place = {name: one for name, one in given.items() if name != "path"}
        for change in (one.change for one in self._left if one.change and one.change.path == given["path"]):
            try:
                return Outcome(edits.value_of(change.before, **place))
            except ValueError:
                continue
        return None

    def _shown_by(self, words: tuple[str, ...]) -> str:
        """Where the log does not show what a check gives, it is taken to pass."""
        steps = [Shared(step.key, {self._occasion: action}) for step, action in self._own.items()]
        if words == git.STATUS:
            return "changes" if began_clean(self._occasion, steps) is False else ""
        if words == git.CURRENT_BRANCH:
            usual = (began_on(one, self._chore.steps) for step in self._chore.steps for one in step.actions)
            return began_on(self._occasion, steps) or next(filter(None, usual), "")
        logged = [one for one in self._own.values() if one.words == words and one.alone]
        logged = logged or [
            one for step in self._chore.steps for one in step.actions.values() if one.words == words and one.alone
        ]
        return logged[0].printed.rstrip("\r\n") if logged else ""

    def answer(self, move: object) -> None:
        """A chore in a project asks nothing."""

    fill = consent = answer

    def said(self, move: object) -> bool:
        return True


def _is_its_step(move: ToolMove, step: Shared, action: Action) -> bool:
    if step.tool != move.tool:
        return False
    if action.change or action.arguments is not None:
        return not action.change or action.change.path == move.arguments["path"]
    return bare(action.words)[:2] == bare(tuple(move.arguments["run"]))[:2] and len(action.words) == len(
        move.arguments["run"]
    )


def _is_the_same(move: ToolMove, action: Action) -> bool:
    given = move.arguments
    if move.tool in CHANGES_FILE:
        texts = {name: one for name, one in given.items() if name not in ("path", "once")}
        return bool(
            action.change and action.change.path == given["path"] and reproduces(move.tool, texts, action.change)
        )
    if move.tool != SHELL:
        return action.words == (move.tool,) and action.arguments == given
    if action.change or action.arguments is not None or (action.folder or ".") != given.get("folder", "."):
        return False
    words = tuple(given["run"])
    if action.operation:  # any spelling of it, with any message
        tag = words[-1] if action.operation == git.PUSH_TAGS else None
        operations = git.Repository(action.branch, tag).operations(words, None) if words[0] == "git" else []
        named = {git.TAG: 3, git.BRANCH: 4}.get(action.operation, 0)
        return [operation for operation, _ in operations[-1:]] == [action.operation] and words[:named] == action.words[
            :named
        ]
    own, other = (bare(one) if len(action.parts) == 1 else one for one in (words, action.words))
    pairs = enumerate(zip(own, relaid(other, own), strict=True))
    return len(own) == len(other) and all(one == its or is_wording(own, at) for at, (one, its) in pairs)
