import io
import re
import shutil
import signal
import urllib.request
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pipeline
from cdr.geometry import measure
from pipeline.datasets.sources import open_dataset
from pipeline.review import batch_routes
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.journal import Entry
from pipeline.screening.reviews import STALE_NOTICE, Reviews
from tests.helpers import process

SQUARES = {
    "disc": [[60, 60], [260, 60], [260, 260], [60, 260]],
    "cup": [[100, 85], [220, 85], [220, 235], [100, 235]],
}


class Client:
    """What the page asks of one batch."""

    def __init__(self, app):
        self.http = app.test_client()
        self.http.environ_base["HTTP_X_REVIEW_TOKEN"] = app.extensions["token"]
        key = app.extensions["opened"] or self.http.post("/batches", json={}).json["key"]
        self.root = f"/batches/{key}"

    def get(self, path, **query):
        return self.http.get(f"{self.root}/{path}".rstrip("/"), query_string=query)

    def post(self, path, body=None, grader="A", **query):
        content = {"data": body} if isinstance(body, bytes) else {"json": body or {}}
        return self.http.post(
            f"{self.root}/{path}", query_string=query | {"grader": grader}, **content
        )

    def drop(self, name, file, kind="files"):
        return self.post(kind, Path(file).read_bytes(), name=name)

    def patients(self):
        return {one["label"]: one for one in self.get("patients").json["patients"]}

    def eye(self, patient, position=0):
        return f"photographs/{self.patients()[patient]['photographs'][position]['id']}"

    def view(self, row, kind="visit"):
        return self.get(f"rows/{row}/{kind}", version=self.get("patients").json["version"]).json[
            "html"
        ]

    def sheet(self, name):
        return pd.read_csv(io.BytesIO(self.get(f"exports/{name}").data), keep_default_na=False)


def test_work_survives_a_restart_and_exports_as_labels_and_masks(
    start, out, screened_once, tmp_path
):
    client = Client(start(out))
    client.post(f"{client.eye('2')}/outlines", SQUARES)
    for patient, grader, verdict in (
        ("2", "A", "glaucoma"), ("1", "A", "normal"), ("3", "A", "normal"), ("3", "=B", "glaucoma"),
    ):  # fmt: skip
        client.post(f"{client.eye(patient)}/verdict", {"verdict": verdict}, grader)
    root, client = client.root, Client(start())
    client.root = root
    actions = {name: one["action"] for name, one in client.patients().items()}
    assert actions == {"1": "routine", "2": "refer", "3": "refer", "4": "retake"}
    assert client.sheet("patients.csv")["action"].tolist() == [
        "routine",
        "refer",
        "refer",
        "retake",
    ]
    assert "'=B" in client.sheet("verdicts.csv")["grader"].tolist()

    (labels := tmp_path / "labels.csv").write_bytes(client.get("exports/labels.csv").data)
    source = open_dataset(str(screened_once / "in"), tmp_path, pipeline.Labelling(sheet=labels))
    found = {
        (e.path.parent.name, e.path.stem): e.label for e in source.entries if e.label is not None
    }
    assert found == {("1", "right"): 0, ("2", "right"): 1}  # a tie is no label
    scores = pipeline.evaluate(screening=out, labelling=pipeline.Labelling(sheet=labels))
    assert scores["n_test"].iloc[0] == 2

    with zipfile.ZipFile(io.BytesIO(client.get("exports/masks.zip").data)) as masks:
        mask = np.array(Image.open(masks.open("2/right.jpg.png")))
    assert mask.shape == Image.open(screened_once / "in/2/right.jpg").size[::-1]
    assert measure(mask).vcdr == pytest.approx(0.75, abs=0.01)


def test_an_unpaired_photograph_is_exported_without_a_patient(start, put_eye, tmp_path):
    client = Client(start())
    for name, number in ("7_left.jpg", 7), ("scan.jpg", 5):
        client.drop(name, put_eye(tmp_path / name, "normal", number))
    client.post("finish")
    for patient in client.patients():
        client.post(f"{client.eye(patient)}/verdict", {"verdict": "normal"})
    assert client.sheet("labels.csv")["patient"].tolist() == ["", "7"]


def test_a_late_eye_a_table_and_a_later_visit_join_their_patient(start, put_eye, tmp_path):
    client = Client(start())
    first = put_eye(tmp_path / "a.jpg", "normal", 7)
    for _ in range(2):
        client.drop("monday/7_left.jpg", first)
        client.post("finish")
    client.drop("7_right.jpg", put_eye(tmp_path / "b.jpg", "glaucoma", 21))
    client.post("finish")
    (patient,) = client.patients().values()
    assert (patient["action"], len(patient["photographs"])) == ("refer", 2)

    (table := tmp_path / "t.csv").write_text(
        "file,patient,eye,date\n7_left,<b>Q,L,01/02/2024\n7_right,<b>Q,R,01/02/2024\n"
        "later,<b>Q,L,03/04/2025\n"
    )
    client.drop("t.csv", table, "table")
    assert "--date-order" in client.post("finish").json["error"]
    assert client.get("").json["waitingTable"] == "t.csv"
    client.post("finish", {"date_order": "day-first"})
    client.drop("later.jpg", first)
    client.post("finish", {"date_order": "day-first"})
    visits = [one["visit"] for one in client.patients()["<b>Q"]["photographs"]]
    assert visits == ["2025-04-03", "2024-02-01", "2024-02-01"]
    html = client.view(2)
    assert 'class="flicker"' in html
    assert "changed by +0.00" in html
    assert "<b>Q" not in html + client.view(2, "patient")


def test_a_folder_keeps_its_threshold_and_its_files_whatever_the_page_does(
    start, put_eye, tmp_path
):
    put_eye(tmp_path / "in" / "1_left.jpg")
    threshold = pipeline.screen(tmp_path / "in", tmp_path / "out", specificity=0.99).attrs[
        "threshold"
    ]
    client, folder = Client(start(tmp_path / "out")), ScreeningFolder(tmp_path / "out")
    client.drop("1_right.jpg", put_eye(tmp_path / "late.jpg", "normal", 7))
    client.post("finish")
    assert len(client.patients()) == 1
    assert folder.metadata().operating_point.threshold == threshold

    client.drop("1_right.jpg", tmp_path / "late.jpg")
    client.drop("1_right.jpg", tmp_path / "in" / "1_left.jpg")
    client.post("discard")
    assert len(list(folder.path.rglob("1_right.jpg"))) == 1
    client.post("delete")
    assert client.http.get("/batches").json == []
    assert len(folder.results()) == 2


def test_only_the_photograph_that_was_screened_is_shown_in_full(start, put_eye, tmp_path):
    file = put_eye(tmp_path / "in" / "1_left.jpg")
    pipeline.screen(file, tmp_path / "out")
    client = Client(start(tmp_path / "out"))
    address = f"{client.eye('1')}/original"
    assert Image.open(io.BytesIO(client.get(address).data)).size == Image.open(file).size
    put_eye(file, "normal", 7)
    assert client.get(address).status_code == 404


def test_a_screening_of_format_1_opens_whole(start, released):
    client = Client(start("results"))
    assert [one["verdict"] for one in client.patients()["7"]["photographs"]] == [
        "glaucoma",
        "normal",
    ]
    assert "ratio 0.50, from corrected outlines" in client.view(0)
    assert client.get(f"{client.eye('8')}/original").status_code == 200
    assert zipfile.ZipFile(io.BytesIO(client.get("exports/masks.zip").data)).namelist() == [
        "photos/7_left.jpg.png"
    ]
    client.post(f"{client.eye('8')}/verdict", {"verdict": "glaucoma"})
    assert client.sheet("patients.csv")["action"].tolist() == ["refer", "refer"]
    pipeline.screen("photos", "results")
    assert client.sheet("labels.csv")["label"].tolist() == ["normal", "glaucoma", "glaucoma"]
    shutil.rmtree("results/eyes")
    assert "An unnamed grader" in client.view(0)


def test_agreement_counts_each_photograph_once(start, out):
    client = Client(start(out))
    for patient, position, verdicts in (
        ("1", 0, "gg"),
        ("1", 1, "ng"),
        ("2", 0, "nn"),
        ("3", 0, "nn"),
    ):
        for grader, letter in zip("AB", verdicts, strict=True):
            verdict = {"g": "glaucoma", "n": "normal"}[letter]
            client.post(
                f"{client.eye(patient, position)}/verdict",
                {"verdict": verdict},
                grader,
                blind="true",
            )
    client.post(f"{client.eye('3')}/verdict", {"verdict": "normal"}, blind="true")
    cells = re.findall(r"<td>(.*?)(?: \(.*?)?</td>", client.get("agreement").json["html"])
    assert cells[:10] == [
        "A and B",
        "4",
        "3",
        "0.75",
        "0.50",
        "A and the model",
        "4",
        "3",
        "1.00",
        "1.00",
    ]


@pytest.mark.parametrize(
    ("kind", "body", "grader"),
    [
        ("verdict", {"verdict": "maybe"}, "A"),
        ("verdict", {"verdict": "normal"}, " "),
        ("verdict", b"{", "A"),
        ("outlines", {"disc": "x"}, "A"),
        ("outlines", {"disc": SQUARES["disc"]}, "A"),
        ("outlines", SQUARES | {"cup": [[1, 1], [29, 1], [29, 29]]}, "A"),
        ("outlines", SQUARES | {"cup": [[99, 99], [1e9, 99], [99, 199]]}, "A"),
        ("outlines", SQUARES | {"cup": [[99, 99]] * 3}, "A"),
    ],
)
def test_a_bad_change_is_refused(start, out, kind, body, grader):
    client = Client(start(out))
    assert client.post(f"{client.eye('1')}/{kind}", body, grader).status_code == 400
    assert Reviews(ScreeningFolder(out)).count == 0


def test_only_the_page_is_answered(start, out):
    client = Client(start(out))
    for headers in {"Origin": "http://other.example"}, {"Sec-Fetch-Site": "same-site"}:
        assert client.http.get(client.root, headers=headers).status_code == 403
    assert client.http.get(client.root, headers={"Host": "other.example"}).status_code == 400
    client.http.environ_base["HTTP_X_REVIEW_TOKEN"] = ""
    assert client.post("delete").status_code == 403


def test_nothing_outside_the_results_is_served_or_written(start, out, tmp_path, monkeypatch):
    client = Client(start(out))
    (tmp_path / "cat.png").touch()
    for name in ("../../cat.png", "..%2f..%2fcat.png", "memo-1.sqlite"):
        assert client.get(f"pictures/{name}").status_code == 404
    assert client.get("exports/record.json").status_code == 404
    assert client.http.post("/batches", json={"folder": str(tmp_path)}).status_code == 400
    for name in ("../a.jpg", str(tmp_path / "a.jpg"), "..\\a.jpg"):
        assert client.post("files", b"x", name=name).status_code == 400
    assert client.post("files", b"\x80\x04", name="model.joblib").json == {"kept": False}
    monkeypatch.setattr(batch_routes, "MAX_UPLOAD_BYTES", 10)
    assert client.post("files", bytes(11), name="a.jpg").status_code == 413
    assert not list(out.glob("dropped-photographs/[!.]*"))


def test_stopping_the_command_leaves_the_lists_up_to_date(out, artifacts):
    folder = ScreeningFolder(out)
    eye = folder.results()["id"][0][:16]
    Reviews(folder).add(Entry(photograph=eye, kind="verdict", grader="A", verdict="glaucoma"))
    # A shell that runs the tests in the background has them ignore Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    server = process("serve", out, "--port", 0, "--artifacts", artifacts, preexec_fn=heed)
    address = next(m[0] for line in server.stderr if (m := re.search(r"http://127\S+", line)))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    key = re.search(r'data-opened="(\w+)"', opener.open(address).read().decode())[1]
    opener.open(f"{address}batches/{key}/patients").read()
    server.send_signal(signal.SIGINT)
    server.communicate(timeout=60)
    assert not (out / STALE_NOTICE).exists()
    assert "according to a grader" in (out / "referrals.csv").read_text()
