"""Writing `images.csv`: each file's label, group and part, fixed before anything trains."""

from dataclasses import asdict, dataclass
from typing import Literal

import pandas as pd

from features.storage import digest
from pipeline.data.sources import Source, fingerprint, tabulate
from pipeline.data.splits import PARTS, split
from pipeline.errors import InputError, listed
from pipeline.memo import Memo
from pipeline.outputs import write_csv
from pipeline.progress import say
from pipeline.workspace import DatasetFolder

CLASSES = {1: "glaucoma", 0: "normal"}
LEAST = {"train": 3, "validation": 1, "test": 1}  # images of each class
SplitMethod = Literal["grouped", "random"]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """ "random" is the papers' split: by image, blind to patients, copies and published parts."""

    split: SplitMethod = "grouped"
    test_share: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        if self.split not in ("grouped", "random"):
            raise InputError(f"The split is 'grouped' or 'random', not {self.split!r}.")
        if not 0.01 <= self.test_share <= 0.6:
            raise InputError(f"The test share must be from 0.01 to 0.6, not {self.test_share}.")


def index(
    source: Source,
    folder: DatasetFolder,
    memo: Memo,
    protocol: Protocol,
    scheduler: str | None = None,
) -> None:
    key = digest(fingerprint(source, memo), asdict(protocol), source.root)
    known = folder.about().get("key") == key and (folder.path / "images.csv").exists()
    # A file that failed may be readable now.
    if not known or (folder.images()["status"] == "error").any():
        table, pairs = tabulate(source, memo, scheduler)
        table = _with_split(table, protocol)
        check_enough(table, source.name)
        # Until the key is written back, a killed run's files are not believed.
        folder.describe(**folder.about() | {"key": None})
        write_csv(folder.path / "images.csv", table)
        write_csv(folder.path / "copies.csv", pairs)
        printable = {
            name.encode(errors="backslashreplace").decode(): name for name in table["path"]
        }
        folder.describe(
            identity=source.identity, name=source.name, root=source.root, key=key,
            raw_names={shown: name for shown, name in printable.items() if shown != name},
            **asdict(protocol),
        )  # fmt: skip
    say(summary(source.name, folder.images()))


def summary(name: str, table: pd.DataFrame) -> str:
    usable = table[table["status"] == "ok"]
    classes = ", ".join(f"{(usable['label'] == c).sum()} {word}" for c, word in CLASSES.items())
    parts = ", ".join(f"{(usable['split'] == part).sum()} {part}" for part in PARTS)
    lines = [f"{name}: {classes}; {parts}."]
    for reason, rows in table[table["status"] != "ok"].groupby("reason"):
        lines.append(f"  {len(rows)} left out, because {reason}: {listed(rows['path'], 3)}")
    return "\n".join(lines[:12])


def _with_split(table: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    usable = table[table["status"] == "ok"]
    if protocol.split == "random":
        usable = usable.assign(group=usable["path"], part="")
    parts = split(usable, protocol.test_share, protocol.seed) if len(usable) else pd.Series()
    table = table.drop(columns="part")
    table.insert(3, "split", parts.reindex(table.index, fill_value=""))
    leaking = (table["status"] == "ok") & (table["split"] == "")
    table.loc[leaking, "status"] = "excluded"
    table.loc[leaking, "reason"] = "its patient or a copy of it is in a later published part"
    return table


def check_enough(table: pd.DataFrame, name: str) -> None:
    usable = table[table["status"] == "ok"]
    failed = table[table["status"] == "error"]
    causes = listed(failed["reason"].unique(), 2)
    also = f" {len(failed)} file(s) cannot be read: {causes}." if len(failed) else ""
    for label, word in CLASSES.items():
        rows = usable[usable["label"] == label]
        if rows.empty:
            raise InputError(f"{name} has no {word} images, and both classes are needed.{also}")
        for part, least in LEAST.items():
            if (rows["split"] == part).sum() < least:
                raise InputError(
                    f"{name} has too few {word} images to fill the {part} part: {len(rows)}, in "
                    f"{rows['group'].nunique()} group(s) of one patient or photograph. "
                    f"Each class needs at least {sum(LEAST.values())} such groups.{also}"
                )
