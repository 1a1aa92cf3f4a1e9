"""The one rule that ranks models: the highest AUC, and among its equals the steadiest model."""

from collections.abc import Sequence

from classifiers.names import AVERAGE
from classifiers.paired import Differences

# Averages first, since they vary least from one sample to the next, and then the simplest.
STEADIEST_FIRST = (AVERAGE, "sle", "dle", "lr", "svm", "mlp", "rf", "knn", "xgb", "lgbm", "ada")
NEGLIGIBLE = 0.01  # of AUC


def ranking(aucs: Differences, classifiers: Sequence[str], costs: Sequence[tuple]) -> list[int]:
    """Return the models' positions from first to last.

    The models within one standard error of the highest AUC are its equals (Breiman et al. 1984).
    Among them the steadiest classifier wins, with its best features. Where those differ
    negligibly, the lowest of `costs` wins.
    """
    left, ranked = list(range(len(classifiers))), []
    auc = aucs.difference[:, 0].round(9)
    while left:
        best = max(left, key=lambda model: auc[model])
        equals = [m for m in left if auc[best] - auc[m] <= aucs.error[best, m]]
        steadiest = min((classifiers[m] for m in equals), key=STEADIEST_FIRST.index)
        equals = [m for m in equals if classifiers[m] == steadiest]
        equals = [m for m in equals if auc[equals].max() - auc[m] <= NEGLIGIBLE]
        ranked.append(min(equals, key=lambda model: costs[model]))
        left.remove(ranked[-1])
    return ranked
