import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.screening.change import changes_table, flagged_eyes
from pipeline.screening.results import typed, with_patients, with_sides
from pipeline.screening.tables import Tables

PROBABILITY = {"refer": 0.6, "routine": 0.02, "retake": np.nan}


def shot(eye, action, visit="", patient="p", **more):
    ok = action != "retake"
    row = {"eye": eye, "action": action, "visit": visit, "patient": patient}
    row |= {"status": "ok" if ok else "ungradable", "reason": "" if ok else "too dark to judge"}
    row |= dict.fromkeys(("probability", "score"), PROBABILITY[action])
    return row | {"recognised_by": "name"} | ({"quality": 0.8, "vcdr": 0.5} if ok else {}) | more


def tables(*shots):
    rows = pd.DataFrame(shots).assign(path=[f"{n}.jpg" for n in range(len(shots))])
    verdicts = rows.pop("verdict").fillna("") if "verdict" in rows else ""
    return Tables.of(with_sides(with_patients(typed(rows))).assign(verdict=verdicts), 0.08)


def patient(*shots):
    return tables(*shots).patients.iloc[0]


@pytest.mark.parametrize(
    ("shots", "action"),
    [
        ([("left", "routine"), ("right", "refer")], "refer"),
        ([("left", "retake"), ("right", "refer")], "refer"),
        ([("right", "routine"), ("right", "refer")], "refer"),
        ([("left", "routine"), ("right", "retake")], "retake"),
        ([("left", "routine"), ("", "retake")], "retake"),
        ([("", "routine"), ("", "retake")], "retake"),
        (
            [("left", "routine"), ("left", "retake"), ("right", "routine"), ("", "retake")],
            "routine",
        ),
        ([("right", "routine", "2015-01-01"), ("right", "retake", "2026-01-01")], "retake"),
        ([("right", "retake", "2"), ("right", "routine", "10")], "routine"),
        ([("right", "refer", ""), ("right", "routine", "2026-01-01")], "refer"),
    ],
)
def test_a_patient_is_routine_only_if_each_eye_of_the_latest_visit_was_graded(shots, action):
    assert patient(*(shot(*one) for one in shots))["action"] == action


def test_a_poor_shot_never_overrules_a_good_one_and_its_referral_still_shows():
    row = patient(shot("left", "routine"), shot("left", "refer", quality=0.1, vcdr=0.9))
    assert (row["action"], row["left_vcdr"], row["referred_photographs"]) == (
        "routine",
        0.5,
        "1.jpg",
    )
    assert "poorer photograph was referred" in row["reason"]
    assert patient(shot("left", "routine", quality=0.1), shot("left", "refer"))["action"] == "refer"


def test_an_earlier_referral_and_a_missing_eye_are_named():
    row = patient(shot("left", "refer", "2020-05-01"), shot("right", "routine", "2024-05-01"))
    assert (row["earlier_referral"], row["not_photographed"]) == ("2020-05-01", "left")
    assert "left eye was not photographed" in row["reason"]
    assert np.isnan(row["vcdr_asymmetry"])


def test_a_report_is_neither_a_failed_photograph_nor_a_visit():
    reports = [shot("", "retake", day, is_photograph=False) for day in ("2024-05-01", "2025-01-01")]
    row = patient(shot("left", "routine", "2024-05-01"), *reports)
    assert (row["action"], row["visits"], row["images"]) == ("routine", 1, 3)
    assert patient(*reports)["action"] == "retake"


def test_a_graders_verdict_decides_and_the_models_stays_beside_it():
    found = tables(
        shot("left", "routine", quality=0.1, verdict="glaucoma"), shot("left", "routine")
    )
    assert found.patients[["action", "model_action"]].to_numpy().tolist() == [["refer", "routine"]]
    assert "according to a grader" in found.referrals()["reason"].iloc[0]
    assert found.referrals()["referred_photographs"].tolist() == ["0.jpg"]
    assert tables(shot("left", "refer", verdict="normal")).referrals().empty
    later = shot("left", "refer", "2", verdict="ungradable")
    assert tables(shot("left", "routine", "1"), later).changes.empty
    assert patient(shot("left", "routine", verdict="ungradable"))["action"] == "retake"


@given(
    st.lists(
        st.builds(
            shot,
            st.sampled_from(["left", "right", ""]),
            st.sampled_from(list(PROBABILITY)),
            st.sampled_from(["", "2020-01-01", "2024-01-01"]),
            st.sampled_from(["", "a", "A", "007", "7"]),
        ),
        min_size=1,
        max_size=10,
    )
)
def test_every_photograph_counts_once_and_no_referral_is_lost(shots):
    found = tables(*shots)
    results, visits, patients = found.results, found.visits, found.patients.set_index("patient")
    assert visits["images"].sum() == patients["images"].sum() == len(shots)
    assert patients.index.is_unique
    assert set(patients.index) == set(results["patient"])
    for name in results.loc[results["action"] == "refer", "patient"]:
        assert patients["action"][name] == "refer" or patients["earlier_referral"][name]
    assert (patients["reason"][patients["action"] != "routine"] != "").all()
    cleared = visits[visits["action"] == "routine"].merge(results, on=["patient", "visit"])
    assert (cleared["status"] == "ok").groupby([cleared["patient"], cleared["visit"]]).any().all()


def test_a_change_is_flagged_only_beyond_the_noise_and_against_the_first_visit():
    creeping = [shot("left", "refer", str(n), vcdr=0.5 + 0.05 * n) for n in (1, 2, 3)]
    steady = [shot("right", "refer", str(n), vcdr=0.6 + 0.07 * (n % 2)) for n in (1, 2, 10)]
    changes = changes_table(
        tables(*creeping, *steady, shot("left", "refer", "1", "q")).results, 0.08
    )
    assert changes["change"].tolist() == [
        *("baseline", "within noise", "larger cup"),
        *("baseline", "within noise", "within noise"),
    ]
    assert flagged_eyes(changes)["vcdr_change"].tolist() == pytest.approx([0.1])


def test_a_visit_that_the_table_omits_keeps_the_patients_own_columns():
    found = tables(shot("left", "routine", "1", phone="555"), shot("left", "refer", "2"))
    assert found.referrals()["phone"].tolist() == ["555"]
    assert found.visits["phone"].tolist() == ["555", ""]
