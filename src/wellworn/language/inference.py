"""One text or two as a vector that tells what they mean together, from a model that was trained to infer.

The model's own verdict is of no use: it finds that to have a dog contradicts having a cat. So whoever reads with it
brings a tuning, which is small matrices that are added to the model's own (LoRA).
"""

import json
import os
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wellworn.language.model_files import Download, Loader, Pretrained

MODEL = Pretrained(
    "cross-encoder/nli-deberta-v3-small",
    "fa2804872c3b4bd748f38c0185cc85775361e735",  # A tuning holds for this one.
    ("tokenizer.json", "model.safetensors"),
    "WELLWORN_INFERENCE",
    "memory sees fewer changes",
)
LAYERS = tuple(f"encoder.layer.{number}" for number in range(6))
HEADS = 12
MOST_TOKENS = 96
"""Up to 128 apart, the model has a vector for each distance."""

_Array = NDArray[np.float32]
Tuning: TypeAlias = Mapping[str, _Array]
"""For some of the model's dense layers, the two factors `NAME.down` and `NAME.up` of what is added to its weight."""


class PairReader:
    """DeBERTa's encoder. Its weights are mapped, so processes share them, and unused ones take no memory."""

    def __init__(self, tokenizer: Path, weights: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        self.weights = _mapped(weights)
        distances = self.weights["encoder.rel_embeddings.weight"]
        middle = len(distances) // 2
        distances = self._normed(distances[middle - MOST_TOKENS : middle + MOST_TOKENS], "encoder")
        self.distances = {
            (layer, part): self._by_head(distances, layer, part, {}) for layer in LAYERS for part in ("query", "key")
        }
        """What each distance from -MOST_TOKENS on asks of a token, and offers it."""

    def tokens(self, first: str, second: str) -> list[int]:
        """Opening brackets are made round, or "[SEP]" in a text would end it."""
        first, second = (text.encode(errors="replace").decode().replace("[", "(") for text in (first, second))
        ids: list[int] = self._tokenizer.encode(first, second or None).ids
        return ids

    def read(self, pairs: Sequence[tuple[str, str]], tuning: Tuning) -> _Array:
        """The first token's state for each. The second text may be empty. No pair has any bearing on another's."""
        ids = [self.tokens(*pair) for pair in pairs]
        spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, ids)]))]
        state = self._normed(self.weights["embeddings.word_embeddings.weight"][np.concatenate(ids)], "embeddings")
        for layer in LAYERS:
            asking, rows = state, spans
            if layer == LAYERS[-1]:  # Only the first tokens are still needed.
                asking, rows = state[[span.start for span in spans]], [slice(at, at + 1) for at in range(len(spans))]
            query = self._by_head(asking, layer, "query", tuning)
            key, value = (self._by_head(state, layer, part, tuning) for part in ("key", "value"))
            mixed = [
                self._attention(query[:, row], key[:, span], layer) @ value[:, span]
                for row, span in zip(rows, spans, strict=True)
            ]
            attended = np.concatenate(mixed, axis=1).swapaxes(0, 1).reshape(asking.shape)
            attended = self._dense(attended, f"{layer}.attention.output.dense", tuning)
            state = self._normed(asking + attended, f"{layer}.attention.output")
            wide = self._dense(state, f"{layer}.intermediate.dense", tuning)
            wide *= 0.5 + 0.5 * np.tanh(0.7978846 * wide * (1 + 0.044715 * wide * wide))  # GELU
            state = self._normed(state + self._dense(wide, f"{layer}.output.dense", tuning), f"{layer}.output")
        return state

    def _attention(self, query: _Array, key: _Array, layer: str) -> _Array:
        """How much each token heeds each other, for what that is and for how far off it stands."""
        length = key.shape[1]
        asking, asked = np.ogrid[: query.shape[1], :length]
        apart, near = asking - asked + length, slice(MOST_TOKENS - length, MOST_TOKENS + length)
        scores = query @ key.swapaxes(1, 2)
        scores += (query @ self.distances[layer, "key"][:, near].swapaxes(1, 2))[:, asking, apart]
        scores += (key @ self.distances[layer, "query"][:, near].swapaxes(1, 2))[:, asked, apart]
        odds: _Array = np.exp((scores - scores.max(axis=2, keepdims=True)) / (3 * key.shape[2]) ** 0.5)
        odds /= odds.sum(axis=2, keepdims=True)
        return odds

    def _by_head(self, state: _Array, layer: str, part: str, tuning: Tuning) -> _Array:
        whole = self._dense(state, f"{layer}.attention.self.{part}_proj", tuning)
        return whole.reshape(len(state), HEADS, -1).swapaxes(0, 1)

    def _dense(self, state: _Array, name: str, tuning: Tuning) -> _Array:
        result = state @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]
        if f"{name}.down" in tuning:
            result += state @ tuning[f"{name}.down"] @ tuning[f"{name}.up"]
        return result

    def _normed(self, state: _Array, name: str) -> _Array:
        even: _Array = (state - state.mean(axis=1, keepdims=True)) / np.sqrt(state.var(axis=1, keepdims=True) + 1e-7)
        return even * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]


def _mapped(file: Path) -> dict[str, _Array]:
    """The tensors of a safetensors file, which that format's own library would copy."""
    data = np.asarray(np.memmap(file, np.uint8, "r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        name.removeprefix("deberta."): np.require(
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
