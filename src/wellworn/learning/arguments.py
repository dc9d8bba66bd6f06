"""Each argument of a job as a small program: a constant, a path, a choice, or a typed span of the customer's words."""

import json
from collections import Counter
from collections.abc import Sequence

from wellworn.language import dates
from wellworn.language.words import name_words
from wellworn.learning.chosen_arguments import chosen_record
from wellworn.learning.drafts import access, noun_of
from wellworn.learning.origins import composed, usual_template
from wellworn.learning.scopes import Scope
from wellworn.learning.segments import Segment
from wellworn.learning.slots import (
    MOST,
    NEARLY_ALL,
    Arguments,
    Value,
    places_of,
)
from wellworn.learning.spoken_arguments import allowed_values, known_value, typed_address, typed_code, typed_value
from wellworn.messages.results import spelled
from wellworn.routines.model import Choose
from wellworn.routines.templates import escape


def arguments_of(segments: Sequence[Segment], refused: Sequence[Segment]) -> Arguments:
    """Each argument takes the first kind of program that explains it. `refused` are the calls that failed."""
    job = Arguments(segments, refused)
    names = sorted(segments[0].arguments, key=lambda name: _depth(job, name))
    typed_address(job, names)
    ways = (_constant, _own, chosen_record, known_value, typed_value, typed_code)
    left = [name for name in names if name not in job.templates and not any(way(job, name) for way in ways)]
    job.missing = [name for name in left if not _worked_out(job, name)]
    return job


def _depth(job: Arguments, name: str) -> tuple[int, bool, int]:
    """A record comes before what lies in it, and what is looked up for it after that."""
    places = [(one, place) for segment in job.segments for one, place in places_of(segment, name)]
    homes = Counter((one.call.name, len(place.path)) for one, place in places)
    whole = any(one.call.arguments.get(name) == place.value for one, place in places)
    earliest = sorted(min((one.at for one, _ in places_of(segment, name)), default=0) for segment in job.segments)
    return (
        (0 if whole else 1 if homes else 2),
        not isinstance(job.segments[0].arguments[name], list),
        sum(earliest),
    )


def _constant(job: Arguments, name: str) -> bool:
    value = job.segments[0].arguments[name]
    written = json.dumps(value)
    same = job.share(lambda one: one.arguments[name] == value) == 1
    if not same or "${" in written or dates.MOMENT.search(written) or len(allowed_values(job, name)) > 1:
        return False
    if isinstance(value, str) and job.share(lambda one: bool(places_of(one, name))) >= MOST:
        return False  # a record that happens to be the only one in the history
    shown = escape(spelled(value)) if value not in ("", None, []) else ""
    return job.add(Value("", noun_of(name), shown, argument=name), value)


def _own(job: Arguments, name: str) -> bool:
    """A field of what has been chosen, or of the one record that says who the customer is."""
    for value in (one for one in job.values if one.tool):
        for key in value.given[next(iter(value.given))]:
            expression = access(value.var, [key])
            if job.share(lambda one: job.value(one, expression) == one.arguments[name]) >= NEARLY_ALL:  # noqa: B023
                shown = "" if name_words(name)[-1] == "id" else f"${{{expression}}}"
                return job.add(Value("", noun_of(name), shown, argument=name), f"${{{expression}}}")
    if job.share(lambda one: any(place.path[-1:] == ("*",) for _, place in places_of(one, name))) >= MOST:
        return False  # one of a list of ids, though the agent fetched no other
    if own := job.identity(name, {one: one.arguments[name] for one in job.segments}):
        named = job.share(lambda one: any(spelled(one.arguments[name]) in it.text.raw for it in one.replies[-1:]))
        shown = "" if name_words(name)[-1] == "id" and named < MOST else f"${{{own}}}"
        return job.add(Value("", noun_of(name), shown, argument=name), f"${{{own}}}")
    return False


def _worked_out(job: Arguments, name: str) -> bool:
    """From what has been chosen: in another type or letter case, or as a text with such values in it."""
    samples = [(Scope(one, []), one.arguments[name]) for one in job.segments]
    for scope, _ in samples:
        for value in (one for one in job.values if isinstance(one.step, Choose) and scope.segment in one.given):
            scope.set(value.var, value.given[scope.segment])
        scope.known = {path: one for path, one in scope.known.items() if "[0]" not in path}
    template, count = usual_template(samples)
    template = template if count >= NEARLY_ALL * len(samples) else composed(samples)
    return bool(template) and job.add(Value("", noun_of(name), template, argument=name), template)
