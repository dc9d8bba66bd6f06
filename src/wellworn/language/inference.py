"""Two texts as one vector that tells how they stand to each other, from a model that was trained to infer.

The model's own verdict is of no use: it finds that to have a dog contradicts having a cat. So only its first layers are
run, and classifiers of our own are fitted to what those give.
"""

import json
import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wellworn.language.model_files import Download, Loader, Pretrained

MODEL = Pretrained(
    "cross-encoder/nli-MiniLM2-L6-H768",
    "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",  # The fitted weights hold for this one.
    ("tokenizer.json", "model.safetensors"),
    "WELLWORN_INFERENCE",
    "memory sees fewer changes",
)
_LAYERS, _HEADS = 4, 12
_FIRST_POSITION = 2
_MOST_TOKENS = 128

_Array = NDArray[np.float32]


class PairReader:
    """RoBERTa's encoder. Its weights are mapped, so processes share them, and unused ones take no memory."""

    def __init__(self, tokenizer: Path, weights: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._weights = _mapped(weights)
        self.read([("", "")])  # so that the files of another model fail here

    def read(self, pairs: Sequence[tuple[str, str]]) -> _Array:
        """A row for each: the first token's state, and the mean of all. No pair has any bearing on another's."""
        whole = ([text.encode(errors="replace").decode() for text in pair] for pair in pairs)
        ids = [self._tokenizer.encode(first, second).ids for first, second in whole]
        spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, ids)]))]
        places = np.concatenate([np.arange(len(one)) + _FIRST_POSITION for one in ids])
        words, positions, kinds = (
            self._weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        state = self._normed(words[np.concatenate(ids)] + positions[places] + kinds[0], "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
            attended = self._dense(self._attended(state, spans, layer), f"{layer}.attention.output.dense")
            state = self._normed(state + attended, f"{layer}.attention.output")
            wide = self._dense(state, f"{layer}.intermediate.dense")
            wide *= 0.5 + 0.5 * np.tanh(0.7978846 * wide * (1 + 0.044715 * wide * wide))  # GELU
            state = self._normed(state + self._dense(wide, f"{layer}.output.dense"), f"{layer}.output")
        return np.stack([np.concatenate([state[span.start], state[span].mean(axis=0)]) for span in spans])

    def _attended(self, state: _Array, spans: Sequence[slice], layer: str) -> _Array:
        query, key, value = (
            self._dense(state, f"{layer}.attention.self.{part}").reshape(len(state), _HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        mixed = []
        for span in spans:
            scores = query[:, span] @ key[:, span].swapaxes(1, 2) / query.shape[2] ** 0.5
            odds = np.exp(scores - scores.max(axis=2, keepdims=True))
            mixed.append(odds / odds.sum(axis=2, keepdims=True) @ value[:, span])
        attended: _Array = np.concatenate(mixed, axis=1).swapaxes(0, 1).reshape(state.shape)
        return attended

    def _dense(self, state: _Array, name: str) -> _Array:
        return state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normed(self, state: _Array, name: str) -> _Array:
        even: _Array = (state - state.mean(axis=1, keepdims=True)) / np.sqrt(state.var(axis=1, keepdims=True) + 1e-5)
        return even * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _mapped(file: Path) -> dict[str, _Array]:
    """The tensors of a safetensors file, which that format's own library would copy."""
    data = np.asarray(np.memmap(file, np.uint8, "r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        name.removeprefix("roberta."): np.require(
            data[start:][slice(*tensor["data_offsets"])].view("<f4").reshape(tensor["shape"]), requirements="A"
        )
        for name, tensor in json.loads(data[8:start].tobytes()).items()
        if tensor.get("dtype") == "F32"
    }


_loader = Loader(MODEL, PairReader)


def pair_reader(home: Path, *, download: Download = "briefly") -> PairReader | None:
    """The model, or None. Whoever keeps the embedding model from being downloaded wants no other download either."""
    if os.environ.get("WELLWORN_EMBEDDINGS") and not os.environ.get(MODEL.variable):
        return None
    return _loader.at_hand() if download == "no" else _loader.get(home, download)
