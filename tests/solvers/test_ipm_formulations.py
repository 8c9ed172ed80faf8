"""The interior-point method on epsilon-SVR, nu-SVR, nu-SVC and one-class."""

from itertools import product

import numpy as np
import pytest
from helpers.formulation_problems import make_formulation_problem
from helpers.newton_systems import SYSTEMS
from helpers.reference_cases import build_case_problem, list_formulation_cases
from scipy import sparse

import svmbench as sb
from svmbench.certificate.certificate import compute_certificate
from svmbench.model.problem import INTERCEPTS
from svmbench.solvers.ipm import driver
from svmbench.solvers.ipm.strategies import Strategy

pytestmark = pytest.mark.filterwarnings("error")

TALL, WIDE = (60, 4), (12, 50)
REGRESSIONS = [
    {"formulation": "epsilon-svr", "epsilon": 0.2},
    {"formulation": "epsilon-svr", "epsilon": 0.0},
    {"formulation": "epsilon-svr", "epsilon": 0.2, "loss": "l2"},
    {"formulation": "nu-svr", "nu": 0.4},
    {"formulation": "nu-svr", "nu": 1.0},
]
VARIANTS = [
    *REGRESSIONS,
    *({**REGRESSIONS[0], "loss": loss, "intercept": name} for loss, name in product(("l1", "l2"), INTERCEPTS[1:])),
    {"formulation": "nu-svc", "nu": 0.5},
    {"formulation": "one-class", "nu": 0.7},
    {"formulation": "one-class", "nu": 1.0},
]


def format_parameter(value):
    return "-".join(map(str, value.values())) if isinstance(value, dict) else str(value)


def is_linear(case):
    return case["problem"]["kernel"] == "linear"


def make_data(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    return X, X @ rng.normal(size=shape[1]) + 0.3 * rng.normal(size=shape[0])


def build_problem(X, targets, settings, **overrides):
    y = {"nu-svc": targets > np.median(targets), "one-class": None}.get(settings["formulation"], targets)
    return sb.Problem(X, y, **settings | overrides)


def solve_and_assert_certified(problem, tol=1e-9):
    solution = sb.solve(problem, "ipm", tol)
    certificate = sb.certify(problem, solution)
    assert solution.status == "optimal"
    assert certificate.gap <= tol
    return certificate


@pytest.mark.parametrize("case", list_formulation_cases("cases", is_linear) + list_formulation_cases("data", is_linear))
def test_known_optima(case):
    expected = case["objective"] if "objective" in case else case["objective_bounds"][0]
    for tol in 1e-3, 1e-9:
        certificate = solve_and_assert_certified(build_case_problem(case), tol)
        assert certificate.upper == pytest.approx(expected, rel=1.01 * tol, abs=1e-15)


@pytest.mark.parametrize("is_projected", [True, False])
@pytest.mark.parametrize(
    ("system", "settings"),
    [(name, variant) for name, variant in product(SYSTEMS, VARIANTS) if name != "reflected" or "intercept" in variant],
    ids=format_parameter,
)
def test_newton_system_converges_without_fallback(system, settings, is_projected, monkeypatch):
    X, targets = make_data((16, 9))
    problem = build_problem(sparse.csr_array(X * (X > -0.3)), targets, settings, sample_weight=np.linspace(0.5, 2, 16))
    strategy = Strategy(SYSTEMS[system](problem), is_projected)
    monkeypatch.setattr(driver, "select_strategies", lambda problem, allow_projected: [strategy])
    solve_and_assert_certified(problem)


@pytest.mark.parametrize("first_seed", range(0, 400, 40))
def test_seeded_problems_are_certified(first_seed):
    for seed in range(first_seed, first_seed + 40):
        solve_and_assert_certified(make_formulation_problem(seed))


@pytest.mark.parametrize("first_seed", range(0, 200, 40))
def test_status_valid_on_ill_scaled_problems(first_seed):
    for seed in range(first_seed, first_seed + 40):
        problem = make_formulation_problem(seed, is_ill_scaled=True)
        solution = sb.solve(problem, "ipm", 1e-8)
        certificate = compute_certificate(problem, solution)[0]
        assert certificate.defect is None
        assert solution.status == ("optimal" if certificate.gap <= 1e-8 else "stopped")


@pytest.mark.parametrize("scale", [2.0**-20, 2.0**20])
@pytest.mark.parametrize("shape", [TALL, WIDE], ids=str)
@pytest.mark.parametrize("settings", REGRESSIONS, ids=format_parameter)
def test_path_invariant_to_target_scale(settings, shape, scale):
    X, targets = make_data(shape)
    overrides = {"C": 1.0 if "loss" in settings else scale}
    if "epsilon" in settings:
        overrides["epsilon"] = settings["epsilon"] * scale
    expected = sb.solve(build_problem(X, targets, settings), "ipm")
    solution = sb.solve(build_problem(X, targets * scale, settings, **overrides), "ipm")
    assert (solution.status, solution.iterations) == ("optimal", expected.iterations)
    assert solution.w / scale == pytest.approx(expected.w, rel=1e-9)


@pytest.mark.parametrize("settings", REGRESSIONS, ids=format_parameter)
def test_offset_targets(settings):
    X, targets = make_data(TALL)
    solve_and_assert_certified(build_problem(X, targets + 1e6, settings))


@pytest.mark.parametrize("shape", [TALL, WIDE], ids=str)
@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1e2, 0), (1, 1e3)])
@pytest.mark.parametrize("settings", VARIANTS, ids=format_parameter)
def test_scaled_and_offset_features(settings, scale, offset, shape):
    X, targets = make_data(shape)
    solve_and_assert_certified(build_problem(X * scale + offset, targets, settings), 1e-7)


@pytest.mark.parametrize("shape", [TALL, WIDE], ids=str)
def test_largest_nu_puts_smaller_class_at_bound(shape):
    X, _ = make_data(shape)
    y = np.arange(len(X)) % 3 == 0
    problem = sb.Problem(X + y[:, None], y, formulation="nu-svc", nu=2 / 3)
    solve_and_assert_certified(problem, 1e-12)
    solution = sb.solve(problem, "ipm", 1e-12)
    assert solution.alpha[y] == pytest.approx(1)
    assert abs(solution.b) <= np.abs(problem.X @ solution.w).max()


@pytest.mark.parametrize("tol", [1e-6, 1e-12])
@pytest.mark.parametrize(
    "problem",
    [
        sb.Problem([[0], [1], [2]], [5.0, 5.25, 5.5], formulation="epsilon-svr", epsilon=0.25),
        sb.Problem([[0], [1]], [3.0, 3.0], formulation="nu-svr"),
        sb.Problem([[2]], [7.0], formulation="epsilon-svr", epsilon=0),
        sb.Problem([[-1], [3]], formulation="one-class", nu=0.2),
        sb.Problem([[0], [3]], formulation="one-class", nu=0.2),  # the origin is on the boundary of the hull
        sb.Problem([[0], [1], [1], [2]], [0, 0, 1, 1], formulation="nu-svc", nu=0.1),  # the hulls touch
        sb.Problem(np.zeros((4, 2)), [0, 0, 1, 1], formulation="nu-svc", nu=1),
    ],
    ids=repr,
)
def test_zero_optimum(problem, tol):
    assert solve_and_assert_certified(problem, tol).zero_scale > 0
    assert not sb.solve(problem, "ipm", tol).w.any()


def test_conflicting_duplicate_in_wide_data_has_zero_optimum():
    X, targets = make_data(WIDE)
    X[targets.argmax()] = X[targets.argmin()]
    assert solve_and_assert_certified(build_problem(X, targets, {"formulation": "nu-svc"}, nu=0.05), 1e-12).zero_scale
