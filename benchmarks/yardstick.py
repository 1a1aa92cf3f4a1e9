"""The yardstick for speed: each stage as a first draft would do it, with the libraries' defaults.

    python benchmarks/yardstick.py inception FOLDER
    python benchmarks/yardstick.py cdr FOLDER
    python benchmarks/yardstick.py classify MATRIX.npz

It imports nothing of this project. It does each stage's work, and makes no attempt to be accurate.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np


def squares(folder: Path, side: int) -> Iterator[np.ndarray]:
    """Yield each photograph below `folder`, decoded whole and then shrunk, in BGR."""
    for path in sorted(folder.rglob("*.*")):
        if (pixels := cv2.imread(str(path))) is not None:
            yield cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)


def inception(folder: Path) -> int:
    """Run Keras's own InceptionV3. Its weights are random, which costs the same time."""
    from keras.applications import inception_v3

    network = inception_v3.InceptionV3(include_top=False, weights=None, pooling="avg")
    batch = np.array([square[..., ::-1] for square in squares(folder, 299)], np.float32)
    return len(network.predict(inception_v3.preprocess_input(batch), verbose=0))


def cdr(folder: Path) -> int:
    """Paint out the vessels of the whole picture, and threshold disc and cup, in scikit-image."""
    from skimage import filters, measure, morphology

    def diameter(channel: np.ndarray) -> float:
        brightest = channel > filters.threshold_multiotsu(channel, 4).max()
        regions = measure.regionprops(measure.label(morphology.closing(brightest, np.ones((7, 7)))))
        return max(regions, key=lambda region: region.area).axis_major_length if regions else np.nan

    ratios = []
    for square in squares(folder, 512):
        ridges = filters.frangi(cv2.createCLAHE(2.0).apply(square[..., 1]).astype(float))
        vessels = np.array(ridges > np.quantile(ridges, 0.88), np.uint8)
        _, green, red = cv2.split(cv2.inpaint(square, vessels, 5, cv2.INPAINT_TELEA))
        ratios.append(np.divide(diameter(green), diameter(red)))
    return len(ratios)


def classify(matrix: Path) -> int:
    """Fit the eight and both ensembles on one split. Each ensemble fits its own members."""
    import lightgbm
    import xgboost
    from imblearn.combine import SMOTETomek
    from sklearn import ensemble, linear_model, neighbors, neural_network, preprocessing, svm

    def vote(members: list) -> ensemble.VotingClassifier:
        named = [(f"member{number}", member) for number, member in enumerate(members)]
        return ensemble.VotingClassifier(named, voting="soft")

    arrays, scaler = np.load(matrix), preprocessing.StandardScaler()
    scaled = scaler.fit_transform(arrays["X_train"])
    X, y = SMOTETomek(random_state=0).fit_resample(scaled, arrays["y_train"])
    eight = [
        neural_network.MLPClassifier(), svm.SVC(probability=True), neighbors.KNeighborsClassifier(),
        linear_model.LogisticRegression(max_iter=1000), ensemble.RandomForestClassifier(),
        ensemble.AdaBoostClassifier(), xgboost.XGBClassifier(), lightgbm.LGBMClassifier(verbose=-1),
    ]  # fmt: skip
    models = [*eight, vote(eight), vote([vote(eight[:4]), vote(eight[4:])])]
    return len([m.fit(X, y).predict_proba(scaler.transform(arrays["X_test"])) for m in models])


if __name__ == "__main__":
    stage = {"inception": inception, "cdr": cdr, "classify": classify}[sys.argv[1]]
    print(stage(Path(sys.argv[2])))
