"""A small version of examples/stochastic_methods.toml."""

from pathlib import Path

import pytest

import svmbench as sb
from svmbench.report.figures import build_figures
from svmbench.report.figures.convergence import compute_curves
from svmbench.report.summary import Summary

SUITE = Path(__file__).parents[2] / "examples" / "stochastic_methods.toml"
SOLVERS = ["pegasos", "sdca", "sgd", "liblinear"]


@pytest.fixture(scope="module")
def results():
    return sb.run(SUITE, subsample=150, target=1e-2, timeout=20, analyze=False)


def test_every_method_reaches_target_with_five_seeds(results):
    assert results.runs.solver.tolist() == SOLVERS * 3
    assert set(results.runs.verdict) == {"optimal"} and not results.runs.keeps_state.any()
    assert set(results.steps.groupby(["problem", "solver"]).seed.nunique()) == {5}


@pytest.mark.parametrize(
    ("figure", "x_column"), [("convergence_time", "seconds"), ("convergence_epochs", "iterations")]
)
def test_every_method_has_curve_and_iterative_ones_have_bands(results, figure, x_column):
    summary = Summary(results)
    curves = compute_curves(summary, x_column)
    has_band = (curves.error_low < curves.error_high).groupby([curves.problem, curves.solver]).any()
    assert figure in build_figures(summary) and len(has_band) == 12
    # LIBLINEAR has a band only at its fastest setting, which the measured times decide.
    assert has_band.drop("liblinear", level="solver").all()
