"""Loading a function of the user's, named as FILE.py:NAME or module:NAME."""

import importlib
import runpy
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from wellworn.errors import WellwornError


def load_function(target: str, failure: Callable[[str], WellwornError]) -> Callable[..., object]:
    """A file is run again once it has changed."""
    where, _, name = target.rpartition(":")
    try:
        if where.endswith(".py"):
            function = _run(where, Path(where).stat().st_mtime_ns).get(name)
        else:
            function = getattr(importlib.import_module(where), name, None)
    except (Exception, SystemExit) as error:
        raise failure(f"{where or target} cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise failure(f'{where} has no function "{name}".')
    return function


@lru_cache(maxsize=64)
def _run(file: str, version: int) -> dict[str, object]:
    return runpy.run_path(file)
