"""How often the 95% intervals hold the true value, on simulated patients.

python -m benchmarks.coverage
"""

from dataclasses import dataclass
from itertools import product

import click
import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from classifiers.metrics import metrics, summarise

PATIENTS = (10, 25, 100)
AUCS = (0.6, 0.8, 0.9, 0.98)
CORRELATION = 0.7  # of the scores of one patient's images


@dataclass(frozen=True)
class Clinic:
    """Patients with up to `most_images` each, whose scores are normal in each class."""

    prevalence: float
    most_images: int
    spread: float  # of the glaucoma scores, where that of the normal ones is 1

    def sample(
        self, patients: int, auc: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the label, score and patient of each image, from a model with this true AUC."""
        diseased = np.clip(rng.binomial(patients, self.prevalence), 1, patients - 1)
        groups = np.repeat(np.arange(patients), rng.integers(1, self.most_images + 1, patients))
        y = (groups < diseased).astype(int)
        return y, self.scores(y, groups, auc, rng), groups

    def scores(
        self, y: np.ndarray, groups: np.ndarray, auc: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Return one model's probabilities for these images."""
        noise = np.sqrt(CORRELATION) * rng.standard_normal(groups.max() + 1)[groups]
        noise += np.sqrt(1 - CORRELATION) * rng.standard_normal(len(y))
        gap = ndtri(auc) * np.hypot(1, self.spread)
        return expit(np.where(y, gap + self.spread * noise, noise) - gap / 2)


CLINICS = {
    "even classes, one image": Clinic(0.5, 1, 1),
    "even classes, up to four": Clinic(0.5, 4, 1),
    "a fifth with glaucoma, up to two": Clinic(0.2, 2, 1),
    "the same, glaucoma twice as spread": Clinic(0.2, 2, 2),
}


def coverage(clinic: Clinic, patients: int, auc: float, trials: int) -> pd.Series:
    """Return the share of simulated studies in which each metric's interval holds its truth."""
    rng = np.random.default_rng(0)
    truth = {name: one[0] for name, one in metrics(*clinic.sample(100_000, auc, rng)[:2]).items()}
    found = pd.DataFrame(summarise(*clinic.sample(patients, auc, rng)) for _ in range(trials))
    return pd.Series(
        {
            name: ((found[f"{name}_low"] <= value) & (value <= found[f"{name}_high"])).mean()
            for name, value in (truth | {"auc": auc}).items()
        }
    )


@click.command(help=__doc__)
@click.option("--trials", default=400, help="Simulated studies for each setting.")
def main(trials: int) -> None:
    """Print each metric's lowest coverage over the clinics and true AUCs."""
    table = pd.DataFrame(
        {
            (patients, name, auc): coverage(clinic, patients, auc, trials)
            for patients, (name, clinic), auc in product(PATIENTS, CLINICS.items(), AUCS)
        }
    ).T
    click.echo(table["auc"].unstack().round(3).to_string())
    click.echo(table.groupby(level=0).min().T.round(3).to_string())


if __name__ == "__main__":
    main()
