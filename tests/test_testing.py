import numpy as np
import pytest

import svmbench as sb
from svmbench.testing import assert_optimal

# The margin runs between x = 1 and x = 2: w = 2, b = −3, and the two inner rows have α = 2.
PROBLEM = sb.Problem([[0], [1], [2], [4]], [-1, -1, 1, 1], C=10)
ALPHA = [0, 2, 2, 0]


def test_optimal_solutions_pass():
    assert assert_optimal(PROBLEM, sb.Solution(ALPHA, b=-3)).objective == 2
    assert assert_optimal(PROBLEM, sb.Solution(w=[2], b=-3)).verdict == "optimal"
    infeasible_problem = sb.Problem([[1], [1]], [1, -1], "hard")
    assert assert_optimal(infeasible_problem, sb.Solution(status="infeasible")).verdict == "infeasible"


@pytest.mark.parametrize(
    ("solution", "explanation"),
    [
        (sb.Solution(ALPHA, b=3), "primal optimality.*b has the wrong sign"),
        (sb.Solution([2, 2, 0, 0], w=[2], b=-3), "feasibility of α.*wrong order"),
        (sb.Solution([2, 2], b=-3), "shape.*one value for each row"),
        (sb.Solution(status="infeasible"), "always has one"),
        (sb.Solution(status="stopped"), "stopped"),
    ],
)
def test_failures_are_explained(solution, explanation):
    with pytest.raises(AssertionError, match=f"(?s){explanation}"):
        assert_optimal(PROBLEM, solution)


def test_row_weights_are_diagnosed_only_with_rows_on_the_margin():
    rng = np.random.default_rng(0)
    y = np.tile([1, -1], 15)
    problem = sb.Problem(rng.normal(size=(30, 2)) + y[:, None] / 2, y, kernel="rbf", gamma=0.5)
    weighted = sb.solve(problem.replace(sample_weight=rng.uniform(0.2, 3, 30)), "piqp", 1e-11)
    with pytest.raises(AssertionError, match="other weights on the rows"):
        assert_optimal(problem, weighted)
    jittered = sb.solve(problem.replace(X=problem.gram() + 0.01 * np.eye(30), kernel="precomputed"), "piqp", 1e-11)
    with pytest.raises(AssertionError, match="not optimal") as error:
        assert_optimal(problem, jittered)
    assert "weights" not in str(error.value)


def build_problem(formulation, **changes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 3)) + 1, np.tile([1.0, -1.0], 10)
    X[:, 0] += y
    targets = X[:, 0] + rng.normal(size=20) if formulation.endswith("svr") else y
    return sb.Problem(X, targets, formulation=formulation, **{"C": 0.7, "nu": 0.42, "epsilon": 0.3} | changes)


@pytest.mark.parametrize("formulation", ["epsilon-svr", "nu-svr", "nu-svc", "one-class"])
def test_other_formulations_pass_and_fail(formulation):
    problem = build_problem(formulation)
    optimum = sb.solve(problem, "piqp", 1e-11)
    assert_optimal(problem, sb.Solution(dual_coef=optimum.dual_coef, b=optimum.b))
    assert_optimal(problem, sb.Solution(w=optimum.w, b=optimum.b))
    with pytest.raises(AssertionError, match="b has the wrong sign"):
        assert_optimal(problem, sb.Solution(dual_coef=optimum.dual_coef, b=-optimum.b))
    with pytest.raises(AssertionError, match="dual_coef needs one value for each row"):
        assert_optimal(problem, sb.Solution(dual_coef=optimum.dual_coef[:5]))


@pytest.mark.parametrize(
    ("formulation", "mistake", "has_dual_coef", "cause"),
    [
        ("epsilon-svr", {"epsilon": 0.45}, True, "0.45 in place of 0.3"),
        ("epsilon-svr", {"epsilon": 0.6}, False, "2 epsilon"),
        ("epsilon-svr", {"C": 0.21}, True, "0.3 C"),
        ("epsilon-svr", {"C": 0.021}, False, "0.03 C"),
        ("epsilon-svr", {"intercept": "penalized"}, True, "intercept is penalised"),
        ("epsilon-svr", {"sample_weight": np.linspace(0.5, 2, 20)}, True, "other weights"),
        ("nu-svr", {"C": 0.21}, True, "0.3 C"),
        ("nu-svr", {"C": 0.021}, False, "0.03 C"),
        ("nu-svr", {"nu": 0.63}, True, "1.5 nu"),
        ("nu-svc", {"nu": 0.63}, True, "1.5 nu"),
        ("one-class", {"nu": 0.58}, False, "1 − nu"),
    ],
)
def test_misstated_problem_is_diagnosed(formulation, mistake, has_dual_coef, cause):
    solution = sb.solve(build_problem(formulation, **mistake), "piqp", 1e-11)
    coefficients = {"dual_coef": solution.dual_coef} if has_dual_coef else {"w": solution.w}
    with pytest.raises(AssertionError, match=f"likely cause: .*{cause}"):
        assert_optimal(build_problem(formulation), sb.Solution(b=solution.b, **coefficients))


def test_zero_optimum_is_measured_against_its_scale():
    problem = sb.Problem([[0], [1], [2], [3]], [5, 5.1, 5, 5.1], formulation="epsilon-svr")
    assert_optimal(problem, sb.Solution(w=[0], b=5.05))
    with pytest.raises(AssertionError, match=r"(?s)primal optimality, by 1e\+02.*b has the wrong sign"):
        assert_optimal(problem, sb.Solution(w=[0], b=-5.05))
