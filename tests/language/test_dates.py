from datetime import date
from decimal import Decimal

import pytest
import regex

from wellworn.language import dates
from wellworn.language.kinds import expanded, may_be

TODAY = date(2032, 1, 7)  # a Wednesday


@pytest.mark.parametrize(
    ("text", "side", "first", "last"),
    [
        ("December 30", "", "2031-12-30", "2031-12-30"),
        ("29th of Feb", "", "2032-02-29", "2032-02-29"),
        ("Sept 3, 2040", "", "2040-09-03", "2040-09-03"),
        ("2031-05-06T08:00:00Z", "", "2031-05-06", "2031-05-06"),
        ("Tuesday", "future", "2032-01-13", "2032-01-13"),
        ("tuesday", "past", "2032-01-06", "2032-01-06"),
        ("last month", "", "2031-12-01", "2031-12-31"),
        ("next month", "", "2032-02-01", "2032-02-29"),
        ("this week", "", "2032-01-05", "2032-01-11"),
    ],
)
def test_the_days_that_a_text_names(text, side, first, last):
    assert tuple(map(str, dates.days_of(text, TODAY, side))) == (first, last)


@pytest.mark.parametrize(
    ("text", "side", "cause"),
    [
        ("Wednesday", "future", "which Wednesday"),
        ("Friday", "", "which Friday"),
        ("July 4", "", "the year"),
        ("April 31", "", "day"),
        ("03/04/2032", "", "cannot read"),
    ],
)
def test_a_day_that_is_unclear_is_refused(text, side, cause):
    with pytest.raises(ValueError, match=cause):
        dates.days_of(text, TODAY, side)


@pytest.mark.parametrize(
    ("text", "times"),
    [("12am", ["00:00"]), ("12:15 PM", ["12:15"]), ("3", ["03:00", "15:00"]), ("09:30", ["09:30"]), ("25", [])],
)
def test_the_times_that_a_text_may_mean(text, times):
    assert dates.times_of(text) == times


def test_a_moment_is_moved_in_its_own_form_and_a_date_by_whole_days_only():
    assert dates.moved("2031-12-31T23:30:00+02:00", Decimal(45)) == "2032-01-01T00:15:00+02:00"
    with pytest.raises(ValueError, match="whole days"):
        dates.moved("2031-12-31", Decimal(45))
    with pytest.raises(ValueError, match="calendar"):
        dates.moved("9999-12-31", Decimal(1440))


@pytest.mark.parametrize(
    ("text", "fits"),
    [
        ("Bay of Storms", True),
        ("spring refit", True),
        ("refit tomorrow", False),
        ("Refit Not Now", False),
        ("Spring refit", False),
    ],
)
def test_a_phrase_is_a_name_and_nothing_more(text, fits):
    assert (bool(regex.fullmatch(expanded("<phrase>"), text)) and may_be("<phrase>", text)) == fits


def test_a_day_is_spoken_with_its_weekday():
    assert dates.spoken_day("2031-05-09") == "Friday, May 9, 2031"


@pytest.mark.parametrize(
    ("time", "spoken"), [("14:30", "2:30 PM"), ("0:05", "12:05 AM"), ("2031-05-09 12:00", "12:00 PM")]
)
def test_a_time_is_spoken_with_or_without_its_date(time, spoken):
    assert dates.spoken_time(time) == spoken
