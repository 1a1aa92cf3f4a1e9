"""How many edited training photographs are recognised, and how many strangers are mistaken.

python -m benchmarks.recognition --data-root data --strangers FOLDER [--strangers FOLDER ...]
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
import simplejpeg

from cdr.window import resize
from classifiers.metrics import proportion
from features.disc.bundle import TRAINING_LIST, Bundle
from pipeline.datasets.recognition import SAME_PHOTOGRAPH, hash_signs, likeness, vessel_map
from pipeline.datasets.sources import open_dataset
from pipeline.images.discovery import find_images
from pipeline.images.reading import read_photo

EACH_SET = 40


def trimmed(image: np.ndarray, before: float, after: float) -> np.ndarray:
    """Cut shares off the top and left, and off the bottom and right."""
    rows, columns = (slice(int(before * n), n - int(after * n)) for n in image.shape[:2])
    return image[rows, columns]


EDITS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "squeezed to 224 pixels": lambda image: resize(image, 224, 224),
    "2.5% off each side": partial(trimmed, before=0.025, after=0.025),
    "5% off each side": partial(trimmed, before=0.05, after=0.05),
    "5% off two sides": partial(trimmed, before=0.05, after=0),
    "10% off each side": partial(trimmed, before=0.1, after=0.1),
}


@click.command(help=__doc__)
@click.option("--data-root", type=click.Path(exists=True, path_type=Path), default="data")
@click.option("--strangers", type=click.Path(exists=True, path_type=Path), multiple=True)
def main(data_root: Path, strangers: tuple[Path, ...]) -> None:
    """Match photographs against those that trained the first bundle."""
    trained = pd.read_csv(Bundle.open("v1").path(TRAINING_LIST))
    known = hash_signs(trained["sketch"].tolist())

    def is_known(image: np.ndarray) -> bool:
        return bool(likeness(vessel_map(image), known).max() >= SAME_PHOTOGRAPH)

    found: dict[str, list[bool]] = {name: [] for name in EDITS}
    for name, rows in trained.groupby("set").sample(EACH_SET, random_state=1).groupby("set"):
        root = open_dataset(str(name), data_root).root
        for path in rows["path"]:
            image = read_photo(root / path, min_side=400).pixels
            for title, edit in EDITS.items():
                saved = simplejpeg.encode_jpeg(np.ascontiguousarray(edit(image)), 75)
                found[title].append(is_known(simplejpeg.decode_jpeg(saved)))
    files = [path for folder in strangers for path in find_images(folder)]
    found["strangers"] = [is_known(read_photo(path, min_side=200).pixels) for path in files]
    for title, hits in found.items():
        _, low, high = proportion(np.array(hits), np.arange(len(hits)))
        click.echo(f"{title}: {sum(hits)} of {len(hits)} ({low:.3f}-{high:.3f})")


if __name__ == "__main__":
    main()
