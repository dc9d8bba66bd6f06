"""Tune the inference model for `memory/understanding/judging.py`, and write the tuning. It takes 25 minutes on a core.

    python scripts/train_memory.py && uv run --with torch python scripts/train_memory_judges.py

Its examples are `changes.txt`, `voices.txt` and `subtle.txt` in `memory_examples`, and those of the other files.
"""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from train_memory import as_typed, examples, features_of, lines, word_lists

from wellworn.language.embeddings import embedder, meaning
from wellworn.language.inference import HEADS, LAYERS, MOST_TOKENS, PairReader, pair_reader
from wellworn.memory.evaluation import cases
from wellworn.memory.understanding.classifier import LASTING
from wellworn.memory.understanding.judging import ANSWERS, JUDGED_SORTS, WEIGHTS

LISTS = word_lists()
SLOT = re.compile(rf"\$(=?)({'|'.join(sorted(LISTS, key=len, reverse=True))})")
STATE = re.compile(r"\b(?:now|these days|any more|no longer)\b")
ENDINGS, OTHERS, FILLINGS = 4, 4, 6
"""Examples from each wording that ends a statement, from each that does not, and from each frame of a message."""
STRANGERS, STORED = 2500, 40
"""Pairs from two subjects, which are what a statement mostly meets: it and the nearest of so many stored ones."""
TUNED, RANK = LAYERS[2:], 8
ROUNDS, BATCH, RATE = 2, 24, 1.5e-3
"""Each round fills the examples in anew."""

Example = tuple[tuple[str, str], dict[str, int]]
"""What is read, and the answers that are known of it. That of "sort" is a place in JUDGED_SORTS."""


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


def changes(chance: random.Random) -> Iterator[tuple[str, str, str, bool]]:
    """The subject, the later statement and the earlier one, and whether it ends that."""
    for line in lines("changes.txt"):
        if line.startswith("["):
            subject = line
            continue
        earlier, *later = ([] if part == "-" else part.split(" / ") for part in line.split(" >> "))
        for ends, wordings in zip((True, False), later, strict=True):
            for wording in wordings:
                for before in (chance.sample(earlier, len(earlier)) * ENDINGS)[: ENDINGS if ends else OTHERS]:
                    old, new = (as_stored(one, chance) for one in filled([before, wording], chance))
                    yield subject, new, old, ends
                if ends and STATE.search(new) and chance.random() < 0.4:  # and back again
                    yield subject, old, new, ends


def strangers(changed: Sequence[tuple[str, str, str, bool]], chance: random.Random) -> Iterator[Example]:
    said = chance.sample([one for one in changed if one[0] != "[explicit]"], STRANGERS)
    for subject, new, old, _ in said:
        text = new if chance.random() < 0.8 else old
        stored = [one[1 if chance.random() < 0.2 else 2] for one in chance.sample(said, STORED) if one[0] != subject]
        yield (text, max(stored, key=lambda one, text=text: meaning(one) @ meaning(text))), {"ends": 0}


def voices(lasting: Sequence[str], asides: Sequence[str], chance: random.Random) -> Iterator[Example]:
    """A message, and whether what it states is another's or not meant."""
    personal = [one for one in lasting if re.match(r"(?:I|My|We|Our)\b", one)]
    for line in lines("voices.txt"):
        if line.startswith("["):
            foreign = line == "[other]"
            continue
        for frame in line.split(" / "):
            for _ in range(FILLINGS * (8 if "$aside" in frame else 1) if "$said" in frame else 3):
                said = chance.sample(personal, 2)
                joined = chance.choice([said[0], said[0], " ".join(said), f"{said[0][:-1]} and {_within(said[1])}"])
                before = frame.partition("$said")[0].strip()
                joined = _within(joined) if before and not before.endswith((".", "?", "!", "$aside")) else joined
                text = re.sub(r"\$aside", lambda _: chance.choice(asides), frame)
                text = filled([text], chance)[0].replace("$said", joined) if "$said" in frame else f"{text}."
                yield (as_typed(text, chance) if chance.random() < 0.5 else text, ""), {"foreign": foreign}


def _within(sentence: str) -> str:
    return sentence if re.match(r"I\b", sentence) else sentence[0].lower() + sentence[1:]


def all_examples(chance: random.Random) -> list[Example]:
    changed = list(changes(chance))
    plain = dict.fromkeys(examples())
    sorts = [(text, "fact" if sort in LASTING else sort) for text, sort, _ in dict.fromkeys(examples("subtle.txt"))]
    known = {text for text, _, _ in plain}
    told = list(dict.fromkeys(text for _, new, old, ends in changed if ends for text in (new, old)))
    whole = [(text, sort) for text, sort in sorts if text[0].isupper() and text[-1] in ".?!"]
    lasting = [text for text, sort in whole if sort == "fact"] + chance.sample(told, 2000)
    sorts = [(text, sort) for text, sort in sorts if sort != "fact" or text not in known or chance.random() < 0.3] + [
        (text, "fact") for text in chance.sample(told, 1000)
    ]
    found: list[Example] = [
        *(((new, old), {"ends": ends}) for _, new, old, ends in dict.fromkeys(changed)),
        *strangers(changed, chance),
        *voices(lasting, [text for text, sort in whole if sort in ("moment", "talk")], chance),
        *(
            ((text, ""), {"sort": JUDGED_SORTS.index(sort)} | ({"foreign": 0} if sort == "fact" else {}))
            for text, sort in sorts
            if sort in JUDGED_SORTS
        ),
    ]
    held_out = [case for file in cases.HELD_OUT for case in cases.read_cases(file)]
    scored = {frozenset(map(features_of, case.texts)) for case in held_out}
    return [one for one in found if frozenset(map(features_of, filter(None, one[0]))) not in scored]


class Judges:
    """`PairReader.read` again, in a form that gives gradients. It reads texts that have the same number of tokens."""

    def __init__(self, reader: PairReader) -> None:
        self._weights = {name: torch.tensor(values) for name, values in reader.weights.items()}
        self._distances = {name: torch.tensor(values) for name, values in reader.distances.items()}
        width = reader.weights["embeddings.LayerNorm.bias"].size
        self.tuning = {"answers": torch.zeros(width, len(ANSWERS)), "bias": torch.zeros(len(ANSWERS))}
        for name, values in reader.weights.items():
            if name.startswith(TUNED) and values.ndim == 2:
                outputs, inputs = values.shape
                self.tuning[name.replace(".weight", ".down")] = torch.randn(inputs, RANK) / inputs**0.5
                self.tuning[name.replace(".weight", ".up")] = torch.zeros(RANK, outputs)
        for values in self.tuning.values():
            values.requires_grad_()

    def answers(self, ids: torch.Tensor) -> torch.Tensor:
        state = self._normed(self._weights["embeddings.word_embeddings.weight"][ids], "embeddings")
        for layer in LAYERS:
            asking = state[:, :1] if layer == LAYERS[-1] else state
            attended = self._dense(self._attended(asking, state, layer), f"{layer}.attention.output.dense")
            state = self._normed(asking + attended, f"{layer}.attention.output")
            wide = functional.gelu(self._dense(state, f"{layer}.intermediate.dense"))
            state = self._normed(state + self._dense(wide, f"{layer}.output.dense"), f"{layer}.output")
        return state[:, 0] @ self.tuning["answers"] + self.tuning["bias"]

    def _attended(self, asking: torch.Tensor, state: torch.Tensor, layer: str) -> torch.Tensor:
        query, key, value = (
            self._dense(given, f"{layer}.attention.self.{part}_proj").unflatten(2, (HEADS, -1))
            for part, given in (("query", asking), ("key", state), ("value", state))
        )
        apart = torch.arange(asking.shape[1])[:, None] - torch.arange(state.shape[1]) + MOST_TOKENS
        scores = torch.einsum("bihd,bjhd->bhij", query, key)
        scores = scores + torch.einsum("bihd,hijd->bhij", query, self._distances[layer, "key"][:, apart])
        scores = scores + torch.einsum("bjhd,hijd->bhij", key, self._distances[layer, "query"][:, apart])
        return torch.einsum("bhij,bjhd->bihd", (scores / (3 * key.shape[3]) ** 0.5).softmax(3), value).flatten(2)

    def _dense(self, state: torch.Tensor, name: str) -> torch.Tensor:
        result = functional.linear(state, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])
        if f"{name}.down" in self.tuning:
            return result + state @ self.tuning[f"{name}.down"] @ self.tuning[f"{name}.up"]
        return result

    def _normed(self, state: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(state, weight.shape, weight, bias, 1e-7)


def batches(reader: PairReader, found: list[Example], chance: random.Random) -> list[list[Example]]:
    by_length: dict[int, list[Example]] = {}
    for one in chance.sample(found, len(found)):
        by_length.setdefault(len(reader.tokens(*one[0])), []).append(one)
    made = [same[start : start + BATCH] for same in by_length.values() for start in range(0, len(same), BATCH)]
    return chance.sample(made, len(made))


def loss(answers: torch.Tensor, wanted: dict[str, int]) -> torch.Tensor:
    """No label is taken as certain, since a few are wrong."""
    return sum(
        functional.cross_entropy(answers[-len(JUDGED_SORTS) :], torch.tensor(label), label_smoothing=0.02)
        if name == "sort"
        else functional.binary_cross_entropy_with_logits(
            answers[ANSWERS.index(name)], torch.tensor(0.01 + 0.98 * label)
        )
        for name, label in wanted.items()
    )


def tune(judges: Judges, reader: PairReader, work: list[list[Example]]) -> None:
    optimizer = torch.optim.AdamW(judges.tuning.values(), RATE, betas=(0.9, 0.98))
    rate = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 40, 1 - step / len(work)))
    losses = []
    for step, batch in enumerate(work, 1):
        answers = judges.answers(torch.tensor([reader.tokens(*pair) for pair, _ in batch]))
        total = sum(loss(one, wanted) for one, (_, wanted) in zip(answers, batch, strict=True)) / BATCH
        total.backward()
        torch.nn.utils.clip_grad_norm_(judges.tuning.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        rate.step()
        losses.append(total.item())
        if step % 100 == 0:
            print(f"step {step} of {len(work)}: loss {np.mean(losses[-100:]):.3f}", flush=True)


def write(judges: Judges, reader: PairReader) -> None:
    tuning = {name: values.detach().numpy().astype(np.float16) for name, values in judges.tuning.items()}
    np.savez_compressed(WEIGHTS, **tuning)
    pair = ("I keep hens now.", "I keep bees.")
    ours = judges.answers(torch.tensor([reader.tokens(*pair)])).detach().numpy()
    if not np.allclose(reader.read([pair], tuning) @ tuning["answers"] + tuning["bias"], ours, atol=0.1):
        raise SystemExit(
            "PairReader does not compute what was tuned here. Bring the two into line, and run this again."
        )


def main() -> None:
    reader = pair_reader(Path(), download="patiently")
    if reader is None or embedder(Path(), download="patiently") is None:
        raise SystemExit("The embedding model and the inference model are needed, and one could not be loaded.")
    torch.manual_seed(0)
    judges = Judges(reader)
    for chance in map(random.Random, range(ROUNDS)):
        tune(judges, reader, batches(reader, all_examples(chance), chance))
    write(judges, reader)


if __name__ == "__main__":
    main()
