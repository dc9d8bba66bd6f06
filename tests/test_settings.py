import pytest

from wellworn.errors import SettingsError
from wellworn.messages.effects import Effects
from wellworn.settings import load_settings


def configured(home, text, encoding="utf-8"):
    home.mkdir()
    (home / "wellworn.toml").write_text(text, encoding=encoding)
    return load_settings()


@pytest.mark.sqlite
def test_defaults_need_no_file_and_create_none(home):
    settings = load_settings()
    assert (settings.home, settings.workspace, settings.upstream, settings.max_error) == (home, "default", None, 0.15)
    assert settings.database_url == f"sqlite:///{home}/wellworn.db"
    assert not home.exists()


def test_the_argument_outranks_the_environment_and_a_tilde_is_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load_settings("~/new dir/x").home == tmp_path / "new dir" / "x"


def test_the_home_is_in_the_current_folder_when_nothing_names_one(tmp_path, monkeypatch):
    monkeypatch.setenv("WELLWORN_HOME", "")
    monkeypatch.chdir(tmp_path)
    assert load_settings().home == tmp_path / ".wellworn"


def test_a_database_url_is_taken_from_the_environment_and_kept_out_of_repr(monkeypatch):
    monkeypatch.setenv("WELLWORN_DATABASE_URL", "postgresql://me:hunter2@db/x")
    settings = load_settings()
    assert settings.database_url == "postgresql://me:hunter2@db/x"
    assert "hunter2" not in repr(settings)


def test_every_key_is_read_even_behind_a_byte_order_mark(home):
    text = """
upstream = "http://localhost:8000/v1"
max_error = 0.05
[tools]
reads = ["shelf_*"]
writes = ["get_ticket"]
[tools.reads_when]
shell = { command = ["ls *"] }
"""
    settings = configured(home, text, "utf-8-sig")
    assert (settings.upstream, settings.max_error) == ("http://localhost:8000/v1", 0.05)
    assert settings.effects == Effects(("shelf_*",), ("get_ticket",), {"shell": {"command": ("ls *",)}})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("max_eror = 0.1", '"max_eror" is not a setting. Did you mean "max_error"?'),
        ("colour = 1", "use one of: upstream, upstreams, max_error"),
        ("[tools]\nmax_error = 0.1", "Move it above the first [section]"),
        ('reads = ["a"]', "Move it under [tools]"),
        ("max_error = 15", "For 15%, write max_error = 0.15"),
        ("max_error = nan", '"max_error" is nan'),
        ('upstream = "localhost:8000"', '"upstream" must be an http or https URL'),
        ('upstream = "http://host:port"', '"upstream" must be an http or https URL'),
        ('[tools]\nwrites = "pay"', '"tools.writes" must be a list'),
        ("tools = 3", '"tools" must be a section'),
        ("[tools.reads_when]\nshell = {}", '"tools.reads_when.shell" must be a table of arguments'),
        ("[tools.reads_when]\nshell = {command = [1]}", '"tools.reads_when.shell.command" must be a list'),
        ("\nmax_error = ", "is not valid TOML"),
    ],
)
def test_a_bad_setting_is_refused_with_file_key_and_fix(home, text, said):
    with pytest.raises(SettingsError) as refusal:
        configured(home, text)
    assert str(refusal.value).startswith(f"{home / 'wellworn.toml'}: ")
    assert said in str(refusal.value)


def test_a_home_that_is_a_file_is_refused(home):
    home.touch()
    with pytest.raises(SettingsError, match="is not a folder"):
        load_settings()


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('mode = "dry"', '"live", "shadow" or "record"'),
        ("rollout_percent = 101", "from 0 to 100"),
        ("spot_check_share = 5", "For 5%, write 0.05"),
        ("spot_check_share = nan", "from 0 to 1"),
        ("retention_days = 0", "Leave it out to keep everything"),
        ("relearn_seconds = true", "a number of seconds"),
        ('scrub = "false"', "true or false, without quotes"),
        ('webhook = "file:///hook"', "an http or https URL"),
        ('upstreams.antropic = "https://example.com"', 'Did you mean "upstreams.anthropic"'),
        ('never_served = ["x"]', "Move it under [tools]"),
    ],
)
def test_a_bad_setting_of_the_loop_is_refused_with_its_rule(home, line, said):
    home.mkdir()
    (home / "wellworn.toml").write_text(line)
    with pytest.raises(SettingsError) as refusal:
        load_settings(home)
    assert said in str(refusal.value)


def test_the_workspace_comes_from_the_environment(monkeypatch):
    assert load_settings().workspace == "default"
    monkeypatch.setenv("WELLWORN_WORKSPACE", "north-2")
    assert load_settings().workspace == "north-2"


@pytest.mark.parametrize("name", ["North", "../up", "a b", "-a", "a" * 65, "a\n"])
def test_a_workspace_whose_name_could_not_be_a_folders_is_refused(monkeypatch, name):
    monkeypatch.setenv("WELLWORN_WORKSPACE", name)
    with pytest.raises(SettingsError, match="WELLWORN_WORKSPACE"):
        load_settings()


@pytest.mark.parametrize(
    "line",
    [
        'allowed_hosts = "a.test"',
        'allowed_hosts = ["a.test:80"]',
        'allowed_hosts = ["*"]',
        'allowed_origins = ["a.test"]',
    ],
)
def test_a_host_or_origin_in_the_wrong_form_is_refused_with_an_example(home, line):
    home.mkdir(exist_ok=True)
    (home / "wellworn.toml").write_text(line)
    with pytest.raises(SettingsError, match=r"example\.com"):
        load_settings()
