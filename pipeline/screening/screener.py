"""`screen`: from any photographs to an action for each."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd

from features.disc.bundle import Bundle, built_in_bundles
from features.inference.precision import Precision
from pipeline.core.errors import InputError
from pipeline.core.files import StrPath, clear_leftovers, locked, own_folder
from pipeline.core.parallel import common_arithmetic, in_threads
from pipeline.core.records import read_record
from pipeline.images.inputs import Input, Inputs, gather
from pipeline.screening.folder import ScreeningFolder, ScreeningMetadata
from pipeline.screening.gallery import write_gallery
from pipeline.screening.operating_point import Calibration, OperatingPoint
from pipeline.screening.predictor import Prediction, Predictor
from pipeline.screening.results import results_table, summary
from pipeline.storage.image_cache import Failure, Row


@dataclass(frozen=True)
class Screener:
    """A model and its operating point, for the command, the Python call and the page alike."""

    predictor: Predictor
    point: OperatingPoint
    scheduler: str | None = None

    @classmethod
    def of(
        cls,
        *,
        model: StrPath | None = None,
        calibration: StrPath | None = None,
        specificity: float | None = None,
        prevalence: float | None = None,
        precision: Precision = "auto",
        scheduler: str | None = None,
    ) -> "Screener":
        """Return the screener for the options of `screen`."""
        site = read_record(Path(calibration), Calibration) if calibration else None
        bundle, saved = _bundle_and_saved_model(model or (site.bundle if site else None))
        predictor = Predictor.of(bundle, common_arithmetic(precision, scheduler), saved)
        if site and calibration:
            chosen = site.checked(predictor, Path(calibration))
        else:
            chosen = Calibration.default_for(predictor)
        return cls(predictor, OperatingPoint.of(chosen, specificity, prevalence), scheduler)

    def metadata(self) -> ScreeningMetadata:
        """Return what a screening records of its model and operating point."""
        predictor, bundle = self.predictor, self.predictor.bundle.name
        model = predictor.model or ("built-in" if bundle in built_in_bundles() else bundle)
        return ScreeningMetadata(
            str(model), predictor.score_key, self.point.expectation(), bundle, predictor.arithmetic
        )

    def predict(
        self, inputs: Sequence[Input], folder: ScreeningFolder | None = None, *, masks: bool = False
    ) -> pd.DataFrame:
        """Return a row for each input. With `folder`, pictures go there and a rerun resumes."""
        sources = [one.source for one in inputs]
        if folder:
            job, cache = replace(self.predictor, pictures=folder.pictures).job, folder.image_cache
            rows = cache.rows(job, sources, cache.checksums(sources), self.scheduler)
        else:
            rows = self.predictor.job.over(sources, self.scheduler)

        def finish(pair: tuple[Input, Row[Prediction] | Failure]) -> Prediction:
            one, row = pair[0], as_prediction(pair[1])
            if folder and masks:
                folder.save_mask(one.name, row)
            return row.record

        predictions = list(in_threads(finish, zip(inputs, rows, strict=True)))
        return results_table(inputs, predictions, self.point)

    def publish(self, results: pd.DataFrame, folder: ScreeningFolder) -> None:
        """Write the tables and the gallery."""
        folder.save_tables(results, self.metadata())
        write_gallery(folder, results, summary(results, self.point.expectation()))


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
    """Give each photograph a probability of glaucoma, its measurements and an action.

    Parameters
    ----------
    images : path, array or a sequence of them
        Files, folders or RGB arrays.
    out : str or Path, optional
        A folder for the tables and the gallery. Without one, nothing is written.
    masks : bool, default=False
        Also write a mask for each gradable image.
    model : str or Path, optional
        A bundle's name such as "v1", a folder that `retrain` wrote, or a saved `.joblib`. By
        default, the bundle that `calibration` is for, or else this release's own.
    calibration : str or Path, optional
        A file that `calibrate` wrote.
    specificity : float, optional
        Set the threshold for this specificity, such as 0.95.
    prevalence : float, optional
        The share of eyes with glaucoma that the probabilities assume. It changes no action.
    precision : {"auto", "float32"}, default="auto"
        "auto" computes in bfloat16 where the processor has it.
    scheduler : str, optional
        The address of a Dask scheduler to run on.

    Returns
    -------
    DataFrame
        Exactly one row for each image. Its `attrs` state the prevalence and the threshold.

    Examples
    --------
    >>> import pipeline
    >>> pipeline.screen("photos")[["status", "action", "eye"]]
      status   action   eye
    0     ok  routine  left
    """
    if masks and out is None:
        raise InputError("Masks are written to a folder: give `out` as well.")
    screener = Screener.of(
        model=model, calibration=calibration, specificity=specificity, prevalence=prevalence,
        precision=precision, scheduler=scheduler,
    )  # fmt: skip
    inputs = gather(images)
    if out is None:
        results = screener.predict(inputs)
    else:
        folder = ScreeningFolder(Path(out).absolute())
        folder.claim()
        with locked(folder.eyes):
            clear_leftovers(folder.path)
            if masks:
                clear_leftovers(own_folder(folder.path / "masks"), "**/")
            results = screener.predict(inputs, folder, masks=masks)
            screener.publish(results, folder)
    results.attrs = asdict(screener.point.expectation())
    return results


def as_prediction(row: Row[Prediction] | Failure) -> Row[Prediction]:
    """Turn a file that could not be read into a row with the status "error"."""
    return row if isinstance(row, Row) else Row(Prediction(status="error", reason=row.reason))


def _bundle_and_saved_model(model: StrPath | None) -> tuple[Bundle, Path | None]:
    if not model or model in built_in_bundles() or Path(model).is_dir():
        return Bundle.open(model), None
    if not Path(model).exists():
        raise InputError(
            f"There is no model {model}. Give a saved .joblib, a folder that `retrain` wrote, "
            f"or a bundle: {', '.join(built_in_bundles())}."
        )
    return Bundle.open(), Path(model)
