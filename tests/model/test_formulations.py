"""Building problems and solutions of each formulation."""

from dataclasses import replace

import numpy as np
import pytest

import svmbench as sb

X = np.array([[0.0], [1.0], [2.0], [4.0]])
TARGETS, LABELS = [0.5, 1.25, 2.0, -1.0], ["a", "b", "b", "b"]


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        (TARGETS, {}, "real values, not two classes; for regression, use the formulation epsilon-svr"),
        (None, {}, "c-svc needs y"),
        (TARGETS, {"formulation": "svr"}, "formulation"),
        (LABELS, {"formulation": "nu-svr"}, "needs real numbers as y"),
        ([0, 1, np.nan, 2], {"formulation": "nu-svr"}, "row 2 has nan"),
        (TARGETS[:3], {"formulation": "nu-svr"}, "y needs 4 targets"),
        (TARGETS, {"formulation": "epsilon-svr", "loss": "hard"}, "epsilon-svr has no loss 'hard', only l1, l2"),
        (TARGETS, {"formulation": "epsilon-svr", "epsilon": -0.1}, "epsilon must not be negative"),
        (TARGETS, {"formulation": "epsilon-svr", "class_weight": "balanced"}, "no class_weight"),
        (None, {"formulation": "one-class", "intercept": "none"}, "one-class has no intercept 'none'"),
        (None, {"formulation": "one-class", "nu": 0}, "nu must be above 0"),
        (None, {"formulation": "one-class", "nu": 1.01}, "at most 1"),
        (None, {"formulation": "one-class", "sample_weight": np.zeros(4)}, "every row has weight 0"),
        (LABELS, {"formulation": "nu-svc", "nu": 0.51}, "nu=0.51 is infeasible: nu-svc needs nu ≤ 0.5,"),
    ],
)
def test_invalid_problem_names_cause(y, arguments, message):
    with pytest.raises(sb.SvmbenchError, match=message):
        sb.Problem(X, y, **arguments)


def test_feasible_nu_follows_weights():
    balanced = sb.Problem(X, LABELS, formulation="nu-svc", nu=0.9, class_weight="balanced")
    assert balanced.replace(kernel="rbf", nu=1).weights.tolist() == balanced.weights.tolist()
    with pytest.raises(sb.SvmbenchError, match="infeasible"):
        sb.Problem(X, LABELS, formulation="nu-svc").replace(nu=0.9)


def test_nu_at_rounded_limit_is_feasible():
    problem = sb.Problem(np.arange(10.0)[:, None], np.arange(10) < 1, formulation="nu-svc", nu=0.2)  # 0.2 exceeds 1/5
    assert sb.analyze(problem).certificate.gap < 1e-12


@pytest.mark.parametrize(
    ("formulation", "y", "keys"),
    [
        ("c-svc", LABELS, "loss C"),
        ("epsilon-svr", TARGETS, "formulation loss C epsilon"),
        ("nu-svr", TARGETS, "formulation loss C nu"),
        ("nu-svc", LABELS, "formulation loss nu"),
        ("one-class", LABELS, "formulation loss nu"),
    ],
)
def test_settings_have_only_parameters_in_use(formulation, y, keys):
    problem = sb.Problem(X, y, formulation=formulation)
    assert list(problem.settings) == [*keys.split(), "kernel", "intercept"]
    assert problem.replace(kernel="linear").settings == problem.settings and problem.box.shape == (4,)


def test_alpha_and_dual_coef_determine_each_other():
    regression = sb.Problem(X, TARGETS, formulation="epsilon-svr")
    solution = sb.Solution(alpha=[1, 0.5, 0, 0, 0.25, 0, 1.25, 0], b=1).bind_problem(regression)
    assert solution.dual_coef.tolist() == [0.75, 0.5, -1.25, 0]
    assert solution.alpha.tolist() == [0.75, 0.5, 0, 0, 0, 0, 1.25, 0]
    assert solution.predict([[1.0]]).tolist() == [0.5 - 2.5 + 1]
    classifier = sb.Solution(dual_coef=[-1, 1, 0, 0]).bind_problem(sb.Problem(X, LABELS))
    assert classifier.alpha.tolist() == [1, 1, 0, 0]
    assert replace(classifier, alpha=[2, 0, 2, 0]).dual_coef.tolist() == [-2, 0, 2, 0]


def test_alpha_modified_in_place_takes_effect():
    problem = sb.Problem(X, LABELS, kernel="rbf")
    solution = sb.solve(problem, "smo")
    solution.alpha[:] = 0
    assert sb.certify(problem.replace(C=1), solution).gap == 1 and np.ptp(solution.decision_function(X)) == 0


def test_one_class_predicts_minus_one_for_outliers():
    problem = sb.Problem(X, kernel="rbf", formulation="one-class", gamma=0.1)
    assert sb.solve(problem, "smo").predict([[1.5], [30.0]]).tolist() == [1, -1]


def test_plugin_gets_only_declared_formulations():
    @sb.solver("mean", formulations={"epsilon-svr"})
    def predict_mean(problem, tol):
        return sb.Solution(dual_coef=np.ones(problem.n), b=problem.y.mean())

    @sb.solver("classifier")
    def classify(problem, tol):
        return sb.Solution(w=np.ones(problem.d))

    problem = sb.Problem(X, TARGETS, formulation="epsilon-svr", sample_weight=[1, 0, 1, 1])
    assert sb.solve(problem, predict_mean).dual_coef.tolist() == [1, 0, 1, 1]
    with pytest.raises(sb.Unsupported, match="formulation 'epsilon-svr', only c-svc"):
        sb.solve(problem, classify)
