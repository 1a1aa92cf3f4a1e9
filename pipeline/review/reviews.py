"""Graders' verdicts as a sheet of labels."""

import os

import pandas as pd

VERDICTS = ("glaucoma", "normal", "ungradable")


def label_sheet(reviewed: pd.DataFrame) -> pd.DataFrame:
    """What `extract --labels` reads: only eyes that a grader has called glaucoma or normal."""
    labelled = reviewed[reviewed["verdict"].isin(VERDICTS[:2])]
    paths = labelled["path"].map(lambda path: path.replace(os.sep, "/"))
    columns = ["patient", "eye", "vcdr", "hcdr", "area_ratio", "rim_narrowest", "corrected"]
    return pd.DataFrame({"file": paths, "label": labelled["verdict"]}).join(labelled[columns])
