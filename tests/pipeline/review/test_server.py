import pytest

import pipeline
from pipeline.datasets.sources import open_dataset
from pipeline.review import server
from pipeline.review.batches import Batches
from pipeline.screening.settings import Settings

SQUARES = {
    "disc": [[60, 60], [260, 60], [260, 260], [60, 260]],
    "cup": [[100, 85], [220, 85], [220, 235], [100, 235]],
}


@pytest.fixture
def start(clinic, tmp_path):
    pipeline.screen(clinic, tmp_path / "out")

    def started():
        app = server.create_app(
            Settings().screener(), Batches(tmp_path / "reviews", [tmp_path / "out"])
        )
        client = app.test_client()
        client.environ_base["HTTP_X_REVIEW_TOKEN"] = app.extensions["token"]
        return client, f"/batches/{app.extensions['batches'].opened[0]}"

    return started


def test_corrections_survive_a_restart_and_export_as_labels(start, clinic, tmp_path):
    client, batch = start()
    eye = client.get(f"{batch}/eyes/2").json["eyes"][0]
    for change in {"verdict": "glaucoma"}, {"outlines": SQUARES}:
        client.post(f"{batch}/eyes/2", json={"id": eye["id"], **change})
    client, batch = start()
    answer = client.get(f"{batch}/eyes/2").json
    assert answer["eyes"][0]["vcdr"] == pytest.approx(0.75, abs=0.01)
    assert answer["eyes"][0]["probability"] == eye["probability"]
    assert answer["patient_action"] == "refer"

    (tmp_path / "labels.csv").write_bytes(client.get(f"{batch}/labels.csv").data)
    source = open_dataset(str(clinic), tmp_path, pipeline.Labelling(sheet=tmp_path / "labels.csv"))
    assert {e.path.name: e.label for e in source.entries if e.label is not None} == {
        "7_left.jpg": 1
    }


@pytest.mark.parametrize(
    "changes",
    [
        {"verdict": "maybe"},
        {"id": "another", "verdict": "normal"},
        {"outlines": {"disc": "x"}},
        {"outlines": SQUARES | {"cup": [[1, 1], [9, 1], [9, 9]]}},
        {"outlines": SQUARES | {"cup": [[1, 1], [1e9, 1], [9, 9]]}},
    ],
)
def test_a_bad_correction_changes_nothing(start, changes):
    client, batch = start()
    before = client.get(f"{batch}/eyes/2").json
    assert (
        client.post(f"{batch}/eyes/2", json={"id": before["eyes"][0]["id"], **changes}).status_code
        == 400
    )
    assert client.get(f"{batch}/eyes/2").json == before


def test_only_the_page_is_answered(start):
    client, batch = start()
    assert client.get(batch, headers={"Host": "other.example"}).status_code == 400
    assert client.get(batch, headers={"Origin": "http://other.example"}).status_code == 403
    assert client.get(batch, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert (
        client.post(
            "/batches",
            json={},
            headers={"X-Review-Token": ""},
            environ_overrides={"HTTP_X_REVIEW_TOKEN": ""},
        ).status_code
        == 403
    )


def test_nothing_outside_the_results_is_served_or_written(start, clinic, tmp_path, monkeypatch):
    client, batch = start()
    for name in ("../../clinic/cat.png", "..%2f..%2fclinic%2fcat.png", "memo-1.sqlite"):
        assert client.get(f"{batch}/pictures/{name}").status_code == 404
    assert client.post("/batches", json={"folder": str(clinic)}).status_code == 400
    assert client.post(f"{batch}/files?name=a.jpg", data=b"x").status_code == 404

    files = f"/batches/{client.post('/batches', json={}).json['key']}/files"
    for name in ("../a.jpg", str(tmp_path / "a.jpg"), "..\\a.jpg"):
        assert client.post(files, query_string={"name": name}, data=b"x").status_code == 400
    assert client.post(f"{files}?name=model.joblib", data=b"\x80\x04").json == {"kept": False}
    monkeypatch.setattr(server, "MAX_UPLOAD_BYTES", 10)
    assert client.post(f"{files}?name=a.jpg", data=bytes(11)).status_code == 413
    assert [p.name for p in tmp_path.glob("reviews/*/photographs/*")] == []
