"""SGDClassifier converges to the optimum of the problem that it is given, not to that of a similar one."""

import numpy as np
import pytest
from scipy import sparse

import svmbench as sb


def make_problem(**settings):
    data = sb.load("overlap[n=200,d=4]")
    return sb.Problem(data.X + 0.5, data.y, C=0.05, **settings)


@pytest.mark.parametrize("loss", ["l1", "l2"])
@pytest.mark.parametrize("intercept", ["free", "none"])
@pytest.mark.parametrize("weights", [None, 1 + 4 * (np.arange(200) % 3 == 0)], ids=["unweighted", "weighted"])
def test_converges_to_optimum(loss, intercept, weights):
    problem = make_problem(loss=loss, intercept=intercept, sample_weight=weights)
    solution = sb.solve(problem, "sgd", tol=1e-4)
    assert solution.status == "optimal" and sb.certify(problem, solution).gap <= 1e-4


def test_accepts_sparse_rows():
    problem = make_problem(intercept="none")
    assert sb.solve(problem.replace(X=sparse.csr_array(problem.X)), "sgd", tol=1e-4).status == "optimal"


def test_seed_determines_solution():
    first, same, other = (sb.solve(make_problem(), "sgd", tol=1e-2, seed=seed).w.tolist() for seed in (1, 1, 2))
    assert first == same != other


@pytest.mark.parametrize("options", [{"average": False}, {"learning_rate": "constant", "eta0": 1e-3}])
def test_options_change_iterates(options):
    default, changed = (sb.solve(make_problem(), "sgd", tol=1e-2, **kwargs) for kwargs in ({}, options))
    assert changed.status == "optimal" and changed.w.tolist() != default.w.tolist()
