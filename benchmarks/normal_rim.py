"""Measure the rim's range in normal eyes, which the review page draws behind each eye's own.

python -m benchmarks.normal_rim --data-root data
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

import pipeline
from cdr.geometry import rim_widths
from pipeline.core.records import write_record
from pipeline.experiments.retrain.cohort import cohort
from pipeline.review.rim import NORMAL_RIM, NormalRim, RimProfile, from_temporal
from pipeline.screening.corrections import close_up_mask
from pipeline.screening.folder import ScreeningFolder
from pipeline.storage.workspace import Workspace

WHOLE_FIELD = ("hygd", "edc")  # elsewhere, too little retina shows to tell the side
EACH_SET = 160
PERCENTILES = (5, 95)


@click.command(help=__doc__)
@click.option("--data-root", type=click.Path(exists=True, path_type=Path), default="data")
@click.option("--artifacts", type=click.Path(path_type=Path), default="artifacts")
def main(data_root: Path, artifacts: Path) -> None:
    """Outline one normal eye of each development patient, and store the rim's percentiles."""
    table = cohort(data_root, Workspace.at(artifacts).image_cache)
    table = table[table["set"].isin(WHOLE_FIELD) & table["fair"] & ~table["held_out"]]
    table = table[table.groupby(["set", "group"])["label"].transform("max") == 0]
    table = table.sample(frac=1, random_state=0).drop_duplicates(["set", "group"])
    table = table.groupby("set").head(EACH_SET)
    with tempfile.TemporaryDirectory() as scratch:
        folder = ScreeningFolder(Path(scratch))
        results = pipeline.screen(table["file"].tolist(), scratch).assign(set=table["set"].tolist())
        results = results[(results["status"] == "ok") & (results["eye"] != "")]
        outlines = filter(None, map(folder.pictures.outlines, results["id"]))
        eyes = list(zip(outlines, results["eye"], strict=True))
        bundle = folder.metadata().bundle

    widths = [from_temporal(rim_widths(close_up_mask(drawn)), side) for drawn, side in eyes]
    low, high = np.percentile(widths, PERCENTILES, axis=0).round(3).tolist()
    normal = NormalRim(bundle, results["set"].value_counts().to_dict(), low, high, 0)
    thin = sum(bool(RimProfile.of(drawn, side, normal).thin_hours) for drawn, side in eyes)
    write_record(NORMAL_RIM, replace(normal, thin_somewhere=thin))
    click.echo(f"{normal.eyes}: {thin} of {len(eyes)} have a clock hour below the range.")


if __name__ == "__main__":
    main()
