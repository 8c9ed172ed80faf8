import bz2
import gzip
import lzma

import numpy as np
import pytest
from helpers.files import get_contents, get_load_error, write_file
from hypothesis import given
from hypothesis import strategies as st

import svmbench as sb
from svmbench.datasets.readers import text_io

CSV_TEXT = "a,b,class\n1.5,-2,yes\n0.25,1000,no\n3,4.125,yes\n-7,8,no\n"
CSV_BODY = CSV_TEXT.partition("\n")[2]
EXPECTED = [[1.5, -2], [0.25, 1000], [3, 4.125], [-7, 8]], ["yes", "no", "yes", "no"]

VARIANTS = {
    "commas": CSV_TEXT,
    "semicolons": CSV_TEXT.replace(",", ";"),
    "tabs": CSV_TEXT.replace(",", "\t"),
    "pipes": CSV_TEXT.replace(",", "|"),
    "spaces": CSV_TEXT.replace(",", " "),
    "aligned": CSV_TEXT.replace(",", "    ").replace("\n", " \n  "),
    "padded": CSV_TEXT.replace(",", " , "),
    "decimal commas": CSV_TEXT.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CSV_TEXT.replace("1.5", '"1,5"').replace("0.25", '"0,25"').replace("4.125", '"4,125"'),
    "byte-order mark": "\ufeff" + CSV_TEXT,
    "crlf": CSV_TEXT.replace("\n", "\r\n"),
    "cr": CSV_TEXT.replace("\n", "\r"),
    "mixed line endings": CSV_TEXT.replace("no\n", "no\r\n"),
    "no final newline": CSV_TEXT.strip(),
    "title": "Trial results\n\n" + CSV_TEXT,
    "title with separators": "Trial results,,\nRows:,4,\n,,\n" + CSV_TEXT,
    "blank first line": "\n" + CSV_TEXT,
    "group names": "size,size,outcome\n" + CSV_TEXT,
    "sep line": "sep=,\n" + CSV_TEXT,
    "empty rows": CSV_TEXT.replace("no\n", "no\n\n,,\n  \n"),
    "rows of separators": CSV_TEXT + ",,\n,,\n",
    "trailing commas": CSV_TEXT.replace("\n", ",\n"),
    "trailing comma in the header": CSV_TEXT.replace("class", "class,"),
    "trailing comma in one row": CSV_TEXT.replace("-2,yes", "-2,yes,"),
    "trailing commas in the rows": "a,b,class\n" + CSV_BODY.replace("\n", ",\n"),
    "all quoted": '"' + CSV_TEXT.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "exponents": CSV_TEXT.replace("1000", "1E+3"),
    "numeric column names": "400,410,class\n" + CSV_BODY,
    "R row names": "a,b,class\n" + "".join(f"r{i},{row}\n" for i, row in enumerate(CSV_BODY.split())),
    "pandas index": ",a,b,class\n" + "".join(f"{i},{row}\n" for i, row in enumerate(CSV_BODY.split())),
    "numpy.savetxt header": "# " + CSV_TEXT.replace(",", " "),
    "signs": "Trial\n\n" + CSV_TEXT.replace("1.5", "+1.5"),
    "utf-16": CSV_TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": ("Größe in µm\n" + CSV_TEXT).encode("cp1252"),
    "comments": "# made, by, hand\n" * 400 + CSV_TEXT.replace("no\n", 'no\n# a "note\n#another\n', 1) + "#\n",
    "spaces before quotes": '"' + CSV_TEXT.strip().replace(",", '", "').replace("\n", '"\n"') + '"\n',
    "thousands commas": CSV_TEXT.replace("1000", '"1,000.0"'),
    "thousands points": CSV_TEXT.replace(",", ";").replace(".", ",").replace("1000", "1.000,0"),
    "thousands spaces": CSV_TEXT.replace(",", ";").replace(".", ",").replace("1000", "1\u00a0000"),
    "gzip": gzip.compress(CSV_TEXT.encode()),
    "bzip2": bz2.compress(CSV_TEXT.encode()),
    "xz": lzma.compress(CSV_TEXT.encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_format_variants_parse_identically(variant, tmp_path):
    assert get_contents(sb.load(write_file(tmp_path, VARIANTS[variant]))) == EXPECTED


@pytest.mark.parametrize(
    "variant", [CSV_BODY, "\ufeff" + CSV_BODY, "Trial\n" + CSV_BODY, CSV_BODY.replace(",", ";").replace(".", ",")]
)
def test_headerless_table_keeps_all_rows(variant, tmp_path):
    path = write_file(tmp_path, variant)
    assert get_contents(sb.load(path, label=-1)) == EXPECTED
    assert "--label" in get_load_error(path) and "column 2 (2 values)" in get_load_error(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CSV_TEXT + "1,2,no,9\n" + CSV_BODY, "line 6 has 4 fields"),
        (CSV_TEXT + "1,2\n" + CSV_BODY, "line 6 has 2 fields"),
        (CSV_TEXT + CSV_BODY * 200 + "1,2,no,9\n", "line 806 has 4 fields"),
        (CSV_TEXT + CSV_BODY * 200 + "1,x7,no\n", "row 805, column 'b', contains 'x7'"),
        (CSV_TEXT + CSV_TEXT, "row 5, column 'a', contains 'a'"),
        (CSV_TEXT.replace("class\n", "class\ncm,kg,-\n"), "row 1, column 'a', contains 'cm'"),
        (CSV_TEXT.replace("1000", '"1,000"'), "both 1,000 and 1.5"),
        (CSV_TEXT.replace("1000", "inf"), "row 2, column 'b', is infinite"),
        (CSV_TEXT.replace("1000", "?"), "row 2, column 'b', is missing"),
        (CSV_TEXT.replace("1000,no", '1000,"no') + CSV_BODY, "line 3 opens a quote"),
        (VARIANTS["decimal commas"] + "1;2;no\n" * 400 + "1;1.234;no\n", "both 1,5 and 1.234"),
        ("a;y\n1.234;p\n567;q\n", "[decimal=point]"),
        ("a;y\n1,234;p\n5,678;q\n", "[decimal=comma]"),
        ("0,1,2\n0.5,2.5,1\n1.5,3.5,0\n", "[header=true]"),
        ("a,b,class\n", "no rows"),
        ("", "empty"),
        ("\n", "empty"),
        ("a\n1\n2\n", "at least one feature"),
        (bytes(range(256)) * 4, "not text"),
        ("# only a comment\n", "empty"),
        (CSV_TEXT + "#1.5,2,no\n" + CSV_BODY, "row 5, column 'a', contains '#1.5'"),
        (CSV_TEXT + CSV_BODY * 200 + '1,2,"no\n' + CSV_BODY, "line 806 opens a quote"),
        (gzip.compress((CSV_TEXT + "".join(f"{i},2,no\n" for i in range(9000))).encode())[:-900], "corrupt"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_invalid_or_ambiguous_table_error_message(text, cause, tmp_path):
    assert cause in get_load_error(write_file(tmp_path, text))


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress])
@pytest.mark.parametrize(("row", "cause"), [("1,2_1,no\n", "contains '2_1'"), ("1,2,no,NA\n", "line 806 has 4 fields")])
def test_invalid_row_is_rejected_with_any_compression(compress, row, cause, tmp_path):
    assert cause in get_load_error(write_file(tmp_path, compress((CSV_TEXT + CSV_BODY * 200 + row).encode())))


def test_gzip_checksum_is_verified(tmp_path):
    content = bytearray(gzip.compress((CSV_TEXT + CSV_BODY * 3000).encode(), compresslevel=0))
    content[content.rindex(b"4.125")] = ord("9")
    assert "CRC" in get_load_error(write_file(tmp_path, bytes(content)))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("label", ["né", "±1", "€"])
def test_late_non_ascii_label_is_decoded(encoding, label, tmp_path):
    text = CSV_TEXT + CSV_BODY * 6000 + f"1,2,{label}\n"
    assert sb.load(write_file(tmp_path, text.encode(encoding))).y[-1] == label


def test_invalid_utf8_after_encoding_sample_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(text_io, "ENCODING_SAMPLE_BYTES", 1000)
    assert "invalid UTF8" in get_load_error(
        write_file(tmp_path, f"{CSV_TEXT}{CSV_BODY * 200}1,2,né\n".encode("cp1252"))
    )


def test_octave_comments_are_not_a_header(tmp_path):
    text = "# Created by Octave 9.2.0\n# name: data\n# rows: 2\n# columns: 3\n 5.5 54 1\n 3.5 45 -1\n\n\n"
    assert get_contents(sb.load(write_file(tmp_path, text), label=-1)) == ([[5.5, 54], [3.5, 45]], [1, -1])


def test_quoted_line_break_stays_in_its_cell(tmp_path):
    text = 'note,a,class\n"two\nlines, ""quoted""",1,p\nnone,2,q\n'
    assert get_contents(sb.load(write_file(tmp_path, text), drop="note")) == ([[1], [2]], ["p", "q"])


def test_header_and_decimal_options_resolve_ambiguity(tmp_path):
    path = write_file(tmp_path, "a;y\n1,234;p\n5,678;q\n")
    assert get_contents(sb.load(f"{path}[decimal=comma]"))[0] == [[1.234], [5.678]]
    assert get_contents(sb.load(path, decimal="point"))[0] == [[1234], [5678]]
    path = write_file(tmp_path, "a;y\n1.234;p\n5.678;q\n")
    assert get_contents(sb.load(path, decimal="point"))[0] == [[1.234], [5.678]]
    path = write_file(tmp_path, "0,1,2\n0.5,2.5,1\n1.5,3.5,0\n")
    assert "both decimal=comma and 0.5" in get_load_error(path, header=True, decimal="comma")
    assert sb.load(path, label=2, header=True).y.tolist() == [1, 0]
    assert sb.load(path, label=2, header=False).y.tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    "name", ["d*.csv", "d?.csv", "d[1].csv", "d[a=1].csv", "it's\"; --.csv", "a=7/d.csv", "d\\*.csv"]
)
def test_paths_and_column_names_are_escaped(name, tmp_path):
    for glob_match in ("d1.csv", "d/1.csv"):
        write_file(tmp_path, "a,b,class\n0,0,no\n", glob_match)
    data = sb.load(str(write_file(tmp_path, CSV_TEXT.replace("a,b", "a'); DROP TABLE t; --,$path"), name)))
    assert get_contents(data) == EXPECTED and data.features == ("a'); DROP TABLE t; --", "$path")


@given(st.lists(st.floats(-1e99, 1e99), min_size=4, max_size=30), st.sampled_from(["", "Title\n\n"]))
def test_float_round_trip_is_exact(tmp_path_factory, values, title):
    text = title + "x,y\n" + "".join(f"{value!r},{i % 2}\n" for i, value in enumerate(values))
    assert np.array_equal(sb.load(write_file(tmp_path_factory.mktemp("bits"), text)).X[:, 0], values)


@given(st.lists(st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\r\n\n", "\n,,\n"]), min_size=5, max_size=5))
def test_mixed_line_endings_keep_all_rows(tmp_path_factory, line_endings):
    text = "".join(line + ending for line, ending in zip(CSV_TEXT.split(), line_endings, strict=True))
    assert get_contents(sb.load(write_file(tmp_path_factory.mktemp("line_endings"), text))) == EXPECTED


def test_size_limits(tmp_path):
    assert "limit of 200,000" in get_load_error(write_file(tmp_path, ("1," * 200_001 + "1\n") * 2))
    assert "50 MB per line" in get_load_error(write_file(tmp_path, gzip.compress(b"1," * 10**6) * 30))
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(17 * 10**9)
    assert "limit of 16 GB" in get_load_error(path)
