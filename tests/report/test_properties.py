"""Every output, over results with every verdict, role and missing value."""

import base64
import gzip
import io
import json
import re
from dataclasses import replace
from itertools import combinations
from math import inf
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import synthetic_results
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from rich.console import Console

import svmbench as sb
from svmbench.report import table_export
from svmbench.report.exports.latex import iterate_table_pages
from svmbench.report.findings import build_findings
from svmbench.report.page import render_page
from svmbench.report.summary import Summary
from svmbench.report.terminal import print_summary
from svmbench.report.write import write_report
from svmbench.results.tables import COLUMNS, build_table

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.slow]

VERDICTS = [
    "optimal", "infeasible", "inaccurate", "wrong", "undecided", "timeout", "memory", "crash", "error", "unsupported",
]  # fmt: skip
COUNTS, FLAGS, SECONDS = [0, 1, 2, 12345], [True, False], [0.0, 1e-7, 0.02, 0.02, 3.0, 1e4]
GAPS, MAGNITUDES = [0.0, 1e-300, 1e-9, 0.5, inf], [0.0, 5e-324, 0.3, 7.0, 1.7976e308, inf]
ERRORS = [*GAPS, -1e-12]
STATUSES, MESSAGES = ["optimal", "stopped", "infeasible"], ["", "a cause", synthetic_results.INJECTION_STRINGS[3]]
# The values that each measured column may have, if it is not missing.
COLUMN_VALUES = {
    "runs": {
        "status": STATUSES,
        "message": MESSAGES,
        **dict.fromkeys(["primal_error", "default_primal_error", "default_dual_error"], ERRORS),
        **dict.fromkeys(["exceeds_threads", "keeps_state", "own"], FLAGS),
        "emulated": [False, False, True],
        "ranked": [True, True, False],
        **dict.fromkeys(["gap", "default_gap", "tol"], GAPS),
        **dict.fromkeys(["objective", "w_distance", "w_error"], MAGNITUDES),
        **dict.fromkeys(["seconds", "default_seconds", "import_seconds", "warm_up_seconds"], SECONDS),
        **dict.fromkeys(["iterations", "n_support", "peak_memory", "added_memory"], COUNTS),
    },
    "steps": {
        "tol": [1e-3],
        "status": STATUSES,
        "verdict": VERDICTS[:5],
        "gap": GAPS,
        "seconds": SECONDS,
        "primal_error": ERRORS,
        "false_claim": FLAGS,
        **dict.fromkeys(["repeat", "seed", "iterate", "iterations"], COUNTS),
    },
    "pairs": {
        "jaccard": [0.0, 0.5, 1.0],
        "at_fault": ["", "a"],
        **dict.fromkeys(["n_differ", "n_optional", "n_threshold", "n_error", "n_undecided"], COUNTS),
    },
    "problems": {
        "message": MESSAGES,
        "reference_gap": GAPS,
        **dict.fromkeys(["separable", "alpha_unique"], FLAGS),
        **dict.fromkeys(["objective", "margin", "radius", "vc_bound"], MAGNITUDES),
        **dict.fromkeys(["n_essential", "n_optional", "n_undecided", "min_support", "max_support"], COUNTS),
        **dict.fromkeys(["training_errors", "margin_violations"], COUNTS),
    },
    "models": {"certified": FLAGS, "train_accuracy": [0.0, 1.0], "test_accuracy": [0.5], "n_support": COUNTS},
}


def make_results(seed):
    """Results of up to 3 solvers on up to 4 problems, as an interrupted or merged run may leave them."""
    rng = np.random.default_rng(seed)
    missing_rate = rng.choice([0, 0.2, 0.6, 1], p=[0.2, 0.4, 0.3, 0.1])
    verdict_sets = [VERDICTS, VERDICTS[:3], [str(rng.choice(VERDICTS))]]
    verdicts = verdict_sets[rng.integers(3)]

    def draw_value(values):
        return values[rng.integers(len(values))]

    def draw_row(name, **keys):
        return keys | {
            key: None if rng.random() < missing_rate else draw_value(values)
            for key, values in COLUMN_VALUES[name].items()
        }

    rows = {name: [] for name in COLUMN_VALUES}
    problem_count = draw_value([0, 1, 1, 2, 4, 4])
    for n, C in [(10, 1.0), (10, 5.0), (20, 1.0), (20, None)][:problem_count]:
        dataset, loss = f"xor[n={n}]", "l1" if C else "hard"
        problem = f"{dataset} l1 C={C:g} linear" if C else f"{dataset} hard linear"
        problem_columns = {"problem": problem, "dataset": dataset, "n": n, "loss": loss, "C": C}
        solvers = [name for name in "abc" if rng.random() < 0.7]
        rows["problems"].append(draw_row("problems", **problem_columns))
        rows["pairs"] += [
            draw_row("pairs", **problem_columns, solver_a=a, solver_b=b) for a, b in combinations(solvers, 2)
        ]
        for solver in solvers:
            rows["runs"].append(draw_row("runs", **problem_columns, solver=solver, verdict=draw_value(verdicts)))
            rows["steps"] += [draw_row("steps", problem=problem, solver=solver) for _ in range(rng.integers(3))]
            rows["models"].append(draw_row("models", **problem_columns, solver=solver))
    models = build_table("models", rows.pop("models"))
    return replace(synthetic_results.make_results(**rows, timeout=draw_value([60.0, inf, None])), models=models)


RESULTS = st.integers(0, 2**32).map(make_results)


def configure_examples(count):
    """Shrinking a seed gives no simpler results, so that phase is disabled."""
    return settings(max_examples=count, phases=[Phase.generate])


def assert_no_raw_missing_value(output):
    assert not re.findall(r".{0,40}(?:\b(?:nan|NaN|None)\b|<NA>).{0,40}", output)


@configure_examples(100)
@given(RESULTS)
def test_summary_terminal_and_notebook_agree_with_the_results(results):
    summary, stream = Summary(results), io.StringIO()
    counts = summary.solvers.set_index("solver")
    for solver, runs in results.runs.groupby("solver"):
        assert counts.right[solver] == (runs.verdict.isin(["optimal", "infeasible"]) & ~runs.emulated).sum()
        count_columns = ["right", "inaccurate", "wrong", "undecided", "failed", "unsupported", "emulated"]
        assert counts.loc[solver, count_columns].sum() == len(runs)
    if len(summary.attempts):
        paragraph = build_findings(summary).get("Support vectors", "")
        has_undecided_rows = (results.problems.n_undecided > 0).any()
        assert ("roles are undecided" in paragraph) == has_undecided_rows
        assert not (has_undecided_rows and "should agree" in paragraph)
    print_summary(results, Console(file=stream, width=80))
    assert_no_raw_missing_value(stream.getvalue())
    assert_no_raw_missing_value(" ".join(ElementTree.fromstring(results._repr_html_()).itertext()))
    for summary_table in summary.get_tables().values():
        assert_no_raw_missing_value(
            table_export.format_markdown(summary_table) + "".join(iterate_table_pages(summary_table))
        )
        assert len(pd.read_csv(io.StringIO(table_export.format_csv(summary_table)))) == len(summary_table)
        assert len(pd.read_parquet(io.BytesIO(summary_table.to_parquet()))) == len(summary_table)


def read_page_content(html):
    return json.loads(gzip.decompress(base64.b64decode(re.search(r'id="content">([^<]*)', html)[1])))


@configure_examples(15)
@given(RESULTS)
def test_page_lists_every_run_and_problem(results):
    html = render_page(Summary(results))
    content = read_page_content(html)
    assert_no_raw_missing_value(html.partition("<script")[0].partition("<body>")[2] + str(content["tables"]))
    for name in ("runs", "problems", "models"):
        assert len(content["tables"].get(name, [{"ranks": []}])[0]["ranks"]) == len(getattr(results, name))
    if results.problems.separable.notna().any():
        assert "separable" in [column["heading"] for column in content["tables"]["problems"]]


@configure_examples(4)
@given(results=RESULTS)
def test_exports_are_written_without_vega_errors(results, tmp_path_factory, capfd):
    output_directory = tmp_path_factory.mktemp("report")
    write_report(results, output_directory, exports=True)
    assert capfd.readouterr() == ("", "")  # where Vega reports its errors
    for name in COLUMNS:
        assert len(pd.read_parquet(output_directory / f"{name}.parquet")) == len(getattr(results, name))
    for path in (output_directory / "exports").glob("*.svg"):
        assert_no_raw_missing_value(" ".join(ElementTree.parse(path).getroot().itertext()))


@pytest.mark.parametrize(
    ("X", "kernel"),
    [
        (np.eye(4, 2), "rbf"),
        (np.zeros((4, 2)), "linear"),
        (np.eye(4, 2) * 1e-320, "linear"),
        (np.eye(4, 2) * 1e100, "linear"),
        (np.eye(4, 2) + 2.0**52, "linear"),
    ],
    ids=["ordinary", "constant", "subnormal", "largest", "offset"],
)
def test_boundary_figure_shows_every_role(X, kernel, monkeypatch):
    roles = ["essential", "optional", "undecided", "never"]
    problem = sb.Problem(X, [0, 1, 0, 1], kernel=kernel)
    results = synthetic_results.make_results([{"problem": "p", "solver": "a"}])
    monkeypatch.setattr(
        results, "get_plot_data", lambda: {"p": (problem, sb.Solution(np.ones(4)).bind_problem(problem), roles)}
    )
    assert read_page_content(render_page(Summary(results)))["figures"]["planes"]["data"]["role"][:4] == roles


def test_real_run_with_undecided_rows_writes_its_report(tmp_path):
    results = sb.run(
        data=sb.Problem([[0, 0], [1, 1], [0, 2]], [0, 0, 1], C=1e-20), solvers=["piqp"], repeat=1, out=tmp_path
    )
    assert results.problems.n_undecided[0] > 0
    assert "roles are undecided on 1 problem." in (tmp_path / "report.html").read_text()
