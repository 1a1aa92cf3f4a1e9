"""A user's table with a row for each photograph: a programme's list, or a sheet of labels."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from pipeline.core.errors import InputError, listed
from pipeline.core.text import plain
from pipeline.patients.dates import read_dates
from pipeline.patients.matching import FileIndex
from pipeline.patients.model import EYES, Acquisition, PatientOptions, id_key, is_placeholder
from pipeline.patients.tables import read_tables

# Matched against headers as `plain` spells them. A later pattern counts if no earlier one does.
Headers = tuple[str, ...]
FILE_HEADERS = (
    r"(fundus)?(image|img|photo|photograph|picture|file)+(name|path|id)?s?|path|fundus|challengeid",
    r"name",
    r"id|eyeid",
)
_PERSON = r"(patient|pat|pt|subject|subj|participant|person)"
_NUMBER = r"(id|no|nr|num|number|code|ref)"
PATIENT_HEADERS = (
    rf"{_PERSON}{_NUMBER}?|{_NUMBER}{_PERSON}|pid|mrn|uhid"
    rf"|(nhs|hospital|chart|medicalrecord){_NUMBER}",
    rf"{_PERSON}s?name|fullname",
)
EYE_HEADERS = (r"eye|side|(image|eye)?laterality|eyeside|whicheye|odos|lr|rl|leftright",)
DATE_HEADERS = (
    r"(visit|exam|examination|screening|study|acquisition|photo|image|capture)?date(time|taken)?"
    r"|dateof(visit|exam|examination|screening|photo)|taken|datum|fecha",
    r"(?!.*(birth|born|death|update|next|due)).*date.*",
)
VISIT_HEADERS = (r"(visit|session|timepoint)(id|no|number)?",)
NO_COLUMN = "none"
TOTALS = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """A table whose rows have been matched to photographs.

    Attributes
    ----------
    numbers : list of int
        Each row's number, as a spreadsheet shows it.
    columns : list of list of str
        The cells below each header.
    matches : list of list of int
        For each row, the positions of the photographs that its file cell fits.
    """

    path: Path
    header: list[str]
    numbers: list[int]
    columns: list[list[str]]
    file_column: int
    matches: list[list[int]]
    options: PatientOptions

    @classmethod
    def read(
        cls,
        path: Path,
        names: Sequence[str],
        options: PatientOptions,
        also: Headers = (),
        also_wanted: str = "",
    ) -> "Sheet":
        """Read a table that has a column of files, and one of the headers in `also` if given."""
        files = headers(options.file_column, FILE_HEADERS)
        tables = read_tables(
            path,
            lambda row: all(_positions(row, patterns) for patterns in (files, also) if patterns),
            f"a column such as {options.file_column or 'file'!r} (name another with --file-column)"
            + also_wanted,
        )
        index, found = FileIndex(names), {}
        for title, table in tables.items():
            candidates = _positions([plain(name) for name in table.header], files)
            # A row of totals or of units is about no photograph.
            numbers = [n for n, row in table.rows.items() if not _is_remark(row, candidates)]
            rows = [table.rows[number] for number in numbers]
            columns = [[row[column] for row in rows] for column in range(len(table.header))]
            matched = {c: [index.matching(cell) for cell in columns[c]] for c in candidates}
            first, *others = [c for c in candidates if any(matched[c])] or candidates[:1]
            if any(matched[other] != matched[first] for other in others):
                both = listed(table.header[column] for column in (first, *others))
                raise InputError(f"In {path}, {both} all name files. Choose with --file-column.")
            found[title] = cls(path, table.header, numbers, columns, first, matched[first], options)
        if not any(sheet.numbers for sheet in found.values()):
            raise InputError(f"{path} has a header, but no rows below it.")
        useful = {title: sheet for title, sheet in found.items() if any(sheet.matches)} or found
        if len(useful) > 1:
            raise InputError(f"{path} lists files on sheets {listed(useful)}. Keep them on one.")
        return next(iter(useful.values()))

    def find(self, patterns: Headers) -> list[int]:
        """Return the columns, other than that of the files, with the likeliest of the headers."""
        names = [plain(name) for name in self.header]
        names[self.file_column] = ""
        return _positions(names, patterns)

    def cells(self, column: int | None) -> list[str]:
        """Return a column's cells, which are all empty if there is no such column."""
        return [""] * len(self.numbers) if column is None else self.columns[column]

    @property
    def patient_column(self) -> int | None:
        """The column of patients, if there is one."""
        return self._column(self.options.patient_column, PATIENT_HEADERS, "--patient-column")

    @property
    def eye_column(self) -> int | None:
        """The column of eyes, if there is one."""
        return self._column(self.options.eye_column, EYE_HEADERS, "--eye-column")

    @property
    def date_column(self) -> int | None:
        """The column of dates, if there is one."""
        if not self.options.date_column and len(several := self.find(DATE_HEADERS)) > 1:
            both = listed(self.header[column] for column in several)
            raise InputError(
                f"In {self.path}, {both} could be the date. Choose with --date-column."
            )
        return self._column(self.options.date_column, DATE_HEADERS, "--date-column")

    def patients(self) -> list[str]:
        """Return each row's patient, or "" where its cell is empty or a placeholder."""
        cells = self.cells(self.patient_column)
        counts = Counter(cells)
        unknown = set(filter(is_placeholder, counts))
        # Patients may count from 0, but a spreadsheet also turns the placeholder 000000 into 0.
        zeros = {cell for cell in counts if id_key(cell) == "0"}
        most = max((counts[cell] for cell in counts.keys() - unknown - zeros), default=0)
        unknown |= {cell for cell in zeros if counts[cell] > 2 * most}
        return ["" if cell in unknown else cell for cell in cells]

    def eyes(self) -> list[str]:
        """Return each row's eye, or "" where its cell names neither."""
        cells = self.cells(self.eye_column)
        words = {
            cell: re.findall(r"[a-z]+", normalize("NFKC", cell).lower().replace(".", ""))
            for cell in set(cells)
        }
        sides = {c: {EYES.get(w.removesuffix("eye"), "") for w in words[c]} - {""} for c in words}
        return [next(iter(sides[cell])) if len(sides[cell]) == 1 else "" for cell in cells]

    def acquisitions(self) -> list[Acquisition]:
        """Return what each row says. An eye or a date that cannot be read is an error."""
        eyes = self._checked(self.eye_column, self.eyes(), "eyes, such as left, R or OD")
        texts = self.cells(self.date_column)
        read = read_dates(texts, self.options.date_order, str(self.path))
        dates = self._checked(self.date_column, [read[t] for t in texts], "dates")
        numbered = self.cells(next(iter(self.find(VISIT_HEADERS)), None))
        if self.date_column is None:  # a column headed "visit" may hold dates or numbers
            read = read_dates(numbered, self.options.date_order, str(self.path))
            dates = [read[cell] or id_key(cell) for cell in numbered]
        return [
            Acquisition(patient, eye, date, "table" if patient else "")
            for patient, eye, date in zip(self.patients(), eyes, dates, strict=True)
        ]

    def other_columns(self, *used: int | None) -> dict[str, list[str]]:
        """Return the columns that are neither the files' nor `used`, each under its own header."""
        found: dict[str, list[str]] = {}
        for column, name in enumerate(self.header):
            if column not in (self.file_column, *used) and (name or any(self.columns[column])):
                is_new = name and name not in found
                found[name if is_new else f"{name or 'column'} {column + 1}"] = self.columns[column]
        return found

    def _column(self, chosen: str | None, usual: Headers, option: str) -> int | None:
        found = self.find(headers(chosen, usual))
        if chosen and not found and chosen.lower() != NO_COLUMN:
            have = listed(filter(None, self.header), 20)
            raise InputError(f"{self.path} has no column {chosen!r} for {option}. It has {have}.")
        return next((column for column in found if any(self.columns[column])), None)

    def _checked(self, column: int | None, values: list[str], what: str) -> list[str]:
        rows = zip(self.numbers, self.cells(column), values, strict=True)
        unread = [f"{cell} (row {n})" for n, cell, v in rows if not v and not is_placeholder(cell)]
        if column is not None and unread:
            option = "--eye-column" if column == self.eye_column else "--date-column"
            raise InputError(
                f"In {self.path}, the column {self.header[column]!r} holds other things than "
                f"{what}: {listed(unread)}. Mend them, or give {option} another header or `none`."
            )
        return values


def headers(chosen: str | None, usual: Headers) -> Headers:
    """Return the patterns for a header that the user chose, or else the usual ones."""
    return (re.escape(plain(chosen)),) if chosen else usual


def _is_remark(row: list[str], file_columns: list[int]) -> bool:
    cells = [cell for cell in row if cell]
    if not cells or TOTALS.fullmatch(cells[0]):
        return True
    is_units = all(cell[0] in "([" and cell[-1] in ")]" for cell in cells)
    return is_units and not any(row[column] for column in file_columns)


def _positions(names: list[str], patterns: Headers) -> list[int]:
    found = ([i for i, name in enumerate(names) if re.fullmatch(p, name)] for p in patterns)
    return next(filter(None, found), [])
