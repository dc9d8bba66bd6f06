"""Sessions of a coding agent, written call by call."""

from itertools import count

from wellworn.learning.chores.occasions import occasions_in
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Call, Conversation, Result, User
from wellworn.proving.project_chores import project_chores
from wellworn.routines.project_steps import outline

ROOT = "/home/sam/app"
VERSIONS = ["1.0.0", "1.1.0", "1.1.1", "1.2.0", "2.0.0", "2.0.1", "2.1.0", "2.2.0"]
_ids = count()


def call(tool, result="", failed=False, **arguments):
    made = Call(f"toolu_{next(_ids)}", tool, arguments)
    return [Assistant(calls=(made,)), Result(made.id, result, failed)]


def sh(command, printed="", status=0):
    return call("Bash", f"Exit code {status}\n{printed}" if status else printed, bool(status), command=command)


def read(path, text):
    lines = "\n".join(f"{number:>6}\u2192{line}" for number, line in enumerate(text.split("\n"), 1))
    return call("Read", lines, file_path=f"{ROOT}/{path}")


def edit(path, old, new, text=None):
    seen = read(path, text) if text else []
    return seen + call("Edit", "Updated.", file_path=f"{ROOT}/{path}", old_string=old, new_string=new)


def write(path, text, said="File created successfully"):
    return call("Write", said, file_path=f"{ROOT}/{path}", content=text)


def patch(path, hunk):
    return call("apply_patch", "Success.", input=f"*** Begin Patch\n*** Update File: {path}\n@@\n{hunk}*** End Patch")


def session(*parts, folder=ROOT):
    """A text is a request, which the agent answers before the next."""
    messages = []
    for part in parts:
        messages += [*[Assistant("Done.")] * bool(messages), User(part)] if isinstance(part, str) else part
    return Conversation((*messages, Assistant("Done.")), folder=folder)


def set_version(number):
    old, new = (f'version = "{one}"' for one in VERSIONS[number : number + 2])
    return edit("pyproject.toml", old, new, f'[project]\nname = "app"\n{old}\n')


def publish(version):
    return sh(f'git commit -am "Release {version}"') + sh(f"git tag v{version}") + sh("git push origin main --tags")


def release(number, *more, **options):
    version = VERSIONS[number + 1]
    steps = (sh("git status --short"), set_version(number), *more, sh("pytest -q", "9 passed"), publish(version))
    return session(f"Release {version}", *steps, **options)


def learned(sessions):
    return project_chores(occasions_in(sessions, Effects()))


def only(sessions):
    (found,) = learned(sessions)
    assert found.routine, found.cost.unsettled
    return found


def lines(found):
    return [line for _, line in outline(found.routine.steps, {})]
