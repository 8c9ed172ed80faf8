"""A solver of a script or a notebook becomes a plugin file that behaves the same, or is reported as incomplete."""

import functools
import os
from math import sqrt

import numba
import numpy as np
import pytest
import scipy.linalg
from helpers.faulty_solvers import make_two_point_problem

import svmbench as sb
from svmbench.harness.archive.source_extraction import extract_plugin
from svmbench.registry import find_solver

SCALE, MODE, CACHE = 3.0, "fast", {}
ROWS = np.arange(20.0)
WORKING_DIRECTORY_NAME = os.path.basename(os.getcwd()) + "!"


@numba.njit
def double(value):
    return 2 * value


@functools.cache
def compute_factorial(n):
    return n * compute_factorial(n - 1) if n else 1


class Offset:
    def get_value(self):
        return sqrt(SCALE)


def log_calls(function):
    @functools.wraps(function)
    def call(*arguments, **options):
        return function(*arguments, **options)

    return call


@sb.solver("with helpers", losses={"l1", "l2"}, ladder=np.array([1e-3]), stopping="gap", choices={"k": [1, 2]})
@log_calls
def solve_with_helpers(problem: sb.Problem, tol, k=1):
    # A comment.
    CACHE[MODE] = scipy.linalg.norm(problem.X)
    return sb.Solution(w=[double(CACHE.pop(MODE)) + compute_factorial(3) + Offset().get_value()])


def make_closure(offset, factor):
    @sb.solver("closure")
    def solve(problem, tol, scale=factor):
        return sb.Solution(w=[scale * solve_with_helpers(problem, tol).w[0] + offset])

    return solve


SOLVERS = [
    solve_with_helpers,
    make_closure(0.5, 2),
    sb.solver("lambda")(lambda problem, tol: sb.Solution(w=[SCALE])),
    sb.solver("renamed")(find_solver("ipm").function),
]


@pytest.mark.parametrize("solver", SOLVERS, ids=lambda solver: solver.name)
def test_extracted_plugin_behaves_the_same(solver, tmp_path):
    text, errors = extract_plugin(solver)
    assert errors == [] and "ROWS" not in text and "pytest" not in text
    (tmp_path / "plugin.py").write_text(text)
    copy, problem = find_solver(f"{tmp_path}/plugin.py:{solver.name}"), make_two_point_problem()
    assert copy(problem, 1e-6).w.tolist() == solver(problem, 1e-6).w.tolist()
    for name in "losses", "ladder", "stopping", "choices":
        assert getattr(copy, name) == getattr(solver, name)


def read_rows(problem, tol):
    return ROWS


def read_computed_string(problem, tol):
    return WORKING_DIRECTORY_NAME


class Uninspectable:
    def __call__(self):
        pass

    def __getattr__(self, name):
        raise RuntimeError


def make_uninspectable_reader():
    proxy = Uninspectable()
    return lambda problem, tol: proxy


@pytest.mark.parametrize(
    ("function", "expected_error"),
    [
        (read_rows, "the variable ROWS (ndarray)"),
        (read_computed_string, "the variable WORKING_DIRECTORY_NAME (str)"),
        (log_calls(read_rows), "wrapped by a call"),
        (make_uninspectable_reader(), "raised RuntimeError"),
        (functools.partial(read_rows), "(partial)"),
        (eval("lambda problem, tol: None"), "source of <lambda> is not available"),
    ],
)
def test_incomplete_extraction_reported(function, expected_error):
    text, errors = extract_plugin(sb.solver("incomplete")(function))
    assert expected_error in "; ".join(errors) and WORKING_DIRECTORY_NAME not in text
