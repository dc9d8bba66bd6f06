"""A coding agent's calls as what they did in its project. A shell tool is many tools."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from wellworn.language.english import word_set
from wellworn.learning.chores import git
from wellworn.learning.chores.codex_scripts import NO_STATUS, UNREAD, script_of
from wellworn.learning.chores.file_changes import Change, Extent, Files, patched
from wellworn.learning.chores.programs import CommandKind, bare, kind_of_command
from wellworn.learning.chores.shell import SCRIPT, Command, Words, commands_in
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, Conversation, Json, JsonObject, Result, System, Tool

_SHELLS = word_set("bash exec_command local_shell run_shell_command shell shell_command")
_EDITORS = word_set("apply_patch edit multiedit write")
_IDLE = word_set(
    "askuserquestion bashoutput enterplanmode exitplanmode glob grep grep_files killshell list_dir ls read_file "
    "request_user_input skill taskcreate taskget tasklist taskoutput taskupdate todoread todowrite toolsearch "
    "update_plan view_image webfetch websearch write_stdin"
)
"""The agents' own tools that change nothing in a project."""
_ONLY_THEIRS = word_set("agent notebookedit spawn_agent task")
_FOLDER = re.compile(r"<cwd>(.+?)</cwd>|[Ww]orking directory: (.+)")
_STATUS = re.compile(
    r"\A(?:(?:Chunk ID|Wall time|Original token count|Total output lines): .*\n"
    r"|(?:Error: )?(?:Exit code:?|Process exited with code) (?P<status>-?\d+)\n?"
    r"|Process running with session ID (?P<session>\d+)\n)+(?:Output:\n?)?"
)
_REFUSED = re.compile(
    r"<tool_use_error>|The user doesn't want|(?:exec command|patch) rejected|apply_patch verification"
)
_NO_OUTPUT = re.compile(r"\((?:\w+ (?:completed|ran) with(?:out| no) output|[Nn]o (?:content|output))\)")
_NUMBERED = re.compile(r"(?m)^ *(\d+)(?:\t|\u2192|$)(.*)")
_CUT = re.compile(r"(?i)\b(?:lines|tokens|chars|characters|output) (?:truncated|omitted)|truncated output")
_WENT_WRONG = re.compile(r"(?m)\bFAILED\b|\b[1-9]\d* (?:failed|errors?)\b|^(?:fatal|error):|\*\*\* .* Error \d")


@dataclass(frozen=True, eq=False)
class Action:
    """A command, a change of a file, or the call of another tool, whose name is then its only word."""

    kind: CommandKind
    words: Words = ()
    folder: str = ""
    parts: tuple[Words, ...] = ()
    change: Change | None = None
    arguments: JsonObject | None = None
    operation: Words = ()
    """For git: the name that all spellings of it share."""
    ok: bool | None = True
    """None if it came before the end of a line that failed, so that it may be the one that did."""
    printed: str = ""
    """By the whole call."""
    alone: bool = False
    """Whether all of that is its own."""
    branch: str | None = None
    """The one that was checked out when it ended."""
    obstacle: str = ""
    """Why no routine can do it."""


@dataclass
class _Returned:
    text: str
    ok: bool
    session: str = ""
    told: bool = True
    """Whether the log has its exit status."""


def in_a_project(call: Call) -> bool:
    """Whether it is of a coding agent's shell or file tools."""
    if script_of(call):
        return True
    name = call.name.lower()
    keys = {"command", "cmd"} if name in _SHELLS else {"file_path"} if name in _EDITORS | {"read"} else set()
    return name == "apply_patch" or any(isinstance(one := call.arguments.get(key), str | list) and one for key in keys)


def is_their_own(tool: str) -> bool:
    """Whether a tool is one that coding agents come with, and so no job in itself."""
    return tool.lower() in _SHELLS | _EDITORS | _IDLE | _ONLY_THEIRS | {"read", UNREAD}


def is_a_session(conversation: Conversation) -> bool:
    """Whether it is a coding agent's log, which holds chores and no turns to serve."""
    calls = calls_of(conversation)
    mostly = any(map(in_a_project, calls)) and 2 * sum(is_their_own(one.name) for one in calls) > len(calls)
    return (mostly or not calls) if conversation.folder else mostly and not conversation.tools


def calls_of(conversation: Conversation) -> list[Call]:
    return [call for turn in conversation.messages if isinstance(turn, Assistant) for call in turn.calls]


@dataclass
class Session:
    """Follows one conversation, call by call."""

    conversation: Conversation
    effects: Effects
    _files: Files = field(default_factory=Files)
    _repository: git.Repository = field(default_factory=git.Repository)

    def __post_init__(self) -> None:
        self._root = self._shell = _root_of(self.conversation)
        self._results: dict[int, _Returned] = {}
        waiting, running = dict[str, Call](), dict[str, _Returned]()
        for message in self.conversation.messages:
            if isinstance(message, Assistant):
                waiting |= {call.id: call for call in message.calls}
            elif isinstance(message, Result) and (call := waiting.pop(message.call_id, None)):
                found = self._results[id(call)] = _returned(message)
                if started := running.get(str(call.arguments.get("session_id"))):  # the rest of a slow command
                    started.text, started.ok, started.session = started.text + found.text, found.ok, found.session
                elif found.session:
                    running[found.session] = found

    def actions(self, call: Call) -> list[Action]:
        name, result = call.name.lower(), self._results.get(id(call), _Returned("", ok=False))
        if name == "write_stdin" and call.arguments.get("chars"):
            return [Action("write", (name,), arguments={}, obstacle="the agent types into a running command")]
        if script_of(call):
            return [Action("write", (name,), arguments={}, obstacle="the agent's calls are computed by a script")]
        if not in_a_project(call):
            return [] if name in _IDLE else self._of_tool(call, result)
        if name in _SHELLS:
            return self._of_shell(call, result)
        return self._of_editor(name, call, result.text) if result.ok else []

    def _of_tool(self, call: Call, result: _Returned) -> list[Action]:
        if call.arguments.get("subagent_type") in ("Explore", "Plan"):
            return []
        name = call.name.removeprefix("mcp__").replace("__", ".", 1) if call.name.startswith("mcp__") else call.name
        kind: CommandKind = "probe" if self.effects.of(Tool(call.name), call.arguments) == "read" else "write"
        obstacle = f"only the agent has the tool {name}" if name.lower() in _ONLY_THEIRS or call.malformed else ""
        action = Action(kind, (name,), arguments=call.arguments, ok=result.ok, obstacle=obstacle)
        return [replace(action, printed=result.text, alone=True)]

    def _of_editor(self, name: str, call: Call, printed: str) -> list[Action]:
        given, path = call.arguments, self._inside(str(call.arguments.get("file_path")), self._root)
        if name == "apply_patch":
            return self._of_patch(call.malformed or str(given.get("input") or given.get("patch")), self._root)
        if name == "read":
            lines = _NUMBERED.findall(printed)
            whole = "limit" not in given and len(lines) < 2000
            extent: Extent = "lines" if not lines or lines[0][0] != "1" else "whole" if whole else "top"
            self._files.see(path, "\n".join(line for _, line in lines).removesuffix("\n") + "\n", extent)
            return []
        if name == "write":
            return _changing(self._files.write(path, str(given.get("content", "")), new="created" in printed[:40]))
        edits = given.get("edits") if isinstance(given.get("edits"), list) else [given]
        return [
            action
            for one in edits or ()
            if isinstance(one, dict)
            for old, new in [(str(one.get("old_string", "")), str(one.get("new_string", "")))]
            for action in _changing(
                self._files.edit(path, old, new, everywhere=one.get("replace_all") is True)
                if old
                else self._files.write(path, new, new=True)
            )
        ]

    def _of_patch(self, patch: str, folder: str) -> list[Action]:
        unread = Action("write", ("apply_patch",), arguments={}, obstacle="the log holds a patch that cannot be read")
        return [
            action
            for one in patched(patch, self._files, lambda name: self._inside(name, folder))
            for action in (_changing(one) if isinstance(one, Change) else [Action("write", one, parts=(one,))])
        ] or [unread]

    def _of_shell(self, call: Call, result: _Returned) -> list[Action]:
        given = call.arguments
        start = str(given.get("workdir") or given.get("working_directory") or "")
        start = posixpath.join(self._root, _slashed(start)) if start else self._shell
        commands, left_in = commands_in(_line_of(given.get("command") or given.get("cmd")), start)
        if call.name == "Bash" and result.ok:  # its shell stays where it is left, but not outside the project
            self._shell = self._root if _is_outside(self._inside(".", left_in)) else left_in
        if _REFUSED.match(result.text):
            result = _Returned("", ok=False)
            commands = [replace(one, decides=True) for one in commands]
        allowed = call.name in self.effects.reads_when and self.effects.of(Tool(call.name), given) == "read"
        last = max((at for at, one in enumerate(commands) if one.decides and not _only_tells(one)), default=-1)
        found: list[Action] = []
        for at, command in enumerate(commands):
            ok = True if result.ok else None if at < last else not command.decides
            for action in self._of_command(command, result.text, alone=len(commands) == 1):
                hidden = not (command.decides and result.told) and action.words and _WENT_WRONG.search(result.text)
                action = replace(action, ok=None if hidden and ok else ok)
                if given.get("run_in_background") or result.session:
                    action = replace(action, obstacle="the log does not show how a command ended")
                found.append(replace(action, kind="probe") if allowed and action.kind == "write" else action)
        # Behind a pipe or a semicolon, only its output tells that a command failed.
        acting = [one for one in found if one.kind in ("test", "write")]
        if result.ok and (doubted := [one for one in acting if one.ok is None]):
            found = [replace(one, ok=False) if one is doubted[-1] else one for one in found]
        return found

    def _of_command(self, command: Command, printed: str, *, alone: bool) -> list[Action]:
        words, folder = command.words, self._inside(".", command.folder)
        if not command.is_script and (changes := self._as_changes(command)) is not None:
            return changes
        kind = "write" if command.into else kind_of_command(command.parts)
        if kind == "browse" and not command.is_script:
            self._see(command, printed, alone=alone and not command.filtered)
        if command.filtered and kind in ("browse", "probe"):
            words = ("bash", "-c", command.filtered)
        elif len(words) != len(SCRIPT) + 1 or not command.is_script:
            alone = alone and not command.filtered
            takes_input = command.stdin is not None and words[:2] != git.COMMIT
            words = _redirected(command) if command.into or takes_input else words
        words = tuple(self._relative(one, folder) for one in words)
        if words[:2] == ("git", "-C") and words[2:3] == (".",):
            words = ("git", *words[3:])
        action = Action(kind, words, "" if folder == "." else folder, command.parts, printed=printed, alone=alone)
        if _is_outside(folder):
            return [replace(action, obstacle="a command runs outside the project")]
        if words[0] != "git":
            return [replace(action, branch=self._repository.branch)]
        operations = self._repository.operations(words, command.stdin) if kind == "write" else [((), words)]
        self._repository.see(words, printed, alone=alone)
        obstacle = "a commit takes its message from its input" if command.stdin and not operations[0][0] else ""
        action = replace(action, branch=self._repository.branch, obstacle=obstacle)
        return [replace(action, operation=operation, words=plain, parts=(plain,)) for operation, plain in operations]

    def _as_changes(self, command: Command) -> list[Action] | None:
        """None unless it only edits or writes files, in a way that can be followed."""
        program, *rest = command.words
        if program == "apply_patch":
            return self._of_patch(command.stdin or "".join(rest), command.folder)
        if command.into and (text := _written(program, rest, command.stdin)) is not None:
            path = self._inside(command.into, command.folder)
            return _changing(self._files.append(path, text) if command.appends else self._files.write(path, text))
        options, named = [one for one in rest if one[:1] == "-"], [one for one in rest if one[:1] not in ("-", "")]
        if program != "sed" or "-i" not in options or not set(options) <= {"-i", "-e", "-E", "-r"}:
            return None
        count = max(1, options.count("-e"))
        changes = [
            self._files.substitute(self._inside(name, command.folder), script, extended=bool({"-E", "-r"} & {*options}))
            for name in named[count:]
            for script in named[:count]
        ]
        return [action for one in changes if one for action in _changing(one)] if changes and all(changes) else None

    def _see(self, command: Command, printed: str, *, alone: bool) -> None:
        program, *rest = bare(command.words)
        names = [one for one in rest if re.fullmatch(r"[\w./-]*[A-Za-z][\w./-]*", one) and one[0] != "-"]
        count = re.fullmatch(r"head (?:-n? ?)(\d+)|sed -n 1,(\d+)p", " ".join([program, *rest[:-1]]))
        if program == "nl" or (program == "cat" and "-n" in rest):
            printed = "".join(f"{line}\n" for _, line in _NUMBERED.findall(printed))
        extent: Extent = "scrap"
        if alone and len(names) == 1 and not _CUT.search(printed):
            short = count and printed.count("\n") + 1 < int(count[1] or count[2])
            whole = short or (program in ("cat", "nl") and set(rest[:-1]) <= {"-n", "-ba"})
            extent = "whole" if whole else "top" if count else "lines" if program == "tail" else "scrap"
        if program in ("grep", "rg"):
            printed = re.sub(r"(?m)^(?:[\w./-]+\.\w+:)?(?:\d+:)?", "", printed)
        for name in names if program in ("cat", "nl", "head", "tail", "sed", "grep", "rg") else ():
            self._files.see(self._inside(name, command.folder), printed.removesuffix("\n") + "\n", extent)

    def _inside(self, name: str, folder: str) -> str:
        """A path from the project's folder. One that lies outside it stays whole."""
        path = posixpath.normpath(posixpath.join(folder, _slashed(name)))
        return "." if path == self._root else path.removeprefix(f"{self._root}/")

    def _relative(self, word: str, folder: str) -> str:
        """So that the routine works in any copy of the project."""
        up = "." if folder == "." or _is_outside(folder) else posixpath.relpath(".", folder)
        return re.sub(rf"(?<![\w/.-]){re.escape(self._root)}(?![\w.-])", up, word)


def _only_tells(command: Command) -> bool:
    """Whether it is too harmless to be why its line failed."""
    return not command.into and (command.words[0] == "echo" or command.words[:2] in (("git", "status"), ("git", "log")))


def _changing(change: Change) -> list[Action]:
    if _is_outside(change.path) and re.search(r"/\.(?:claude|codex)/", change.path):  # its own plans and notes
        return []
    outside = _is_outside(change.path) or ".git" in change.path.split("/")
    return [Action("write", change=change, obstacle="a file outside the project is changed" if outside else "")]


def _is_outside(path: str) -> bool:
    return path.startswith(("/", "~"))


def _slashed(path: str) -> str:
    return "/" + path.replace("\\", "/") if re.match(r"[A-Za-z]:[\\/]", path) else path


def _line_of(command: Json) -> str:
    if not isinstance(command, list):
        return str(command)
    words = list(map(str, command))
    in_shell = len(words) == 3 and re.fullmatch(r"(?:\S*/)?(?:ba|z)?sh -l?c", " ".join(words[:2]))
    return words[2] if in_shell else shlex.join(words)


def _written(program: str, rest: list[str], stdin: str | None) -> str | None:
    match program, rest:
        case "cat", []:
            return stdin
        case "echo", [first, *_] if not first.startswith("-") and "\\" not in "".join(rest):
            return " ".join(rest) + "\n"
        case "printf", [form, *values] if not re.search(r"\\[^nt]|%(?!s)", form) and form.count("%s") == len(values):
            return form.replace("\\n", "\n").replace("\\t", "\t") % tuple(values)
    return None


def _redirected(command: Command) -> Words:
    """Its input may be code, so it stands in the script, where a placeholder can hold only plain characters."""
    line = shlex.join(command.words) + (
        f" {'>' * (1 + command.appends)} {shlex.quote(command.into)}" * bool(command.into)
    )
    return (*SCRIPT, line if command.stdin is None else f"{line} <<'END_OF_INPUT'\n{command.stdin}END_OF_INPUT")


def _returned(result: Result) -> _Returned:
    text, session = result.text, ""
    status: int | None = 0
    if text.startswith('{"output"'):
        try:
            found = json.loads(text)
            text, status = str(found["output"]), found["metadata"]["exit_code"]
        except (ValueError, LookupError, TypeError):
            pass
    elif text.startswith(NO_STATUS):
        text, status = text.removeprefix(NO_STATUS), None
    elif header := _STATUS.match(text):
        text, status, session = text[header.end() :], int(header["status"] or 0), header["session"] or ""
    text = re.sub(r"(?s)\n*<system-reminder>.*?</system-reminder>\s*|\n?Shell cwd was reset to .*", "", text)
    ok = not (status or result.error or _REFUSED.match(text))
    return _Returned("" if _NO_OUTPUT.fullmatch(text.strip()) else text, ok, session, told=status is not None)


def _root_of(conversation: Conversation) -> str:
    """The project's folder: as the log gives it, or else the one that all of the agent's paths lie in."""
    told = (_FOLDER.search(one.text) for one in conversation.messages if isinstance(one, System))
    if folder := conversation.folder or next((one[1] or one[2] for one in told if one), ""):
        return posixpath.normpath(_slashed(folder.strip()))
    given = [call.arguments for call in calls_of(conversation)]
    folders = [posixpath.dirname(_slashed(str(one.get("file_path", "")))) for one in given]
    folders += [_slashed(str(one.get("workdir", ""))) for one in given]
    common = posixpath.commonpath([one for one in folders if one.startswith("/")] or ["/"])
    return common if common != "/" else "/project"


def changes_in(actions: list[Action]) -> Iterator[Action]:
    """The actions, with what was done to each file between two commands as its net changes, each in one place."""
    merged: list[Action] = []
    open_at: dict[str, int] = {}
    for action in actions:
        if (change := action.change) is None:
            open_at = {} if action.operation == git.COMMIT and action.ok else open_at
        elif (at := open_at.get(change.path)) is not None and (earlier := merged[at].change):
            used = any(one.kind == "write" and one.ok and not one.change for one in merged[at:])
            if (not used or any(one.ok is False for one in merged[at:])) and (both := earlier.then(change)):
                merged[at] = replace(merged[at], change=both)
                continue
        if change:
            open_at[change.path] = len(merged)
        merged.append(action)
    for action in merged:
        yield from (replace(action, change=one) for one in action.change.in_places()) if action.change else [action]
