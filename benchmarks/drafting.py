"""Draft the airline's cancellation from stored answers, and have the referee score it as if a person had promoted it.

    python -m benchmarks.drafting --shared ../shared

drafting.json holds a capable model's answers in order, each with the hash of the messages that it answered. A local
server replays them. The hash leaves out the language's reference, which is reworded with the manual. If a prompt has
changed, its round still gets the stored answer, and the report counts it under "answers to another prompt".
"""

import argparse
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from wellworn.drafting.prompts import reference

CORPUS, JOB = "airline", "cancel_reservation"
ANSWERS = Path(__file__).with_suffix(".json")
WELLWORN = [sys.executable, "-m", "wellworn"]


class Replaying(HTTPServer):
    def __init__(self, prompts: Path | None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers: dict[str, list[str]] = json.loads(ANSWERS.read_bytes())
        self.prompts, self.stale = prompts, 0

    def answer(self, messages: list[dict[str, str]]) -> str | None:
        texts = [one["content"].replace(reference(), "") for one in messages]
        digest, round_ = hashlib.sha256(json.dumps(texts).encode()).hexdigest(), len(messages) // 2
        if self.prompts:
            (self.prompts / f"{round_ + 1}-{digest}.txt").write_text(texts[-1], encoding="utf-8")
        self.stale += digest not in self.answers
        found = self.answers.get(digest) or next(iter(list(self.answers.values())[round_:]), None)
        return "\n".join(found) if found else None


class Handler(BaseHTTPRequestHandler):
    server: Replaying

    def do_POST(self) -> None:
        text = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"])
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        self.send_response(200 if text else 501)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]} if text else {"error": "no stored answer"}).encode())

    def log_message(self, *_: Any) -> None:
        pass


def wellworn(home: Path, *arguments: object) -> Any:
    command = [*WELLWORN, *map(str, arguments), "--home", str(home), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def refereed(shared: Path, home: Path) -> Any:
    """The referee always learns afresh, so it is given a command whose `learn` copies this home."""
    command = [sys.executable, str(shared / "referee" / "referee.py"), str(shared / "corpora" / CORPUS), "--command"]
    command.append(shlex.join([sys.executable, "-m", "benchmarks.drafting", "--in-place-of", str(home)]))
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return {name: figure for name, figure in report.items() if " ms " not in name and name != "learn s"}


def stand_in(home: str, *arguments: str) -> None:
    if arguments[0] == "learn":
        shutil.copytree(home, os.environ["WELLWORN_HOME"])
    else:
        os.execv(sys.executable, [*WELLWORN, *arguments])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True, help="the folder that holds corpora/ and referee/")
    parser.add_argument("--learned", type=Path, help="a home that has learned the corpus, to copy instead of learning")
    parser.add_argument("--prompts", type=Path, help="write each prompt to this folder, and leave out the referee")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Replaying(options.prompts) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        learned, home = options.learned or Path(folder, "learned"), Path(folder, "drafted")
        if not options.learned:
            wellworn(learned, "learn", options.shared / "corpora" / CORPUS / "learn.jsonl.gz", "--allow-writes")
        shutil.copytree(learned, home)
        url = f"http://127.0.0.1:{server.server_port}/v1"
        drafted = wellworn(home, "routines", "draft", JOB, "--model", "stored", "--base-url", url)
        server.shutdown()
        proofs = {"learned": wellworn(learned, "routines", "show", JOB)["proof"], "drafted": drafted["proof"]}
        for name, proof in proofs.items():
            print(json.dumps({"proof": name, **proof, "disagreements": [it["kind"] for it in proof["disagreements"]]}))
        spent = {name: drafted[name] for name in ("rounds", "tokens_in", "tokens_out")}
        print(json.dumps(spent | {"answers to another prompt": server.stale}), flush=True)
        if options.prompts:
            return
        print(json.dumps({"promoted": None, **refereed(options.shared, home)}), flush=True)
        for name, version in (("learned", 1), ("drafted", drafted["version"])):
            wellworn(home, "routines", "promote", JOB, "--version", version)
            print(json.dumps({"promoted": name, **refereed(options.shared, home)}), flush=True)


if __name__ == "__main__":
    stand_in(*sys.argv[2:]) if sys.argv[1:2] == ["--in-place-of"] else main()
