"""Learn three chores from five occasions each, and run the routines on three more.

    python -m benchmarks.chores [--keep FOLDER]

A model wrote the requests and calls in `plays`. Each call is really made, in a scratch repository with a remote. On a
later occasion the routine runs in a copy of that, with the inputs in `inputs.yaml`, and the two ends are compared.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import yaml

import wellworn
from benchmarks.chores.playing import GIT, act, make_project, play_occasion, shell
from wellworn.cli import main as command

LEARNED_FROM = 5
_HERE = Path(__file__).parent
_REFS = "git for-each-ref --format='%(refname) %(tree) %(*tree) %(subject)'"


def state_of(project: Path) -> dict[str, object]:
    """Every file, and each ref here and on the remote with its files, its message and its number of commits."""
    files = {
        str(path.relative_to(project)): path.read_bytes()
        for path in project.rglob("*")
        if path.is_file() and ".git" not in path.parts
    }
    here = shell(f"{_REFS}; git rev-list --count --all; git branch --show-current", project)[1]
    return {"files": files, "refs": here, "remote": shell(_REFS, project.parent / "remote.git")[1]}


def tried(occasion: dict[str, Any], call: dict[str, Any], project: Path, home: Path) -> tuple[str, int]:
    """How the routine ends, and the tool calls that the agent needs with it."""
    with wellworn.Wellworn(home) as ww:
        receipt, calls = ww.run(call["routine"], call["inputs"], project=project), 1
        if receipt.status != "done" and (mends := [one for one in occasion["turns"] if one.get("mends")]):
            for turn in mends:
                act(turn, project)
            receipt, calls = ww.runs.resume(receipt.id), calls + call["calls_to_mend"] + 1
    return receipt.status, calls


def run(folder: Path) -> list[tuple[str, int, int, str]]:
    """For each later occasion: its name, the tool calls before and after, and the outcome."""
    plays = {file.stem: yaml.safe_load(file.read_text()) for file in sorted((_HERE / "plays").glob("*.yaml"))}
    calls, home = yaml.safe_load((_HERE / "inputs.yaml").read_text()), folder / "home"
    projects = {name: make_project(play, folder / name) for name, play in plays.items()}
    for name, play in plays.items():
        for number, occasion in enumerate(play["occasions"][:LEARNED_FROM], 1):
            shell(occasion.get("before", "true"), projects[name], check=True)
            play_occasion(occasion, projects[name], folder / "logs" / f"{name}-{number}.jsonl")
    _wellworn("learn", str(folder / "logs"), "--home", str(home))
    rows = []
    for name, play in plays.items():
        _wellworn("routines", "promote", calls[name][0]["routine"], "--home", str(home))
        for number, (occasion, call) in enumerate(zip(play["occasions"][LEARNED_FROM:], calls[name], strict=True), 6):
            shell(occasion.get("before", "true"), project := projects[name], check=True)
            twin = shutil.copytree(project.parent, folder / f"{name}-{number}") / "project"
            start = state_of(twin)
            play_occasion(occasion, project, folder / "later" / f"{name}-{number}.jsonl")
            status, after = tried(occasion, call, twin, home)
            end, same = state_of(twin), state_of(twin) == state_of(project)
            if status == "done":
                outcome = "same end" if same else "WRONG"
            elif same or end == start:
                outcome = "stopped, same end" if same else "stopped, changed nothing"
            else:
                outcome = "stopped, published nothing" if end["remote"] == start["remote"] else "WRONG"
            before = sum({"user", "say"}.isdisjoint(one) for one in occasion["turns"])
            rows.append((f"{name} {number}", before, after + call.get("calls_around", 0), outcome))
    return rows


def _wellworn(*words: str) -> None:
    try:
        command(list(words))
    except SystemExit as end:
        if end.code:
            raise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the repositories and logs")
    keep = parser.parse_args().keep
    os.environ.update(GIT | {"WELLWORN_EMBEDDINGS": "off"})
    with tempfile.TemporaryDirectory() as scratch:
        rows = run((keep or Path(scratch)).resolve())
    print(f"\n{'Occasion':<10}  Before  After  Outcome")
    for name, before, after, outcome in rows:
        print(f"{name:<10}  {before:>6}  {after:>5}  {outcome}")
    before, after = (sum(row[at] for row in rows) for at in (1, 2))
    wrong, turns = sum(row[3] == "WRONG" for row in rows), len(rows)
    print(f"Tool calls: {before} before and {after} after, {1 - after / before:.0%} fewer. Wrong ends: {wrong}.")
    print(f"With each closing reply, model calls: {before + turns} and {after + turns}, ", end="")
    print(f"{1 - (after + turns) / (before + turns):.0%} fewer.")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
