"""The public photographs, with a third of each set's patients held out before training."""

from pathlib import Path

import pandas as pd

from pipeline.datasets.manifest import tabulate
from pipeline.datasets.public import is_edc_fair
from pipeline.datasets.sources import open_dataset
from pipeline.datasets.splits import assign_groups
from pipeline.storage.image_cache import ImageCache

SETS = ("acrima", "hygd", "drishti", "refuge", "edc")
HOLD_OUT_SEED = 0


def cohort(data_root: Path, image_cache: ImageCache) -> pd.DataFrame:
    """Return a row for each image. `fair` is false where the label follows from its source."""
    tables = []
    for name in SETS:
        source = open_dataset(name, data_root)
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
        tables.append(
            table.assign(
                held_out=splits == "test",
                fair=[name != "edc" or is_edc_fair(path) for path in table["file"]],
            ).drop_duplicates("sha256")
        )
    return pd.concat(tables, ignore_index=True)
