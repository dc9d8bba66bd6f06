"""Finding the jobs in a history that are done one way from start to end."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from wellworn.errors import RoutineError
from wellworn.language import english
from wellworn.language.words import stem
from wellworn.learning.drafts import identifier, listed, spaced
from wellworn.learning.episodes import FEWEST_GROUPS, Episode
from wellworn.learning.procedures.arguments import UnexplainedError
from wellworn.learning.procedures.checking import bound_for, cross_check, holds_for
from wellworn.learning.procedures.growing import grow
from wellworn.learning.procedures.replay import replay
from wellworn.learning.procedures.traces import Trace, trace_of, users
from wellworn.library.proof import Proof
from wellworn.routines.model import Routine, called_tools
from wellworn.routines.reader import read_routine
from wellworn.routines.writer import write_routine

_MOST_TRACES = 200
"""Of one job, the latest."""
_MOST_OUTLINES = 8
_MOST_SPLITS = 4


@dataclass(frozen=True, slots=True)
class Learned:
    routine: Routine
    proof: Proof


def learn_procedures(episodes: Sequence[Episode], max_error: float, taken: Collection[str] = ()) -> list[Learned]:
    """A routine for each job that replay bears out, under a name that is not `taken`."""
    traces = [trace for episode in episodes if (trace := trace_of(episode))]
    found: list[Learned] = []
    for job in _parted(traces, lambda trace: trace.calls[0].tool):
        for members, learned in _jobs_in(job, max_error, _MOST_SPLITS):
            names = [*taken, *(one.routine.name for one in found)]
            routine = _titled(learned.routine, members, names)
            if _can_be_written(routine):
                found.append(replace(learned, routine=routine))
    return found


def _jobs_in(traces: list[Trace], max_error: float, splits: int) -> Iterator[tuple[list[Trace], Learned]]:
    """Traces are parted only by what was asked for, never by how they went on, or any subset would prove itself."""
    if bound_for(0, users(traces)) > max_error:
        return
    if learned := _learn(traces[-_MOST_TRACES:], max_error):
        yield traces, learned
    elif splits and (word := _telling_word(traces)):
        for part in _parted(traces, lambda trace: word in trace.request.content):
            yield from _jobs_in(part, max_error, splits - 1)


def _learn(traces: list[Trace], max_error: float) -> Learned | None:
    outlines = _parted(traces, lambda trace: (*sorted(trace.outline),))
    usual = sorted((len(alike) for alike in outlines if users(alike) >= FEWEST_GROUPS), reverse=True)
    if sum(usual[:_MOST_OUTLINES]) < (1 - max_error) * len(traces):  # where most histories end, at next to no cost
        return None
    try:
        procedure = grow(traces)
    except UnexplainedError:
        return None
    if len(called_tools(procedure.routine)) < 2 or not holds_for([replay(procedure, one) for one in traces], max_error):
        return None
    proof = cross_check(traces, max_error)
    return Learned(procedure.routine, proof) if proof and proof.passed else None


def _parted(traces: Sequence[Trace], key: Callable[[Trace], Hashable]) -> list[list[Trace]]:
    parts: dict[Hashable, list[Trace]] = defaultdict(list)
    for trace in traces:
        parts[key(trace)].append(trace)
    return list(parts.values())


def _telling_word(traces: Sequence[Trace]) -> str | None:
    """The word of the requests that best says which tools will be called, if any says much."""
    ways = [frozenset(call.tool for call in trace.calls) for trace in traces]
    overall, with_word = Counter(ways), defaultdict[str, Counter[frozenset[str]]](Counter)
    for trace, way in zip(traces, ways, strict=True):
        for word in trace.request.content:
            with_word[word][way] += 1
    mixed = {
        word: _mixedness(counts) + _mixedness(overall - counts)
        for word, counts in with_word.items()
        if FEWEST_GROUPS <= counts.total() <= len(traces) - FEWEST_GROUPS
    }
    best = min(sorted(mixed), key=mixed.__getitem__, default=None)
    return best if best and mixed[best] < 0.8 * _mixedness(overall) else None


def _mixedness(counts: Counter[frozenset[str]]) -> float:
    """Gini's impurity, times the number of traces."""
    return counts.total() - sum(count * count for count in counts.values()) / counts.total()


def _titled(routine: Routine, traces: Sequence[Trace], taken: Collection[str]) -> Routine:
    """Named by the words that nearly every request has, or else by its first and last tools."""
    counts = Counter(word for trace in traces for word in trace.request.content)
    idle = english.PLEASANTRIES | english.GREETINGS | english.REQUEST_VERBS
    shared = [word for word in traces[0].request.words if counts[stem(word)] >= 0.9 * len(traces) and word not in idle]
    tools = called_tools(routine)
    name = identifier(list(dict.fromkeys(shared))[:4] or [tools[0], "to", tools[-1]], taken)
    return replace(routine, name=name, description=f"The whole job: {listed([spaced(tool) for tool in tools])}.")


def _can_be_written(routine: Routine) -> bool:
    try:
        return read_routine(write_routine(routine)) == routine
    except RoutineError:
        return False
