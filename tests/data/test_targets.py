"""Loading data for regression and for outlier detection."""

import numpy as np
import pandas as pd
import pytest

import svmbench as sb


def make_table(label="y", row_count=60):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"a": rng.normal(size=row_count), label: rng.normal(size=row_count)})


def test_real_targets_recognised_and_split_without_strata():
    data = sb.load(make_table("price"), label="price", split=0.9, subsample=3)
    assert (data.task, data.test.task, len(data.y), len(data.test.y)) == ("regression", "regression", 3, 54)
    assert "targets from" in data.describe() and "class" not in data.describe()


def test_integer_targets_need_task_or_declaration():
    table = make_table().assign(y=np.arange(60) % 30)
    assert sb.load(table).task == "classification"
    assert len(sb.load(table, task="regression", subsample=5).y) == 5
    data = sb.load("diabetes_progression", split=0.5)
    assert (data.task, data.X.shape) == ("regression", (221, 10))


def test_real_column_named_y_is_label_only_for_regression():
    assert sb.load(make_table(), task="regression").label == "'y'"
    with pytest.raises(sb.SvmbenchError, match="for regression, use the formulation"):
        sb.load(make_table())


def test_text_targets_refused():
    with pytest.raises(sb.SvmbenchError, match="regression needs numbers as targets"):
        sb.load(make_table().assign(y="high"), task="regression")


def test_outlier_detection_needs_no_label_column():
    data = sb.load(make_table("b"), task="outlier detection", test=make_table("b", 5))
    assert (data.X.shape, data.test.X.shape, data.label) == ((60, 2), (5, 2), None)
    assert sb.load(make_table().assign(y=np.arange(60) % 2), task="outlier detection").features == ("a",)
