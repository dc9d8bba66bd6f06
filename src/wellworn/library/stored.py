"""Routines, guards and proofs as the text in a row."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields
from functools import lru_cache

from wellworn.errors import Problem, RoutineError
from wellworn.library.proof import Disagreement, Proof
from wellworn.routines.guards import Guard, Guarded
from wellworn.routines.model import Routine
from wellworn.routines.reader import read_routine

_FIGURES = tuple(field.name for field in fields(Proof) if field.name != "disagreements")


def label(agent: str, name: str, version: int) -> str:
    """What stands for the file in a stored routine's problems."""
    return f"{name} (version {version}{'' if agent == 'default' else f' of agent {agent}'})"


def load(text: str, guards: str, file: str) -> Guarded:
    """A stored routine with its guards. If either is broken, in whatever way, this raises a `RoutineError`."""
    try:
        return Guarded(_read(text, file), load_guards(guards, file))
    except RoutineError:
        raise
    except Exception as error:  # one row must never take the others down with it
        raise RoutineError([Problem(file, 0, f"cannot be loaded: {error!r}")]) from error


@lru_cache(maxsize=1024)
def _read(text: str, file: str) -> Routine:
    return read_routine(text, file, tools=None, routines=None)


def load_guards(text: str, file: str) -> dict[str, Guard]:
    try:
        guards = {key: Guard.from_json(data) for key, data in json.loads(text).items()}
        if all(math.isfinite(n) for g in guards.values() for n in (g.bias, g.threshold, *g.weights.values())):
            return guards
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        pass
    raise RoutineError([Problem(file, 0, "its guards are damaged. Learn again, or roll back to another version")])


def dump_guards(guards: Mapping[str, Guard]) -> str:
    """Equal guards give equal text."""
    exact = {key: Guard.from_json(guard.to_json()).to_json() for key, guard in guards.items()}
    return json.dumps(exact, sort_keys=True, separators=(",", ":"))


def dump_proof(proof: Proof) -> str:
    return json.dumps({name: getattr(proof, name) for name in _FIGURES})


def load_proof(text: str | None, disagreements: tuple[Disagreement, ...]) -> Proof | None:
    """A proof that cannot be read proves nothing, so it counts as none."""
    try:
        figures = json.loads(text or "")
        return Proof(**{name: figures[name] for name in _FIGURES if name in figures}, disagreements=disagreements)
    except (LookupError, TypeError, ValueError):
        return None
