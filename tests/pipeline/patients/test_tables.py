import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import InputError
from pipeline.patients.tables import read_tables


def read(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    (table,) = read_tables(path, lambda names: {"file", "label"} <= set(names), "both").values()
    return table.rows


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_a_workbooks_cells_come_as_plain_text(tmp_path):
    cells = {
        datetime.datetime(2024, 3, 1): "2024-03-01",
        datetime.datetime(2024, 3, 1, 14, 30): "2024-03-01 14:30:00",
        datetime.date(1950, 12, 31): "1950-12-31",
        12.0: "12",
        123456789012345: "123456789012345",
        0.1 + 0.2: "0.3",
        "007": "007",
        "#N/A": "",
        "#DIV/0!": "",
        True: "True",
    }
    path = workbook(tmp_path / "a.xlsx", [["file", "label"], *(["x", cell] for cell in cells)])
    assert [row[1] for row in read(path).values()] == list(cells.values())


def test_a_merged_cell_gives_its_value_to_every_row_that_it_spans(tmp_path):
    rows = [["Study"], [], ["patient", "file", "label", "pressure"], [None, None, None, "mmHg"]]
    rows += [[7, "a", 1, 21], [None, "b", 0, 14], [None, "c", 0, 15], [None, "d", 1, 30]]
    merged = ["A1:D1", "A3:A4", "B3:B4", "C3:C4", "A5:A7"]
    found = read(workbook(tmp_path / "a.xlsx", rows, merged))
    assert {number: row[:2] for number, row in found.items()} == {
        5: ["7", "a"], 6: ["7", "b"], 7: ["7", "c"], 8: ["", "d"],
    }  # fmt: skip


def test_the_content_decides_the_format(tmp_path):
    assert read(tmp_path / "export.xls", "file\tlabel\na\t1\n") == {2: ["a", "1"]}
    assert read(workbook(tmp_path / "a.csv", [["file", "label"], ["a", 1]])) == {2: ["a", "1"]}
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read(tmp_path / "cut.xlsx", (tmp_path / "a.csv").read_bytes()[:900])


@pytest.mark.parametrize(
    "rest",
    [
        "b,0,fine\n",
        'b,0,"thin, pale"\nc,0,\n',
        'b,0,"\nc,0,\n',
        "b,0,fine\n" * 20_000,
    ],
    ids=["to the end", "to a later cell", "to another stray quote", "past the limit of a cell"],
)
def test_a_stray_quote_never_swallows_rows(tmp_path, rest):
    with pytest.raises(InputError, match="line 2 opens a quote"):
        read(tmp_path / "a.csv", f'file,label,note\na,1,"large cup\n{rest}')


def test_harmless_quotes_and_notes_of_several_lines_are_read(tmp_path):
    text = 'file,label,note\na,1,"thin rim,\nnotch"\n"b" ,0,5" print\n'
    assert read(tmp_path / "a.csv", text) == {
        2: ["a", "1", "thin rim,\nnotch"], 3: ["b", "0", '5" print'],
    }  # fmt: skip


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("文件名,诊断\n张三.jpg,青光眼\n李四.jpg,正常\n", "gbk"),
        ("ファイル,診断\na.jpg,緑内障\n", "shift_jis"),
        ("файл;диагноз\n1.jpg;глаукома\n", "cp1251"),
    ],
)
def test_another_encoding_is_named_as_the_cause(tmp_path, text, encoding):
    with pytest.raises(InputError, match=r"encoding.*CSV UTF-8"):
        read(tmp_path / "a.csv", text.encode(encoding))


def test_joined_files_short_rows_and_failed_formulas(tmp_path):
    text = "\ufefffile,label\na,#N/A\n\ufeffFile,Label\nb\n"
    assert read(tmp_path / "a.csv", text) == {2: ["a", ""], 4: ["b", ""]}


@given(
    st.lists(
        st.text('ab1é ,;|"', min_size=1).map(lambda text: f"x{text}x"), min_size=1, max_size=6
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_csv_writer_saves_reads_back(tmp_path_factory, names, separator, end, encoding):
    rows = [[name, "1"] for name in names]
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=end)
    writer.writerows([["file", "label"], *rows])
    path = tmp_path_factory.getbasetemp() / "saved.csv"
    assert list(read(path, text.getvalue().encode(encoding)).values()) == rows
