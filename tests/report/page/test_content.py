"""What Python embeds in the page: commands, size limits, sort orders and the glossary."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.synthetic_results import attach_random_details, make_random_results, make_results

import svmbench as sb
from svmbench.model.verdicts import Role, Verdict
from svmbench.report.page import assets, run_details, support_rows
from svmbench.report.page.commands import build_commands
from svmbench.report.page.glossary import GLOSSARY
from svmbench.report.page.tables import serialize_table
from svmbench.report.summary import Summary


def run_command_of(results, problem, solver):
    """Run it in a shell, in the results directory, and return the new results."""
    commands = build_commands(Summary(results))
    arguments = [dict(commands["problems"])[problem], dict(commands["solvers"])[solver], commands["shared"]]
    process = subprocess.run(
        f"{sys.executable} -m svmbench run {' '.join(arguments)}", shell=True, cwd=results.path, capture_output=True
    )
    assert process.returncode == 0, process.stderr
    return sb.read_results(results.path / "reproduced")


@pytest.mark.slow
def test_command_reproduces_run_of_plugin(real_results):
    run = real_results.runs.iloc[-1]
    (reproduced_run,) = run_command_of(real_results, run.problem, "failing").runs.itertuples()
    assert (reproduced_run.problem, reproduced_run.solver, reproduced_run.message) == (
        run.problem,
        "failing",
        run.message,
    )


@pytest.mark.slow
def test_command_reproduces_problem_and_quotes_file_name(tmp_path):
    data_path = tmp_path / "-it's $(touch executed); a.svm"
    data_path.write_text("".join(f"{index % 7 / 3} 1:{index} 2:{index % 3}\n" for index in range(30)))
    settings = {"formulation": "nu-svr", "nu": 1 / 3, "kernel": "poly", "degree": 2, "coef0": 1 / 7, "C": 2 / 3}
    results = sb.run(
        data=data_path, solvers="libsvm", subsample=20, repeat=1, out=tmp_path / "results", report=False, **settings
    )
    data_path.rename(results.path / data_path.name)
    reproduced = run_command_of(results, results.runs.problem[0], "libsvm")
    assert reproduced.problems.digest.tolist() == results.problems.digest.tolist()
    assert not (results.path / "executed").exists()


def test_no_command_for_weighted_problem_or_unknown_name():
    runs = [
        {"problem": "iris l1 C=1 linear", "dataset": "iris", "solver": "smo"},
        {"problem": "iris l1 C=1 linear weighted", "dataset": "iris", "solver": "in_a_script"},
        {"problem": "data l1 C=1 linear", "dataset": "data", "solver": "smo"},
    ]
    commands = build_commands(Summary(make_results(runs)))
    assert list(dict(commands["problems"])) == ["iris l1 C=1 linear"]
    assert commands["solvers"] == [("smo", "--solver=smo")]


def test_size_limits_keep_output_of_wrong_runs_and_names_of_problems(monkeypatch):
    results = attach_random_details(make_random_results(list("abc"), list("wxyz")), row_count=10)
    is_wrong = results.runs.index % 10 == 9
    results.runs["verdict"] = np.where(is_wrong, "wrong", "timeout")
    summary = Summary(results)
    monkeypatch.setattr(run_details, "MAX_OUTPUT_CHARACTERS", 250 * is_wrong.sum())
    indices = run_details.serialize_outputs(summary)["indices"]
    assert [indices[index] >= 0 for index in summary.runs.index] == is_wrong.tolist()
    monkeypatch.setattr(support_rows, "MAX_MULTIPLIER_COUNT", 70)
    problems = support_rows.serialize_support_rows(summary)["problems"]
    assert (len(problems), sum("rows" in problem for problem in problems)) == (12, 2)


def test_numbers_in_names_sorted_by_value():
    expected = ["a C=1e-05", "a C=0.25", "a C=0.5", "a C=250", "a C=1000", "B C=1"]
    (column,) = serialize_table(pd.DataFrame({"problem": [*expected[::-1], None]}))
    assert (column["texts"], column["ranks"]) == (expected, [5, 4, 3, 2, 1, 0, -1])


def test_glossary_has_every_verdict_and_role_in_words_of_manual():
    terms = {term for definitions in GLOSSARY.values() for term in definitions}
    assert terms >= {*Verdict, *Role}
    manual = (Path(__file__).parents[3] / "docs" / "glossary.md").read_text(encoding="utf-8")
    assert [term for term in terms if not re.search(rf"(\| |`|, ){re.escape(term)}( \||`|,)", manual)] == []


def test_vega_bundle_read_from_cache(tmp_path, monkeypatch):
    bundle = assets.load_vega_bundle()
    monkeypatch.setenv("SVMBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr("vl_convert.javascript_bundle", iter([bundle]).__next__)  # a second call fails
    assert [assets.load_vega_bundle.__wrapped__() for _ in range(2)] == [bundle, bundle]
