"""Dates as people type them. The order of day and month is never guessed."""

import datetime
import re
from collections.abc import Iterable
from unicodedata import normalize

from pipeline.core.errors import InputError
from pipeline.patients.model import DateOrder

YEARS = range(1971, 2100)  # anonymisers and unset clocks leave 1900 or 1970
EXCEL_EPOCH = datetime.date(1899, 12, 30)
_TIME = r"(?:[ T,]+\d{1,2}[:.]\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})\W*[-/._ 年] ?(\d\d?)[-/._ 月] ?(\d\d?)[日.]?{_TIME}")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[T_ -]?\d{4,6}.*)?")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/._ ]) ?(\d\d?)\2 ?(\d{{4}}|\d\d)\.?{_TIME}")
_EXCEL_SERIAL = re.compile(r"([2-7]\d{4})(?:[.,]\d+)?")


class AmbiguousDatesError(InputError):
    """Nothing tells whether the day or the month comes first."""


def read_dates(texts: Iterable[str], order: DateOrder | None, origin: str) -> dict[str, str]:
    """Return each text as YYYY-MM-DD, or as "" if it is no date.

    Without `order`, a date such as 25/03/2024 settles how 01/02/2024 beside it is read.
    """
    readings = {text: _readings(normalize("NFKC", text)) for text in dict.fromkeys(texts)}
    proofs = {next(iter(found)): text for text, found in readings.items() if len(found) == 1}
    open_ = [text for text, found in readings.items() if len(set(found.values())) > 1]
    if open_ and not order:
        if len(proofs) != 1:
            mixed = " and ".join(map(repr, proofs.values()))
            raise AmbiguousDatesError(
                f"In {origin}, it is unclear whether {open_[0]!r} has its day or its month first"
                + (f", since {mixed} disagree. " if proofs else ". ")
                + "Give --date-order day-first or --date-order month-first."
            )
        (order,) = proofs
    return {
        text: found.get(order or "day-first") or next(iter(found.values()), "")
        for text, found in readings.items()
    }


def is_date(text: str) -> bool:
    """Tell whether `text` is a date, read either way."""
    return bool(_readings(text))


def _readings(text: str) -> dict[DateOrder, str]:
    """The date under each order that gives a valid one."""
    if match := _YEAR_LAST.fullmatch(text):
        first, separator, second, year = match.groups()
        if len(year) == 2:
            year = str(datetime.datetime.strptime(year, "%y").year)
        day_first = _iso(year, second, first)
        # No country writes the month first with full stops.
        month_first = (separator == "." and day_first) or _iso(year, first, second)
    else:
        day_first = month_first = _unambiguous(text)
    both: dict[DateOrder, str] = {"day-first": day_first, "month-first": month_first}
    return {order: date for order, date in both.items() if date}


def _unambiguous(text: str) -> str:
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return _iso(*match.groups())
    if match := _EXCEL_SERIAL.fullmatch(text):
        return (EXCEL_EPOCH + datetime.timedelta(int(match[1]))).isoformat()
    if not re.search(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text, re.IGNORECASE):
        return ""
    from dateutil import parser

    try:  # the parser fills in whatever is missing, which two different defaults reveal
        one, other = (parser.parse(text, default=datetime.datetime(2000 + n, n, n)) for n in (1, 3))
    except (ValueError, OverflowError):
        return ""
    return _iso(one.year, one.month, one.day) if one == other else ""


def _iso(year: str | int, month: str | int, day: str | int) -> str:
    try:
        date = datetime.date(int(year), int(month), int(day))
    except ValueError:
        return ""
    return date.isoformat() if date.year in YEARS else ""
