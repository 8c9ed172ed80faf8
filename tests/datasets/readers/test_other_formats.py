import json
import lzma
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers.files import get_contents, get_load_error, write_file
from helpers.reference_cases import SHARED, needs_shared
from openpyxl import Workbook
from scipy import io, sparse
from sklearn.datasets import load_svmlight_file

import svmbench as sb
from svmbench.numerics.arrays import as_dense

X, Y = [[1.5, 0], [0, -2], [3, 4]], ["p", "q", "p"]


def test_parquet(tmp_path):
    pd.DataFrame(X, columns=["a", "b"], index=[7, 3, 5]).assign(target=Y).to_parquet(tmp_path / "d[1].parquet")
    assert get_contents(sb.load(tmp_path / "d[1].parquet")) == (X, Y)


@pytest.mark.parametrize(("index_name", "options"), [("class", {}), ("outcome", {"label": "outcome"})])
def test_parquet_label_stored_as_index(index_name, options, tmp_path):
    pd.DataFrame(X, columns=["a", "b"], index=pd.Index(Y, name=index_name)).to_parquet(path := tmp_path / "d.parquet")
    data = sb.load(path, test=path, **options)
    assert get_contents(data) == get_contents(data.test) == (X, Y)


def write_workbook(path, **sheets):
    workbook = Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


SHEET = [["a", "b", "class"], *([*x, label] for x, label in zip(X, Y, strict=True))]


@pytest.mark.parametrize(
    "rows",
    [
        SHEET,
        [["Trial, May"], [], *SHEET, [], []],
        [[], *([None, *row] for row in SHEET)],
        [[str(cell) for cell in row] for row in SHEET],
    ],
    ids=["plain", "title", "offset", "numbers as text"],
)
def test_excel(rows, tmp_path):
    assert get_contents(sb.load(write_workbook(tmp_path / "d.xlsx", Empty=[], Trial=rows))) == (X, Y)


def test_excel_with_several_sheets_needs_sheet_name(tmp_path):
    path = write_workbook(tmp_path / "d.xlsx", Notes=[["see the next sheet"]], Trial=SHEET)
    assert "'Notes', 'Trial'" in get_load_error(path) and "did you mean 'Trial'" in get_load_error(path, sheet="Trail")
    assert get_contents(sb.load(f"{path}[sheet=Trial]")) == (X, Y)


@pytest.mark.parametrize(
    ("variables", "labels"),
    [
        ({"X": X, "y": [1, -1, 1]}, [1, -1, 1]),
        ({"X": sparse.csc_array(X), "Y": [[1], [-1], [1]]}, [1, -1, 1]),
        ({"X": X, "y": np.array(Y, dtype=object)}, Y),
        ({"X": X, "y": ["well", "ill", "well"]}, ["well", "ill", "well"]),
        ({"data": np.column_stack([X, [1, 2, 1]])}, [1, 2, 1]),
    ],
)
def test_matlab(variables, labels, tmp_path):
    io.savemat(tmp_path / "d.mat", variables)
    assert get_contents(sb.load(tmp_path / "d.mat", label=-1)) == (X, labels)


def test_matlab_hdf5_format_is_named(tmp_path):
    header = b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM"
    assert "-v7" in get_load_error(write_file(tmp_path, header + bytes(512), "d.mat"))


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "cp1252.csv", "utf16.csv", "trial.xlsx", "trial.mat", "octave_text.txt[label=-1]", "thousands_commas.csv",
        "label_nfd_once.csv", "accented_label.csv", "label_case_once.csv[similar_labels=merge]",
    ],
)  # fmt: skip
def test_saved_table_has_clean_optimum(name):
    data = sb.load(f"{SHARED}/faults/tables/{name}")
    assert data.X.shape == (16, 3)
    assert sb.analyze(sb.Problem(data.X, data.y)).objective == pytest.approx(5.3615425, abs=1e-7)


def test_npz_with_test_set(tmp_path):
    np.savez(tmp_path / "d.npz", X_train=X, y_train=Y, X_test=X[:1], y_test=Y[:1])
    data = sb.load(tmp_path / "d.npz")
    assert get_contents(data) == (X, Y) and get_contents(data.test) == (X[:1], Y[:1])


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"arr_0": X, "arr_1": Y}, "contains arr_0, arr_1"),
        ({"X": X, "y": Y[:2]}, "one label per row"),
        ({"X": X, "y": np.array(Y, dtype=object)}, "non-object arrays"),
        ({"X": [[1.0], [np.nan]], "y": [0, 1]}, "--missing"),
    ],
)
def test_invalid_npz_is_rejected(arrays, cause, tmp_path):
    np.savez(tmp_path / "d.npz", **arrays)
    assert cause in get_load_error(tmp_path / "d.npz")


@pytest.mark.parametrize("extension", ["arff", "mat", "npz", "parquet", "xlsx"])
@pytest.mark.parametrize("content", ["", "a,class\n" + "1,2\n" * 50])
def test_content_not_matching_extension_is_rejected(extension, content, tmp_path):
    assert extension in get_load_error(write_file(tmp_path, content, f"d.{extension}")).lower().partition(":")[2]


@needs_shared
@pytest.mark.parametrize(
    ("name", "shape"),
    [("zero_based", (4, 3)), ("qid", (2, 2)), ("comments", (2, 2)), ("float_labels", (2, 2)), ("bom", (2, 1))],
)
def test_valid_libsvm_sample_file(name, shape):
    assert sb.load(SHARED / "cases" / "files" / f"{name}.libsvm").X.shape == shape


@needs_shared
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("unsorted", "line 1 has index 1 after index 3"),
        ("multilabel", "line 1 has several labels"),
        ("missing_label", "line 2 has no label"),
        ("nan_value", "line 1 has NaN"),
        ("huge_index", "line 1 has the index 5000000000"),
    ],
)
def test_invalid_libsvm_sample_file(name, cause):
    assert cause in get_load_error(SHARED / "cases" / "files" / f"{name}.libsvm")


def read_manifest(directory):
    entries = json.loads((SHARED / directory / "manifest.json").read_text()) if SHARED else []
    return [pytest.param(entry, id=entry.get("file") or entry["name"]) for entry in entries]


def count_classes(data):
    return {str(label): count for label, count in Counter(data.y.tolist()).items()}


@pytest.mark.parametrize("entry", read_manifest("formats"))
def test_public_file_matches_manifest(entry):
    path, expected = SHARED / "formats" / entry["file"], entry["reading"]
    if not expected.get("valid", True) or "multilabel" in path.name:
        assert "line " in get_load_error(path)
        return
    encode = path.name == "vote.arff"
    options = {
        "label": expected.get("label_column_0_based"),
        "drop": expected.get("id_column_0_based"),
        "encode": encode,
    }
    data = sb.load(path, missing="mean", **options)
    if "kernel" in expected:
        assert data.precomputed and get_contents(data) == (expected["kernel"], expected["label_order"])
        return
    feature_count = 2 * expected["features"] if encode else expected["features"]  # each vote has two categories
    assert data.X.shape == (expected["rows"], feature_count) and count_classes(data) == expected["labels"]
    if "nonzeros" in expected:
        assert np.count_nonzero(get_contents(data)[0]) == expected["nonzeros"]
    if expected.get("missing_cells"):
        assert "--missing" in get_load_error(path, **options)
        assert len(sb.load(path, missing="drop", **options).y) == expected["rows"] - expected["rows_with_missing"]


@pytest.mark.parametrize("entry", read_manifest("data"))
def test_data_directory_matches_manifest(entry, monkeypatch):
    monkeypatch.setenv("SVMBENCH_DATA", str(SHARED / "data"))
    data = sb.load(entry["name"])
    feature_count = 779 if entry["name"] == "mnist5k" else entry["features"]  # its last five pixels are always 0
    assert data.X.shape == (entry["rows"], feature_count)
    if entry.get("task") == "regression":
        # The manifest has no class counts for a real-valued target, so compare with an independent reader.
        with lzma.open(SHARED / "data" / f"{entry['name']}.svm.xz") as stream:
            expected_X, expected_y = load_svmlight_file(stream)
        assert np.array_equal(as_dense(data.X), expected_X.toarray()) and np.array_equal(data.y, expected_y)
        # The manifest states that the target is standardized, and rounded to five significant digits.
        assert data.y.mean() == pytest.approx(0, abs=1e-4) and data.y.std() == pytest.approx(1, abs=1e-4)
    else:
        assert count_classes(data) == entry["class_counts"]
    assert (data.test is not None) == (SHARED / "data" / f"{entry['name']}.t.svm.xz").exists()
