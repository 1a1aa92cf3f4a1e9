"""How well the label can be told without looking at the eye."""

import re
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

COMMONEST = 30


def cues(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """A matrix for each kind of cue. "picture" joins those that can show in the pixels."""
    width, height = (table[side].to_numpy(float) for side in ("width", "height"))
    found = {
        "size": np.column_stack([width, height, width / height]),
        "format": _one_hot(table["format"]),
        "border": table[["border"]].to_numpy(float),
    }
    found["picture"] = np.hstack(list(found.values()))
    found["name"] = _one_hot(table["path"].map(name_pattern))
    return found


def name_pattern(path: str) -> str:
    return re.sub(r"\d+", "#", PurePosixPath(path).name)


def guess(cue: np.ndarray, y: np.ndarray, train: np.ndarray, seed: int) -> np.ndarray:
    """A forest's probability of glaucoma for the rows outside `train`."""
    forest = RandomForestClassifier(
        60, min_samples_leaf=3, max_samples=min(int(train.sum()), 5000), random_state=seed
    )
    return forest.fit(cue[train], y[train]).predict_proba(cue[~train])[:, 1]


def _one_hot(values: pd.Series) -> np.ndarray:
    common = values.value_counts().index[:COMMONEST].to_numpy(str)
    return (values.to_numpy(str)[:, None] == common).astype(float)
