import joblib
import numpy as np
import pandas as pd
import pytest

import pipeline
from features import registry
from pipeline import ExtractorError, InputError, Labelling, Recipe
from pipeline.extraction.columns import feature_names, feature_values
from tests.helpers import fill_study

QUICK = {"folds": 2, "repeats": 1, "ensemble": "sle"}


@pytest.fixture
def sheet(tmp_path, monkeypatch):
    """The label sheet of `eyes`, in the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "EXTRACTORS", dict(registry.EXTRACTORS))
    fill_study(tmp_path)
    return pd.read_csv("labels.csv")


def cached(name):
    return np.load(f"artifacts/eyes/features/{name}.npz")["X"]


def test_tables_are_joined_by_file_and_never_bring_the_label(sheet):
    shuffled = sheet.sample(frac=1, random_state=0)
    shuffled.assign(label=(shuffled["label"] == "normal") * 1).to_csv("My+Own.csv")
    np.savez("own.npz", X=shuffled[["age"]], path=shuffled["file"].to_numpy(str))
    pipeline.extract("eyes", ["My+Own.csv", "own.npz"])
    for name in ("my-own.csv", "own.npz"):
        assert cached(name).tolist() == sheet[["age"]].to_numpy().tolist()

    shuffled[1:].to_csv("My+Own.csv")
    with pytest.raises(InputError, match="have changed"):
        pipeline.classify("eyes", "My+Own.csv")
    with pytest.raises(InputError, match="has no row for"):
        pipeline.extract("eyes", "My+Own.csv")


def test_a_model_of_photographs_and_clinical_columns(sheet):
    recipe = Recipe(name="cdr+clinical", clinical=("Age", "camera"))
    pipeline.extract("eyes", [recipe], labelling=Labelling(sheet="labels.csv"))
    pipeline.classify("eyes", "cdr+clinical", **QUICK)
    path = "artifacts/eyes/models/cdr+clinical-lr.joblib"
    model, X = pipeline.load_model(path), np.hstack([cached("cdr"), cached("clinical")])
    assert model.metadata.columns[-3:] == [f"clinical:{c}" for c in ("age", "camera=a", "camera=b")]
    found = model.predict("eyes", table="labels.csv")["probability"]
    assert found.tolist() == pytest.approx(model.predict_features(X), abs=1e-5)
    with pytest.raises(ExtractorError, match="needs the values of clinical"):
        model.predict("eyes")

    with pytest.raises(InputError, match=r"look like clinical\+cdr"):
        model.predict_features(np.hstack([cached("clinical"), cached("cdr")]))
    with pytest.raises(ValueError, match="same order"):
        joblib.load(path).predict_proba(pd.DataFrame(X, columns=model.metadata.columns[::-1]))


def test_columns_are_read_as_people_type_them():
    labels = pd.Series([1, 0] * 6)
    sheet = pd.DataFrame(
        {
            "IOP": ["21,5", " 14", "n/a"] * 4,
            "Sex": ["F", "f ", "M"] * 4,
            "stage": ["1", "0", "2", "0"] * 3,
            "field loss": [text for loss in range(6) for text in (str(-loss), "")],
            "camera": list("abc") * 4,
        }
    )
    names = feature_names(sheet, labels)
    assert names == ["IOP", "Sex=f", "Sex=m"]
    expected = [[21.5, 1, 0], [14, 1, 0], [np.nan, 0, 1]]
    assert np.array_equal(feature_values(sheet, names)[:3], expected, equal_nan=True)
    with pytest.raises(InputError, match="gives the label away"):
        feature_names(sheet, labels, ["stage"])
    with pytest.raises(InputError, match="but has 'high'"):
        feature_values(sheet.replace("n/a", "high"), names)


def test_a_registered_function_is_cached_until_its_code_changes(sheet):
    pipeline.register("mine", lambda image: image.mean(axis=(0, 1)))
    pipeline.extract("eyes", "mine")
    pipeline.register("mine", lambda image: image.std(axis=(0, 1))[:2])
    with pytest.raises(InputError, match="not those that made"):
        pipeline.classify("eyes", "mine")
    pipeline.extract("eyes", "mine")
    assert cached("mine").shape == (24, 2)
    del registry.EXTRACTORS["mine"]  # as in another process
    assert set(pipeline.classify("eyes", **QUICK)["features"]) == {"mine"}
    with pytest.raises(ExtractorError, match="is taken"):
        pipeline.register("cdr", np.ravel)


def onnx_of_one_operator(operator):
    """ONNX's protocol buffer, for a graph from a picture of any number by 3 by 32 by 32."""

    def field(number, *parts):
        body = b"".join(parts)
        return bytes([number << 3 | 2, len(body)]) + body

    sides = field(1, field(2, b"n")), *(field(1, bytes([8, side])) for side in (3, 32, 32))
    picture = field(1, b"x"), field(2, field(1, b"\x08\x01", field(2, *sides)))
    node = field(1, field(1, b"x"), field(2, b"y"), field(4, operator))
    graph = field(7, node, field(2, b"g"), field(11, *picture), field(12, field(1, b"y")))
    return b"\x08\x08" + graph + field(8, b"\x10\x0d")


def test_a_backbone_from_an_onnx_or_a_keras_file(sheet, tmp_path):
    import keras

    (tmp_path / "own.onnx").write_bytes(onnx_of_one_operator(b"Relu"))
    keras.Sequential([keras.Input((32, 32, 3)), keras.layers.ReLU()]).save("own.keras")
    pipeline.extract("eyes", [Recipe(name="own.onnx", scaling="unit"), "own.keras"])
    colour = pipeline.read_photo(f"eyes/{sheet['file'][0]}").pixels.mean(axis=(0, 1))
    assert cached("own.keras")[0] == pytest.approx(colour, abs=1)
    assert cached("own.onnx") * 255 == pytest.approx(cached("own.keras"), abs=0.01)

    (tmp_path / "own.onnx").write_bytes(b"not a network")
    with pytest.raises(ExtractorError, match="cannot be run"):
        pipeline.extract("eyes", "own.onnx")


def test_the_screening_baseline_is_the_score_of_screen(sheet):
    sheet.groupby("label").head(5).to_csv("few.csv", index=False)
    pipeline.extract("eyes", "screening", labelling=Labelling(sheet="few.csv"))
    screened = pipeline.screen(f"eyes/{sheet['file'][0]}")[["score", "vcdr"]]
    assert cached("screening")[0] == pytest.approx(screened.iloc[0].tolist(), abs=1e-3)
