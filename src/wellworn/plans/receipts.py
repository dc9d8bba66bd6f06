"""Citing a run as evidence."""

from typing import TYPE_CHECKING

from wellworn.errors import PlanError, RunError

if TYPE_CHECKING:
    from wellworn.store.database import Store


def citation(store: "Store | None", agent: str, run: str) -> str:
    """How the evidence names a run. Only one that is done can be cited."""
    if store is None:
        raise PlanError("A receipt can be cited only with the store that holds the run.")
    from wellworn.runs.runs import Runs

    try:
        receipt = Runs(store, agent).get(run)
    except RunError as error:
        raise PlanError(f"The receipt cannot be cited. {error}") from error
    if receipt.status != "done":
        raise PlanError(f'The run {receipt.id} has the status "{receipt.status}". Only one that is done is evidence.')
    if receipt.dry_run:
        raise PlanError(f"The run {receipt.id} was a dry run, which changes nothing and so is no evidence.")
    return f"run {receipt.id} of {receipt.routine}"
