"""How long routines go on serving the old behaviour after the agent has changed: `python -m benchmarks.drift`.

Routines are learned from the demo's scripted agent, writes included. Customers then talk to it through a wrapped
OpenAI client with the default settings. After a while the script changes, and nobody tells Wellworn.
"""

import argparse
import logging
import shutil
import statistics
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import wellworn
from tests.support.loop import Desk, calling
from wellworn.demo import agent
from wellworn.demo.agent import scripted_turn
from wellworn.demo.business import INSTRUCTIONS, TOOLS, ToolLibrary
from wellworn.demo.customers import MOST_CUSTOMERS, customers
from wellworn.demo.dialogue import converse, history
from wellworn.history.history import History
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, Message, System
from wellworn.providers.chat_messages import read_messages, write_message, write_tool
from wellworn.proving.pipeline import Pipeline
from wellworn.settings import load_settings
from wellworn.store.database import Store

LEARNED_FROM = 150


@dataclass(frozen=True)
class Change:
    applies: Callable[[Assistant], bool]
    """Whether this turn of the old script is one that changes."""
    instead: Callable[[Assistant], Assistant] = lambda turn: turn
    prompt: str = INSTRUCTIONS


def calls(tool: str) -> Callable[[Assistant], bool]:
    return lambda turn: any(call.name == tool for call in turn.calls)


CHANGES = {
    "nothing": Change(lambda turn: False),
    "a reply": Change(
        lambda turn: turn.text in agent.ASK_EMAIL,
        lambda turn: Assistant("Accounts are closed for stocktaking this week. Come back on Monday, goodbye."),
    ),
    "a read": Change(calls("list_loans"), lambda turn: Assistant("Loans are only discussed in person now.")),
    "a write": Change(calls("renew_loan"), lambda turn: calling("report_damage", **turn.calls[0].arguments, note="-")),
    "the prompt": Change(lambda turn: True, prompt=f"{INSTRUCTIONS} Answer in French."),
}


def trial(home: Path, change: Change, seed: int, most: int) -> tuple[int, int, int, bool]:
    """Since the change: the stale turns served, all turns, the conversations, and whether a routine has stopped."""
    people = customers(MOST_CUSTOMERS, seed)[LEARNED_FROM:]
    business, tools = ToolLibrary(one.member for one in people), list(map(write_tool, TOOLS))
    warm_up, changed, stale, turns = 10 + 7 * seed % 40, False, 0, 0

    def script(messages: Sequence[Message]) -> Assistant:
        turn = scripted_turn(messages)
        return change.instead(turn) if changed and change.applies(turn) else turn

    def model(messages: Sequence[Message]) -> Assistant:
        nonlocal stale, turns
        sent = [System(change.prompt), *messages[1:]] if changed else messages
        turn, label = desk.turn(list(map(write_message, sent)), tools)
        turns += changed
        stale += changed and label.startswith("served") and change.applies(scripted_turn(messages))
        (answer,) = read_messages([turn])
        assert isinstance(answer, Assistant)
        return answer

    with closing(Desk(home)) as desk, Store.open(load_settings(home)) as store:
        desk.model = script
        for number, customer in enumerate(people[: warm_up + most]):
            changed = number >= warm_up
            with wellworn.conversation(user=customer.member.member_id) as block:
                with suppress(wellworn.WellwornError):  # A scripted customer may not take no for an answer.
                    converse(customer, business, model)
                block.outcome(success=True)
            desk.settle()
            if Library(store).lapses():
                return stale, turns, number + 1 - warm_up, True
    return stale, turns, most, False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--conversations", type=int, default=200, help="how many to wait for a suspension")
    options = parser.parse_args()
    logging.getLogger("wellworn").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        learned = Path(folder).resolve() / "learned"
        with Store.open(load_settings(learned)) as store:
            History(store).add(history(LEARNED_FROM))
            Pipeline(store, allow_writes=True).learn()
        print("Median (lowest to highest) from the change to the first suspension")
        for name, change in CHANGES.items():
            runs = [
                trial(
                    shutil.copytree(learned, learned.with_name(f"{name} {seed}")), change, seed, options.conversations
                )
                for seed in range(options.seeds)
            ]
            *columns, stopped = zip(*runs, strict=True)
            stale, turns, talks = (f"{statistics.median(one):g} ({min(one)} to {max(one)})" for one in columns)
            figures = f"stale turns {stale}; turns {turns}; conversations {talks}"
            print(f"{name}: stopped in {sum(stopped)} of {len(runs)}; {figures}", flush=True)


if __name__ == "__main__":
    main()
