"""Fit the classifiers of `memory/understanding/judging.py`, and write their weights. It takes about four minutes.

    python scripts/train_memory.py && python scripts/train_memory_judges.py

Their examples are `changes.txt`, `voices.txt` and `readings.txt` in `memory_examples`, and those of the other files.
"""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special
from train_memory import as_typed, examples, features_of, lines, word_lists
from train_memory import fitted as fitted_labels

from wellworn.language.embeddings import embedder
from wellworn.language.inference import PairReader, pair_reader
from wellworn.memory.evaluation import cases
from wellworn.memory.understanding.changes import signs_of
from wellworn.memory.understanding.claims import claim
from wellworn.memory.understanding.classifier import LASTING, likeness
from wellworn.memory.understanding.judging import JUDGED_SORTS, WEIGHTS

LISTS = word_lists()
SLOT = re.compile(rf"\$(=?)({'|'.join(sorted(LISTS, key=len, reverse=True))})")
STRANGERS = 1500
"""Pairs from two subjects, which are what a statement mostly meets in a store."""
FILLINGS, BARE = 6, 600
"""Messages for each frame, and with none."""
PENALTY = 150.0
LOUDNESS = 8.0
"""Of a sign, beside one number of the model's."""

QUIETNESS = 12.0
"""Of the model's numbers in the classifier of sorts, whose penalty is that of `train_memory`."""

Example = tuple[tuple[str, str], bool]


def filled(templates: Sequence[str], chance: random.Random) -> list[str]:
    """No value comes twice, unless $= asks for the first again."""
    taken: dict[str, list[str]] = {}

    def value(slot: re.Match[str]) -> str:
        before = taken.setdefault(slot[2], [])
        if not (slot[1] and before):
            before.append(chance.choice([one for one in LISTS[slot[2]] if one not in before]))
        return before[0 if slot[1] else -1]

    texts = [re.sub(r"\ba (?=[aeio])", "an ", SLOT.sub(value, one)) for one in templates]
    return [text[0].upper() + text[1:] for text in texts]


def as_stored(text: str, chance: random.Random) -> str:
    text = as_typed(f"{text}.", chance).removeprefix("Actually ").removeprefix("actually ")
    return text[0].upper() + text[1:] + ("" if text.endswith((".", "!")) else ".")


def changes() -> Iterator[Example]:
    """The later statement and the earlier one, and whether it ends that."""
    said: list[tuple[str, str, str]] = []
    for line in lines("changes.txt"):
        if line.startswith("["):
            subject = line
            continue
        chance = random.Random(line)
        earlier, *later = ([] if part == "-" else part.split(" / ") for part in line.split(" >> "))
        for ends, wordings in zip((True, False), later, strict=True):
            for wording in wordings:
                for before in chance.sample(earlier, min(2, len(earlier))):
                    old, new = (as_stored(one, chance) for one in filled([before, wording], chance))
                    said += [(subject, new, old)] if subject != "[explicit]" else []
                    yield (new, old), ends
    chance, count = random.Random(0), 0
    while count < STRANGERS:
        (subject, new, _), (other, _, old) = chance.sample(said, 2)
        hard = count < STRANGERS / 2 or claim(new).lately
        if subject != other and hard and (likeness(new, old) or 0) >= (0.22 if count < STRANGERS / 2 else 0.3):
            count += 1
            yield (new, old), False


def voices() -> Iterator[Example]:
    """A message, and whether what it states is another's or not meant."""
    by_sort: dict[str, list[str]] = {}
    for text, sort, _ in examples():
        if text[0].isupper() and text[-1] in ".?!":
            by_sort.setdefault("lasting" if sort in LASTING else sort, []).append(text)
    personal = [one for one in by_sort["lasting"] if re.match(r"(?:I|My|We|Our)\b", one)]
    asides = by_sort["moment"] + by_sort["talk"]
    for line in lines("voices.txt"):
        if line.startswith("["):
            foreign = line == "[other]"
            continue
        for frame in line.split(" / "):
            chance = random.Random(frame)
            for _ in range(BARE if frame == "$said" else FILLINGS * (8 if "$aside" in frame else 1)):
                said = chance.sample(by_sort["lasting"] if frame == "$said" else personal, 2)
                joined = chance.choice([said[0], said[0], " ".join(said), f"{said[0][:-1]} and {_within(said[1])}"])
                before = frame.partition("$said")[0].strip()
                joined = _within(joined) if before and not before.endswith((".", "?", "!", "$aside")) else joined
                text = re.sub(r"\$aside", lambda _, chance=chance: chance.choice(asides), frame)
                yield (filled([text], chance)[0].replace("$said", joined), ""), foreign


def _within(sentence: str) -> str:
    return sentence if re.match(r"I\b", sentence) else sentence[0].lower() + sentence[1:]


def states_of(reader: PairReader, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    return np.concatenate([reader.read(pairs[start : start + 16]) for start in range(0, len(pairs), 16)])


def fitted(states: np.ndarray, signs: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Logistic regression: the weights of the states and of the signs, and the bias."""
    given = np.hstack([states, signs])
    mean, scale = given.mean(axis=0), given.std(axis=0) + 1e-6
    scale[states.shape[1] :] /= LOUDNESS
    rows = np.hstack([(given - mean) / scale, np.full((len(given), 1), LOUDNESS)])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = rows @ weights
        slope = rows.T @ (special.expit(odds) - labels) + PENALTY * weights
        return (np.logaddexp(0, odds) - labels * odds).sum() + PENALTY / 2 * weights @ weights, slope

    best = optimize.minimize(loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 150}).x
    weights = best[:-1] / scale
    return [*np.split(weights, [states.shape[1]]), np.array(LOUDNESS * best[-1] - mean @ weights)]


def sorts(reader: PairReader) -> dict[str, np.ndarray]:
    """The weights for the sorts that admission tells apart."""
    found = [(text, sort) for text, sort, _ in dict.fromkeys(examples("readings.txt")) if sort in JUDGED_SORTS]
    chance = random.Random(0)
    found = [one for one in found if one[1] not in ("fact", "moment", "preference") or chance.random() < 0.35]
    states = states_of(reader, [(text, "") for text, _ in found])
    mean, scale = states.mean(axis=0), (states.std(axis=0) + 1e-6) * QUIETNESS
    labels = np.array([JUDGED_SORTS.index(sort) for _, sort in found])
    _, weights, bias = fitted_labels(sparse.csr_array((len(found), 0)), (states - mean) / scale, labels)
    weights /= scale[:, None]
    print(f"sort: {len(found):,} sentences")
    return {"sort": weights.astype(np.float32), "sort, bias": (bias[0] - mean @ weights).astype(np.float32)}


def main() -> None:
    reader = pair_reader(Path(), download="patiently")
    if reader is None or embedder(Path(), download="patiently") is None:
        raise SystemExit("The embedding model and the inference model are needed, and one could not be loaded.")
    held_out = [case for file in cases.HELD_OUT for case in cases.read_cases(file)]
    scored = {frozenset(map(features_of, case.texts)) for case in held_out}
    arrays = {}
    for question, given in (("ends", changes()), ("foreign", voices())):
        found = {pair: label for pair, label in given if frozenset(map(features_of, filter(None, pair))) not in scored}
        signs = np.array([signs_of(*pair) if question == "ends" else () for pair in found])
        weights = fitted(states_of(reader, list(found)), signs, np.array(list(found.values())))
        for name, values in zip((question, f"{question}, signs", f"{question}, bias"), weights, strict=True):
            arrays[name] = values.astype(np.float32)
        print(f"{question}: {len(found):,} examples, of which {sum(found.values()):,} are a yes")
    np.savez_compressed(WEIGHTS, **arrays, **sorts(reader))


if __name__ == "__main__":
    main()
