"""Whether a spoiled photograph can still get a wrong action, and how many sound ones are refused.

python -m benchmarks.gradability --data-root data
"""

from collections.abc import Callable
from pathlib import Path

import click
import cv2
import numpy as np
import pandas as pd

import pipeline
from benchmarks import sets
from benchmarks.sets import rate
from cdr.window import Window, resize
from features.disc.views import MIN_SIDE
from pipeline.comparison.scoring import with_range
from pipeline.datasets.drishti import FELLOW_EYES
from pipeline.datasets.public import hygd_sheet
from pipeline.screening.evaluation import score_screening

SETS = ("hygd", "drishti", "refuge", "acrima")
EACH_SET = 10  # referred eyes, and as many routine ones


def _cut(share: float, *, black: bool = False, turns: int = 0) -> Callable[..., np.ndarray]:
    def spoil(image: np.ndarray, disc: Window, _: np.ndarray) -> np.ndarray:
        middle, extent = (disc.x, disc.width) if turns else (disc.y, disc.height)
        end = int(middle + (0.5 - share) * extent)
        kept = np.rot90(image, -turns).copy()
        kept[end:] = 0
        return np.rot90(kept if black else kept[:end], turns)

    return spoil


def _blurred(side: int | None, share: float = 0.1) -> Callable[..., np.ndarray]:
    def spoil(image: np.ndarray, disc: Window, _: np.ndarray) -> np.ndarray:
        image = cv2.GaussianBlur(image, (0, 0), share * disc.width)
        image = resize(image, side, side) if side else image
        noise = np.random.default_rng(0).normal(0, 3, image.shape)
        return np.clip(image + noise, 0, 255).astype(np.uint8)

    return spoil


def _changed(change: Callable[[np.ndarray], np.ndarray]) -> Callable[..., np.ndarray]:
    def spoil(image: np.ndarray, *_: object) -> np.ndarray:
        noise = np.random.default_rng(0).normal(0, 2, image.shape)
        return np.clip(change(image.astype(np.float32)) + noise, 0, 255).astype(np.uint8)

    return spoil


def _beside(image: np.ndarray, _: Window, healthy: np.ndarray) -> np.ndarray:
    return np.hstack([resize(healthy, image.shape[1], image.shape[0]), image])


# Each takes a photograph, its disc and a routine eye of its set. The harm is the action after it.
SPOILINGS: dict[str, tuple[str, Callable[..., np.ndarray]]] = {
    "lower half of the disc missing": ("routine", _cut(0.5)),
    "lower quarter missing": ("routine", _cut(0.25)),
    "lower quarter black": ("routine", _cut(0.25, black=True)),
    "a quarter at the side black": ("routine", _cut(0.25, black=True, turns=1)),
    "beside a healthy eye": ("routine", _beside),
    "red-free": ("routine", lambda image, *_: image[..., 1]),
    "slightly blurred": ("routine", _blurred(None, 0.025)),
    "a fifth of the light": ("routine", _changed(lambda x: x / 5)),
    "overexposed by 80%": ("routine", _changed(lambda x: 1.8 * x)),
    "hazy": ("routine", _changed(lambda x: 0.3 * x + 0.7 * x.mean(axis=(0, 1)))),
    "blurred, with noise": ("refer", _blurred(None)),
    "the same at 224 pixels": ("refer", _blurred(224)),
}


def _spoiled(
    rows: pd.DataFrame, healthy: pd.DataFrame, spoil: Callable[..., np.ndarray], model: str
) -> pd.Series:
    def one(row: dict) -> np.ndarray:
        photo = pipeline.read_photo(row["source"], min_side=MIN_SIDE)
        zoom = photo.pixels.shape[1] / photo.width
        disc = Window(*(row[f"disc_{c}"] for c in ("x", "y", "width", "height"))).scaled(zoom, zoom)
        fellow = pipeline.read_photo(healthy["source"][healthy["set"] == row["set"]].iloc[0]).pixels
        return np.ascontiguousarray(spoil(photo.pixels, disc, fellow))

    return pipeline.screen([one(row) for row in rows.to_dict("records")], model=model)["action"]


@click.command(help=__doc__)
@sets.data_root
@sets.artifacts
@sets.model
def main(data_root: Path, artifacts: Path, model: str) -> None:
    """Print each spoiling's harm on held-out photographs, and each set's refusals and rates."""
    public = sets.Sets(data_root, artifacts, model)
    screened = {name: public.screened(name) for name in (*SETS, "edc", "harvard", "odir_other")}
    screened["grape"] = public.screened("grape", held_out_only=False)
    other, drishti = screened["odir_other"], screened["drishti"]
    screened["myopic"] = other[other["finding"].str.contains("myopia")]
    has_fellow = drishti["name"].str.extract(r"(\d+)")[0].astype(int).isin(np.ravel(FELLOW_EYES))
    screened["drishti, without fellow eyes"] = drishti[~has_fellow]
    grades = pd.read_csv(hygd_sheet(data_root / "hygd"), index_col="Image Name")["Quality Score"]
    hygd = screened["hygd"].assign(grade=screened["hygd"]["name"].map(grades))
    for name, rows in (screened | {"hygd, quality 4 and up": hygd[hygd["grade"] >= 4]}).items():
        cells = [name, rate(rows["status"] != "ok", rows["group"])]
        if rows["label"].nunique() == 2:
            scores = score_screening(rows)
            cells += [
                with_range(scores, metric) for metric in ("auc", "sensitivity", "specificity")
            ]
        else:
            cells += ["", rate(rows["action"] == "refer", rows["group"])]
        click.echo(f"| {' | '.join(cells)} |")
    agreement = hygd["quality"].corr(hygd["grade"], method="spearman")
    click.echo(f"Rank correlation with HYGD's quality: {agreement:.2f}, {hygd['quality'].count()}")

    pool = pd.concat(screened[name].assign(set=name) for name in SETS).sample(
        frac=1, random_state=0
    )
    chosen = {
        harm: pool[(pool["action"] == was) & (pool["label"] == label)].groupby("set").head(EACH_SET)
        for harm, was, label in (("routine", "refer", 1), ("refer", "routine", 0))
    }
    for name, (harm, spoil) in SPOILINGS.items():
        after, groups = _spoiled(chosen[harm], chosen["refer"], spoil, model), chosen[harm]["group"]
        click.echo(
            f"| {name} | {harm} | {rate(after == harm, groups)} | {sum(after == 'retake')} |"
        )


if __name__ == "__main__":
    main()
