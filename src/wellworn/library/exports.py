"""The YAML files in the home: copies of the current versions, to read, edit and keep in git."""

import re
from collections.abc import Container
from hashlib import blake2b
from pathlib import Path

from wellworn.errors import Problem
from wellworn.files import write_whole

_PLAIN_ROUTINE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,127}")
_PLAIN_FOLDER = re.compile(r"[a-z0-9_][a-z0-9_-]{0,63}")  # lower case, since many disks ignore case
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def export_path(home: Path, workspace: str, agent: str, name: str) -> Path:
    if workspace != "default":
        home = home / "workspaces" / _file_name(workspace, _PLAIN_FOLDER)
    folder = home / "routines" / ("" if agent == "default" else _file_name(agent, _PLAIN_FOLDER))
    return folder / f"{_file_name(name, _PLAIN_ROUTINE)}.yaml"


def normalise(text: str) -> str:
    """YAML without what editors and git do to it in passing."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def export(path: Path, text: str | None, stored: Container[str]) -> Problem | None:
    """Make the file hold `text`, or remove it for None, unless it holds a text that is not among those `stored`."""
    try:
        try:
            there = normalise(path.read_bytes().decode(errors="surrogateescape"))
        except FileNotFoundError:
            there = None
        if there == text:
            return None
        if there is not None and there not in stored:
            fix = "Add it with `wellworn routines add`, or delete it"
            return Problem(str(path), 0, f"was left as it is, because it holds an edit that is not stored. {fix}.")
        if text is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, text.encode(errors="backslashreplace"))
    except OSError as error:
        return Problem(str(path), 0, f"cannot be written: {error.strerror}. The change itself is stored.")
    return None


def _file_name(name: str, plain: re.Pattern[str]) -> str:
    if plain.fullmatch(name) and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    words = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40] or "other"
    return f"{words}~{blake2b(name.encode(errors='surrogatepass'), digest_size=5).hexdigest()}"
