"""Where the home is, and what its optional wellworn.toml says. docs/settings.md lists the keys."""

import getpass
import json
import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Literal, TypeAlias, get_args
from urllib.parse import urlsplit

from wellworn.errors import SettingsError, did_you_mean
from wellworn.files import decode
from wellworn.messages.effects import Effects
from wellworn.messages.model import Json, JsonObject

DATABASE_FILE = "wellworn.db"
SQLITE = "sqlite:///"
"""How a URL starts whose rest is the path of a SQLite file."""

Mode: TypeAlias = Literal["live", "shadow", "record"]
MODES: tuple[Mode, ...] = get_args(Mode)

_MAX_ERROR = 0.15
_NUMBERS = {
    "rollout_percent": (0, 100, "be a number from 0 to 100"),
    "spot_check_share": (0, 1, "be a number from 0 to 1. For 5%, write 0.05"),
    "idle_seconds": (0.01, 86_400, "be a number of seconds, up to a day"),
    "retention_days": (1e-9, 36_500, "be a number of days above 0. Leave it out to keep everything"),
    "relearn_seconds": (0, 31_536_000, "be a number of seconds, or 0 for never"),
    "relearn_after": (1, math.inf, "be a number of conversations, at least 1"),
    "upkeep_seconds": (0, 31_536_000, "be a number of seconds, or 0 for never"),
    "shutdown_seconds": (0, 86_400, "be a number of seconds, up to a day"),
}
_FLAGS = ("chained_responses", "serve_stored", "scrub")
_LISTS = ("scrub_except", "sensitive_topics", "harmless_parameters", "allowed_hosts", "allowed_origins")
_KEYS = ("upstream", "upstreams", "max_error", "mode", "webhook", "tools", "helper", *_LISTS, *_FLAGS, *_NUMBERS)
_TOOL_KEYS = ("reads", "writes", "reads_when", "never_served")
_HELPER_NUMBERS = {
    "seconds": (0.01, 60, "be a number of seconds, up to 60"),
    "in_flight": (1, 1000, "be a number of calls, from 1 to 1000"),
    "daily_tokens": (0, math.inf, "be a number of tokens"),
}
_HELPER_KEYS = ("model", "base_url", "api_key_env", "api", "function", "parameters", *_HELPER_NUMBERS)
_HELPER_APIS = {
    "openai": None,
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}
"""Each with its base URL by default. So many servers speak OpenAI's that a guess could send text to the wrong one."""
_PROVIDERS = ("openai", "anthropic", "gemini", "azure")
_WORKSPACE = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_HOST = re.compile(r"(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://[a-z0-9_.:\[\]-]+")

_workspace: ContextVar[str | None] = ContextVar("wellworn.workspace", default=None)


@dataclass(frozen=True, slots=True)
class HelperSettings:
    """The section [helper]. It has a `base_url` or a `function`."""

    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    api: str = "openai"
    function: str | None = None
    """FILE.py:NAME or module:NAME, of a function from a prompt to the answer's text."""
    parameters: JsonObject = field(default_factory=dict)
    """Merged into the body of every request."""
    seconds: float = 2
    in_flight: float = 8
    daily_tokens: float = 5_000_000

    @property
    def identity(self) -> str:
        """Equal for as long as the same answers can be expected. Replicas may keep a function's file anywhere."""
        described = [self.api, self.model, (self.base_url or "").rstrip("/"), Path(self.function or "").name]
        return blake2b(json.dumps([*described, self.parameters], sort_keys=True).encode(), digest_size=8).hexdigest()


@dataclass(frozen=True, slots=True)
class Settings:
    home: Path
    database_url: str = field(repr=False)
    """Kept out of `repr`, since it may hold a password."""
    workspace: str = "default"
    upstream: str | None = None
    max_error: float = _MAX_ERROR
    effects: Effects = field(default_factory=Effects)
    upstreams: Mapping[str, str] = field(default_factory=dict)
    """Base URLs by provider."""
    chained_responses: bool = False
    serve_stored: bool | None = None
    """Whether to serve a call whose response the provider would store. None leaves it to each agent's traffic."""
    harmless_parameters: frozenset[str] = frozenset()
    mode: Mode = "live"
    switched_off: bool = False
    """Whether `WELLWORN_SERVING` turns serving off in this process."""
    never_served: tuple[str, ...] = ()
    sensitive_topics: tuple[str, ...] = ()
    rollout_percent: float = 100
    spot_check_share: float = 0.05
    idle_seconds: float = 300
    webhook: str | None = field(default=None, repr=False)
    """Kept out of `repr`, since such a URL is often its own password."""
    scrub: bool = False
    scrub_except: tuple[str, ...] = ()
    retention_days: float | None = None
    relearn_seconds: float = 600
    relearn_after: float = 20
    upkeep_seconds: float = 600
    shutdown_seconds: float = 300
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    helper: HelperSettings | None = None


class _BadKeyError(Exception):
    """What is wrong with one key, before the file's name is put in front."""


def load_settings(home: str | Path | None = None) -> Settings:
    """The settings of `home`, else of `WELLWORN_HOME`, else of `./.wellworn`. Nothing is created on disk."""
    base = base_settings(home)
    file = base.home / "wellworn.toml"
    table = read_toml(file)
    try:
        _refuse_unknown(table, _KEYS)
        plain: JsonObject = {key: _number(table[key], key) for key in _NUMBERS if key in table}
        plain |= {key: _flag(table[key], key) for key in _FLAGS if key in table}
        return Settings(
            home=base.home,
            database_url=base.database_url,
            workspace=base.workspace,
            upstream=_url(table["upstream"], "upstream") if "upstream" in table else None,
            max_error=_max_error(table.get("max_error", _MAX_ERROR)),
            effects=_effects(table.get("tools", {})),
            upstreams=_upstreams(table.get("upstreams", {})),
            harmless_parameters=frozenset(_patterns(table.get("harmless_parameters", []), "harmless_parameters")),
            mode=_mode(table.get("mode", "live")),
            switched_off=_switched_off(),
            never_served=_patterns(table.get("tools", {}).get("never_served", []), "tools.never_served"),
            webhook=_url(table["webhook"], "webhook") if "webhook" in table else None,
            sensitive_topics=_patterns(table.get("sensitive_topics", []), "sensitive_topics"),
            scrub_except=_patterns(table.get("scrub_except", []), "scrub_except"),
            allowed_hosts=_addresses(table, "allowed_hosts", _HOST, "wellworn.example.com"),
            allowed_origins=_addresses(table, "allowed_origins", _ORIGIN, "https://app.example.com"),
            helper=_helper(table["helper"], base.home) if "helper" in table else None,
            **plain,
        )
    except _BadKeyError as error:
        raise SettingsError(f"{file}: {error}") from None


def base_settings(home: str | Path | None = None) -> Settings:
    """Where the store is, and which workspace. Neither depends on wellworn.toml, which is not read."""
    folder = find_home(home)
    url = os.environ.get("WELLWORN_DATABASE_URL") or f"{SQLITE}{folder / DATABASE_FILE}"
    named = os.environ.get("WELLWORN_WORKSPACE") or "default"
    return Settings(folder, url, _workspace.get() or workspace_name(named, "WELLWORN_WORKSPACE"))


def workspace_name(name: str, source: str = "The workspace") -> str:
    """`name`, if a workspace may be called so. Names become folders, and some file systems ignore case."""
    if not _WORKSPACE.fullmatch(name):
        rule = "up to 64 small letters, digits, - and _, and start with a letter or digit"
        raise SettingsError(f"{source} is {name[:80]!r}, but a workspace's name must have {rule}.")
    return name


@contextmanager
def in_workspace(name: str | None) -> Iterator[None]:
    """Settings that are loaded inside the block are this workspace's, whatever `WELLWORN_WORKSPACE` says."""
    before = _workspace.set(name)
    try:
        yield
    finally:
        _workspace.reset(before)


def find_home(home: str | Path | None) -> Path:
    given = home or os.environ.get("WELLWORN_HOME") or ".wellworn"
    try:
        return Path(given).expanduser().resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise SettingsError(f"{given} cannot be the home folder ({error}). Give its full path.") from error


def local_user() -> str:
    """Who is at the keyboard, for a change that names no one."""
    try:
        return getpass.getuser()
    except (ImportError, KeyError, OSError):  # a container's user may have no name
        return "unknown"


def read_toml(file: Path) -> JsonObject:
    try:
        return tomllib.loads(decode(file.read_bytes()))
    except FileNotFoundError:
        return {}
    except NotADirectoryError:
        raise SettingsError(f"{file.parent} is not a folder. Name a folder with --home or WELLWORN_HOME.") from None
    except OSError as error:
        raise SettingsError(f"{file}: cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise SettingsError(f"{file}: is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{file}: is not valid TOML: {error}.") from None


def _refuse_unknown(table: JsonObject, known: tuple[str, ...], prefix: str = "") -> None:
    for key in table:
        if key in known:
            continue
        if hint := did_you_mean(key, known, prefix=prefix):
            fix = hint.strip()
        elif key in _KEYS:
            fix = "Move it above the first [section]."
        elif key in _TOOL_KEYS:
            fix = "Move it under [tools]."
        else:
            fix = f"Remove it, or use one of: {', '.join(known)}."
        raise _BadKeyError(f'"{prefix}{key}" is not a setting. {fix}')


def _url(value: Json, key: str) -> str:
    try:
        url = urlsplit(value) if isinstance(value, str) else None
        if url and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return str(value)
    except ValueError:
        pass
    raise _BadKeyError(f'"{key}" must be an http or https URL, as in {key} = "https://api.example.com/v1".')


def _addresses(table: JsonObject, key: str, form: re.Pattern[str], example: str) -> tuple[str, ...]:
    given = table.get(key, [])
    if not isinstance(given, list) or not all(isinstance(one, str) and form.fullmatch(one.lower()) for one in given):
        raise _BadKeyError(f'"{key}" must be a list in just this form: {key} = ["{example}"].')
    return tuple(one.lower() for one in given)


def _upstreams(value: Json) -> dict[str, str]:
    urls = _table(value, "upstreams", "a section: [upstreams]")
    _refuse_unknown(urls, _PROVIDERS, "upstreams.")
    return {provider: _url(url, f"upstreams.{provider}") for provider, url in urls.items()}


def helper_settings(table: JsonObject, folder: Path) -> HelperSettings:
    """A model described as in [helper], but elsewhere. A function's file is looked for from `folder`."""
    try:
        return _helper(table, folder)
    except _BadKeyError as error:
        raise SettingsError(str(error)) from None


def _helper(value: Json, folder: Path) -> HelperSettings:
    table = _table(value, "helper", "a section: [helper]")
    if "api_key" in table:
        raise _BadKeyError('A key does not belong in this file. Name its environment variable in "helper.api_key_env".')
    _refuse_unknown(table, _HELPER_KEYS, "helper.")
    for key in ("model", "api_key_env", "api", "function"):
        if key in table and not (isinstance(table[key], str) and table[key].strip()):
            raise _BadKeyError(f'"helper.{key}" must be a name in quotes.')
    limits: JsonObject = {key: _number(table[key], f"helper.{key}") for key in _HELPER_NUMBERS if key in table}
    if "function" in table:
        where, _, name = table["function"].rpartition(":")
        if not where or not name.isidentifier():
            raise _BadKeyError('"helper.function" must be FILE.py:NAME or module:NAME.')
        if other := next((key for key in ("base_url", "api_key_env", "api", "parameters") if key in table), None):
            raise _BadKeyError(f'"helper.{other}" has no meaning beside "helper.function". Remove one of them.')
        where = folder / Path(where).expanduser() if where.endswith(".py") else where
        return HelperSettings(table.get("model") or table["function"], function=f"{where}:{name}", **limits)
    if "model" not in table:
        raise _BadKeyError('[helper] needs a "model" and a "base_url", or a "function".')
    if (api := table.get("api", "openai")) not in _HELPER_APIS:
        raise _BadKeyError(f'"helper.api" is {api!r}, but must be "openai", "anthropic" or "gemini".')
    if (given := table.get("base_url", _HELPER_APIS[api])) is None:
        raise _BadKeyError('[helper] needs a "base_url", as in base_url = "http://localhost:11434/v1".')
    url = urlsplit(_url(given, "helper.base_url"))
    if "@" in url.netloc or url.query or url.fragment:
        raise _BadKeyError('"helper.base_url" cannot hold a user, password, query or fragment.')
    if "api" not in table and "/openai" not in url.path:
        api = next((name for name, own in _HELPER_APIS.items() if own == f"https://{url.netloc}"), api)
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", table.get("api_key_env", "_")):
        raise _BadKeyError('"helper.api_key_env" must be the name of an environment variable, and not the key itself.')
    parameters = _table(table.get("parameters", {}), "helper.parameters", "a section: [helper.parameters]")
    try:
        json.dumps(parameters, allow_nan=False)
    except (TypeError, ValueError):
        raise _BadKeyError('"helper.parameters" can hold only what JSON can. Put a date in quotes.') from None
    return HelperSettings(table["model"], given, table.get("api_key_env"), api, None, parameters, **limits)


def _mode(value: Json) -> Mode:
    if value not in MODES:
        raise _BadKeyError(f'"mode" is {value!r}, but must be "live", "shadow" or "record".')
    return MODES[MODES.index(value)]


def _switched_off() -> bool:
    """Whatever is not plainly "on" is off, so that a slip of the hand in an emergency still stops serving."""
    return os.environ.get("WELLWORN_SERVING", "").strip().lower() not in ("", "on", "1", "true", "yes")


def _number(value: Json, key: str) -> float:
    lowest, highest, rule = _NUMBERS.get(key) or _HELPER_NUMBERS[key.removeprefix("helper.")]
    if isinstance(value, bool) or not isinstance(value, int | float) or not lowest <= value <= highest:
        raise _BadKeyError(f'"{key}" is {value!r}, but must {rule}.')
    return value


def _flag(value: Json, key: str) -> bool:
    if not isinstance(value, bool):
        raise _BadKeyError(f'"{key}" is {value!r}, but must be true or false, without quotes.')
    return value


def _max_error(value: Json) -> float:
    if not isinstance(value, float) or not 0 < value < 1:
        raise _BadKeyError(f'"max_error" is {value!r}, but must lie between 0 and 1. For 15%, write max_error = 0.15.')
    return value


def _effects(value: Json) -> Effects:
    tools = _table(value, "tools", "a section: [tools]")
    _refuse_unknown(tools, _TOOL_KEYS, "tools.")
    reads_when = {}
    for tool, rules in _table(tools.get("reads_when", {}), "tools.reads_when", "a section: [tools.reads_when]").items():
        key, shape = f"tools.reads_when.{tool}", 'a table of arguments and patterns, as in { command = ["ls *"] }'
        arguments = _table(rules or None, key, shape)
        reads_when[tool] = {name: _patterns(patterns, f"{key}.{name}") for name, patterns in arguments.items()}
    reads, writes = (_patterns(tools.get(key, []), f"tools.{key}") for key in ("reads", "writes"))
    return Effects(reads, writes, reads_when)


def _table(value: Json, key: str, shape: str) -> JsonObject:
    if not isinstance(value, dict):
        raise _BadKeyError(f'"{key}" must be {shape}.')
    return value


def _patterns(value: Json, key: str) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(pattern, str) and pattern for pattern in value):
        raise _BadKeyError(f'"{key}" must be a list of names or patterns in quotes, as in ["one", "other_*"].')
    return tuple(value)
