"""Taking one file's or folder's name apart: the eye, the date, and what stands around them."""

import re
from typing import NamedTuple

from pipeline.patients.dates import is_date
from pipeline.patients.model import EYES

SEPARATORS = " _.,-()[]"
_DATE = re.compile(
    r"(?<![^\W_])(?:\d{4}[-_.]\d\d[-_.]\d\d|\d\d[-_.]\d\d[-_.]\d{4}|(?:19|20)\d{6})"
    r"(?=[T_ -]?\d{6}(?!\d)|(?!\d))(?:[T_ -]?\d\d[-.:]?\d\d[-.:]?\d\d(?!\d))?"
)
_ALONE = r"(?<![^\W\d_])({})(?:[ _-]?eye)?(?![^\W\d_])"  # no letter on either side
_SPELT_EYE = re.compile(_ALONE.format("left|right|od|os"), re.IGNORECASE)
# An initial or a syllable looks the same, so these count only if no more than a shot's number
# follows.
_SHORT_EYE = re.compile(
    _ALONE.format("le|re|l|r") + r"(?=(?:[\W_]+(?:\d+|copy))*[\W_]*$)", re.IGNORECASE
)
_VISIT = re.compile(r"(?<![^\W_])(?:visit|session|exam)[ _-]?(\d+)(?![^\W_])", re.IGNORECASE)


class NameParts(NamedTuple):
    """`before` and `after` are the rest of the name, on either side of the eye."""

    before: str
    eye: str
    after: str
    date: str
    visit: str


def take_apart(name: str, *, dated: bool = True) -> NameParts:
    """Split a folder's name, or a file's without its ending. Unless `dated`, no date is sought."""
    date = visit = ""
    # Of two dates in a name, the first is taken for the patient's number or birthday.
    if dated and (dates := [m for m in _DATE.finditer(name) if is_date(_day(m[0]))]):
        date, name = _day(dates[-1][0]), _without(dates[-1], name)
    if numbered := _VISIT.search(name):
        visit, name = numbered[1], _without(numbered, name)
    eyes = list(_SPELT_EYE.finditer(name)) or list(_SHORT_EYE.finditer(name))
    if len({EYES[match[1].lower()] for match in eyes}) != 1:
        return NameParts(name.strip(SEPARATORS), "", "", date, visit)
    before, after = name[: eyes[0].start()], name[eyes[0].end() :]
    eye = EYES[eyes[0][1].lower()]
    return NameParts(before.strip(SEPARATORS), eye, after.strip(SEPARATORS), date, visit)


def _day(stamp: str) -> str:
    return stamp[:8] if stamp[:8].isdigit() else stamp[:10]


def _without(match: re.Match[str], name: str) -> str:
    return f"{name[: match.start()].rstrip(SEPARATORS)}_{name[match.end() :].lstrip(SEPARATORS)}"
