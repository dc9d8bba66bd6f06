"""Writes `f73a8f2/`. It runs only on that commit's code, so it may use the private modules and the tests there.

    mkdir /tmp/f73a8f2 && git archive f73a8f2 | tar -x -C /tmp/f73a8f2
    source .ci/setup/postgres.sh
    PYTHONPATH=/tmp/f73a8f2/src:/tmp/f73a8f2:$PWD uv run python tests/release/make.py

It needs the `sqlite3` program. Run it to pin more of that release, never to make a failing test pass.
"""

# Ruff sorts by the modules of the working tree, which need not have these.
# ruff: noqa: I001

import asyncio
import gzip
import io
import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import time
from contextlib import chdir, closing, redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from langgraph.graph import START, MessagesState, StateGraph
from typer.main import get_command

import wellworn
from tests.learning import test_recaps
from tests.release import surface
from tests.release.home import FIXTURE, ask, served, serving, unpack
from tests.runs import test_procedures
from tests.support import histories, marina
from tests.support.databases import Schemas
from wellworn.cli import app, main
from wellworn.conversation.model import Assistant, Conversation, Tool, User
from wellworn.demo import dialogue
from wellworn.history.records import record_of
from wellworn.integrations.langgraph import WellwornSaver, WellwornStore
from wellworn.integrations.openai_agents import WellwornSession
from wellworn.serving.loop import shared_loop
from wellworn.server.app import create_app
from wellworn.server.routing import Upstreams

SETTINGS = "spot_check_share = 0\nrelearn_seconds = 0\nupkeep_seconds = 0\n"

TOOLS = """\
import wellworn


@wellworn.tool(effect="read")
def get_loan(id: str) -> dict:
    return {"title": "Emma", "due": "2031-05-06"}


@wellworn.tool(effect="write")
def renew(id: str) -> dict:
    return {"due": "2031-05-20"}


@wellworn.tool(effect="read")
def choose(among: list[str] | None = None, question: str = "", shelf: str = "") -> str:
    return among[-1] if among else "nothing"


@wellworn.tool(effect="read")
def collect(pattern: str = "", question: str = "", among: list[str] | None = None, parcel: str = "") -> str:
    return f"collected {pattern or parcel}"
"""

RENEW = """\
routine: renew_loan
inputs:
  loan_id: string
steps:
  - get_loan:
      id: ${inputs.loan_id}
      output: loan
  - confirm: Shall I renew ${loan.title}?
  - renew:
      id: ${inputs.loan_id}
      output: renewed
  - verify: ${renewed.due} > ${loan.due}
outputs:
  due: ${renewed.due}
"""

WRITTEN = {
    "renew_loan": RENEW,
    "tell_due_date": r"""routine: tell_due_date
when:
  mentions: [due, overdue]
tools: {get_loan: read}
inputs:
  loan_id:
    from: user
    pattern: L\d{4}
steps:
  - get_loan:
      id: ${inputs.loan_id}
      output: loan
  - say: ${loan.title} is due on ${loan.due}.
""",
    "pick_a_book": """\
routine: pick_a_book
when:
  requests: Pick a book for me
tools: {choose: read, collect: read}
steps:
  - choose
  - choose: {shelf: B}
  - choose:
      among: [Emma, Persuasion]
      question: Which book?
      output: book
  - collect: {parcel: P17, output: parcel}
  - collect:
      pattern: ${book}
      question: Where is it?
      output: found
  - collect
  - say: I have ${parcel} and ${found}.
""",
    "pick_later": """\
routine: pick_later
steps:
  - choose:
      among: [north, south]
      output: branch
  - ask_user:
      question: Which title from the ${branch} branch?
      var: title
  - for_each:
      var: copy
      in: [first, second]
      steps:
        - collect:
            pattern: ${copy} ${title}
            among: [north, south]
            output: found
      collect: ${found}
      output: copies
  - choose: {question: Anything else}
outputs:
  copies: ${copies}
""",
}

SKILL = """\
---
name: damaged-tools
description: What to ask when a member reports that a borrowed tool is damaged.
---
Ask whether anyone was hurt, before anything else.
"""

CONFIRMED = ("cancel_booking", "renew_loan", "report_damage")

OPENINGS = (
    "I want to cancel my bookings.",
    "Could you extend my loans?",
    "What are your opening hours on public holidays?",
    "Somebody stole my bicycle from your yard yesterday evening.",
    "Do you sell gift vouchers? Write to ana@example.org about prices, sizes and delivery times.",
)
ENDINGS = (
    "Thanks, bye.",
    "Is there a fee to borrow?",
    "Can my daughter come along next time?",
    "My invoice shows the wrong address.",
)

DOCUMENTED = {
    "wellworn": " ".join(wellworn.__all__),
    "wellworn.integrations.langgraph": "WellwornSaver WellwornStore",
    "wellworn.integrations.openai_agents": "WellwornSession",
    "wellworn.conversation()": "outcome",
    "ww": "catalog close context forget learn memory plans prove routines run runs skills sources threads",
    "ww.catalog": "add browse edit read release write",
    "ww.context()": "items omitted problems text tokens",
    "ww.context().items[0]": "layer origin text tokens",
    "ww.memory()": "approve changes consolidate decline erase forget get history index list look_up pending policy "
    "recall remember rollback search",
    "ww.memory().list()": "facts",
    "ww.memory().list().facts[0]": "status text version",
    "ww.memory().recall()[0]": "fact source text",
    "ww.memory().remember()": "decision fact passages reason status",
    "ww.plans": "add claim done finish get list log new next release renew",
    "ww.plans.next()": "remaining",
    "ww.runs": "answer cancel get list resume settle start",
    "ww.runs.get()": "digest handed_over id inputs outputs reason routine status steps to_json verified version "
    "waiting",
    "ww.runs.get().steps[0]": "arguments attempts by effect idempotency_key kind name place result seconds started "
    "status text",
    "ww.runs.get().waiting": "kind place text",
    "ww.skills": "add deprecate disable enable enabled export files list load note record relevant rollback test "
    "versions",
    "ww.skills.load()": "description instructions name success_rate version",
    "ww.sources": "add_folder add_function",
    "ww.threads()": "append checkpoints compact delete expire fork get list messages pop prune resume save",
    "ww.threads().compact()": "dropped notes original tokens_after tokens_before warning",
    "ww.threads().get()": "message_count messages state",
}


def cli(line):
    with redirect_stdout(out := io.StringIO()):
        try:
            main(shlex.split(line))
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"`wellworn {line}` failed.") from stop
    return out.getvalue()


def read(line):
    text = cli(line)
    return json.loads(text) if "--json" in line else [json.loads(one) for one in text.splitlines()]


def save(name, text):
    data = text.encode()
    (FIXTURE / name).write_bytes(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


def save_lines(name, values):
    save(name, "".join(json.dumps(value) + "\n" for value in values))


def pump_checks(count):
    tools = tuple(Tool(name, parameters={"type": "object"}) for name in ("get_pump", "get_site", "book_visit"))
    for number in range(count):
        test_procedures.service(talk := test_procedures.Talk(number))
        yield Conversation(tuple(talk.messages), tools, group=f"site-{number}")


def desk(wish, *turns):
    schema = {"type": "object", "properties": {key: {} for key in ("among", "parcel", "pattern", "question", "shelf")}}
    tools = (histories.tool("get_loan", "id"), Tool("choose", parameters=schema), Tool("collect", parameters=schema))
    return Conversation((User(wish), *(one for turn in turns for one in turn), Assistant("That is all.")), tools)


def reworded(conversation, at, text):
    """Up to the agent's answer to one of the user's messages, which has other words."""
    messages = conversation.messages
    place = [place for place, one in enumerate(messages) if isinstance(one, User)][at]
    return replace(conversation, messages=(*messages[:place], User(text), Assistant("Let me see.")))


def conversations():
    """For each agent, those that it learns from and those of newcomers."""
    called, loan = histories.called, {"title": "Emma", "due": "2031-05-06"}
    library, errands = dialogue.history(116), marina.errands(17)
    near_misses = [
        Conversation((errands[0].messages[0], User(wish), Assistant("Let me see.")), marina.TOOLS)
        for wish in ("Don't scrap all launches of Auk", "Tell everyone 'cast off'", "What does a berth cost?")
    ]
    written = [
        desk("When is L0042 due?", called("get_loan", loan, id="L0042")),
        desk("Is L0077 overdue, by any chance?", called("get_loan", loan, id="L0077")),
        desk("Who wrote L0042?"),
        desk(
            "Pick a book for me",
            called("choose", "nothing"),
            called("choose", "nothing", shelf="B"),
            called("choose", "Persuasion", among=["Emma", "Persuasion"], question="Which book?"),
            called("collect", "parcel P17", parcel="P17"),
            called("collect", "one copy", pattern="Persuasion", question="Where is it?"),
            called("collect", "nothing more"),
        ),
    ]
    rare = [[one for one in library if words in str(one.messages)][-1] for words in ("report_damage", "Error")]
    visit = histories.visit(107)
    # Guards decide whether these are served.
    doubtful = [reworded(one, 0, text) for one in (visit, library[100]) for text in OPENINGS]
    doubtful += [reworded(one, -1, text) for one in (visit, library[100]) for text in ENDINGS]
    of_studio = [one for one in doubtful if one.tools == visit.tools]
    of_library = [one for one in doubtful if one.tools != visit.tools]
    pumps = [replace(one, success=True) for one in pump_checks(42)]
    lessons = [test_recaps.visit(number) for number in range(58)]
    return {
        "default": (histories.visits(26), histories.visits(6, start=100) + of_studio),
        "library": (library[:100], library[100:] + rare + of_library),
        "marina": (errands[:84], errands[84:] + near_misses),
        "school": (lessons[:50], lessons[50:]),
        "pumps": (pumps[:40], pumps[40:]),
        "desk": ([], written),
    }


def play(client, agent, conversation):
    """Each model call of the conversation, with what was served. A served call keeps its id, which marks it."""
    record = record_of(conversation).to_json()
    messages = record["messages"]

    def turn(before):
        request = json.loads(json.dumps({"model": "scripted", "messages": before, "tools": record["tools"]}))
        response = ask(client, agent, request)
        return {"agent": agent, "request": request, "served": served(response)}, response

    for at, message in enumerate(messages):
        if message["role"] != "assistant":
            continue
        calls = message.get("tool_calls") or []
        made = [[call["function"]["name"], json.loads(call["function"]["arguments"])] for call in calls]
        if made and made[0][0] in CONFIRMED and messages[at - 1]["role"] == "user":
            for answer in ("No.", "Yes, please."):
                yield turn([*messages[: at - 1], {"role": "user", "content": answer}])[0]
            messages[at - 1]["content"] = "Yes."
        played, response = turn(messages[:at])
        yield played
        if made and played["served"] and played["served"]["calls"] == made:
            given = response.json()["choices"][0]["message"]["tool_calls"]
            for call, result, new in zip(calls, messages[at + 1 :], given, strict=False):
                call["id"] = result["tool_call_id"] = new["id"]


def fill_library(home, agents):
    for agent, (history, _) in agents.items():
        if history:
            cli(f"learn {histories.write_history(Path('history.jsonl'), history)} --agent {agent} --allow-writes")
    cli("routines promote tell_about_borrowing_renewing_members --agent library --reason 'It is true.'")
    cli("routines suspend close_conversation_2 --agent library --reason 'It is curt.'")
    (home / "tools.py").write_text(TOOLS)
    (home / "tools.toml").write_text('python = ["tools.py"]\n')
    for name, text in [("renew_loan", RENEW.replace("Shall I renew", "Renew")), *WRITTEN.items()]:
        Path(f"{name}.yaml").write_text(text)
        cli(f"routines add {name}.yaml --agent desk")
        cli(f"routines promote {name} --agent desk")
    cli("run renew_loan --agent desk --id done --input loan_id=L0041 --answer confirm=yes --user u1")
    cli("run renew_loan --agent desk --id waiting --input loan_id=L0042 --user u1")
    cli("run pick_later --agent desk --id picking")


def fill_memory(ww):
    memory, threads = ww.memory(user="u1"), ww.threads(user="u1")
    memory.remember("My name is Ana", source="intake form")
    memory.remember("My name is Bea", conversation="c2", evidence="Call me Bea.")
    memory.remember("Has asthma, and needs a mask with any sander.")
    ww.memory().remember("The workshop does not lend chainsaws to members under 18.", scope="workspace")
    memory.index([{"source": "c7:1", "speaker": "Bea", "text": "I repainted the boat.", "time": "2026-03-02T10:00"}])

    request = {"role": "user", "content": "Move the invoices to the new schema. Never touch the ledger."}
    threads.save("migration", [request], state={"status": "planning"})
    for number in range(20):
        threads.append("migration", [{"role": "assistant", "content": f"Copied batch {number} of the invoices."}])
    threads.fork("migration", "second-try", checkpoint=2)
    threads.compact("migration", budget=200)

    builder = StateGraph(MessagesState).add_node("reply", lambda _: {"messages": [("ai", "Hello, Bea.")]})
    graph = builder.add_edge(START, "reply").compile(checkpointer=WellwornSaver(ww, user="u1"))
    graph.invoke({"messages": [("user", "Hello")]}, {"configurable": {"thread_id": "graph"}})
    WellwornStore(ww).put(("users", "u1"), "drink", {"text": "Likes green tea"})
    asyncio.run(WellwornSession("session", ww, user="u1").add_items([{"role": "user", "content": "Hello"}]))

    Path("damaged-tools").mkdir()
    Path("damaged-tools/checklist.txt").write_text("Blade, cord, guard.\n")
    for text, outcomes in ((SKILL, (True, False)), (f"{SKILL}Say that there is no charge.\n", (True,))):
        Path("damaged-tools/SKILL.md").write_text(text)
        ww.skills.add("damaged-tools")
        for success in outcomes:
            ww.skills.record("damaged-tools", success=success)

    steps = ["Count the tools", {"text": "Order replacements", "after": [1]}]
    ww.plans.new("stocktake", "Know what the library owns.", steps)
    evidence = {"what": "214 tools", "where": "the stock sheet", "how": "scanned each tag", "verified": "counted twice"}
    ww.plans.done("stocktake", 1, receipt="done", **evidence)
    ww.plans.claim("stocktake", 2, by="ben", lease=1)
    ww.plans.log("stocktake", "Two saws are missing.")
    ww.catalog.file_gap("Reserve a tool that is out on loan")
    time.sleep(2)  # so that the lease has run out, as it will have for the tests


def make_tokens():
    options = {"ana": "--role admin", "helpdesk": "", "former": "", "tenant": "--workspace other"}
    printed = {name: cli(f"tokens create {name} {more}") for name, more in options.items()}
    cli("tokens revoke former")
    digits = {name: re.search(r"wwt_(\w{48})", text)[1] for name, text in printed.items()}
    save("tokens.json", json.dumps(digits, indent=2) + "\n")


def readings(agents):
    """What each command that reads prints, by its line."""
    lines = ["tokens list", "plan list", "plan show stocktake", "plan log stocktake", "catalog gaps", "memory review"]
    lines += ["trail --limit 20 --agent library", "runs list --agent desk", "threads list --user u1 --agent desk"]
    lines += [f"runs show {run} --agent desk" for run in ("done", "waiting", "picking")]
    lines += [
        "memory list",
        "memory history --user u1 --agent desk",
        *(f"memory show {fact}" for fact in (1, 2, 3, 4)),
        *(f"threads show {one} --user u1 --agent desk" for one in ("migration", "second-try", "graph", "session")),
        "threads show migration --checkpoint 21 --user u1 --agent desk",
        "threads checkpoints migration --user u1 --agent desk",
        "skills show damaged-tools --agent desk",
        "skills show damaged-tools --version 1 --agent desk",
    ]
    for agent in agents:
        lines += [listing := f"routines list --agent {agent}", f"skills list --agent {agent}"]
        lines += [f"routines show {one['name']} --agent {agent}" for one in read(f"{listing} --json")]
    lines = [*(f"{line} --json" for line in lines), *(f"export --agent {agent}" for agent in agents)]
    return {line: without_places(read(line)) for line in lines}


def without_places(value):
    """A path that is worked out from the current folder is no part of what was stored."""
    if isinstance(value, dict):
        here = str(Path.cwd())
        return {key: without_places(one) for key, one in value.items() if not str(one).startswith(here)}
    return [without_places(one) for one in value] if isinstance(value, list) else value


def search(home):
    """The index is built on first use, and a home that was used has one."""
    with wellworn.Wellworn(home, agent="desk") as ww:
        assert ww.memory(user="u1").search("boat")


def dump_sqlite(file):
    with closing(sqlite3.connect(file)) as connection:
        kept = ("auto_vacuum", "journal_mode")
        pragmas = [f"PRAGMA {name} = {connection.execute(f'PRAGMA {name}').fetchone()[0]};" for name in kept]
    return "\n".join([*pragmas, subprocess.check_output(["sqlite3", file, ".dump"], text=True)])


def dump_postgres(url):
    """Without the name of its schema, so that it loads into any."""
    schema = re.search(r"test_\w+", url)[0]
    program = Path(os.environ["WELLWORN_TEST_POSTGRES_BIN"]) / "pg_dump"
    options = ["--schema", schema, "--no-owner", "--no-privileges", "--rows-per-insert=100"]
    text = subprocess.check_output([program, *options, os.environ["WELLWORN_TEST_POSTGRES"]], text=True)
    text = re.sub(r"(?m)^(--|\\(un)?restrict |SET |SELECT pg_catalog.set_config|CREATE SCHEMA ).*\n", "", text)
    return text.replace(f"{schema}.", "").lstrip()


def command_lines(command, words="wellworn"):
    options = [one for one in command.params if one.param_type_name == "option"]
    flags = [flag + ("" if one.is_flag else "=") for one in options for flag in (*one.opts, *one.secondary_opts)]
    yield " ".join([words, *sorted(flags)])
    for word, child in getattr(command, "commands", {}).items():
        yield from command_lines(child, f"{words} {word}")


def pin_surface(home, client):
    save("commands.txt", "".join(f"{line}\n" for line in command_lines(get_command(app))))
    with closing(shared_loop(home)) as loop:
        routes = create_app(loop, Upstreams()).pages.routes
    lines = [f"{method} {one.path}\n" for one in routes for method in (one.methods or {"POST"}) - {"HEAD"}]
    save("routes.txt", "".join(lines))
    with wellworn.Wellworn(home, agent="desk") as ww:
        names = {
            place: {name: surface.signature(getattr(holder, name)) for name in DOCUMENTED[place].split()}
            for place, holder in surface.holders(ww).items()
        }
    save("names.json", json.dumps(names, indent=2) + "\n")
    tools = [
        {
            "tool": name,
            "required": schema.get("required", []),
            "parameters": {
                key: {word: one[word] for word in ("type", "enum") if word in one}
                for key, one in schema["properties"].items()
            },
        }
        for name, schema in surface.mcp_tools(client).items()
    ]
    save_lines("mcp.jsonl", tools)


def make(home, url, agents):
    home.mkdir()
    (home / "wellworn.toml").write_text(SETTINGS)
    fill_library(home, agents)
    with wellworn.Wellworn(home, agent="desk") as ww:
        fill_memory(ww)
    make_tokens()
    with serving(home) as client:  # so that the history has recorded traffic too
        list(play(client, "library", agents["library"][1][0]))
    search(home)
    save("sqlite.sql.gz", dump_sqlite(home / "wellworn.db"))
    cli(f"store copy --to {shlex.quote(url)}")
    with patch.dict(os.environ, WELLWORN_DATABASE_URL=url):
        search(home)
    save("postgres.sql.gz", dump_postgres(url).replace(str(home.parent), "/srv/project"))  # in the copy's audit entry
    left_out = shutil.ignore_patterns("wellworn.db*", "__pycache__", ".*")
    for folder in ("home", "plans"):
        shutil.copytree(folder, FIXTURE / "project" / folder, ignore=left_out)
    save_lines("readings.jsonl.gz", ({"command": line, "output": one} for line, one in readings(agents).items()))


def record_turns(home, agents):
    with serving(home) as client:
        played = (play(client, agent, one) for agent, (_, newcomers) in agents.items() for one in newcomers)
        save_lines("turns.jsonl.gz", [turn for turns in played for turn in turns])
        pin_surface(home, client)


if __name__ == "__main__":
    if Path(wellworn.__file__).is_relative_to(Path(__file__).parents[2]):
        raise SystemExit("This would pin the working tree. Put f73a8f2 first on PYTHONPATH, as the docstring shows.")
    shutil.rmtree(FIXTURE, ignore_errors=True)
    FIXTURE.mkdir()
    os.environ.pop("WELLWORN_DATABASE_URL", None)
    os.environ.update(WELLWORN_HOME="home", WELLWORN_EMBEDDINGS="off", LOGNAME="dana")
    with (
        closing(Schemas(os.environ["WELLWORN_TEST_POSTGRES"])) as schemas,
        schemas.fresh() as url,
        TemporaryDirectory() as first,
        TemporaryDirectory() as second,
    ):
        with chdir(first):
            make(Path(first) / "home", url, agents := conversations())
        with chdir(second):
            record_turns(unpack(Path(second)), agents)
