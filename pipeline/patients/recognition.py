"""Recognising patients from every source in turn: the user's table, DICOM tags, then names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pipeline.patients.dicom_tags import from_dicom
from pipeline.patients.model import Acquisition, id_key

SOURCES = {
    "table": "the table",
    "DICOM": "DICOM tags",
    "name": "file names",
    "folder": "folders",
}


def recognise(
    listed: Sequence[Acquisition], files: Sequence[Path | None], named: Sequence[Acquisition]
) -> list[Acquisition]:
    """Combine what the table, each file's own tags and its name say about each photograph."""
    own = [
        from_dicom(file).completed_by(name) if file else name
        for file, name in zip(files, named, strict=True)
    ]
    # A photograph that the table leaves out belongs with its fellows that the table lists.
    known_as: dict[str, dict[str, str]] = defaultdict(dict)
    for row, found in zip(listed, own, strict=True):
        if row.patient and found.patient:
            known_as[id_key(found.patient)][id_key(row.patient)] = row.patient
    combined = []
    for row, found in zip(listed, own, strict=True):
        one = row.completed_by(found)
        if (
            not row.patient
            and known_as
            and len(aliases := known_as.get(id_key(found.patient), {})) == 1
        ):
            one = replace(one, patient=next(iter(aliases.values())))
        combined.append(one)
    return combined


def how_recognised(sources: Iterable[str]) -> str:
    """Say how the patients of these images were recognised, given each one's `recognised_by`."""
    counts = Counter(sources)
    known = [f"{text} for {counts[name]:,}" for name, text in SOURCES.items() if counts[name]]
    unknown = counts.total() - sum(counts[name] for name in SOURCES)
    if not known:
        return f"No patient was recognised, so each of the {unknown:,} image(s) stands alone."
    rest = f" The other {unknown:,} stand alone." if unknown else ""
    return f"Patients were recognised from {', '.join(known)} of {counts.total():,} image(s).{rest}"
