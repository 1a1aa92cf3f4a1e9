import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import InputError
from pipeline.patients.dates import read_dates

STYLES = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m-%d 14:30:00", "%Y-%m-%dT09:00", "%d.%m.%Y"]
STYLES += ["%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%Y年%m月%d日"]
days = st.dates(datetime.date(1990, 1, 1), datetime.date(2030, 12, 31))


@given(days)
def test_every_clear_spelling_gives_the_same_date(day):
    serial = str((day - datetime.date(1899, 12, 30)).days)
    texts = [serial, *(day.strftime(style) for style in STYLES)]
    assert set(read_dates(texts, None, "a").values()) == {day.isoformat()}


@given(days, st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y 3:05 PM", "%d-%m-%Y"]))
def test_one_clear_date_settles_the_order_for_all(day, style):
    text, clear = day.strftime(style), datetime.date(2024, 3, 25).strftime(style)
    assert read_dates([text, clear], None, "a")[text] == day.isoformat()


@pytest.mark.parametrize("beside", [[], ["2024-03-25"], ["25/03/2024", "03/25/2024"]])
def test_the_order_is_never_guessed(beside):
    with pytest.raises(InputError, match=r"01/02/2024.*--date-order"):
        read_dates(["01/02/2024", *beside], None, "a")
    assert read_dates(["01/02/2024"], "month-first", "a") == {"01/02/2024": "2024-01-02"}


@pytest.mark.parametrize("text", ["", "soon", "March 2024", "31/02/2024", "19000101", "12", "may"])
def test_what_is_no_date_gives_none(text):
    assert read_dates([text], None, "a") == {text: ""}
