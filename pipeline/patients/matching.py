"""Finding the photograph that a table's cell names."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pipeline.images.discovery import ENDINGS
from pipeline.patients.model import id_key


class FileIndex:
    """Finds files from part or more of their path, with or without its ending, in any case."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._parsed = [_Name.parse(name) for name in names]
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for position, parsed in enumerate(self._parsed):
            # Filed twice, so that a thousand folders with one left.jpg each are not all searched.
            for key in {parsed.key, parsed.stem_key}:
                self._by_stem[key].append(position)

    def matching(self, text: str) -> list[int]:
        """Return the positions of the files that fit `text` best."""
        name = _Name.parse(text)
        candidates = self._by_stem.get(name.key) or self._by_stem.get(name.stem_key, [])
        if exact := [position for position in candidates if self._names[position] == text]:
            return exact
        # A spreadsheet turns 007 into 7, which will do unless a file is called 7.
        ranked = [
            ((min(len(name.folders), len(its.folders)), its.stem == name.stem), position)
            for position in candidates
            if name.fits(its := self._parsed[position])
        ]
        best = max((rank for rank, _ in ranked), default=None)
        return [position for rank, position in ranked if rank == best]


class _Name(NamedTuple):
    folders: tuple[str, ...]
    stem: str
    stem_key: str
    ending: str

    @classmethod
    def parse(cls, text: str) -> "_Name":
        path = unicodedata.normalize("NFC", text).casefold().replace("\\", "/")
        folder, _, file = path.rpartition("/")
        stem, dot, ending = file.rpartition(".")
        if dot + ending not in ENDINGS:
            stem, ending = file, ""
        return cls(_folders(folder), stem, id_key(stem), ending)

    @property
    def key(self) -> str:
        return "/".join([*self.folders[-1:], self.stem_key])

    def fits(self, file: "_Name") -> bool:
        """Folders must agree as far as both go: a missing file must not borrow a namesake."""
        pairs = zip(reversed(self.folders), reversed(file.folders), strict=False)
        return self.ending in ("", file.ending) and all(mine == its for mine, its in pairs)


@lru_cache(maxsize=1024)
def _folders(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.split("/") if part not in ("", ".", ".."))
