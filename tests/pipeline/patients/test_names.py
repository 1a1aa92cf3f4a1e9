import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import InputError
from pipeline.patients.model import PatientOptions, id_key
from pipeline.patients.names import from_names


def read(names, for_split=False, root="in", **options):
    roots = ["" if for_split else root] * len(names)
    return from_names(roots, names, PatientOptions(**options), for_split=for_split)


def people(names, **options):
    """A letter for each patient, and a dot for a photograph that stands alone."""
    keys = [id_key(one.patient) for one in read(names.split("|"), **options)]
    known = [key for key in dict.fromkeys(keys) if key]
    return "".join("abcdefgh"[known.index(key)] if key else "." for key in keys)


@pytest.mark.parametrize(
    ("name", "patient", "eye", "visit"),
    [
        ("d/12_left.jpg", "in/d/12", "left", ""),
        ("IM003_R.JPG", "in/IM003", "right", ""),
        ("RET004OD.jpg", "in/RET004", "right", ""),
        ("12_right (2).jpg", "in/12", "right", ""),
        ("12_L - Copy.jpg", "in/12", "left", ""),
        ("13_OS_1.jpg", "in/13", "left", ""),
        ("13_OS_macula.jpg", "in/13", "left", ""),
        ("OD_13.jpg", "in/13", "right", ""),
        ("24_OD_20240301.jpg", "in/24", "right", "2024-03-01"),
        ("24_20240301_101500_R.jpg", "in/24", "right", "2024-03-01"),
        ("2024-03-01 24 left eye.png", "in/24", "left", "2024-03-01"),
        ("24_25.03.2024_OS.jpg", "in/24", "left", "2024-03-25"),
        ("20240301_OD.jpg", "in/20240301", "right", ""),
        ("2024-03-01/24_OD.jpg", "in/24", "right", "2024-03-01"),
        ("22/OS/img.jpg", "in/22", "left", ""),
        ("22/visit 2/OS/IMG_0001.jpg", "in/22", "left", "2"),
        ("22_OS/a.jpg", "in/22", "left", ""),
        ("smith/Left eye.png", "in/smith", "left", ""),
        ("John_R_Smith_OS.jpg", "in/John_R_Smith", "left", ""),
        ("patient_12/IMG_0001.jpg", "in/patient_12", "", ""),
        ("normal.jpg", "", "", ""),
        ("IM001074 (3).JPG", "", "", ""),
        ("Le_Van_1.jpg", "", "", ""),
        ("12_OD_OS.jpg", "", "", ""),
        ("unknown_OD.jpg", "", "right", ""),
    ],
)
def test_one_name(name, patient, eye, visit):
    (found,) = read([name])
    assert (found.patient, found.eye, found.visit) == (patient, eye, visit)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Ab12_left.jpg|ab12_right.jpg|ab13_right.jpg", "aab"),
        ("a/12_left.jpg|b/12_right.jpg", "ab"),
        ("left/12.jpg|right/12.jpg|left/13.jpg", "aab"),
        ("p1/fundus_OD.jpg|p1/macula_OS.jpg|p2/fundus_OD.jpg", "aab"),
        ("7/central_OD.jpg|7/nasal_OD.jpg|8/central_OD.jpg|8/nasal_OD.jpg", "aabb"),
        ("P1/12_left.jpg|P1/13_left.jpg", "ab"),
        ("2024/smith_OD.jpg|2024/jones_OD.jpg", "ab"),
        ("IMG_0001_L.jpg|IMG_0002_L.jpg", "ab"),
        ("100CANON/IMG_0001.jpg|100CANON/IMG_0002.jpg", ".."),
        ("batch1/OD/5.jpg|batch1/OD/6.jpg", "ab"),
    ],
)
def test_a_screening_never_takes_two_people_for_one(names, expected):
    assert people(names) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("12/left.jpg|12/right.jpg|13/left.jpg", "aab"),
        ("2019/12_left.jpg|2020/12_right.jpg", "aa"),
        ("patient_12/a.jpg|patient_12/b.jpg|patient_13/a.jpg", "aab"),
        ("12/a.jpg|12/b.jpg|13/a.jpg", "aab"),
        ("p1/fundus_OD.jpg|p2/fundus_OD.jpg", "ab"),
        ("ann/1.jpg|ann/2.jpg|bo/1.jpg|cy/1.jpg|di/1.jpg|ed/1.jpg", "aabcde"),
        ("early/1.jpg|early/2.jpg|late/1.jpg", "..."),
    ],
)
def test_a_split_never_takes_one_person_for_two(names, expected):
    assert people(names, for_split=True) == expected


@given(
    st.from_regex(r"[A-KM-Q]{0,3}[1-9][0-9]{0,4}", fullmatch=True),
    st.sampled_from(["_", "-", " "]),
    st.sampled_from([("left", "right"), ("OS", "OD"), ("L", "r"), ("Left eye", "RIGHT EYE")]),
    st.sampled_from(["", " (2)", "_1", "_20240301", "_2024-03-01_2"]),
)
def test_fellow_eyes_are_paired_however_they_are_named(patient, separator, eyes, tail):
    found = read([f"{patient}{separator}{eye}{tail}.jpg" for eye in eyes])
    assert [(one.patient, one.eye) for one in found] == [
        (f"in/{patient}", "left"),
        (f"in/{patient}", "right"),
    ]


def test_a_pattern_settles_the_rest():
    pattern = r"(?P<patient>\d+)_(?P<eye>O[DS])_(?P<visit>\d+)"
    (found,) = read(["a/5_OS_2.jpg"], name_pattern=pattern)
    assert (found.patient, found.eye, found.visit) == ("5", "left", "2")
    for wrong in ("(", r"(\d+)", r"(?P<who>\d+)", r"(?P<eye>\d)"):
        with pytest.raises(InputError, match="--name-pattern"):
            read(["5.jpg"], name_pattern=wrong)


def test_an_open_order_of_day_and_month_stops_only_where_it_matters():
    assert read(["5_OD_01-02-2024.jpg"])[0].visit == ""
    names = ["5_OD_01-02-2024.jpg", "5_OD_02-01-2024.jpg"]
    with pytest.raises(InputError, match="--date-order"):
        read(names)
    assert read(names, date_order="month-first")[0].visit == "2024-01-02"
