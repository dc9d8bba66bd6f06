"""What serving has saved, from the trail. docs/loop.md gives the method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from genai_prices import Usage, calc_price
from sqlalchemy import ColumnElement, Row, Table, case, func, select

from wellworn.library import switch
from wellworn.recording.trail import DROPPED_COUNTER
from wellworn.store import counters
from wellworn.store.database import Store
from wellworn.store.tables import checks, trail

_TOKENS_A_CHARACTER = 0.25
"""For a model whose forwarded calls have reported no usage."""


@dataclass(frozen=True, slots=True)
class ModelSavings:
    model: str
    served: int
    calls: float
    input_tokens: int
    output_tokens: int
    cached_share: float
    """Of the input of its forwarded calls. That share of the saved input is priced as read from the cache."""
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
class Savings:
    """The counts are exact. All whose names end in `saved` are estimates."""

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
    findings = select(check.agent, check.name, check.finding, func.count()).where(*chosen(checks))
    with store.read() as connection:
        totals = connection.execute(select(line.model, *_totals()).where(*chosen(trail)).group_by(line.model)).all()
        tallies = connection.execute(kinds.group_by(line.agent, line.routine, line.kind)).all()
        found = connection.execute(findings.group_by(check.agent, check.name, check.finding)).all()
        unrecorded = counters.current(connection, store.workspace, DROPPED_COUNTER)
        switched_on = switch.is_on(connection, store.workspace)

    counts = {(row[0], row[1], row[2]): row[3] for row in (*tallies, *found)}
    routines = [
        RoutineRecord(
            *key, *(counts.get((*key, kind), 0) for kind in ("served", "spot check", "shadow", "agreed", "disagreed"))
        )
        for key in sorted({(row[0], row[1]) for row in tallies if row.kind != "forwarded"})
    ]
    models = sorted((_of_model(row) for row in totals if row.served), key=lambda one: (-one.served, one.model))
    calls, served = sum(row[3] for row in tallies), sum(one.served for one in routines)
    return Savings(
        calls=calls,
        served=served,
        forwarded=calls - served,
        spot_checks=sum(one.spot_checks for one in routines),
        shadowed=sum(one.shadowed for one in routines),
        unrecorded=unrecorded,
        calls_saved=round(sum(one.calls for one in models), 1),
        tokens_saved=sum(one.input_tokens + one.output_tokens for one in models),
        seconds_saved=round(sum(one.seconds or 0.0 for one in models), 3),
        dollars_saved=round(sum(one.dollars or 0.0 for one in models), 6),
        unpriced_models=tuple(one.model for one in models if one.dollars is None),
        switched_on=switched_on,
        models=tuple(models),
        routines=tuple(routines),
        notes=tuple(_notes(models)),
    )


def _totals() -> Iterator[ColumnElement[Any]]:
    line = trail.c
    served = line.kind == "served"
    answered = ~served & (line.status == 200)
    metered = answered & (line.input_tokens > 0) & (line.request_size > 0)
    sums: dict[str, tuple[ColumnElement[bool], Any]] = {
        "served": (served, 1),
        "worth": (served, line.worth),
        "served_seconds": (served, line.seconds),
        "saved_request": (served, line.worth * line.request_size),
        "served_answer": (served, line.answer_size),
        "answered": (answered, 1),
        "answered_seconds": (answered, line.seconds),
        "extra": (answered, line.extra_size),
        "request": (metered, line.request_size),
        "answer": (metered, line.answer_size),
        "input": (metered, line.input_tokens),
        "output": (metered, line.output_tokens),
        "cached": (metered, line.cached_tokens),
    }
    return (func.sum(case((condition, value), else_=0)).label(name) for name, (condition, value) in sums.items())


def _of_model(row: Row[Any]) -> ModelSavings:
    per_request = row.input / row.request if row.request else _TOKENS_A_CHARACTER
    per_answer = row.output / row.answer if row.answer else _TOKENS_A_CHARACTER
    # The results of extra reads stay in the transcript, and the model is paid to read them on every later call.
    tokens_in = round(per_request * (row.saved_request - row.extra))
    tokens_out = round(per_answer * row.served_answer * min(1, row.worth / row.served))
    cached = min(1, row.cached / row.input) if row.input else 0.0
    seconds = row.worth * row.answered_seconds / row.answered - row.served_seconds if row.answered else None
    typical = max(1, round(per_request * row.saved_request / max(row.worth, 1)))
    prices = _prices(row.model or "", typical, cached)
    dollars = None if prices is None else round(tokens_in * prices[0] + tokens_out * prices[1], 6)
    name, calls = row.model or "unknown", round(row.worth, 1)
    seconds = None if seconds is None else round(seconds, 3)
    return ModelSavings(
        name, row.served, calls, tokens_in, tokens_out, round(cached, 3), seconds, dollars, bool(row.request)
    )


def _prices(model: str, tokens: int, cached: float) -> tuple[float, float] | None:
    """Dollars for a token in and a token out, in one call of that size, since long requests may cost more a token."""
    usage = Usage(input_tokens=tokens, cache_read_tokens=round(tokens * cached), output_tokens=1000)
    for name in (model, model.rpartition("/")[2]):  # Routers put the provider in front.
        try:
            price = calc_price(usage, name)
        except (LookupError, ValueError):
            continue
        return float(price.input_price) / tokens, float(price.output_price) / 1000
    return None


def _notes(models: Sequence[ModelSavings]) -> Iterator[str]:
    if models:
        yield (
            "Savings are estimates: a served turn has no usage of its own, so it is sized by the forwarded calls to "
            "the same model, at list prices. Spot checks save nothing, and extra reads are subtracted."
        )
    if names := [one.model for one in models if one.dollars is None]:
        yield f"No price is known for {', '.join(names)}, so the money leaves that out."
    if names := [one.model for one in models if not one.calibrated]:
        yield f"No usage was reported for {', '.join(names)}, so a token is taken as 4 characters, and none as cached."
    if names := [one.model for one in models if one.seconds is None]:
        yield f"No call was forwarded to {', '.join(names)}, so the time leaves that out."
