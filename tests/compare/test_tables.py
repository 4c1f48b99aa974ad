import codecs
import random

import numpy as np
import pytest

import qcformal as qc
from qcformal.io.tables import read_table

POINTS = [[17.99, 1001.5, -0.25], [20.5, 1326.0, 0.5], [1.25, 3.0, 0.001], [0.1, 2.0, 7.0]]
NAMES = ["mean radius", "area", "größe"]
BODY = "17.99,1001.5,-0.25\n20.5,1326,0.5\n1.25,3,1e-3\n0.1,2,7\n"
HEAD = ",".join(NAMES) + "\n"
CLEAN = HEAD + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def around(before, after, text=CLEAN):
    """The table with further cells on each line."""
    lines = text.splitlines()
    sides = zip(before or [""] * len(lines), lines, after or [""] * len(lines), strict=True)
    return "".join(f"{a}{line}{b}\n" for a, line, b in sides)


@pytest.fixture
def read(tmp_path):
    def call(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return call


SAME = {
    "clean": CLEAN,
    "no header": BODY,
    "no last newline": CLEAN.rstrip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "bom without a header": codecs.BOM_UTF8 + BODY.encode(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": BODY.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": GERMAN,
    "decimal commas without a header": GERMAN.partition("\n")[2],
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": around(['"'] * 5, ['"'] * 5, GERMAN.replace(";", '","')),
    "thousands": CLEAN.replace("1001.5", '"1,001.5"').replace("1326", '"1,326"'),
    "german thousands": GERMAN.replace("1001", "1.001").replace("1326", "1.326"),
    "true minus": CLEAN.replace("-0.25", "−0.25"),
    "title": "Patients, spring 2024\n\n" + CLEAN,
    "padded title": "Patients;;\n;;\n" + GERMAN,
    "title without a header": "Patients\n" + BODY,
    "excel hint": "sep=;\n" + GERMAN,
    "savetxt": "# " + CLEAN,
    "comments": "# made today\n" + CLEAN + "# the end\n",
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("1.25", HEAD + "1.25"),
    "text label": around(None, [",diagnosis", ",a", ",b", ",a", ",b"]),
    "text label without a header": around(None, [",a", ",b", ",a", ",b"], BODY),
    "numeric label": around(None, [",target", ",0", ",1", ",0", ",1"]),
    "sparse remarks": around(None, [",remark", ",", ',"two\nlines"', ",", ","]),
    "id and label": around(["ID,", "7,", "3,", "9,", "4,"], [",y", ",0", ",1", ",0", ",1"]),
    "pandas index": around([",", "0,", "1,", "2,", "3,"], None),
    "pandas index and numbers": ",0,1,2\n" + around(["0,", "1,", "2,", "3,"], None, BODY),
    "row numbers": around(["1,", "2,", "3,", "4,"], None, BODY),
    "R row names": around(["", '"1",', '"2",', '"3",', '"4",'], None),
}


@pytest.mark.parametrize("options", [{"names": NAMES}, {"n": 3}], ids=["named", "unnamed"])
@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_clean_result(read, form, options):
    assert read(SAME[form], **options).points.tolist() == POINTS


def test_columns_are_matched_by_name(read):
    table = read("label,Größe,id,Mean_Radius,area\n1,3,p7,1,2\n", names=NAMES)
    assert (table.points.tolist(), table.ids, table.lines) == ([[1, 2, 3]], ("p7",), (2,))
    assert read("x1,y,x0\n1,2,3\n").points.tolist() == [[3, 1]]
    assert read("a>1,a<1\nTrue,false\n", names=["a<1", "a>1"]).points.tolist() == [[0, 1]]


def test_what_is_left_out_is_noted(read):
    notes = " ".join(read("Title\n\n" + SAME["id and label"], names=NAMES).notes)
    assert all(part in notes for part in ("'Title'", "column 1 ('ID')", "column 5", "empty rows"))
    assert "column 1 ('b'), column 2 ('a')" in read("b,a\n1,2\n", n=2).notes[0]


def test_options_settle_doubts(read):
    assert read("1,2,0\n3,4,1\n", n=2, ignore=[3]).points.tolist() == [[1, 2], [3, 4]]
    assert read("a,b\n1,2\n", names=["u", "v"], columns=["b", 1]).points.tolist() == [[2, 1]]
    assert read("1.234;5\n", decimal=",").points.tolist() == [[1234, 5]]
    assert read("1.234;5\n", decimal=".").points.tolist() == [[1.234, 5]]
    assert read("1,5\n2,5\n", delimiter=";").points.tolist() == [[1.5], [2.5]]
    assert read("2023,2024\n1,2\n", header=True).points.tolist() == [[1, 2]]
    assert read('"9" 9\n1,2\n', skip=1, id_column=1).ids == ("1",)
    assert len(read("0,1,2\n" + BODY, header=False).points) == 5


def test_a_first_row_of_small_numbers_is_data(read):
    assert len(read("0,1\n1,0\n0,0\n1,1\n", n=2).points) == 4
    assert read("0\n1\n", n=1).points.tolist() == [[0], [1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1326", ""), r"line 3, column 2 \('area'\): .* an empty cell"),
        (CLEAN.replace("1326", "NaN"), "line 3, column 2 .*'NaN'"),
        (CLEAN.replace("1326", "1e999"), "line 3, column 2 .*range"),
        (CLEAN.replace("1326", "1_326"), "line 3, column 2 .*not a number"),
        (CLEAN.replace("1326", "13%"), "line 3, column 2 .*not a number"),
        (CLEAN.replace("1326", '"13,26"'), "line 3, column 2 .*decimal mark '.'"),
        (CLEAN.replace("1326", '"1,326"'), "line 3, column 2 .*--decimal"),
        (CLEAN.replace("1326", "1,326"), "line 3 has 4 cells"),
        (CLEAN.replace("1326,", ""), "line 3 has 2 cells"),
        (CLEAN.replace("1326", '"1326'), "line 3: a quotation mark"),
        (SAME["sparse remarks"].replace("1001.5", "1,001.5"), "line 2 has 5 cells"),
        (BODY.replace("17.99", "l7.99"), "line 1, column 1: 'l7.99'"),
        ("17.99,1001.5\n" + BODY, "line 1 has 2 cells"),
        ("NA,NA,NA\n" + BODY, "line 1, column 1"),
        (HEAD + "cm,qm,kg\n" + BODY, "line 2, column 1"),
        (CLEAN.replace("area", "areas"), r"no column is named 'area' \(is it 'areas'\?\)"),
        (around(None, [",area", *[",1"] * 4]), "fits several columns"),
        (around(None, [",0", ",1", ",0", ",1"], BODY), "4 columns.*n = 3.*--ignore"),
        (
            "0,1,2\n"
            + BODY.replace(",2,7", ",2.0,7.0").replace("6,", "6.,").replace(",3,", ",3.,"),
            "--header",
        ),
        (around(["id,", "a,", "b,", "c,", "Total,"], None), "line 5.*summary"),
        (HEAD + around(["7,", "3,", "9,", "4,"], None, BODY), "line 1 has 3 cells, but line 2"),
        (HEAD, "no row of numbers"),
        ("", "no row of numbers"),
        (b"PK\3\4", "workbook"),
    ],
)
def test_a_fault_is_named_with_its_place(read, content, message):
    with pytest.raises(qc.InvalidValue, match="table.csv: .*" + message):
        read(content, names=NAMES)


def test_a_label_is_never_taken_for_a_missing_feature(read):
    with pytest.raises(qc.InvalidValue, match=r"feature of column 3 \('label'\)"):
        read("a,b,label\n1,2,0\n", n=3)


def test_a_fault_far_below_the_sample_is_found(read):
    with pytest.raises(qc.InvalidValue, match="line 1001, column 2"):
        read("1,2\n" * 1000 + "1,x\n", n=2)
    assert read("1;2\n" * 1000 + "1;2,5\n", n=2).points[-1].tolist() == [1, 2.5]


def test_floats_are_read_to_the_last_bit(read):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 4)) * 10.0 ** rng.integers(-300, 300, (200, 4))
    text = "".join(",".join(map(repr, row)) + "\n" for row in points.tolist())
    for content in (text, "0,1,2,3\n" + text, text.replace(",", ";").replace(".", ",")):
        assert np.array_equal(read(content).points, points)


def test_damage_is_an_error_and_never_a_crash(read):
    rng, refused = random.Random(0), 0
    for _ in range(500):
        content = rng.choice([form for form in SAME.values() if isinstance(form, str)])
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(content) + 1)
            content = (
                content[:at]
                + rng.choice(['"', ",", ";", "\n", "#", "", "x", " "])
                + content[at + rng.choice([0, 1, 9, 99]) :]
            )
        try:
            table = read(content, **rng.choice([{"names": NAMES}, {"n": 3}, {"n": 1}, {}]))
            assert np.isfinite(table.points).all()
        except qc.InvalidValue:
            refused += 1
    assert 0 < refused < 500


def test_arrays(tmp_path):
    path = tmp_path / "table.npy"

    def load(array, **options):
        np.save(path, array)
        return read_table(path, **options).points.tolist()

    assert load(np.asfortranarray(POINTS), n=3) == POINTS
    assert load(np.array([1, 2], dtype=">i2"), n=2) == [[1, 2]]
    assert load(np.float32([[0.1, 9]]), ignore=[2]) == [[float(np.float32(0.1))]]
    records = np.array([(2.0, "p", 1)], dtype=[("b", "f8"), ("id", "U1"), ("a", "i4")])
    assert load(records, names=["a", "b"]) == [[1, 2]]
    for array, message in [
        (np.array([[1, 2], [3, np.nan]]), "row 1, column 2"),
        (np.array([[{}, 1]], dtype=object), "plain numbers"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.array([[1j, 2]]), "complex"),
    ]:
        with pytest.raises(qc.InvalidValue, match=message):
            load(array, n=2)
