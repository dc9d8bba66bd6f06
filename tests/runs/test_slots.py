from datetime import timedelta

import pytest

import wellworn
from tests.support.shed import LOANS, REPAIR, WHEN, WHICH, repair_of
from wellworn.errors import RunError

DAY = "collect: {var: day, pattern: <date>, question: 'Which day?'}"
SIZE = "choose: {var: size, among: [small, large], default: small, question: 'Which size?'}"


class Shed:
    def __init__(self):
        self.calls = []
        self.tools = [self.list_loans, self.get_slots, self.book_repair, self.pay]

    @wellworn.tool(effect="read")
    def list_loans(self, member_id):
        self.calls.append("list_loans")
        return LOANS

    @wellworn.tool(effect="read")
    def get_slots(self, day):
        self.calls.append(("get_slots", day))
        return f"noon of {day}"

    @wellworn.tool(effect="write")
    def book_repair(self, loan_id, day):
        self.calls.append((loan_id, day))

    @wellworn.tool(effect="write")
    def pay(self, value=0):
        self.calls.append(("pay", value))


@pytest.fixture
def shed():
    return Shed()


@pytest.fixture
def play(runs, shed, write):
    """Starts a run, by default of the repair, and gives it these answers one by one."""

    def play(*answers, file=None, given=(), **options):
        inputs = {} if file else {"member_id": "M-17"}
        receipt = runs.start(file or write("job.yaml", REPAIR), inputs, tools=shed.tools, answers=given, **options)
        for answer in answers:
            receipt = runs.answer(receipt.id, answer, place=receipt.waiting.place, tools=shed.tools)
        return receipt

    return play


def test_a_run_asks_as_a_conversation_does(play, shed):
    receipt = play("the saw", "May 9 2031", "Yes, book it.")
    assert [step.text for step in receipt.steps[1:4]] == [WHICH, WHEN, repair_of(1, 9)]
    assert (receipt.status, shed.calls) == ("done", ["list_loans", ("L-2177", "2031-05-09")])


@pytest.mark.parametrize("answer", [2, "2", "L-2177", "circular"])
def test_an_option_is_named_by_its_place_its_id_or_its_words(play, answer):
    assert play(answer, "2031-05-09").waiting.text == repair_of(1, 9)


def test_one_answer_settles_later_slots_and_today_is_the_day_of_the_start(play, shed):
    receipt = play("the drill, tomorrow", "y")
    assert shed.calls[-1] == ("L-1041", str(receipt.started.date() + timedelta(days=1)))


def test_an_unreadable_answer_is_asked_once_more_and_then_hands_over(play):
    assert (play("the thing").waiting.text, play("the thing", "1").waiting.text) == (WHICH, WHEN)
    receipt = play("the thing", "7")
    assert (receipt.handed_over, receipt.reason) == (
        True,
        'Handed over at step 2: two answers for "loan" could not be read',
    )


@pytest.mark.parametrize(
    "answers",
    [
        ["No."],
        ["1", "2031-05-09", "no"],
        ["1", "2031-05-09", False],
        ["1", "2031-05-09", ""],
        ["1", "2031-05-09", "hm", "Yes, once I confirm it."],
    ],
)
def test_a_no_or_no_yes_hands_over(play, shed, answers):
    assert (play(*answers).handed_over, shed.calls) == (True, ["list_loans"])


def test_a_correction_leads_to_a_new_read_back_at_a_place_of_its_own(play, shed):
    receipt = play("1", "2031-05-09", "No, the saw", "Yes, but on May 12, 2031", "yes")
    asked = [(step.place, step.text) for step in receipt.steps if step.kind == "confirm"]
    assert asked == [("4", repair_of(0, 9)), ("4.take2", repair_of(1, 9)), ("4.take3", repair_of(1, 12))]
    assert shed.calls == ["list_loans", ("L-2177", "2031-05-12")]


def test_a_read_is_made_again_only_if_its_arguments_have_changed(play, shed, routine):
    file = routine(DAY, "get_slots: {day: '${day}', output: slot}", SIZE, "confirm: 'Take the ${size} one at ${slot}?'")
    receipt = play("2031-05-09", "No, 2031-05-12", "large", file=file)
    assert receipt.waiting.text == "Take the large one at noon of 2031-05-12?"
    assert shed.calls == [("get_slots", "2031-05-09"), ("get_slots", "2031-05-12")]


def test_what_was_settled_before_a_write_stays(play, shed, routine):
    steps = DAY, "pay: {value: '${day}'}", "confirm: 'Shall I pay again for ${day}?'", "pay: {value: 'again ${day}'}"
    receipt = play("2031-05-09", "Make it 2031-05-12", file=routine(*steps))
    assert (receipt.waiting.text, shed.calls) == ("Shall I pay again for 2031-05-09?", [("pay", "2031-05-09")])


def test_each_round_needs_its_own_answer_and_its_own_yes(play, shed, routine):
    body = (
        "[collect: {var: n, pattern: <number>, question: 'How many?'}, confirm: 'Shall I pay?', pay: {value: '${n}'}]"
    )
    receipt = play("3", "yes", "5", file=routine(f"for_each: {{var: round, in: [1, 2], steps: {body}}}"))
    assert (receipt.waiting.kind, shed.calls) == ("confirm", [("pay", 3)])
    assert (
        play("3", "yes", "5", "yes", file=routine(f"for_each: {{var: round, in: [1, 2], steps: {body}}}")).status
        == "done"
    )
    assert shed.calls[1:] == [("pay", 3), ("pay", 5)]


def test_rounds_that_ask_in_the_same_words_keep_their_answers_apart(play, routine):
    body = "[choose: {var: size, among: [small, large], question: 'Which size?'}]"
    loop = f"for_each: {{var: round, in: [1, 2], steps: {body}, collect: '${{size}}', output: sizes}}"
    assert play("large", "small", file=routine(loop, more="outputs: {sizes: '${sizes}'}")).outputs == {
        "sizes": ["large", "small"]
    }


def test_answers_can_be_given_beforehand_and_a_dry_run_writes_nothing(play, shed):
    receipt = play(given=[("loan", "saw"), ("day", "2031-05-09")], dry_run=True)
    assert (receipt.status, shed.calls) == ("done", ["list_loans"])
    assert [step.arguments for step in receipt.steps if step.effect == "write"] == [
        {"loan_id": "L-2177", "day": "2031-05-09"}
    ]
    with pytest.raises(RunError, match='Did you mean "loan"'):
        play(given=[("laon", "saw")])


def test_a_given_answer_outranks_a_default_which_does_not_cover_for_a_wrong_one(play, routine):
    file = routine(SIZE, more="outputs: {size: '${size}'}")
    assert [play(file=file, given=given).outputs for given in ([], [("size", "large")])] == [
        {"size": "small"},
        {"size": "large"},
    ]
    assert play(file=file, given=[("size", "huge")]).waiting.place == "1.take2"


def test_a_called_routine_can_choose_several(play, routine):
    several = "choose: {var: parts, among: [belt, blade, case], several: true, question: 'Which parts?'}"
    routine(several, name="inner", more="outputs: {parts: '${parts}'}")
    file = routine("call: {routine: inner, output: got}", more="outputs: {parts: '${got.parts}'}")
    assert play([1, 3], file=file).outputs == {"parts": ["belt", "case"]}


def test_a_read_back_with_a_secret_takes_its_yes(play, shed, routine):
    file = routine(
        "collect: {var: pin, pattern: '\\d{6}', question: 'Which PIN?'}",
        "confirm: 'Use ${pin}?'",
        "pay: {value: '${pin}'}",
    )
    receipt = play("481516", "yes", file=file)
    assert (shed.calls, "481516" in str(receipt.to_json())) == ([("pay", "481516")], False)


@pytest.mark.parametrize("first", [[], [SIZE]])
@pytest.mark.parametrize(
    ("answer", "relayed", "pays"),
    [
        ("Yes, once I confirm it.", True, False),
        ("Yes. What are your opening hours?", False, False),
        ("Yes. What are your opening hours?", True, True),
    ],
)
def test_a_yes_with_more_counts_only_where_someone_sees_the_rest(
    runs, play, shed, routine, first, answer, relayed, pays
):
    receipt = play(file=routine(*first, "confirm: Shall I pay the bill?", "pay"))
    runs.answer(receipt.id, answer, relayed=relayed, tools=shed.tools)
    assert bool(shed.calls) is pays


def test_a_yes_that_was_acted_on_stays_one(runs, play, shed, routine, monkeypatch):
    receipt = play("yes", file=routine("confirm: Shall I pay?", "pay", "ask_user: {question: Why, var: why}"))
    monkeypatch.setattr("wellworn.runs.answers.read_answer", lambda *texts: "other")
    assert runs.answer(receipt.id, "because", tools=shed.tools).status == "done"


def test_the_command_line_answers_slots(cli, routine):
    file = routine(DAY, SIZE, more="outputs: {got: '${size} ${day}'}")
    receipt = cli("run", file, "--answer", "day=9 May 2031", "--answer", "size=2", "--json").json()
    assert receipt["outputs"] == {"got": "large 2031-05-09"}
