"""A Python function as a source."""

import asyncio
import contextvars
import inspect
import json
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from itertools import islice
from pathlib import Path

from wellworn.errors import SourceError
from wellworn.helper.user_functions import load_function
from wellworn.memory.facts import Passage
from wellworn.memory.source_kinds.source import LONGEST_PASSAGE, MOST_PASSAGES, SECONDS, Source, SourceQuestion
from wellworn.store.database import Store

_given: dict[tuple[str, str, str], Callable[..., object]] = {}
"""The functions that this process was handed, by store, workspace and name."""


def checked(function: Callable[..., object] | str) -> str | None:
    """Where the function is, as that is to be stored."""
    if callable(function):
        return None
    where, _, name = function.rpartition(":") if isinstance(function, str) else ("", "", "")
    if not where or not name.isidentifier():
        raise SourceError(f"{function!r} names no function. Write FILE.py:NAME or module:NAME.")
    target = f"{Path(where).expanduser().resolve() if where.endswith('.py') else where}:{name}"
    load(target)
    return target


def keep(store: Store, name: str, function: Callable[..., object]) -> None:
    _given[store.settings.database_url, store.workspace, name] = function


def load(target: str) -> Callable[..., object]:
    return load_function(target, SourceError)


def ask(store: Store, source: Source, question: SourceQuestion) -> list[Passage]:
    """The function runs in a thread of its own, which is left behind if it takes too long."""
    key = (store.settings.database_url, store.workspace, source.name)
    function = load(source.target) if source.target else _given.get(key)
    if function is None:
        raise SourceError(
            f'The source "{source.name}" is a function that only the process which added it can ask. '
            "Add it as FILE.py:NAME for all to use."
        )
    outcome: Future[list[Passage]] = Future()

    def call() -> None:
        try:
            outcome.set_result(_call(function, source.name, question))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(call,), daemon=True).start()
    if not wait([outcome], SECONDS).done:
        raise SourceError(f'The source "{source.name}" did not answer within {SECONDS:.0f} seconds.')
    if error := outcome.exception():
        raise SourceError(f'The source "{source.name}" failed: {type(error).__name__}: {error}') from error
    return outcome.result()


def _call(function: Callable[..., object], name: str, question: SourceQuestion) -> list[Passage]:
    taken = inspect.signature(function).parameters
    if "user" in taken and question.user is None and taken["user"].default is inspect.Parameter.empty:
        return []
    answer = function(
        question.query, **{extra: getattr(question, extra) for extra in ("user", "key") if extra in taken}
    )
    if inspect.iscoroutine(answer):
        answer = asyncio.run(answer)
    items = answer if isinstance(answer, Iterable) and not isinstance(answer, str | bytes | Mapping) else [answer]
    return [_passage(name, item) for item in islice(items, MOST_PASSAGES) if item is not None and item != ""]


def _passage(name: str, item: object) -> Passage:
    if isinstance(item, Mapping) and isinstance(item.get("text"), str):
        return Passage(item["text"][:LONGEST_PASSAGE], f"{name}:{item['source']}" if item.get("source") else name)
    if isinstance(item, Mapping):
        item = ", ".join(f"{field}: {value}" for field, value in item.items())
    text = item if isinstance(item, str) else json.dumps(item, default=str, ensure_ascii=False)
    return Passage(text[:LONGEST_PASSAGE], name)
