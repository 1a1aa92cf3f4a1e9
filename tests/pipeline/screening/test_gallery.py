import re
from pathlib import Path

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import pipeline
from pipeline.screening.cards import chance

SHARES = st.floats(0.001, 0.99)


@given(SHARES, st.floats(0, 0.001), st.floats(1e-9, 0.001))
def test_eyes_on_either_side_of_the_threshold_never_read_the_same(threshold, below, above):
    routine = chance(threshold - below, "routine", threshold)
    assert routine != chance(threshold + above, "refer", threshold)


def test_the_gallery_has_the_patients_of_the_table(photograph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    eyes = {"a": "routine", "b": "retake", "c": "retake", "d": "refer", "e": "routine"}
    for name, action in eyes.items():
        photograph(f"in/{name}.jpg", action)
    Path("t.csv").write_text(
        "file,patient,eye,date\na,<i>1,L,2024-01-01\nb,<i>1,L,2024-01-01\nc,2,L,2024-01-01\n"
        "d,3,R,2025-01-01\ne,3,R,2024-01-01\n"
    )
    pipeline.screen("in", "out", table="t.csv")
    page = Path("out/gallery.html").read_text()
    totals = dict(re.findall(r'<a class="(\w+)" href="gallery.html#\w+"><b>(\d+)</b>', page))
    counts = pd.read_csv("out/patients.csv")["action"].value_counts()
    assert totals == counts.astype(str).to_dict() == {"refer": "1", "retake": "1", "routine": "1"}
    assert re.findall(r"<h3>(\S+)", page) == ["3", "2", "&lt;i&gt;1"]
    assert "built-in model v2" in page
    assert "vessels do not match" in page  # patient 3's two visits are of different eyes
    assert page.count('title="Enlarge"') == 2
    assert all(Path("out", file).is_file() for file in re.findall(r'="(eyes/[^"]+)"', page))
