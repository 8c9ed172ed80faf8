"""Suites of the formulations other than C-SVC."""

import numpy as np
import pytest

import svmbench as sb
from svmbench.harness.suite.schema import load_suite

SETTINGS = {"solvers": ["smo", "piqp"], "repeat": 1, "defaults": False}


def test_every_formulation_runs_and_is_scored(tmp_path):
    suite = {
        "kernel": "rbf",
        "gamma": 1,
        "split": 0.25,
        "problems": [
            {"data": "wave[n=40]", "formulation": ["epsilon-svr", "nu-svr"]},
            {"data": "iris[subsample=30]", "formulation": ["one-class", "nu-svc"], "nu": 0.25},
        ],
    }
    sb.run(suite, out=tmp_path / "first", report=False, **SETTINGS)
    results = sb.read_results(tmp_path / "first")
    assert set(results.runs.verdict) == {"optimal"} and (results.pairs.w_distance <= results.pairs.w_bound).all()
    problems = results.problems.set_index("formulation")
    assert problems.index.tolist() == ["epsilon-svr", "nu-svr", "one-class", *["nu-svc"] * 3]
    assert problems.problem["epsilon-svr"] == "wave[n=40,split=0.25] epsilon-svr l1 C=1 epsilon=0.1 rbf gamma=1"
    assert problems.equivalent_epsilon["nu-svr"] > 0 and (problems.equivalent_C["nu-svc"] > 0).all()
    models = results.models[results.models.solver == "smo"].set_index("formulation")
    data = sb.load("wave[n=40]", split=0.25)
    model = sb.solve(sb.Problem(data.X, data.y, kernel="rbf", gamma=1, formulation="epsilon-svr"), "piqp", tol=1e-10)
    expected_rmse = np.sqrt(np.mean((model.predict(data.test.X) - data.test.y) ** 2))
    assert models.test_rmse["epsilon-svr"] == pytest.approx(expected_rmse, rel=1e-2)
    assert 0 < models.test_outliers["one-class"] < 1 and models.test_accuracy["nu-svc"] > 0.8
    assert results.solution(problems.problem["nu-svr"], "smo").dual_coef.shape == (30,)
    assert sb.rerun(tmp_path / "first", out=tmp_path / "second", report=False).runs.problem.equals(results.runs.problem)


def test_parameter_of_no_formulation_refused():
    with pytest.raises(sb.SvmbenchError, match="nu applies only to these formulations: nu-svr, nu-svc, one-class"):
        load_suite(data="iris", nu=0.3, formulation=["c-svc", "epsilon-svr"])


def test_problem_object_keeps_its_formulation():
    data = sb.load("plane[n=20]")
    runs = sb.run(data=sb.Problem(data.X, data.y, formulation="nu-svr"), nu=[0.3, 0.6], **SETTINGS).runs
    assert runs.nu.tolist() == [0.3, 0.3, 0.6, 0.6] and set(runs.verdict) == {"optimal"}


@pytest.mark.parametrize("data", ["diabetes_progression", "plane[n=15]", "plane[n=300]"])
def test_targets_given_to_c_svc_name_regression(data):
    with pytest.raises(sb.SvmbenchError, match="or regression, use the formulation"):
        sb.run(data=data, **SETTINGS)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, {"c-svc", "epsilon-svr", "nu-svr", "nu-svc", "one-class"}),
        ({"loss": "l2"}, {"c-svc"}),
        ({"data": "iris"}, {"c-svc"}),
        ({"formulation": ["nu-svr", "one-class"]}, {"nu-svr", "one-class"}),
    ],
)
def test_overrides_select_grids_of_built_in_suite(overrides, expected):
    assert {(grid.formulation or ["c-svc"])[0] for grid in load_suite("quick", **overrides).problems} == expected
