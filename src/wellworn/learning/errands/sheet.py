"""A routine while it is written. Each step is tried on the past errands that its patterns fit."""

from collections import Counter
from collections.abc import Iterable, Sequence

from wellworn.language.words import name_words
from wellworn.learning.drafts import identifier
from wellworn.learning.errands.background import Background
from wellworn.learning.errands.cases import Case
from wellworn.learning.names import fresh
from wellworn.learning.errands.plans import Job
from wellworn.learning.errands.terms import ADDRESSES, HOURS, MARK, Action, mark
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.model import Input, SetVar, Step, Verify


class UnsettledError(Exception):
    """The history does not bear the job out."""


class Sheet:
    def __init__(self, job: Job, slots: Sequence[str], cases: Sequence[Case], background: Background) -> None:
        self.job, self.plan, self.background = job, job.plan, background
        self.slots = slots
        """The input for each slot of the plan."""
        self.cases = list(cases)
        """Those that the steps so far would have gone on with."""
        self.misled: list[Case] = []
        """Those in which the routine would have written what the agent did not."""
        self.steps: list[Step] = []
        self.inputs: dict[str, Input] = {}
        """Those that tell of calls which are left to the model."""
        self.names = {mark("s", number): f"inputs.{name}" for number, name in enumerate(slots)}
        """The expression for each mark that has one so far."""
        self.variables = [ADDRESSES, HOURS, "one", "wanted"]
        self.passed = Counter[str]()
        """By tool, the reads so far whose results settle nothing."""

    @property
    def acted(self) -> list[Case]:
        """The cases in which the agent went through with the job."""
        return [case for case in self.cases if case.errand.teaches and (case.errand.writes or not self.plan.writes)]

    def can_spell(self, term: str) -> bool:
        return all(found[0] in self.names for found in MARK.finditer(term))

    def arguments(self, action: Action) -> JsonObject:
        if not self.can_spell(action.text):
            raise UnsettledError
        return action.named(self.names).arguments

    def variable(self, *words: str) -> str:
        self.variables.append(fresh([identifier(words)], self.variables))
        return self.variables[-1]

    def calls_to(self, tool: str) -> str:
        """The expression for the calls that the model has made to a tool."""
        wanted = Input(type="list", required=False, default=[], source="calls", tools=(tool,))
        name = next((name for name, one in self.inputs.items() if one == wanted), None)
        name = name or fresh([identifier([*name_words(tool)[-1:], "calls"])], [*self.slots, *self.inputs])
        self.inputs[name] = wanted
        return f"inputs.{name}"

    def set(self, name: str, template: Json) -> None:
        if self.steps and isinstance(last := self.steps[-1], SetVar):
            self.steps[-1] = SetVar({**last.values, name: template})
        else:
            self.steps.append(SetVar({name: template}))
        for case in self.cases:
            case.scope[name] = case.value(template)
        self.cases = [case for case in self.cases if case.scope[name] is not None]

    def verify(self, conditions: Iterable[str], message: str = "") -> None:
        for condition in conditions:
            self.steps.append(Verify(f"${{{condition}}}", message))
            self.cases = self.where(condition)

    def where(self, condition: str, outcome: bool = True) -> list[Case]:
        return [case for case in self.cases if case.value(f"${{{condition}}}") is outcome]
