import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array, csgraph

from cdr.window import resize
from pipeline import provenance
from pipeline.data.copies import SIDE, near_copies, signature
from pipeline.data.demo import synthetic_eye
from pipeline.data.splits import connect, split


def cohort(seed, patients=300):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(patients), rng.integers(1, 4, patients))
    return pd.DataFrame({"group": group, "label": (group % 4 == 0).astype(int), "part": ""})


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
    table["part"] = np.where(table["group"] < 100, "test", "train")
    table.loc[len(table)] = {"group": 0, "label": 1, "part": "train"}
    parts = split(table, 0.1, 0)
    assert ((parts == "test") == (table["part"] == "test")).all()
    assert parts.iloc[-1] == ""
    assert (parts == "validation").any()


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=30))
def test_chains_of_links_form_the_same_groups_as_in_scipy(links):
    graph = coo_array((np.ones(len(links)), tuple(zip(*links, strict=True))), shape=(20, 20))
    theirs, ours = csgraph.connected_components(graph, directed=False)[1], connect(20, links)
    assert (np.equal.outer(ours, ours) == np.equal.outer(theirs, theirs)).all()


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
    leaders = connect(11, [pair[:2] for pair in near_copies(signatures)])
    assert leaders.tolist() == [0] * 5 + list(range(5, 11))
    sketches = [provenance.sketch(one) for one in signatures]
    assert provenance.seen(sketches, sketches[:1]).tolist() == [True] * 5 + [False] * 6


def test_buckets_lose_no_copy_in_a_large_set():
    rng = np.random.default_rng(0)
    rows = rng.normal(0, 30, (3000, SIDE * SIDE))
    rows[2900:] = rows[:100] + rng.normal(0, 20, (100, SIDE * SIDE))
    found = [pair[:2] for pair in near_copies(rows.clip(-127, 127).astype(np.int8))]
    assert found == [(row, 2900 + row) for row in range(100)]
