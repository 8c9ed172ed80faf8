"""Synthetic results, for cases that a short real run cannot produce: known means, injection strings, 20,000 runs."""

from itertools import combinations

import numpy as np

from svmbench.analysis.support_differences import ROLES
from svmbench.model.verdicts import CERTIFIED_VERDICTS
from svmbench.results.support_differences import SupportDifferences
from svmbench.results.tables import Results, build_table

DEFAULT_PROBLEM_COLUMNS = {
    "part": "",
    "n": 100,
    "d": 5,
    "loss": "l1",
    "kernel": "linear",
    "C": 1.0,
    "gamma": np.nan,
    "intercept": "free",
}
INJECTION_STRINGS = [
    "</script><script>window.attacked=1</script>",
    "<img src=x onerror=window.attacked=1>",
    '=HYPERLINK("x") & 50% of $5 #1 a_b {c} ~^\\',
    "[bold red]x[/] [/nope] :smile: \x1b[2J",
    "[1] *a* | `b` 'é' α 中",
    "constructor",
    "{{ 7*7 }}\nsecond line",
]


def make_timings(runs):
    """Each certified run takes its `seconds` to every target, and any other run reaches none."""
    return [
        run | {"target": target, "seconds": run.get("seconds") if run["verdict"] in CERTIFIED_VERDICTS else None}
        for run in runs
        if run["verdict"] != "unsupported"
        for target in (1e-3, 1e-6)
    ]


def make_results(runs, steps=(), pairs=(), problems=(), timings=None, **provenance):
    """Build Results from rows that set only the columns under test. `verdict` defaults to optimal."""
    runs = [
        DEFAULT_PROBLEM_COLUMNS | {"dataset": run["problem"], "verdict": "optimal", "message": ""} | run for run in runs
    ]
    problems = [DEFAULT_PROBLEM_COLUMNS | {"dataset": problem["problem"]} | problem for problem in problems]
    rows = {"runs": runs, "steps": steps, "pairs": pairs, "problems": problems}
    rows["timings"] = make_timings(runs) if timings is None else timings
    tables = {name: build_table(name, rows[name]) for name in rows}
    return Results(**tables, provenance={"target": 1e-6, "timeout": 60.0} | provenance)


def make_random_results(solvers, datasets, seed=0):
    """Every solver on every data set at three values of C, with all verdicts, and NaN and inf among the values."""
    rng = np.random.default_rng(seed)
    other_verdicts = [
        "inaccurate",
        "wrong",
        "undecided",
        "infeasible",
        "timeout",
        "memory",
        "crash",
        "error",
        "unsupported",
    ]
    runs, steps, pairs, problems = [], [], [], []
    for index, (dataset, C) in enumerate((dataset, C) for dataset in datasets for C in (0.1, 1.0, 10.0)):
        key = {"problem": f"{dataset} l1 linear C={C:g}"}
        problem_columns = key | {"dataset": dataset, "C": C, "n": 100 * (1 + index // 3 % 4)}
        role_counts = {
            "n_essential": 20,
            "n_optional": index % 3,
            "n_undecided": 0,
            "min_support": 20,
            "max_support": 20 + index % 3,
        }
        problems.append(
            problem_columns | role_counts | {"objective": rng.lognormal(), "margin": rng.lognormal(), "vc_bound": 6}
        )
        for solver in solvers:
            verdict = "optimal" if rng.random() < 0.7 else other_verdicts[rng.integers(len(other_verdicts))]
            run, seconds = key | {"solver": solver}, rng.lognormal(-4, 1.5)
            measurements = {"message": "" if verdict == "optimal" else f"{solver} on {dataset}"}
            if verdict in ("optimal", "inaccurate", "wrong", "undecided"):
                gap = {"optimal": 1e-7, "wrong": np.inf}.get(verdict, 1e-3) * rng.random()
                measurements |= {"gap": gap, "primal_error": gap / 2, "w_error": gap**0.5, "w_distance": gap}
                measurements |= {
                    "objective": rng.lognormal(),
                    "peak_memory": 1e7 * rng.lognormal(),
                    "default_gap": rng.random(),
                    "default_primal_error": 1e-3 * rng.random(),
                }
                for tol in (np.nan, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7):
                    step_gap = (1e-3 if np.isnan(tol) else tol) * rng.random()
                    step = {"tol": tol, "gap": step_gap, "seconds": seconds / step_gap**0.1 / 5, "status": "optimal"}
                    step |= {"false_claim": verdict == "wrong"}
                    steps.append(run | step | {"verdict": "optimal" if step_gap < 1e-6 else "inaccurate"})
            runs.append(problem_columns | run | measurements | {"verdict": verdict, "seconds": seconds})
        for solver_a, solver_b in combinations(solvers, 2):
            counts = rng.integers(3, size=4)
            causes = dict(zip(["n_optional", "n_threshold", "n_error", "n_undecided"], counts, strict=True))
            distance = {"w_distance": rng.random(), "w_bound": rng.random(), "jaccard": 20 / (20 + counts.sum())}
            pairs.append(
                key | causes | distance | {"solver_a": solver_a, "solver_b": solver_b, "n_differ": counts.sum()}
            )
    return make_results(runs, steps, pairs, problems, machines=[{"host": datasets[0], "packages": {solvers[0]: "1.0"}}])


def attach_random_details(results, row_count):
    """Stand in for the store: every run has output, and `row_count` rows are in dispute on every problem."""
    rng, solvers = np.random.default_rng(0), results.runs.solver.unique()
    outputs = {
        (run.problem, run.solver): f"{run.solver} on {run.problem}\n" + "\n".join(map(str, rng.random(10)))
        for run in results.runs.itertuples()
    }

    def draw_differences():
        row_codes = rng.integers(1, len(ROLES), row_count, dtype=np.uint8)
        is_support = {solver: rng.random(row_count) < 0.5 for solver in solvers}
        multipliers = {solver: is_support[solver] * rng.random(row_count) for solver in solvers}
        codes = {(a, b): row_codes * (is_support[a] != is_support[b]) for a, b in combinations(solvers, 2)}
        return SupportDifferences(2 * np.arange(row_count), ROLES[row_codes], multipliers, codes)

    differences = [(problem, draw_differences()) for problem in results.problems.problem]
    results.get_outputs = lambda: outputs
    results.iterate_support_differences = lambda: iter(differences)
    return results
