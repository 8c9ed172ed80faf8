import re

import numpy as np
import pytest
from helpers.synthetic_results import make_results

import svmbench as sb
from svmbench.report.figures import build_figures
from svmbench.report.findings import build_findings
from svmbench.report.scaling import remove_size_options
from svmbench.report.summary import Summary


def make_run(problem, solver, seconds, verdict="optimal", **columns):
    return {"problem": problem, "solver": solver, "seconds": seconds, "verdict": verdict, **columns}


def make_step(problem, solver, verdict, gap, **columns):
    return {"problem": problem, "solver": solver, "status": "optimal", "verdict": verdict, "gap": gap, **columns}


def test_fast_wrong_solution_not_ranked():
    runs = [make_run("p", "incorrect", 1e-6, "wrong"), make_run("p", "correct", 2.0), make_run("p", "slow", 4.0)]
    summary = Summary(make_results(runs))
    table = summary.solvers
    assert table.solver.tolist() == ["correct", "slow", "incorrect"]
    assert table.fastest.tolist() == [1, 0, 0]
    assert np.isnan(table.slowdown[2])
    assert "incorrect reached 1e-3 on 0 of 1 problem and 1e-6 on none (wrong on 1)" in build_findings(summary)["Right"]


def test_unsupported_problems_not_scored():
    runs = [make_run("easy", "all", 1.0), make_run("hard", "all", 50.0), make_run("easy", "some", 2.0)]
    row = Summary(make_results([*runs, make_run("hard", "some", np.nan, "unsupported")])).solvers.iloc[1]
    assert (row.solver, row.problems, row.right, row.unsupported) == ("some", 1, 1, 1)
    assert row.slowdown == pytest.approx(2)


def test_false_claims_counted_once_per_run():
    steps = [
        make_step("p", "loose_defaults", "inaccurate", 0.3),
        make_step("p", "twice", "inaccurate", 1e-4, tol=1e-7, false_claim=True),
        make_step("p", "twice", "inaccurate", 1e-3, tol=1e-6, false_claim=True),
        make_step("p", "false_infeasible", "wrong", np.nan, status="infeasible", false_claim=True),
    ]
    runs = [make_run("p", solver, 1.0) for solver in ("loose_defaults", "twice", "false_infeasible")]
    summary = Summary(make_results(runs, steps))
    assert summary.false_claims[["solver", "far_off"]].to_numpy().tolist() == [
        ["false_infeasible", True],
        ["twice", False],
    ]
    assert summary.false_claims.gap[1] == 1e-3
    counts = summary.solvers.set_index("solver").false_claims
    assert counts.to_dict() == {"loose_defaults": 0, "twice": 1, "false_infeasible": 1}


def test_default_accuracy_has_primal_and_dual_errors():
    runs = [
        make_run(f"p{index}", "a", 1.0, default_primal_error=error, default_dual_error=error**2)
        for index, error in enumerate([1e-4, 1e-3, 1e-2])
    ]
    summary = Summary(make_results([*runs, make_run("p0", "no_defaults", 1.0)]))
    (row,) = summary.default_accuracy.itertuples()
    assert (row.solver, row.problems, row.median_primal_error, row.worst_dual_error) == ("a", 3, 1e-3, 1e-4)
    assert "a 1e-3 / 1e-6" in build_findings(summary)["Defaults"]


def test_emulated_runs_not_scored():
    runs = [make_run(problem, "builtin", 1.0, own=True) for problem in "pqr"] + [
        make_run("p", "library", 2.0),
        make_run("q", "library", 500.0, emulated=True, loss="l2"),
        make_run("r", "library", np.nan, "wrong", emulated=True, loss="hard"),
    ]
    summary = Summary(make_results(runs, [make_step("r", "library", "wrong", 1.0, false_claim=True)]))
    row = summary.solvers.set_index("solver").loc["library"]
    assert (row.problems, row.right, row.wrong, row.emulated, row.false_claims) == (1, 1, 0, 2, 0)
    assert summary.failures.empty
    assert summary.headline_comparisons[["ratio", "both_solved", "missed"]].to_numpy().tolist() == [[2, 1, 0]]
    notes = build_findings(summary)["Notes"]
    assert "builtin is svmbench's own" in notes
    assert "library does not offer the loss l2 or hard: svmbench's emulation was right on 1 of 2" in notes


def test_overheads_and_state_reported():
    columns = {"import_seconds": 0.5, "warm_up_seconds": 2.0, "cores": 1.0}
    runs = [make_run("p", "a", 1.0, **columns), make_run("q", "a", 1.0, keeps_state=True, **columns)]
    summary = Summary(make_results(runs))
    assert summary.overheads.to_numpy().tolist() == [["a", 0.5, 4.0, 1.0, False, True]]
    assert "a kept state between calls" in build_findings(summary)["Notes"]


def test_success_rate_reported_for_seeded_solvers_only():
    rates = {"seeded": 0.6, "reliable": 1.0, "deterministic": 0.0}
    runs = [make_run("p", solver, 1.0) for solver in rates]
    steps = [make_step("p", solver, "optimal", 0.0, seed=0) for solver in ("seeded", "reliable")]
    timings = [run | {"target": 1e-6, "success_rate": rates[run["solver"]]} for run in runs]
    summary = Summary(make_results(runs, steps, timings=timings))
    assert summary.success_rates.to_numpy().tolist() == [["p", "seeded", 1e-6, 0.6]]
    assert build_findings(summary)["Seeds"].endswith(": seeded 60% at 1e-6.")


def test_real_run_separates_loose_defaults_from_false_claim():
    @sb.solver("constant", kernels={"linear"})
    def return_ones(problem, tol):
        return sb.Solution(w=np.ones(problem.d), b=0.0)

    summary = Summary(sb.run(data="overlap[n=60]", C=100, solvers=["libsvm", return_ones], repeat=1, analyze=False))
    assert summary.solvers.set_index("solver").false_claims.to_dict() == {"libsvm": 0, "constant": 1}
    assert summary.times.set_index("solver").at["libsvm", "seconds_1e-3"] > 0


def make_sized_run(generator, n, d, seconds, gamma):
    dataset = f"{generator}[n={n},d={d}]"
    return make_run(f"{dataset} l1 C=1 rbf {gamma}", "a", seconds, dataset=dataset, n=n, d=d)


def test_growth_fitted_per_gamma():
    runs = [make_sized_run("xor", n, 2, 1e-6 * n**gamma, f"gamma={gamma}") for n in (100, 200) for gamma in (1, 2)]
    assert Summary(make_results(runs)).growth.exponent.tolist() == pytest.approx([1, 2])


def test_growth_recovers_power_law_exponents():
    sizes = [(n, 10) for n in (100, 400, 1600)] + [(100, d) for d in (30, 90)]
    runs = [make_sized_run("overlap", n, d, 1e-7 * n**2 * d**0.5, f"gamma={1 / d / n}") for n, d in sizes]
    runs.append(make_sized_run("xor", 800, 10, 99.0, "gamma=1"))
    growth = Summary(make_results(runs)).growth
    assert dict(zip(growth.variable, growth.exponent, strict=True)) == pytest.approx({"n": 2, "d": 0.5})
    assert growth.sizes.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("xor[n=5]", "xor"),
        ("separable[n=5,margin=0.1,d=3,seed=2]", "separable[margin=0.1,seed=2]"),
        ("spambase[scale=standard,subsample=500]", "spambase[scale=standard]"),
    ],
)
def test_remove_size_options(name, expected):
    assert remove_size_options(name) == expected


def test_structural_risk_lists_C_grids_only():
    grid = [
        {"problem": f"a l1 C={C} linear", "dataset": "a", "C": C, "objective": 1.0, "margin": 1 / C}
        for C in (10, 1, 100)
    ]
    single_C_problem = {
        "problem": "a l1 C=5 rbf gamma=1",
        "dataset": "a",
        "kernel": "rbf",
        "gamma": 1.0,
        "objective": 1.0,
    }
    table = Summary(make_results([], problems=[*grid, single_C_problem])).structural_risk
    assert table.margin.tolist() == [1, 0.1, 0.01]


def test_findings_explain_largest_support_difference():
    pair = {"problem": "p", "solver_a": "a", "n_optional": 0, "n_threshold": 0, "n_error": 0, "n_undecided": 0}
    pairs = [
        pair | {"solver_b": "b", "n_differ": 1, "n_error": 1},
        pair | {"solver_b": "c", "n_differ": 7, "n_optional": 5, "n_error": 2, "at_fault": "c"},
    ]
    problems = [{"problem": "p", "n_essential": 3, "n_optional": 9}]
    runs = [make_run("p", name, 1.0) for name in "abc"]
    paragraph = build_findings(Summary(make_results(runs, [], pairs, problems)))["Support vectors"]
    assert "p has 9 optional rows beside 3 essential" in paragraph
    assert "a and c differ" in paragraph
    assert "5 optional (both may be right) and 2 in error (by c)" in paragraph


def test_no_scaling_for_nearly_equal_sizes():
    runs = [make_sized_run("xor", n, 2, 1e-3 * n, "gamma=1") for n in (59, 60, 61)]
    summary = Summary(make_results(runs))
    assert summary.growth.empty and "scaling" not in build_figures(summary)


def test_unsupported_run_has_no_tolerance():
    runs = [make_run("p", "a", np.nan, "unsupported", tol=0.01), make_run("p", "b", 1.0, tol=0.01)]
    assert Summary(make_results(runs)).runs.tol.isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("data", "settings", "expected"),
    [
        ("iris[split=30]", {}, r"iris\[split=30\] l1 C=1 linear has a test accuracy of \S+% \(\d+ of 30 rows\)"),
        ("plane[n=40,split=0.25]", {"formulation": "nu-svr"}, r"has a test RMSE of [\d.]+ on 10 rows for libsvm"),
    ],
)
def test_findings_have_test_score_with_total(data, settings, expected):
    results = sb.run(data=data, solvers="libsvm", repeat=1, analyze=False, refine=False, **settings)
    assert re.search(expected, build_findings(Summary(results))["Test scores"])
