"""Each stage against the yardstick, as whole processes, on a small and a large input.

    python -m benchmarks.speed --data-root data [--stage NAME]

Every timed run starts with empty artifacts, and with the networks already downloaded and
converted. `--yardstick` takes another script with the commands of `yardstick.py`.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from unittest.mock import patch

import click
import pandas as pd

from benchmarks import inputs
from benchmarks.timing import PRODUCT, Cost, timed

YARDSTICK = Path(__file__).with_name("yardstick.py")
Line = tuple[str, Cost, Cost | None]


@dataclass(frozen=True)
class Run:
    """Where one run of the benchmark finds its inputs and leaves its outputs."""

    yardstick: Path
    data_root: Path
    scratch: Path

    def fresh(self) -> Path:
        """Return a folder that nothing has written to."""
        return next(path for n in count() if not (path := self.scratch / f"out{n}").exists())

    def extract(self, folder: Path, features: str, artifacts: Path | None = None) -> Cost:
        """Time `extract` on a folder. Options may follow the name of the `features`."""
        options = "--features", *features.split(), "--artifacts", artifacts or self.fresh()
        return timed(PRODUCT, "extract", "--dataset", folder, *options)

    def screen(self, images: Path, *options: object) -> Cost:
        """Time `screen` on a file or folder."""
        return timed(PRODUCT, "screen", images, "--out", self.fresh(), *options)


@cache
def _sample(run: Run, name: str, size: int) -> Path:
    return inputs.sample(name, size, run.data_root, run.scratch / f"{name}-{size}")


def inception_and_classify(run: Run) -> Iterator[Line]:
    """Time InceptionV3 on EDC, and the classifiers on its features."""
    for features in ("inception", "inception --int8"):  # converts the networks
        run.extract(_sample(run, "edc", 100), features)
    for size in (100, 2081):
        folder, artifacts = _sample(run, "edc", size), run.fresh()
        ours = run.extract(folder, "inception", artifacts)
        theirs = timed(run.yardstick, "inception", folder)
        yield f"extract inception, {size} of EDC", ours, theirs
        yield f"the same with --int8, {size}", run.extract(folder, "inception --int8"), theirs
        yield f"extract again, {size}", run.extract(folder, "inception", artifacts), None
        matrix = inputs.yardstick_matrix(artifacts / folder.name)
        classify = PRODUCT, "classify", "--balance", "smote-tomek", "--artifacts", artifacts
        ours = timed(*classify)
        theirs = timed(run.yardstick, "classify", matrix)
        yield f"classify, {size} rows", ours, theirs
        yield f"classify --folds 1, {size} rows", timed(*classify, "--folds", 1), theirs


def cdr_and_screen(run: Run) -> Iterator[Line]:
    """Time the handcrafted ratio and the screening on Drishti."""
    one = next(_sample(run, "drishti", 16).rglob("*.*"))
    run.screen(one)  # compiles the modules, as installing does
    yield "screen, 1 of Drishti", run.screen(one), None
    for size in (16, 101):
        folder = _sample(run, "drishti", size)
        theirs = timed(run.yardstick, "cdr", folder)
        yield f"extract cdr, {size} of Drishti", run.extract(folder, "cdr"), theirs
        yield f"screen, {size} of Drishti", run.screen(folder), theirs
    yield "--help", timed(PRODUCT, "--help"), None


def large_files(run: Run) -> Iterator[Line]:
    """Time each stage on photographs of 12 megapixels."""
    for ending in (".jpg", ".tif", ".dcm"):
        folder = inputs.enlarged(_sample(run, "drishti", 101), run.fresh(), ending)
        for features in ("cdr", "inception"):
            yield f"extract {features}, 101 large {ending}", run.extract(folder, features), None
        yield f"screen, 1 large {ending}", run.screen(next(folder.rglob("*.*"))), None
        yield f"screen, 101 large {ending}", run.screen(folder), None
        shutil.rmtree(folder)


def scale(run: Run, sizes: tuple[int, ...] = (2000, 20_000)) -> Iterator[Line]:
    """Time `extract` and `classify` on a cohort, and on ten times as many images."""
    for size in sizes:
        folder, artifacts = _cohort(run, size), run.fresh()
        yield f"extract inception, {size}", run.extract(folder, "inception", artifacts), None
        options = "--balance", "smote-tomek", "--artifacts", artifacts
        yield f"classify, {size} rows", timed(PRODUCT, "classify", *options), None
        shutil.rmtree(artifacts)


def scale_screen(run: Run, sizes: tuple[int, ...] = (2000, 20_000)) -> Iterator[Line]:
    """Time `screen` on a cohort, and on ten times as many images."""
    for size in sizes:
        yield f"screen, {size}", run.screen(_cohort(run, size)), None


def scale_audit(run: Run, sizes: tuple[int, ...] = (10_000, 100_000)) -> Iterator[Line]:
    """Time `audit` on a cohort, and on ten times as many images."""
    for size in sizes:
        options = "--dataset", _cohort(run, size), "--artifacts", run.fresh()
        yield f"audit, {size}", timed(PRODUCT, "audit", *options), None


def cluster(run: Run, size: int = 1000) -> Iterator[Line]:
    """Time `screen` with a table of patients, by itself and through a Dask worker."""
    from distributed import LocalCluster

    folder = _cohort(run, size)
    table = "--table", inputs.patient_table(folder, run.scratch / "patients.csv")
    yield f"screen with a table, {size}", run.screen(folder, *table), None
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as workers:
        scheduler = "--scheduler", workers.scheduler_address
        yield "the same through Dask", run.screen(folder, *table, *scheduler), None


def labelled_sets(run: Run) -> Iterator[Line]:
    """Time `evaluate`, `calibrate` and `study` on sets of a hundred photographs, and of 1,000."""
    run.extract(_sample(run, "edc", 100), "dinov2")  # converts the network
    for size in (100, 1000):
        own, other = (_sample(run, name, size) for name in ("harvard", "edc"))
        artifacts = "--artifacts", run.fresh()
        yield f"evaluate, {size}", timed(PRODUCT, "evaluate", "--dataset", own, *artifacts), None
        job = "--dataset", own, "--out", run.scratch / f"site-{size}.json", *artifacts
        yield f"calibrate after that, {size}", timed(PRODUCT, "calibrate", *job), None
        job = "--dataset", own, "--dataset", other, "--artifacts", run.fresh()
        yield f"study, two sets of {size}", timed(PRODUCT, "study", *job), None


def demo(run: Run) -> Iterator[Line]:
    """Time the README's demo, with nothing converted yet, and then again."""
    with patch.dict(os.environ, GLAUCOMA_CACHE=str(run.fresh().with_suffix(".cache"))):
        for name in ("the demo, first run", "the demo, into new artifacts"):
            yield name, timed(PRODUCT, "run", "--artifacts", run.fresh()), None


def training(run: Run) -> Iterator[Line]:
    """Time `inception-cbam` on ACRIMA, against training every layer in float32."""
    plain_cost, plain = _trained(run, "--all-layers", "--precision", "float32")
    for name, options in {"by default": [], "with --progressive": ["--progressive"]}.items():
        cost, curve = _trained(run, *options)
        yield f"inception-cbam {name}, whole command", cost, plain_cost
        goal = min(curve["validation_auc"].max(), plain["validation_auc"].max())
        ours, theirs = (
            Cost(one["seconds"].cumsum()[one["validation_auc"] >= goal].iloc[0], whole.megabytes)
            for one, whole in ((curve, cost), (plain, plain_cost))
        )
        yield f"to validation AUC {goal:.3f}, which both reach", ours, theirs


def _trained(run: Run, *options: str) -> tuple[Cost, pd.DataFrame]:
    artifacts, job = run.fresh(), ("--dataset", "acrima", "--features", "inception-cbam", *options)
    cost = timed(PRODUCT, "extract", *job, "--data-root", run.data_root, "--artifacts", artifacts)
    history = next(artifacts.glob("acrima/networks/*/history.json"))
    return cost, pd.DataFrame(json.loads(history.read_text())["chosen"]["epochs"])


@cache
def _cohort(run: Run, size: int) -> Path:
    return inputs.multiplied(_sample(run, "edc", 2081), size, run.scratch / f"cohort-{size}")


STAGES: dict[str, Callable[[Run], Iterator[Line]]] = {
    "inception": inception_and_classify,
    "cdr": cdr_and_screen,
    "large-files": large_files,
    "training": training,
    "demo": demo,
    "labelled-sets": labelled_sets,
    "cluster": cluster,
    "scale-audit": scale_audit,
    "scale": scale,
    "scale-screen": scale_screen,
}


@click.command(help=__doc__)
@click.option("--yardstick", type=click.Path(exists=True, path_type=Path), default=YARDSTICK)
@click.option("--data-root", type=click.Path(exists=True, path_type=Path), default="data")
@click.option("--stage", "stages", multiple=True, type=click.Choice(list(STAGES)))
def main(yardstick: Path, data_root: Path, stages: tuple[str, ...]) -> None:
    """Print a row for each timing."""
    click.echo("| Stage | Seconds | Peak MB | Yardstick's seconds | Its peak MB | Ratio |")
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(yardstick, data_root, Path(scratch))
        for stage in stages or STAGES:
            for name, ours, theirs in STAGES[stage](run):
                cells = [name, f"{ours.seconds:.2f}", f"{ours.megabytes:.0f}"]
                if theirs:
                    ratio = theirs.seconds / ours.seconds
                    cells += [f"{theirs.seconds:.1f}", f"{theirs.megabytes:.0f}", f"{ratio:.1f}"]
                click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
