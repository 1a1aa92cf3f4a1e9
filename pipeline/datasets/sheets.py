"""Labels from a sheet. Whatever is unclear is named, with the option that settles it."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from pipeline.core.errors import InputError, listed
from pipeline.core.text import plain
from pipeline.datasets.folders import split_of
from pipeline.datasets.labels import IGNORE, SPLIT_WORDS, Entry, Vocabulary, how_to_settle
from pipeline.images.discovery import ENDINGS
from pipeline.patients.tables import Table, read_tables

# Matched against headers as `plain` spells them. A later pattern counts if no earlier one does.
FILE_HEADERS = (
    r"(fundus)?(image|img|photo|photograph|picture|file)+(name|path|id)?s?|path|fundus|challengeid",
    r"name",
    r"id|eyeid",
)
LABEL_HEADERS = (
    r"(final|binary|class|glaucoma)?(label|class|diagnosis|glaucoma|groundtruth|target|dx)s?|gon",
    r"category|grade|status|result|outcome|y",
)
PATIENT_HEADERS = (r"(patient|subject|participant|person)(id|no|number|code)?|pid|mrn",)
PART_HEADERS = (r"split|set|subset|partition",)


def entries_from_sheet(
    root: Path,
    images: list[Path],
    sheet: Path,
    vocabulary: Vocabulary,
    *,
    file_column: str | None = None,
    label_column: str | None = None,
    skip_unclear: bool = False,
) -> list[Entry]:
    file_headers = (re.escape(plain(file_column)),) if file_column else FILE_HEADERS
    label_headers = (re.escape(plain(label_column)),) if label_column else LABEL_HEADERS
    tables = read_tables(
        sheet,
        lambda names: bool(_columns(names, file_headers) and _columns(names, label_headers)),
        f"columns such as {file_column or 'file'!r} and {label_column or 'label'!r} "
        "(name others with --file-column and --label-column)",
    )
    if len(tables) > 1:
        raise InputError(f"{sheet} has labels on sheets {listed(tables)}. Keep them on one.")
    (table,) = tables.values()
    files = _Files(root, images)
    names = _names(table, file_headers, files, sheet)
    labels = _labels(table, label_headers, vocabulary, sheet)
    patients, parts = _optional(table, PATIENT_HEADERS), _optional(table, PART_HEADERS)
    _check_parts(parts, sheet)

    entries: dict[Path, Entry] = {}
    unclear: dict[str, list[str]] = defaultdict(list)
    left_out: dict[Path, str] = {}
    for number, name in names.items():
        label, matches = labels[number], files.matching(name)
        if label == IGNORE:
            left_out |= dict.fromkeys(matches, "its class is ignored")
        elif problem := _problem(label, matches, entries):
            unclear[problem].append(f"row {number}: {name}")
            left_out |= dict.fromkeys(matches, f"the sheet is unclear ({problem})")
        else:
            part = SPLIT_WORDS.get(plain(parts.get(number, ""))) or split_of(root, matches[0])
            entries[matches[0]] = Entry(matches[0], label, _id(patients.get(number, "")), part)
    if unclear and not skip_unclear:
        found = "; ".join(f"{problem}: {listed(rows)}" for problem, rows in unclear.items())
        raise InputError(f"{sheet} is unclear. {found}. Mend those rows, or add --skip-unclear.")
    return [
        entries[path]
        if path in entries and path not in left_out
        else Entry(path, None, reason=left_out.get(path, "the sheet does not list it"))
        for path in images
    ]


def _problem(label: int | None, matches: list[Path], entries: dict[Path, Entry]) -> str:
    if not matches:
        return "No such file"
    if len(matches) > 1:
        return "The name fits several files, so give its folder and ending"
    if label is None:
        return "No label"
    if matches[0] in entries and entries[matches[0]].label != label:
        return "Listed twice with different labels"
    return ""


class _Files:
    """Finds a file from part or more of its path, with or without its ending, in any case."""

    def __init__(self, root: Path, images: list[Path]) -> None:
        self._exact = {path.relative_to(root).as_posix(): path for path in images}
        self._by_stem: dict[str, list[tuple[_Name, Path]]] = defaultdict(list)
        for name, path in self._exact.items():
            parsed = _Name.parse(name)
            # Filed twice, so that a thousand folders with one left.jpg each are not all searched.
            for key in {parsed.key, _id(parsed.stem)}:
                self._by_stem[key].append((parsed, path))

    def matching(self, text: str) -> list[Path]:
        if text in self._exact:
            return [self._exact[text]]
        name = _Name.parse(text)
        candidates = self._by_stem.get(name.key) or self._by_stem.get(_id(name.stem), [])
        # A spreadsheet turns 007 into 7, which will do unless a file is called 7.
        ranked = [
            ((min(len(name.folders), len(its.folders)), its.stem == name.stem), path)
            for its, path in candidates
            if name.fits(its)
        ]
        best = max((rank for rank, _ in ranked), default=None)
        return [path for rank, path in ranked if rank == best]


class _Name(NamedTuple):
    folders: list[str]
    stem: str
    ending: str

    @classmethod
    def parse(cls, text: str) -> "_Name":
        path = PureWindowsPath(unicodedata.normalize("NFC", text).casefold())  # takes either slash
        ending = path.suffix if path.suffix in ENDINGS else ""
        return cls(list(path.parts[:-1]), path.name.removesuffix(ending), ending)

    @property
    def key(self) -> str:
        return "/".join([*self.folders[-1:], _id(self.stem)])

    def fits(self, file: "_Name") -> bool:
        """Folders must agree as far as both go: a missing file must not borrow a namesake."""
        pairs = zip(reversed(self.folders), reversed(file.folders), strict=False)
        return self.ending in ("", file.ending) and all(mine == its for mine, its in pairs)


def _id(text: str) -> str:
    number = re.fullmatch(r"0*(\d+)(\.0+)?", text)
    return number[1] if number else text.casefold()


def _columns(names: list[str], patterns: tuple[str, ...]) -> list[int]:
    found = ([i for i, name in enumerate(names) if re.fullmatch(p, name)] for p in patterns)
    return next(filter(None, found), [])


def _cells(table: Table, patterns: tuple[str, ...]) -> dict[int, dict[int, str]]:
    return {
        column: {number: row[column] for number, row in table.rows.items()}
        for column in _columns([plain(name) for name in table.header], patterns)
    }


def _optional(table: Table, patterns: tuple[str, ...]) -> dict[int, str]:
    return next(iter(_cells(table, patterns).values()), {})


def _names(table: Table, patterns: tuple[str, ...], files: _Files, sheet: Path) -> dict[int, str]:
    columns = _cells(table, patterns)
    matched = {c: [files.matching(name) for name in columns[c].values()] for c in columns}
    useful = [column for column in columns if any(matched[column])] or list(columns)[:1]
    if any(matched[column] != matched[useful[0]] for column in useful):
        headers = listed(table.header[column] for column in useful)
        raise InputError(f"In {sheet}, {headers} all name files. Choose with --file-column.")
    return columns[useful[0]]


def _labels(
    table: Table, patterns: tuple[str, ...], vocabulary: Vocabulary, sheet: Path
) -> dict[int, int | None]:
    columns = _cells(table, patterns)
    first, *others = (
        {number: vocabulary.meaning(cell) for number, cell in cells.items()}
        for cells in columns.values()
    )
    if any(other != first for other in others):
        headers = listed(table.header[column] for column in columns)
        raise InputError(f"In {sheet}, {headers} could be the label. Choose with --label-column.")
    cells = next(iter(columns.values()))
    unknown = {cells[n]: n for n in reversed(cells) if first[n] is None and cells[n]}
    if unknown:
        where = listed(f"{word} (row {number})" for word, number in unknown.items())
        raise InputError(
            f"{sheet} has labels that are neither glaucoma nor normal: {where}. "
            + how_to_settle(next(iter(unknown)))
        )
    return first


def _check_parts(parts: dict[int, str], sheet: Path) -> None:
    unknown = {word for word in parts.values() if word and plain(word) not in SPLIT_WORDS}
    if unknown and any(plain(word) in SPLIT_WORDS for word in parts.values()):
        raise InputError(
            f"{sheet} has parts other than train, validation and test: {listed(sorted(unknown))}."
        )
