"""The past errands that a routine's patterns fit, followed through its steps as they are written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from wellworn.deciding.situation import Exchange
from wellworn.learning.errands.errand import Errand
from wellworn.learning.errands.plans import FEWEST_USERS
from wellworn.learning.errands.terms import value_of
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.functions import alike

RELIABLE = 0.74
"""A read or reply is served if it would have agreed with the agent this often. Any other is left to the model."""


@dataclass(eq=False)
class Case:
    errand: Errand
    scope: JsonObject
    """The routine's variables so far."""
    taken: list[Exchange] = field(default_factory=list)
    """The agent's calls that steps have accounted for."""
    several: bool = True
    """False where a job for each of a list met only one, so that its reply may be in the singular."""

    def value(self, template: Json) -> Json:
        return value_of(template, self.scope)

    @property
    def left(self) -> list[Exchange]:
        return [one for one in self.errand.exchanges if one not in self.taken]

    def due(self, tool: str) -> list[Exchange]:
        """The reads of this tool that the agent made before its next write."""
        return [one for one in takewhile(lambda one: one not in self.errand.writes, self.left) if one.call.name == tool]

    def take(self, tool: str, arguments: Json) -> Exchange | None:
        """The agent's write with these arguments, whatever their letter case."""
        made = next((one for one in self.left if one.call.name == tool and alike(one.call.arguments, arguments)), None)
        self.taken += [made] if made else []
        return made


def users_of(cases: Iterable[Case]) -> int:
    return len({case.errand.group for case in cases})


def is_reliable(agreed: Sequence[Case], among: Sequence[Case]) -> bool:
    return users_of(agreed) >= FEWEST_USERS and len(agreed) + 0.5 >= RELIABLE * (len(among) + 1)
