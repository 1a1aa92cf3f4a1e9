"""Grad-CAM for a data set's trained networks, side by side on the same test eyes."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cdr.drawing import titled
from cdr.errors import MeasurementError
from cdr.window import resize
from features.disc.bundle import Bundle, DiscFinder
from features.disc.views import MIN_SIDE
from features.errors import ExtractorError
from features.extractors.networks import Deep
from features.extractors.preprocessing import cropper, toner
from features.heat_maps import in_place, share_within, with_heat
from features.registry import EXTRACTORS
from pipeline.comparison.matrices import read_matrices
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, locked, write_csv, write_image
from pipeline.core.progress import track
from pipeline.datasets.labels import CLASSES
from pipeline.images.reading import read_photo
from pipeline.storage.workspace import DatasetFolder, Workspace

log = logging.getLogger(__name__)

PANEL = 220
MEASURED = 64
CAVEAT = (
    "A map shows where the network's own score for glaucoma comes from. It does not explain the "
    "classifiers or ensembles that are fitted on the network's features."
)


def explain(
    dataset: StrPath | None = None,
    features: Sequence[str] = (),
    *,
    count: int = 6,
    artifacts: StrPath | Workspace = "artifacts",
) -> pd.DataFrame:
    """Draw Grad-CAM for each convolutional network into `explain/gradcam.jpg`.

    Frozen `inception` has no score of its own, so it gets a linear one, fitted on training rows.

    Parameters
    ----------
    dataset : str or Path, optional
        An extracted set. By default, the one extracted last.
    features : sequence of str, optional
        The networks. By default, all that have been extracted.
    count : int, default=6
        How many test eyes to draw.
    artifacts : str or Path, default="artifacts"
        Where the set was extracted to.

    Returns
    -------
    DataFrame
        For each network and test eye, the share of the heat and of the map that is on the disc.

    Examples
    --------
    >>> import pipeline
    >>> _ = pipeline.extract("eyes", "inception-mixed7")
    >>> list(pipeline.explain("eyes", count=2))
    ['features', 'path', 'label', 'heat_on_disc', 'disc_area']
    """
    folder = Workspace.at(artifacts).find(dataset)
    with locked(folder.path):
        shares = explain_folder(folder, folder, features, count)
    if shares.empty:
        raise InputError(f"{folder.path} has no convolutional network. Extract one first.")
    shares.attrs = {"folder": folder.path / "explain"}
    return shares


def explain_folder(
    folder: DatasetFolder, home: DatasetFolder, features: Sequence[str], count: int = 6
) -> pd.DataFrame:
    """Explain the caches in `folder`, whose trained networks lie in `home`."""
    table = folder.usable()
    test = table[table["split"] == "test"].sort_values("sha256")
    # The classes in turn, so that the first few rows show both.
    test = test.iloc[np.argsort(test.groupby("label").cumcount().to_numpy(), kind="stable")]
    test = test.head(max(count, MEASURED))
    files = folder.files(test)
    columns, rows = [], []
    for matrix in read_matrices(folder, features, table):
        recipe = matrix.extractors[0].recipe
        deep = EXTRACTORS.get(recipe.name)
        if not (isinstance(deep, Deep) and deep.convolutional) or len(matrix.parts) > 1:
            continue
        from features.gradcam import give_linear_score, grad_cam

        matrix.extractors[0].check([home.path])
        trained = matrix.extractors[0].trained_weights([home.path])
        model = deep.build(recipe, trained)
        if not trained:
            train = (table["split"] == "train").to_numpy()
            give_linear_score(model, matrix.X[train], table["label"].to_numpy()[train])
        try:
            heat_of = grad_cam(model)
        except ExtractorError as error:
            log.warning("No maps for %s: %s", matrix.name, error)
            continue
        crop, tone, find = cropper(recipe), toner(recipe), Bundle.open().disc_finder()
        panels: list[np.ndarray] = []
        heats = []
        eyes = test[["path", "label"]].to_dict("records")
        for path, eye in zip(track(files, f"explaining {matrix.name}"), eyes, strict=True):
            image = read_photo(path, min_side=MIN_SIDE).pixels
            square = crop(image, deep.size)
            cells = heat_of(tone(square))
            heat, even = (in_place(one, deep.stride, deep.size) for one in (cells, 0 * cells + 1))
            rows.append({"features": matrix.name, **eye, **_on_disc(heat, even, square, find)})
            if len(panels) < count:
                panels.append(resize(square, PANEL, PANEL))
                heats.append(heat)
        columns.append([titled(panel, matrix.name) for panel in with_heat(panels, heats)])
    shares = pd.DataFrame(rows)
    if columns:
        shown = zip(files[:count], test["label"], strict=False)
        photographs = [titled(_photograph(path), CLASSES[label]) for path, label in shown]
        sheet = np.vstack([np.hstack(column) for column in (photographs, *columns)])
        write_image(folder.path / "explain" / "gradcam.jpg", sheet)
        write_csv(folder.path / "explain" / "heat_on_disc.csv", shares)
    return shares


def heat_summary(shares: pd.DataFrame) -> list[str]:
    """Say where the heat lies in eyes with glaucoma. A normal eye has next to none."""
    positive = shares[shares["label"] == 1].dropna()
    means = positive.groupby("features")[["heat_on_disc", "disc_area"]].mean()
    return [
        f"{name}: in eyes with glaucoma, {heat:.0%} of the heat lies on the disc, "
        f"which covers {area:.0%} of the map."
        for name, heat, area in means.itertuples()
    ]


def _photograph(path: Path) -> np.ndarray:
    return resize(read_photo(path, min_side=PANEL).pixels, PANEL, PANEL)


def _on_disc(
    heat: np.ndarray, even: np.ndarray, square: np.ndarray, find: DiscFinder
) -> dict[str, float]:
    """Against the model-labelled outline; missing where no disc is found."""
    try:
        found = find(square)[1]
    except MeasurementError:
        return {"heat_on_disc": np.nan, "disc_area": np.nan}
    disc = found.window.paste(found.mask, square.shape) > 0
    return {"heat_on_disc": share_within(heat, disc), "disc_area": share_within(even, disc)}
