"""What a command does, going by its words. Whatever is not known to look or to test is a write."""

import posixpath
import re
from collections.abc import Collection, Sequence
from typing import Literal, TypeAlias

from wellworn.language.english import word_set
from wellworn.learning.chores.shell import SCRIPT, Words

CommandKind: TypeAlias = Literal["browse", "probe", "test", "write"]
"""To browse is to look at the project's files. A probe asks after some state, and a test passes or fails."""

_KINDS: tuple[CommandKind, ...] = ("browse", "probe", "test", "write")
_BROWSE = word_set(
    "ag awk basename bat cat cmp column cut diff dirname du echo egrep fd file find grep head jq less ls more nl od "
    "printf pwd readlink realpath rg sed sort stat tail tr tree true type uniq wc which yq"
)
_PROBE = word_set("curl date df dig free host id journalctl nslookup ping printenv ps sleep test uname uptime whoami")
_TEST = word_set("bats ctest eslint flake8 jest mocha mypy phpunit pylint pyright pytest rspec shellcheck tox unittest")
_TEST |= word_set("vitest yamllint")
_WRITING = {
    "awk": r"-i.*|.*(system|[>|]).*",
    "curl": r"-\w*[XdFTOoKcD].*|--(request|data|form|upload|output|remote-name|json|config|cookie-jar).*",
    "date": r"-s.*|--set.*",
    "fd": r"-[xX]|--exec.*",
    "find": r"-(delete|exec|ok|fprint|fls).*",
    "journalctl": r"--(vacuum|rotate|flush).*",
    "rg": r"--pre.*",
    "sed": r"-\w*i.*|--in-place.*|(.*[;/\d$ ])?[we] .*",
    "sort": r"-\w*o.*|--output.*",
    "tree": r"-o",
    "yq": r"-\w*i|--inplace|--in-place",
    "": r"--(fix|write|output=|snapshot-update|update-?[sS]napshot).*",
    "jest": r"-u",
    "vitest": r"-u",
}
"""By program, the arguments with which it changes something after all."""
_FAMILIES = {
    **dict.fromkeys(word_set("aws az gcloud gh glab"), 2),
    **dict.fromkeys(word_set("apt brew bun bundle cargo docker dotnet git go gradle gradlew helm just kubectl"), 1),
    **dict.fromkeys(word_set("make mvn npm pip pnpm podman poetry ruff systemctl terraform tofu uv yarn"), 1),
}
"""Programs that are many tools, with the number of words that say which."""
_RUNS_SCRIPTS = word_set("bun gradle gradlew just make mvn npm pnpm yarn")
_GROUPS = word_set("compose config container image pip rollout run state stash remote worktree")
_LOOKING = word_set(
    "checks current-context describe freeze get history images info inspect is-active list logs ls outdated ps show "
    "status top view"
)
_TESTING = word_set("check clippy lint test tests typecheck validate vet")
_WITH_VALUE = word_set(
    "-C -c -f -n -R --context --directory --file --kubeconfig --namespace --prefix --profile --project --region --repo"
)
_GIT_BROWSE = word_set("blame cat-file diff grep log ls-files ls-tree shortlog show")
_GIT_PROBE = word_set("check-ignore describe for-each-ref ls-remote merge-base rev-list rev-parse show-ref status")
_GIT_LISTS = re.compile(r"-(l|a|r|v+|n\d*)|--(list|all|show-current|sort=.*|format=.*|(no-)?merged|contains|points-at)")
_WRAPPERS = (("uv", "run"), ("poetry", "run"), ("pipenv", "run"), ("bundle", "exec"), ("pnpm", "exec"), ("npx",))
_INTERPRETER = re.compile(r"(?:ba|z)?sh|python[\d.]*|node|ruby")
_WORD = re.compile(r"[a-z][a-z:_-]*")


def bare(words: Words) -> Words:
    """Without what only starts the program, such as `env`, `uv run` or `python -m`, and without its folder."""
    if words[: len(SCRIPT)] == SCRIPT and len(words) > len(SCRIPT) + 2:
        return bare(words[len(SCRIPT) + 2 :])
    if words[0] == "env":
        rest = next((words[at:] for at in range(1, len(words)) if "=" not in words[at]), ("printenv",))
        return words if rest[0].startswith("-") else bare(rest)
    starters = [*_WRAPPERS, ("time",), ("timeout", *words[1:2])]
    starters += [(words[0], "-m"), words[:1]] if _INTERPRETER.fullmatch(posixpath.basename(words[0])) else []
    for starter in starters:
        rest = words[len(starter) :]
        if words[: len(starter)] == starter and rest and not rest[0].startswith("-"):
            return bare(rest) if starter != words[:1] or starter[0] in ("npx", "time") else _as_script(rest)
    # A project's own `./test` or `bin/date` is not the program that everyone knows.
    known = "/" not in words[0] or words[0].startswith("/") or re.search(r"venv/|node_modules/|gradlew$", words[0])
    return (posixpath.basename(words[0]), *words[1:]) if known else _as_script(words)


def _as_script(words: Words) -> Words:
    return (f"./{posixpath.normpath(words[0])}", *words[1:])


def name_of(words: Words, verbs: Collection[Words] = ()) -> Words:
    """The tool that a command is. `verbs` are the names that a history shows for programs that are not known."""
    program, *rest = words = bare(words)
    if program not in _FAMILIES:
        return words[:2] if words[:2] in verbs else words[:1]
    given = [one for at, one in enumerate(rest) if one[:1] != "-" and words[at] not in _WITH_VALUE]
    count = _FAMILIES[program] + (bool(given) and given[0] in _GROUPS and given[0] != "run")
    given = given[1:] if program in _RUNS_SCRIPTS and given[:1] == ["run"] else given
    return (program, *(one for one in given[:count] if _WORD.fullmatch(one)))


def possible_verb(words: Words) -> Words:
    """The name that a command would have if its first argument said what its program is to do."""
    words = bare(words)
    return words[:2] if words[1:] and _WORD.fullmatch(words[1]) else ()


def kind_of_command(parts: Sequence[Words]) -> CommandKind:
    return max(map(_kind, filter(None, parts)), key=_KINDS.index, default="write")


def _kind(words: Words) -> CommandKind:
    program, *rest = words = bare(words)
    if any(re.fullmatch(_WRITING[key], one, re.DOTALL) for key in ("", program) if key in _WRITING for one in rest):
        return "write"
    if program in _BROWSE:
        return "write" if program == "uniq" and sum(one[:1] != "-" for one in rest) > 1 else "browse"
    if rest in (["--help"], ["--version"]):
        return "browse"
    if program in _PROBE or program in _TEST:
        return "probe" if program in _PROBE else "test"
    verb = name_of(words)[1:]
    if program == "git":
        return _of_git(verb, rest)
    if program not in _FAMILIES or not verb:
        return "write"
    if program in _RUNS_SCRIPTS or verb[0] in _TESTING:
        # `make test deploy` does both.
        targets = [one for one in rest if _WORD.fullmatch(one) and one != "run"] if program in _RUNS_SCRIPTS else verb
        return "test" if all(one.partition(":")[0] in _TESTING for one in targets) else "write"
    return "probe" if verb[-1] in _LOOKING or re.match("(describe|get|list)-", verb[-1]) else "write"


def _of_git(verb: Words, rest: list[str]) -> CommandKind:
    if not verb:
        return "write"
    given = rest[rest.index(verb[0]) + 1 :]
    if verb[0] in _GIT_BROWSE:
        return "probe" if {"--quiet", "--exit-code", "--check"}.intersection(given) else "browse"
    options = [one for one in given if one.startswith("-")]
    lists = verb[0] in ("branch", "tag", "remote") and all(map(_GIT_LISTS.fullmatch, options))
    if lists and (options == given or {"-l", "--list", "--contains", "--points-at", "--merged"}.intersection(given)):
        return "probe"
    asks = verb[0] == "config" and (len(given) == 1 or given[:1] == ["--get"]) and "-e" not in given
    return "probe" if verb[0] in _GIT_PROBE or asks or verb[1:] in (("list",), ("show",), ("get-url",)) else "write"


def layout(words: Words) -> Words:
    """A command's options, with a blank for each other word."""
    return tuple(one.partition("=")[0] if re.match(r"--?[A-Za-z]\S*$|--\w[\w-]*=", one) else "" for one in words)


def relaid(words: Words, like: Words) -> list[str | None]:
    """For each word of `like`, the one that has its place in `words`, whatever the order of the options."""
    own, wanted = layout(words), layout(like)
    if own == wanted:
        return list(words)
    found: list[str | None] = [None] * len(like)
    left = dict(enumerate(words))
    for at, option in enumerate(wanted):
        place = next((one for one in left if option and own[one] == option), None)
        if place is not None:
            found[at] = left.pop(place)
            if wanted[at + 1 : at + 2] == own[place + 1 : place + 2] == ("",):
                found[at + 1] = left.pop(place + 1)
    others = iter([word for at, word in left.items() if not own[at]])
    return [next(others, None) if word is None and not wanted[at] else word for at, word in enumerate(found)]


def is_wording(words: Words, at: int) -> bool:
    """Whether a word is a message for people, which one occasion may put otherwise than the next."""
    options = {"git": ("-m",), "gh": ("--title", "--body", "--notes"), "glab": ("--title", "--description")}
    return at > 0 and words[at - 1] in options.get(bare(words)[0], ())
