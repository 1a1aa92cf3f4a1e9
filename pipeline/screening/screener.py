"""`screen`: from any photographs to an action for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from classifiers.calibration import Calibration, logit
from features.disc import shipped
from features.runtime import Precision
from pipeline.errors import InputError
from pipeline.images.inputs import Input, Inputs, gather
from pipeline.memo import Row, guarded
from pipeline.outputs import clear_leftovers, locked, own_folder
from pipeline.progress import track
from pipeline.screening.examiner import Examiner
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.gallery import write_gallery
from pipeline.screening.operating_point import OperatingPoint, Scale
from pipeline.screening.results import results_table, summary
from pipeline.workers import in_threads, run_jobs
from pipeline.workspace import StrPath

SCALE_FILE = "calibration.json"


@dataclass(frozen=True)
class Screener:
    """A model and its operating point, for the command, the Python call and the page alike."""

    examiner: Examiner
    point: OperatingPoint

    @classmethod
    def of(
        cls,
        *,
        model: StrPath | None = None,
        calibration: StrPath | None = None,
        specificity: float | None = None,
        prevalence: float | None = None,
        precision: Precision = "auto",
    ) -> "Screener":
        """`model` is a saved ensemble, or a folder of weights that `retrain` wrote."""
        examiner = examiner_for(model, precision)
        if calibration:
            scale = Scale.read(Path(calibration))
            if scale.model != examiner.key:
                raise InputError(f"{calibration} is for another model. Run `calibrate` again.")
        else:
            scale = _own_scale(examiner)
        return cls(examiner, OperatingPoint.of(scale, specificity, prevalence))

    def about(self) -> dict[str, Any]:
        model = str(self.examiner.model or "built-in")
        return {"model": model, "key": self.examiner.key, "operating_point": self.point.facts()}

    def examine(
        self,
        inputs: Sequence[Input],
        folder: ScreeningFolder | None = None,
        *,
        masks: bool = False,
        scheduler: str | None = None,
        on_progress: Callable[[], object] = lambda: None,
    ) -> pd.DataFrame:
        """A row for each input. With `folder`, pictures are left there and a rerun resumes."""

        def finish(pair: tuple[Input, Row]) -> dict[str, Any]:
            one, row = pair
            if folder and masks:
                folder.save_mask(one.name, row.facts, row.data)
            on_progress()
            return row.facts

        rows = self._rows([one.source for one in inputs], folder, scheduler)
        findings = list(in_threads(finish, zip(inputs, rows, strict=True)))
        return results_table(inputs, findings, self.point)

    def publish(self, results: pd.DataFrame, folder: ScreeningFolder, *, keep: bool = True) -> None:
        folder.save_tables(results, self.about(), keep=keep)
        write_gallery(folder, results, summary(results, self.point.facts()))

    def _rows(
        self,
        sources: list[Path | np.ndarray],
        folder: ScreeningFolder | None,
        scheduler: str | None,
    ) -> Iterator[Row]:
        examiner = replace(self.examiner, folder=folder)
        if folder is None:
            jobs = run_jobs(partial(guarded, examiner), sources, scheduler, examiner.load)
            return iter(track(jobs, "screening", len(sources)))
        return folder.memo.rows(
            "screening", f"{examiner.key}-{examiner.precision}", examiner, sources,
            folder.memo.checksums(sources), prepare=examiner.load, scheduler=scheduler,
        )  # fmt: skip


def screen(
    images: Inputs,
    out: StrPath | None = None,
    *,
    masks: bool = False,
    model: StrPath | None = None,
    calibration: StrPath | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
    precision: Precision = "auto",
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Screen files, folders or RGB arrays, and return exactly one row for each image.

    With `out`, also write the tables, the gallery and, with `masks`, a mask for each judged image.
    The table's `attrs` state the prevalence and the threshold.
    """
    if masks and out is None:
        raise InputError("Masks are written to a folder: give `out` as well.")
    screener = Screener.of(
        model=model, calibration=calibration, specificity=specificity, prevalence=prevalence,
        precision=precision,
    )  # fmt: skip
    inputs = gather(images)
    if out is None:
        results = screener.examine(inputs, scheduler=scheduler)
    else:
        folder = ScreeningFolder(Path(out).absolute())
        folder.claim()
        with locked(folder.eyes):
            clear_leftovers(folder.path)
            if masks:
                clear_leftovers(own_folder(folder.path / "masks"), "**/")
            results = screener.examine(inputs, folder, masks=masks, scheduler=scheduler)
            screener.publish(results, folder)
    results.attrs = screener.point.facts()
    return results


def examiner_for(model: StrPath | None, precision: Precision = "auto") -> Examiner:
    path = Path(model or shipped.FOLDER)
    if not path.exists():
        raise InputError(f"There is no model {path}.")
    return (
        Examiner.of(path, None, precision)
        if path.is_dir()
        else Examiner.of(model=path, precision=precision)
    )


def _own_scale(examiner: Examiner) -> Scale:
    if examiner.model is None:
        return Scale.read(examiner.weights / SCALE_FILE)
    from pipeline.comparison.saved import read_about

    # A saved ensemble keeps its own probabilities, and refers above one half.
    about = read_about(examiner.model)
    y, probability = (np.array(about["validation"][key]) for key in ("label", "probability"))
    own = replace(
        Calibration.fit(logit(probability), y),
        slope=1.0, intercept=-float(logit(about["prevalence"])), threshold=0.0,
    )  # fmt: skip
    return Scale(own, examiner.key, about["prevalence"])
