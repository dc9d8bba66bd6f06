"""Finding a pretrained model: in the folder that the user names, in Hugging Face's cache, or by downloading it."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeAlias, TypeVar

from wellworn.errors import SettingsError

Download: TypeAlias = Literal["no", "briefly", "patiently"]
_Model = TypeVar("_Model")

_FIRST_SIGN, _WHOLE = 4.0, 20.0
"""Seconds that a caller waits for the small file, and then for the model. The download goes on without them."""
_RETRY = 3600.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Pretrained:
    name: str
    revision: str
    files: tuple[str, ...]
    """The smallest first."""
    variable: str
    """Of the environment. It is "off", or a folder with the files."""
    otherwise: str
    """What happens without it, for a warning."""


class Loader(Generic[_Model]):
    """Finds one model, once for the process. `load` takes the paths of its files."""

    def __init__(self, model: Pretrained, load: Callable[..., _Model]) -> None:
        self._model, self._load = model, load
        self._lock = threading.Lock()
        self._loaded: dict[str, _Model] = {}
        self._download: threading.Thread | None = None
        self._answered = threading.Event()
        self._next_look = self._next_glance = 0.0

    def get(self, home: Path, download: Download) -> _Model | None:
        setting = os.environ.get(self._model.variable, "")
        if setting.lower() == "off":
            return None
        with self._lock:
            if setting not in self._loaded:
                found = self._from_folder(Path(setting).expanduser()) if setting else self._from_hub(home, download)
                if found is None:
                    return None
                self._loaded[setting] = found
            return self._loaded[setting]

    def at_hand(self) -> _Model | None:
        """As `get`, but cheap enough to ask for every sentence."""
        setting = os.environ.get(self._model.variable, "")
        is_due = setting not in self._loaded and time.monotonic() >= self._next_glance
        if is_due and self.get(Path(), "no") is None and setting.lower() != "off":
            self._next_glance = time.monotonic() + 60
        return self._loaded.get(setting)

    def _from_hub(self, home: Path, download: Download) -> _Model | None:
        model, patient = self._model, download == "patiently"
        if time.monotonic() < self._next_look and not patient:
            return None
        missed = home / f".{model.variable.removeprefix('WELLWORN_').lower()}-missed"
        files = self._cached()
        if files is None and download == "no":
            return None
        if files is None and (patient or not _recent(missed)):
            self._fetch(patient)
            if (files := self._cached()) is None:
                _log.warning("The model %s could not be downloaded in time, so %s.", model.name, model.otherwise)
                with suppress(OSError):
                    missed.touch()  # so that each command does not wait again
        if files is not None:
            try:
                return self._load(*files)
            except Exception as error:  # The libraries raise bare exceptions.
                _log.warning("The model %s could not be loaded, so %s: %s", model.name, model.otherwise, error)
        self._next_look = time.monotonic() + 60
        return None

    def _fetch(self, patient: bool) -> None:
        if fresh := self._download is None or not self._download.is_alive():
            self._answered = threading.Event()
            self._download = threading.Thread(target=_download, args=(self._model, self._answered.set), daemon=True)
            self._download.start()
        assert self._download is not None
        if (fresh or patient) and self._answered.wait(_WHOLE if patient else _FIRST_SIGN):
            self._download.join(None if patient else _WHOLE)

    def _cached(self) -> list[Path] | None:
        from huggingface_hub import try_to_load_from_cache

        model = self._model
        try:
            found = [try_to_load_from_cache(model.name, file, revision=model.revision) for file in model.files]
        except OSError:
            return None
        files = [Path(file) for file in found if isinstance(file, str)]
        return files if len(files) == len(model.files) else None

    def _from_folder(self, folder: Path) -> _Model:
        model = self._model
        try:
            return self._load(*(folder / file for file in model.files))
        except Exception as error:
            raise SettingsError(
                f'{model.variable} must be "off", or a folder with {" and ".join(model.files)} of {model.name}, '
                f"but {folder} could not be loaded: {error}"
            ) from error


def _download(model: Pretrained, answered: Callable[[], None]) -> None:
    from huggingface_hub import hf_hub_download

    try:
        for file in model.files:
            hf_hub_download(model.name, file, revision=model.revision, token=False)
            answered()
    except Exception as error:  # Whatever the network or the cache does, the caller goes on.
        _log.debug("Downloading %s failed: %s", model.name, error)
    finally:
        answered()


def _recent(file: Path) -> bool:
    try:
        return time.time() - file.stat().st_mtime < _RETRY
    except OSError:
        return False
