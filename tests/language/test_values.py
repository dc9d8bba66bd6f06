import time
from datetime import date

import pytest

from wellworn.language.values import SLOT_KINDS, Mention, mentions, region_code

TODAY = date(2031, 5, 7)  # a Wednesday


def read(kind, text, asked=False, today=TODAY):
    return [one.value for one in mentions(kind, text, today=today, asked=asked)]


def cases(table):
    """Lines of `text -> value | value`."""
    rows = (line.strip().partition(" ->") for line in table.strip().splitlines())
    return [(text, [value.strip() for value in values.split("|") if value.strip()]) for text, _, values in rows]


@pytest.mark.parametrize(
    ("text", "days"),
    cases("""
    Let's go with 2031-06-05. Thanks! -> 2031-06-05
    2031-06-05T14:30:00Z -> 2031-06-05
    May 9th -> 2031-05-09
    may9th -> 2031-05-09
    9thof June -> 2031-06-09
    the 9th of May, 2033 -> 2033-05-09
    March the 9th -> 2032-03-09
    Sept. 3 in the morning -> 2031-09-03
    9-Jun-2032 -> 2032-06-09
    June twenty-first -> 2031-06-21
    the thirty first of July -> 2031-07-31
    February 29 -> 2032-02-29
    May 7 -> 2031-05-07
    at 3 June 9 -> 2031-06-09
    9 June 10 am -> 2031-06-09
    The 12th suits me -> 2031-05-12
    on the 2nd -> 2031-06-02
    12th of this month -> 2031-05-12
    5th of next month -> 2031-06-05
    next month on the 20th -> 2031-06-20
    the 3rd of last month -> 2031-04-03
    the end of the month -> 2031-05-31
    in August, on the 14th -> 2031-08-14
    later today -> 2031-05-07
    tonight at 8 -> 2031-05-07
    tommorow -> 2031-05-08
    the day after tomorrow -> 2031-05-09
    in three days -> 2031-05-10
    in a couple of weeks -> 2031-05-21
    two weeks from now -> 2031-05-21
    a week from Friday -> 2031-05-16
    two days ago -> 2031-05-05
    Friday -> 2031-05-09
    Wednesday -> 2031-05-14
    this Wednesday -> 2031-05-07
    this Sunday -> 2031-05-11
    Sunday this week -> 2031-05-11
    next Thursday -> 2031-05-15
    Friday next week -> 2031-05-16
    next week on Monday -> 2031-05-12
    last Friday -> 2031-05-02
    Tues -> 2031-05-13
    on sat -> 2031-05-10
    Friday, May 16 -> 2031-05-16
    Friday the 16th -> 2031-05-16
    Friday 3 pm -> 2031-05-09
    Friday 2 people -> 2031-05-09
    Friday, one ticket -> 2031-05-09
    not Friday but Saturday -> 2031-05-09 | 2031-05-10
    July 9-12 -> 2031-07-09 | 2031-07-12
    from July 30th to the 2nd -> 2031-07-30 | 2031-08-02
    the 9th or 10th of July -> 2031-07-09 | 2031-07-10
    tomorrow, 2 of us -> 2031-05-08
    tomorrow, 4 -> 2031-05-08
    25/9/2031 or 9/26/31 -> 2031-09-25 | 2031-09-26
    5/9/2031 ->
    April 31 ->
    2031-02-30 ->
    the 2nd one ->
    I'll take the 2nd ->
    on the 3rd floor ->
    may I ask ->
    2 may be enough ->
    I sat in the sun ->
    open 24/7 ->
    in June 2032 ->
    REF-2031-06-05 ->
    """),
)
def test_dates(text, days):
    assert read("date", text) == days


def test_only_a_full_date_is_read_without_today():
    assert read("date", "tomorrow, May 9, or June 2, 2031", today=None) == ["2031-06-02"]
    assert read("number", "May 9", today=None) == []


@pytest.mark.parametrize(
    ("text", "times"),
    cases("""
    2:30 pm -> 14:30
    2.30pm -> 14:30
    230pm -> 14:30
    at 9 P.M. sharp -> 21:00
    one pm -> 13:00
    six thirty pm -> 18:30
    at seven oh five -> 07:05
    12 am -> 00:00
    16:30 pm -> 16:30
    half past 3 in the afternoon -> 15:30
    quarter to 12 in the morning -> 11:45
    a quarter to 1 in the afternoon -> 12:45
    twenty past eight at night -> 20:20
    quarter to midnight -> 23:45
    morning 10:15 -> 10:15
    evening 5 -> 17:00
    night 9:30 -> 21:30
    5 o'clock in the evening -> 17:00
    8 o"clock in the evening -> 20:00
    tonight at 8 -> 20:00
    8 tomorrow evening -> 20:00
    dinner for two at 7:30 -> 19:30
    Good morning, at 6 please -> 18:00
    12 noon -> 12:00
    I'd like 16:30. -> 16:30
    05:30 -> 05:30
    0900 hours -> 09:00
    2031-06-05T14:30:00Z -> 14:30
    10 to 4 -> 15:50
    at 3 -> 15:00
    at 7 -> 07:00
    3:30 -> 15:30
    7-9pm -> 19:00 | 21:00
    from 10 to 4 pm -> 10:00 | 16:00
    June 9 in the morning ->
    5 to 10 people ->
    for 2 nights ->
    a 2 night stay ->
    at 3 shops ->
    at $12 ->
    25:00 ->
    3 ->
    """),
)
def test_times(text, times):
    assert read("time", text) == times


@pytest.mark.parametrize(
    ("text", "amounts"),
    cases("""
    It was $2,415. -> 2415
    3,180 dollars -> 3180
    a 2,000 bucks -> 2000
    six hundred and ten dollars -> 610
    one thousand, two hundred and forty-five euros -> 1245
    a hundred quid -> 100
    twelve hundred -> 1200
    a grand -> 1000
    two and a half grand -> 2500
    half a million -> 500000
    1.5k -> 1500
    $2m -> 2000000
    £12.50 -> 12.5
    12,50 € -> 12.5
    USD 40 -> 40
    40$ -> 40
    ten dollars and fifty cents -> 10.5
    99 cents -> 0.99
    a dollar -> 1
    $10-$20 -> 10 | 20
    between one hundred and two hundred dollars -> 100 | 200
    June 9 $45 -> 45
    $3,400 Noor's way -> 3400
    send 500 to Ann -> 500
    make it 250 instead -> 250
    two fifty dollars ->
    send -$40 to Ann ->
    send minus 40 dollars ->
    to Ann - $40 -> 40
    send 3 parcels ->
    a 4k screen ->
    send it at 3 pm ->
    500 ->
    """),
)
def test_amounts(text, amounts):
    assert list(map(str, read("amount", text))) == amounts


@pytest.mark.parametrize(
    ("text", "counts"),
    cases("""
    a table for one -> 1
    twenty-two chairs and 3 lamps -> 22 | 3
    a dozen eggs -> 12
    a 3-day pass -> 3
    4 of us on June 9 at 7, for $30 -> 4
    Friday 2 people -> 2
    the blue one ->
    one moment ->
    find one near me ->
    41 Quarry Road ->
    order 8841273, AB-12 ->
    call 020 7946 0958 ->
    """),
)
def test_counts(text, counts):
    assert list(map(str, read("number", text))) == counts


@pytest.mark.parametrize(
    ("text", "names"),
    cases("""
    Put it in Ines 's name -> Ines
    Use Tobias' desk, or Noor's -> Tobias | Noor
    From Santa Fe to Rio de Janeiro on Friday -> Santa Fe | Rio de Janeiro
    Ask Mary Ann Van Der Berg -> Mary Ann Van Der Berg
    It is for O'Neil and Jean-Luc -> O'Neil | Jean-Luc
    Write to Élodie Müller -> Élodie Müller
    I saw Dr. Okafor in St. Albans. Thanks -> Dr. Okafor | St. Albans
    Meet John F. Moss -> John F. Moss
    Noor should get it -> Noor
    Tell Noor I'm late -> Noor
    Will Noor get it? -> Noor
    New Haven is closer -> New Haven
    See Noor Friday -> Noor
    Ok, Send it. Thanks! ->
    Unfortunately it broke in March ->
    I want March 9 ->
    for noor ->
    """),
)
def test_names(text, names):
    assert read("name", text) == names


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("amount", "500", 500),
        ("amount", "Around 12, please.", 12),
        ("amount", "It's 19.99.", 19.99),
        ("number", "About 3", 3),
        ("number", "One.", 1),
        ("date", "the 5th", "2031-06-05"),
        ("date", "20", "2031-05-20"),
        ("date", "the ninth at 3", "2031-05-09"),
        ("time", "3", "15:00"),
        ("time", "1130", "11:30"),
        ("time", "on the 12th, 4.15", "16:15"),
        ("name", "noor", "Noor"),
        ("name", "It's noor.", "Noor"),
        ("name", "Ines, please.", "Ines"),
        ("name", "Let's go with new haven. Thanks!", "New Haven"),
        ("name", "I'd like jean-luc o'neil.", "Jean-Luc O'Neil"),
        ("name", "to my sister ines please", "Ines"),
        ("name", "Will.", "Will"),
        ("name", "It's April.", "April"),
        ("name", "Santa fe", "Santa Fe"),
        ("name", "los alamos", "Los Alamos"),
        ("name", "Mrs. Okafor", "Okafor"),
        ("time", "a table for 4 at 7:15", "07:15"),
        ("time", "for 4 at 5", "17:00"),
        ("number", "for 4 at 5", 4),
        ("code", "It is QWXZRT.", "QWXZRT"),
        ("code", "It's 4821.", "4821"),
        ("phone", "5550104477", "5550104477"),
    ],
)
def test_a_bare_form_counts_in_an_answer(kind, text, value):
    assert read(kind, text, asked=True) == [value]


@pytest.mark.parametrize(
    "text",
    ["I don't know", "why do you need it", "my brother", "Never mind.", "no", "Hold on", "What are the choices?", ""],
)
@pytest.mark.parametrize("kind", SLOT_KINDS)
def test_an_answer_may_hold_no_value(kind, text):
    assert read(kind, text, asked=True) == []


@pytest.mark.parametrize(
    ("text", "owner"),
    [
        ("3 pm", "time"),
        ("March 9", "date"),
        ("$12", "amount"),
        ("41 Quarry Road", None),
        ("ann.lee7@example.org", "email"),
        ("(555) 010-4477", "phone"),
        ("+44 20 7946 0958", "phone"),
        ("#K204817", "code"),
        ("L-16877", "code"),
        ("QX4T9B", "code"),
    ],
)
def test_a_marked_form_is_of_one_kind_whatever_was_asked(text, owner):
    assert [kind for kind in SLOT_KINDS if read(kind, text, asked=True)] == ([owner] if owner else [])


def test_a_mention_has_its_place_in_the_text():
    assert mentions("code", "İs it L-16877?") == (Mention(6, 13, "L-16877"),)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("41 Quarry Road, Suite 12, Boise, ID, 83702, USA", "41 Quarry Road|Suite 12|Boise|ID|83702|USA"),
        ("It's 41 Quarry Road, Boise, Idaho 83702. Thanks!", "41 Quarry Road||Boise|Idaho|83702|"),
        ("41 quarry rd apt 4b salt lake city ut 84101", "41 quarry rd|apt 4b|salt lake city|ut|84101|"),
        ("9 W. 57th St.\nApt 4B\nNew York, NY 10019-2701", "9 W. 57th St|Apt 4B|New York|NY|10019-2701|"),
        ("I moved to 8 Mill Lane in Reno last year", "8 Mill Lane||Reno|||"),
        ("Use 8 Mill Lane, Port Washington, NY or call me", "8 Mill Lane||Port Washington|NY||"),
        ("200 Broadway, St. Louis, MO, USA, 63102", "200 Broadway||St. Louis|MO|63102|USA"),
        ("1 Vine Ave NW, Washington, DC, zip code 20500", "1 Vine Ave NW||Washington|DC|20500|"),
        ("4 Lindenweg, Bonn, 53111, Germany", "4 Lindenweg||Bonn||53111|Germany"),
        ("PO Box 77, Reno, NV 89501", "PO Box 77||Reno|NV|89501|"),
        ("Flat 2, 10 High Street, Leeds LS1 4AP, UK", "10 High Street|Flat 2|Leeds||LS1 4AP|UK"),
        ("3 Abbey Close, Deal, Kent, CT14 6AA", "3 Abbey Close||Deal|Kent|CT14 6AA|"),
        ("55 King St W, Toronto, ON M5K 1A1, Canada", "55 King St W||Toronto|ON|M5K 1A1|Canada"),
        ("5/12 Smith St, Fitzroy VIC 3065", "5/12 Smith St||Fitzroy|VIC|3065|"),
        ("- **Street:** 8 Mill Lane, Apt 3\n- **City:** Reno\n- **ZIP:** 89501", "8 Mill Lane|Apt 3|Reno||89501|"),
        ("City: Reno, State: NV, Address 1: 8 Mill Lane, Address 2: none", "8 Mill Lane||Reno|NV||"),
    ],
)
def test_addresses(text, parts):
    keys = ("street", "unit", "city", "region", "postcode", "country")
    assert read("postal", text) == [dict(zip(keys, parts.split("|"), strict=True))]


@pytest.mark.parametrize("text", ["41 Quarry Road. Thanks", "a 2 hour drive, mostly uphill", "2 Blue Mugs, Large"])
def test_an_address_needs_a_street_and_a_city(text):
    assert read("postal", text) == []


def test_changing_an_address_does_not_change_the_next_reading():
    read("postal", "8 Mill Lane, Reno")[0]["city"] = "Elko"
    assert read("postal", "8 Mill Lane, Reno")[0]["city"] == "Reno"


def test_a_region_has_its_code():
    assert [region_code(name) for name in ("Texas", "new  york", "TX", "Kent")] == ["TX", "NY", "TX", "Kent"]


def test_an_unknown_kind_is_an_error():
    with pytest.raises(ValueError, match="no kind of value"):
        mentions("colour", "red")


@pytest.mark.parametrize(
    "piece", ["1", "1 ", "1,", "a", "a-", "Aa ", " ", "one ", "1 Aa Bb Road ", "City: ", "a@", "May 1 "]
)
@pytest.mark.slow
def test_a_long_text_is_read_in_good_time(piece):
    started = time.process_time()
    read("name", piece * (20_000 // len(piece)))
    assert time.process_time() - started < 10
