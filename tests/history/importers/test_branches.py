"""Logs of coding agents that were rewound, rolled back or forked, and what those programs put in the user's mouth."""

import json

import pytest

from tests.support.export_formats import claude_line, codex_line
from tests.support.exports import reply, story, user
from wellworn.history.formats import read_files


def under(parent, number, message, **fields):
    return claude_line(number, message, parentUuid=parent and f"u{parent}", **fields)


def note(parent, number, **fields):
    return {"type": "system", "sessionId": "v1", "uuid": f"u{number}", "parentUuid": parent and f"u{parent}"} | fields


def use(name, turn="msg_1"):
    block = {"type": "tool_use", "id": name, "name": "find_book", "input": {"title": name}}
    return {"role": "assistant", "id": turn, "content": [block]}


def answer(name):
    return user([{"type": "tool_result", "tool_use_id": name, "content": f"{name} is in"}])


def test_a_rewind_leaves_out_what_it_took_back(stories):
    log = [under(None, 1, user("Tidy up.")), under(1, 2, reply("Which?")), note(2, 3)]
    log += [under(3, 4, user("Emma.")), under(4, 5, use("Emma")), under(5, 6, answer("Emma"))]
    log += [note(3, 7), under(7, 8, user("Kim.")), under(8, 9, use("Kim", "msg_2"))]
    assert stories(log) == stories(log, log) == [["user: Tidy up.", "reply: Which?", "user: Kim.", "find_book(Kim)"]]


def test_calls_that_were_made_together_are_no_branches(stories):
    log = [under(None, 1, user("Both.")), under(1, 2, use("a")), under(2, 3, use("b"))]
    log += [under(3, 4, answer("b")), under(2, 5, answer("a")), under(5, 6, reply("In."))]
    assert stories(log) == [["user: Both.", "find_book(a) + find_book(b)", "-> a is in", "-> b is in", "reply: In."]]


def test_a_rewind_to_the_start_begins_another_conversation(read):
    log = [under(None, 1, user("Emma?")), under(1, 2, reply("In.")), under(None, 3, user("Kim?"))]
    found = [(each.id, story(each)) for each in read(log)[0]]
    assert found == [("v1", ["user: Emma?", "reply: In."]), ("v1#2", ["user: Kim?"])]


@pytest.mark.parametrize("link", [note(None, 3, subtype="compact_boundary", logicalParentUuid="u2"), note(99, 3)])
def test_a_compaction_or_a_lost_line_does_not_end_a_conversation(stories, link):
    log = [under(None, 1, user("Emma?")), under(1, 2, reply("In.")), link, under(3, 4, user("Good."))]
    assert stories(log) == [["user: Emma?", "reply: In.", "user: Good."]]


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        (["<command-name>/model</command-name>", "<local-command-stdout>Set</local-command-stdout>", "Go."], ["Go."]),
        (["<bash-input>ls</bash-input>", "<bash-stdout>a\nb</bash-stdout><bash-stderr></bash-stderr>", "Go."], ["Go."]),
        (["[Request interrupted by user for tool use]", "Go."], ["Go."]),
        (["<ide_opened_file>a.py</ide_opened_file>\nGo.\n<system-reminder>Hm.</system-reminder>"], ["Go."]),
        (
            [
                "<command-message>x</command-message>\n<command-name>/lend</command-name>\n<command-args>Kim</command-args>"
            ],
            ["/lend Kim"],
        ),
        (["What is <bash-input> for?", "<p>Go.</p>"], ["What is <bash-input> for?", "<p>Go.</p>"]),
    ],
)
def test_only_what_the_user_asked_of_the_model_is_their_speech(stories, written, spoken):
    [told] = stories([claude_line(at, message) for at, message in enumerate([*map(user, written), reply("Yes.")])])
    assert [line.removeprefix("user: ") for line in told if line.startswith("user: ")] == spoken


def items(*messages):
    return [codex_line("response_item", {"type": "message"} | message) for message in messages]


def rollback(turns):
    return codex_line("event_msg", {"type": "thread_rolled_back", "num_turns": turns})


def header(name, day=1, **fields):
    return codex_line("session_meta", {"id": name} | fields) | {"timestamp": f"2025-03-0{day}T10:00:00Z"}


def numbered(lines, start=0):
    return [line | {"ordinal": at} for at, line in enumerate(lines, start)]


FIRST = items(user("Emma?"), reply("In."))
SECOND = items(user("Kim?"), reply("Out."), user("<turn_aborted>Stopped.</turn_aborted>"))
THIRD = items(user("Dune?"), reply("Lost."))
EMMA, DUNE = ["user: Emma?", "reply: In."], ["user: Dune?", "reply: Lost."]


@pytest.mark.parametrize(
    ("undone", "left"),
    [([1], EMMA), ([2], []), ([1, 1], []), ([9], []), ([0, 1], EMMA)],
)
def test_a_rollback_takes_back_the_users_last_turns(stories, undone, left):
    assert stories([header("v1"), *FIRST, *SECOND, *map(rollback, undone), *THIRD]) == [left + DUNE]


def test_a_fork_that_copies_its_parent_keeps_its_own_name(read):
    parent = [header("v1"), *FIRST, *SECOND]
    fork = [header("v2", 2, forked_from_id="v1"), header("v1", 2), *parent[1:], rollback(1), *THIRD]
    for files in ([parent, fork], [fork + parent]):
        found = {each.id: story(each) for each in read(*files)[0]}
        assert (found["v2"], found["v1"][2]) == (EMMA + DUNE, "user: Kim?")


def test_a_header_that_is_written_again_starts_nothing(stories):
    assert stories([header("v1"), *FIRST, header("v1", 2), *THIRD]) == [EMMA + DUNE]


def test_of_two_copies_of_a_rollout_the_longer_counts(stories):
    log = [header("v1"), *FIRST, *THIRD]
    assert stories(log, log[:3]) == stories(log[:3], log) == [EMMA + DUNE]


def going_on(name, base):
    first = header(name, 2, history_base={"thread_id": base, "end_ordinal_exclusive": 3})
    return numbered([first, *(line | {"timestamp": first["timestamp"]} for line in THIRD)], 3)


def test_a_fork_that_points_into_its_parent_gets_its_start_from_there(read):
    records, problems = read(going_on("v2", "v1"), numbered([header("v1"), *FIRST, *SECOND]))
    assert ([each.id for each in records], story(records[0]), problems) == (["v2", "v1"], EMMA + DUNE, [])


def test_a_fork_without_its_parent_says_so(read):
    [found], [problem] = read(going_on("v2", "v1"))
    assert story(found) == DUNE
    assert problem.startswith("0.jsonl:1: goes on from a rollout that is in none of these files")


def test_a_reverted_thread_takes_the_place_of_its_earlier_rollout(tmp_path):
    thread, rollout = (f"0198c0de-0000-7000-8000-00000000000{number}" for number in "12")
    logs = {
        tmp_path / f"rollout-2025-03-02T10-00-00-{thread}_{rollout}.jsonl": going_on(thread, thread),
        tmp_path / f"rollout-2025-03-01T10-00-00-{thread}.jsonl": numbered([header(thread), *FIRST, *SECOND]),
    }
    for path, lines in logs.items():
        path.write_text("\n".join(map(json.dumps, lines)))
    assert [(each.id, story(each)) for each in read_files(list(logs))] == [(thread, EMMA + DUNE)]
