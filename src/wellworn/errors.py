"""Every error that Wellworn raises on purpose.

WellwornError
├── AccessError      a token that is missing or unknown, or whose role falls short
├── CatalogError     an id, a file change or a release that is refused
├── FactError        a fact that is missing, or a change that is refused
├── HelperError      a helper model that cannot be reached, or does not answer in time
├── HistoryError     a history that cannot be read
├── LibraryError     a routine or version that is missing, or a change that is refused
├── PlanError        a plan or step that is missing, or a change that is refused
├── RoutineError     a routine that does not pass its checks
├── RunError         a run that cannot be started, found or answered
├── SettingsError    a wellworn.toml or environment variable that is not valid
├── SkillError       a skill that is missing or not valid, or a change that is refused
├── SourceError      a source that is not valid, or cannot be asked
├── StoreError       a database that cannot be opened, read or written
└── ThreadError      a thread or checkpoint that is missing, or a change that is refused
"""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault in a file: where it is, what it is and, where known, what to do."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}" if self.line else f"{self.file}: {self.message}"


class WellwornError(Exception):
    """The base of all of Wellworn's errors. Its text is meant for a person."""


class HelperError(WellwornError):
    """The helper model gave no answer. `status` and `retry_after`, in seconds, are its server's, if it gave them."""

    def __init__(self, message: str, *, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class HistoryError(WellwornError):
    """A history cannot be read."""


class LibraryError(WellwornError):
    """A routine or version is missing, or a change to it is refused."""


class RoutineError(WellwornError):
    """A routine does not pass its checks. `problems` holds every fault found."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class SettingsError(WellwornError):
    """A setting is not valid."""


class StoreError(WellwornError):
    """The database cannot be opened, read or written."""


class AccessError(WellwornError):
    """A token is missing or unknown, or its role does not allow this."""


class CatalogError(WellwornError):
    """An id, a file change or a release is refused."""


class FactError(WellwornError):
    """A fact is missing, or a change to it is refused."""


class PlanError(WellwornError):
    """A plan or step is missing, or a change to it is refused."""


class RunError(WellwornError):
    """A run cannot be started, found or answered."""


class SkillError(WellwornError):
    """A skill is missing or not valid, or a change to it is refused."""


class SourceError(WellwornError):
    """A source is not valid, or cannot be asked."""


class ThreadError(WellwornError):
    """A thread or checkpoint is missing, or a change to it is refused."""


class LockedStoreError(StoreError):
    """Another process held the store's lock for longer than this one would wait."""


class UnreachableStoreError(StoreError):
    """The database's server is down, or does not answer."""


class UnfitValueError(StoreError):
    """The database is well, but cannot hold one of the values that it was given."""


def did_you_mean(name: str, known: Iterable[str], *, prefix: str = "", cutoff: float = 0.7) -> str:
    """A sentence that names the nearest known name, with a space before it, or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in sorted(known) if candidate != name}
    nearest = get_close_matches(name.lower()[:100], by_lower_case, n=1, cutoff=cutoff)
    # Two swapped letters take a short word below any safe cutoff.
    nearest = nearest or [candidate for candidate in by_lower_case if sorted(candidate) == sorted(name[:100])]
    return f' Did you mean "{prefix}{by_lower_case[nearest[0]]}"?' if nearest else ""
