"""Fit the classifiers of `memory/understanding` to the examples in `memory_examples`, and write their weights.

    python scripts/train_memory.py

In an example, {a|b} is either, and $name is any of a list. Each line gives sentences in proportion to its choices.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special

from wellworn.language.embeddings import embedder, meaning
from wellworn.memory.evaluation import cases
from wellworn.memory.understanding.claims import in_first_person
from wellworn.memory.understanding.classifier import LASTING, WEIGHTS, features

EXAMPLES = Path(__file__).with_name("memory_examples")
CHOICE = re.compile(r"\{([^{}]*)\}")
LOUDNESS = 6.0
"""Of the embedding beside the words. It is what carries over to words that no example has."""
PENALTY = 0.6
SPELLINGS = (("I'm ", "I am "), ("I am ", "I'm "), ("I've ", "I have "), ("I'm ", "im "), ("I ", "Actually I "))


def lines(name: str) -> list[str]:
    return [line for line in (EXAMPLES / name).read_text("utf-8").splitlines() if line and not line.startswith("#")]


def word_lists() -> dict[str, list[str]]:
    return {name: values.split(", ") for name, values in (line.split(": ") for line in lines("lists.txt"))}


def examples(*more: str) -> Iterator[tuple[str, str, str]]:
    """Sentences with their sort and their attributes. None of over four words is among the held-out cases."""
    lists = word_lists()
    names = re.compile(rf"\$({'|'.join(sorted(lists, key=len, reverse=True))})")
    scored = {features_of(text) for file in cases.HELD_OUT for case in cases.read_cases(file) for text in case.texts}
    for line in (line for file in ("attributes.txt", "lasting.txt", "passing.txt", *more) for line in lines(file)):
        if heading := re.fullmatch(r"\[(\w+)(?:: (.+))?\]", line):
            sort, attributes = heading[1], heading[2] or ""
            continue
        chance = random.Random(line)
        groups = [chance.sample(options, len(options)) for options in (one.split("|") for one in CHOICE.findall(line))]
        for turn in range(max(12, 3 * max(map(len, groups), default=0))):
            picks = iter([one[turn] if turn < len(one) else chance.choice(one) for one in groups])
            text = CHOICE.sub(lambda _, picks=picks: next(picks), line)
            while names.search(text):
                text = names.sub(lambda found, chance=chance: chance.choice(lists[found[1]]), text)
            text = re.sub(r"\ba (?=[aeio])", "an ", text[0].upper() + text[1:])
            if len(text.split()) <= 4 or features_of(text) not in scored:
                yield as_typed(text, chance), sort, attributes


def features_of(text: str) -> tuple[str, ...]:
    return tuple(features(text.lower()))


def as_typed(text: str, chance: random.Random) -> str:
    if chance.random() < 0.3 and text.startswith((spelling := chance.choice(SPELLINGS))[0]):
        text = text.replace(*spelling, 1)
    if chance.random() < 0.45:
        text = text[:-1] + chance.choice(["", "", "", "!"]) if text.endswith(".") else text.removesuffix("?") + "."
    return text.lower() if chance.random() < 0.12 else text


def fitted(words: sparse.csr_array, vectors: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Multinomial logistic regression: the weights of the words and of the vector, and the bias."""
    wanted, cuts = np.eye(labels.max() + 1, dtype=np.float32)[labels], [words.shape[1], -1]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        of_words, of_vector, bias = np.split(flat.reshape(-1, wanted.shape[1]).astype(np.float32), cuts)
        logs = special.log_softmax(words @ of_words + vectors @ of_vector + bias, axis=1)
        error = np.exp(logs) - wanted
        slope = np.vstack([words.T @ error, vectors.T @ error, error.sum(axis=0)]).ravel()
        return -(logs * wanted).sum(dtype=float) + PENALTY / 2 * flat @ flat, slope + PENALTY * flat

    start = np.zeros((words.shape[1] + vectors.shape[1] + 1) * wanted.shape[1])
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 80, "maxcor": 5}).x
    return np.split(best.reshape(-1, wanted.shape[1]), cuts)


def main() -> None:
    if embedder(Path(), download="patiently") is None:
        raise SystemExit("The embedding model is needed, and could not be loaded.")
    found = [one for one in dict.fromkeys(examples()) if meaning(one[0]) is not None]
    heads = {
        "sort": [(text, sort) for text, sort, _ in found],
        "attribute": [
            (in_first_person(text)[2], attributes)
            for text, sort, attributes in found
            if attributes != "?" and sort in (*LASTING, "moment")
        ],
    }
    counts = Counter(one for text in {text for rows in heads.values() for text, _ in rows} for one in features(text))
    known = {one: at for at, one in enumerate(sorted(one for one, n in counts.items() if n > 2 or one.isalpha()))}
    arrays = {"features": np.frombuffer("\n".join(known).encode(), np.uint8)}
    for head, rows in heads.items():
        arrays[head], labels = np.unique([label for _, label in rows], return_inverse=True)
        cells = [(at, known[one]) for at, (text, _) in enumerate(rows) for one in features(text) if one in known]
        words = sparse.csr_array((np.ones(len(cells), np.float32), np.transpose(cells)), (len(rows), len(known)))
        vectors = LOUDNESS * np.stack([meaning(text) for text, _ in rows])
        by_words, by_meaning = fitted(words, vectors[:, :0], labels), fitted(words, vectors, labels)
        if head == "sort":  # An embedding tells a sentence's subject better than its form, so the words get more say.
            by_meaning = [(by_meaning[0] + by_words[0]) / 2, by_meaning[1] / 2, (by_meaning[2] + by_words[2]) / 2]
        for name, (of_words, of_vector, bias) in ((f"{head} by meaning", by_meaning), (f"{head} by words", by_words)):
            arrays[name] = (np.round(of_words * 16) / 16 + 0.0).astype(np.float16)  # so that most are 0, and compress
            arrays[f"{name}, vector"] = (LOUDNESS * of_vector).astype(np.float16)
            arrays[f"{name}, bias"] = bias[0].astype(np.float32)
        print(f"{head}: {len(rows):,} sentences, {len(arrays[head])} labels, {len(known):,} features")
    np.savez_compressed(WEIGHTS, **arrays)


if __name__ == "__main__":
    main()
