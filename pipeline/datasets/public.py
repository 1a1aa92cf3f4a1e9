"""The public data sets: where each comes from, and how its publisher marks the classes."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.datasets.folders import split_of
from pipeline.datasets.labels import Entry, Vocabulary
from pipeline.datasets.sheets import entries_from_sheet
from pipeline.images.discovery import find_files
from pipeline.patients.tables import read_tables

OUTLINE_FOLDER = re.compile(r"gt|test_gt|softmap|avgboundary|.*(mask|annotation|illustr).*", re.I)


@dataclass(frozen=True, kw_only=True)
class PublicSet:
    """`counts` lists each published pair of glaucoma and normal counts that a copy may have."""

    folders: tuple[str, ...]
    read: Callable[[Path, list[Path]], list[Entry]]
    counts: tuple[tuple[int, int], ...]
    home: str
    kaggle: str = ""
    archive: str = ""
    archive_hash: str | None = None


def is_outline(root: Path, path: Path) -> bool:
    return any(OUTLINE_FOLDER.fullmatch(folder) for folder in path.relative_to(root).parts[:-1])


def _acrima(_: Path, images: list[Path]) -> list[Entry]:
    named = [path for path in images if "acrima" in path.stem.lower()]
    return [Entry(path, int("_g_" in path.name.lower())) for path in named]


def _class_folders(root: Path, images: list[Path]) -> list[Entry]:
    labelled = ((path, Vocabulary().meaning(path.parent.name)) for path in images)
    return [Entry(p, label, split=split_of(root, p)) for p, label in labelled if label is not None]


def is_edc_fair(path: Path) -> bool:
    """Only this one of EDC's three sources holds both classes."""
    return re.fullmatch(r"\d+_(left|right)", path.stem) is not None


def _edc_fair(root: Path, images: list[Path]) -> list[Entry]:
    return _class_folders(root, [path for path in images if is_edc_fair(path)])


def _drishti(root: Path, images: list[Path]) -> list[Entry]:
    labels = _drishti_labels(root)
    entries = []
    for path in images:
        if name := re.fullmatch(r"drishtigs_(\d+)", path.stem.lower()):
            label = labels.get(int(name[1]), Vocabulary().meaning(path.parent.name))
            if label is None:
                raise InputError(f"{path} has no label: is Notching*.xlsx missing from {root}?")
            folders = [folder.lower() for folder in path.relative_to(root).parts[:-1]]
            tested = any(folder.startswith("test") for folder in folders)
            entries.append(Entry(path, label, split="test" if tested else "train"))
    return entries


def _drishti_labels(root: Path) -> dict[int, int | None]:
    def is_verdict(name: str) -> bool:
        return name == "total" or name.startswith("normalglaucoma")

    for path in sorted(find_files(root), key=lambda path: "notching" not in path.name.lower()):
        if re.fullmatch(r"(notching|drishti.*diagnosis).*\.xlsx", path.name.lower()):
            tables = read_tables(path, lambda names: any(map(is_verdict, names)), "a diagnosis")
            table = max(tables.values(), key=lambda table: len(table.rows))
            named = [index for index, name in enumerate(table.header) if name]
            return {
                int(number[0]): Vocabulary().meaning(row[named[-1]])
                for row in table.rows.values()
                if (number := re.search(r"\d+", row[named[0]]))
            }
    return {}


def hygd_sheet(root: Path) -> Path:
    for path in find_files(root):
        if path.name.lower() == "labels.csv":
            return path
    raise InputError(f"HYGD's Labels.csv is missing from {root}.")


def _hygd(root: Path, images: list[Path]) -> list[Entry]:
    entries = entries_from_sheet(root, images, hygd_sheet(root), Vocabulary(), skip_unclear=True)
    return [replace(entry, split="") for entry in entries]


def _refuge(_: Path, images: list[Path]) -> list[Entry]:
    named = (path for path in images if re.fullmatch(r"[gn]\d{4}", path.stem.lower()))
    # The publisher's masks bear the photographs' names, as BMP.
    return [Entry(p, int(p.name[0] in "gG")) for p in named if p.suffix.lower() != ".bmp"]


def _kaggle(handle: str) -> dict[str, str]:
    return {"kaggle": handle, "home": f"https://www.kaggle.com/datasets/{handle}"}


_EDC = _kaggle("gunavenkatdoddi/eye-diseases-classification")
PUBLIC_SETS = {
    "acrima": PublicSet(
        folders=("acrima",),
        read=_acrima,
        counts=((396, 309),),
        home="https://doi.org/10.6084/m9.figshare.7613135",
        archive="https://figshare.com/ndownloader/files/14137700?private_link=c2d31f850af14c5b5232",
        archive_hash="md5:75c39a5d731ea17374396589e3273c5f",
    ),
    "beh": PublicSet(
        folders=("beh",),
        read=_class_folders,
        counts=((171, 463),),
        **_kaggle("kabirjaan/beh-glaucoma"),
    ),
    "drishti": PublicSet(
        folders=("drishti",),
        read=_drishti,
        counts=((70, 31),),
        **_kaggle("lokeshsaipureddi/drishtigs-retina-dataset-for-onh-segmentation"),
    ),
    "edc": PublicSet(folders=("edc",), read=_class_folders, counts=((1007, 1074),), **_EDC),
    "edc-fair": PublicSet(folders=("edc",), read=_edc_fair, counts=((306, 1074),), **_EDC),
    "hygd": PublicSet(
        folders=("hygd",),
        read=_hygd,
        counts=((548, 199),),
        home="https://physionet.org/content/hillel-yaffe-glaucoma-dataset",
        archive="https://physionet.org/content/hillel-yaffe-glaucoma-dataset/get-zip/1.0.0/",
    ),
    "refuge": PublicSet(
        folders=("refuge", "refuge_crops"),
        read=_refuge,
        counts=((40, 360), (32, 289)),
        home="https://refuge.grand-challenge.org (after registration)",
    ),
}
