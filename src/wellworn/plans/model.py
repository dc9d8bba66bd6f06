"""A plan as it was read from its file at one moment."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, TypeAlias

from wellworn.errors import PlanError
from wellworn.language import english
from wellworn.language.words import words
from wellworn.messages.model import Json

StepState: TypeAlias = Literal["open", "blocked", "claimed", "unverified", "done"]

CHECK_SECONDS = 600.0


ANSWERS = {
    "what": 'what changed, as in "added an index on accounts.email"',
    "where": 'where it changed, as in "migrations/0042.sql"',
    "how": 'how it was applied, as in "ran the migration on staging"',
    "verified": 'how it was verified, as in "EXPLAIN shows an index scan"',
}

_HALF = 6
# An answer that is made of these alone would fit any step of any plan.
_EMPTY_WORDS = frozenset(
    """
    abc above accordingly again ago already alright amet anything applicable applied apply appropriate appropriately
    asdf asked assume assumed available bar baz before below blah blank change changed changes check checked complete
    completed completely confirmed correct correctly described ditto doing dolor done dummy dunno earlier empty etc
    everything everywhere expected false fine finish finished fix fixed fixme foo fully good great guess hope hopefully
    idea idk implemented ipsum instructed know later lgtm look looked looks lorem made make maybe misc na nada needed
    nil nope normal normally now null obvious obviously ok okay pass passed pending per place places placeholder planned
    previous probably properly qwerty ready really requested required right same see seem seems sit skip skipped somehow
    something somewhere step stuff succeeded success successful successfully sure task tba tbc tbd test tested testing
    text thing things think todo true trust undefined unknown untested unverified updated usual validated various
    verification verified verify way whatever work worked working works xyz yeah yep yes yet yup
    """.split()  # noqa: SIM905
).union(english.FUNCTION_WORDS, english.NEGATIONS, ANSWERS)
# A path or a make target is an answer whatever its words, unless they are all of the emptiest, as in "done/ok".
_PATH_OR_TARGET = re.compile(r"\S*(?:\w\.\w|\w/|/\w)\S*|make (?:test|check|verify)")
_EMPTIEST = frozenset(["a", "applicable", "done", "n", "na", "no", "none", "not", "ok", "tbd", "todo", "yes"])
_NOT_VERIFIED = re.compile(
    r"(?:(?:i|we|it|this|the|tests?|was|were|is|has|have|did|could|can|ca) )*"
    r"(?:(?:not|never|cannot|unable to|no time to) (?:yet |been |be |able to |have time to )*"
    r"(?:test|verif|check|run\b|ran\b|tr[yi])"
    r"|(?:untested|unverified|tbd)\b|will (?:test|verify|check)"
    r"|no (?:tests?|checks?) (?:were |was |have been )?(?:run|ran)$|skipped (?:the )?(?:test|verif|check)\w*$)"
)


@dataclass(frozen=True, slots=True)
class NewStep:
    """A step to be written, where its text alone is not enough."""

    text: str
    after: tuple[int, ...] = ()
    """The numbers of the steps that must be done first."""
    done_when: str = ""
    check: str = ""
    """A command that must succeed. It runs in the project folder, without a shell."""
    timeout: float | None = None
    """Seconds that the check may take."""
    recover: str = ""
    """What to do if an earlier attempt stopped halfway."""


GivenStep: TypeAlias = str | Mapping[str, Json] | NewStep
"""A step's text, or a mapping with the fields of `NewStep`."""


@dataclass(frozen=True, slots=True)
class StepClaim:
    by: str
    until: datetime


@dataclass(frozen=True, slots=True)
class Evidence:
    what: str
    where: str
    how: str
    verified: str
    by: str
    at: datetime
    check: str = ""
    """What came of the step's check, if it has one."""
    receipt: str = ""
    """The run that is cited, if one is."""


@dataclass(frozen=True, slots=True)
class Step:
    number: int
    text: str
    state: StepState
    after: tuple[int, ...] = ()
    waits_for: tuple[int, ...] = ()
    """Those of `after` that are not done."""
    done_when: str = ""
    check: str = ""
    timeout: float = CHECK_SECONDS
    recover: str = ""
    details: tuple[str, ...] = ()
    """The other lines that a person wrote under it."""
    claim: StepClaim | None = None
    """None once the lease has expired."""
    expired: StepClaim | None = None
    """A lease that ran out, so that the step may be half done."""
    evidence: Evidence | None = None
    """Only of a step that is done."""


@dataclass(frozen=True, slots=True)
class LogEntry:
    """A line of the log. One that a person wrote freely is a `note` without a time."""

    kind: str
    text: str = ""
    at: datetime | None = None
    by: str = ""
    step: int | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    name: str
    path: Path
    goal: str
    done_when: str
    steps: tuple[Step, ...]
    log: tuple[LogEntry, ...]
    finished: bool
    open_boxes: tuple[str, ...] = ()
    """The checkboxes without a tick that are no steps, each as "line 12: - [ ] Oil the hinges"."""

    def step(self, number: int) -> Step:
        for step in self.steps:
            if step.number == number:
                return step
        known = f"Its steps are {listed(sorted(step.number for step in self.steps))}." if self.steps else "It has none."
        raise PlanError(f'The plan "{self.name}" has no step {number!r}. {known}')

    def having(self, *states: StepState) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.state in states)

    def notes(self, step: int | None = None) -> tuple[LogEntry, ...]:
        """What was said, as against what merely happened: in the whole log, or of one step."""
        said = (entry for entry in self.log if entry.text and entry.kind in ("note", "failed", "released"))
        return tuple(entry for entry in said if step is None or entry.step == step)


def listed(numbers: list[int] | tuple[int, ...]) -> str:
    if len(numbers) > 3 and list(numbers) == list(range(numbers[0], numbers[0] + len(numbers))):
        return f"{numbers[0]} to {numbers[-1]}"
    return ", ".join(map(str, numbers))


def stamp(moment: datetime) -> str:
    """A time as plans spell it: UTC, to the second unless it has a fraction."""
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def as_json(value: object) -> Json:
    """Any value of this part as plain JSON."""
    if is_dataclass(value):
        return {field.name: as_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, list | tuple):
        return [as_json(inner) for inner in value]
    if isinstance(value, datetime):
        return stamp(value)
    return str(value) if isinstance(value, Path) else value


def refuse_hollow(answers: Mapping[str, str]) -> None:
    """Raise a `PlanError` that names every answer which says nothing."""
    faults = [
        f'"{key}" {f"is {answer!r}, which says nothing" if answer else "is blank"}. Say {ANSWERS[key]}.'
        for key, answer in answers.items()
        if _is_hollow(answer)
    ]
    if not faults and _NOT_VERIFIED.match(" ".join(words(answers["verified"]))):
        faults.append(f'"verified" says that it was not verified. Verify it, then say {ANSWERS["verified"]}.')
    if not faults and max(Counter(map(_letters, answers.values())).values()) > 2:
        faults.append("One answer is given to several questions. Say what changed, where, how, and how you know.")
    if faults:
        raise PlanError("\n".join(["That is not evidence, so the step is not done.", *faults]))


def _is_hollow(answer: str) -> bool:
    plain = "".join(one for one in unicodedata.normalize("NFKC", answer) if unicodedata.category(one) != "Cf")
    if _PATH_OR_TARGET.fullmatch(plain) and not _EMPTIEST.issuperset(words(plain)):
        return False
    return not any(len(set(word)) > 1 and word not in _EMPTY_WORDS for word in words(plain))


def seal(evidence: Evidence, number: int, text: str, check: str) -> str:
    """Tells evidence that was accepted from evidence that was typed, edited or copied, or whose step has a new check.

    Its first half knows the step by its number, and its second by its text. Only letters and digits count, so that a
    Markdown formatter does not break it. It stops slips, not forgers.
    """
    answers = (evidence.what, evidence.where, evidence.how, evidence.verified)
    parts = (*answers, evidence.by, stamp(evidence.at), evidence.check, evidence.receipt, check)
    halves = (" ".join(map(_letters, (*parts, step))) for step in (str(number), text))
    return "".join(hashlib.sha256(half.encode()).hexdigest()[:_HALF] for half in halves)


def seal_fits(written: str, expected: str) -> bool:
    """One half is enough, so that a person may renumber a step or reword it."""
    return written[:_HALF] == expected[:_HALF] or written[_HALF:] == expected[_HALF:]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text)).lower()
