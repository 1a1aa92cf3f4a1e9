import hashlib
import io
import threading
import zipfile
from dataclasses import replace

import pandas as pd
import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from pipeline import InputError
from pipeline.datasets.download import obtain
from pipeline.datasets.public import PUBLIC_SETS
from pipeline.datasets.sources import open_dataset


@pytest.fixture
def publisher():
    """A local server that answers like a plain host and like Kaggle."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("Database/Images/Im001_g_ACRIMA.jpg", b"x" * 5000)

    @Request.application
    def answer(request):
        if request.path.endswith("GetDataset"):
            return Response('{"currentVersionNumber": 1}', mimetype="application/json")
        return Response(server.archive, mimetype="application/zip")

    server = make_server("127.0.0.1", 0, answer)
    server.archive, server.url = archive.getvalue(), f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


def test_a_broken_download_leaves_nothing_and_a_rerun_succeeds(publisher, tmp_path):
    whole = publisher.archive
    checksum = f"md5:{hashlib.md5(whole).hexdigest()}"
    public = replace(PUBLIC_SETS["acrima"], archive=publisher.url, archive_hash=checksum)
    publisher.archive = whole[:100]
    with pytest.raises(InputError, match=r"doi\.org.*unpack it into"):
        obtain(public, tmp_path)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]
    publisher.archive = whole
    assert (obtain(public, tmp_path) / "Database" / "Images" / "Im001_g_ACRIMA.jpg").exists()


def test_a_set_comes_from_kaggle(publisher, tmp_path, monkeypatch):
    monkeypatch.setattr("kagglesdk.kaggle_http_client.get_endpoint", lambda _: publisher.url)
    monkeypatch.setenv("KAGGLEHUB_CACHE", str(tmp_path / "cache"))
    assert (obtain(PUBLIC_SETS["edc"], tmp_path) / "Database" / "Images").is_dir()


def test_a_set_behind_registration_says_where_to_get_it(tmp_path):
    with pytest.raises(InputError, match=r"refuge\.grand-challenge\.org"):
        open_dataset("refuge", tmp_path)


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_a_folder_with_a_sets_name_is_used_before_any_download(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path / "REFUGE", ["g0001.jpg"])
    assert open_dataset("REFUGE", tmp_path / "data").root == tmp_path / "REFUGE"


def test_publishers_layouts_yield_photographs_and_no_outlines(tmp_path, caplog):
    touch(
        tmp_path / "refuge", ["Training400/Glaucoma/g0001.jpg", "Disc_Cup_Masks/Glaucoma/g0001.bmp"]
    )
    assert [entry.label for entry in open_dataset("refuge", tmp_path).entries] == [1]
    assert "published with 40 and 360" in caplog.text

    touch(
        tmp_path / "drishti",
        [
            "Test-2021/Test/Images/normal/drishtiGS_007.png",
            "Test-2021/Test/Test_GT/drishtiGS_007/SoftMap/drishtiGS_007_ODsegSoftmap.png",
            "Training-2021/Training/Images/GLAUCOMA/drishtiGS_002.png",
        ],
    )
    found = [(entry.label, entry.split) for entry in open_dataset("drishti", tmp_path).entries]
    assert found == [(0, "test"), (1, "train")]


@pytest.mark.parametrize("name", sorted(set(PUBLIC_SETS) - {"beh"}))
def test_counts_match_the_published_ones(real_data, name):
    labels = [entry.label for entry in open_dataset(name, real_data).entries]
    assert (labels.count(1), labels.count(0)) in PUBLIC_SETS[name].counts


def test_behs_names_all_load(real_data, tmp_path):
    names = pd.read_csv(real_data / "beh_sample" / "all_634_names.csv")
    touch(tmp_path / "beh", names["class"] + "/" + names["file"])
    labels = [entry.label for entry in open_dataset("beh", tmp_path).entries]
    assert (labels.count(1), labels.count(0)) == PUBLIC_SETS["beh"].counts[0]
