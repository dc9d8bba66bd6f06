import decimal
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from wellworn.routines.expressions import ExpressionError, evaluate, fields, is_variable_name, names, wrong_calls

SCOPE = {
    "book": {"title": "Emma", "fine": 2.5, "copies": [{"shelf": "B", "age": 3}, {"shelf": "A", "age": 1.5}]},
    "shelves": {"c": 3, "a": 1, "b": 2, "e": 5, "d": 4},
    "nothing": None,
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("2 * 2.5", 5),
        ("1 < 2.5", True),
        ("7 / 2", 3.5),
        ("6 / 2", 3),
        ("0.1 + 0.2", 0.3),
        ("19.99 - 20", -0.01),
        ("7.5 % 2", 1.5),
        ("-7 % 2", -1),
        ("size(book.copies) * 0.75", 1.5),
        ("9007199254740993 + 2", 9007199254740995),
        ("1 == 1.0 && 2.0 in [1, 2]", True),
        ("[3, 1.5, 2].sort()", [1.5, 2, 3]),
        ("book.copies.sortBy(c, c.age).map(c, c.shelf)", ["A", "B"]),
        ("book.copies.map(c, c.age * 2)", [6, 3]),
        ("string(1234567.891)", "1234567.891"),
    ],
)
def test_whole_and_decimal_numbers_mix(source, expected):
    assert repr(evaluate(source, SCOPE)) == repr(expected)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("money(1234.5)", "1,234.50"),
        ("money(1234.5, '$')", "$1,234.50"),
        ("money(-2.675, '€')", "-€2.68"),
        ("money(-0.001)", "0.00"),
        ("sum([0.1, 0.2, 1])", 1.3),
        ("sum([])", 0),
        ("abs(-2.5)", 2.5),
        ("round(2.675, 2)", 2.68),
        ("round(2.5)", 3),
        ("round(1250, -2)", 1300),
        ("min([2, 1.5])", 1.5),
        ("max(['a', 'b'])", "b"),
        ("keys(shelves)", ["a", "b", "c", "d", "e"]),
        ("values(shelves)", [1, 2, 3, 4, 5]),
        ("listing(['a'])", "a"),
        ("listing(['a', 2])", "a and 2"),
        ("listing(['a', 'b', 'c'], 'or')", "a, b or c"),
        ('title("it\'s MARY-jane")', "It's Mary-Jane"),
        ("lower('É') + upper('é')", "éÉ"),
        ("'a-b-c'.replace('-', '+', 1)", "a+b-c"),
        ("[1, 'b'].join('/')", "1/b"),
        ("' a b '.trim().split(' ') + ['c']", ["a", "b", "c"]),
        ("lists.range(3).reverse()", [2, 1, 0]),
        ("book.?author.orValue('unknown')", "unknown"),
        ("book.?fine.optMap(f, f * 2).value()", 5),
        ("book.?author.or(book.?copies[0].shelf).value()", "B"),
        ("[?book.?author, ?book.copies.first().age, {?'a': book.?author}]", [3, {}]),
        ("book.?copies.optFlatMap(c, c.last()).age.orValue(0)", 1.5),
        ("has(book.author) ? book.author : book['title']", "Emma"),
        ("timestamp('2031-01-31T00:00:00Z') + duration('24h') - duration('1h')", "2031-01-31T23:00:00Z"),
        ("timestamp('2031-01-02T00:00:00Z') - timestamp('2031-01-01T00:00:00Z')", "86400s"),
    ],
)
def test_functions(source, expected):
    assert repr(evaluate(source, SCOPE)) == repr(expected)


@pytest.mark.parametrize(
    "source",
    [
        # The grammar
        "1 + 2 * 3 - -4 == 11 && !!true && (false ? 1 : true ? 2 : 3) == 2 // a remark",
        "[0x1F, 1e3, .5, 007, 1u, -9223372036854775808 + 1,] == [31, 1000, 0.5, 7, 1, -9223372036854775807]",
        r"""'\x41\101\u00e9\U0001F600\'' == "AAé😀'" && size(r'\n') == 2 && size('''a'b''') == 3""",
        "{'if': 1, 'a-b': 2}.if + {'a-b': 2}.`a-b` == 3",
        # True is not 1, and one operand that decides outweighs another's fault.
        "1 != true && [1] != [true] && !(1 in [true]) && {'a': [1]} == {'a': [1.0]} && 'a' in {'a': null}",
        "(1 / 0 > 0 || true) && !(nothing.x && false) && [0, 1].exists(x, 1 / x > 0) && ![0, 1].all(x, 1 / x < 0)",
        "[1, 2, 3].exists_one(x, x > 2) && [1, 2, 3].map(x, x > 1, [x].map(x, -x)[0] * x) == [-4, -9]",
        "[int(' 12 '), int(-1.9), double('1e3'), bool('t'), size(bytes('é'))] == [12, -1, 1000, true, 2]",
        "type(1) == int && type(1.5) == double && type(null) == null_type && type([]) != map",
        "['hello'.charAt(5), 'hello'.substring(1, 3), 'Éa'.lowerAscii(), 'éa'.upperAscii()] == ['', 'el', 'Éa', 'éA']",
        "['hello'.indexOf('l', 3), 'hello'.lastIndexOf('l', 2), 'hello'.indexOf('x')] == [3, 2, -1]",
        "['abc'.split('', 2), 'a,b,'.split(','), 'a,b,c'.split(',', 2)] == [['a', 'bc'], ['a', 'b', ''], ['a', 'b,c']]",
        "'%s %d %.1f %x %%'.format([[1.0, null, {'a': true}], 7, 2, 255]) == '[1, null, {a: true}] 7 2.0 ff %'",
        r"""strings.quote('a"\n') == r'"a\"\n"'""",
        "[1, 1.0, true, [1], [1]].distinct().flatten().slice(1, 3) == [true, 1] && [[[1]]].flatten(2) == [1]",
        "!optional.ofNonZeroValue('').hasValue() && !has(book.?x.y) && book.?copies[9].orValue(0) == 0",
        "[timestamp('2031-05-06T01:02:03+02:00')].map(t, [t.getMonth(), t.getHours('-03:30')]) == [[4, 19]]",
        "duration('1h30m1.5s').getMinutes() == 90 && int(timestamp(60) + duration('-1s')) == 59",
    ],
)
def test_cel_means_what_its_specification_says(source):
    assert evaluate(source, SCOPE) is True
    assert wrong_calls(source) == []


@pytest.mark.parametrize(
    ("pattern", "fitting", "other"),
    [
        (r"^\d+$", "42", "٤٢"),
        (r"^\d+$", "42", "42\n"),
        (r"(?m)^a$", "a\nb", "ab"),
        (r"^[\w-]+$", "a-b", "é"),
        (r"^[\w-.]+@", "a-b.c@d", "a+b@d"),
        (r"^[\s-_]+$", " -_", "A1"),
        (r"^\s$", "\t", "\v"),
        (r"(?U)^a+(?i-U:b)$", "aaB", "Aab"),
        (r"^[]\D]$", "٤", "4"),
        (r"\bb", "éb", "ab"),
        (r"(?i)^é\pL[[:alpha:]]", "Ééa", "Ééé"),
        (r"\Qa.\E\x{e9}{e}", "a.é{e}", "abé{e}"),
    ],
)
def test_a_pattern_means_what_it_does_in_re2(pattern, fitting, other):
    assert evaluate("texts.map(t, t.matches(p))", {"p": pattern, "texts": [fitting, other]}) == [True, False]


@pytest.mark.parametrize(
    "optional", ["m.?a", "m[?'a'].b[0]", "l.last()", "m.?a.optMap(x, 1)", "(true ? optional.none() : 1)"]
)
@pytest.mark.parametrize("place", ["%s", "{'k': %s}", "[?m.?a, %s]", "dyn(%s)", "l.map(x, %s)", "m.?b.orValue(%s)"])
def test_a_loose_optional_is_refused_without_data(optional, place):
    with pytest.raises(ExpressionError, match=r"must end in \.orValue"):
        names(place % optional)


def test_maps_are_gone_over_in_the_order_of_their_keys():
    assert evaluate("shelves.map(k, k)", SCOPE) == list("abcde")
    assert evaluate("[shelves][0].filter(k, k != 'c')", SCOPE) == list("abde")
    assert list(evaluate("[shelves][0]", SCOPE)) == list("abcde")


def test_sorting_by_a_key_keeps_the_order_of_equals():
    assert evaluate("lists.range(60).sortBy(n, n % 2)", {}) == [*range(0, 60, 2), *range(1, 60, 2)]


def test_the_applications_decimal_context_changes_nothing():
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_DOWN):
        assert evaluate("money(sum([1234.5, 0.125]) * 2)", {}) == "2,469.25"


@pytest.mark.parametrize("odd", ["a\0b", "a\ud800b", "\U0001f600", "\U0010f000", 2**70, -(2**70), 2**63])
def test_odd_data_comes_through_whole(odd):
    assert evaluate("[x].filter(one, one == x)", {"x": odd}) == [odd]
    assert evaluate("[x][0]", {"x": {"a\0": odd}}) == {"a\0": odd}


def test_a_long_integer_can_be_shown():
    assert evaluate("{'k': ['%s'.format([n]), string(n), listing([n])]}", {"n": 10**20}) == {"k": [str(10**20)] * 3}


def test_a_nul_does_not_end_a_string():
    assert evaluate("x == 'admin'", {"x": "admin\0istrator"}) is False
    assert evaluate(r"x == 'a\x00b' && size(x) == 3", {"x": "a\0b"}) is True


def test_odd_data_that_is_not_read_does_no_harm():
    assert evaluate("x.a + 1", {"x": {"a": 1, "b": math.nan, "c": object()}}) == 2


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "it is empty"),
        ("1 +", "it is not valid CEL"),
        ("bok.title", 'nothing has set "bok"'),
        ("bok.title + 'x'", 'nothing has set "bok"'),
        ("book.author", 'there is no field "author"'),
        ("book.author + 'x'", 'there is no field "author"'),
        ("book.copies[2]", "there is no item 2 in a list of 2"),
        ("book.copies[1 + 1]", "there is no item 2 in a list of 2"),
        ("book.title[0]", "a string has no item 0"),
        ("nothing.x", 'null has no field "x"'),
        ("has(nothing.x)", "only an object has fields"),
        ("nothing.map(x, x)", "needs a list, not null"),
        ("book.title + 1", "cannot combine a string and an integer"),
        ("true + 1", "cannot combine a boolean and an integer"),
        ("book.title < 1", "< does not take (string, int64)"),
        ("1 / 0.0", "cannot divide by zero"),
        ("9223372036854775807 + 1", "too large"),
        ("huge + 1", "an integer past 64 bits"),
        ("nan", "infinite or undefined"),
        ("nan + 1", "needs a finite number"),
        ("money('three')", "money: needs a number, not a string"),
        ("min([])", "not empty"),
        ("max([1, 'a'])", "values that have an order"),
        ("round(1, 99)", "at most 18 digits"),
        ("1 ? 2 : 3", "must be true or false"),
        ("{1: 2}", "keys of an object must be strings"),
        (r"{'k': '%s'.format([b'\xff'])}", "not JSON values"),
        ("type(1)", "not JSON values"),
        ("google.protobuf.Int64Value{value: 1}", "messages cannot be built"),
        ("[odd]", "not a JSON value"),
        ("[deep]", "nested more than 100 deep"),
        ("deep == deep[0]", "nested too deeply"),
    ],
)
def test_an_error_names_its_cause(source, cause):
    deep = []
    for _ in range(5000):
        deep = [deep]
    with pytest.raises(ExpressionError) as caught:
        evaluate(source, SCOPE | {"huge": 2**70, "nan": math.nan, "odd": object(), "deep": deep})
    assert cause in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("lists.range(1000000000)", "from 0 to 2,000"),
        ("many.map(x, x)", "at most 2,000 items"),
        ("lists.range(200).all(a, lists.range(200).all(b, true))", "more than 10,000 rounds"),
        ("[text]" + ".map(x, x + x)" * 12, "too large"),
        ("[text]" + ".map(x, [x, x, x, x, x, x, x, x, x, x])" * 9, "too large"),
        ("lists.range(600).map(x, text + 'a').size()", "too large"),
        ("lists.range(600).sortBy(x, text + 'a')", "too large"),
        ("text.replace('', text)", "too large"),
        ("text.split('').join(text)", "too large"),
        ("text.replace('a', '%.999f').format(many + many + many + many + many)", "too large"),
        ("text.matches('(a{1000}){1000}')", "the pattern is too large"),
        ("lists.range(200).all(a, lists.range(200).all(b, true)) || true", "more than 10,000 rounds"),
        ("(" * 99 + "1" + ")" * 99, "nested too deeply"),
        ("+".join("1" * 51), "nested too deeply"),
        ("'" + "a" * 10_000 + "'", "longer than 10,000"),
    ],
    ids=lambda value: value[:30],
)
def test_evaluation_is_bounded(source, cause):
    with pytest.raises(ExpressionError, match=cause):
        evaluate(source, {"many": list(range(2001)), "text": "a" * 10_000})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a.b[0].c", {"a"}),
        ("a.filter(x, x.n > limit).map(y, y + x)", {"a", "limit", "x"}),
        ("x.map(x, x)", {"x"}),
        ("{k: [v]}[i]", {"k", "v", "i"}),
        ("type(a) == string && lists.range(n) == [optional.of(1).value()]", {"a", "n"}),
        ("'a.b' + string(true)", set()),
    ],
)
def test_names_are_the_free_variables(source, expected):
    assert names(source) == expected


def test_fields_are_those_selected_by_name():
    source = "has(inputs.a) && inputs['b'].x == inputs.?c.orValue(l.map(inputs, inputs.z))"
    assert fields(source, "inputs") == {"a", "b", "c"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("size(a) + a.size() + money(1, '$') + a.join() + strings.quote(b) + a.sortBy(x, x).sort()", []),
        ("monee(1)", ['there is no function "monee". Did you mean "money"?']),
        ("a.sum()", ['"sum" is called as sum(numbers).']),
        ("abs(1, 2)", ['"abs" is called as abs(number).']),
        ("size(a, b)", ['"size" cannot be called as size(…, …).']),
        ("a.filter(b)", ['"filter" cannot be called as x.filter(…).']),
    ],
)
def test_wrong_calls_are_found_without_data(source, expected):
    assert wrong_calls(source) == expected


def test_reserved_words_are_not_variable_names():
    assert list(filter(is_variable_name, ["loan", "list", "in", "inputs", "a-b", "1a", "a\n"])) == ["loan"]


def test_threads_do_not_disturb_each_other():
    def work(n):
        return evaluate(f"sum(lists.range(n).map(x, x * 2)) + {n % 7}", {"n": n})

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(150))) == [n * (n - 1) + n % 7 for n in range(150)]
