"""The tables that compare speed. `timings` has the columns problem, solver, target and seconds, NaN for a miss."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from .paired_statistics import RatioEstimate, estimate_ratios

_STANDARD_TARGETS = (1e-3, 1e-6)
_COMPARISON_COLUMNS = (
    "solver", "reference", "target", "ratio", "ratio_low", "ratio_high", "both_solved", "missed", "reference_missed",
    "p_value", "conclusion",
)  # fmt: skip


def list_reported_targets(run_target: float) -> list[float]:
    """Return the standard targets that are looser than `run_target`, and then `run_target`."""
    return [*(target for target in _STANDARD_TARGETS if target > run_target), run_target]


def pivot_log_seconds(timings: pd.DataFrame, target: float) -> pd.DataFrame:
    """Return ln(seconds) to `target`, with one row for each problem and one column for each solver that has a time."""
    solved = timings[(timings.target == target) & (timings.seconds > 0)]
    return np.log(solved.pivot(index="problem", columns="solver", values="seconds").astype(float))


def select_ratio_target(log_seconds_by_target: Mapping[float, pd.DataFrame]) -> float:
    """Return the tightest target that two solvers reached on one problem; else that any solver reached."""
    solver_counts = {target: log_seconds_by_target[target].count(axis=1) for target in sorted(log_seconds_by_target)}
    candidates = (target for count in (2, 1) for target, counts in solver_counts.items() if (counts >= count).any())
    return next(candidates, min(solver_counts))


def select_reference(log_seconds: pd.DataFrame) -> str | None:
    """Return the solver that shares the most solved problems with others; among equals, that of the least mean time."""
    if log_seconds.empty:
        return None
    ranking = pd.DataFrame(
        {
            "shared_count": log_seconds[log_seconds.count(axis=1) > 1].count(),
            "solved_count": log_seconds.count(),
            "relative_time": log_seconds.sub(log_seconds.mean(axis=1), axis=0).mean(),
        }
    )
    return str(ranking.sort_values(list(ranking.columns), ascending=[False, False, True]).index[0])


def compare_solvers(timings: pd.DataFrame, reference: str | None, targets: list[float]) -> pd.DataFrame:
    """Return one row for each of `targets` and each solver that was given a problem in common with `reference`."""
    reference_timings = timings.loc[timings.solver == reference, ["problem", "target", "seconds"]]
    pairs = timings[timings.solver != reference].merge(
        reference_timings, on=["problem", "target"], suffixes=("", "_reference")
    )
    solvers, all_seconds = pairs.solver.to_numpy(), pairs[["seconds", "seconds_reference"]].to_numpy(float)
    rows = []
    for target in targets:
        log_ratios, counts = {}, {}
        is_target = (pairs.target == target).to_numpy()
        for solver in dict.fromkeys(solvers[is_target]):
            seconds = all_seconds[is_target & (solvers == solver)]
            is_solved = seconds > 0
            log_seconds = np.log(seconds[is_solved.all(axis=1)])
            log_ratios[solver] = log_seconds[:, 0] - log_seconds[:, 1]
            missed, reference_missed = np.isnan(seconds).sum(axis=0)
            counts[solver] = {"both_solved": len(log_seconds), "missed": missed, "reference_missed": reference_missed}
        rows += [
            {"solver": solver, "reference": reference, "target": target} | counts[solver] | estimate._asdict()
            for solver, estimate in estimate_ratios(log_ratios).items()
        ]
    table = pd.DataFrame(rows, columns=list(_COMPARISON_COLUMNS))
    table = table.astype(dict.fromkeys(("target", *RatioEstimate._fields[:-1]), float))
    return table.sort_values(["target", "ratio"], ascending=[False, True], ignore_index=True)
