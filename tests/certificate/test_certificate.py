from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from helpers import rational
from helpers.reference_cases import build_case_problem, list_reference_cases
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse

import svmbench as sb
from svmbench.analysis.reference import compute_reference
from svmbench.certificate import margins
from svmbench.certificate.certificate import compute_certificate
from svmbench.certificate.duplicates import DuplicateGroups
from svmbench.datasets.planted import plant
from svmbench.numerics.compensated import compute_product


def generate_perturbed_solutions(problem, accurate, rng):
    """Yield `accurate`, and perturbations of it from one ulp to overflow."""
    alpha, b = accurate.alpha, accurate.b
    yield accurate
    yield sb.Solution(alpha=alpha, b=b)
    for size in (1e-16, 1e-13, 1e-7, 1e-2, 10):
        noisy = alpha + size * alpha.max() * rng.normal(size=problem.n)
        yield sb.Solution(alpha=noisy, b=b * (1 + size))
        yield sb.Solution(alpha=alpha * (1 + size * (problem.y > 0)), w=accurate.w, b=b)
        yield sb.Solution(alpha=alpha * (1 + size), b=b * (1 + size))
    yield sb.Solution(alpha=rng.permutation(alpha), b=-b)
    yield sb.Solution(alpha=-alpha, b=b)
    yield sb.Solution(alpha=0 * alpha)
    yield sb.Solution(alpha=np.full(problem.n, 1e300), b=b)
    if accurate.w is not None:
        yield sb.Solution(w=accurate.w, b=b)
        yield sb.Solution(w=accurate.w * 1e200, b=b)
        if problem.n < 1000:
            yield sb.Solution(w=accurate.w * (1 + 1e-3 * rng.normal(size=problem.d)), b=b)


@pytest.mark.parametrize(
    "case", list_reference_cases("cases", lambda case: "objective" in case) + list_reference_cases("data")
)
def test_bounds_contain_reference_optimum(case):
    problem = build_case_problem(case)
    for solution in generate_perturbed_solutions(
        problem, compute_reference(problem).solution, np.random.default_rng(0)
    ):
        certificate = sb.certify(problem, solution)
        assert certificate.lower <= case["objective"] <= certificate.upper
        if "w" in case and solution.w is not None and np.abs(solution.w).max() < 1e100:
            assert np.linalg.norm(solution.w - case["w"]) <= certificate.w_error


@pytest.mark.parametrize("density", [1, 0.4, 0.1])
@pytest.mark.parametrize(("kernel", "loss"), [("rbf", "l1"), ("rbf", "l2"), ("rbf", "hard"), ("poly", "l1")])
def test_screening_leaves_certificate_bit_identical(kernel, loss, density, monkeypatch):
    # As on a large problem: screening, and no compensated pass.
    for limit in "MAX_PRECISE_COMPENSATED_OPERATIONS", "SCREENING_THRESHOLD_OPERATIONS":
        monkeypatch.setattr(margins, limit, 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 30)) * (rng.random((900, 30)) < density)
    problem = sb.Problem(X, X[:, :6].sum(axis=1) > 0, loss, kernel=kernel, coef0=1)
    accurate = sb.solve(problem, "smo", 1e-5)
    for solution in (
        accurate,
        sb.Solution(accurate.alpha, b=accurate.b + 0.3),
        sb.Solution(accurate.alpha * (1.1 + problem.y / 10)),
    ):
        screened, screened_margins = compute_certificate(problem, solution)
        unscreened, full_margins = compute_certificate(problem, solution, screen=False)
        assert screened == unscreened
        assert np.all(
            np.abs(screened_margins.excess - full_margins.excess) <= screened_margins.errors + full_margins.errors
        )
        is_screened = screened_margins.errors != full_margins.errors
        assert (
            is_screened.any() and np.all(full_margins.excess[is_screened] > 0) and not accurate.alpha[is_screened].any()
        )


def test_screening_preserves_min_margin_of_zero_alpha_row(monkeypatch):
    for limit in (
        "MAX_DEFAULT_COMPENSATED_OPERATIONS",
        "MAX_PRECISE_COMPENSATED_OPERATIONS",
        "SCREENING_THRESHOLD_OPERATIONS",
    ):
        monkeypatch.setattr(margins, limit, 0)
    problem = sb.Problem([[-2], [-1.5], [-1], [1], [2]], [0, 0, 0, 1, 1], "hard", kernel="rbf", gamma=0.5)
    solution = sb.Solution([9, 0, 0, 0, 9])
    screened, screened_margins = compute_certificate(problem, solution)
    assert screened_margins.excess.argmin() == 2 and screened_margins.excess.min() > 0
    assert screened == compute_certificate(problem, solution, screen=False)[0]


@st.composite
def draw_tiny_problem(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = draw(st.integers(2, 5)), draw(st.integers(1, 3))
    X = rng.integers(-2, 3, (n, d)) if draw(st.booleans()) else rng.normal(size=(n, d))
    kernel = draw(st.sampled_from(["linear", "linear", "rbf", "poly", "precomputed"]))
    if kernel == "precomputed":
        X = np.round(4 * X) @ np.round(4 * X).T
    else:
        X = X * draw(st.sampled_from([1, 1, 1e-4, 1e3])) + draw(st.sampled_from([0, 0, 1e3]))
    weights = np.r_[1, 0.3, rng.choice([0, 0.1, 1, 7], n - 2)] if draw(st.booleans()) else None
    return sb.Problem(
        sparse.csr_array(X) if draw(st.booleans()) else X,
        np.r_[1, -1, rng.choice([-1, 1], n - 2)],
        loss=draw(st.sampled_from(["hard", "l1", "l2"])),
        C=draw(st.sampled_from([1e-6, 0.3, 1, 100, 1e8])),
        kernel=kernel,
        gamma=draw(st.sampled_from([0.01, 0.7])),
        degree=draw(st.integers(1, 3)),
        coef0=draw(st.sampled_from([0, 1.1])),
        intercept=draw(st.sampled_from(["free", "free", "none", "penalized"])),
        sample_weight=weights,
    )


@settings(max_examples=150)
@given(draw_tiny_problem())
def test_bounds_contain_rational_optimum(problem):
    expected = rational.compute_exact_optimum(problem)
    assume(expected is not None)
    for solution in generate_perturbed_solutions(
        problem, compute_reference(problem).solution, np.random.default_rng(0)
    ):
        certificate = sb.certify(problem, solution)
        assert certificate.lower <= expected <= certificate.upper


@given(st.integers(0, 2**32), st.booleans(), st.booleans())
def test_compensated_product_error_bound(seed, transposed, as_csr):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(6, 6)) * 10.0 ** rng.integers(-8, 8, (6, 6))
    v = rng.normal(size=6)
    start = -(v @ X if transposed else X @ v)  # cancels the product, up to rounding errors
    values, errors, magnitudes = compute_product(sparse.csr_array(X) if as_csr else X, v, start, transposed=transposed)
    expected = rational.to_fractions(X.T if transposed else X) @ rational.to_fractions(v) + rational.to_fractions(start)
    assert all(
        abs(Fraction(value) - exact) <= error for value, exact, error in zip(values, expected, errors, strict=True)
    )
    assert np.all(errors < 1e-28 * magnitudes)


def set_linear_terms(problem, linear_terms):
    """Replace the cached standard form, since C-SVC itself has only linear terms of 1."""
    vars(problem)["form"] = replace(problem.form, linear_terms=np.array(linear_terms, dtype=float))
    return problem


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_certificate_reads_linear_terms(kernel):
    # w + b ≥ 3 and w − b ≥ 1 have the optimum w = 2, b = 1, with P = 2.
    problem = set_linear_terms(sb.Problem([[1.0], [-1.0]], [1, -1], C=10, kernel=kernel, gamma=1, degree=1), [3, 1])
    certificate = sb.certify(problem, sb.Solution(alpha=[1, 1], b=1))
    assert certificate.lower <= 2 <= certificate.upper
    assert certificate.gap < 1e-12 and certificate.kkt_violation == 0


def test_duplicates_keyed_by_row_sign_and_target():
    X = [[1.0], [1.0], [1.0], [2.0]]
    assert DuplicateGroups.from_problem(sb.Problem(X, [1, 1, -1, 1])).group_ids.tolist() == [1, 1, 0, 2]
    regression = sb.Problem(X, [0.5, 3.0, 0.5, 0.5], formulation="epsilon-svr")
    assert DuplicateGroups.from_problem(regression).group_ids.tolist() == [0, 1, 0, 2, 3, 4, 3, 5]


TWO_POINTS = sb.Problem([[1.0], [-1.0]], [1, -1])


def test_residuals_and_multiplier_counts():
    problem = sb.Problem([[1.0], [-1.0], [5.0], [0.0]], [1, -1, 1, 1])
    certificate = sb.certify(problem, sb.Solution(alpha=[0.5, 1.25, 0, 1], w=[2.0], b=0.5))
    assert (certificate.n_zero, certificate.n_free, certificate.n_bounded) == (1, 1, 2)
    assert (certificate.box_violation, certificate.equality_residual) == (0.25, 0.25)
    assert certificate.kkt_violation == 1.5  # the free row has a margin of 2.5
    assert certificate.primal == 2.5
    assert certificate.w_residual == 0.125
    assert certificate.repair == pytest.approx(0.75 / 2.75)


def test_gap_is_relative_at_tiny_optimum():
    problem = sb.Problem([[1e4], [-1e4]], [1, -1])
    assert sb.certify(problem, sb.Solution(alpha=[5e-9, 5e-9], w=[2e-4])).gap == pytest.approx(0.75)


def test_hard_margin_scaling_included_in_w_error():
    certificate = sb.certify(TWO_POINTS.replace(loss="hard"), sb.Solution(alpha=[0.5, 0.5], w=[3.0]))
    assert certificate.gap < 1e-14
    assert certificate.w_error == pytest.approx(2, abs=1e-6)
    assert sb.certify(TWO_POINTS.replace(loss="hard"), sb.Solution(w=[1.0], b=2)).upper == np.inf


@pytest.mark.parametrize(
    ("solution", "cause"),
    [
        (sb.Solution(), "neither"),
        (sb.Solution(alpha=[np.nan, 1]), "NaN"),
        (sb.Solution(alpha=[1, 1, 1]), "shape"),
        (sb.Solution(w=[1.0], b=np.inf), "b is inf"),
        (sb.Solution(w=[1.0], b=0.1), "no intercept"),
    ],
)
def test_malformed_solution_has_trivial_bounds(solution, cause):
    certificate = sb.certify(TWO_POINTS.replace(intercept="none"), solution)
    assert cause in certificate.defect
    assert (certificate.lower, certificate.upper) == (0, np.inf)


@pytest.mark.parametrize("case", list_reference_cases("data", lambda case: case["problem"]["kernel"] == "linear"))
def test_optimal_model_certified_without_alpha(case):
    problem = build_case_problem(case)
    assert sb.certify(problem, replace(compute_reference(problem).solution, alpha=None)).gap < 1e-11


def test_lower_bound_tight_for_inaccurate_model_without_alpha():
    planted = plant(4000, 20)
    certificate = sb.certify(planted.problem, sb.Solution(w=np.roll(planted.w, 1), b=0.0))
    assert planted.objective * (1 - 1e-10) <= certificate.lower <= planted.objective < 0.99 * certificate.upper


def test_wrong_argument_type_rejected():
    with pytest.raises(sb.SvmbenchError, match="expected a Problem, not Solution"):
        sb.certify(sb.Solution(w=[1.0]), TWO_POINTS)
    with pytest.raises(sb.SvmbenchError, match="expected a Solution, not NoneType"):
        sb.certify(TWO_POINTS, None)
