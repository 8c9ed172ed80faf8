"""The statistics of every pair of solvers. From them, scripts/speed.js compares whichever solvers are shown."""

from itertools import permutations
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import paired_statistics
from ..escaping import replace_control_characters
from ..formatting import format_target
from ..summary import Summary


def serialize_speed_statistics(summary: Summary) -> dict[str, Any]:
    """Solvers are indexed as in `summary.solver_names`, and `targets` go from the loosest to the tightest."""
    targets = [_serialize_target(summary, target) for target in summary.targets]
    problem_counts = {pair["bothSolved"] for target in targets for pair in target["pairs"]} - {0, 1}
    similar_counts = range(len(summary.solver_names) + 1)
    runs = summary.runs
    return {
        "targets": targets,
        "criticalValues": {
            count: [paired_statistics.compute_critical_value(count, similar) for similar in similar_counts]
            for count in problem_counts
        },
        "significanceLevel": paired_statistics.SIGNIFICANCE_LEVEL,
        "minProblemCount": paired_statistics.MIN_PROBLEM_COUNT,
        "solversAboveThreadLimit": list(map(replace_control_characters, runs.solver[runs.exceeds_threads].unique())),
    }


def _serialize_target(summary: Summary, target: float) -> dict[str, Any]:
    timings = summary.ranked_timings[summary.ranked_timings.target == target].assign(is_given=1.0)

    def pivot(column: str) -> NDArray[np.float64]:
        table = timings.pivot(index="problem", columns="solver", values=column)
        return np.asarray(table.reindex(columns=summary.solver_names).to_numpy(float))

    seconds, is_given = pivot("seconds"), pivot("is_given") == 1
    log_seconds = np.log(np.where(seconds > 0, seconds, np.nan))
    pairs = []
    for solver, reference in permutations(range(len(summary.solver_names)), 2):
        if not (is_common := is_given[:, solver] & is_given[:, reference]).any():
            continue
        log_ratios = log_seconds[:, solver] - log_seconds[:, reference]
        log_ratios = log_ratios[~np.isnan(log_ratios)]
        pairs.append(
            {
                "solver": solver,
                "reference": reference,
                "bothSolved": len(log_ratios),
                "missed": int(np.isnan(seconds[is_common, solver]).sum()),
                "referenceMissed": int(np.isnan(seconds[is_common, reference]).sum()),
                "logRatio": float(log_ratios.mean()) if len(log_ratios) else None,
                "standardError": paired_statistics.compute_standard_error(log_ratios) if len(log_ratios) > 1 else None,
                "pValue": _replace_nan(paired_statistics.compute_p_value(log_ratios)),
            }
        )
    log_rows = [list(map(_replace_nan, row)) for row in log_seconds.tolist()]
    return {"label": format_target(target), "logSeconds": log_rows, "pairs": pairs}


def _replace_nan(value: float) -> float | None:
    return value if isfinite(value) else None
