import hashlib
import io
import threading
import zipfile
from dataclasses import replace

import pandas as pd
import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server
from werkzeug.utils import redirect

from pipeline import InputError
from pipeline.datasets.download import obtain
from pipeline.datasets.public import PUBLIC_SETS
from pipeline.datasets.sources import open_dataset

ACRIMA_FILE = "Database/Images/Im001_g_ACRIMA.jpg"


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


@pytest.fixture
def publisher():
    """A local server that answers like a plain host, like figshare and like Kaggle."""

    @Request.application
    def answer(request):
        if request.path == "/for-browsers":
            return Response(status=202, headers={"x-amzn-waf-action": "challenge"})
        if request.path == "/for-programs":
            return redirect("/storage")
        if request.path.endswith("GetDataset"):
            return Response('{"currentVersionNumber": 1}', mimetype="application/json")
        return Response(server.archive, mimetype="application/zip")

    server = make_server("127.0.0.1", 0, answer)
    server.archive, server.url = (
        zipped({ACRIMA_FILE: b"x" * 5000}),
        f"http://127.0.0.1:{server.port}",
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()


def test_a_broken_download_leaves_nothing_and_a_rerun_succeeds(publisher, tmp_path):
    whole = publisher.archive
    checksum = f"md5:{hashlib.md5(whole).hexdigest()}"
    public = replace(PUBLIC_SETS["acrima"], archives=(publisher.url,), archive_hash=checksum)
    publisher.archive = whole[:100]
    with pytest.raises(InputError, match=r"doi\.org.*unpack it into"):
        obtain(public, tmp_path)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]
    publisher.archive = whole
    assert (obtain(public, tmp_path) / ACRIMA_FILE).exists()


def test_an_address_that_wants_a_browser_is_named_and_the_next_is_tried(publisher, tmp_path):
    addresses = (f"{publisher.url}/for-browsers", f"{publisher.url}/for-programs")
    checksum = f"md5:{hashlib.md5(publisher.archive).hexdigest()}"
    public = replace(PUBLIC_SETS["acrima"], archives=addresses, archive_hash=checksum)
    with pytest.raises(InputError, match="wants a browser"):
        obtain(replace(public, archives=addresses[:1]), tmp_path)
    assert (obtain(public, tmp_path) / ACRIMA_FILE).exists()


def test_hygd_is_checked_against_its_own_checksums_and_its_counts(publisher, tmp_path):
    public = replace(PUBLIC_SETS["hygd"], archives=(publisher.url,), counts=((1, 1),))
    sheet = b"Image Name,Patient,Label,\n0_0.jpg,0,GON+,\n1_0.jpg,1,GON-,\n"
    files = {"Images/0_0.jpg": b"a", "Images/1_0.jpg": b"b", "Labels.csv": sheet}
    sums = "".join(f"{hashlib.sha256(data).hexdigest()} {name}\n" for name, data in files.items())
    whole = files | {"SHA256SUMS.txt": sums}

    def serve(files):
        publisher.archive = zipped({f"hygd-1.0.0/{name}": data for name, data in files.items()})
        return obtain(public, tmp_path)

    with pytest.raises(InputError, match=r"1_0\.jpg is missing, or does not match"):
        serve(whole | {"Images/1_0.jpg": b"changed"})
    with pytest.raises(InputError, match="not the whole set"):
        serve({name: data for name, data in files.items() if "1_0" not in name})
    assert not (tmp_path / "hygd").exists()
    assert serve(whole) == tmp_path / "hygd"


def test_a_set_that_a_notebook_mounts_elsewhere_is_copied(tmp_path, monkeypatch):
    touch(tmp_path / "mount", ["BEH/normal/1.jpg"])
    monkeypatch.setattr("kagglehub.dataset_download", lambda *_, **__: str(tmp_path / "mount"))
    assert (obtain(PUBLIC_SETS["beh"], tmp_path / "data") / "BEH/normal/1.jpg").is_file()
    assert (tmp_path / "mount/BEH/normal/1.jpg").is_file()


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


@pytest.mark.parametrize(
    ("ill", "well", "splits"),
    [
        ("glaucoma", "normal", ["", ""]),
        ("BEH/x/GLAUCOMA", "BEH/x/Normal", ["", ""]),
        ("Glaucoma/Train/Glaucoma Images", "Glaucoma/TEST/Normal_images", ["train", "test"]),
        ("Glaucoma/train/0", "Normal/test/1", ["train", "test"]),
        ("Glaucoma/1", "Glaucoma/0", ["", ""]),
    ],
)
def test_beh_in_any_nesting(tmp_path, ill, well, splits):
    touch(tmp_path / "beh", [f"{ill}/ill.jpg", f"{well}/well.JPG"])
    found = {e.path.stem: (e.label, e.split) for e in open_dataset("beh", tmp_path).entries}
    assert found == {"ill": (1, splits[0]), "well": (0, splits[1])}


def test_harvard_keeps_its_stages(tmp_path):
    classes = ["advanced_glaucoma", "early_glaucoma", "normal_control"]
    touch(tmp_path / "harvard", [f"processed_data/{name}/1.png" for name in classes])
    found = [(e.label, e.columns["stage"]) for e in open_dataset("harvard", tmp_path).entries]
    assert found == [(1, "advanced"), (1, "early"), (0, "normal")]


def test_grape_yields_whole_photographs_with_their_patients(tmp_path):
    folders = ["Annotated Images", "CFPs", "ROI images"]
    touch(tmp_path / "grape", [f"{folder}/12_OS_3.jpg" for folder in folders])
    (one,) = open_dataset("grape", tmp_path).entries
    assert (one.path.parent.name, one.label, one.patient, one.eye) == ("CFPs", 1, "12", "left")


def test_drishtis_patients_come_from_its_sheet_or_else_from_the_known_pairs(tmp_path):
    names = ["Test/Images/glaucoma/drishtiGS_003.png", "Test/Images/normal/drishtiGS_007.png"]
    touch(tmp_path / "drishti", [*names, "Training/Images/glaucoma/drishtiGS_004.png"])
    assert [e.patient for e in open_dataset("drishti", tmp_path).entries] == ["4", "", "4"]

    sheet = pd.DataFrame(
        {
            "Drishti-GS File": ["drishtiGS_003'", "drishtiGS_004'", "drishtiGS_007'"],
            "Patient ID": [1077987, 1077987, 1190000],
            "Total": ["Glaucomatous", "Normal", "Normal"],
        }
    )
    path = tmp_path / "drishti" / "Drishti-GS1_diagnosis.xlsx"
    sheet.to_excel(path, index=False, startrow=3, startcol=1)
    found = [(e.label, e.patient) for e in open_dataset("drishti", tmp_path).entries]
    assert found == [(1, "1077987"), (0, "1190000"), (0, "1077987")]


def test_drishtis_fellow_eyes_straddle_its_published_split(real_data):
    entries = open_dataset("drishti", real_data).entries
    train, test = ({e.patient for e in entries if e.split == s} - {""} for s in ("train", "test"))
    assert len(train & test) == 18


@pytest.mark.parametrize("name", sorted(set(PUBLIC_SETS) - {"beh"}))
def test_counts_match_the_published_ones(real_data, name):
    labels = [entry.label for entry in open_dataset(name, real_data).entries]
    assert (labels.count(1), labels.count(0)) in PUBLIC_SETS[name].counts


def test_behs_names_all_load(real_data, tmp_path):
    names = pd.read_csv(real_data / "beh_sample" / "all_634_names.csv")
    touch(tmp_path / "beh", names["class"] + "/" + names["file"])
    labels = [entry.label for entry in open_dataset("beh", tmp_path).entries]
    assert (labels.count(1), labels.count(0)) == PUBLIC_SETS["beh"].counts[0]
