import json
from urllib.parse import quote, quote_plus

import pytest
from pydantic import SecretStr

import wellworn
from wellworn.runs.receipts import MASK, Mask, is_secret_name


def stored(store):
    with store.read() as connection:
        return repr([connection.exec_driver_sql(f"SELECT * FROM {table}").all() for table in ("runs", "run_journal")])


def test_secrets_reach_the_tools_and_no_receipt_and_leave_the_store_at_the_end(runs, routine, store, monkeypatch):
    secrets = ["typed/in 1", "hush-hush-2", "issued-3333", "from-the-environment", "declared-55"]
    got, heard = [], []

    @wellworn.tool(secrets="seal")
    def log_in(word: SecretStr):
        got.append(word.get_secret_value())
        return {"session": {"accessToken": secrets[2]}, "note": f"used {secrets[3]}", "seal": secrets[4]}

    @wellworn.tool
    def use(header: str, more: str):
        got.append([header, more])
        raise ValueError(f"{header!r} and typed%2Fin%201 were refused")

    file = routine(
        "log_in: {word: '${inputs.word}', output: s}",
        "say: Got ${s.session.accessToken} ${s.seal}",
        "ask_user: {question: 'Password for ${s.note}?', var: password}",
        "use: {header: 'x ${s.session.accessToken}', more: '${password}'}",
        more="inputs: {word: string}",
    )
    monkeypatch.setenv("SHELF_API_KEY", secrets[3])
    waiting = runs.start(file, {"word": secrets[1]}, tools=[log_in, use], on_say=heard.append)
    monkeypatch.delenv("SHELF_API_KEY")
    shown = [heard, waiting.to_json(), runs.get(waiting.id).to_json(), runs.list()[0].to_json()]
    ended = runs.answer(waiting.id, secrets[0], tools=[log_in, use])
    assert got == [secrets[1], [f"x {secrets[2]}", secrets[0]]]
    assert ended.reason == f"At step 4: use failed: ValueError: 'x {MASK}' and {MASK} were refused"
    everything = json.dumps([*shown, ended.to_json()]) + stored(store)
    assert [secret for secret in secrets if secret in everything] == []


def test_a_secret_that_is_given_before_the_step_that_declares_it_is_masked_meanwhile(runs, routine):
    use = wellworn.tool(name="use", secrets=["phrase"])(lambda phrase: None)
    file = routine("confirm: Go?", "use: {phrase: '${inputs.words}'}", more="inputs: {words: string}")
    assert runs.start(file, {"words": "open sesame"}, tools=use).inputs == {"words": MASK}


@pytest.mark.parametrize("name", ["password", "DB_PASSWORD", "apiKey", "X-Api-Key", "client_secret", "refresh_token"])
def test_a_name_marks_a_secret(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name", ["max_tokens", "next_page_token", "key", "idempotency_key", "secretary", "PWD", "spin"]
)
def test_a_name_marks_none(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("postgres://ann:hunter22@db/x", f"postgres://ann:{MASK}@db/x"),
        ("Authorization: Bearer abc.def.ghi-12345", f"Authorization: Bearer {MASK}"),
        ("https://example.com/a?x=1&token=abc123&y=2", f"https://example.com/a?x=1&token={MASK}&y=2"),
        ("key sk-" + "a" * 24, f"key {MASK}"),
        ("Bearer responsibilities and risk-assessment-of-the-whole-site", None),
    ],
)
def test_a_secret_is_known_by_its_form(text, masked):
    mask = Mask()
    mask.study(text)
    assert mask.text(text) == (masked or text)


def test_a_short_secret_does_not_spoil_other_values():
    mask, value = Mask(), {"pin": 1234, "order": "A12345", "note": "use 1234", "count": 12, "cvv": "7"}
    mask.study(value)
    assert mask.value(value) == {"pin": MASK, "order": "A12345", "note": f"use {MASK}", "count": 12, "cvv": MASK}


@pytest.mark.parametrize("spell", [json.dumps, repr, quote, quote_plus])
def test_a_secret_is_masked_as_an_error_may_spell_it(runs, routine, spell):
    @wellworn.tool
    def enter(db_pass):
        raise ValueError(spell(db_pass))

    file = routine("enter: {db_pass: '${inputs.word}'}", more="inputs: {word: string}")
    receipt = runs.start(file, {"word": 'é "otter"/4'}, tools=enter)
    assert ("ValueError" in receipt.reason, "otter" in str(receipt)) == (True, False)
