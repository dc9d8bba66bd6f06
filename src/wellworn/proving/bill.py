"""The share of an agent's bill that proven routines would have saved, by the same method as `report` uses later."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate, islice, takewhile
from statistics import fmean

from wellworn.learning.episodes import Episode
from wellworn.messages.model import Assistant, Result, System
from wellworn.proving.replay import Trial
from wellworn.proving.report import BillShare
from wellworn.recording import trail
from wellworn.recording.billing import Cache, Meter, Prices, TokenCounts, by_conversation, prices_of
from wellworn.recording.entries import TrailLine, size_of
from wellworn.store.database import Store

_USUAL_PRICES = Prices(input=1e-6, read=1e-7, written=1e-6, output=5e-6)
"""For a model that is not named or has no list price. Only their proportions matter."""
_MOST_MODELS = 20
_CALL = TrailLine(
    at=datetime.fromtimestamp(0, UTC), agent="", api="", kind="served", reason="", status=200, seconds=0, worth=1
)


def bill_share(store: Store, agent: str, episodes: Sequence[Episode], trials: Iterable[Trial]) -> BillShare:
    tried: dict[int, list[Trial]] = defaultdict(list)
    for trial in trials:
        tried[trial.matter[0]].append(trial)
    saved, bill, measured = [0.0, 0.0], [0.0, 0.0], True
    for model, _ in Counter(one.conversation.model for one in episodes).most_common(_MOST_MODELS):
        theirs = [one for one in episodes if one.conversation.model == model]
        conversations = [list(_calls(one, tried[one.number])) for one in theirs]
        meter = Meter.shown_by(by_conversation(trail.sample(store, agent, model)))
        measured &= meter.calibrated
        usual = replace(meter, cache=Cache.usual(meter.input.at(fmean(map(_shared_size, theirs)))))
        sizes = [meter.input.at(call.request_size) for calls in conversations for call in calls]
        prices = prices_of(model or "", fmean(sizes or [1])) or _USUAL_PRICES
        for at, one in enumerate((meter if meter.calibrated else usual, meter)):
            for calls in conversations:
                saved[at] += prices.of(one.saved(calls))
                bill[at] += prices.of(_whole(one, calls))
    cached, uncached = (round(part / whole, 3) if whole else 0.0 for part, whole in zip(saved, bill, strict=True))
    return BillShare(cached, None if measured else uncached)


def _whole(meter: Meter, calls: Sequence[TrailLine]) -> TokenCounts:
    """A conversation costs what serving all of it would save."""
    return meter.saved([replace(call, kind="served") for call in calls])


def _shared_size(episode: Episode) -> int:
    return size_of(*episode.whole.tools, *takewhile(lambda one: isinstance(one, System), episode.whole.messages))


def _calls(episode: Episode, trials: Sequence[Trial]) -> Iterator[TrailLine]:
    """The model's calls in a conversation, as the trail would have them if the routines had been live."""
    messages = episode.whole.messages
    first = episode.whole.requests[0].at if episode.whole.requests else len(messages)
    made = {at: one for at, one in enumerate(messages) if at > first and isinstance(one, Assistant) and not one.served}
    left = dict(made)
    for trial in trials:
        acts = trial.kind in ("read", "write")
        spared = (at for at, turn in list(left.items()) if at >= trial.at and bool(turn.calls) == acts)
        for at in islice(spared, trial.saved):
            del left[at]
    sizes = list(accumulate(map(size_of, messages), initial=size_of(*episode.whole.tools)))
    result = fmean([size_of(one) for one in messages if isinstance(one, Result)] or [0])
    for at, turn in made.items():
        extra = result * sum(one.wrong_parts for one in trials if one.kind == "read" and one.at <= at)
        call = replace(_CALL, request_size=sizes[at], answer_size=size_of(turn), extra_size=extra)
        yield replace(call, kind="forwarded") if at in left else call
