"""Labels from class folders, also under existing train, validation and test folders."""

from pathlib import Path

from pipeline.core.errors import InputError, listed
from pipeline.core.text import plain
from pipeline.datasets.labels import IGNORE, SPLIT_WORDS, Entry, Vocabulary, how_to_settle


def entries_from_folders(root: Path, images: list[Path], vocabulary: Vocabulary) -> list[Entry]:
    """Return an entry for each image, with the class and split of its folders."""
    entries, unknown = [], {}
    for path in images:
        folders = path.relative_to(root).parts[:-1]
        meanings = _meanings(folders, vocabulary)
        if IGNORE in meanings:
            entries.append(Entry(path, None, reason="its class is ignored"))
        elif len(meanings) > 1:
            raise InputError(
                f"{path} lies in folders of both classes. Name the inner folder as the data set, "
                "or give a sheet with --labels."
            )
        elif meanings:
            entries.append(Entry(path, meanings.pop(), split=split_of(root, path)))
        elif folders:
            unknown[folders[-1]] = path
        else:
            entries.append(Entry(path, None, reason="it lies in no class folder"))
    if not unknown and all(entry.label is None for entry in entries):
        raise InputError(
            f"{root} has no class folders. Sort its images into glaucoma/ and normal/, "
            "or give a sheet with --labels."
        )
    if unknown:
        raise InputError(
            f"In {root}, it is unclear which class these folders hold: {listed(unknown)}. "
            f"{how_to_settle(next(iter(unknown)))} Or give a sheet with --labels."
        )
    return entries


def split_of(root: Path, path: Path) -> str:
    """Return the split that a file's folders name, if any."""
    parts = [SPLIT_WORDS.get(plain(folder)) for folder in path.relative_to(root).parts[:-1]]
    return next(filter(None, reversed(parts)), "")


def without_class_folders(name: str, vocabulary: Vocabulary) -> str:
    """Drop the folders that name a class or a split. One patient's eyes may lie in several."""
    *folders, file = name.split("/")
    classes = [folder for folder in folders if vocabulary.meaning(folder) is not None]
    dropped = [word for word in classes if not word.isdigit()] or classes[:1]
    for folder in dropped:
        folders.remove(folder)
    return "/".join([*(folder for folder in folders if plain(folder) not in SPLIT_WORDS), file])


def _meanings(folders: tuple[str, ...], vocabulary: Vocabulary) -> set[int]:
    # In normal/1/left.jpg, "1" is a patient: a number is a class only where no word is.
    words = [folder for folder in folders if not folder.isdigit()]
    found = {meaning for word in words if (meaning := vocabulary.meaning(word)) is not None}
    numbers = [vocabulary.meaning(folder) for folder in folders if folder.isdigit()]
    return found or {meaning for meaning in numbers[:1] if meaning is not None}
