"""Git has many spellings for one operation. This gives each one name, and reads the state that a chore began in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wellworn.learning.chores.shell import Words

ADD, COMMIT, TAG, BRANCH = ("git", "add"), ("git", "commit"), ("git", "tag"), ("git", "checkout", "-b")
PUSH, PUSH_TAGS = ("git", "push"), ("git", "push", "tags")
STAGES_ALL = frozenset({"-A", "--all", ".", "-u"})
STATUS = ("git", "status", "--short", "--untracked-files=normal")
NEW_HOME = "?? .wellworn/"
"""What `STATUS` says of a home that is neither committed nor ignored. It is no part of a chore."""
BUT_THE_HOME = ":!*.wellworn/*"
"""Without the first star, `git add` fails where the home is ignored."""
UNSTAGED = ("git", "diff", "--name-only")
CURRENT_BRANCH = ("git", "branch", "--show-current")

_IDLE = frozenset({"-q", "--quiet", "--verbose", "--no-pager"})
_LONG = {"--set-upstream": "-u", "--message": "-m", "--annotate": "-a"}
_CHANGED = re.compile(r"(?m)^(?:[MADRCU][ MADU]| [MAD]|\?\?) \S|^(?:Changes (?:not|to)|Untracked files)")
_VERSION = re.compile(r"v?\d+\.\d.*|refs/tags/.*")


@dataclass
class Repository:
    """What a session has shown of it so far."""

    branch: str | None = None
    tag: str | None = None
    """The one that was made last."""

    def operations(self, words: Words, stdin: str | None) -> list[tuple[Words, Words]]:
        """A command as plain ones that do the same, each with its name. Those of one name leave the same refs."""
        words = tuple(one for one in words if one not in _IDLE)
        verb, given = "".join(words[1:2]), [_LONG.get(one, one) for one in words[2:]]
        options, named, message = _parted(given, stdin)
        worded = ("-m", message) if message else ()
        match verb, named:
            case "add", _ if options <= {"-A", "--all", "-u", "--"}:
                return [(ADD, (*ADD, *sorted(options), *sorted(named)))]
            case "commit", [] if message and options <= {"-a", "--all"}:
                return [*([(ADD, (*ADD, "-u"))] if options else []), (COMMIT, (*COMMIT, *worded))]
            case "tag", [name] if options <= {"-a"} and (message or not options):
                self.tag = name
                return [(TAG, (*TAG, name, *(("-a", *worded) if message else ())))]
            case "checkout" | "switch", [name] if options == {"-b" if verb == "checkout" else "-c"}:
                self.branch = name
                return [(BRANCH, (*BRANCH, name))]
            case "checkout" | "switch", _:
                self.branch = named[0] if len(named) == 1 and not options else None
                return [((), ("git", "checkout", *named) if self.branch else words)]
            case "push", ([] | ["origin", *_]) if options <= {"-u", "--tags", "--follow-tags"}:
                return list(self._pushes(options, named)) or [((), words)]
        return [((), words)]

    def _pushes(self, options: set[str], named: list[str]) -> Iterator[tuple[Words, Words]]:
        """The branch goes first, so that no tag is published where the branch is refused."""
        refs = named[1:]
        tags = [one for one in refs if one == self.tag or (_VERSION.fullmatch(one) and one != self.branch)]
        branches = [one for one in refs if one not in tags]
        own = ("HEAD", self.branch) if self.branch else ("HEAD", "main", "master")
        if any(one not in own for one in branches) or ("--follow-tags" in options and not self.tag):
            return
        self.branch = next((one for one in branches if one != "HEAD"), self.branch)
        if branches or not (tags or "--tags" in options):
            yield PUSH, (*PUSH, *sorted(options & {"-u"}), *named[:1], *branches)
        tags = ["--tags"] if "--tags" in options else tags or [str(self.tag)] * ("--follow-tags" in options)
        if tags:
            yield PUSH_TAGS, (*PUSH, *(named[:1] if "--tags" in options else ["origin"]), *tags)

    def see(self, words: Words, printed: str, *, alone: bool) -> None:
        """Note the branch, if a command's output names it."""
        patterns = {
            "commit": r"^\[(\S+) (?:\(root-commit\) )?[0-9a-f]{7,}\]",
            "status": r"^On branch (\S+)" + (r"|^## (\S+?)(?:\.\.\.\S+.*)?$" if _shows_branch(words) else ""),
        }
        if alone and words in (CURRENT_BRANCH, ("git", "rev-parse", "--abbrev-ref", "HEAD")):
            self.branch = printed.strip() or None
        elif (pattern := patterns.get("".join(words[1:2]))) and (found := re.search(pattern, printed, re.MULTILINE)):
            self.branch = found[found.lastindex or 0]


def _shows_branch(words: Words) -> bool:
    return any(re.fullmatch(r"-s?bs?|--branch", one) for one in words)


def shows_changes(printed: str) -> bool:
    """Whether the output of `git status`, among that of other commands, lists a file."""
    printed = printed.replace(NEW_HOME, "")
    return _CHANGED.search(printed) is not None or re.match(r"[MAD] \S", printed) is not None


def _parted(given: Sequence[str], stdin: str | None) -> tuple[set[str], list[str], str]:
    """The options, the other words, and the message."""
    options, named, paragraphs = set[str](), list[str](), list[str]()
    words = iter(given)
    for word in words:
        if re.fullmatch(r"-[aq]*m", word):
            options |= {"-a"} if "a" in word else set()
            paragraphs.append(next(words, ""))
        elif stdin is not None and (word in ("-F-", "--file=-") or (word == "-F" and next(words, "") == "-")):
            paragraphs.append(stdin.strip())
        elif word.startswith("-"):
            options.add("-u" if word in ("-qu", "-uq") else word)
        else:
            named.append(word)
    return options, named, "\n\n".join(paragraphs)
