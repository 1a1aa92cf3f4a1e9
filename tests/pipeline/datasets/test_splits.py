import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdr.window import resize
from pipeline.datasets.demo import synthetic_eye
from pipeline.datasets.duplicates import SIDE, is_among, near_duplicates, perceptual_hash, signature
from pipeline.datasets.groups import components
from pipeline.datasets.splits import out_of_fold, split


def cohort(seed, patients=300):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(patients), rng.integers(1, 4, patients))
    return pd.DataFrame(
        {"group": group, "label": (group % 4 == 0).astype(int), "published_split": ""}
    )


@given(st.integers(0, 1000))
def test_a_split_is_grouped_stratified_and_blind_to_order(seed):
    table = cohort(seed)
    parts = split(table, 0.1, seed)
    assert (parts.groupby(table["group"]).nunique() == 1).all()
    for _, of_class in parts.groupby(table["label"]):
        shares = of_class.value_counts(normalize=True).to_dict()
        assert shares == pytest.approx({"train": 0.8, "validation": 0.1, "test": 0.1}, abs=0.03)
    assert split(table[::-1], 0.1, seed).sort_index().equals(parts)
    assert not split(table, 0.1, seed + 1).equals(parts)


def test_a_published_test_part_is_kept_and_guarded():
    table = cohort(0)
    table["published_split"] = np.where(table["group"] < 100, "test", "train")
    table.loc[len(table)] = {"group": 0, "label": 1, "published_split": "train"}
    parts = split(table, 0.1, 0)
    assert ((parts == "test") == (table["published_split"] == "test")).all()
    assert parts.iloc[-1] == ""
    assert (parts == "validation").any()


@given(st.integers(0, 1000), st.integers(2, 6))
def test_each_row_is_predicted_once_and_never_from_its_own_group(seed, folds):
    table = cohort(seed, patients=40)

    def predict(held_out):
        assert not set(table["group"][held_out]) & set(table["group"][~held_out])
        return np.flatnonzero(held_out)

    assert out_of_fold(table, folds, seed, predict).tolist() == list(range(len(table)))


def test_groups_are_assigned_as_they_were_in_the_first_release():
    table = pd.DataFrame({"group": [f"g-{n}" for n in range(20)], "label": np.arange(20) % 2})
    splits = split(table.assign(published_split=""), 0.2, seed=0)
    assert "".join(splits.str[:2]) == "trtrtetrtrtetrtrtrtrtrtrvatetrtrtetrtrva"


def test_copies_are_found_however_they_were_changed(retina):
    copies = [
        retina,
        cv2.convertScaleAbs(retina, alpha=1.3, beta=10),
        resize(retina, 256, 200),
        cv2.imdecode(cv2.imencode(".jpg", retina, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 1),
        np.fliplr(retina),
    ]
    others = [np.flipud(retina), *(synthetic_eye(0.5, np.random.default_rng(n)) for n in range(5))]
    signatures = np.array([signature(np.ascontiguousarray(image)) for image in copies + others])
    leaders = components(11, [pair[:2] for pair in near_duplicates(signatures)])
    assert leaders.tolist() == [0] * 5 + list(range(1, 7))
    hashes = [perceptual_hash(one) for one in signatures]
    assert is_among(hashes, hashes[:1]).tolist() == [True] * 5 + [False] * 6


def test_buckets_lose_no_copy_in_a_large_set():
    rng = np.random.default_rng(0)
    rows = rng.normal(0, 30, (3000, SIDE * SIDE))
    rows[2900:] = rows[:100] + rng.normal(0, 20, (100, SIDE * SIDE))
    found = [pair[:2] for pair in near_duplicates(rows.clip(-127, 127).astype(np.int8))]
    assert found == [(row, 2900 + row) for row in range(100)]
