"""How near the money in `wellworn report` comes to the real difference in the bill, under each kind of prompt cache.

    python -m benchmarks.money FILE...

The conversations of each history file are billed twice by a stand-in provider: whole, and with some turns served. The
second time they are recorded, and `report` sees only what a provider's answers say. The exit status is 1 if it is more
than 15% off. With --tokenizer, a tokenizer.json counts the tokens, in place of a pattern.
"""

import argparse
import json
import random
import sys
import tempfile
from functools import cache
from itertools import islice
from pathlib import Path

from tokenizers import Tokenizer

from tests.support.billing import KINDS, billed, keep, pieces
from wellworn.history.history import History
from wellworn.recording.savings import savings
from wellworn.settings import load_settings
from wellworn.store.database import Store

TOLERANCE = 0.15
SERVED = {
    "tool calls": lambda number, at, turn: bool(turn.calls),
    "one turn in three": lambda number, at, turn: random.Random(f"{number} {at}").random() < 1 / 3,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--tokenizer", metavar="FILE")
    options = parser.parse_args()
    tokenize = cache(Tokenizer.from_file(options.tokenizer).encode) if options.tokenizer else pieces
    ratios = []
    for file in options.files:
        with tempfile.TemporaryDirectory() as folder, Store.open(load_settings(folder)) as store:
            History(store).import_files([file])
            conversations = [one for _, one in islice(History(store).conversations(), options.conversations)]
        for kind in KINDS:
            row = {}
            for name, is_served in SERVED.items():
                without, beside, lines = billed(kind, conversations, is_served, tokenize)
                with tempfile.TemporaryDirectory() as folder, Store.open(load_settings(folder)) as store:
                    keep(store, lines)
                    row[name] = round(savings(store).dollars_saved / (without - beside), 3)
            print(json.dumps({"file": str(file), "cache": kind, "reported / real": row}), flush=True)
            ratios += row.values()
    print(json.dumps({"least": min(ratios), "most": max(ratios)}))
    sys.exit(any(abs(ratio - 1) > TOLERANCE for ratio in ratios))


if __name__ == "__main__":
    main()
