from dataclasses import replace

import pytest

from tests.support.library import damage, finding, history_file, proof, record, yaml
from wellworn.history.history import History
from wellworn.library.entry import Disagreement
from wellworn.library.library import Library


@pytest.fixture
def learned(store, tmp_path):
    History(store).import_files([history_file(tmp_path, record(1), record(2))])
    differences = [
        Disagreement(1, "reply", "[red]Hi[/red] :smile: \x1b[2J", "Hello.", "Good day."),
        Disagreement(2, "reply", "Hi", "Hello.", "Go away.", failed=True),
    ]
    return Library(store).settle([finding(disagreements=differences)], learned_through=2)[0]


@pytest.fixture
def write(tmp_path):
    def run(text, name="routine.yaml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return run


def test_an_empty_list_says_what_to_do_first_and_creates_nothing(cli, home):
    code, out, _ = cli("routines", "list")
    assert (code, "wellworn learn" in out) == (0, True)
    assert cli("routines", "list", "--json").json() == []
    assert not home.exists()


def test_list_gives_state_and_proof(cli, learned):
    assert cli("routines", "list").out.splitlines()[1].split() == [
        "greet",
        "live",
        "learned",
        "no",
        "1",
        "38",
        "2",
        "of",
        "40",
    ]
    [listed] = cli("routines", "list", "--json").json()
    assert (listed["name"], listed["state"], listed["proof"]["saved"]) == ("greet", "live", 38)


def test_list_never_cuts_a_name(cli, store):
    name = "greet" + "_again" * 9
    Library(store).settle([finding(name)], learned_through=0)
    assert cli("routines", "list").out.splitlines()[1].split()[:2] == [name, "live"]


def test_list_names_a_broken_routine_among_the_others(cli, store):
    Library(store).settle([finding("greet"), finding("part")], learned_through=0)
    damage(store, "greet", 1, text="[")
    code, out, err = cli("routines", "list")
    assert (code, "live (broken)" in out, "part" in out) == (0, True, True)
    assert err.startswith("greet (version 1)")


def test_show_gives_yaml_proof_disagreements_and_guards(cli, learned):
    out = cli("routines", "show", "greet").out
    parts = [
        "greet, version 1, learned: live",
        learned.text,
        "at most 11.0%",
        "Good day.",
        "conversations that failed",
        "Go away.",
        "reply: goes ahead from a chance of 0.80",
        "-3.00  asks a question",
        "+2.50  first turn",
    ]
    assert sorted(parts, key=out.index) == parts


def test_show_prints_users_text_as_text(cli, learned):
    assert "[red]Hi[/red] :smile: \\x1b[2J" in cli("routines", "show", "greet").out


def test_show_gives_any_version_as_yaml_or_json(cli, learned, write):
    cli("routines", "add", write(yaml(says="Grüß dich.")))
    assert cli("routines", "show", "greet", "--yaml").out == yaml(says="Grüß dich.")
    shown = cli("routines", "show", "greet", "--version", 1, "--json").json()
    assert (shown["text"], shown["guards"]["reply"]["threshold"]) == (learned.text, 0.8)
    assert (len(shown["proof"]["disagreements"]), len(shown["versions"])) == (2, 2)


@pytest.mark.parametrize("command", ["show", "diff", "promote", "suspend", "rollback"])
def test_an_unknown_name_gets_a_suggestion(cli, learned, command):
    assert cli("routines", command, "gret") == (1, "", 'There is no routine "gret". Did you mean "greet"?\n')


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_check_needs_no_store_and_creates_none(cli, home, write, encoding):
    code, out, _ = cli("routines", "check", write(yaml(), encoding=encoding))
    assert (code, "greet passes" in out, home.exists()) == (0, True, False)


def test_check_reports_every_file_with_its_line(cli, learned, write, tmp_path):
    good = write(yaml(), "good.yaml")
    unknown_tool = write("routine: look\nsteps:\n  - find_bok: {title: Emile}\nwhen: {follows: user}\n", "tool.yaml")
    latin = write(yaml("part", "Adiós."), "latin.yaml", "cp1252")
    outcome = cli("routines", "check", good, unknown_tool, latin, tmp_path / "nowhere.yaml", "--json")
    assert outcome.code == 1
    assert [[problem["line"] for problem in file["problems"]] for file in outcome.json()] == [[], [3], [5], [0]]
    assert f"{unknown_tool}:3: " in outcome.err


def test_add_stores_nothing_if_one_file_fails(cli, learned, write):
    bad = write("routine: look\nsteps:\n  - find_bok: {title: Emile}\nwhen: {follows: user}\n", "bad.yaml")
    assert cli("routines", "add", write(yaml("part")), bad).code == 1
    assert [each["name"] for each in cli("routines", "list", "--json").json()] == ["greet"]


def test_add_takes_routines_that_call_each_other_in_any_order(cli, write):
    outer = write("routine: outer\nsteps:\n  - call: {routine: greet}\n", "outer.yaml")
    assert [each["name"] for each in cli("routines", "add", outer, write(yaml()), "--json").json()] == [
        "outer",
        "greet",
    ]


def test_add_refuses_two_files_with_one_name(cli, write):
    code, _, err = cli("routines", "add", write(yaml(), "a.yaml"), write(yaml(says="Other."), "b.yaml"))
    assert (code, "is also the name" in err) == (1, True)


def test_an_edit_of_a_live_routine_says_what_is_served_and_can_be_undone(cli, learned, home):
    path = home / "routines" / "greet.yaml"
    assert cli("routines", "add", path).out == "greet is unchanged: version 1, live.\n"
    path.write_text(learned.text.replace("Hello.", "Welcome."))
    assert "Version 1 was live and is no longer served" in cli("routines", "add", path).out
    assert "+  - say: Welcome." in cli("routines", "diff", "greet").out
    assert "+  - say: Hello." in cli("routines", "diff", "greet", 2, 1, "--json").json()["diff"]
    assert cli("routines", "rollback", "greet").out == "greet is now at version 1, live.\n"
    assert "rollback greet --version 2" in cli("routines", "list").err
    assert cli("routines", "rollback", "greet", "--version", 2, "--json").json()["state"] == "proposed"


def test_promote_and_suspend_record_who_and_why(cli, write):
    cli("routines", "add", write(yaml()))
    promoted = cli("routines", "promote", "greet", "--to", "shadow", "--by", "ada", "--json")
    assert (promoted.json()["state"], "It has no proof" in promoted.err) == ("shadow", True)
    assert "Its turns go to the model" in cli("routines", "suspend", "greet", "--by", "bo", "--reason", "rude").out
    assert "bo: suspend version 1: suspended: rude" in cli("routines", "show", "greet").out


def test_a_proofs_reason_ends_its_sentence(cli, store, learned):
    Library(store).record_proof("greet", 1, replace(proof(passed=False), reason="too rare: it had 2 turns"))
    assert "Not passed: too rare: it had 2 turns.\n" in cli("routines", "show", "greet").out
    assert "it had 2 turns. Your word stands" in cli("routines", "promote", "greet").err
