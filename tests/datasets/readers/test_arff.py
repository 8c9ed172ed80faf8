import numpy as np
import pytest
from helpers.files import get_contents, get_load_error, write_file
from scipy import sparse

import svmbench as sb

X, Y = [[1.5, 0], [0, -2], [3, 4]], ["p", "q", "p"]
HEADER = "% a note\n@RELATION r\n@attribute 'a b' numeric\n@attribute c REAL\n@attribute Class {p, q}\n@data\n"
ROWS = "1.5,0,p\n0,-2,'q'\n3,4,p\n"

VARIANTS = {
    "dense": HEADER + ROWS,
    "sparse": HEADER + "{0 1.5}\n{1 -2, 2 q}\n{0 3, 1 4}\n",
    "dense and sparse rows": HEADER + "1.5,0,p\n{1 -2, 2 q}\n3,4,p\n",
    "integer with fractions": HEADER.replace("numeric", "integer") + ROWS,
    "range after the type": HEADER.replace("REAL", "integer [0,9]") + ROWS,
    "trailing comments": HEADER.replace("q}", "q} %{x, y}") + ROWS.replace("\n", " % it's a row\n"),
    "tabs": (HEADER + ROWS).replace("@attribute ", "@attribute\t").replace(",", "\t"),
    "no space before the levels": HEADER.replace("Class ", "Class") + ROWS,
    "latin-1 comment": ("% Müller\n" + HEADER + ROWS).encode("latin-1"),
    "weights of 1": HEADER + ROWS.replace("\n", ",{1}\n"),
}


def write_arff(directory, content):
    return write_file(directory, content, "data.ARFF")


@pytest.mark.parametrize("variant", VARIANTS)
def test_format_variants_parse_identically(variant, tmp_path):
    assert get_contents(sb.load(write_arff(tmp_path, VARIANTS[variant]))) == (X, Y)


def test_numeric_levels_are_categorical(tmp_path):
    path = write_arff(tmp_path, HEADER.replace("REAL", "{1,2,3}") + "5,1,p\n6,3,q\n")
    assert "--encode" in get_load_error(path)
    assert get_contents(sb.load(path, encode=True))[0] == [[5, 1, 0], [6, 0, 1]]


def test_date_is_milliseconds_since_1970(tmp_path):
    text = HEADER.replace("REAL", "date \"yyyy-MM-dd 'at' HH:mm\"") + "1,'1970-01-02 at 00:01',p\n2,?,q\n"
    assert sb.load(write_arff(tmp_path, text), missing="drop").X.tolist() == [[1, 86_460_000]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "5%,1,p\n", "line 7 cannot be read as ARFF: expected 3 values"),
        (HEADER + ROWS + "2_1,1,p\n", "'2_1' is not a number of the attribute 'a b'"),
        (HEADER + "1,2,r\n", "'r' is not a declared value"),
        (HEADER + "{1 2, 0 1}\n", "ascending"),
        (HEADER + "{3 1}\n", "below 3"),
        (HEADER + "{0 1, 1\n", "{index value"),
        (HEADER + "1,2,p,{5}\n", "weight 5"),
        (HEADER.replace("REAL", "relational") + ROWS, "line 4"),
        (HEADER, "no rows"),
    ],
    ids=lambda value: value[-16:],
)
def test_invalid_file_error_message(text, cause, tmp_path):
    assert cause in get_load_error(write_arff(tmp_path, text))


def write_wide_sparse_file(directory, row_count, feature_count, last_row=""):
    attributes = [f"@attribute a{j} {'numeric' if j % 2 else '{0,1}'}\n" for j in range(feature_count)]
    rows = [f"{{{i} 1,{feature_count} {'np'[i % 2]}}}\n" for i in range(row_count)]
    return write_arff(
        directory, "".join(["@relation r\n", *attributes, "@attribute class {n,p}\n@data\n", *rows, last_row])
    )


def test_sparse_file_stays_sparse(tmp_path):
    data = sb.load(write_wide_sparse_file(tmp_path, 500, 1000))
    assert sparse.issparse(data.X) and np.array_equal(data.X.toarray(), np.eye(500, 1000))
    assert data.y.tolist() == ["n", "p"] * 250


def test_missing_value_in_sparse_file(tmp_path):
    path = write_wide_sparse_file(tmp_path, 8, 20, last_row="{1 ?}\n")
    assert "row 9, column 'a1', is missing" in get_load_error(path)
    assert sb.load(path, missing="drop").X.shape == (8, 20)
    X = sb.load(path, missing="mean").X
    assert sparse.issparse(X) and X[8, 1] == 1 / 8
