"""Whatever one workspace calls, with whichever of another's names, it neither sees nor changes the other's data."""

import random

import pytest
from mcp import MCPError, types
from sqlalchemy import select

from tests.catalog.site import PAGE, Site
from tests.mcp_server.clients import connected, served
from tests.mcp_server.test_memory import EVIDENCE
from tests.mcp_server.test_routines import live
from tests.support import boats
from wellworn.access.tokens import AccessTokens
from wellworn.catalog.catalog import Catalog
from wellworn.catalog.tree import version_of
from wellworn.history.history import History
from wellworn.mcp.server import TOOLS
from wellworn.memory.sources import Sources
from wellworn.skills.skills import Skills
from wellworn.store.tables import metadata

SECRET = "quokka"
CONTENT = f"<title>Otters</title> {SECRET}".encode()
SKILL = "---\nname: maps\ndescription: Fold maps{0}.\n---\nFold it{0}.\n"
PLAN, THREAD, USER = {"name": "trip"}, {"thread": "t", "user": "u1"}, {"user": "u1"}

# In this order each succeeds for the owner, and each read gives the secret away.
CALLS = {
    ("routine_read", "find"): {},
    ("routine_read", "runs"): {},
    ("routine_read", "receipt"): {"run": "r1"},
    ("catalog_browse", None): {"id": "zoo/www/main"},
    ("catalog_read", None): {"id": PAGE},
    ("plan_read", "list"): {},
    ("plan_read", "next"): PLAN,
    ("plan_read", "show"): PLAN,
    ("memory_read", "recall"): {"query": "maps", **USER},
    ("memory_read", "list"): USER,
    ("memory_read", "history"): {"fact": 1, **USER},
    ("memory_read", "look_up"): {"query": "pool"},
    ("memory_read", "sources"): {},
    ("memory_read", "search"): {"query": "sailing", **USER},
    ("context", None): {"query": "maps pool", **THREAD},
    ("thread_read", "list"): USER,
    ("thread_read", "checkpoints"): THREAD,
    ("thread_read", "get"): THREAD,
    ("skill_read", "find"): {},
    ("skill_read", "load"): {"name": "maps"},
    ("routine_run", "start"): {"name": "ask", "run": "r2"},
    ("routine_run", "resume"): {"run": "r1"},
    ("routine_run", "answer"): {"run": "r1", "place": "1", "answer": "Oslo"},
    ("routine_run", "cancel"): {"run": "r2"},
    ("catalog_edit", None): {"id": PAGE, "version": version_of(CONTENT), "old": "Otters", "new": "Seals"},
    ("catalog_write", None): {"id": "zoo/www/main", "name": "copy.html", "copy_of": PAGE},
    ("catalog_make_folder", None): {"id": "zoo/www/main", "name": "news"},
    ("catalog_move", None): {"id": "zoo/www/main/news", "name": "olds"},
    ("catalog_delete", None): {"id": "zoo/www/main/olds"},
    ("catalog_release", None): {"id": "zoo@main"},
    ("catalog_gap", None): {"need": "Crop an image"},
    ("plan_write", "claim"): {**PLAN, "by": "ann"},
    ("plan_write", "renew"): {**PLAN, "step": 1, "by": "ann"},
    ("plan_write", "release"): {**PLAN, "step": 1, "by": "ann"},
    ("plan_write", "log"): {**PLAN, "text": "Half way."},
    ("plan_write", "done"): {**PLAN, "step": 1, "run": "r1", **EVIDENCE},
    ("plan_write", "finish"): PLAN,
    ("plan_write", "new"): {"name": "other", "goal": "Get home", "steps": [{"text": "Drive"}]},
    ("plan_write", "add"): {"name": "other", "text": "Park"},
    ("memory_write", "remember"): {"text": "I prefer large maps", "key": "maps", **USER},
    ("memory_write", "add"): {"messages": [{"role": "user", "content": "I live in Ghent."}], **USER},
    ("memory_write", "rollback"): {"write": 1, **USER},
    ("memory_write", "index"): {"turns": [{"text": "More sailing."}], **USER},
    ("thread_write", "append"): {"state": {"goal": "Rest"}, **THREAD},
    ("thread_write", "fork"): {"new": "copy", **THREAD},
    ("thread_write", "resume"): {"checkpoint": 1, **THREAD},
    ("thread_write", "compact"): {"budget": 500, **THREAD},
    ("thread_write", "delete"): THREAD,
    ("skill_write", "report"): {"name": "maps", "success": False},
    ("skill_write", "propose"): {"text": SKILL.format("")},
}
# These need a history to draft from, and have a test of their own.
DRAFT = {"job": "cancel_hire", "yaml": boats.STRICT}
DRAFTING = {"reference": {}, "evidence": {"job": DRAFT["job"]}, "check": DRAFT, "propose": DRAFT}
ODD = ["", "trip", "maps", "zoo", "r1", "t", "u1", "../../../plans/trip", "%", "\0", 1, -1, 2**70, True, [], {}]


def furnish(store, agent, site):
    site.put("www/main/index.html", CONTENT)
    site.put(f"www/main/{SECRET}.md", f"The pool is for the {SECRET}.".encode())
    Catalog(store).add(site.file)
    Catalog(store).close_gap(Catalog(store).file_gap("Crop an image").number, note=SECRET)
    Sources(store).add_folder("handbook", site.folder / "www/main", description=SECRET)
    Skills(store).add_text(SKILL.format(f" like a {SECRET}"))
    live(store, f"routine: ask\ndescription: {SECRET}\nsteps:\n  - ask_user: {{question: {SECRET}, var: a}}")
    agent.routine_run("start", name="ask", run="r1")
    agent.plan_write("new", **PLAN, goal=f"See a {SECRET}", steps=[{"text": "Paint the fence"}])
    agent.memory_write("remember", text=f"I prefer {SECRET} maps", key="maps", **USER)
    agent.memory_write("index", turns=[{"text": f"We went sailing with a {SECRET}."}], **USER)
    agent.thread_write("append", **THREAD, messages=[{"role": "user", "content": SECRET}], label=SECRET)
    agent.thread_write("append", thread=SECRET, state={"a": 1}, **USER)


def holdings(store, *folders):
    tables = (table for table in metadata.tables.values() if "token" not in table.name)  # a token notes its last use
    with store.read() as connection:
        rows = {
            one.name: connection.execute(select(one).where(one.c.workspace == store.workspace)).all() for one in tables
        }
    return rows, {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def attachments(agent):
    reference = types.ResourceTemplateReference(type="ref/resource", uri="wellworn://plans/{name}")
    yield from (str(agent.ask(method)) for method in ("list_prompts", "list_resources"))
    yield str(agent.ask("complete", reference, {"name": "name", "value": "t"})).replace("trip", SECRET)
    for method, name in (("get_prompt", "maps"), ("read_resource", "wellworn://plans/trip")):
        try:
            yield str(agent.ask(method, name))
        except MCPError as error:
            yield str(error)


def test_the_calls_cover_every_action_of_every_tool():
    called = {*CALLS, *(("routine_draft", action) for action in DRAFTING)}
    assert called == {(name, action) for name, tool in TOOLS.items() for action in tool.actions}


def test_one_workspace_never_drafts_from_anothers_history(store, caller):
    History(store, "default").add(boats.visits())
    ours, theirs = (
        {"X-Wellworn-Token": AccessTokens(one).create("bot", "admin")[1]} for one in (store, store.of("south"))
    )
    with served(caller) as url, connected(url, ours) as owner, connected(url, theirs) as other:

        def answered(agent):
            return [one for one, given in DRAFTING.items() if not agent.call("routine_draft", one, **given).is_error]

        before = holdings(store)
        assert (answered(other), holdings(store)) == (["reference"], before)
        assert answered(owner) == list(DRAFTING)


@pytest.mark.parametrize(("owners", "seed"), [("default", 1), ("north", 2)])
@pytest.mark.slow
def test_one_workspace_never_sees_or_changes_anothers_data(store, caller, home, tmp_path, owners, seed):
    owned, chance = store.of(owners), random.Random(seed)
    ours, theirs = (
        {"X-Wellworn-Token": AccessTokens(one).create("bot", "admin")[1]} for one in (owned, store.of("south"))
    )
    with (
        Site(tmp_path / "project") as site,
        served(caller) as url,
        connected(url, ours) as owner,
        connected(url, theirs) as other,
    ):
        furnish(owned, owner, site)
        folders = site.folder, tmp_path / "plans", home / "workspaces" / owners
        before = holdings(owned, *folders)
        assert not any(SECRET in text for text in attachments(other))
        for mangled in (False, True):
            for tool, action in chance.sample(list(CALLS), len(CALLS)):
                arguments = dict(CALLS[tool, action])
                if mangled:
                    arguments[chance.choice(list(TOOLS[tool].actions[action].arguments.model_fields))] = chance.choice(
                        ODD
                    )
                text = other.call(tool, action, **arguments).content[0].text
                assert SECRET not in text, (tool, action, arguments)
                assert "did not expect" not in text, (tool, action, arguments)
        assert holdings(owned, *folders) == before

        assert all(SECRET in text for text in attachments(owner))
        for (tool, action), arguments in CALLS.items():
            result = owner.call(tool, action, **arguments)
            assert not result.is_error, (tool, action, result.structured_content)
            assert SECRET in result.content[0].text or TOOLS[tool].effect != "reads", (tool, action)
