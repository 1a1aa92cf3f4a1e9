"""A network that was pretrained on other sets, as the folder that `pretrain` writes."""

from dataclasses import dataclass
from pathlib import Path

from features.errors import ExtractorError
from features.recipe import Recipe
from features.records import read_record, write_record

RECORD, WEIGHTS = "start.json", "weights.safetensors"


@dataclass(frozen=True)
class Start:
    """How a network was pretrained.

    Attributes
    ----------
    recipe : Recipe
        The extractor, and how its photographs were prepared.
    sets : list of str
        The names of the sets that it learned from.
    hashes : list of str
        The perceptual hash of each of their photographs.
    """

    recipe: Recipe
    sets: list[str]
    steps: int
    hashes: list[str]
    format: int = 1

    @classmethod
    def read(cls, folder: str | Path) -> "Start":
        """Read the record in a finished folder."""
        return read_record(weights_in(folder).with_name(RECORD), cls)

    def save(self, folder: Path) -> None:
        """Write the record, which marks the folder as finished."""
        write_record(folder / RECORD, self)


def weights_in(folder: str | Path) -> Path:
    """Return the file of a finished folder's weights."""
    if not all(Path(folder, file).is_file() for file in (RECORD, WEIGHTS)):
        raise ExtractorError(f"{folder} holds no network from `pretrain`. Restore it.")
    return Path(folder, WEIGHTS)
