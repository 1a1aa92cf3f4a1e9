"""Drishti-GS1's labels and patients, from whichever of its sheets a download has."""

import re
from collections.abc import Callable
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.text import plain
from pipeline.datasets.labels import Entry, Vocabulary
from pipeline.images.discovery import find_files
from pipeline.patients.tables import read_tables

SHEET = re.compile(r"(notching|drishti.*diagnosis).*\.(xlsx|csv)", re.IGNORECASE)
# The (training, test) photographs that the publisher's diagnosis sheet gives to one patient.
FELLOW_EYES = (
    (4, 3), (8, 9), (12, 11), (22, 23), (35, 34), (40, 39), (44, 43), (49, 48), (51, 50),
    (57, 56), (60, 59), (64, 65), (76, 77), (81, 82), (84, 85), (94, 95), (98, 97), (101, 100),
)  # fmt: skip


def drishti_entries(root: Path, images: list[Path]) -> list[Entry]:
    """Label the photographs, each with its published half and any patient that is known."""
    sheets = [path for path in find_files(root) if SHEET.fullmatch(path.name)]
    sheets.sort(key=lambda path: "notching" not in path.name.lower())
    verdicts = _column(sheets, _is_verdict)
    patients = _column(sheets, lambda name: name.startswith("patient"))
    patients = patients or {number: str(pair[0]) for pair in FELLOW_EYES for number in pair}
    entries = []
    for path in images:
        if name := re.fullmatch(r"drishtigs_(\d+)", path.stem.lower()):
            number = int(name[1])
            label = Vocabulary().meaning(verdicts.get(number, path.parent.name))
            if label is None:
                raise InputError(f"{path} has no label: is Notching*.xlsx missing from {root}?")
            folders = [folder.lower() for folder in path.relative_to(root).parts[:-1]]
            split = "test" if any(folder.startswith("test") for folder in folders) else "train"
            entries.append(Entry(path, label, patients.get(number, ""), split))
    return entries


def _is_verdict(name: str) -> bool:
    return name == "total" or name.startswith("normalglaucoma")


def _column(sheets: list[Path], is_wanted: Callable[[str], bool]) -> dict[int, str]:
    """Return a column of the first sheet that has it, by the photographs' numbers."""
    for sheet in sheets:
        tables = read_tables(sheet, lambda names: any(map(_is_verdict, names)), "a diagnosis")
        table = max(tables.values(), key=lambda table: len(table.rows))
        named = {index: plain(name) for index, name in enumerate(table.header) if name}
        for column in (index for index, name in named.items() if is_wanted(name)):
            return {
                int(number[0]): row[column]
                for row in table.rows.values()
                if (number := re.search(r"\d+", row[min(named)]))
            }
    return {}
