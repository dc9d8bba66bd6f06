import json
import threading

import pytest

from tests.support.provider import MODEL_TEXT, Provider
from wellworn.errors import HelperError, SettingsError
from wellworn.helper.client import Client
from wellworn.messages.model import Assistant, System, User
from wellworn.settings import helper_settings, load_settings

TALK = [System("Be brief."), User("One?"), Assistant("Two."), User("Three?")]


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


def ask(folder, seconds=20, **table):
    return Client(helper_settings(table, folder)).complete(TALK, max_tokens=9, seconds=seconds)


def refuse(handler, status, text, **headers):
    handler.send_response(status)
    for name, value in (headers | {"content-length": len(text)}).items():
        handler.send_header(name.replace("_", "-"), str(value))
    handler.end_headers()
    handler.wfile.write(text.encode())


@pytest.mark.parametrize(
    ("api", "target", "header", "value"),
    [
        ("openai", "/v1/chat/completions", "authorization", "Bearer k-1"),
        ("anthropic", "/v1/messages", "x-api-key", "k-1"),
        ("gemini", "/v1/models/small:generateContent", "x-goog-api-key", "k-1"),
    ],
)
def test_each_api_is_asked_in_its_own_way(provider, tmp_path, monkeypatch, api, target, header, value):
    monkeypatch.setenv("SMALL_KEY", "k-1\n")
    answer = ask(tmp_path, model="small", base_url=provider.url, api=api, api_key_env="SMALL_KEY")
    (sent,) = provider.received
    assert (answer.text, answer.complete, sent.target, sent.headers[header]) == (MODEL_TEXT, True, target, value)
    assert answer.usage.input > 0
    assert all(one.text.encode() in sent.body for one in TALK)


def test_parameters_that_a_reasoning_model_refuses_are_left_out(provider, tmp_path):
    def script(handler):
        body = json.loads(handler.received.body)
        if "max_tokens" in body:
            return refuse(handler, 400, "Use 'max_completion_tokens' instead.")
        return refuse(handler, 400, "'temperature' does not support 0") if "temperature" in body else handler.complete()

    provider.script = script
    assert ask(tmp_path, model="m", base_url=provider.url, parameters={"seed": 3}).text == MODEL_TEXT
    last = json.loads(provider.received[-1].body)
    assert (last["max_completion_tokens"], last["seed"]) == (9, 3)


def test_a_refusal_is_told_without_the_key(provider, tmp_path, monkeypatch):
    monkeypatch.setenv("SMALL_KEY", "k-secret")
    provider.script = lambda handler: refuse(handler, 429, "Slow down, k-secret.", retry_after=7)
    with pytest.raises(HelperError, match=r"answered 429: Slow down, \*\*\*\.") as failure:
        ask(tmp_path, model="m", base_url=provider.url, api_key_env="SMALL_KEY")
    assert failure.value.retry_after == 7


def test_a_page_that_is_no_answer_is_an_error(provider, tmp_path):
    provider.script = lambda handler: refuse(handler, 200, "<html>")
    with pytest.raises(HelperError, match="Check base_url and api"):
        ask(tmp_path, model="m", base_url=provider.url)


def test_a_silent_server_is_given_up(provider, tmp_path):
    over = threading.Event()
    provider.script = lambda handler: over.wait()
    with pytest.raises(HelperError, match=r"within 0\.05 s"):
        ask(tmp_path, seconds=0.05, model="m", base_url=provider.url)
    over.set()


def test_a_function_gets_one_prompt(tmp_path):
    (tmp_path / "mine.py").write_text("async def small(prompt): return prompt.upper()\ndef broken(prompt): 1 / 0")
    assert ask(tmp_path, function="mine.py:small").text == "BE BRIEF.\n\nONE?\n\nTWO.\n\nTHREE?"
    with pytest.raises(HelperError, match="ZeroDivisionError"):
        ask(tmp_path, function="mine.py:broken")


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("https://api.anthropic.com", "anthropic"),
        ("https://generativelanguage.googleapis.com/v1beta", "gemini"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "openai"),
        ("http://localhost:11434/v1", "openai"),
    ],
)
def test_the_api_follows_from_the_address(tmp_path, url, api):
    assert helper_settings({"model": "m", "base_url": url}, tmp_path).api == api


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("model = 'm'", 'needs a "base_url"'),
        ("base_url = 'http://h'", 'needs a "model"'),
        ("model = 'm'\napi_key = 'sk-1'", "does not belong in this file"),
        ("model = 'm'\napi = 'gemini'\napi_key_env = 'sk-1'", "not the key itself"),
        ("model = 'm'\nbase_url = 'http://me:sk-1@h'", "cannot hold a user"),
        ("function = 'mine.py'", "FILE.py:NAME"),
        ("function = 'a:b'\nseconds = 0", "number of seconds"),
        ("modle = 'm'", 'Did you mean "helper.model"'),
    ],
)
def test_a_bad_setting_says_what_to_do(tmp_path, text, told):
    (tmp_path / "wellworn.toml").write_text(f"[helper]\n{text}")
    with pytest.raises(SettingsError, match=told) as refusal:
        load_settings(tmp_path)
    assert "sk-1" not in str(refusal.value)
