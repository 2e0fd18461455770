import bz2
import csv
import gzip
import io
import lzma
import math
import tracemalloc
import zipfile
from compression import zstd

import numpy as np
import pytest

from fasthc.cli import tables
from fasthc.cli.output import write_csv
from fasthc.cli.tables import open_table

GENES = ["NA", "007", "SEPT2", "007", "TP53", "NA"]
P = [0.5, 0.0125, 3e-09, 1.0, 0.25, 0.875]
ROWS = [
    ["gene", "position", "p"],
    *([g, str(1000 + i), str(p)] for i, (g, p) in enumerate(zip(GENES, P, strict=True))),
]


def joined(separator=",", cell="{}", rows=ROWS):
    return "".join(separator.join(map(cell.format, row)) + "\n" for row in rows)


def inserted(line, text=None):
    lines = (text or joined()).splitlines(keepends=True)
    return "".join([*lines[:4], line, *lines[4:]])


CLEAN = joined()
FORMS = {
    "clean": CLEAN,
    "tabs": joined("\t"),
    "bars": joined("|"),
    "aligned": joined(" ", "{:>12}").replace("\n", " \n"),
    "spaces": joined(" "),
    "decimal commas": joined(";").replace(".", ","),
    "quoted decimal commas": joined(",", '"{}"').replace(".", ","),
    "quoted": joined(",", '"{}"'),
    "padded": joined(", ", "{} "),
    "padded quotes": joined(", ", '"{}"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "capitals": CLEAN.replace("gene,position,p", "Gene,POSITION,P"),
    "comments": "# made on 2020-01-02, by 3 people\n##x=1\n" + inserted("# a remark\n"),
    "a row commented out": inserted("# checked,5\n"),
    "hashed header": "##fileformat\n#" + joined("\t"),
    "title": "Results of 2020\n\n" + CLEAN,
    "title with numbers": "Year,2020,\nlevel,1,0.05\n" + CLEAN,
    "spreadsheet title": "Results,,\n,,\n" + CLEAN + ",,\n,,\n",
    "separator line": "sep=;\n" + joined(";"),
    "blank rows": "\n" + inserted("\n  \n,,\n") + "\n\n",
    "a no-break space alone": inserted("\xa0\n"),
    "a quotation in a comment": inserted('# checked, "twice"\n# and, "again"\n'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the data": "gene,position,p\n" + joined(rows=ROWS[1:]).replace("\n", ",\n"),
    "repeated header": inserted("gene,position,p\n"),
    "repeated hashed header": "#" + inserted("#gene,position,p\n"),
    "repeated byte-order mark": "\ufeff" + inserted("\ufeffgene,position,p\n"),
    "R's row names": "gene position p\n"
    + joined(" ", rows=[[f'"{i}"', *r] for i, r in enumerate(ROWS[1:])]),
    "line break in a cell": CLEAN.replace("1002", '"10\n02"'),
    "separator in a cell": CLEAN.replace("1002", '"1,002"'),
    "inches in two rows": CLEAN.replace("1002", '3"').replace("1003", '4"'),
    "a quoted comment": inserted('"# checked, twice"\n'),
    "padding within quotes": joined(",", '" {} "'),
    "indented": joined(",", "{}").replace("\n", "\n\t"),
    "typographic minus": CLEAN.replace("e-", "e−"),
}


@pytest.fixture(params=[2**22, 20], ids=["one batch", "tiny batches"])
def save(request, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH", request.param)
    monkeypatch.setattr(tables, "SAMPLE_BYTES", min(request.param, tables.SAMPLE_BYTES))

    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def read(path, number="p", text=None):
    table = open_table(path, ["p"])
    values, labels = table.read([table.find(number)], [table.find(text)] if text else [], small=True)
    return table, values[:, 0].tolist(), labels[0].tolist() if text else None


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(save, form):
    assert read(save(FORMS[form]), "p", "gene")[1:] == (P, GENES)


@pytest.mark.parametrize(
    ("header", "row", "column"),
    [
        (",0", "g,{}", "0"),
        ("0,2,5,9,0", "0.5,{},0.5,0.5,1", "2"),
        (",0,1", "7,2,{}", "1"),
        ("0,1,2,3", "1,{},1,1", "1"),
        ("id,1,2,3,4", "g,{},1,1,1", "1"),
    ],
)
def test_numbered_columns_are_a_header(save, header, row, column):
    assert read(save("\n".join([header, *map(row.format, P)])), column)[1] == P


@pytest.mark.parametrize(
    ("first", "row"), [("0", "{}"), ("gene,0", "g,{}"), ("0,1", "{0},{0}"), (",1", "g,{}")]
)
def test_a_few_numbered_columns_may_be_data(save, first, row):
    rest = "\n".join(map(row.format, P))
    with pytest.raises(ValueError, match=r"table.csv, row 1 has [01].*pandas' default header"):
        read(save(f"{first}\n{rest}"), "1")
    assert len(read(save(f"{first}.0\n{rest}"), str(1 + first.count(",")))[1]) == 7


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_are_cut_as_the_csv_module_splits_them(save, separator, end):
    cells = ["1", "é" * 9, "x" * 70, '3"', f'"a{separator}\n""{"b" * 70}"', '"a"b"', ' " c"', "a!\a!"]
    rng, gap = np.random.default_rng(0), "  " if separator == " " else separator
    rows = [["a", "p", "b"], *([rng.choice(cells), str(i), rng.choice(cells)] for i in range(2000))]
    text = "".join(gap.join(row) + end for row in rows)
    _, *lines = csv.reader(io.StringIO(text, ""), delimiter=separator, skipinitialspace=True)
    values, labels = open_table(save(text), ["p"]).read([1], [2, 0])
    assert values[:, 0].tolist() == list(range(2000))
    assert [*map(list, labels)] == [[row[i].strip() for row in lines] for i in (2, 0)]


def test_distinct_cells_keep_their_text_and_their_order(save):
    names = ["01", "1", "1.0", "NA", "", "a,\nb", "1", "é", "NA"]
    path = save("gene,p\n" + "".join(f'"{name}",0.5\n' for name in names))
    (labels,) = open_table(path, ["p"]).read([1], [0])[1]
    assert labels.tolist() == names and labels.categories.tolist() == list(dict.fromkeys(names))


@pytest.mark.parametrize("form", ["{!r}", "{:.18e}", "{:.5G}", "{:+.25f}", "{:.0f}.", '"{:.12g}"'])
def test_numbers_are_rounded_as_python_rounds_them(tmp_path, form):
    rng = np.random.default_rng(0)
    x = (
        rng.normal(size=20_000)
        * 10.0 ** np.r_[rng.integers(-305, 305, 10_000), rng.integers(-6, 22, 10_000)]
    )
    x = x[np.abs(x) > 1e-6] if "f" in form else x
    cells = [
        *map(form.format, x.tolist()),
        "9007199254740993",
        "1e23",
        "1.7976931348623157e308",
        "2e308",
    ]
    cells += [
        "2.2250738585072014e-308",
        "5e-324",
        "-1e-400",
        "0e999",
        "1e" + "9" * 30,
        ".5",
        "-Infinity",
        "-Inf",
        "inf",
    ]
    (tmp_path / "z.csv").write_text("\n".join(["z", *cells]))
    values, _ = open_table(tmp_path / "z.csv", ["z"]).read([0])
    assert values[:, 0].tolist() == [float(cell.strip('"')) for cell in cells]


@pytest.mark.parametrize(
    "cell", ["-", "+.", "e5", "1e", "1e+", "1.2.3", "1 2", "1e2.5", "--1", "0x1", "NAs", "einf"]
)
def test_half_a_number_is_none(save, cell):
    with pytest.raises(ValueError, match=r"row 5, column 'p': .* is not a number"):
        read(save(inserted(f"x,1,{cell}\n")))


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("column", [0, 1, 3])
@pytest.mark.parametrize(
    "marks", [('"', '"'), ('"', '"a"'), ('"a', '3"'), ('"a', '"b"'), ('"', '"b,\t c"')]
)
@pytest.mark.parametrize("second", [3, 6])
def test_stray_quotes_join_no_rows(save, separator, column, marks, second):
    rows = [[*row, "note"] for row in ROWS]
    rows[2][column], rows[second][column] = marks
    with pytest.raises(ValueError, match="row 3: a lone quotation mark"):
        read(save(joined(separator, rows=rows)))


def test_rows_that_stray_quotes_join_do_not_pass_for_one_with_a_row_name(save):
    with pytest.raises(ValueError, match="row 2"):
        read(save('gene,note,p\na,",0.6\nb,x,0.1\n",7,0.3\n'), "3")


@pytest.mark.parametrize("second", ['"', "x"])
def test_a_stray_quote_makes_no_row_a_title(save, second):
    with pytest.raises(ValueError, match="row 1: a lone quotation mark"):
        read(save(f'a,",NA\nb,{second},NA\nc,d,0.5\ne,f,0.25\n'), "3")


@pytest.mark.parametrize(
    "note", ["\n", "a,b,c,d\ne,f,g,h", "\na, b, c, d", ",\n,", "\na,b,c,", "a\nx,1,no,b\n"]
)
def test_a_quoted_line_break_is_no_stray_quote(save, note):
    rows = [[*row, f'"{note}"' if i else "note"] for i, row in enumerate(ROWS)]
    assert read(save(joined(rows=rows)), "p", "gene")[1:] == (P, GENES)


@pytest.mark.parametrize("odd", ["\n", ",,\n", '"","",""\n', "# a,b\n", "gene,note,p\n", "\r"])
def test_oddities_far_down_a_file_move_no_value_and_no_row_number(save, monkeypatch, odd):
    monkeypatch.setattr(tables, "BATCH", max(tables.BATCH, 500))
    notes = {230: '"two\nlines"', 340: '"a,b"', 380: '3" long'}
    p = [f"{i}e-3" for i in range(400)]
    p[350], p[360] = "1e-400", "NA"
    lines = [f"g{i},{notes.get(i, 'x')},{p[i]}\n{odd * (i % 100 == 20)}" for i in range(400)]
    table, values, labels = read(save("gene,note,p\n" + "".join(lines)), "p", "gene")
    assert values.pop(350) == pytest.approx(-400 * math.log(10)) and p.pop(350)
    np.testing.assert_equal(values, [float(cell.replace("NA", "nan")) for cell in p])
    assert labels == [f"g{i}" for i in range(400)] and np.flatnonzero(table.logged).tolist() == [350]
    assert table.row_number(399) == 405 and table.comments == 4 * odd.startswith("#")
    with pytest.raises(ValueError, match="row 406: 2 cells"):
        read(save("gene,note,p\n" + "".join(lines) + '"a,b",0.5\nz,x,0.5\n'))


@pytest.mark.parametrize("size", [1, 37, 500])
def test_a_batch_may_end_within_a_quoted_cell(save, monkeypatch, size):
    monkeypatch.setattr(tables, "BATCH", size)
    notes = ["x"] * 220 + ['3" long', '"a\nb,c,0.5\n"', '"\n\n""d"""'] * 20
    text = "gene,note,p\n" + "".join(f"g{i},{note},{i}e-3\n" for i, note in enumerate(notes))
    table, values, labels = read(save(text), "p", "gene")
    assert values == pytest.approx([i / 1000 for i in range(280)], rel=1e-15)
    assert labels == [f"g{i}" for i in range(280)] and table.row_number(279) == 281


def test_an_open_quote_stops_the_reading_soon(save, monkeypatch):
    monkeypatch.setattr(tables, "BATCH", 1000)
    monkeypatch.setattr(tables, "LONGEST_QUOTE", 2000)
    with pytest.raises(ValueError, match="row 302: a quotation mark is not closed"):
        read(save("a,p\n" + "x,0.5\n" * 300 + '"' + "x,0.5\n" * 50_000 + "\0"))


def test_line_breaks_in_the_header_and_in_every_row(tmp_path):
    rows = [["gene", '"a\r\nnote"', '"p\nvalue"'], *([g, f'"{n}\n\nb"', p] for g, n, p in ROWS[1:])]
    (tmp_path / "a.csv").write_bytes(joined(rows=rows).encode())
    table, values, labels = read(tmp_path / "a.csv", "p_value", "gene")
    assert (values, labels, table.row_number(5)) == (P, GENES, 7)


def test_a_repeated_header_hides_no_rows_above_it(save):
    path = save("chr,p\nX,0.5\nY,1\nchr,p\n1,0.125\n2,1\n3,0.75\n")
    assert read(path, "p", "chr")[1:] == ([0.5, 1, 0.125, 1, 0.75], list("XY123"))


@pytest.mark.parametrize("header", ["", "chr,score\n", "level,0.05\nchr,score\n"])
def test_first_rows_with_text_among_numbers_are_no_header(save, header):
    path = save(header + "X,0.5\nY,1e-3\n1,0.125\n2,1\n3,0.75\n")
    assert read(path, "2", "1")[1:] == ([0.5, 0.001, 0.125, 1, 0.75], list("XY123"))


def test_names_that_look_alike_are_one_and_keep_their_first_spelling(save):
    names = ["Mu\u0308ller 7", "Müller\xa07", " Müller 7 ", "müller 7"]
    path = save(joined(rows=[["gene", "p"], *([name, "0.5"] for name in names)]))
    assert read(path, "p", "gene")[2] == [names[0]] * 3 + [names[3]]


def test_a_last_name_that_only_starts_like_a_total(save):
    assert len(read(save(CLEAN + "Mean arterial pressure,1,0.5\n"))[1]) == 7


@pytest.mark.parametrize(
    ("suffix", "module"), [("gz", gzip), ("bgz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_compressed(save, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert read(save(packed, f"table.csv.{suffix}"))[1] == P
    with pytest.raises(ValueError, match=r"cut\.csv"):
        read(save(packed[:-12], f"cut.csv.{suffix}"))


def test_a_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("table.csv", CLEAN)
        archive.writestr("__MACOSX/._table.csv", b"\0")
    assert read(tmp_path / "a.zip")[1] == P
    locked = bytearray((tmp_path / "a.zip").read_bytes())
    locked[locked.index(b"PK\1\2") + 8] |= 1
    (tmp_path / "locked.zip").write_bytes(locked)
    with pytest.raises(ValueError, match=r"locked\.zip: .*password"):
        read(tmp_path / "locked.zip")
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(ValueError, match="holds 2 files"):
        read(tmp_path / "a.zip")


@pytest.mark.parametrize("form", FORMS)
def test_no_form_is_read_cell_by_cell(save, monkeypatch, form):
    monkeypatch.delattr("fasthc.cli.rows.plain_number")
    assert read(save(FORMS[form]))[1] == P


def test_rare_spellings_are_read_too(save):
    path = save('a;p\nx;0,5\ny;0.25\nz;" 0,5"\nw;0.1250\xa0\nv;\uff11\nu;0,75\n')
    assert read(path)[1] == [0.5, 0.25, 0.5, 0.125, 1, 0.75]


@pytest.mark.parametrize(
    ("cell", "log10"),
    [
        ("0." + "0" * 400 + "25", math.log10(2.5) - 401),
        ("25" + "0" * 30 + "E-440", math.log10(2.5) - 409),
        ('"+2,5e−400"', math.log10(2.5) - 400),
        ("1e-400\xa0", -400),
        ("1e-99999999999", -99999999999),
    ],
)
def test_spellings_of_a_number_below_a_double(save, cell, log10):
    table, values, _ = read(save(f"a;p\nx;0,5\ny;{cell}\nz;-0,0e-500\n"))
    assert values == pytest.approx([0.5, log10 * math.log(10), 0], rel=1e-15, abs=0)
    assert table.logged.tolist() == [False, True, False]


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read("-")[1] == P


@pytest.mark.parametrize(
    "text", ["0.5\n0.25\n", "0,5\n0,25\n", "# p\n0.5\n    \n0.25", "A title\n\n0.5\n0.25\n"]
)
def test_a_bare_column_keeps_its_first_value(save, text):
    assert read(save(text), "1")[1] == [0.5, 0.25]


def test_two_whole_numbers_are_no_decimal_comma_under_two_names(save):
    assert read(save("id,p\n1,0\n2,1\n3,NA\n"), "id")[1] == [1, 2, 3]
    assert read(save("p\n0,5\n1,0\nNA\n"))[1][:2] == [0.5, 1]


def test_arrays(tmp_path):
    records = np.array(list(zip(GENES, P, strict=True)), [("gene", "U8"), ("p", float)])
    for array, column in (np.array(P), "1"), (np.c_[range(6), P], "2"), (records, "p"):
        np.save(tmp_path / "a.npy", array)
        assert read(tmp_path / "a.npy", column)[1] == P
    assert read(tmp_path / "a.npy", "p", "gene")[2] == GENES
    for names, expected in ([b" a", b"b", b"a"], ["a", "b", "a"]), ([2, np.nan, 2], ["2.0", "", "2.0"]):
        np.save(tmp_path / "a.npy", np.rec.fromarrays([names, P[:3]], names="gene,p"))
        assert read(tmp_path / "a.npy", "p", "gene")[2] == expected
    np.save(tmp_path / "b.npy", np.array([1j]))
    with pytest.raises(ValueError, match="complex128"):
        read(tmp_path / "b.npy", "1")


def test_missing_cells_are_not_blank_rows(save):
    values = read(save("a,p\nx,NA\ny,.\n,\nz,\n\nw,0.5\nv,#N/A\n"))[1]
    np.testing.assert_equal(values, [np.nan, np.nan, np.nan, 0.5, np.nan])
    np.testing.assert_equal(read(save('p\r\n""\r\n\r\n0.5\r\n'))[1], [np.nan, 0.5])


def test_small_numbers_keep_their_value(save):
    tiny = "0." + "0" * 20 + "123456789"
    table, values, _ = read(
        save(f"a,p\nx,0.5\n\ny,1e-400\nz,0\n# no\nw,2.5E-320\nv,{tiny}\nu,-1e-400\n")
    )
    logs = {1: -400 * math.log(10), 3: math.log(2.5) - 320 * math.log(10)}
    assert {i: values[i] for i in np.flatnonzero(table.logged)} == pytest.approx(logs, rel=1e-15)
    assert (
        values[2] == 0 and values[4] == pytest.approx(1.23456789e-21, rel=1e-14, abs=0) and values[5] < 0
    )
    assert [table.row_number(row) for row in range(6)] == [2, 4, 5, 7, 8, 9]


def test_a_hash_after_an_empty_cell_starts_no_comment(save):
    assert read(save("a\tb\tp\nx\ty\t0.5\n\t#y\t0.25\n\t#y\t0.75\xa0\n"))[1] == [0.5, 0.25, 0.75]


def test_a_hash_starts_a_comment_unless_it_starts_a_wanted_name(save):
    path = save(inserted("#1,5,0.75\n"))
    table, values, _ = read(path)
    assert (values, table.comments) == (P, 1)
    assert read(path, "p", "gene")[2][3] == "#1"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (inserted("x,1,<0.001\n"), r"row 5, column 'p': '<0.001' is not a number; a bound"),
        ("Title\n\n" + inserted("\nx,1,5%\n"), r"row 8, column 'p': '5%'"),
        ("p\n0.5\n#DIV/0!\n0.25\n", "row 3, column 'p': '#DIV/0!'"),
        ("a,p\nx,0.5\ny,5%\n\tz,0.25\n", "row 3, column 'p': '5%'"),
        (inserted("x,0.5\n"), "row 5: 2 cells for 3 columns"),
        (inserted("x,y,1,0.5\nx,0.5\n"), "row 5: 4 cells for 3 columns"),
        (inserted("x   0.5\n", joined("  ")), "row 5: 2 cells for 3 columns"),
        (inserted('"x,1,0.5\n'), "row 5"),
        ('p,note\n0.5,a\n0.25,"b\n0.125,c\n', "row 3: a quotation mark is not closed"),
        ('a,p\nx,0.5\n#\n# no, "see\ny,0.25\n"z",0.125\n', "row 4: a quotation mark in this comment"),
        ("a,p\n" + "x,0.5\n" * 300 + "x,True\n" * 9, "row 302, column 'p': 'True'"),
        (inserted('x,1,"1,234"\n'), "row 5.*fraction or thousands"),
        (inserted('x,1,"1,000"\n'), "row 5.*fraction or thousands"),
        ("gene,p\na,0,5\nb,0,25\n", "row 2: 3 cells for 2 columns"),
        (CLEAN + "Total,,0.9\n\n", "row 8 sums up the others"),
        (CLEAN + ",sum:,0.9\n# end\n", "row 8 sums up the others"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "NUL"),
        (CLEAN.replace("TP53", "a\x1fb"), "control character"),
        (CLEAN.replace("TP53", "é").encode("cp1252"), "not UTF-8"),
        ("", "no numbers"),
        ("gene,p\n", "no numbers"),
        ("p,P-,p\n0.1,0.2,0.3\n", "columns 1 and 3"),
        ("a,b\n0.1,0.2\n", "no column 'p'; its columns are 'a', 'b'"),
    ],
)
def test_a_fault_is_named(save, content, message):
    with pytest.raises(ValueError, match=message):
        read(save(content))


def test_a_wide_table_with_numbers_for_names(save):
    X = np.random.default_rng(0).integers(-999, 999, (3, 300)) / 8
    rows = [["class", *range(300)], *([label, *row] for label, row in zip("aba", X, strict=True))]
    table = open_table(save(joined(rows=[*rows[:3], rows[0], rows[3]])), ["class"])
    values, (labels,) = table.read(range(1, 301), [0])
    assert (values == X).all() and labels.tolist() == list("aba") and len(labels.categories) == 2


def test_memory_does_not_grow_with_unused_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH", 2**16)
    (tmp_path / "wide.csv").write_text("note,p\n" + f"{'x' * 2000},0.5\n" * 10_000)
    tracemalloc.start()
    values = read(tmp_path / "wide.csv")[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(values) == 10_000 and peak < 4e6


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.TSV", "\t")])
def test_written_text_is_no_formula(tmp_path, name, separator):
    write_csv(tmp_path / name, {"set": ["=1+1", "-x", "@a", "NA", "007", "a,b"], "z": [-1.5] * 6})
    rows = list(csv.reader((tmp_path / name).read_text().splitlines(), delimiter=separator))
    assert [row[0] for row in rows] == ["set", "'=1+1", "'-x", "'@a", "NA", "007", "a,b"]
    assert rows[1][1] == "-1.5"


def test_subnormal_scores_read_back_exactly(save):
    values = np.random.default_rng(0).random(200) * -2e-308
    table = tables.open_table(save("z\n" + "".join(f"{value!r}\n" for value in values.tolist())))
    assert table.read([0])[0].ravel().tolist() == values.tolist()


def test_a_lack_of_memory_is_not_blamed_on_the_file(monkeypatch):
    def opened(path):
        raise MemoryError

    monkeypatch.setattr(tables, "opened", opened)
    with pytest.raises(MemoryError):
        open_table("table.csv")
