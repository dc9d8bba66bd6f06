"""Importing a Python file of tools."""

import hashlib
import importlib.util
import sys
import threading
import traceback
from pathlib import Path
from types import ModuleType

from wellworn.errors import RunError

_IMPORTING = threading.RLock()
_imported: dict[Path, tuple[bytes, ModuleType]] = {}


def import_file(file: Path) -> ModuleType:
    """The module in a file, run once for as long as the file stays the same. It can import the files beside it."""
    try:
        source = file.read_bytes()
    except OSError as error:
        raise RunError(f"{file}: cannot be read: {error.strerror}.") from error
    with _IMPORTING:
        if file not in _imported or _imported[file][0] != source:
            _imported[file] = source, _run(file, source)
        return _imported[file][1]


def _run(file: Path, source: bytes) -> ModuleType:
    name = f"wellworn_tools_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))  # not the loader, whose cache may be stale
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        where = f"{file}:{line}" if line else file
        raise RunError(f"{where}: cannot be imported: {type(error).__name__}: {error}") from error
    return module
