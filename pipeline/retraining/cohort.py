"""The public photographs, with a third of each set's patients sealed before anything trains."""

from pathlib import Path

import pandas as pd

from pipeline.data.public import is_edc_fair
from pipeline.data.sources import open_source, tabulate
from pipeline.data.splits import deal
from pipeline.images.pairing import patient_and_eye
from pipeline.memo import Memo

SETS = ("acrima", "hygd", "drishti", "refuge", "edc")
SEAL_SEED = 0


def cohort(data_root: Path, memo: Memo) -> pd.DataFrame:
    """A row an image. `fair` is false where the label follows from the image's source."""
    tables = []
    for name in SETS:
        source = open_source(name, data_root)
        table = tabulate(source, memo)[0].assign(set=name, root=source.root, file=source.paths)
        table = table[table["status"] == "ok"].astype({"label": int})
        published = (table["part"] == "test").any()
        parts = table["part"] if published else deal(table, {"open": 2, "test": 1}, SEAL_SEED)
        tables.append(
            table.assign(
                sealed=(parts == "test").groupby(table["group"]).transform("any"),
                fair=[name != "edc" or is_edc_fair(path) for path in table["file"]],
                eye=[patient_and_eye(path)[1] for path in table["file"]],
            ).drop_duplicates("sha256")
        )
    return pd.concat(tables, ignore_index=True)
