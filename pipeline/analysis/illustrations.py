"""The report's photographs. A run keeps its own copies, so they outlast the originals' moving."""

import logging
from contextlib import suppress
from pathlib import Path

import pandas as pd

from pipeline.analysis.audit import thumbnail
from pipeline.analysis.explain import explain_folder, heat_summary
from pipeline.core.errors import GlaucomaError, UnreadableImageError
from pipeline.core.files import write_image
from pipeline.core.templating import data_url
from pipeline.datasets.labels import CLASSES
from pipeline.storage.workspace import DatasetFolder

log = logging.getLogger(__name__)

MISTAKES = 12


def picture(path: Path) -> str:
    """Return a JPEG file as an address for the page, or "" if there is none."""
    return data_url(path.read_bytes(), "image/jpeg") if path.exists() else ""


def moved_photographs(run: DatasetFolder) -> str:
    """Say so, if photographs are no longer where they were extracted from."""
    files = run.files(run.usable())
    if not (gone := sum(not file.is_file() for file in files)):
        return ""
    sentence = (
        f"{gone} of the {len(files)} photographs are no longer in {run.metadata().root}. Pictures "
        "from an earlier report of this run are kept, and the others are missing."
    )
    log.warning(sentence)
    return sentence


def heat_findings(run: DatasetFolder, home: DatasetFolder) -> list[str]:
    """Draw Grad-CAM into the run's folder if that can be done, and say where the heat lies."""
    try:
        explain_folder(run, home, ())
    except GlaucomaError as error:
        log.warning("Grad-CAM could not be drawn: %s", error)
    shares = run.path / "explain" / "heat_on_disc.csv"
    return heat_summary(pd.read_csv(shares)) if shares.exists() else []


def worst_mistakes(run: DatasetFolder, predictions: pd.DataFrame) -> list[dict[str, object]]:
    """Return the path, truth, probability and picture of the eyes that were scored worst."""
    scored = predictions.assign(error=(predictions["probability"] - predictions["label"]).abs())
    worst = scored[(scored["probability"] > 0.5) != scored["label"]].nlargest(MISTAKES, "error")
    checksums, mistakes = run.usable().set_index("path")["sha256"], []
    for (_, row), file in zip(worst.iterrows(), run.files(worst), strict=True):
        kept = run.path / "mistakes" / f"{checksums[row['path']][:16]}.jpg"
        if not kept.exists():
            with suppress(UnreadableImageError):
                write_image(kept, thumbnail(file, 240))
        facts = {"path": row["path"], "probability": row["probability"]}
        mistakes.append(facts | {"truth": CLASSES[row["label"]], "picture": picture(kept)})
    return mistakes
