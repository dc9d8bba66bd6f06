"""Routines for an agent that does a whole job on one request, without asking. docs/requests.md describes the method."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache

from wellworn.learning.drafts import Draft
from wellworn.learning.episodes import Episode
from wellworn.learning.errands.background import Background
from wellworn.learning.errands.codes import Argument, code_tables, phrases_in
from wellworn.learning.errands.errand import Errand, errand_of
from wellworn.learning.errands.fragments import Request
from wellworn.learning.errands.jobs import job_draft
from wellworn.learning.names import told_apart
from wellworn.learning.errands.openings import opening_drafts
from wellworn.learning.errands.plans import FEWEST_USERS, instance_of, jobs_of
from wellworn.learning.errands.terms import Action, Trace
from wellworn.learning.errands.wording import interchanged

MOST_ERRANDS = 2_000
MOST_JOBS = 40


class RequestLearner:
    """Keeps what it finds out about each conversation, since every fold asks again."""

    def __init__(self) -> None:
        self._errand_of = cache(errand_of)
        self._instance_of = cache(instance_of)
        self._request_of = cache(Request)
        self._traces: dict[tuple[Errand, tuple[tuple[Argument, str], ...]], Trace] = {}

    def drafts(self, episodes: Sequence[Episode], taken: Collection[str]) -> list[Draft]:
        errands = [errand for episode in episodes if (errand := self._errand_of(episode))][-MOST_ERRANDS:]
        if not any(errand.teaches for errand in errands):
            return []
        plain = [self._trace(errand, {}) for errand in errands]
        tables = code_tables([trace for trace in plain if trace.errand.teaches], FEWEST_USERS)
        traces = [self._trace(trace.errand, phrases_in(trace, tables)) for trace in plain]
        teaching = [trace for trace in traces if trace.errand.teaches]
        background = Background(teaching, tables)
        drafts = opening_drafts([self._request_of(trace) for trace in plain], background)
        instances = [one for trace in teaching if (one := self._instance_of(trace))]
        jobs = jobs_of(instances)[:MOST_JOBS]
        verbs: dict[tuple[Action, ...], set[frozenset[str]]] = defaultdict(set)
        for job in (job for job in jobs if job.plan.writes):
            verbs[job.plan.writes] |= interchanged(one.trace.wording for one in job.instances)
        drafts += filter(None, (job_draft(job, errands, background, verbs[job.plan.writes]) for job in jobs))
        tools = {one.call.name for errand in errands for one in errand.exchanges}
        return told_apart(drafts, {*taken, *tools})

    def _trace(self, errand: Errand, phrases: Mapping[Argument, str]) -> Trace:
        key = errand, tuple(phrases.items())
        if key not in self._traces:
            self._traces[key] = Trace(errand, phrases)
        return self._traces[key]
