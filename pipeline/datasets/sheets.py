"""Labels from a sheet. Whatever is unclear is named, with the option that settles it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pipeline.core.errors import InputError, listed
from pipeline.core.text import plain
from pipeline.datasets.folders import split_of
from pipeline.datasets.labels import IGNORE, SPLIT_WORDS, Entry, Vocabulary, how_to_settle
from pipeline.datasets.patient_columns import filled_down, refuse_unnamed_patients
from pipeline.patients.model import PatientOptions
from pipeline.patients.sheet import Sheet, headers

LABEL_HEADERS = (
    r"(final|binary|class|glaucoma)?(label|class|diagnosis|glaucoma|groundtruth|target|dx)s?|gon",
    r"category|grade|status|result|outcome|y",
)
SPLIT_HEADERS = (r"split|set|subset|partition",)


def entries_from_sheet(
    root: Path,
    images: Sequence[Path],
    path: Path,
    vocabulary: Vocabulary,
    *,
    options: PatientOptions | None = None,
    label_column: str | None = None,
    skip_unclear: bool = False,
) -> list[Entry]:
    """Return an entry for each image below `root`, with what the sheet at `path` says of it."""
    names = [image.relative_to(root).as_posix() for image in images]
    label_headers = headers(label_column, LABEL_HEADERS)
    wanted = f" and one such as {label_column or 'label'!r} (or --label-column)"
    sheet = Sheet.read(path, names, options or PatientOptions(), label_headers, wanted)
    label_columns, split_columns = sheet.find(label_headers), sheet.find(SPLIT_HEADERS)[:1]
    labels = _labels(sheet, label_columns, vocabulary)
    splits = _splits(sheet, split_columns)
    others = sheet.other_columns(sheet.patient_column, *label_columns, *split_columns)
    refuse_unnamed_patients(sheet, others, labels, names)
    patients, eyes = filled_down(sheet), sheet.eyes()

    entries: dict[int, Entry] = {}
    unclear: dict[str, list[str]] = defaultdict(list)
    left_out: dict[int, str] = {}
    for row, (label, matches) in enumerate(zip(labels, sheet.matches, strict=True)):
        if label == IGNORE:
            left_out |= dict.fromkeys(matches, "its class is ignored")
        elif problem := _problem(label, matches, entries):
            name = sheet.columns[sheet.file_column][row]
            unclear[problem].append(f"row {sheet.numbers[row]}: {name}")
            left_out |= dict.fromkeys(matches, f"the sheet is unclear ({problem})")
        else:
            image, columns = images[matches[0]], {name: c[row] for name, c in others.items()}
            split = splits[row] or split_of(root, image)
            entries[matches[0]] = Entry(
                image, label, patients[row], split, eye=eyes[row], columns=columns
            )
    if unclear and not skip_unclear:
        found = "; ".join(f"{problem}: {listed(rows)}" for problem, rows in unclear.items())
        raise InputError(f"{path} is unclear. {found}. Mend those rows, or add --skip-unclear.")
    for position, reason in left_out.items():
        entries[position] = Entry(images[position], None, reason=reason)
    unlisted = Entry(root, None, reason="the sheet does not list it")
    return [entries.get(n) or replace(unlisted, path=image) for n, image in enumerate(images)]


def _problem(label: int | None, matches: list[int], entries: dict[int, Entry]) -> str:
    if not matches:
        return "No such file"
    if len(matches) > 1:
        return "The name fits several files, so give its folder and ending"
    if label is None:
        return "No label"
    if matches[0] in entries and entries[matches[0]].label != label:
        return "Listed twice with different labels"
    return ""


def _labels(sheet: Sheet, columns: list[int], vocabulary: Vocabulary) -> list[int | None]:
    if not columns:
        raise InputError(f"In {sheet.path}, one column cannot hold both the files and the labels.")
    meanings = {cell: vocabulary.meaning(cell) for c in columns for cell in set(sheet.columns[c])}
    first, *others = ([meanings[cell] for cell in sheet.columns[c]] for c in columns)
    if any(other != first for other in others):
        both = listed(sheet.header[column] for column in columns)
        raise InputError(f"In {sheet.path}, {both} could be the label. Choose with --label-column.")
    unknown: dict[str, int] = {}
    for number, cell in zip(sheet.numbers, sheet.columns[columns[0]], strict=True):
        if cell and meanings[cell] is None:
            unknown.setdefault(cell, number)
    if unknown:
        where = listed(f"{word} (row {number})" for word, number in unknown.items())
        raise InputError(
            f"{sheet.path} has labels that are neither glaucoma nor normal: {where}. "
            + how_to_settle(next(iter(unknown)))
        )
    return first


def _splits(sheet: Sheet, columns: list[int]) -> list[str]:
    cells = sheet.cells(next(iter(columns), None))
    meanings = {word: SPLIT_WORDS.get(plain(word), "") for word in set(cells)}
    unknown = sorted(word for word, split in meanings.items() if word and not split)
    if unknown and any(meanings.values()):
        raise InputError(
            f"{sheet.path} has splits other than train, validation and test: {listed(unknown)}."
        )
    return [meanings[word] for word in cells]
