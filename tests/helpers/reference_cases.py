"""Problems whose optima were computed independently, in the directory that $SVMBENCH_SHARED names."""

import json
import lzma
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

import svmbench as sb

SHARED = Path(os.environ["SVMBENCH_SHARED"]) if os.environ.get("SVMBENCH_SHARED") else None
needs_shared = pytest.mark.skipif(SHARED is None, reason="SVMBENCH_SHARED is not set")


@cache
def read_case_data(file):
    """X and y of a case (NAME.csv) or a data set (NAME.svm.xz), without svmbench's own readers."""
    if SHARED is None:
        pytest.skip("SVMBENCH_SHARED is not set")
    if file.endswith(".csv"):
        table = np.loadtxt(SHARED / "cases" / file, delimiter=",", skiprows=1)
        return table[:, :-1], table[:, -1]
    with lzma.open(SHARED / "data" / file) as stream:
        return load_svmlight_file(stream, zero_based=False)


def build_case_problem(case):
    X, y = read_case_data(case["file"])
    return sb.Problem(X, y if case["positive"] is None else y == case["positive"], **case["problem"])


def list_reference_cases(directory, predicate=lambda case: True, file="optima.json"):
    """The entries of `file` in the directory `cases` or `data`, as pytest parameters."""
    cases = json.loads((SHARED / directory / file).read_text()) if SHARED else []
    return [pytest.param(case, id=format_case_id(case)) for case in cases if predicate(case)]


def list_formulation_cases(directory, predicate=lambda case: True):
    """The cases of the formulations other than C-SVC."""
    return list_reference_cases(directory, predicate, "formulations.json")


def format_case_id(case):
    values = ("weighted" if isinstance(value, list) else str(value) for value in case["problem"].values())
    return "-".join([case["file"].split(".")[0], *values])
