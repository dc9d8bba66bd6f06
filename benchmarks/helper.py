"""What a helper model adds on one corpus, by the referee. docs/benchmarks.md has the method and the figures.

python -m benchmarks.helper --shared ../shared bank --model NAME --base-url URL
python -m benchmarks.helper --shared ../shared retail-gemini --answers benchmarks/helper_answers.json
"""

import argparse
import hashlib
import json
import random
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.savings.product import learned, measure_whole, scored
from benchmarks.savings.scoring import Corpus, Json


def prompt_hash(messages: list[Json]) -> str:
    return hashlib.sha256("\n\n".join(one["content"] for one in messages).encode()).hexdigest()[:16]


class Replaying(ThreadingHTTPServer):
    """An OpenAI-compatible server of stored answers. To any other prompt it gives one outside the choices."""

    def __init__(self, answers: dict[str, str]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers = answers
        self.asked: list[list[Json]] = []

    def unanswered(self) -> dict[str, list[Json]]:
        return {key: one for one in self.asked if (key := prompt_hash(one)) not in self.answers}


class _Handler(BaseHTTPRequestHandler):
    server: Replaying

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        self.server.asked.append(messages)
        message = {"role": "assistant", "content": self.server.answers.get(prompt_hash(messages), "No stored answer.")}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def home_with(model: str, base_url: str, in_flight: int) -> Iterator[Path]:
    """The time limit is lifted, so that a busy machine does not change the figures."""
    with tempfile.TemporaryDirectory() as folder:
        (home := Path(folder) / "home").mkdir()
        keys = {"model": model, "base_url": base_url, "seconds": 60, "in_flight": in_flight}
        lines = (f"{key} = {json.dumps(value)}" for key, value in keys.items())
        (home / "wellworn.toml").write_text("\n".join(["[helper]", *lines]))
        yield home


def with_server(corpus: Corpus, model: str, base_url: str) -> Json:
    with home_with(model, base_url, in_flight=1) as home:
        proof = learned(home, corpus.learn)
        return scored(corpus, home, proof) | {"proof": proof.notes[-1]}


def with_answers(corpus: Corpus, answers: Path, unanswered: Path | None) -> Json:
    with Replaying(json.loads(answers.read_text())) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with home_with("stored-answers", f"http://127.0.0.1:{server.server_port}/v1", in_flight=4) as home:
            proof = learned(home, corpus.learn)
            in_proof = len(server.asked)
            report = scored(corpus, home, proof)
        server.shutdown()
    if unanswered:
        unanswered.write_text(json.dumps(server.unanswered(), indent=1))
    sizes = [len(json.dumps(one)) for one in server.asked]
    return report | {
        "proof": proof.notes[-1],
        "questions in the proof": in_proof,
        "questions in serving": len(sizes) - in_proof,
        "questions without a stored answer": len(server.unanswered()),
        "helper's prompts in serving, % of the prompt saved": round(
            100 * sum(sizes[in_proof:]) / report["prompt characters saved"], 1
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--shared", type=Path, required=True, help="the folder with the corpora and the referee")
    helper = parser.add_mutually_exclusive_group()
    helper.add_argument("--base-url", help="of an OpenAI-compatible server. With neither option, no helper is set")
    helper.add_argument("--answers", type=Path, help="answers by the hash of their prompt, to replay")
    parser.add_argument("--model", default="helper")
    parser.add_argument("--unanswered", type=Path, help="where to write the prompts that --answers lacks")
    parser.add_argument("--history", type=int, help="learn from only so many conversations, drawn at random")
    options = parser.parse_args()
    corpus = Corpus(options.shared, options.corpus)
    if options.history:
        corpus.learn = random.Random(0).sample(corpus.learn, options.history)
    if options.answers:
        report = with_answers(corpus, options.answers, options.unanswered)
    else:
        report = with_server(corpus, options.model, options.base_url) if options.base_url else measure_whole(corpus)
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
