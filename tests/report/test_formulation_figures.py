"""The tube and the boundaries are drawn where the optimum has them."""

import numpy as np
import pytest

import svmbench as sb
from svmbench.report.figures.decision_boundary import build_boundary_figure
from svmbench.report.summary import Summary


def draw_problem(data, **settings):
    """Returns the optimum, and the (k, 2) vertices at each level."""
    results = sb.run(data=data, solvers="smo", repeat=1, defaults=False, **settings)
    rows, dataset = build_boundary_figure(Summary(results)).data, sb.load(data)
    curves = {level: group[["x", "y"]].to_numpy() for level, group in rows[rows.curve >= 0].groupby("level")}
    return sb.analyze(sb.Problem(dataset.X, dataset.y, **settings)), curves


def test_tube_has_optimal_epsilon():
    optimum, curves = draw_problem("wave[n=30]", formulation="nu-svr", kernel="rbf")
    for level in -1, 0, 1:
        x, y = curves[level].T
        assert y - optimum.solution.predict(x[:, None]) == pytest.approx(level * optimum.epsilon_interval[0])


@pytest.mark.parametrize(("formulation", "levels"), [("nu-svc", {-1, 0, 1}), ("one-class", {0})])
def test_margins_at_rho(formulation, levels):
    optimum, curves = draw_problem("outliers[n=30,share=0.5]", formulation=formulation, nu=0.95)
    rho = optimum.rho_interval[0] if optimum.rho_interval else 0
    assert curves.keys() == levels
    for level, vertices in curves.items():
        assert np.abs(optimum.solution.decision_function(vertices) - level * rho).max() < 1e-9
