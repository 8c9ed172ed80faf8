import numpy as np
import pytest

import svmbench as sb
from svmbench.analysis.reference import compute_reference
from svmbench.analysis.verdicts.evaluation import evaluate_solution
from svmbench.analysis.verdicts.tolerance import Tolerance

SOFT = sb.Problem([[1.0], [-1.0]], [1, -1])  # w* = 1, α* = ½, optimum ½
HARD = SOFT.replace(loss="hard")
NOT_SEPARABLE = sb.Problem([[1.0], [-1.0], [2.0]], [1, -1, -1], loss="hard")


@pytest.mark.parametrize(
    ("problem", "solution", "verdict"),
    [
        (SOFT, sb.Solution(alpha=[0.5, 0.5]), "optimal"),
        (SOFT, sb.Solution(w=[1.0], status="stopped"), "optimal"),
        (SOFT, sb.Solution(w=[1.001]), "inaccurate"),
        (SOFT, sb.Solution(w=[1.1]), "wrong"),
        (SOFT, sb.Solution(w=[1.1], status="stopped"), "inaccurate"),
        (SOFT, sb.Solution(w=[1.0], alpha=[0.1, 0.1]), "wrong"),
        (SOFT, sb.Solution(w=[1.0], alpha=[0.48, 0.48]), "wrong"),  # each is within 1%, but they disagree by 4%
        (SOFT.replace(C=0.25), sb.Solution(w=[0.5], alpha=[9, 9]), "wrong"),  # right only once clipped
        (SOFT, sb.Solution(w=[np.nan]), "wrong"),
        (SOFT, sb.Solution(status="infeasible"), "wrong"),
        (HARD, sb.Solution(w=[2.0]), "wrong"),
        (HARD, sb.Solution(w=[-1.0]), "wrong"),
        (HARD, sb.Solution(status="infeasible"), "wrong"),
        (NOT_SEPARABLE, sb.Solution(status="infeasible"), "infeasible"),
        (NOT_SEPARABLE, sb.Solution(w=[1.0]), "wrong"),
        (NOT_SEPARABLE, sb.Solution(w=[1.0], status="stopped"), "inaccurate"),
    ],
)
def test_verdicts_at_tightest_tolerance(problem, solution, verdict):
    evaluation = evaluate_solution(problem, solution, compute_reference(problem), tolerance=Tolerance())
    assert evaluation.verdict == verdict
    assert bool(evaluation.message) == (verdict != "optimal")


def test_loose_tolerance_is_not_wrong():
    evaluation = evaluate_solution(SOFT, sb.Solution(w=[1.1], alpha=[0.25, 0.25]), compute_reference(SOFT))
    assert evaluation.verdict == "inaccurate"
    assert (evaluation.primal_error, evaluation.dual_error, evaluation.w_distance) == pytest.approx((0.21, 0.25, 0.1))


def test_target_below_rounding_is_undecided():
    assert (
        evaluate_solution(SOFT, sb.Solution(alpha=[0.5, 0.5]), compute_reference(SOFT), target=1e-17).verdict
        == "undecided"
    )


def test_without_a_reference_the_certificate_decides():
    assert evaluate_solution(SOFT, sb.Solution(w=[1.0]), None).verdict == "optimal"
    assert evaluate_solution(SOFT, sb.Solution(alpha=[0.4, 0.4]), None).verdict == "inaccurate"
    assert evaluate_solution(HARD, sb.Solution(status="infeasible"), None).verdict == "undecided"


@pytest.mark.parametrize(
    ("problem", "solution", "tolerance", "verdict"),
    [
        # P = ½w² + 2C (1 − w): margins of 0.999 cost 4,000 times the optimum, and margins of 0.9 are too far from 1.
        (SOFT.replace(C=1e6), sb.Solution(w=[0.999]), Tolerance(), "inaccurate"),
        (SOFT.replace(C=1e6), sb.Solution(alpha=[0.4995, 0.4995]), Tolerance(), "inaccurate"),
        (SOFT.replace(C=1e6), sb.Solution(w=[0.9]), Tolerance(margin=0.01), "wrong"),
        (SOFT.replace(C=1e6), sb.Solution(w=[0.9]), Tolerance(margin=0.1), "inaccurate"),
        (SOFT.replace(C=1e6), sb.Solution(w=[0.999], alpha=[0.1, 0.1]), Tolerance(margin=0.01), "wrong"),
        # The KKT violation is 0.1.
        (SOFT, sb.Solution(alpha=[0.55, 0.55]), Tolerance(margin=0.11), "inaccurate"),
        (SOFT, sb.Solution(alpha=[0.55, 0.55]), Tolerance(margin=0.09), "wrong"),
        (HARD, sb.Solution(w=[1.05]), Tolerance(margin=0.06), "inaccurate"),
        (HARD, sb.Solution(w=[1.05]), Tolerance(margin=0.03), "wrong"),
        # The objective is 21% off.
        (SOFT, sb.Solution(w=[1.1]), Tolerance(gap=0.25), "inaccurate"),
        (SOFT, sb.Solution(w=[1.1]), Tolerance(gap=0.15), "wrong"),
        # P = ½w² + (1 − w)², so ∇P(½) = −½, and half of |∇P(0)| is 1.
        (SOFT.replace(loss="l2"), sb.Solution(w=[0.5]), Tolerance(gradient=0.51), "inaccurate"),
        (SOFT.replace(loss="l2"), sb.Solution(w=[0.5]), Tolerance(gradient=0.49), "wrong"),
    ],
)
def test_error_that_the_tolerance_explains_is_not_wrong(problem, solution, tolerance, verdict):
    assert evaluate_solution(problem, solution, compute_reference(problem), tolerance=tolerance).verdict == verdict
