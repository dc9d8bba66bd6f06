"""Have the referee score Wellworn from outside, and fail if a run is not clean or has fallen by three points.

    python -m benchmarks.floor --shared ../shared

The corpora, and the figures that each is held to, stand in floor.json. Their runs go side by side.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

FALL = 3.0
KEPT = Path(__file__).with_name("floor.json")


def complaints(report: Mapping[str, Any], kept: Mapping[str, float | None]) -> Iterator[str]:
    if not report["clean"]:
        yield "the run is not clean"
    for name, figure in kept.items():
        if figure is None:
            yield f'"{name}" is {report[name]}, and {KEPT.name} has no figure for it yet'
        elif round(figure - report[name], 1) >= FALL:
            yield f'"{name}" has fallen from {figure} to {report[name]}'


def score(shared: Path, corpus: str) -> subprocess.CompletedProcess[str]:
    """With the default settings, whatever the caller's are."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WELLWORN_")}
    environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, str(shared / "referee" / "referee.py"), str(shared / "corpora" / corpus)]
    command += ["--command", shlex.join([sys.executable, "-m", "wellworn"])]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True, help="the folder that holds corpora/ and referee/")
    parser.add_argument("--kept", type=Path, default=KEPT, help="another file than floor.json")
    options = parser.parse_args(arguments)
    kept, faults = json.loads(options.kept.read_bytes()), []
    with ThreadPoolExecutor(2) as pool:
        for corpus, run in zip(kept, pool.map(lambda name: score(options.shared, name), kept), strict=True):
            print(run.stdout, end="", flush=True)
            if run.returncode:
                faults.append(f"{corpus}: the referee failed.\n{run.stderr}")
            else:
                faults += [f"{corpus}: {one}." for one in complaints(json.loads(run.stdout), kept[corpus])]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
