"""The public photographs, with a third of each set's patients held out before training."""

from pathlib import Path

import pandas as pd

from pipeline.datasets.manifest import tabulate
from pipeline.datasets.outlines import DISC_SETS, open_disc_set
from pipeline.datasets.public import is_edc_fair
from pipeline.datasets.sources import open_dataset
from pipeline.datasets.splits import assign_groups
from pipeline.storage.image_cache import ImageCache

SETS = ("acrima", "hygd", "drishti", "refuge", "edc", "harvard", *DISC_SETS)
HOLD_OUT_SEED = 0


def cohort(data_root: Path, image_cache: ImageCache) -> pd.DataFrame:
    """Return a row for each image. Only those that are `fair` have a diagnosis in `label`."""
    tables = []
    for name in SETS:
        source = (open_disc_set if name in DISC_SETS else open_dataset)(name, data_root)
        table = tabulate(source, image_cache)[0].assign(
            set=name, root=source.root, file=source.paths
        )
        table = table[table["status"] == "ok"].astype({"label": int})
        published = (table["published_split"] == "test").any()
        splits = (
            table["published_split"]
            if published
            else assign_groups(table, {"open": 2, "test": 1}, HOLD_OUT_SEED)
        )
        # A training image whose fellow eye the publisher holds out belongs on neither side.
        table = table[
            (splits == "test") == (splits == "test").groupby(table["group"]).transform("any")
        ]
        table = table.assign(held_out=splits == "test", fair=name not in DISC_SETS)
        if name == "edc":  # the label of its other images follows from their source
            table = table[table["file"].map(is_edc_fair)]
        tables.append(table.drop_duplicates("sha256"))
    return pd.concat(tables, ignore_index=True)
