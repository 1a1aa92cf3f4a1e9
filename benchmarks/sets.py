"""The public sets, screened once for all the studies of the screening model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click
import pandas as pd

import pipeline
from classifiers.metrics import proportion
from pipeline.datasets.sources import open_dataset
from pipeline.experiments.retrain.cohort import cohort
from pipeline.storage.workspace import Workspace

data_root = click.option(
    "--data-root", type=click.Path(exists=True, path_type=Path), default="data"
)
artifacts = click.option("--artifacts", type=click.Path(path_type=Path), default="artifacts")
GRAPE_NAMES = r"(?P<patient>\d+)_(?P<eye>O[DS])_(?P<visit>\d+)"


@dataclass(frozen=True)
class Sets:
    """Screenings are kept under `artifacts/studies`, so that a second study costs nothing."""

    data_root: Path
    artifacts: Path

    @cached_property
    def cohort(self) -> pd.DataFrame:
        """The images of the five training sets that have sound labels, with `held_out`."""
        return cohort(self.data_root, Workspace.at(self.artifacts).image_cache).query("fair")

    def folder(self, name: str) -> Path:
        """Return where a set's screening lies."""
        return self.artifacts / "studies" / name

    def screened(self, name: str, *, held_out_only: bool = True) -> pd.DataFrame:
        """Return a set's results, with `label` and `group`."""
        if name in ("harvard", "grape"):  # these trained nothing
            entries = open_dataset(name, self.data_root).entries
            rows = [(e.path, e.label, e.patient or str(e.path), True) for e in entries]
            images = pd.DataFrame(rows, columns=["file", "label", "group", "held_out"])
        else:
            images = self.cohort[self.cohort["set"] == name]
        pattern = GRAPE_NAMES if name == "grape" else None
        if name != "hygd":  # its development images set the noise of repeated photographs
            images = images[images["held_out"]]
        results = pipeline.screen(images["file"], self.folder(name), name_pattern=pattern)
        results = results.assign(
            **{c: images[c].to_numpy() for c in ("label", "group", "held_out")}
        )
        return results[results["held_out"]] if held_out_only else results


def rate(hits: pd.Series, groups: pd.Series) -> str:
    """Return a share with its count and its 95% interval."""
    if hits.empty:
        return "none"
    share, low, high = proportion(hits.to_numpy(bool), groups.to_numpy())
    return f"{hits.sum()} of {len(hits)}, {share:.1%} ({100 * low:.1f}-{100 * high:.1f})"
