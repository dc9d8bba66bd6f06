import json
import socket
import subprocess
import sys
import time

import pytest

from wellworn.errors import RoutineError, RunError
from wellworn.runs.toolbox import ToolBox
from wellworn.runs.tools import CallError, NotCalledError, UnknownOutcomeError

PYTHON = json.dumps(sys.executable)
ECHO = "import json, sys; print(json.dumps(sys.argv[1:] + [sys.stdin.read()]))"
SERVER = """
    import os, sys
    from mcp.server.mcpserver import Context, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations

    server = MCPServer("shelves")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def locate(title: str) -> list[str]:
        return [title, os.environ.get("SHELF", "")]

    @server.tool()
    def lend(title: str) -> dict[str, str]:
        if title == "crash":
            os._exit(1)
        if title == "none":
            raise ToolError("it is out")
        return {"lent": title}

    @server.tool()
    def who(context: Context) -> str:
        return context.request_context.request.headers["x-desk"]

    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
"""


@pytest.fixture
def command(write):
    def command(code, *words, more=""):
        write("program.py", code)
        text = f"[commands.do]\nrun = {json.dumps([sys.executable, '-S', 'program.py', *words])}\n{more}"
        return ToolBox(write("tools.toml", text)).local("do").call

    return command


def test_a_value_is_one_argument_whatever_it_holds(command, tmp_path):
    odd = "a b; touch made $(touch made) `x` {n} * \n'"
    more = "stdin = '<{text}>'\narguments.n = {type = 'integer', default = -3}\narguments.many = {type = 'array'}"
    call = command(ECHO, "{text}", "--n={n}", "{n}", "{{x}}", "--", "{many}", more=more)
    assert call({"text": odd, "many": ["-a", 2]}, 60) == [odd, "--n=-3", "-3", "{x}", "--", "-a", "2", f"<{odd}>"]
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"text": "--force"}, "taken for an option"), ({"text": "a\0"}, "null byte"), ({"text": [1]}, "do not fit")],
)
def test_a_value_that_would_be_more_than_that_is_refused(command, arguments, message):
    with pytest.raises(NotCalledError, match=message):
        command(ECHO, "{text}")(arguments, 60)


def test_an_exit_status_is_a_failure_and_a_timeout_is_a_doubt(command):
    with pytest.raises(CallError, match=r"^exit status 1: out of paper$"):
        command("raise SystemExit('out of paper')")({}, 60)
    with pytest.raises(UnknownOutcomeError, match="within"):
        command("import time; time.sleep(600)")({}, 0.1)


def test_every_run_has_the_tools_of_the_home(runs, routine, home):
    (home / "tools.toml").write_text(f"[commands.hello]\nrun = [{PYTHON}, '-Sc', 'print(\"007\")']")
    (step,) = runs.start(routine("hello")).steps
    assert (step.result, step.effect) == ("007", "write")


@pytest.mark.slow
def test_the_tools_of_a_server_on_stdio(runs, routine, write, monkeypatch):
    write("server.py", SERVER)
    monkeypatch.setenv("MY_SHELF", "B")
    unused = "[servers.unused]\nrun = ['no-such-program']"
    text = f"{unused}\n[servers.shelves]\nrun = [{PYTHON}, 'server.py']\nenv.SHELF = '${{MY_SHELF}}'"
    with ToolBox(write("tools.toml", text)) as box:
        with pytest.raises(RoutineError, match='Did you mean "title"'):
            runs.start(routine("shelves.lend: {titel: Emma}"), tools=box)
        with pytest.raises(RunError, match='The MCP server "unused" cannot be reached'):
            runs.start(routine("unused.tool"), tools=box)
        file = routine(
            "shelves.locate: {title: Emma}",
            "call: {tool: shelves.lend, arguments: {title: none}, on_error: []}",
            "shelves.lend: {title: crash}",
            "shelves.lend: {title: Emma}",
        )
        receipt = runs.start(file, tools=box)
        assert receipt.status == "needs_attention"
        found, refused, _, lent = runs.settle(receipt.id, "done", tools=box).steps
    assert (found.result, found.effect, lent.result, lent.effect) == (["Emma", "B"], "read", {"lent": "Emma"}, "write")
    assert (refused.status, "it is out" in refused.result) == ("failed", True)


@pytest.mark.slow
def test_the_tools_of_a_server_over_http(runs, routine, write):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    tools = write("tools.toml", f"[servers.s]\nurl = 'http://127.0.0.1:{port}/mcp'\nprefix = ''\nheaders.X-Desk = '4'")
    with subprocess.Popen([sys.executable, write("server.py", SERVER), str(port)]) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            assert runs.start(routine("who"), tools=tools).steps[0].result == "4"
        finally:
            server.kill()
