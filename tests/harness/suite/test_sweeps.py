"""A table in `solvers` expands to one solver for each combination of its options."""

from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svmbench as sb
from svmbench.harness.suite.schema import load_suite
from svmbench.registry import find_solver, format_spec, parse_spec

SCALARS = st.text() | st.text("a=,[]'\" 1") | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


def expand(*solvers):
    return load_suite(data="iris", solvers=list(solvers)).solvers


def test_table_expands_to_every_combination():
    assert expand("smo", {"solver": "mine.py[a=1]", "b": ["x", "y"], "c": np.array([0.5, 2]), "d": True}) == [
        "smo",
        "mine.py[a=1,b=x,c=0.5,d=True]",
        "mine.py[a=1,b=x,c=2.0,d=True]",
        "mine.py[a=1,b=y,c=0.5,d=True]",
        "mine.py[a=1,b=y,c=2.0,d=True]",
    ]


def test_solver_object_swept():
    solvers = expand({"solver": find_solver("osqp"), "form": ["primal", "dual"]})
    assert [solver.label for solver in solvers] == ["osqp[form=primal]", "osqp[form=dual]"]


def test_block_sweep_relative_to_suite_file(tmp_path):
    (tmp_path / "suite.toml").write_text(
        '[[problems]]\ndata = "iris"\nsolvers = [{ solver = "mine.py:a", sizes = [[1, 2], [3]] }]'
    )
    (grid,) = load_suite(tmp_path / "suite.toml").problems
    assert grid.solvers == [f"{tmp_path}/mine.py:a[sizes=[1, 2]]", f"{tmp_path}/mine.py:a[sizes=[3]]"]


@given(SCALARS | st.lists(SCALARS) | st.sampled_from([inf, -inf, True, None, "true", "1", "None", "a,b=c]"]))
def test_option_value_survives_spec(value):
    options = {"first": value, "second": value}
    assert repr(parse_spec(format_spec("name", options))) == repr(("name", options))


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        ({"solver": "osqp", "form": []}, "^the list of values for the option form of osqp is empty$"),
        ({"form": ["dual"]}, "needs the key solver"),
        ({"solver": ["osqp", "smo"]}, "needs the key solver"),
        ({"solver": "osqp", "form": [1, "1"]}, "same label, form=1"),
        ({"solver": "osqp", "form": [len]}, "must be a Python literal"),
        ({"solver": "osqp", "from": ["dual"]}, "did you mean 'form'"),
        ({"solver": "osqp", "form": ["primal", "duel"]}, "did you mean 'dual'"),
        ({"solver": find_solver("osqp"), "from": ["dual"]}, "^unknown option of osqp 'from'"),
    ],
)
def test_invalid_sweep_rejected(table, expected_message):
    with pytest.raises(sb.SvmbenchError, match=expected_message):
        sb.run(data="xor[n=8]", solvers=table)
