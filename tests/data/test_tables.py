import numpy as np
import pandas as pd
import pytest
from helpers.files import get_contents, get_load_error

import svmbench as sb


def make_frame(**columns):
    return pd.DataFrame({"a": [1.0, 2, 3, 6], "Class": list("pqpq")} | columns)


@pytest.mark.parametrize("label", [None, "Class", "class", 1, "1", -1])
def test_label_selected_by_name_or_index(label):
    assert get_contents(sb.load(make_frame(), label=label)) == ([[1], [2], [3], [6]], list("pqpq"))


@pytest.mark.parametrize(
    ("frame", "candidate"),
    [
        (make_frame(y=[0, 1, 1, 0]), "'Class' (2 values), 'y' (2 values)"),
        (make_frame().rename(columns={"Class": "kind"}), "'kind' (2 values)"),
        (pd.DataFrame({"x": [1, 2, 3, 4], "y": [5, 3, 8, 9], "colour": list("rgrg")}), "'colour' (2 values)"),
        (pd.DataFrame({"kind": [0, 1, 0], "y": [0.5, 0.7, 0.9]}), "'kind' (2 values)"),
    ],
)
def test_ambiguous_label_lists_candidates(frame, candidate):
    assert "--label" in get_load_error(frame) and candidate in get_load_error(frame)


def test_unknown_or_duplicate_column_is_rejected():
    assert "did you mean 'Class'" in get_load_error(make_frame(), label="Clas")
    assert "from 0 to 1" in get_load_error(make_frame(), drop=2)
    assert "columns 0, 1 are all named" in get_load_error(make_frame().set_axis(["y", "y"], axis=1), label="y")


def test_id_column_dropped_with_note():
    data = sb.load(make_frame(ID=[11, 12, 13, 14], code=[5, 6, 7, 8]), drop="code")
    assert data.features == ("a",) and "left out 'ID', 'code'" in data.describe()
    assert sb.load(make_frame(Id=[0.1, 0.2, 0.3, 0.4])).features == ("a", "Id")


@pytest.mark.parametrize("column", [[1, None, 2, 6], ["1", "?", " 2", "6"], pd.array([1, None, 2, 6], dtype="Int64")])
def test_missing_values_rejected_dropped_or_imputed(column):
    frame = make_frame(b=column)
    assert "row 2, column 'b'" in get_load_error(frame) and "--missing" in get_load_error(frame)
    assert get_contents(sb.load(frame, missing="drop")) == ([[1, 1], [3, 2], [6, 6]], list("ppq"))
    assert sb.load(frame, missing="mean").X[:, 1].tolist() == [1, 3, 2, 6]


def test_missing_label_is_not_imputed():
    frame = make_frame(Class=[0, None, 1, 1])
    assert "row 2, column 'Class'" in get_load_error(frame)
    data = sb.load(frame, missing="mean")
    assert data.y.tolist() == [0, 1, 1] and "no label" in data.describe()


def test_categorical_column_requires_encode():
    frame = make_frame(colour=["red", "blue", "red", "red"], tall=[True, False, True, True])
    assert "row 1, column 'colour', contains 'red'" in get_load_error(frame) and "--encode" in get_load_error(frame)
    data = sb.load(frame, encode=True)
    assert data.features == ("a", "colour=blue", "colour=red", "tall")
    assert data.X[:2].tolist() == [[1, 0, 1, 1], [2, 1, 0, 0]]


def test_encode_rejects_invalid_number():
    assert "contains '#REF!'" in get_load_error(make_frame(b=["1", "2", "#REF!", "4"]), encode=True)
    assert sb.load(make_frame(doors=["2", "more", "4", "more"]), encode=True).X.shape == (4, 4)


def test_test_table_uses_training_encoding():
    train = make_frame(colour=["red", "blue", "red", "red"])
    test = pd.DataFrame({"Class": ["q", "q"], "colour": ["green", "red"], "a": [np.nan, 9]})
    data = sb.load(train, test=test, encode=True, missing="mean")
    assert get_contents(data.test) == ([[3, 0, 0], [9, 0, 1]], ["q", "q"])
    assert "column named 'a'" in get_load_error(train, test=test.drop(columns="a"), encode=True)
    assert "the label 'q.'" in get_load_error(make_frame(), test=make_frame(Class=["q.", "p", "p", "p"]))
    assert "the label 'x'" in get_load_error(
        make_frame(Class=[0, 1, 0, 1]), test=make_frame(Class=["x", "x", "x", "x"])
    )


def test_list_column_rejected_unless_dropped():
    frame = make_frame(tags=[[1], [], [2], [3]])
    assert "'tags' contains lists" in get_load_error(frame) and sb.load(frame, drop="tags").features == ("a",)


def test_input_frame_is_not_modified():
    frame = make_frame(b=[1, np.nan, 2, 3])
    original = frame.copy()
    sb.load(frame, missing="mean", scale="standard")
    pd.testing.assert_frame_equal(frame, original)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "Int64", "float32", "bool", pd.SparseDtype(int, 0)])
def test_labels_are_a_copy_with_default_integer_dtype(dtype):
    frame = make_frame(Class=pd.Series([0, 1, 0, 1]).astype(dtype))
    y = sb.load(frame).y
    assert y.tolist() == [0, 1, 0, 1] and y.dtype == int and not np.shares_memory(y, frame.Class.to_numpy())


def test_multithreaded_column_stacking(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    X = np.arange(60_000.0).reshape(-1, 2)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(y=np.arange(30_000) % 2)
    assert np.array_equal(sb.load(frame).X, X)
    frame.loc[20_999, "b"] = np.nan
    assert "row 21000, column 'b'" in get_load_error(frame)
