"""Asking a model for a routine, and again with what was wrong, until it has nothing left to mend."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from wellworn.drafting.checks import Trials, checked
from wellworn.drafting.prompts import evidence, fenced, on_problems, on_rehearsal, reference
from wellworn.drafting.study import Study
from wellworn.errors import HelperError, RoutineError
from wellworn.helper.client import Client, TextMessage
from wellworn.messages.model import Assistant, User
from wellworn.routines.model import Routine

_MOST_TOKENS = 16_000
"""Of one answer. A model's reasoning counts towards it."""
_SECONDS = 600
_BLOCK = re.compile(r"(?ms)^(`{3,})(?i:ya?ml)?[ \t]*\n(.*?)^\1[ \t]*$")
_FORM = "Answer with the whole routine, in one fenced block of YAML."


@dataclass
class Drafted:
    routine: Routine | None = None
    """The last answer that passed the checks."""
    rounds: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    notes: list[str] = field(default_factory=list)


def first_prompt(study: Study) -> str:
    return f"{reference()}\n{evidence(study)}\n{_FORM}\n"


def draft(study: Study, trials: Trials, client: Client, rounds: int, tell: Callable[[str], object]) -> Drafted:
    """Raises the last error if no answer passed the checks."""
    messages: list[TextMessage] = [User(first_prompt(study))]
    drafted = Drafted()
    while True:
        tell(f"Round {drafted.rounds + 1}: sending {sum(len(one.text) for one in messages):,} characters.")
        try:
            answer = client.complete(messages, max_tokens=_MOST_TOKENS, seconds=_SECONDS)
            if not answer.complete:  # What is left of a routine may pass the checks, and lack its end.
                raise HelperError(f"The answer of {client.helper.model} was cut short.")
        except HelperError as error:
            if drafted.routine is None:
                raise
            drafted.notes.append(f"The last round failed, so an earlier draft is taken. {error}")
            return drafted
        drafted.rounds += 1
        drafted.tokens_in += answer.usage.input
        drafted.tokens_out += answer.usage.output
        text, last = yaml_in(answer.text), drafted.rounds == rounds
        try:
            routine = checked(study, text)
        except RoutineError as error:
            tell(f"The draft does not pass its checks:\n{error}")
            if last and drafted.routine is None:
                raise
            if last:
                drafted.notes.append("The last draft did not pass its checks, so an earlier one is taken.")
                return drafted
            feedback = f"{on_problems(error.problems)}\n\n{_FORM}"
        else:
            if routine == drafted.routine:
                tell("The model keeps its draft.")
                return drafted
            drafted.routine = routine
            if last:
                return drafted
            rehearsed = trials.rehearse(routine)
            tell(f"Counter-examples: {len(rehearsed.disagreements)} disagreements, {len(rehearsed.missed)} misses.")
            if not (rehearsed.disagreements or rehearsed.missed):
                return drafted
            feedback = f"{on_rehearsal(study, rehearsed)}\n\n{_FORM} If nothing should change, repeat it."
        messages += [Assistant(fenced(text, "yaml")), User(feedback)]


def yaml_in(answer: str) -> str:
    """The last fenced block that holds a routine, or else the whole answer."""
    blocks = [found[2] for found in _BLOCK.finditer(answer.replace("\r\n", "\n"))]
    return next((one for one in reversed(blocks) if re.search(r"(?m)^routine:", one)), answer)
