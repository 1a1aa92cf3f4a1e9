"""The public data sets: where each comes from, and how its publisher marks the classes."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipeline.core.errors import InputError
from pipeline.datasets.drishti import drishti_entries
from pipeline.datasets.folders import split_of
from pipeline.datasets.labels import Entry, Vocabulary
from pipeline.datasets.sheets import entries_from_sheet
from pipeline.images.discovery import find_files

OUTLINE_FOLDER = re.compile(r"gt|test_gt|softmap|avgboundary|.*(mask|annotation|illustr).*", re.I)
# Words that may follow a class in a folder's name, as in "Glaucoma Images".
FILLER = re.compile(r"(fundus|image|photo|eye|case|patient)s?", re.I)
HARVARD_CLASS = re.compile(r"(normal)_control|(early|advanced)_glaucoma")


@dataclass(frozen=True, kw_only=True)
class PublicSet:
    """A set that is known by name.

    `counts` lists each published pair of glaucoma and normal counts that a copy may have.
    `archives` are the publisher's addresses of one zip file, in the order in which to try them.
    """

    folders: tuple[str, ...]
    read: Callable[[Path, list[Path]], list[Entry]]
    counts: tuple[tuple[int, int], ...]
    home: str
    kaggle: str = ""
    archives: tuple[str, ...] = ()
    archive_hash: str | None = None


def is_outline(root: Path, path: Path) -> bool:
    """Tell whether a picture lies in one of the folders where publishers keep their outlines."""
    return any(OUTLINE_FOLDER.fullmatch(folder) for folder in path.relative_to(root).parts[:-1])


def _acrima(_: Path, images: list[Path]) -> list[Entry]:
    named = [path for path in images if "acrima" in path.stem.lower()]
    return [Entry(path, int("_g_" in path.name.lower())) for path in named]


def _beh(root: Path, images: list[Path]) -> list[Entry]:
    # A folder that holds the whole set may well be called Glaucoma, and is no class.
    top = Path(os.path.commonpath([path.parent for path in images] or [root]))
    entries = []
    for path in images:
        folders = path.relative_to(top).parts[:-1] or (path.parent.name,)
        # The innermost word decides, or else a number, which beside a word is a patient.
        names = sorted((FILLER.sub("", folder) for folder in reversed(folders)), key=str.isdigit)
        label = next((m for m in map(Vocabulary().meaning, names) if m is not None), None)
        reason = "it lies in no class folder" if label is None else ""
        entries.append(Entry(path, label, split=split_of(root, path), reason=reason))
    return entries if any(entry.label is not None for entry in entries) else []


def _edc(root: Path, images: list[Path]) -> list[Entry]:
    labelled = ((path, Vocabulary().meaning(path.parent.name)) for path in images)
    return [Entry(p, label, split=split_of(root, p)) for p, label in labelled if label is not None]


def is_edc_fair(path: Path) -> bool:
    """Only this one of EDC's three sources holds both classes."""
    return re.fullmatch(r"\d+_(left|right)", path.stem) is not None


def _edc_fair(root: Path, images: list[Path]) -> list[Entry]:
    return _edc(root, [path for path in images if is_edc_fair(path)])


def _grape(root: Path, images: list[Path]) -> list[Entry]:
    entries = []
    for path in images:
        name = re.fullmatch(r"(\d+)_(OD|OS)_(\d+)", path.stem.upper())
        # The publisher's disc crops, plain and drawn on, bear the photographs' names.
        is_crop = re.search(r"\broi|annotated", path.parent.relative_to(root).as_posix(), re.I)
        if name and not is_crop:
            eye = "right" if name[2] == "OD" else "left"
            entries.append(Entry(path, 1, name[1], eye=eye, columns={"visit": name[3]}))
    return entries


def _harvard(_: Path, images: list[Path]) -> list[Entry]:
    classes = ((path, HARVARD_CLASS.search(path.parent.name.lower())) for path in images)
    stages = ((path, found[1] or found[2]) for path, found in classes if found)
    return [Entry(path, int(stage != "normal"), columns={"stage": stage}) for path, stage in stages]


def hygd_sheet(root: Path) -> Path:
    """Find HYGD's sheet of labels, patients and quality scores."""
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


def _kaggle(handle: str) -> dict[str, Any]:
    return {"kaggle": handle, "home": f"https://www.kaggle.com/datasets/{handle}"}


_EDC = _kaggle("gunavenkatdoddi/eye-diseases-classification")
PUBLIC_SETS = {
    "acrima": PublicSet(
        folders=("acrima",),
        read=_acrima,
        counts=((396, 309),),
        home="https://doi.org/10.6084/m9.figshare.7613135",
        # figshare.com/ndownloader is for browsers. These two are figshare's addresses for programs.
        archives=(
            "https://ndownloader.figshare.com/files/14137700?private_link=c2d31f850af14c5b5232",
            "https://api.figshare.com/v2/file/download/14137700",
        ),
        archive_hash="md5:75c39a5d731ea17374396589e3273c5f",
    ),
    "beh": PublicSet(
        folders=("beh",),
        read=_beh,
        counts=((171, 463),),
        **_kaggle("kabirjaan/beh-glaucoma"),
    ),
    "drishti": PublicSet(
        folders=("drishti",),
        read=drishti_entries,
        counts=((70, 31),),
        **_kaggle("lokeshsaipureddi/drishtigs-retina-dataset-for-onh-segmentation"),
    ),
    "edc": PublicSet(folders=("edc",), read=_edc, counts=((1007, 1074),), **_EDC),
    "edc-fair": PublicSet(folders=("edc",), read=_edc_fair, counts=((306, 1074),), **_EDC),
    "grape": PublicSet(
        folders=("grape",),
        read=_grape,
        counts=((631, 0), (248, 0)),
        home="https://doi.org/10.6084/m9.figshare.c.6406319 (the archive of whole photographs)",
    ),
    "harvard": PublicSet(
        folders=("harvard",),
        read=_harvard,
        counts=((756, 788),),
        home="https://doi.org/10.7910/DVN/1YRRAC",
        archives=(
            "https://dataverse.harvard.edu/api/access/datafile/:persistentId"
            "?persistentId=doi:10.7910/DVN/1YRRAC/OGRSQO",
        ),
        archive_hash="md5:305f29a31a7db2c9bd5536b9c077a09e",
    ),
    "hygd": PublicSet(
        folders=("hygd",),
        read=_hygd,
        counts=((548, 199),),
        home="https://physionet.org/content/hillel-yaffe-glaucoma-dataset",
        archives=("https://physionet.org/content/hillel-yaffe-glaucoma-dataset/get-zip/1.0.0/",),
    ),
    "refuge": PublicSet(
        folders=("refuge", "refuge_crops"),
        read=_refuge,
        counts=((40, 360), (32, 289)),
        home="https://refuge.grand-challenge.org (after registration)",
    ),
}
