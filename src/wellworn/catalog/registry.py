"""The projects that people have registered: their YAML, and what the last check found broken."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from sqlalchemy import Connection, delete, insert, select

from wellworn.catalog.model import IMAGE_TYPES, PATH, TYPES, Check, FileRule, Project, Root, Target, project_of
from wellworn.errors import CatalogError, RoutineError, did_you_mean
from wellworn.files import read_text
from wellworn.routines.yaml_nodes import MAX_CHARACTERS, Fields, Node, YamlDocument, record_of, text_of
from wellworn.store import audit
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import catalog_changes, catalog_faults, catalog_files, catalog_projects, catalog_releases

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,49}")
_PIXELS = re.compile(r"([1-9][0-9]{0,4}) ?[xX\u00d7] ?([1-9][0-9]{0,4})")
_LONGEST_WAIT = 86_400


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._workspace = store.workspace

    def projects(self) -> dict[str, Project]:
        query = select(catalog_projects).where(catalog_projects.c.workspace == self._workspace)
        with self._store.read() as connection:
            rows = sorted(connection.execute(query), key=lambda row: row.name)
        return {row.name: read_project(row.text, Path(row.file)) for row in rows}

    def add(self, file: Path, by: str) -> Project:
        """The text is kept as it is now, so that nobody who can write to the file can change what a release runs."""
        file = file.expanduser().resolve()
        text = read_text(file, 4 * MAX_CHARACTERS + 4, CatalogError)
        project = read_project(text, file)
        with self._store.write() as connection:
            self._drop(connection, project.id)
            row = {"workspace": self._workspace, "name": project.id, "file": str(file), "text": text, "added": now()}
            connection.execute(insert(catalog_projects).values(row))
            audit.record(
                connection, self._workspace, audit.Event(by, "catalog.add", project.id, detail={"file": str(file)})
            )
        return project

    def remove(self, name: str, by: str) -> None:
        if name not in (known := self.projects()):
            hint = did_you_mean(name, known) or " `wellworn catalog list` shows those that there are."
            raise CatalogError(f'There is no project "{name}".{hint}')
        with self._store.write() as connection:
            self._drop(connection, name)
            for table in (catalog_changes, catalog_files, catalog_releases):
                connection.execute(delete(table).where(table.c.workspace == self._workspace, table.c.project == name))
            audit.record(connection, self._workspace, audit.Event(by, "catalog.remove", name))

    def faults(self) -> dict[str, str]:
        with self._store.read() as connection:
            return self._faults(connection)

    def set_faults(self, checked: Mapping[str, str | None]) -> None:
        """For each id that was checked, what is wrong with it or None."""
        with self._store.write() as connection:
            self._clear(connection, [id for id in self._faults(connection) if id in checked])
            if rows := [{"workspace": self._workspace, "id": id, "reason": why} for id, why in checked.items() if why]:
                connection.execute(insert(catalog_faults), rows)

    def _drop(self, connection: Connection, name: str) -> None:
        column = catalog_projects.c
        connection.execute(delete(catalog_projects).where(column.workspace == self._workspace, column.name == name))
        self._clear(connection, [id for id in self._faults(connection) if project_of(id) == name])

    def _faults(self, connection: Connection) -> dict[str, str]:
        rows = connection.execute(select(catalog_faults).where(catalog_faults.c.workspace == self._workspace))
        return {row.id: row.reason for row in rows}

    def _clear(self, connection: Connection, ids: list[str]) -> None:
        column = catalog_faults.c
        connection.execute(delete(catalog_faults).where(column.workspace == self._workspace, column.id.in_(ids)))


@lru_cache(maxsize=256)
def read_project(text: str, file: Path) -> Project:
    """Raises a `CatalogError` with every fault found. Paths are taken from the folder of `file`."""
    document = YamlDocument(str(file))
    try:
        top = document.parse(text)
    except RoutineError as error:
        raise CatalogError(str(error)) from None
    if not isinstance(top.value, dict):
        raise CatalogError(f'{file}: a project is a map with the keys "project" (its name), "description" and "roots".')
    fields = record_of(document, top, "a project", "project description roots", "targets routines")
    name = _name(document, fields.text("project"), fields.nodes["project"].line) if "project" in fields else ""
    roots = [_root(document, name, key, node, file.parent) for key, node in fields.map("roots").nodes.items()]
    if "roots" in fields and not roots:
        document.report(fields.nodes["roots"].key_line, "a project needs at least one root.")
    targets = [
        _target(document, name, key, node, file.parent, list(fields.map("roots")))
        for key, node in fields.map("targets").nodes.items()
    ]
    project = Project(
        id=name,
        description=fields.prose("description"),
        file=file,
        roots={root.id: root for root in roots},
        targets={target.id: target for target in targets},
        routines=fields.texts("routines"),
    )
    if document.problems:
        raise CatalogError("\n".join(map(str, sorted(set(document.problems), key=lambda one: (one.line, one.message)))))
    return project


def _name(document: YamlDocument, name: str, line: int) -> str:
    if not _NAME.fullmatch(name):
        document.report(line, f'"{name}" cannot be a name. Use at most 50 ASCII letters, digits, "_" and "-".')
    return name


def _root(document: YamlDocument, project: str, name: str, node: Node, base: Path) -> Root:
    fields = record_of(document, node, f'the root "{name}"', "path description", "read_only hidden files")
    return Root(
        id=f"{project}/{_name(document, name, node.key_line)}",
        folder=Path(os.path.normpath(base / os.path.expanduser(fields.text("path")))),  # noqa: PTH111
        description=fields.prose("description"),
        read_only=_flag(fields, "read_only"),
        hidden=fields.texts("hidden") if "hidden" in fields else (".*",),
        rules=tuple(_rule(document, pattern, entry) for pattern, entry in fields.map("files").nodes.items()),
    )


def _rule(document: YamlDocument, pattern: str, node: Node) -> FileRule:
    if isinstance(node.value, str):
        return FileRule(pattern, Fields(document, {"description": node}).prose("description"))
    fields = record_of(document, node, f'"{pattern}"', optional="description type pixels max_bytes read_only")
    kind, size = fields.choice("type", TYPES), _PIXELS.fullmatch(fields.text("pixels"))
    if "pixels" in fields and size is None:
        document.report(fields.nodes["pixels"].line, '"pixels" must be a width and a height, as in 640x480.')
    if size and kind and kind not in IMAGE_TYPES:
        document.report(fields.nodes["pixels"].line, f'a file of type "{kind}" has no pixels.')
    largest = _amount(fields, "max_bytes", "a whole number of bytes", 1, 2**40, (int,))
    return FileRule(
        pattern=pattern,
        description=fields.prose("description"),
        type=kind,
        pixels=(int(size[1]), int(size[2])) if size else None,
        max_bytes=None if largest is None else int(largest),
        read_only=_flag(fields, "read_only"),
    )


def _target(document: YamlDocument, project: str, name: str, node: Node, base: Path, roots: list[str]) -> Target:
    fields = record_of(document, node, f'the target "{name}"', "description covers command check", "timeout")
    return Target(
        id=f"{project}@{_name(document, name, node.key_line)}",
        description=fields.prose("description"),
        covers={f"{project}/{path}": at for path, at in _covers(fields, roots).items()},
        folder=base,
        command=_command(fields),
        timeout=_amount(fields, "timeout", "a number of seconds", 0.01, _LONGEST_WAIT) or 600,
        check=_check(document, fields.nodes["check"]) if "check" in fields else Check("", (), 0),
    )


def _covers(fields: Fields, roots: list[str]) -> dict[str, str]:
    if (node := fields.nodes.get("covers")) is None:
        return {}
    if isinstance(node.value, dict):
        given = {path: text_of(fields.document, at, path) for path, at in node.value.items()}
    else:
        given = dict.fromkeys(fields.texts("covers"), "")
    if not given:
        fields.document.report(node.key_line, '"covers" must name a root, or a path in one.')
    covers = {path.strip("/"): at.strip("/") for path, at in given.items()}
    for path in covers:
        root, *rest = path.split("/")
        if root not in roots:
            hint = did_you_mean(root, roots) or f" The roots are: {', '.join(roots)}."
            fields.document.report(node.key_line, f'"{path}" must start with the name of a root.{hint}')
        elif {"", ".", ".."} & set(rest) or "*" in path:
            fields.document.report(node.key_line, f'"{path}" must be a plain path, without "..", "." or "*".')
    return covers


def _check(document: YamlDocument, node: Node) -> Check:
    if isinstance(node.value, str):
        fields = Fields(document, {"url": node})
    else:
        fields = record_of(document, node, '"check"', optional="url command wait")
    if ("url" in fields) == ("command" in fields):
        document.report(node.key_line, '"check" needs either "url" or "command".')
    elif "url" in fields and not _is_url(fields.text("url")):
        advice = f"an http or https URL without a password, as in https://example.com/{PATH}"
        document.report(fields.nodes["url"].line, f'"url" must be {advice}.')
    wait = _amount(fields, "wait", "a number of seconds", 0, _LONGEST_WAIT)
    return Check(fields.text("url"), _command(fields), 30 if wait is None else wait)


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        plain = url.port != 0 and not {"@", "{"} & set(url.netloc)
    except ValueError:
        return False
    return plain and url.scheme in ("http", "https") and bool(url.hostname)


def _command(fields: Fields) -> tuple[str, ...]:
    node = fields.nodes.get("command")
    if node is not None and not (isinstance(node.value, list) and node.value):
        advice = "No shell runs it, so write each word apart, as in [make, publish]."
        fields.document.report(node.key_line, f'"command" must be a list. {advice}')
        return ()
    words = fields.texts("command")
    if node is not None and any("\0" in word for word in words):
        fields.document.report(node.key_line, '"command" cannot hold a NUL character.')
    return words


def _flag(fields: Fields, key: str) -> bool:
    node = fields.scalar(key, (bool,), "true or false")
    return bool(node and node.value)


def _amount(
    fields: Fields, key: str, what: str, lowest: float, highest: float, kinds: tuple[type, ...] = (int, float)
) -> float | None:
    node = fields.scalar(key, kinds, what)
    if node is not None and not lowest <= node.value <= highest:
        fields.document.report(node.line, f'"{key}" must be {what}, from {lowest:,} to {highest:,}.')
    return None if node is None else float(node.value)
