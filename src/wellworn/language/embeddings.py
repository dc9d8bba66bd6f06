"""Sentences as vectors. Where the model cannot be had, there are none, and words alone are compared."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
import regex
from numpy.typing import NDArray

from wellworn.language.model_files import Download, Loader, Pretrained

Vector: TypeAlias = NDArray[np.float32]

MODEL = Pretrained(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",  # Stored vectors must stay comparable with new ones.
    ("tokenizer.json", "onnx/model_quantized.onnx"),
    "WELLWORN_EMBEDDINGS",
    "sentences are compared by their words",
)
DIMENSIONS = 384
_MOST_TOKENS = 256
_LONGEST_SENTENCE = 400
_LATIN, _OTHER = regex.compile(r"\p{Latin}"), regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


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
        if not _is_latin(text):
            return None
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


def _is_latin(text: str) -> bool:
    return len(_LATIN.findall(text)) > len(_OTHER.findall(text))


_loader = Loader(MODEL, Embedder)


def meaning(sentence: str) -> Vector | None:
    """A sentence's vector, if the model is on this machine. It is never downloaded for this."""
    return _meaning(sentence, model) if (model := _loader.at_hand()) else None


def have_meaning(*sentences: str) -> bool:
    """Whether these would all have vectors, without the cost of making them."""
    return _loader.at_hand() is not None and all(map(_can_be_read, sentences))


@lru_cache(maxsize=4096)
def _can_be_read(sentence: str) -> bool:
    return _is_latin(sentence[:_LONGEST_SENTENCE])


@lru_cache(maxsize=16_384)
def _meaning(sentence: str, model: Embedder) -> Vector | None:
    return model.embed(sentence[:_LONGEST_SENTENCE])


def embedder(home: Path, *, download: Download = "briefly") -> Embedder | None:
    """The model, or None. `download` says how long to wait for it if it is not on this machine."""
    return _loader.get(home, download)
