import bz2
import gzip
import json
import lzma
import random

import pytest

from tests.support.library import lines, record
from wellworn.errors import HistoryError, Problem
from wellworn.history.files import find_files, zstd
from wellworn.history.formats import read_file
from wellworn.history.json_values import MAX_DEPTH, read_values

THREE = [record(1), record(2), record(3)]
TEXT = lines(*THREE)


@pytest.fixture
def read(tmp_path):
    def run(content):
        path = tmp_path / "history"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        found = list(read_file(path))
        assert {each.file for each in found if isinstance(each, Problem)} <= {str(path)}
        problems = [(each.line, each.message) for each in found if isinstance(each, Problem)]
        return [each.to_json() for each in found if not isinstance(each, Problem)], problems

    return run


FORMS = {
    "plain": TEXT,
    "no last newline": TEXT.strip(),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "joined files": b"".join(lines(each).encode("utf-8-sig") for each in THREE),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "blank lines": "\n" + TEXT.replace("\n", "\n \t\n\n"),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 without a mark": TEXT.encode("utf-16-be"),
    "gzip": gzip.compress(TEXT.encode()),
    "joined gzip": b"".join(gzip.compress(lines(each).encode()) for each in THREE),
    "gzip of UTF-16": gzip.compress(TEXT.encode("utf-16")),
    "joined Zstandard": b"".join(zstd.compress(lines(each).encode()) for each in THREE),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "array": json.dumps(THREE),
    "indented array": json.dumps(THREE, indent=2),
    "indented objects": "\n".join(json.dumps(each, indent=2) for each in THREE),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_way_a_file_was_saved_changes_nothing(read, form):
    assert read(FORMS[form]) == (THREE, [])


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (json.dumps(record(9))[:90], "is not valid JSON"),
        ('{"messages": [', "it ends too early"),
        ('{"messages": [],}', "at column 17"),
        ("[INFO] started", "is not valid JSON"),
        ("# a comment", 'starts with "{"'),
        ("42", "is not a JSON object"),
        ('{"id": "x"}', 'has no "messages"'),
        ('{"messages": []}', 'has no "messages"'),
        ('{"messages": [{"role": "robot"}]}', "messages[0].role"),
        (json.dumps(record(9, tools=3)), "tools"),
        (json.dumps(record(9, success="maybe")), '"success" must be true, false or null'),
        (json.dumps(record(9, group={"id": 1})), '"group" must be text'),
        ('{"a": ' + "9" * 5000 + "}", "too many digits"),
        ('{"a":' + "[" * MAX_DEPTH + "]" * MAX_DEPTH + "}", "nested more than 100"),
        ('{"a":' + "[" * 200_000, "nested more than 100"),
    ],
    ids=lambda value: value[:30],
)
@pytest.mark.parametrize("at", [0, 1, 3])
def test_a_broken_line_is_reported_and_the_rest_is_kept(read, line, said, at):
    records, [(number, message)] = read(lines(*THREE[:at]) + line + "\n" + lines(*THREE[at:]))
    assert (records, number) == (THREE, at + 1)
    assert said in message


def test_a_line_in_another_encoding_is_refused_and_not_misread(read):
    content = lines(THREE[0]).encode() + lines(THREE[1]).encode("cp1252") + lines(THREE[2]).encode()
    assert read(content) == ([THREE[0], THREE[2]], [(2, "holds bytes that are not UTF-8. Save the file as UTF-8")])


def test_a_broken_element_of_an_indented_array_costs_only_itself(read):
    text = json.dumps(THREE, indent=2).replace('"reader2"', "reader2")
    records, [(number, _)] = read(text)
    assert records == [THREE[0], THREE[2]]
    assert "reader2" in text.splitlines()[number - 1]


def test_a_null_in_an_array_costs_only_itself(read):
    assert read(json.dumps([THREE[0], None, THREE[1]])) == (THREE[:2], [(1, "is not a JSON object")])


def test_a_broken_array_on_one_line_says_that_its_rest_is_lost(read):
    records, [(_, message)] = read(json.dumps(THREE).replace('"reader2"', "reader2"))
    assert records == THREE[:1]
    assert "The rest of this line is skipped" in message


def test_a_truncated_gzip_keeps_every_whole_line_and_names_the_first_lost(read):
    many = [record(number) for number in random.Random(0).sample(range(10**9), 300)]
    packed = gzip.compress(lines(*many).encode())
    records, [(number, message)] = read(packed[: len(packed) // 2])
    assert 100 < len(records) < 200
    assert (records, number) == (many[: len(records)], len(records) + 1)
    assert "cut short" in message


@pytest.mark.parametrize("content", ["", "\n\n", "a,b\n" * 5000, '{"spans": []}\n' * 3, b"PK\x03\x04\xff\xfe\x00"])
def test_a_file_of_no_known_format_is_one_problem_that_says_what_is_supported(read, content):
    records, [(_, message)] = read(content)
    assert records == []
    assert "Supported: JSON Lines" in message


def test_numbers_as_labels_and_outcomes_are_understood(read):
    [found], _ = read(lines(record(id=7, group=12.0, success=0)))
    assert (found["id"], found["group"], found["success"]) == ("7", "12", False)


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("indent", [None, 1])
def test_where_the_pieces_are_cut_does_not_matter(size, indent):
    values = [{"a": [True, None, -1.5e-7, '😀"\\'] * count} for count in range(90, 130)]
    text = "\n".join(json.dumps(value, indent=indent) for value in values)
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    assert [found.data for found in read_values(pieces, "f")] == values


def test_a_line_past_the_limit_is_skipped():
    pieces = iter(['{"a": "', *["x" * 1000] * 50, '"}\n{"b": 1}\n'])
    problem, value = read_values(pieces, "f", max_length=5000)
    assert (str(problem), value.data, value.line) == ("f:1: is longer than 5,000 characters", {"b": 1}, 2)


def test_an_array_is_read_as_it_arrives():
    pieces = iter(["[", *[json.dumps(record()) + ","] * 1000])
    assert next(read_values(pieces, "f")).data == record()
    assert len(list(pieces)) > 990


def test_a_folder_gives_its_history_files_in_order(tmp_path):
    for name in ("b.jsonl", "a/c.JSON.gz", "notes.txt", ".hidden.json", ".git/d.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_files([tmp_path, tmp_path / "b.jsonl"]) == [tmp_path / "a/c.JSON.gz", tmp_path / "b.jsonl"]


@pytest.mark.parametrize("name", ["a.jsonl.zst", "a.csv", "a.jsonl.2.gz", "a.jsonl.zip"])
def test_a_folder_passes_over_no_packed_or_rotated_history(tmp_path, name):
    (tmp_path / name).touch()
    assert find_files([tmp_path]) == [tmp_path / name]


def test_a_missing_path_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(HistoryError, match=r"nowhere\.jsonl: cannot be read: No such file"):
        find_files([tmp_path / "nowhere.jsonl"])
    with pytest.raises(HistoryError, match="holds no file"):
        find_files([tmp_path])
