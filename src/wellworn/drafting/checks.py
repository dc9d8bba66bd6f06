"""What a draft must meet beyond the checks of any routine: it does this one job, and holds nobody's details."""

import json
from collections import defaultdict
from collections.abc import Iterator

from wellworn.drafting.study import Study
from wellworn.errors import Problem, RoutineError
from wellworn.history.scrubbing import personal_values
from wellworn.language.everyday import names_a_thing
from wellworn.language.names import is_ordinary
from wellworn.language.words import name_words
from wellworn.learning.details import terms_in, texts_in
from wellworn.learning.episodes import FEWEST_GROUPS, Episode
from wellworn.learning.groups import people
from wellworn.messages.results import index
from wellworn.routines.model import CallRoutine, Routine, called_tools

FILE = "draft.yaml"
_SHORTEST_CODE = 4
_ADVICE = "Take it from a result or from the customer, or leave it out."


def checked(study: Study, text: str, file: str = FILE) -> Routine:
    """Raises a `RoutineError` with every fault found."""
    routine = study.library.check(text, file)
    problems = [Problem(file, 0, message) for message in _oversteps(study, routine)]
    for detail in sorted(_details(study, routine)):
        line = next((at for at, one in enumerate(text.lower().splitlines(), 1) if detail in one), 0)
        problems.append(Problem(file, line, f'holds "{detail}", which may be a detail of one user. {_ADVICE}'))
    if problems:
        raise RoutineError(problems)
    return routine


def _oversteps(study: Study, routine: Routine) -> Iterator[str]:
    whole, when, tools = study.latest.whole, routine.when, called_tools(routine)
    if routine.name != study.name:
        yield f'is named "{routine.name}", but must be named "{study.name}".'
    if when is None:
        yield 'has no "when", so it could be neither served nor proved.'
    elif when.examples:
        yield 'has "examples", which would quote customers. Leave them out.'
    if when and when.read_back:
        yield 'takes a yes to the model\'s question, by "read_back". Give it a "confirm" of its own instead.'
    if study.tool not in tools:
        yield f"never calls {study.tool}."
    for tool in (one for one in tools if one != study.tool and whole.effects.of(whole.tool(one)) == "write"):
        yield f"calls {tool}, which writes. A draft may make no other write than that of its job."
    if any(isinstance(step, CallRoutine) for step in routine.every_step):
        yield "calls another routine. A draft must stand alone."


def _details(study: Study, routine: Routine) -> set[str]:
    """What conversations hold and the business does not, going by its common prompt, its tools and the routine so far.

    Many users can share a name, so what identifies someone counts unless half of them had it.
    """
    tools = [(one.name, one.description, one.parameters) for one in study.latest.whole.tools]
    known = [study.common_prompt, json.dumps(tools, ensure_ascii=False), *texts_in(study.start and study.start.routine)]
    texts = list(texts_in(routine))
    terms = terms_in(texts) - terms_in(known)
    had: dict[tuple[str, int], set[str]] = defaultdict(set)
    half = max(FEWEST_GROUPS, people(one.group for one in study.episodes) // 2)
    for episode in study.episodes:
        others = episode.details.others | _codes(episode, terms)
        for details, fewest in ((episode.details.identifying, half), (others, FEWEST_GROUPS)):
            for detail in details & terms:
                had[detail, fewest].add(episode.group)
    contacts = personal_values("\n".join(texts)) - personal_values("\n".join(known))  # Their stand-ins too.
    return contacts | {detail for (detail, fewest), groups in had.items() if people(groups) < fewest}


def _codes(episode: Episode, terms: set[str]) -> set[str]:
    """The terms that are in its prompt or are whole values of its calls or results, and no words."""
    texts = (text for one in episode.whole.exchanges for text in (*index(one.call.arguments), *one.result.places))
    found = terms.intersection(one.lower() for one in texts if not one.isdigit())
    found = {one for one in found | (terms & terms_in(episode.whole.prompt)) if len(one) >= _SHORTEST_CODE}
    return {one for one in found if not all(is_ordinary(it) or names_a_thing(it) for it in name_words(one))}
