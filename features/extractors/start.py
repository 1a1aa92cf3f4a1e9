"""A network that was pretrained on other sets, as the folder that `pretrain` writes."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from features.errors import ExtractorError
from features.files import atomic
from features.recipe import Recipe

RECORD, WEIGHTS = "start.json", "weights.safetensors"
FORMAT = 1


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
    format: int = FORMAT

    @classmethod
    def read(cls, folder: str | Path) -> "Start":
        """Read the record in a finished folder."""
        record = weights_in(folder).with_name(RECORD)
        try:
            content = msgspec.json.decode(record.read_bytes(), type=dict)
            if content.get("format") != FORMAT:
                raise ExtractorError(f"{folder} is from a newer release. Upgrade to read it.")
            return msgspec.convert(content, cls)
        except msgspec.DecodeError as error:
            raise ExtractorError(f"{record} is damaged: {error}.") from error

    def save(self, folder: Path) -> None:
        """Write the record, which marks the folder as finished."""
        with atomic(folder / RECORD) as scratch:
            scratch.write_bytes(msgspec.json.encode(self))


def weights_in(folder: str | Path) -> Path:
    """Return the file of a finished folder's weights."""
    if not all(Path(folder, file).is_file() for file in (RECORD, WEIGHTS)):
        raise ExtractorError(f"{folder} holds no network from `pretrain`. Restore it.")
    return Path(folder, WEIGHTS)
