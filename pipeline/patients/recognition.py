"""Recognising patients from every source in turn: the user's table, DICOM tags, then names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pipeline.patients.dicom_tags import from_dicom
from pipeline.patients.model import Acquisition, id_key

SOURCES = {
    "table": "the table",
    "DICOM": "DICOM tags",
    "pattern": "the name pattern",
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
    fellows: dict[str, list[tuple[Acquisition, Acquisition]]] = defaultdict(list)
    if not all(row.patient for row in listed):
        for row, found in zip(listed, own, strict=True):
            if row.patient and found.patient:
                fellows[id_key(found.patient)].append((row, found))
    return [
        (row if row.patient else row.completed_by(_like(found, fellows))).completed_by(found)
        for row, found in zip(listed, own, strict=True)
    ]


def _like(
    found: Acquisition, fellows: Mapping[str, list[tuple[Acquisition, Acquisition]]]
) -> Acquisition:
    """The patient and visit that the table gives to all that were found to be like this one."""
    same = fellows.get(id_key(found.patient), [])
    if len({id_key(row.patient) for row, _ in same}) != 1:
        return Acquisition()
    visits = {row.visit for row, other in same if other.visit == found.visit}
    return Acquisition(same[0][0].patient, "", visits.pop() if len(visits) == 1 else "", "table")


def how_recognised(sources: Iterable[str]) -> str:
    """Say how the patients of these images were recognised, given each one's `recognised_by`."""
    counts = Counter(sources)
    known = [f"{text} for {counts[name]:,}" for name, text in SOURCES.items() if counts[name]]
    unknown = counts.total() - sum(counts[name] for name in SOURCES)
    if not known:
        return f"No patient was recognised, so each of the {unknown:,} image(s) stands alone."
    rest = f" The other {unknown:,} stand alone." if unknown else ""
    return f"Patients were recognised from {', '.join(known)} of {counts.total():,} image(s).{rest}"
