"""With solvers hidden, the page equals Python's summary of results that lack those solvers."""

from dataclasses import replace

import numpy as np
import pytest
from helpers.synthetic_results import make_random_results, make_results, make_timings

from svmbench.report.findings import build_findings
from svmbench.report.formatting import format_cell
from svmbench.report.speed_findings import describe_conclusions_by_target
from svmbench.report.summary import Summary
from svmbench.report.write import write_report
from svmbench.results.tables import build_table

pytestmark = pytest.mark.slow

COMPARISON_HEADINGS = {
    "solver": "solver", "reference": "reference solver", "target": "target", "ratio": "ratio", "ratio_low": "95% low",
    "ratio_high": "95% high", "both_solved": "both solved", "missed": "missed", "reference_missed": "reference missed",
    "p_value": "p value", "conclusion": "paired test",
}  # fmt: skip


def make_varied_results():
    """Eight solvers with every verdict and every kind of finding."""
    results = make_random_results(list("abcdefgh"), ["x", "y", "z"])
    runs = results.runs
    flags = {"own": "ab", "exceeds_threads": "c", "keeps_state": "de"}
    runs = runs.assign(**{column: runs.solver.isin(list(solvers)) for column, solvers in flags.items()})
    runs = runs.assign(emulated=(runs.solver == "f") & (runs.C == 10), ranked=runs.problem != runs.problem[0])
    models = [
        {"dataset": "x", "solver": solver, "test_accuracy": accuracy}
        for solver, accuracy in zip("abcdefgh", [0.9, 0.8] * 4, strict=True)
    ]
    return replace(results, runs=runs, models=build_table("models", models))


def make_separated_results():
    """Differences that the paired test establishes: `loose` reaches only 1e-3, and `partial` misses problems."""
    rng = np.random.default_rng(1)
    scales = {"quick": 1, "twin": 1.02, "partial": 0.1, "slow": 4, "slowest": 300, "loose": 0.5, "rare": 2}
    runs = [
        {"problem": f"p{index}", "solver": solver, "seconds": scale * rng.lognormal(index / 3, 0.2)}
        | {
            "verdict": "timeout" if solver == "partial" and index > 6 else "optimal",
            "exceeds_threads": solver == "twin",
        }
        for solver, scale in scales.items()
        for index in range(3 if solver == "rare" else 9)
    ]
    timings = [
        timing | {"seconds": None} if (timing["solver"], timing["target"]) == ("loose", 1e-6) else timing
        for timing in make_timings(runs)
    ]
    runs = [run | {"verdict": "inaccurate"} if run["solver"] == "loose" else run for run in runs]
    return make_results(runs, timings=timings)


def select_solvers(results, solvers):
    names = ("runs", "steps", "timings", "pairs", "models")
    tables = {name: getattr(results, name) for name in names}
    return replace(
        results,
        **{name: table[table.filter(like="solver").isin(solvers).all(axis=1)] for name, table in tables.items()},
    )


def assert_page_equals_summary(page, summary):
    findings = dict(page.map_elements("[data-topic]:not([hidden])", "e => [e.dataset.topic, e.lastChild.textContent]"))
    assert findings.pop("Speed").splitlines() == list(describe_conclusions_by_target(summary))
    assert findings == {topic: text for topic, text in build_findings(summary).items() if topic != "Speed"}

    expected_rows = [
        {heading: format_cell(column, row[column]) for column, heading in COMPARISON_HEADINGS.items()}
        for row in summary.comparisons.to_dict("records")
    ]
    assert page.read_table("[data-table=comparisons]") == expected_rows
    shortest_counts = {row["solver"]: int(row["shortest time"]) for row in page.read_table("[data-table=solvers]")}
    assert shortest_counts == summary.solvers.set_index("solver").fastest.to_dict()
    assert len(page.read_texts(".verdict-grid .shortest")) == sum(shortest_counts.values())
    overview = {row["solver"]: row for row in page.read_table("[data-table=overview]")}
    for row in expected_rows:
        assert overview[row["solver"]][f"time to {row['target']}"].startswith(row["ratio"])


@pytest.mark.parametrize(
    ("make_case", "hiding_order"),
    [
        (make_varied_results, list("gache")),
        (make_separated_results, ["partial", "quick", "rare", "twin", "slow", "slowest"]),
    ],
)
def test_page_equals_summary_of_shown_solvers(browser, tmp_path, make_case, hiding_order):
    results = make_case()
    shown_solvers = list(results.runs.solver.unique())
    with browser.open_report(write_report(results, tmp_path)) as page:
        assert_page_equals_summary(page, Summary(results))
        for solver in hiding_order:
            page.toggle_solver(solver)
            shown_solvers.remove(solver)
            assert_page_equals_summary(page, Summary(select_solvers(results, shown_solvers)))
