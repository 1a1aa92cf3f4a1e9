"""How well the label can be told without looking at the eye."""

import re
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

COMMONEST = 30


def confounders(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return a matrix for each confounder. "picture" joins those that can show in the pixels."""
    width, height = (table[side].to_numpy(float) for side in ("width", "height"))
    found = {
        "size": np.column_stack([width, height, width / height]),
        "format": _one_hot(table["format"]),
        "border": table[["border"]].to_numpy(float),
    }
    found["picture"] = np.hstack(list(found.values()))
    found["name"] = _one_hot(table["path"].map(_name_pattern))
    return found


def _name_pattern(path: str) -> str:
    return re.sub(r"\d+", "#", PurePosixPath(path).name)


def baseline(confounder: np.ndarray, y: np.ndarray, held_out: np.ndarray, seed: int) -> np.ndarray:
    """Return a forest's probability of glaucoma for the `held_out` rows, from the others."""
    train = ~held_out
    if not np.ptp(confounder, axis=0).any():  # a forest would rank identical images by its noise
        return np.full(held_out.sum(), y.mean())
    forest = RandomForestClassifier(
        60, min_samples_leaf=3, max_samples=min(int(train.sum()), 5000), random_state=seed
    )
    return forest.fit(confounder[train], y[train]).predict_proba(confounder[held_out])[:, 1]


def _one_hot(values: pd.Series) -> np.ndarray:
    common = values.value_counts().index[:COMMONEST].to_numpy(str)
    return (values.to_numpy(str)[:, None] == common).astype(float)
