"""Patients, eyes and visits from the names of files and folders.

The two uses err in opposite directions. A screening that takes two people for one can clear an
eye that nobody saw, so it pairs only within a folder. A split that takes one person for two leaks,
so it pairs across folders, and takes any small folder among many for a patient's.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, get_args

from pipeline.core.errors import InputError
from pipeline.patients.dates import AmbiguousDatesError, read_dates
from pipeline.patients.model import (
    EYES,
    Acquisition,
    DateOrder,
    PatientOptions,
    id_key,
    is_placeholder,
)
from pipeline.patients.name_parts import NameParts, take_apart

PATIENT_FOLDER = re.compile(r"(patient|pat|pt|p|subject|sub|case|id)[ _#-]*\d\S*", re.IGNORECASE)
# Words that say what a picture is, and not whose.
GENERIC = re.compile(
    r"([\W_]*(fundus|retina|eyes?|images?|img|dsc[nf]?|photos?|photographs?|pictures?|pic|scans?"
    r"|macula|disc|disk|colou?r|cfp|field|shot|capture|export|dicom|raw)[\W_]*\d*)*",
    re.IGNORECASE,
)
BATCH_FOLDER = re.compile(r"(batch|site|clinic|camera|day|week|part|fold|set)[\W_]*\w*", re.I)
MAX_IN_A_FOLDER = 24  # photographs; a folder with more is no one patient's, unless it says so
MANY_FOLDERS = 5
GROUPS = {"patient", "eye", "date", "visit"}


class _Clues(NamedTuple):
    """What one path says. `folder` leaves out the folders that name an eye or a visit."""

    folder: str
    is_inner: bool  # whether that folder lies below the one that the user gave
    name: NameParts
    eye: str
    date: str
    visit: str

    @property
    def named_patient(self) -> str:
        before = self.name.before
        return before if self.name.eye and not GENERIC.fullmatch(before) else ""


def from_names(
    roots: Sequence[str], names: Sequence[str], options: PatientOptions, *, for_split: bool = False
) -> list[Acquisition]:
    """Return what the paths say about each photograph.

    Parameters
    ----------
    roots, names : sequence of str
        For each photograph, the folder that the user gave, and its path below that folder.
    options : PatientOptions
        A `name_pattern` takes the place of the built-in rules wherever it matches.
    for_split : bool, default=False
        Err towards pairing, as a split must.
    """
    pattern = _compiled(options.name_pattern)
    clues = [_clues(root, name) for root, name in zip(roots, names, strict=True)]
    folders = _patient_folders(clues, for_split)
    rows = []
    for root, name, one in zip(roots, names, clues, strict=True):
        row = _by_rules(one, one.folder in folders, for_split) | {"date": one.date}
        if pattern and (match := pattern.search(name) or pattern.search(f"{root}/{name}")):
            row |= _by_pattern(match)
        rows.append(row)
    dates = _dates(rows, options)
    return [
        Acquisition(row["patient"], row["eye"], dates.get(row["date"]) or row["visit"], row["by"])
        for row in rows
    ]


def _clues(root: str, name: str) -> _Clues:
    inner, _, file = name.rpartition("/")
    folder, is_inner, above = _folder_clues(root, inner)
    stem, dot, ending = file.rpartition(".")
    stem = stem if dot and ending[:1].isalpha() and len(ending) < 6 else file
    own = take_apart(stem)
    if own.date.isdigit() and not (own.before or is_inner):
        own = take_apart(stem, dated=False)  # in 20240301_OD.jpg, nothing else is the patient
    eye, date, visit = own.eye or above.eye, own.date or above.date, own.visit or above.visit
    return _Clues(folder, is_inner, own, eye, date, visit)


@lru_cache(maxsize=1024)
def _folder_clues(root: str, inner: str) -> tuple[str, bool, NameParts]:
    """The folders without their eyes and visits, whether an inner one is left, and what went."""
    outer = root.split("/") if root not in ("", ".") else []
    kept: list[str] = []
    is_inner, eye, date, visit = False, "", "", ""
    for depth, folder in reversed(list(enumerate([*outer, *filter(None, inner.split("/"))]))):
        # Only the innermost of the folders that the user typed can be about these photographs.
        if depth >= len(outer) - 1:
            found = take_apart(folder)
            if found.eye or found.date or found.visit:
                eye, date, visit = eye or found.eye, date or found.date, visit or found.visit
                if not (folder := "_".join(filter(None, (found.before, found.after)))):
                    continue
            elif depth >= len(outer) and not kept and _is_anyones(folder):
                continue  # 12/images/left.jpg
        is_inner |= depth >= len(outer)
        kept.append(folder)
    return "/".join(reversed(kept)), is_inner, NameParts("", eye, "", date, visit)


def _patient_folders(clues: Sequence[_Clues], for_split: bool) -> set[str]:
    members: dict[str, list[_Clues]] = defaultdict(list)
    for one in clues:
        members[one.folder].append(one)
    small = {f for f, inside in members.items() if len(inside) <= MAX_IN_A_FOLDER}
    siblings = Counter(folder.rpartition("/")[0] for folder in small)
    # A word that stands before the eye in folder after folder is no one's name.
    uses = Counter(n for inside in members.values() for n in {o.named_patient for o in inside})
    chosen = set()
    for folder, inside in members.items():
        parent, _, last = folder.rpartition("/")
        named = {one.named_patient for one in inside} - {""}
        is_numbered = _has_digit(last)
        if PATIENT_FOLDER.fullmatch(last):
            if len({id_key(name) for name in named if _has_digit(name)}) < 2:
                chosen.add(folder)
        elif folder in small and inside[0].is_inner and not BATCH_FOLDER.fullmatch(last):
            is_one_of_many = siblings[parent] >= MANY_FOLDERS
            if any(uses[name] == 1 or _has_digit(name) for name in named):
                continue
            states_eyes = all(one.eye for one in inside)
            if (is_numbered or is_one_of_many) and (states_eyes or for_split):
                chosen.add(folder)
    return chosen


def _by_rules(one: _Clues, in_patient_folder: bool, for_split: bool) -> dict[str, str]:
    known = {"eye": one.eye, "visit": one.visit}
    if not in_patient_folder and one.eye:
        # 12_left.jpg, or else left_12.jpg and left/12.jpg
        stem = one.named_patient or one.name.after or one.name.before
        if one.name.before and one.name.eye and not one.named_patient:
            stem = "_".join(filter(None, (one.name.before, one.name.after)))  # IMG_0001_left.jpg
        if not _is_anyones(stem):
            if is_placeholder(stem) and stem.strip("0"):
                return known | {"patient": "", "by": ""}
            is_global = for_split and (one.named_patient or not one.is_inner)
            patient = stem if is_global or not one.folder else f"{one.folder}/{stem}"
            return known | {"patient": patient, "by": "name"}
        in_patient_folder = not for_split or one.is_inner  # smith/left.jpg
    if in_patient_folder:
        return known | {"patient": one.folder or ".", "by": "folder"}
    return known | {"patient": "", "by": ""}


def _by_pattern(match: re.Match[str]) -> dict[str, str]:
    found = {group: text for group, text in match.groupdict().items() if text}
    if "eye" in found:
        if found["eye"].lower() not in EYES:
            raise InputError(
                f"--name-pattern takes {found['eye']!r} for the eye in {match.string!r}. "
                f"An eye is one of {', '.join(EYES)}."
            )
        found["eye"] = EYES[found["eye"].lower()]
    if "visit" in found:
        found.setdefault("date", "")
    return found | ({"by": "pattern"} if "patient" in found else {})


def _dates(rows: list[dict[str, str]], options: PatientOptions) -> dict[str, str]:
    """The order of day and month stops a run only where a patient has several such dates."""
    texts = {row["date"] for row in rows} - {""}
    try:
        return read_dates(sorted(texts), options.date_order, "the files' names")
    except AmbiguousDatesError:
        visits = {(row["patient"], row["date"]) for row in rows if row["patient"] and row["date"]}
        if len(visits) > len({patient for patient, _ in visits}):
            raise
    one, other = (read_dates(texts, order, "") for order in get_args(DateOrder))
    return {text: date for text, date in one.items() if other[text] == date}


def _compiled(pattern: str | None) -> re.Pattern[str] | None:
    if not pattern:
        return None
    try:
        compiled = re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise InputError(f"--name-pattern is not a regular expression: {error}.") from error
    if not compiled.groupindex or not compiled.groupindex.keys() <= GROUPS:
        raise InputError(
            f"--name-pattern needs groups named {', '.join(sorted(GROUPS))} and no others, "
            r"as in (?P<patient>\d+)_(?P<eye>O[DS])."
        )
    return compiled


def _is_anyones(name: str) -> bool:
    return bool(GENERIC.fullmatch(name)) and not _has_digit(name)


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))
