"""A results directory and a baseline written by svmbench 0.1.0 open with every value, except as in CHANGELOG.md."""

import json
import shutil
import subprocess
import sys
from io import StringIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import svmbench as sb
from svmbench.regression.check.baseline import Baseline
from svmbench.report.summary import Summary

FIXTURES = Path(__file__).parent / "fixtures"
EXPECTED = FIXTURES / "expected"
TABLE_NAMES = ["runs", "steps", "pairs", "problems", "models"]
ADDED_MODEL_COLUMNS = ["degree", "coef0", "intercept", "class_weight", "multiclass", "digest"]
INFEASIBLE_PROBLEM = "xor[n=20] hard linear"
CHECK_ARGUMENTS = ["check", "suite.toml", "--baseline", "baseline.tsv"]

pytestmark = pytest.mark.slow


@pytest.fixture
def directory(tmp_path):
    """A copy of the fixtures, because SQLite creates files beside a store that it opens."""
    shutil.copytree(FIXTURES / "results", tmp_path / "results")
    shutil.copy(FIXTURES / "suite.toml", tmp_path)
    shutil.copy(FIXTURES / "baseline.tsv", tmp_path)
    shutil.copy(FIXTURES / "faulty.py.txt", tmp_path / "faulty.py")
    return tmp_path


@pytest.fixture
def results(directory):
    return sb.read_results(directory / "results")


def run_command(directory, *arguments, expected_status=0):
    command = [sys.executable, "-m", "svmbench", *arguments]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert process.returncode == expected_status, process.stdout + process.stderr
    return process.stdout


def read_cells(source, **options):
    """Read a table as text, so that comparisons are exact to the last digit."""
    return pd.read_csv(source, dtype=str, keep_default_na=False, **options)


def read_baseline(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return read_cells(StringIO("\n".join(lines)), sep="\t").set_index(["problem", "solver"])


def read_junit_cases(path):
    return list(ElementTree.parse(path).iter("testcase"))


def assert_table_matches(table, name):
    expected = read_cells(EXPECTED / f"{name}.csv")
    if name == "problems":
        # 0.1.0 stored "has a solution", which proves nothing about separability under a soft margin.
        expected.loc[expected.loss != "hard", "separable"] = ""
    actual = read_cells(StringIO(table.to_csv(index=False)))
    assert len(expected) > 0
    assert [column for column in actual.columns if column in expected.columns] == list(expected.columns)
    pd.testing.assert_frame_equal(actual[expected.columns], expected)


def assert_solutions_match(results):
    records = [json.loads(line) for line in (EXPECTED / "solutions.jsonl").read_text().splitlines()]
    assert len(records) == len(results.runs)
    for record in records:
        key = record["problem"], record["solver"]
        assert results.output(*key) == record["output"]
        if record["solution"] is None:
            with pytest.raises(sb.SvmbenchError):
                results.solution(*key)
            continue
        solution = results.solution(*key)
        for name, expected in record["solution"].items():
            value = str(solution.status) if name == "status" else getattr(solution, name)
            np.testing.assert_equal(value, expected, err_msg=f"{name} of {key}")


@pytest.mark.parametrize("name", TABLE_NAMES)
def test_table_has_every_stored_value(results, name):
    assert_table_matches(getattr(results, name), name)


def test_added_model_columns_are_missing(results):
    assert results.models[ADDED_MODEL_COLUMNS].isna().all(axis=None)


def test_everything_includes_earlier_suite(directory, results):
    runs = sb.read_results(directory / "results", everything=True).runs
    assert len(runs) == len(results.runs) + 1
    assert_table_matches(runs, "all_runs")


def test_provenance_has_every_stored_value(results):
    expected = json.loads((EXPECTED / "provenance.json").read_text())
    assert {key: results.provenance[key] for key in expected} == expected


def test_solutions_and_output_match(results):
    assert_solutions_match(results)


def test_stored_kernel_solution_is_certified(results):
    data = sb.load("imbalanced[n=40,d=2,share=0.2]")
    problem = sb.Problem(data.X, data.y, loss="l2", kernel="rbf", gamma=0.5, class_weight="balanced")
    run = results.runs.query("kernel == 'rbf' and solver == 'smo'").iloc[0]
    certificate = sb.certify(problem, results.solution(run.problem, run.solver))
    assert certificate.gap <= 1e-6
    assert certificate.upper == pytest.approx(run.objective, rel=1e-12)


def test_summary_lists_stored_failures(results):
    failures = Summary(results).failures
    assert set(zip(failures.solver, failures.verdict, strict=True)) == {
        ("negated_b", "wrong"),
        ("loose", "inaccurate"),
        ("exits", "crash"),
    }


def test_report_writes_page_tables_and_figures(directory, results):
    run_command(directory, "report", "results")
    page = (directory / "results" / "report.html").read_text(encoding="utf-8")
    assert all(solver in page for solver in results.runs.solver)
    for name in TABLE_NAMES:
        assert_table_matches(pd.read_parquet(directory / "results" / f"{name}.parquet"), name)
    # `planes` is drawn from the stored rows and reference solution of each two-dimensional problem.
    for name in ("summary.md", "verdicts.svg", "profile.svg", "planes.svg", "structural_risk.csv"):
        assert (directory / "results" / "exports" / name).stat().st_size > 0


def test_merge_with_copy_keeps_each_run_once(directory):
    shutil.copytree(directory / "results", directory / "copy")
    run_command(directory, "merge", "results", "copy", "--out", "merged")
    merged = sb.read_results(directory / "merged")
    for name in TABLE_NAMES:
        assert_table_matches(getattr(merged, name), name)
    assert_solutions_match(merged)


def test_merge_with_current_results_keeps_all_runs(directory, results):
    sb.run(data="overlap[n=30,d=2]", C=10, solvers="ipm", repeat=1, out=directory / "current", report=False)
    run_command(directory, "merge", "results", "current", "--all", "--out", "merged")
    runs = sb.read_results(directory / "merged").runs
    assert len(runs) == len(results.runs) + 2
    assert set(results.runs.seconds.dropna()) <= set(runs.seconds)


def test_run_into_old_directory_keeps_stored_runs(directory, results):
    sb.run(data="rings[n=20]", solvers="ipm", repeat=1, out=directory / "results", report=False)
    runs = sb.read_results(directory / "results", everything=True).runs
    assert len(runs) == len(results.runs) + 2
    assert set(results.runs.seconds.dropna()) <= set(runs.seconds)


def test_check_compares_old_directories(directory, results):
    shutil.copytree(directory / "results", directory / "copy")
    run_command(directory, "check", "copy", "--baseline", "results", "--junit", "check.xml")
    assert len(read_junit_cases(directory / "check.xml")) == len(results.runs)


def test_check_matches_every_baseline_entry(directory):
    output = run_command(directory, *CHECK_ARGUMENTS, "--no-timing", "--junit", "check.xml")
    entry_count = len(read_baseline(directory / "baseline.tsv"))
    assert f"passed: {entry_count} same" in output
    assert len(read_junit_cases(directory / "check.xml")) == entry_count


@pytest.mark.parametrize(("time_factor", "expected_status"), [(100, 0), (0.01, 3)])
def test_check_compares_baseline_times(directory, time_factor, expected_status):
    """The stored time is scaled so far that the exit status does not depend on this machine's speed."""
    path = directory / "baseline.tsv"
    entry = read_baseline(path).loc[INFEASIBLE_PROBLEM, "ipm"]
    prefix = f"{INFEASIBLE_PROBLEM}\tipm\tinfeasible\t-\t-\t"
    path.write_text(path.read_text().replace(prefix + entry.time, f"{prefix}{float(entry.time) * time_factor:g}"))
    arguments = ["check", "--data", "xor[n=20]", "--loss", "hard", "--solver", "ipm", "--baseline", "baseline.tsv"]
    assert "1 of 1 times compared" in run_command(directory, *arguments, expected_status=expected_status)


def test_baseline_with_float_row_counts_matches_its_problem(tmp_path):
    """0.1.0 wrote these names for `--split 50 --subsample 60`."""
    entry = ["iris[split=50.0,subsample=60.0,positive=1] l1 C=1 linear", "piqp", "optimal", "1e-06", "-", "-", "1.25"]
    (tmp_path / "old.tsv").write_text("# svmbench baseline, format 1\n# target: 1e-06\n" + "\t".join(entry) + "\n")
    runs = sb.run(data="iris[positive=1]", split=50.0, subsample=60.0, solvers="piqp", repeat=1, analyze=False).runs
    assert runs.dataset.tolist() == ["iris[split=50,subsample=60,positive=1]"]
    assert Baseline.read(tmp_path / "old.tsv").entries.keys() == Baseline.from_runs(runs, 1e-6).entries.keys()
