import codecs
import random
import subprocess
import sys
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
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
    "export details": "Exported,2024-01-02\nRows,4\n\n" + CLEAN,
    "group names": "size,,other\n" + CLEAN,
    "trailing delimiter below the header": HEAD + BODY.replace("\n", ",\n"),
    "ids with a hash": around(["ticket,", "#1,", "#2,", "#a,", "# 4,"], None),
    "prose with delimiters": around(None, [",tags", *[",red; big|old"] * 4]),
    "R row names": around(["", '"1",', '"2",', '"3",', '"4",'], None),
}


@pytest.mark.parametrize("options", [{"names": NAMES}, {"n": 3}], ids=["named", "unnamed"])
@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_clean_result(read, form, options):
    assert read(SAME[form], **options).points.tolist() == POINTS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-32", "utf-8-sig"])
def test_a_file_of_few_words_is_decoded(read, encoding):
    for name in ("größe", "été", "prix€", "µm"):
        assert read(f"{name};é\n1;2\n".encode(encoding)).names == (name, "é")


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
        (CLEAN.replace("1326", '"13,26"'), "line 3, column 2 .*decimal mark"),
        (CLEAN.replace("1326", '"1,326"'), "line 3, column 2 .*--decimal"),
        (CLEAN.replace("1326", "1,326"), "line 3 has 4 cells"),
        (CLEAN.replace("1326,", ""), "line 3 has 2 cells"),
        (CLEAN.replace("1326", '"1326'), "line 3: a quotation mark"),
        (SAME["sparse remarks"].replace("1001.5", "1,001.5"), "line 2 has 5 cells"),
        (BODY.replace("17.99", "l7.99"), "line 1 could be data.*'l7.99'"),
        ("17.99,1001.5\n" + BODY, "line 1 has 2 cells"),
        ("NA,NA,NA\n" + BODY, "line 1, column 1"),
        (HEAD + "cm,qm,kg\n" + BODY, "line 2, column 1"),
        (CLEAN.replace("area", "areas"), r"'areas'.*lacks \['area'\].*--columns"),
        (around(None, [",area", *[",1"] * 4]), "more than once"),
        (around(None, [",0", ",1", ",0", ",1"], BODY), "4 columns.*n = 3.*--ignore"),
        (
            "0,1,2\n"
            + BODY.replace(",2,7", ",2.0,7.0").replace("6,", "6.,").replace(",3,", ",3.,"),
            "--header",
        ),
        (around(["id,", "a,", "b,", "c,", "Total,"], None), "line 5.*summary"),
        (HEAD + around(["7,", "3,", "9,", "4,"], None, BODY), "line 1 has 3 cells, but line 2"),
        (HEAD, "no row of numbers, only a header"),
        ("", "no row of numbers: it is empty"),
        (b"PK\3\4\x14\0\6\0\x08\0\0\0!\0\xa4", "workbook"),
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
    for _ in range(300):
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
    assert 0 < refused < 300


@pytest.mark.parametrize(
    ("content", "n", "points"),
    [
        ("id,x0,x1,label/a,1.5,20,0,/b,1.5,21,0,", None, [[1.5, 20], [1.5, 21]]),
        ("id,u,v,label/1,1.5,20,0,/2,1.5,21,0,", 2, [[1.5, 20], [1.5, 21]]),
        ("ticket,x0,note/#101,9,ok/#102,1.5,/#103,8,ok", 1, [[9], [1.5], [8]]),
        ("#101,9,ok/#102,1.5,/#103,8,ok", 1, [[9], [1.5], [8]]),
        ("x2,x1,x0/1,2,3", 2, [[3, 2]]),
        ("# x1 x0/1 2/3 4", 2, [[2, 1], [4, 3]]),
        ("id,x,y/7,0.5,0.3", 2, [[0.5, 0.3]]),
        ("label,a,b/1,5,6", 2, [[5, 6]]),
        (",0,1/0,7,12/,0,1/0,3,3", 2, [[7, 12], [3, 3]]),
        ("SURVEY/1.5,2.5", 2, [[1.5, 2.5]]),
        ("Survey of 2024//size/1.5/2", 1, [[1.5], [2]]),
        ("a,note/1,ok/2,see 3; 4/3,ok", 1, [[1], [2], [3]]),
        ("mean radius/1.5/2", 1, [[1.5], [2]]),
        ('a,note/1,"one, two/three, four"/2,5" pipe', 1, [[1], [2]]),
        ("a,b,rating/1,2,average/3,4,average", 2, [[1, 2], [3, 4]]),
    ],
)
def test_no_row_is_dropped_and_no_column_shifted(read, content, n, points):
    assert read(content.replace("/", "\n"), n=n).points.tolist() == points


@pytest.mark.parametrize(
    ("content", "n", "message", "option", "points"),
    [
        ("x1,x2,x3/5,0,0", None, r"lacks \['x0'\].*--columns", {"columns": [2, 1]}, [[0, 5]]),
        ("x1,a/5,0", 2, r"lacks \['x0'\].*--columns", {"columns": [2, 1]}, [[0, 5]]),
        ("0,1,2,3/7,12,5,9", 4, "line 1.*--header", {"header": True}, [[7, 12, 5, 9]]),
        ("0,1/7,12", 2, "line 1.*--header", {"header": False}, [[0, 1], [7, 12]]),
        ("0,1,kind/7,12,a", 2, "line 1.*--header", {"header": True}, [[7, 12]]),
        ("land,2019,2020/DE,5,7", 2, "line 1.*--header", {"header": True}, [[5, 7]]),
        ("id,400,410/a,5,7", 2, "line 1.*--header", {"header": True}, [[5, 7]]),
        ("x,y,cluster/0.5,0.3,1", 2, "--ignore", {"ignore": ["cluster"]}, [[0.5, 0.3]]),
        (
            "class,age,fare/3,22,7",
            2,
            "--ignore",
            {"ignore": ["fare"], "columns": [1, 2]},
            [[3, 22]],
        ),
        ("a,target,b/1,2,3", 2, "--ignore", {"ignore": ["target"]}, [[1, 3]]),
        ("price,age,group/$5,30,1", 2, "--ignore", {"ignore": [1]}, [[30, 1]]),
        ("u,v/a,1.5,20/b,2.5,21", 2, "line 1.*--ignore 1", {"ignore": [1]}, [[1.5, 20], [2.5, 21]]),
        ("size/1,5/2,5", None, "line 1.*--delimiter", {"delimiter": ";"}, [[1.5], [2.5]]),
        ("a;b/1.234;5", 2, "line 2.*--decimal", {"decimal": ","}, [[1234, 5]]),
        ("a\tb/1.234\t5", 2, "line 2.*--decimal", {"decimal": "."}, [[1.234, 5]]),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(read, content, n, message, option, points):
    content = content.replace("/", "\n")
    with pytest.raises(qc.InvalidValue, match=message):
        read(content, n=n)
    assert read(content, n=n, **option).points.tolist() == points


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,note/1,"x/2,y/3,z', "line 2: a quotation mark"),
        ('a,note/0,ok/1,"/2,"/3,z', "line 3: a quotation mark"),
        ('a,note/1,"two/lines"/?,z', "line 4, column 1"),
        ("ticket,a/#101,9/#102,/#103,8", "line 3, column 2"),
        ("ticket,a/#101,9/#102/#103,8", "line 3 has 1 cell"),
        ("a/1/#REF!/2", "line 3, column 1"),
        ("first,/second,2/third,3", "line 1, column 2"),
    ],
)
def test_a_damaged_row_is_not_passed_over(read, content, message):
    with pytest.raises(qc.InvalidValue, match=message):
        read(content.replace("/", "\n"), n=1)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "CSV.bz2", "csv.xz", "xlsx", "parquet"])
def test_what_pandas_writes(tmp_path, suffix, index):
    frame = pd.DataFrame(POINTS, columns=NAMES, index=[9, 4, 7, 1]).assign(kind="a")
    path = tmp_path / f"table.{suffix}"
    write = {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(suffix, frame.to_csv)
    write(path, index=index)
    table = read_table(path, names=NAMES[::-1])
    assert table.points[:, ::-1].tolist() == read_table(path, n=3).points.tolist() == POINTS
    assert table.ids == (("9", "4", "7", "1") if index else None)
    path.write_bytes(path.read_bytes()[:25])
    with pytest.raises(qc.InvalidValue):
        read_table(path, n=3)


def test_parquet_keeps_its_types(tmp_path):
    columns = {"a": np.float32([0.1]), "b": [Decimal("0.3")], "c": [True], "d": [2**53 + 1]}
    pd.DataFrame(columns | {"when": [pd.Timestamp(0)]}).to_parquet(path := tmp_path / "a.parquet")
    assert read_table(path, n=4).points.tolist() == [[float(np.float32(0.1)), 0.3, 1, 2.0**53]]
    pd.DataFrame({"a": [1, None]}, dtype="Int64").to_parquet(path)
    with pytest.raises(qc.InvalidValue, match="row 1, column 1"):
        read_table(path)


def test_a_workbook_with_several_sheets(cli, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Read me"])
    sheet = book.create_sheet("rows")
    for row in [["Patients"], [], ["a", "b"], [1.234, 2], [], [3, 4]]:
        sheet.append([None, *row])
    book.save(path)
    with pytest.raises(qc.InvalidValue, match=r"\['Sheet', 'rows'\].*--sheet"):
        read_table(path)
    for options in ({"sheet": "rows"}, {"sheet": 2, "decimal": ","}):
        table = read_table(path, **options)
        assert (table.points.tolist(), table.lines) == ([[1.234, 2], [3, 4]], (4, 6))
    for command in (["compare", "x0 > 1", "x1 > 1"], ["learn", "x0 >= 2", "--data"]):
        assert cli(*command, path, "--linf", "0.1", "--sheet", "rows").status == 0


def test_reading_text_does_not_wait_for_pandas(tmp_path):
    (path := tmp_path / "a.csv").write_text("Title\n" + GERMAN, encoding="utf-8")
    program = f"import sys, qcformal; qcformal.read_table({str(path)!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "pyarrow" in loaded and "pandas" not in loaded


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
        (np.array([[1j, 2]]), "'1j' is not a number"),
    ]:
        with pytest.raises(qc.InvalidValue, match=message):
            load(array, n=2)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_refused(tmp_path, encoding):
    (tmp_path / "rows.csv").write_bytes(CLEAN.encode(encoding))
    with pytest.raises(qc.InvalidValue, match="byte-order mark"):
        qc.read_table(tmp_path / "rows.csv")


def test_dashes_below_the_header_are_units_and_elsewhere_gaps(read):
    with pytest.raises(qc.InvalidValue, match=r"line 2: .* look like units"):
        read(HEAD + "-,-,-\n" + BODY, missing=range(3))
    assert np.isnan(read(CLEAN + "-,-,-\n", missing=range(3)).points[-1]).all()
