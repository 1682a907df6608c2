import csv
import io
import sys
import warnings
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import gradiator as gr
from gradiator.data import limits
from gradiator.data.confined import read_confined
from gradiator.data.dataset import DataError
from gradiator.data.loading import dataset_of, read_bytes
from gradiator.data.sources import File
from gradiator.data.table_formats import read_excel, read_parquet

HEADER = ["size", "price", "town", "kind"]
ROWS = [
    [n + 0.5, None if n == 3 else 1000.25 + 17 * (n * 7 % 30), ["Zürich", "Genève", "Bern"][n % 3], "ab"[n > 14]]
    for n in range(30)
]


def written(rows=(HEADER, *ROWS), separator=",", cell=lambda each: each):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([map(cell, row) for row in rows])
    return text.getvalue()


def load(content, name="homes.csv", **options):
    return dataset_of(read_bytes(name, content.encode() if isinstance(content, str) else content), **options)


def numbers_as(form):
    return lambda cell: form(cell) if isinstance(cell, float) else cell


def with_cell(line, column, cell, rows=ROWS):
    rows = [list(row) for row in (HEADER, *rows)]
    rows[line - 1][HEADER.index(column)] = cell
    return written(rows)


def as_xlsx(*sheets):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return "<c/>" if value is None else f"<c><v>{value}</v></c>"

    def relations(kind, *targets):
        office = f"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"
        each = (f'<Relationship Id="a{n}" Type="{office}" Target="{target}"/>' for n, target in enumerate(targets))
        return f"<Relationships>{''.join(each)}</Relationships>"

    paths = [f"worksheets/{n}.xml" for n in range(len(sheets))]
    listed = "".join(f'<sheet name="Homes {n}" r:id="a{n}"/>' for n in range(len(sheets)))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("_rels/.rels", relations("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", relations("worksheet", *paths))
        book.writestr("xl/workbook.xml", f"<workbook><sheets>{listed}</sheets></workbook>")
        for path, rows in zip(paths, sheets, strict=True):
            cells = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(f"xl/{path}", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")
    return file.getvalue()


def as_parquet():
    parquet.write_table(pa.table(list(map(list, zip(*ROWS, strict=True))), names=HEADER), file := io.BytesIO())
    return file.getvalue()


SAVED = {
    "semicolons and decimal commas.csv": written(separator=";", cell=numbers_as(lambda n: str(n).replace(".", ","))),
    "quoted decimal commas.csv": written(cell=numbers_as(lambda n: str(n).replace(".", ","))),
    "thousands.csv": written(cell=numbers_as("{:,}".format)),
    "currency.csv": written(cell=numbers_as("${:,}".format)),
    "tabs.tsv": written(separator="\t"),
    "bom and crlf.csv": written().replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": written().encode("cp1252"),
    "utf-16.csv": written().encode("utf-16"),
    "decomposed accents.csv": written().replace("ü", "u\u0308", 2),
    "title.csv": "Homes sold, 2024\n\n" + written(),
    "padded title.csv": "Homes,,,\n,,,\n" + written(),
    "separator hint.csv": "sep=;\n" + written(separator=";"),
    "blank rows.csv": written().replace("a\n", "a\n\n,,,\n", 2) + "\n\n",
    "trailing separators.csv": written().replace("\n", ",\n"),
    "spaces.csv": written(cell=lambda cell: " " if cell is None else f" {cell}\xa0"),
    **{f"gap {n}.csv": with_cell(5, "price", gap) for n, gap in enumerate(["NA", "n/a", "#N/A", "null", "?", "-"])},
    "notes first.xlsx": as_xlsx([["About"], ["Prices in francs"]], [HEADER, *ROWS]),
    "excel.xlsx": as_xlsx([["Homes"], [], HEADER, *ROWS]),
    "arrow.parquet": as_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_clean_result_however_it_was_saved(name):
    clean, saved = load(written()), load(SAVED[name], name)
    assert saved.feature_names == ("size", "price", "town = Bern", "town = Genève", "town = Zürich")
    assert saved.class_names == ("a", "b")
    for key, array in clean.arrays().items():
        np.testing.assert_array_equal(saved.arrays()[key], array)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (written() + "1,2,Bern,a,extra\n", "line 32 has 5 cells"),
        ("Title\n\n" + written().replace(",Bern,a", ",a", 1), "line 6 has 3 cells"),
        (written().replace("Bern,b", 'Bern,"b', 1), "line 19: a quotation mark"),
        (with_cell(7, "price", "12o"), "line 7: '12o' in column 'price' differs in its unit"),
        (with_cell(7, "price", "unknown"), "line 7: 'unknown' in column 'price' is not a number"),
        (with_cell(7, "price", "inf"), "line 7: 'inf' in column 'price' is not a number"),
        (with_cell(7, "price", "1e99"), "line 7: '1e99' in column 'price' is too large"),
        (with_cell(7, "price", "3,5"), "line 7: '3,5' in column 'price' is not written with a decimal point"),
        (written() + written(), "line 32: 'size' in column 'size' is not a number"),
        (written() + "Total,,,\n", None),
        (written() + "Total,12,,a\n", "line 32 looks like a row of totals"),
        (written().replace(",kind", "", 1), "line 2 has 4 cells, but no line above"),
        ("x;y\n1,234;a\n2,500;b\n", "line 2: '1,234' in column 'x' could have a decimal mark or a thousands"),
        (written().replace("\n", ",\n") + "1,2,5,Bern,a,\n", "line 32 has 6 cells"),
        ("a,b,c\n" + "t,u,v,w\n" * 3, "line 2 has 4 cells, but no line above"),
        ("x,y\n", "at least one line of cells"),
        ("x\n1\n2\n", "has one column"),
        ("x,y\n1,a\n2,a\n", "fewer than two different values"),
        ("", "is empty"),
    ],
    ids=lambda each: str(each)[-25:],
)
def test_a_fault_is_named_by_its_line_and_value(content, message):
    if message is None:
        assert "Left out 1 of 31 rows, which have no 'kind': line 32." in load(content).notes
    else:
        with pytest.raises(DataError, match=message):
            load(content)


@pytest.mark.parametrize(("decimal", "mean"), [("comma", 2), ("point", 2000)])
def test_a_doubtful_mark_is_settled_by_the_option_or_by_another_column(decimal, mean):
    assert load("x;y\n1,500;a\n2,500;b\n", decimal=decimal, validation=0).features[0].mean == mean
    other = "0,5" if decimal == "comma" else "0.5"
    assert load(f"x;z;y\n1,500;{other};a\n2,500;1;b\n", validation=0).features[0].mean == mean


def test_only_training_rows_shape_the_preparation():
    data = load(written(), test=0.2)
    assert [data.size(split) for split in ("train", "validation", "test")] == [18, 6, 6]
    np.testing.assert_allclose(data.train["inputs"][:, :2].mean(0), 0, atol=1e-6)
    np.testing.assert_allclose(data.train["inputs"][:, 0].std(), 1, rtol=1e-6)
    size = data.features[0]
    line = round(float(data.validation["inputs"][0, 0] * size.deviation + size.mean - 0.5)) + 2
    assert load(with_cell(line, "size", 1e6), test=0.2).features == data.features
    unseen = load(with_cell(line, "town", "Oslo"), test=0.2)
    assert unseen.features == data.features
    assert any("('Oslo')" in note and f"line {line}" in note for note in unseen.notes)


def test_the_report_names_each_row_and_column_that_was_changed_or_left_out():
    rows = [[n + 1, f"Home no. {n}", f"2024-01-{n + 1:02}", *row] for n, row in enumerate(ROWS)]
    rows[8][-1], rows[9][-2] = "NA", "BERN."
    report = "\n".join(load("Homes\n" + written([["id", "name", "sold", *HEADER], *rows]), validation=0).notes)
    for part in (
        "Passed over line 1",
        "Left out 1 of 30 rows, which have no 'kind': line 11.",
        "Left out 'id'",
        "'BERN.', 'Bern' look alike",
        "Left out 'name'",
        "Left out 'sold': it holds dates",
        "Filled gaps in 'price' with the mean: line 6.",
    ):
        assert part in report


@pytest.mark.parametrize("date", ["{} Mar 2024", "{}-Mar-24", "{}. März 2024", "March {}, 2024 09:30"])
def test_dates_with_the_name_of_a_month_are_no_categories(date):
    rows = [[date.format(n % 5 + 1), *row] for n, row in enumerate(ROWS)]
    assert "Left out 'sold': it holds dates" in " ".join(load(written([["sold", *HEADER], *rows])).notes)


def test_the_task_follows_the_target_unless_it_is_given():
    grades = written([["x", "grade"], *([n, (1, 2, 10)[n % 3]] for n in range(30))])
    assert load(grades).class_names == ("1", "2", "10")
    assert load(grades, task="regression").classes == 0
    assert load(written(), target="Price").classes == 0
    chosen = load(grades, target="x", inputs=["grade"], categories=["grade"])
    assert chosen.feature_names == ("grade = 1", "grade = 10", "grade = 2")
    with pytest.raises(DataError, match=r"has no column 'cost'\. Its columns are 'size', 'price'"):
        load(written(), target="cost")


def test_years_can_name_columns_and_brackets_mean_minus():
    data = load("land,2019,2020\nx,(3),1.5\ny,1,2.5\n", validation=0)
    assert (data.target.column, data.features[1].column, data.features[1].mean) == ("2020", "2019", -1)


def test_a_table_without_names_keeps_its_first_row():
    data = load(written(ROWS), validation=0)
    assert (len(data), data.feature_names[:2]) == (30, ("column 1", "column 2"))


@pytest.mark.parametrize("limit", ["MOST_COLUMNS", "MOST_CELLS", "MOST_NUMBERS", "MOST_CLASSES"])
def test_a_table_over_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(DataError, match=r"and the limit is 2\."):
        load(written())


@pytest.mark.parametrize(
    ("limit", "read", "name"),
    [
        ("MOST_CELLS", read_parquet, "arrow.parquet"),
        ("MOST_UNPACKED_BYTES", read_parquet, "arrow.parquet"),
        ("MOST_UNPACKED_BYTES", read_excel, "excel.xlsx"),
    ],
)
def test_a_packed_table_over_a_limit_is_refused(monkeypatch, limit, read, name):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(DataError, match=r"and the limit is 2\."):
        read(File(name, SAVED[name]))


def test_a_small_file_of_repeated_cells_cannot_take_all_the_memory(monkeypatch):
    repeated = pa.DictionaryArray.from_arrays(np.zeros(200_000, "i4"), ["x" * 5000])
    parquet.write_table(pa.table({"a": repeated}), file := io.BytesIO(), store_schema=False)
    monkeypatch.setattr(limits, "MOST_READING_BYTES", 200_000_000)
    assert len(file.getvalue()) < 10_000
    with pytest.raises(DataError, match=r"Partly unpacked, a.parquet has .* bytes, and the limit is 200,000,000"):
        load(file.getvalue(), "a.parquet")


def test_a_reader_that_hangs_or_dies_is_named(monkeypatch):
    with pytest.raises(DataError, match=r"a.xlsx could not be read: its reader ended suddenly"):
        read_confined(sys.exit, File("a.xlsx", b""))
    monkeypatch.setattr(limits, "MOST_READING_SECONDS", 0)
    with pytest.raises(DataError, match="not read within 0 seconds"):
        load(SAVED["excel.xlsx"], "excel.xlsx")


@pytest.fixture
def homes(tmp_path):
    (path := tmp_path / "homes.csv").write_text(written(), encoding="utf-8")
    return path


def test_a_saved_run_prepares_new_rows_as_its_training_rows_were(homes, tmp_path):
    run = gr.Experiment.load("mnist-cnn", data=homes, target="kind", test=0.2).start("numpy")
    run.step(40)
    run.save(tmp_path / "a.gradiator")
    (new := tmp_path / "new.csv").write_text("Town;price;size\nBern;1017,5;2,5\nZürich;1200;28\n", encoding="utf-8")
    homes.unlink()
    loaded = gr.Run.load(tmp_path / "a.gradiator", "numpy")
    size, price, _ = run.data.features
    by_hand = [[(2.5 - size.mean) / size.deviation, (1017.5 - price.mean) / price.deviation, 1, 0, 0]]
    expected = run.predict(new)
    np.testing.assert_allclose(expected[:1], run.predict(np.float32(by_hand)), rtol=1e-5)
    cells = [[2.5, "1017.5", "Bern"], [28, 1200, "Zürich"]]
    for rows in (new, cells, [dict(zip(HEADER, row, strict=False)) for row in cells]):
        np.testing.assert_array_equal(loaded.predict(rows), expected)
    assert loaded.data.decode(expected).tolist() == ["a", "b"]
    assert loaded.evaluate("test") == run.evaluate("test") != run.evaluate()
    assert loaded.data.notes == run.data.notes
    assert loaded.experiment.start("numpy").data is loaded.data
    with pytest.warns(UserWarning, match="'Oslo'"):
        loaded.predict([[1, 2, "Oslo"]])
    with pytest.raises(DataError, match="Row 1 lacks 'price'"):
        loaded.predict([{"size": 1, "town": "Bern"}])
    loaded.experiment.data.validation = 0.3
    assert "needs the data file itself" in loaded.experiment.problem()


def test_regression_outputs_map_back_to_the_units_of_the_target(tmp_path):
    (path := tmp_path / "line.csv").write_text(written([["x", "cost"], *([n, 5000 + 30 * n] for n in range(100))]))
    run = gr.Experiment.load("penguins", data=path).start("numpy")
    run.step(400)
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(run.data.decode(run.predict([[20], [80]])), [5600, 7400], atol=40)
