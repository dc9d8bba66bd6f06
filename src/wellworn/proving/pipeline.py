"""From the stored history to proven routines in the library."""

import gc
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from wellworn.errors import HelperError, HistoryError
from wellworn.history.history import History
from wellworn.language.embeddings import embedder
from wellworn.learning.drafts import Draft, listed
from wellworn.learning.episodes import FEWEST_GROUPS, Episode, episodes_of
from wellworn.learning.groups import is_a_person, people
from wellworn.library.entry import Entry, Finding, Proof, State
from wellworn.library.library import Library
from wellworn.proving.bill import bill_share
from wellworn.proving.bounds import upper_bound
from wellworn.proving.chores import proved_chores
from wellworn.proving.drafted import as_fixed
from wellworn.proving.evidence import still_true
from wellworn.proving.examination import Examination, Progress, Results
from wellworn.proving.helped import Answering, note_on
from wellworn.proving.project_chores import Sessions
from wellworn.proving.reasons import uncompiled
from wellworn.proving.report import Judged, Report
from wellworn.proving.sampling import sample
from wellworn.recording.billing import prices_of
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Routine, called_tools, may_write
from wellworn.store.database import Store
from wellworn.store.uncompiled import keep

_log = logging.getLogger("wellworn")

_SHORT_HISTORY = 20
_FORMER = re.compile(r"(?:\w+_on_yes|on_request_\w+|reply_after_\w+|report_writes)(?:_\d+)?")
"""The names that format version 1 gave to routines which are now learned in another form."""


class Pipeline:
    """One agent's history and library, and the terms on which routines may go live."""

    def __init__(
        self,
        store: Store,
        agent: str = "default",
        *,
        allow_writes: bool = False,
        max_error: float | None = None,
        progress: Progress | None = None,
        announce: Callable[[str], object] = _log.info,
    ) -> None:
        """`announce` is told how many questions the helper model is about to be asked."""
        if max_error is not None and not 0 < max_error < 1:
            raise ValueError(f"max_error must lie between 0 and 1, but is {max_error}.")
        self._store, self._agent = store, agent
        self._history = History(store, agent)
        self._library = Library(store, agent)
        self._lapses = self._library.lapses()
        self._effects = store.settings.effects
        self._allow_writes, self._announce = allow_writes, announce
        self._max_error = store.settings.max_error if max_error is None else max_error
        self._progress: Progress = progress or (lambda doing, share: None)

    def learn(self) -> Report:
        """Learn from the whole history, prove what was found, and make live what has earned it."""
        report = self._run(learning=True)
        gc.collect()  # The analysed history holds circles, and would stay in memory beside whatever comes next.
        return report

    def prove(self) -> Report:
        """Prove the library's routines again, learning nothing from conversations that have come since `learn`."""
        return self._run(learning=False)

    def _run(self, *, learning: bool) -> Report:
        self._progress("Reading the history", 0.0)
        embedder(self._store.settings.home)  # Replies are compared by their meaning, if the model can be had.
        sessions = Sessions()
        taken, count = sample(sessions.others(self._history.conversations()))
        if taken:
            prices_of("", 1)  # Loading the price list can take 75 MB for a moment, so it comes before the analysis.
        episodes = episodes_of(still_true(taken, self._lapses, self._effects), self._effects)
        if not episodes and not sessions.calls:
            raise HistoryError("There is no history to go by. Give `wellworn learn` a file, or record some traffic.")
        entries = {entry.name: entry for entry in self._library.list() if entry.state != "retired"}
        fixed = {name: entry for name, entry in entries.items() if _stands_as_it_is(entry)}
        learned_through = max((one.learned_through for one in entries.values() if one.origin == "learned"), default=0)
        stores = learning or learned_through > 0
        last = max((*sessions.calls, *(one.number for one in episodes[-1:])))
        through = last if learning or not stores else learned_through
        seen = [episode for episode in episodes if episode.number <= through]
        standing = [as_fixed(self._store, self._agent, entry, episodes) for entry in fixed.values()]
        answering = Answering(self._store, self._agent, self._announce) if self._store.settings.helper else None
        later = episodes[len(seen) :]
        examination = Examination(
            seen, later, standing, self._effects, self._max_error, self._progress, answering=answering
        )
        results = examination.run()
        if answering and answering.trouble and any(_relies_on(one, answering) for one in entries.values()):
            kept = "Nothing was changed, since live routines were proved with it. Try again, or remove [helper]"
            raise HelperError(f"The helper gives no answers: {answering.trouble}. {kept}.")
        results = replace(results, proofs={name: _of_people(one, episodes) for name, one in results.proofs.items()})
        self._progress("Saving the routines", 0.98)
        names = {draft.name for draft in results.drafts}
        names |= {one.name for one in entries.values() if _is_taken(one)}
        learned = proved_chores(seen, self._max_error, names)
        whole = [Finding(Guarded(one.routine, {}), _of_people(one.proof, episodes), "proposed") for one in learned]
        names |= {one.routine.name for one in learned}
        chores = sessions.chores(self._history, through, self._effects, names, entries.values())
        whole += [
            Finding(Guarded(one.routine, {}), one.proof, "proposed") for one in chores if one.routine and one.proof
        ]
        settled = self._settle(results, whole, entries, fixed, through if stores else None)
        procedures = [one for one in settled if any(one.name == found.guarded.routine.name for found in whole)]
        judged = [one for one in settled if one not in procedures]
        trials = results.trials
        jobs = tuple(uncompiled(seen, examination.learner, results))
        if stores:
            keep(self._store, self._agent, jobs)
        return Report(
            conversations=len(episodes) + len(sessions.calls),
            groups=people(episode.group for episode in episodes),
            calls=results.calls + sum(sessions.calls.values()),
            served=len(trials),
            disagreed=sum(trial.disagreement is not None for trial in trials),
            saved=sum(trial.saved for trial in trials),
            bound=upper_bound(trials) if trials else 0.0,
            max_error=self._max_error,
            routines=tuple(sorted(judged, key=lambda one: (not one.proof.passed, -one.proof.saved, one.name))),
            not_compiled=jobs,
            notes=(
                *(_notes(episodes, count, results, judged, stored=stores) if episodes else ()),
                *_on_users(episodes, examination.learner.withheld),
                *([note_on(answering, results.proofs, results.saved, results.saved_alone)] if answering else []),
                *map(_note_on, procedures[: len(learned)]),
                *sessions.notes(chores),
            ),
            procedures=tuple(procedures),
            bill=bill_share(self._store, self._agent, episodes, trials) if trials else None,
            chores=tuple(one.cost for one in chores),
        )

    def _settle(
        self,
        results: Results,
        whole: list[Finding],
        entries: dict[str, Entry],
        fixed: dict[str, Entry],
        through: int | None,
    ) -> list[Judged]:
        """Store the findings, unless `through` is None, and the proofs of the routines that people wrote."""
        findings = list(whole)
        for draft in (draft for draft in results.drafts if draft.name not in fixed):
            guarded, proof = results.policy.applied_to(draft.guarded), results.proofs[draft.name]
            findings.append(Finding(guarded, proof, self._earned(guarded.routine, proof, entries.get(draft.name))))
        states: dict[str, State] = {finding.guarded.routine.name: "proposed" for finding in findings}
        if through is not None:
            settled = self._library.settle(
                findings, learned_through=through, heeded=self._lapses, kept=self._unreplaced(entries, findings)
            )
            states = {entry.name: entry.state for entry in settled}
        judged = [
            Judged(routine.name, states[routine.name], may_write(routine, self._effects), finding.proof)
            for finding in findings
            for routine in [finding.guarded.routine]
        ]
        for name, entry in fixed.items():
            assert entry.routine is not None
            proof = results.proofs[name]
            earned = None if entry.origin == "drafted" else self._earned(entry.routine, proof, entry)
            state = self._library.record_proof(name, entry.version, proof, earned).state
            judged.append(Judged(name, state, may_write(entry.routine, self._effects), proof))
        return judged

    def _unreplaced(self, entries: dict[str, Entry], findings: Sequence[Finding]) -> Iterator[str]:
        """Live routines in forms that are no longer learned. Each serves until live ones make or report its calls."""
        live = [one.guarded.routine for one in findings if one.state == "live"]
        made = {tool for one in live for tool in called_tools(one)}
        told = {tool for one in live if one.when and not called_tools(one) for tool in one.when.follows}
        for name, entry in entries.items():
            if entry.state == "live" and entry.routine and entry.routine.when and _FORMER.fullmatch(name):
                tools = set(called_tools(entry.routine))
                if not (tools <= made if tools else told.issuperset(entry.routine.when.follows)):
                    yield name

    def _earned(self, routine: Routine, proof: Proof, before: Entry | None) -> State:
        """A write that was allowed stays live for as long as it passes and does the same."""
        live = before.routine if before is not None and before.state == "live" else None
        allowed = self._allow_writes or _essence(live) == _essence(routine)
        return "live" if proof.passed and (allowed or not may_write(routine, self._effects)) else "proposed"


def _stands_as_it_is(entry: Entry) -> bool:
    """Whether it can be served and is not the learner's, so that cross-validating the learner says nothing of it."""
    return entry.origin != "learned" and entry.routine is not None and entry.routine.when is not None


def _relies_on(entry: Entry, answering: Answering) -> bool:
    aid = entry.proof.aid if entry.proof and entry.state == "live" else None
    return aid is not None and aid.helper == answering.identity


def _is_taken(entry: Entry) -> bool:
    """Whether its name is closed to a whole job that is learned: any but that of one learned before."""
    return not entry.learned_through or entry.origin == "written" or not entry.routine or bool(entry.routine.when)


def _note_on(procedure: Judged) -> str:
    return f"{procedure.name} is a whole job for `wellworn run`, and is {procedure.state}. {procedure.proof.reason}"


def _of_people(proof: Proof, episodes: Sequence[Episode]) -> Proof:
    """Conversations of nobody in particular stand in for users in a proof, but are not called that."""
    known = people(episode.group for episode in episodes)
    if proof.groups <= known:
        return proof
    return replace(proof, groups=known, reason=proof.reason.replace(" users", " separate conversations"))


def _on_users(episodes: Sequence[Episode], withheld: Sequence[Draft]) -> Iterator[str]:
    if not (unnamed := sum(not is_a_person(episode.group) for episode in episodes)):
        return
    left_out = f" That left out {listed(sorted(one.name for one in withheld))}." if withheld else ""
    yield (
        f"No user is known for {unnamed:,} of the conversations. They may all be one person's, so the names, ids and "
        f"fixed amounts in them stay out of routines.{left_out} Naming users would let routines hold what "
        f"{FEWEST_GROUPS} of them share, and prove each on different people: use `wellworn.conversation(user=…)`, "
        'or "group" in a file.'
    )


def _essence(routine: Routine | None) -> Routine | None:
    return routine and replace(routine, description="", when=routine.when and replace(routine.when, examples=()))


def _notes(
    episodes: Sequence[Episode], count: int, results: Results, judged: Sequence[Judged], *, stored: bool
) -> Iterator[str]:
    groups = len({episode.group for episode in episodes})
    saved = sum(trial.saved for trial in results.trials)
    if len(episodes) < count:
        yield f"These are a sample of the history's {count:,} conversations: the latest, and a spread of the others."
    if not saved and (len(episodes) < _SHORT_HISTORY or groups <= FEWEST_GROUPS):
        users = people(episode.group for episode in episodes)
        yield (
            f"The history is too short to prove anything (conversations: {len(episodes)}, users: {users}). "
            f"It takes about {_SHORT_HISTORY} conversations with {2 * FEWEST_GROUPS} or more users to start."
        )
    elif saved < 0.05 * results.calls:
        yield "This history has little repetition that can be proved: few turns follow from what came before them."
    if saved and all(episode.conversation.success is None for episode in episodes):
        yield "The history has no outcomes, so the proof shows agreement with the agent, not success."
    if any(one.writes and one.proof.passed and one.state == "proposed" for one in judged) and stored:
        yield "Routines that write stay proposed. Promote them, or learn with --allow-writes."
    if not stored and results.drafts:
        yield "Nothing has been learned yet: these routines are what `wellworn learn` would find, and were not stored."
