"""The model calls that are saved in each set-up of docs/frameworks.md: `python -m benchmarks.frameworks [NAME...]`.

Each set-up starts with an empty home and the default settings. It records the demo's customers through the real
package, learns with writes allowed, and then serves newcomers. Vercel's need `source .ci/setup/node.sh`.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.support.framework_set_ups import RAW, SET_UPS, SetUp, day_at_the_desk
from wellworn import Wellworn
from wellworn.demo.business import ToolLibrary
from wellworn.demo.customers import customers
from wellworn.demo.dialogue import converse
from wellworn.messages.model import Assistant

POINTS = 0.03
"""How far a set-up may fall short of the raw SDK."""


def measure(set_up: SetUp, recorded: int, served: int) -> tuple[float, float, bool]:
    """The share saved of all model calls and of those that call tools, and whether the books end the same."""
    people = customers(recorded + served)
    known, newcomers = people[:recorded], people[recorded:]
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        (home / "wellworn.toml").write_text(set_up.settings)
        day_at_the_desk(set_up, home, known)
        with Wellworn(home) as learner:
            learner.learn(allow_writes=True)
        day = day_at_the_desk(set_up, home, newcomers, set_up.later_prompt)
    business = ToolLibrary(customer.member for customer in newcomers)
    plain = [
        one for customer in newcomers for one in converse(customer, business).messages if isinstance(one, Assistant)
    ]
    return 1 - len(day.turns) / len(plain), 1 - _calling(day.turns) / _calling(plain), day.state == business.state()


def _calling(turns: Sequence[Assistant]) -> int:
    return sum(bool(turn.calls) for turn in turns)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Of: {', '.join(SET_UPS)}. By default all.")
    parser.add_argument("--recorded", type=int, default=40, help="Customers to learn from.")
    parser.add_argument("--served", type=int, default=30, help="Customers to serve.")
    options = parser.parse_args()
    if unknown := set(options.names) - set(SET_UPS):
        parser.error(f"there is no set-up {min(unknown)}")
    os.environ.update(WELLWORN_EMBEDDINGS="off", AWS_EC2_METADATA_DISABLED="true")
    os.environ.pop("WELLWORN_DATABASE_URL", None)

    print("| Set-up | Calls saved | Of those that call tools | The same books |\n|---|---|---|---|")
    shares, faults = {}, []
    for name in dict.fromkeys([RAW, *(options.names or SET_UPS)]):
        shares[name], calling, same = measure(SET_UPS[name], options.recorded, options.served)
        print(f"| {name} | {shares[name]:.1%} | {calling:.1%} | {'yes' if same else 'NO'} |", flush=True)
        # Where the output has several fields, every reply is the model's.
        if not same or (shares[name] < shares[RAW] - POINTS and not SET_UPS[name].structured):
            faults.append(name)
    if faults:
        print(f"Short of the raw SDK, or wrong: {', '.join(faults)}", file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
