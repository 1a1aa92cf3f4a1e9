"""From photographs to decisions about people: a row for each visit, and one for each patient."""

import numpy as np
import pandas as pd

from pipeline.patients.model import visit_order
from pipeline.screening.results import UNPAIRED, is_poor, own_columns

ACTION_OF_VERDICT = {"glaucoma": "refer", "normal": "routine", "ungradable": "retake"}
SEVERITY = {"routine": 0, "retake": 1, "refer": 2}
SIDES = ("right", "left")
COLUMNS = [
    "patient", "action", "images", "highest_probability", "vcdr_asymmetry", "visit", "reason",
    "not_photographed", "referred_photographs", "right_action", "right_probability", "right_vcdr",
    "left_action", "left_probability", "left_vcdr", "model_action", "recognised_by",
]  # fmt: skip
PATIENT_COLUMNS = ["visits", "earlier_referral"]


def visits_table(results: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each patient and visit, in order.

    A visit is `refer` if any eye is. It is `routine` only if every eye that was photographed could
    be graded. Where `results` has a column `verdict`, a grader's word replaces the model's, whose
    own stands in `model_action`.
    """
    # A report or a scan is no failed photograph, and makes no visit where there are photographs.
    has_photograph = results["is_photograph"].groupby(results["patient"]).transform("any")
    rows = results[results["is_photograph"] | ~has_photograph].reset_index(drop=True)
    rows["row"] = rows.groupby(["patient", "visit"], sort=False).ngroup()
    rows["poor"], rows["by"] = is_poor(rows), ""
    visits = _decided(rows)
    visits["model_action"] = visits["action"]
    if "verdict" in rows and (rows["verdict"] != "").any():
        rows = _with_verdicts(rows)
        visits = _decided(rows).assign(model_action=visits["action"])

    by_visit = rows.groupby("row")
    visits = visits.join(by_visit[["patient", "visit", "recognised_by", "vcdr_asymmetry"]].first())
    visits["images"] = by_visit.size()
    visits["referred_photographs"] = joined(rows["path"][rows["action"] == "refer"], rows["row"])
    own = {name: joined(rows[name], rows["row"]) for name in own_columns(results)}
    visits = pd.concat([visits[COLUMNS], pd.DataFrame(own, visits.index)], axis=1)
    order = {"patient": visits["patient"], "visit": in_time(visits["visit"])}
    return visits.loc[pd.DataFrame(order).sort_values(list(order)).index].reset_index(drop=True)


def patients_table(visits: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Return each patient's latest visit, and say whether an earlier one was referred.

    Photographs without a date may be the latest, so the graver of the two stands.
    """
    is_last = ~visits.duplicated("patient", keep="last")
    candidates = visits[is_last | (visits["visit"] == "")]
    gravest = candidates["action"].map(SEVERITY).sort_values(kind="stable").index
    latest = candidates.loc[gravest].drop_duplicates("patient", keep="last").sort_index()

    if own := own_columns(results):  # a visit that the table omits still needs its phone number
        listed = visits[(visits[own] != "").any(axis=1)].drop_duplicates("patient", keep="last")
        known = listed.set_index("patient")[own].reindex(latest["patient"], fill_value="")
        is_blank = (latest[own] == "").all(axis=1)
        latest.loc[is_blank, own] = known.to_numpy()[is_blank.to_numpy()]

    others = visits.drop(latest.index)
    referred = others["visit"][others["action"] == "refer"].replace("", "undated")
    earlier = joined(referred, others["patient"])
    patients = latest.assign(images=latest["patient"].map(results["patient"].value_counts()))
    patients.insert(len(COLUMNS), "visits", latest["patient"].map(visits["patient"].value_counts()))
    patients.insert(
        len(COLUMNS) + 1,
        "earlier_referral",
        earlier.reindex(latest["patient"], fill_value="").to_numpy(),
    )
    note = (
        "referred at an earlier visit (" + patients["earlier_referral"].astype(str) + ")"
    ).where(patients["earlier_referral"] != "", "")
    return patients.assign(reason=_sentences([patients["reason"], note])).reset_index(drop=True)


def joined(texts: pd.Series, keys: pd.Series) -> pd.Series:
    """Return for every key its distinct texts, joined by semicolons. `texts` may lack rows."""
    found: dict[object, dict[str, None]] = {key: {} for key in keys.tolist()}
    for key, text in zip(keys[texts.index].tolist(), texts.tolist(), strict=True):
        if text:
            found[key][text] = None
    return pd.Series(["; ".join(some) for some in found.values()], list(found), object)


def _with_verdicts(rows: pd.DataFrame) -> pd.DataFrame:
    graded = rows["verdict"] != ""
    refused = rows["verdict"] == "ungradable"
    rows = rows.assign(
        action=rows["verdict"].map(ACTION_OF_VERDICT).where(graded, rows["action"]),
        status=rows["status"].mask(refused, "ungradable"),
        reason=rows["reason"].mask(refused, "a grader could not grade it"),
        by=np.where(graded, "a grader", ""),
    )
    return rows.assign(poor=is_poor(rows) & ~graded)


def _decided(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each visit, with its action, its reason and the shot that decides each eye."""
    index = pd.RangeIndex(rows["row"].max() + 1)
    # The shot that decides an eye is the gravest of those that are gradable and not poor.
    ranked = rows.assign(
        counts=(rows["action"] != "retake") & ~rows["poor"], refers=rows["action"] == "refer"
    ).sort_values(["counts", "refers", "score"], kind="stable", na_position="first")
    deciding = ranked.drop_duplicates(["row", "eye"], keep="last")
    right, left, unsided = (
        deciding[deciding["eye"] == eye].set_index("row").reindex(index) for eye in (*SIDES, "")
    )
    graded = [eye["action"].isin(["refer", "routine"]) for eye in (right, left)]
    # A failed photograph of an unknown side may be of either eye.
    failed_unsided = rows["row"][(rows["eye"] == "") & (rows["action"] == "retake")]
    open_side = index.isin(failed_unsided) & ~(graded[0] & graded[1])
    actions = pd.concat([eye["action"] for eye in (right, left, unsided)], axis=1)
    refer, retake = (actions == "refer").any(axis=1), (actions.iloc[:, :2] == "retake").any(axis=1)

    visits = pd.DataFrame(index=index)
    visits["action"] = np.select([refer, retake | open_side], ["refer", "retake"], "routine")
    visits["highest_probability"] = deciding.groupby("row")["probability"].max()
    for side, eye in zip(SIDES, (right, left), strict=True):
        visits[f"{side}_action"] = eye["action"].fillna("")
        visits[f"{side}_probability"], visits[f"{side}_vcdr"] = eye["probability"], eye["vcdr"]
    only = [eye["action"].notna() & unsided["action"].isna() for eye in (right, left)]
    visits["not_photographed"] = np.select(
        [only[0] & ~only[1], only[1] & ~only[0]], SIDES[::-1], ""
    )

    def each_visit(where: pd.Series) -> np.ndarray:
        return index.isin(rows["row"][where])

    unsided_reasons = rows["reason"].where((rows["eye"] == "") & (rows["action"] == "retake"), "")
    missing = visits["not_photographed"].astype(object)
    outvoted = each_visit(rows["poor"] & (rows["action"] == "refer")) & ~refer
    visits["reason"] = _sentences(
        [
            *(_finding(f"{side} eye", eye) for side, eye in zip(SIDES, (right, left), strict=True)),
            _finding(
                "an eye of unknown side", unsided[unsided["action"] == "refer"].reindex(index)
            ),
            joined(unsided_reasons, rows["row"]).where(open_side, ""),
            np.where(outvoted, "a poorer photograph was referred", ""),
            np.where(missing != "", "the " + missing + " eye was not photographed", ""),
            np.where(each_visit(rows["recognised_by"] == UNPAIRED), "its patient is not known", ""),
        ]
    )
    return visits


def _finding(name: str, eye: pd.DataFrame) -> list[str]:
    def one(action: str, by: str, probability: float, vcdr: float, reason: str) -> str:
        if action == "refer" and by:
            return f"{name}: glaucoma, according to {by}"
        if action == "refer":
            return f"{name}: {probability:.0%} chance of glaucoma, cup-to-disc ratio {vcdr:.2f}"
        return f"{name}: {reason}" if action == "retake" else ""

    columns = (eye[c].tolist() for c in ("action", "by", "probability", "vcdr", "reason"))
    return [one(*cells) for cells in zip(*columns, strict=True)]


def _sentences(columns: list) -> list[str]:
    return ["; ".join(filter(None, cells)) for cells in zip(*map(list, columns), strict=True)]


def in_time(visits: pd.Series) -> pd.Series:
    """Return keys that sort these visits from first to last, with the undated ones before all."""
    return visits.map({visit: visit_order(visit) for visit in visits.unique()})
