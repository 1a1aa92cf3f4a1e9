"""`reproduce`: every table by name."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from pipeline.core.errors import InputError, MissingDataError, listed
from pipeline.core.files import StrPath, own_folder, write_csv
from pipeline.experiments.reproduce import papers, search, studies
from pipeline.experiments.reproduce.bench import Bench
from pipeline.storage.workspace import Workspace

log = logging.getLogger(__name__)

TABLES: dict[str, Callable[[Bench], pd.DataFrame]] = {
    "handcrafted": studies.handcrafted,
    "ensemble-edc": papers.ensemble_edc,
    "ensemble-longer": papers.ensemble_longer,
    "ensemble-pretrained": papers.ensemble_pretrained,
    "ensemble-beh": papers.ensemble_beh,
    "attention-cnn": papers.attention_cnn,
    "attention-leak-free": papers.attention_leak_free,
    "attention-pretrained": papers.attention_pretrained,
    "attention-80-20": partial(papers.attention_baselines, test_share=0.2),
    "attention-70-30": partial(papers.attention_baselines, test_share=0.3),
    "cbam": studies.cbam,
    "preparation": studies.preparation,
    "frozen": search.frozen,
    "averaged": search.averaged,
    "fine-tuned": search.fine_tuned,
    "best": search.best,
    "resampling": studies.resampling,
}


def reproduce(
    tables: Sequence[str] = (),
    *,
    data_root: StrPath = "data",
    artifacts: StrPath | Workspace = "artifacts",
) -> dict[str, pd.DataFrame]:
    """Build the named tables, or all for which there is data, into `reproduce/NAME.csv`.

    Parameters
    ----------
    tables : sequence of str, optional
        The tables' names, as the page of results gives them.
    data_root, artifacts : str or Path
        Where the public sets lie, and where the outputs go.

    Returns
    -------
    dict
        Each table by its name.

    Examples
    --------
    >>> import pipeline
    >>> pipeline.reproduce(["nine"])
    Traceback (most recent call last):
    pipeline.core.errors.InputError: No table is called 'nine'. Use handcrafted, ensemble-edc, ...
    """
    if unknown := set(tables) - set(TABLES):
        raise InputError(f"No table is called {listed(unknown)}. Use {', '.join(TABLES)}.")
    workspace = Workspace.at(artifacts)
    bench = Bench(Path(data_root), workspace.below("reproduce"), workspace.path / "screening")
    own_folder(bench.workspace.path)
    built = {}
    for name in tables or TABLES:
        try:
            built[name] = TABLES[name](bench)
        except MissingDataError as error:
            if tables:
                raise
            log.warning("Skipped %s: %s", name, error)
        else:
            write_csv(bench.workspace.path / f"{name}.csv", built[name])
    if not built:
        raise MissingDataError(f"None of the public sets is in {data_root}.")
    return built
