import pytest

from wellworn.learning.fitting import Fitter
from wellworn.learning.vocabulary import Vocabulary

PLAIN = dict.fromkeys(["greets", "is first", "names a deed", "is short"], 1.0)
WITH_AN_ID = PLAIN | {"has an id": 1.0}


@pytest.mark.parametrize(
    ("agreeing", "others", "passes"), [(0, 0, False), (3, 0, False), (8, 2, False), (8, 0, True), (40, 8, True)]
)
def test_a_warning_withholds_a_step_until_it_is_shown_to_be_harmless(agreeing, others, passes):
    fitter = Fitter()
    cases = [*[(PLAIN, True)] * 100, *[(WITH_AN_ID, True)] * agreeing, *[(WITH_AN_ID, False)] * others]
    examples = [fitter.example(str(user), *case) for user, case in enumerate(cases)]
    guard = fitter.fit(examples, Vocabulary([], frozenset()), 0.5, None, {"has an id": -2.0}, warnings=["has an id"])
    assert guard.chance(PLAIN) > 0.9
    assert (guard.chance(WITH_AN_ID) > 0.5) is passes
