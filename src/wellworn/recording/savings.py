"""What serving has saved, from the trail. docs/loop.md says how to read it.

A served turn has no usage of its own, so each is sized by the agent's forwarded calls, and needless reads are
subtracted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, Table, case, func, select

from wellworn.helper.stored_calls import MEMORY
from wellworn.library import switch
from wellworn.recording.billing import Meter, TokenCounts, by_conversation, prices_of
from wellworn.recording.trail import DROPPED_COUNTER, SAMPLE, sample
from wellworn.store import counters
from wellworn.store.database import Store
from wellworn.store.tables import checks, helper_calls, trail


@dataclass(frozen=True, slots=True)
class ModelSavings:
    model: str
    served: int
    calls: float
    input_tokens: int
    output_tokens: int
    cached_share: float
    """Of the saved input. That share is priced as read from the provider's cache."""
    seconds: float | None
    """None if none of its calls was forwarded, so that nothing is known of its speed."""
    dollars: float | None
    """None if it has no price."""
    calibrated: bool
    """Whether its tokens were estimated from usage that the provider reported."""


@dataclass(frozen=True, slots=True)
class RoutineRecord:
    agent: str
    routine: str
    served: int
    spot_checks: int
    shadowed: int
    agreed: int
    disagreed: int


@dataclass(frozen=True, slots=True)
class HelperCost:
    model: str
    calls: int
    """In serving and in proofs. An answer from the cache is none."""
    proof_calls: int
    failed: int
    tokens: int
    seconds: float
    """Of the calls in serving, for which a caller may have waited."""
    dollars: float | None
    """None if it has no price."""


@dataclass(frozen=True, slots=True)
class Savings:
    """The counts are exact. All whose names end in `saved` are estimates: tokens, time and money net of `helpers`."""

    calls: int
    served: int
    forwarded: int
    spot_checks: int
    """Forwarded calls that a live routine could have served."""
    shadowed: int
    unrecorded: int
    """Of all agents and all time."""
    calls_saved: float
    tokens_saved: int
    seconds_saved: float
    dollars_saved: float
    unpriced_models: tuple[str, ...]
    switched_on: bool
    models: tuple[ModelSavings, ...]
    routines: tuple[RoutineRecord, ...]
    notes: tuple[str, ...]
    helpers: tuple[HelperCost, ...] = ()


def savings(store: Store, agent: str | None = None, since: datetime | None = None) -> Savings:
    """Of one agent or all, from a time or from the start of the trail."""

    def chosen(table: Table) -> Iterator[ColumnElement[bool]]:
        yield table.c.workspace == store.workspace
        if agent is not None:
            yield table.c.agent == agent
        if since is not None:
            yield table.c.at >= since

    line, check = trail.c, checks.c
    kinds = select(line.agent, line.routine, line.kind, func.count()).where(*chosen(trail))
    sums = select(line.model, line.agent, *_totals()).where(*chosen(trail))
    findings = select(check.agent, check.name, check.finding, func.count()).where(*chosen(checks))
    with store.read() as connection:
        totals = connection.execute(sums.group_by(line.model, line.agent)).all()
        tallies = connection.execute(kinds.group_by(line.agent, line.routine, line.kind)).all()
        found = connection.execute(findings.group_by(check.agent, check.name, check.finding)).all()
        helpers = [_of_helper(row) for row in connection.execute(_helper_totals().where(*chosen(helper_calls)))]
        unrecorded = counters.current(connection, store.workspace, DROPPED_COUNTER)
        switched_on = switch.is_on(connection, store.workspace)

    counts = {(row[0], row[1], row[2]): row[3] for row in (*tallies, *found)}
    routines = [
        RoutineRecord(
            *key, *(counts.get((*key, kind), 0) for kind in ("served", "spot check", "shadow", "agreed", "disagreed"))
        )
        for key in sorted({(row[0], row[1]) for row in tallies if row.kind != "forwarded"})
    ]
    models = [
        _of_model(store, [row for row in totals if row.model == model], [*chosen(trail)])
        for model in {row.model for row in totals if row.served}
    ]
    models.sort(key=lambda one: (-one.served, one.model))
    calls, served = sum(row[3] for row in tallies), sum(one.served for one in routines)
    return Savings(
        calls=calls,
        served=served,
        forwarded=calls - served,
        spot_checks=sum(one.spot_checks for one in routines),
        shadowed=sum(one.shadowed for one in routines),
        unrecorded=unrecorded,
        calls_saved=round(sum(one.calls for one in models), 1),
        tokens_saved=sum(one.input_tokens + one.output_tokens for one in models) - sum(one.tokens for one in helpers),
        seconds_saved=round(sum(one.seconds or 0.0 for one in models) - sum(one.seconds for one in helpers), 3),
        dollars_saved=round(sum(one.dollars or 0.0 for one in models) - sum(one.dollars or 0.0 for one in helpers), 6),
        unpriced_models=tuple(one.model for one in models if one.dollars is None),
        switched_on=switched_on,
        models=tuple(models),
        routines=tuple(routines),
        notes=tuple(_notes(models)),
        helpers=tuple(helpers),
    )


def _helper_totals() -> Select[Any]:
    call = helper_calls.c
    sums = (
        case((call.serving, 0), else_=1),
        case((call.failed, 1), else_=0),
        call.input_tokens,
        call.output_tokens,
        case((call.serving, call.seconds), else_=0.0),
    )
    of_routines = call.kind != MEMORY  # What memory asks is no cost of serving.
    return (
        select(call.model, func.count(), *map(func.sum, sums))
        .where(of_routines)
        .group_by(call.model)
        .order_by(call.model)
    )


def _of_helper(row: Row[Any]) -> HelperCost:
    calls, proof_calls, failed, read, written = map(int, row[1:6])
    prices = prices_of(row.model, read / calls)
    dollars = round(prices.of(TokenCounts(input=read, output=written)), 6) if prices else None
    return HelperCost(row.model, calls, proof_calls, failed, read + written, round(row[-1], 3), dollars)


def _totals() -> Iterator[ColumnElement[Any]]:
    line = trail.c
    served = line.kind == "served"
    answered = ~served & (line.status == 200)
    sums: dict[str, tuple[ColumnElement[bool], Any]] = {
        "served": (served, 1),
        "worth": (served, line.worth),
        "served_seconds": (served, line.seconds),
        "answered": (answered, 1),
        "answered_seconds": (answered, line.seconds),
    }
    yield from (func.sum(case((condition, value), else_=0)).label(name) for name, (condition, value) in sums.items())
    yield func.max(case((served, line.number), else_=0)).label("last_served")


def _of_model(store: Store, rows: Sequence[Row[Any]], chosen: Sequence[ColumnElement[bool]]) -> ModelSavings:
    """`rows` has one for each agent, since each has its own prompt and its own way to use the cache."""
    model, tokens, calibrated = rows[0].model, TokenCounts(), True
    for row in (row for row in rows if row.served):
        # However long ago serving stopped, the sample has served calls in it.
        lines = sample(store, row.agent, model, *chosen, trail.c.number <= row.last_served + SAMPLE // 2)
        meter = Meter.shown_by(conversations := by_conversation(lines))
        calibrated &= meter.calibrated
        times = row.served / max(1, sum(line.kind == "served" for line in lines))
        for conversation in conversations:
            tokens = tokens.plus(meter.saved(conversation), times)
    served, worth, serving, answered, answering = (
        sum(getattr(row, name) for row in rows)
        for name in ("served", "worth", "served_seconds", "answered", "answered_seconds")
    )
    prices = prices_of(model or "", tokens.input / max(worth, 1))
    return ModelSavings(
        model=model or "unknown",
        served=served,
        calls=round(worth, 1),
        input_tokens=round(tokens.input),
        output_tokens=round(tokens.output),
        cached_share=round(min(1, max(0, tokens.read / tokens.input)), 3) if tokens.input else 0.0,
        seconds=round(worth * answering / answered - serving, 3) if answered else None,
        dollars=None if prices is None else round(prices.of(tokens), 6),
        calibrated=calibrated,
    )


def _notes(models: Sequence[ModelSavings]) -> Iterator[str]:
    if models:
        yield (
            "Savings are estimates: a served turn has no usage of its own, so it is sized by the forwarded calls to "
            "the same model, at list prices and with the prompt caching that they show. Spot checks save nothing, and "
            "extra reads are subtracted."
        )
    if names := [one.model for one in models if one.dollars is None]:
        yield f"No price is known for {', '.join(names)}, so the money leaves that out."
    if names := [one.model for one in models if not one.calibrated]:
        yield f"No usage was reported for {', '.join(names)}, so its tokens are a rough guess, and none is cached."
    if names := [one.model for one in models if one.seconds is None]:
        yield f"No call was forwarded to {', '.join(names)}, so the time leaves that out."
