"""The figures of a run."""

from collections.abc import Callable

from ..summary import Summary
from . import accuracy, convergence, decision_boundary, support_sets, timing, verdicts
from .vega import Figure

# The keys are public: they are the file names of the exports.
FIGURE_BUILDERS: dict[str, Callable[[Summary], Figure | None]] = {
    "verdicts": verdicts.build_verdict_figure,
    "defaults": accuracy.build_default_accuracy_figure,
    "objective": accuracy.build_objective_error_figure,
    "w": accuracy.build_w_distance_figure,
    "profile": timing.build_profile_figure,
    "convergence_time": convergence.build_time_figure,
    "convergence_epochs": convergence.build_epoch_figure,
    "accuracy": timing.build_time_accuracy_figure,
    "scaling": timing.build_scaling_figure,
    "overlap": support_sets.build_overlap_figure,
    "differences": support_sets.build_difference_figure,
    "planes": decision_boundary.build_boundary_figure,
}


def build_figures(summary: Summary) -> dict[str, Figure]:
    """Return the figures that have data, by name."""
    if not summary.solver_names:
        return {}
    figures = {name: build_figure(summary) for name, build_figure in FIGURE_BUILDERS.items()}
    return {name: figure for name, figure in figures.items() if figure is not None and len(figure.data)}
