"""The summary tables, computed once for the terminal, the page, the notebook and the exports."""

from functools import cached_property

import numpy as np
import pandas as pd

from ..model.solver import Precision
from ..model.verdicts import CERTIFIED_VERDICTS, DEFAULT_TARGET, FAILURE_VERDICTS, WRONG_THRESHOLD, Verdict
from ..results.tables import Results
from . import speed
from .formatting import format_target, remove_setting
from .scaling import find_sweeps, fit_exponents
from .scores import build_score_table

TABLE_NAMES = (
    "times", "comparisons", "solvers", "false_claims", "failures", "default_accuracy", "success_rates", "overheads",
    "supports", "not_unique", "growth", "structural_risk",
)  # fmt: skip
_RUN_KEY = ["problem", "solver"]
DIFFERENCE_CAUSES = ("optional", "threshold", "error", "undecided")  # why a row is in only one of two support sets


class Summary:
    """The summary tables of a run, each computed on first access. docs/reports.md defines their columns.

    Parameters
    ----------
    results : Results
        The return value of `run` or `read_results`.

    Attributes
    ----------
    times, comparisons, solvers, false_claims, failures, default_accuracy, success_rates, overheads : DataFrame
        The summary tables about solvers.
    supports, not_unique, growth, structural_risk : DataFrame
        The summary tables about problems.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.target = float(results.provenance.get("target", DEFAULT_TARGET))
        self.targets = speed.list_reported_targets(self.target)
        # Only runs that are certified at the suite's target keep their time, and an unsupported run used no tolerance.
        runs = results.runs.reset_index(drop=True)
        is_loosened = (runs.precision == Precision.FLOAT32) & (runs.timed_gap > self.target)
        self.runs = runs.assign(
            seconds=runs.seconds.where(runs.verdict.isin(CERTIFIED_VERDICTS) & ~is_loosened),
            tol=runs.tol.mask(runs.verdict == Verdict.UNSUPPORTED),
        )
        self.solver_names: list[str] = list(self.runs.solver.unique())
        self.problem_names: list[str] = list(self.runs.problem.unique())

    @cached_property
    def attempts(self) -> pd.DataFrame:
        """The runs on problems that the solver supports."""
        return self.runs[self.runs.verdict != Verdict.UNSUPPORTED]

    @cached_property
    def scored_runs(self) -> pd.DataFrame:
        """The attempts that count for or against a solver: an emulation is svmbench's work, not the library's."""
        return self.attempts[~self.attempts.emulated]

    @cached_property
    def ranked_runs(self) -> pd.DataFrame:
        """The scored runs that count in comparisons of speed."""
        return self.scored_runs[self.scored_runs.ranked]

    @cached_property
    def timings(self) -> pd.DataFrame:
        """The rows of `results.timings` for the scored runs and `targets`, with the column `ranked`."""
        timings = self.results.timings
        if timings.empty:  # Results that were built without that table
            timings = self.runs.assign(target=self.target).reindex(columns=timings.columns)
        return self.scored_runs[[*_RUN_KEY, "ranked"]].merge(timings[timings.target.isin(self.targets)], on=_RUN_KEY)

    @cached_property
    def ranked_timings(self) -> pd.DataFrame:
        return self.timings[self.timings.ranked]

    @cached_property
    def log_seconds(self) -> dict[float, pd.DataFrame]:
        """For each of `targets`, ln(seconds) by ranked problem and solver."""
        return {target: speed.pivot_log_seconds(self.ranked_timings, target) for target in self.targets}

    @cached_property
    def ratio_target(self) -> float:
        """The target of the headline ratio: the run's, unless only a looser one has times to compare."""
        return speed.select_ratio_target(self.log_seconds)

    @cached_property
    def reference(self) -> str | None:
        """The solver that every ratio is relative to; None if there is no ranked time."""
        return speed.select_reference(self.log_seconds[self.ratio_target])

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each solver's time as a multiple of the reference's, at each of `targets`."""
        table = speed.compare_solvers(self.ranked_timings, self.reference, self.targets)
        return table.assign(headline=table.target == self.ratio_target)

    @cached_property
    def headline_comparisons(self) -> pd.DataFrame:
        return self.comparisons[self.comparisons.headline].drop(columns="headline")

    @cached_property
    def times(self) -> pd.DataFrame:
        """For each solver, the number of problems on which it reached each of `targets`, and its mean time to it."""
        table = self.solvers[["solver", "own", "problems"]].set_index("solver")
        table["ranked_problems"] = self.ranked_runs.solver.value_counts().reindex(table.index, fill_value=0)
        for target in self.targets:
            reached = self.timings[(self.timings.target == target) & self.timings.seconds.notna()]
            label = format_target(target)
            table[f"reached_{label}"] = reached.solver.value_counts().reindex(table.index, fill_value=0)
            table[f"seconds_{label}"] = np.exp(self.log_seconds[target].mean()).reindex(table.index)
        return table.reset_index()

    @cached_property
    def solvers(self) -> pd.DataFrame:
        """One row per solver, sorted by descending fraction of certified verdicts, then by `slowdown`."""
        runs, ranked_runs = self.runs, self.ranked_runs
        verdict = self.scored_runs.verdict.reindex(runs.index)
        has_shortest_time = ranked_runs.seconds == ranked_runs.groupby("problem").seconds.transform("min")
        counts = pd.DataFrame(
            {
                "problems": verdict.notna(),
                "right": verdict.isin(CERTIFIED_VERDICTS),
                "inaccurate": verdict == Verdict.INACCURATE,
                "wrong": verdict == Verdict.WRONG,
                "undecided": verdict == Verdict.UNDECIDED,
                "failed": verdict.isin(FAILURE_VERDICTS),
                "unsupported": runs.verdict == Verdict.UNSUPPORTED,
                "emulated": self.attempts.emulated.reindex(runs.index, fill_value=False),
                "fastest": has_shortest_time.reindex(runs.index, fill_value=False),
            }
        )
        table = counts.groupby(runs.solver, sort=False).sum()
        table["mean_seconds"] = np.exp(self.log_seconds[self.target].mean()).reindex(table.index)
        table["slowdown"] = self.headline_comparisons.set_index("solver").ratio.reindex(table.index)
        table.loc[table.index == self.reference, "slowdown"] = 1.0
        table["slowdown_when_right"] = table.slowdown
        table["false_claims"] = self.false_claims.solver.value_counts().reindex(table.index, fill_value=0)
        gaps, by_solver = self.scored_runs.groupby("solver").gap, runs.groupby("solver")
        table["median_gap"], table["worst_gap"] = gaps.median(), gaps.max()
        table["peak_memory"], table["added_memory"] = by_solver.peak_memory.max(), by_solver.added_memory.max()
        table["own"] = by_solver.own.any()
        ranking = table.assign(failure_rate=1 - table.right / table.problems).sort_values(["failure_rate", "slowdown"])
        return table.loc[ranking.index].reset_index()

    @cached_property
    def false_claims(self) -> pd.DataFrame:
        """The worst false claim of each scored run that has one, the worst first."""
        steps = self.results.steps
        claims = steps[steps.false_claim].merge(self.scored_runs[_RUN_KEY], on=_RUN_KEY)
        claims["far_off"] = (claims.gap > WRONG_THRESHOLD) | (claims.verdict == Verdict.WRONG)
        worst_first = claims.assign(is_wrong=claims.verdict == Verdict.WRONG).sort_values(
            ["is_wrong", "gap"], ascending=False, na_position="first", kind="stable"
        )
        columns = [*_RUN_KEY, "gap", "status", "verdict", "far_off", "tol"]
        return worst_first.drop_duplicates(_RUN_KEY, ignore_index=True)[columns]

    @cached_property
    def failures(self) -> pd.DataFrame:
        """Every scored run without a solution that is verified at the run's target, the wrong ones first."""
        runs = self.scored_runs
        table = runs.loc[~runs.verdict.isin(CERTIFIED_VERDICTS), [*_RUN_KEY, "verdict", "gap", "message"]]
        return table.sort_values(
            "verdict", key=lambda verdict: verdict != Verdict.WRONG, kind="stable", ignore_index=True
        )

    @cached_property
    def default_runs(self) -> pd.DataFrame:
        """The scored runs whose call at default settings has a measured accuracy."""
        runs = self.scored_runs
        is_measured = runs[["default_gap", "default_primal_error", "default_dual_error"]].notna().any(axis=1)
        return runs[is_measured & (runs.verdict != Verdict.INFEASIBLE)]

    @cached_property
    def default_accuracy(self) -> pd.DataFrame:
        """The median and the largest relative errors of each solver at its default settings."""
        by_solver = self.default_runs.groupby("solver", sort=False)
        table = by_solver.size().to_frame("problems")
        for measure in ("primal_error", "dual_error", "gap"):
            # An error is measured against the reference optimum, so rounding can make it negative.
            errors = self.default_runs[f"default_{measure}"].clip(lower=0).groupby(self.default_runs.solver)
            table[f"median_{measure}"], table[f"worst_{measure}"] = errors.median(), errors.max()
        return table.reset_index()

    @cached_property
    def seeded_timings(self) -> pd.DataFrame:
        steps = self.results.steps
        return self.timings[self.timings.solver.isin(steps.solver[steps.seed.notna()].unique())]

    @cached_property
    def success_rates(self) -> pd.DataFrame:
        """The problems and targets at which some seed of a seeded solver fell short."""
        timings = self.seeded_timings
        return timings.loc[timings.success_rate < 1, [*_RUN_KEY, "target", "success_rate"]].reset_index(drop=True)

    @cached_property
    def overheads(self) -> pd.DataFrame:
        """Each solver's one-off costs, which no time includes, and the conditions under which it was timed."""
        runs = self.attempts[self.attempts.import_seconds.notna()]
        aggregations = {
            "import_seconds": "max", "warm_up_seconds": "sum", "cores": "max", "exceeds_threads": "any",
            "keeps_state": "any",
        }  # fmt: skip
        return runs.groupby("solver", sort=False).agg(aggregations).reset_index()

    @cached_property
    def supports(self) -> pd.DataFrame:
        """For each problem where support sets differ, the pair that differs most, and why."""
        pairs = self.results.pairs
        count_columns = ["n_differ", *(f"n_{cause}" for cause in DIFFERENCE_CAUSES)]
        differing_pairs = pairs[pairs.n_differ > 0].sort_values("n_differ", ascending=False, kind="stable")
        columns = ["problem", "solver_a", "solver_b", "jaccard", *count_columns, "at_fault"]
        return differing_pairs.drop_duplicates("problem")[columns]

    @cached_property
    def not_unique(self) -> pd.DataFrame:
        """The problems whose optimal solutions have different support sets, those with most optional rows first."""
        problems = self.results.problems
        table = problems.loc[
            problems.n_optional > 0, ["problem", "n_essential", "n_optional", "min_support", "max_support"]
        ]
        return table.sort_values("n_optional", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Each whole model's scores on its test part and on its training rows."""
        return build_score_table(self.results)

    @cached_property
    def sweeps(self) -> pd.DataFrame:
        return find_sweeps(self.ranked_runs)

    @cached_property
    def growth(self) -> pd.DataFrame:
        return fit_exponents(self.sweeps)

    @cached_property
    def structural_risk(self) -> pd.DataFrame:
        """Capacity beside training error, for each problem that was solved at two values of C or more."""
        problems = self.results.problems
        soft_margin = problems[(problems.loss != "hard") & problems.objective.notna()]
        soft_margin = soft_margin[soft_margin.formulation == "c-svc"]
        table = soft_margin.assign(study=[remove_setting(problem, "C") for problem in soft_margin.itertuples()])
        grids = table[table.groupby("study").C.transform("nunique") > 1].sort_values(["study", "C"], ignore_index=True)
        return grids[
            ["study", "C", "objective", "margin", "radius", "vc_bound", "training_errors", "margin_violations"]
        ]

    def get_tables(self) -> dict[str, pd.DataFrame]:
        """Return the summary tables that have rows, by name."""
        return {name: getattr(self, name) for name in TABLE_NAMES if len(getattr(self, name))}
