"""Sentences as vectors. Where the model cannot be had, there are none, and words alone are compared."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import regex
from numpy.typing import NDArray

from wellworn.errors import SettingsError

Vector: TypeAlias = NDArray[np.float32]
Download: TypeAlias = Literal["no", "briefly", "patiently"]

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # Stored vectors must stay comparable with new ones.
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_MOST_TOKENS = 256
_FIRST_SIGN, _WHOLE = 4.0, 20.0
"""Seconds that a caller waits for the small file, and then for the model. The download goes on without them."""
_LONGEST_SENTENCE = 400
_RETRY = 3600.0
_MISSED = ".embeddings-missed"
_LATIN, _OTHER = regex.compile(r"\p{Latin}"), regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)

_log = logging.getLogger(__name__)


class Embedder:
    def __init__(self, tokenizer: Path, model: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Nothing is sent anywhere that the user did not name.
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A pool of its own would spin in the agent's process, and not survive a fork.
        options.enable_cpu_mem_arena = False  # It would keep, for good, the most that it ever needed.
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])

    def embed(self, text: str) -> Vector | None:
        """A unit vector. None for other scripts than Latin, whose sentences this model finds all alike.

        Texts go one at a time, since in a quantized model each would depend on the others in its batch.
        """
        text = text[: _MOST_TOKENS * 8].encode(errors="replace").decode()
        if len(_LATIN.findall(text)) <= len(_OTHER.findall(text)):
            return None
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


class _Loader:
    """Finds the model once for the process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: dict[str, Embedder] = {}
        self._download: threading.Thread | None = None
        self._answered = threading.Event()
        self._next_look = self._next_glance = 0.0

    def get(self, home: Path, download: Download) -> Embedder | None:
        setting = os.environ.get("WELLWORN_EMBEDDINGS", "")
        if setting.lower() == "off":
            return None
        with self._lock:
            if setting not in self._loaded:
                found = _from_folder(Path(setting).expanduser()) if setting else self._from_hub(home, download)
                if found is None:
                    return None
                self._loaded[setting] = found
            return self._loaded[setting]

    def at_hand(self) -> Embedder | None:
        """As `get`, but cheap enough to ask for every sentence."""
        setting = os.environ.get("WELLWORN_EMBEDDINGS", "")
        is_due = setting not in self._loaded and time.monotonic() >= self._next_glance
        if is_due and self.get(Path(), "no") is None and setting.lower() != "off":
            self._next_glance = time.monotonic() + 60
        return self._loaded.get(setting)

    def _from_hub(self, home: Path, download: Download) -> Embedder | None:
        patient = download == "patiently"
        if time.monotonic() < self._next_look and not patient:
            return None
        missed = home / _MISSED
        files = _cached()
        if files is None and download == "no":
            return None
        if files is None and (patient or not _recent(missed)):
            self._fetch(patient)
            if (files := _cached()) is None:
                _log.warning(
                    "The model %s could not be downloaded in time, so sentences are compared by their words.", MODEL
                )
                with suppress(OSError):
                    missed.touch()  # so that each command does not wait again
        if files is not None:
            try:
                return Embedder(*files)
            except Exception as error:  # Both libraries raise bare exceptions.
                _log.warning(
                    "The model %s could not be loaded, so sentences are compared by their words: %s", MODEL, error
                )
        self._next_look = time.monotonic() + 60
        return None

    def _fetch(self, patient: bool) -> None:
        if fresh := self._download is None or not self._download.is_alive():
            self._answered = threading.Event()
            self._download = threading.Thread(target=_download, args=(self._answered.set,), daemon=True)
            self._download.start()
        assert self._download is not None
        if (fresh or patient) and self._answered.wait(_WHOLE if patient else _FIRST_SIGN):
            self._download.join(None if patient else _WHOLE)


def _download(answered: Callable[[], None]) -> None:
    from huggingface_hub import hf_hub_download

    try:
        for file in _FILES:
            hf_hub_download(MODEL, file, revision=_REVISION, token=False)
            answered()
    except Exception as error:  # Whatever the network or the cache does, search goes on.
        _log.debug("Downloading %s failed: %s", MODEL, error)
    finally:
        answered()


def _cached() -> list[Path] | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        found = [try_to_load_from_cache(MODEL, file, revision=_REVISION) for file in _FILES]
    except OSError:
        return None
    files = [Path(file) for file in found if isinstance(file, str)]
    return files if len(files) == len(_FILES) else None


def _recent(file: Path) -> bool:
    try:
        return time.time() - file.stat().st_mtime < _RETRY
    except OSError:
        return False


def _from_folder(folder: Path) -> Embedder:
    try:
        return Embedder(*(folder / file for file in _FILES))
    except Exception as error:
        raise SettingsError(
            f'WELLWORN_EMBEDDINGS must be "off", or a folder with {" and ".join(_FILES)} of {MODEL}, '
            f"but {folder} could not be loaded: {error}"
        ) from error


_loader = _Loader()


def meaning(sentence: str) -> Vector | None:
    """A sentence's vector, if the model is on this machine. It is never downloaded for this."""
    return _meaning(sentence, model) if (model := _loader.at_hand()) else None


@lru_cache(maxsize=16_384)
def _meaning(sentence: str, model: Embedder) -> Vector | None:
    return model.embed(sentence[:_LONGEST_SENTENCE])


def embedder(home: Path, *, download: Download = "briefly") -> Embedder | None:
    """The model, or None. `download` says how long to wait for it if it is not on this machine."""
    return _loader.get(home, download)
