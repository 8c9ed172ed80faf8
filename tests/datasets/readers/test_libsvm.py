import bz2
import gzip
import lzma

import pytest
from helpers.files import get_contents, get_load_error, write_file

import svmbench as sb

LIBSVM_TEXT = "+1 1:1.5 3:0.5\n-1 2:-2\n-1\n"
EXPECTED = [[1.5, 0, 0.5], [0, -2, 0], [0, 0, 0]], [1, -1, -1]
KERNEL_TEXT = "1 0:1 1:4 2:6 3:1\n2 0:2 1:6 2:18 3:0\n2 0:3 1:1 2:0 3:1\n"


@pytest.mark.parametrize("name", ["data.svm", "data", "data.csv", "data.train.gz"])
@pytest.mark.parametrize(
    "content",
    [
        LIBSVM_TEXT,
        "\ufeff" + LIBSVM_TEXT,
        LIBSVM_TEXT.replace("\n", "\r"),
        LIBSVM_TEXT.replace("\n", " \r\n\r\n").replace(" ", "\t"),
        "# a, b: c\n" + LIBSVM_TEXT.replace("\n", " # é 9:9\n"),
        "1.0 qid:7 1:1.5 3:.5\n-1.0 qid:7 2:-2e0\n-1 qid:8",
        "1 0:1.5 2:0.5\n-1 1:-2\n-1\n",
        *(module.compress(LIBSVM_TEXT.encode()) for module in (gzip, bz2, lzma)),
    ],
    ids=range(10),
)
def test_format_variants_parse_identically(name, content, tmp_path):
    assert get_contents(sb.load(write_file(tmp_path, content, name))) == EXPECTED


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (" 1:2", "no label"),
        ("1,3 1:2", "several labels"),
        ("cat 1:2", "the label 'cat'"),
        ("nan 1:2", "the label 'nan'"),
        ("1 1:nan", "NaN at index 1"),
        ("1 1:0,5", "'0,5' at index 1"),
        ("1 1:2 3", "'3' where index:value"),
        ("1 -1:2", "'-1:2' where index:value"),
        ("1 3:1 2:1", "index 2 after index 3"),
        ("1 200000000:1", "the index 200000000, which exceeds the limit"),
        ("1 5000000000:1", "the index 5000000000, which exceeds the limit"),
    ],
)
def test_parse_error_names_line(line, cause, tmp_path):
    assert f"line 5 has {cause}" in get_load_error(
        write_file(tmp_path, f"# note\n{LIBSVM_TEXT}{line}\n{LIBSVM_TEXT}", "data")
    )


@pytest.mark.parametrize(
    ("test", "train_X", "test_X"),
    [
        ("1 1:7\n", [[1, 0], [0, 2]], [[7, 0]]),
        ("1 3:7\n", [[1, 0, 0], [0, 2, 0]], [[0, 0, 7]]),
        ("1 0:5 1:7\n", [[0, 1, 0], [0, 0, 2]], [[5, 7, 0]]),
    ],
)
def test_training_and_test_columns_are_aligned(test, train_X, test_X, tmp_path):
    first_path, second_path = write_file(tmp_path, "1 1:1\n-1 2:2\n", "a"), write_file(tmp_path, test + "-1\n", "b")
    test_X = [*test_X, [0] * len(test_X[0])]
    for data, expected in (
        (sb.load(first_path, test=second_path), [train_X, test_X]),
        (sb.load(second_path, test=first_path), [test_X, train_X]),
    ):
        assert [get_contents(data)[0], get_contents(data.test)[0]] == expected


@pytest.mark.parametrize("serial_number", ["1", "0"])
def test_precomputed_kernel_ordered_by_serial_number(serial_number, tmp_path):
    train = write_file(tmp_path, "".join(reversed(KERNEL_TEXT.splitlines(keepends=True))), "a")
    data = sb.load(train, test=write_file(tmp_path, f"1 0:{serial_number} 1:2 2:0 3:9\n", "b"))
    assert data.precomputed and get_contents(data) == ([[1, 0, 1], [0, 18, 6], [1, 6, 4]], [2, 2, 1])
    assert get_contents(data.test)[0] == [[9, 0, 2]]


def test_asymmetric_matrix_is_not_precomputed_kernel(tmp_path):
    data = sb.load(write_file(tmp_path, KERNEL_TEXT.replace("1:6", "1:5")))
    assert not data.precomputed and data.X.shape == (3, 4)
