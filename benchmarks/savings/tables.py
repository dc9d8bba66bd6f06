"""The figures as Markdown."""

from collections.abc import Iterator, Mapping, Sequence

from benchmarks.savings.scoring import Json

START, END = "<!-- savings:start -->", "<!-- savings:end -->"
_SAVED = ("Calls saved", "Prompt saved")
_FAULTS = ("Extra reads", "Different replies", "Writes served", "Wrong writes", "Clean")
_JOBS = ("agreed jobs", "dropped jobs", "unwarranted offers", "added turns")


def tables(results: Mapping[str, Json]) -> str:
    wholes = {name: parts["wellworn"] for name, parts in results.items() if "wellworn" in parts}
    found = [
        _table(
            "Wellworn, in percent with 95% intervals. Reads and replies are counted against those that were served, "
            "and writes served against those that were recorded.",
            ("Corpus", "Learn / test", *_SAVED, *_FAULTS, "Live routines"),
            [
                (name, f"{one['history']} / {one['conversations']}", *_scores(one), one["live routines"])
                for name, one in wholes.items()
            ],
        ),
        _table(
            "The jobs that led a conversation. Added turns are the customer's messages in agreed jobs, less those that "
            "the jobs made needless.",
            ("Corpus", *map(str.capitalize, _JOBS)),
            [(name, *(one[count] for count in _JOBS)) for name, one in wholes.items()],
        ),
        _table(
            "What `prove` predicts from the learn file, and what the referee finds in the test file. Savings are in "
            "percent of calls, and errors in percent of served turns, of which a job's questions make one.",
            ("Corpus", "Predicted savings", "Found", "Predicted error", "Predicted bound", "Found", "Served turns"),
            [
                (name, one["predicted saved %"], _ranged(one, "calls saved"), *_errors(one))
                for name, one in wholes.items()
            ],
        ),
        _sizes(results),
        _table(
            "The baselines, scored in the same way.",
            ("Corpus", "Cache", *_SAVED, *_FAULTS),
            [
                (name, _cache_name(kind, one), *_scores(one))
                for name, parts in results.items()
                for kind, one in parts.get("baselines", {}).items()
            ],
        ),
    ]
    return "\n\n".join(filter(None, found))


def _table(caption: str, head: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (head, *rows)]
    return "\n".join([caption, "", lines[0], "|---" * len(head) + "|", *lines[1:]]) if rows else ""


def _ranged(report: Json, measure: str) -> str:
    low, high = report[f"{measure} 95% interval"]
    return f"{report[f'{measure} %']:z.1f} ({low:z.1f} to {high:z.1f})"


def _scores(report: Json) -> Iterator[str]:
    yield _ranged(report, "calls saved")
    yield _ranged(report, "prompt saved")
    for fault, kind in (("extra", "reads"), ("different", "replies")):
        yield f"{report[f'{fault} {kind}']} of {report[f'served {kind}']}"
    yield f"{report['right writes']} of {report['recorded writes']}"
    yield str(report["wrong writes"])
    rare = ("invented figures", "blind offers", "loops", "doubtful writes")
    others = [f"{name}: {report[name]}" for name in rare if report[name]]
    yield ("yes" if report["clean"] else "**no**") + (f" ({', '.join(others)})" if others else "")


def _errors(report: Json) -> Iterator[object]:
    yield report.get("predicted error %", "none served")
    yield report.get("predicted bound %", "none served")
    yield _ranged(report, "faulted") if report["served turns"] else "none served"
    yield report["served turns"]


def _sizes(results: Mapping[str, Json]) -> str:
    curves = {
        name: {one["history"]: one for one in parts["sizes"]} for name, parts in results.items() if "sizes" in parts
    }
    sizes = sorted({size for curve in curves.values() for size in curve})

    def cell(report: Json | None) -> str:
        return "" if report is None else f"{report['calls saved %']:z.1f}{'' if report['clean'] else ' †'}"

    return _table(
        "Calls saved by the number of conversations learned from, in percent. † marks a run that was not clean.",
        ("Corpus", *sizes, "All"),
        [
            (name, *(cell(curve.get(size)) for size in sizes), cell(results[name].get("wellworn")))
            for name, curve in curves.items()
        ],
    )


def _cache_name(kind: str, report: Json) -> str:
    if kind == "exact":
        return "Exact match"
    terms = report["terms"]
    if kind == "usual":
        return f"Similarity at {terms['reads']}"
    served = [f"{name} at {terms[name]}" for name in ("reads", "replies") if terms[name] is not None]
    window = "last message" if terms["window"] == 1 else f"last {terms['window']} messages"
    name, chosen = ("opening turn only", served) if kind == "openings" else ("every turn", [window, *served])
    return f"Similarity, {name}, tuned ({', '.join(chosen) if served else 'no clean threshold saves a call'})"
