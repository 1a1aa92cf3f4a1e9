"""The public sets, screened once for all the studies of the screening model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click
import pandas as pd

import pipeline
from classifiers.metrics import proportion
from features.disc.bundle import DEFAULT_BUNDLE
from pipeline.datasets.sources import open_dataset
from pipeline.datasets.splits import assign_groups
from pipeline.experiments.retrain.cohort import HOLD_OUT_SEED, cohort
from pipeline.storage.workspace import Workspace

data_root = click.option(
    "--data-root", type=click.Path(exists=True, path_type=Path), default="data"
)
artifacts = click.option("--artifacts", type=click.Path(path_type=Path), default="artifacts")
model = click.option("--model", default=DEFAULT_BUNDLE, help="The bundle to study.")
GRAPE_NAMES = r"(?P<patient>\d+)_(?P<eye>O[DS])_(?P<visit>\d+)"


@dataclass(frozen=True)
class Sets:
    """Screenings are kept under `artifacts/studies`, so that a second study costs nothing."""

    data_root: Path
    artifacts: Path
    model: str = DEFAULT_BUNDLE

    @cached_property
    def cohort(self) -> pd.DataFrame:
        """The images of the six training sets that have diagnoses, with `held_out`."""
        return cohort(self.data_root, Workspace.at(self.artifacts).image_cache).query("fair")

    def folder(self, name: str) -> Path:
        """Return where a set's screening lies."""
        return self.artifacts / "studies" / Path(self.model).name / name

    def images(self, name: str) -> pd.DataFrame:
        """Return a set's `file`, `label`, `group` and `held_out`."""
        if name == "grape":
            entries = open_dataset(name, self.data_root).entries
            table = pd.DataFrame({"file": e.path, "label": 1, "group": e.patient} for e in entries)
        elif name == "odir_other":
            table = pd.read_csv(self.data_root / name / "findings.csv", dtype=str)
            files = [self.data_root / name / "images" / file for file in table["file"]]
            table = table.assign(file=files, label=0, group=table["patient"])
        else:
            return self.cohort[self.cohort["set"] == name]
        splits = assign_groups(table, {"open": 2, "test": 1}, HOLD_OUT_SEED)
        return table.assign(held_out=splits == "test")

    def screened(self, name: str, *, held_out_only: bool = True) -> pd.DataFrame:
        """Return a set's results, beside the columns of `images`."""
        images = self.images(name)
        images = images[images["held_out"] | (not held_out_only)].reset_index(drop=True)
        folder = self.folder(name if held_out_only else f"{name}-whole")
        pattern = GRAPE_NAMES if name == "grape" else None
        results = pipeline.screen(images["file"], folder, model=self.model, name_pattern=pattern)
        return results.join(images.filter(["label", "group", "held_out", "finding"]))


def rate(hits: pd.Series, groups: pd.Series) -> str:
    """Return a share with its count and its 95% interval."""
    if hits.empty:
        return "none"
    share, low, high = proportion(hits.to_numpy(bool), groups.to_numpy())
    return f"{hits.sum()} of {len(hits)}, {share:.1%} ({100 * low:.1f}-{100 * high:.1f})"
